use glam::{DVec2, DVec3, dvec2};

use super::{Blueprint, Building, Materials, Role, Roof, plan::area, simple_outline};
use crate::{
    base::{
        material::{BRICK, REINFORCED_CONCRETE},
        math::Random,
    },
    mesh::{DisjointSets, TriangleBvh, area_normal},
};

fn footprints() -> Vec<Vec<DVec2>> {
    let listed: [&[[i32; 2]]; 6] = [
        &[[0, 0], [14, 0], [14, 9], [0, 9]],
        &[[0, 0], [20, 0], [20, 8], [8, 8], [8, 18], [0, 18]],
        &[
            [0, 0],
            [0, 15],
            [7, 15],
            [7, 7],
            [15, 7],
            [15, 15],
            [22, 15],
            [22, 0],
        ],
        &[[0, 0], [18, 2], [5, 14]],
        &[
            [0, 0],
            [6, 0],
            [12, 0],
            [12, 6],
            [11, 6],
            [11, 7],
            [12, 7],
            [14, 13],
            [1, 11],
            [0, 0],
        ],
        &[[0, 0], [3, 0], [3, 2], [0, 2]],
    ];
    let turned = |corners: &[[i32; 2]]| {
        corners
            .iter()
            .map(|&[x, z]| DVec2::from_angle(0.3).rotate(dvec2(x.into(), z.into())))
            .collect()
    };
    let round = (0..24)
        .map(|corner| DVec2::from_angle(f64::from(corner) * std::f64::consts::TAU / 24.0) * 9.0);
    listed
        .into_iter()
        .map(turned)
        .chain([round.collect()])
        .collect()
}

fn blueprints() -> impl Iterator<Item = Blueprint> {
    let kinds = [
        (Roof::Flat, &REINFORCED_CONCRETE),
        (Roof::Gabled, &BRICK),
        (Roof::Hipped, &REINFORCED_CONCRETE),
    ];
    footprints().into_iter().flat_map(move |corners| {
        kinds.map(|(roof, frame)| {
            let footprint = simple_outline(&corners).unwrap();
            let building = Building {
                footprint,
                storeys: 2,
                storey_height: 3.0,
                bay: 5.0,
                roof,
                core: true,
                walls: true,
                glass: true,
            };
            building.blueprint(&Materials {
                frame,
                slabs: &REINFORCED_CONCRETE,
                walls: frame,
            })
        })
    })
}

#[test]
fn members_never_overlap_and_a_pitched_roof_covers_the_plan() {
    for (case, blueprint) in blueprints().enumerate() {
        let (members, mut random) = (blueprint.members(), Random::new(1));
        let (mut triangles, mut member_of) = (Vec::new(), Vec::new());
        for (index, member) in (0..).zip(&members) {
            let mesh = member.solid.mesh();
            triangles.extend(mesh.triangles.iter().map(|triangle| mesh.corners(triangle)));
            member_of.resize(triangles.len(), index);
        }
        let probe = TriangleBvh::new(triangles);
        for (index, member) in members.iter().enumerate() {
            let bounds = member.solid.bounds();
            for _ in 0..100 {
                let around = probe.groups_around(random.in_box(bounds.min, bounds.max), &member_of);
                assert!(
                    around.len() <= 1,
                    "case {case}: members {around:?} near {index}"
                );
            }
        }
        let roof = members
            .iter()
            .filter(|member| member.role == Role::Roof)
            .map(|member| member.solid.mesh());
        let tops = roof.flat_map(|mesh| {
            mesh.triangles
                .iter()
                .map(|triangle| area_normal(mesh.corners(triangle)).y.max(0.0))
        });
        let covered = tops.sum::<f64>() / area(&blueprint.floors[0].outline);
        assert!(
            blueprint.roof == Roof::Flat || (covered - 1.0).abs() < 2e-3,
            "case {case}: {covered}"
        );
    }
}

#[test]
fn the_pieces_are_about_as_many_as_asked_for_and_all_joined() {
    for (case, blueprint) in blueprints().enumerate() {
        let cut = blueprint
            .cut(600, DVec3::ONE, Random::new(1), &|_| ())
            .unwrap();
        assert!(
            cut.fragments.len().abs_diff(600) <= 60,
            "case {case}: {}",
            cut.fragments.len()
        );
        let mut sets = DisjointSets::new(cut.fragments.len());
        cut.faces
            .iter()
            .for_each(|face| sets.join(face.fragments[0], face.fragments[1]));
        assert_eq!(sets.into_labels().1, 1, "case {case}");
    }
}

#[test]
fn outlines_that_cross_themselves_or_enclose_nothing_are_refused() {
    let refused: [&[[f64; 2]]; 3] = [
        &[[0.0, 0.0], [9.0, 8.0], [9.0, 0.0], [0.0, 5.0]],
        &[[0.0, 0.0], [4.0, 0.0], [9.0, 0.0]],
        &[[1.0, 1.0], [1.0, 1.0]],
    ];
    for corners in refused {
        assert_eq!(
            simple_outline(&Vec::from_iter(corners.iter().map(|&at| at.into()))),
            None
        );
    }
}
