use std::collections::HashSet;

use glam::{DAffine3, DQuat, DVec3, IVec3, Vec2};

use super::{Holes, RepairSettings, Repairer, read_solid};
use crate::{
    base::{error::Result, math::Random},
    fracture::{
        FractureSettings, Kind, split_non_manifold,
        tests::{
            check::{closed_volume, unchecked, voronoi},
            shapes::{bowl, letter_u, voxels},
        },
    },
    mesh::{Bounds, Solid, Surface, area_normal, edges::edges_of, soup::Mesh},
    testing::corpus_file,
};

type Quad = [DVec3; 4];

fn cuboid(min: DVec3, max: DVec3) -> Vec<Quad> {
    let corners = Bounds { min, max }.corners();
    Bounds::SIDES
        .map(|side| side.map(|corner| corners[corner as usize]))
        .into()
}

fn cube(low: f64, high: f64) -> Vec<Quad> {
    cuboid(DVec3::splat(low), DVec3::splat(high))
}

fn mesh_of(quads: &[Quad]) -> Mesh {
    let mut mesh = Mesh::unnamed();
    quads.iter().for_each(|quad| mesh.add_loose_polygon(quad));
    mesh
}

fn repair(mesh: Mesh, settings: RepairSettings) -> Result<Solid> {
    Repairer::of(&mesh, settings).solid(mesh)
}

/// Checks a repaired solid, which must also cut soundly.
#[track_caller]
fn assert_repaired(mesh: Mesh, settings: RepairSettings, volume: f64, words: &str) -> Solid {
    let solid = repair(mesh, settings).unwrap();
    let repairs = solid.repairs().join("; ");
    assert!(
        (solid.volume() / volume - 1.0).abs() < 1e-6,
        "{}: {repairs}",
        solid.volume()
    );
    assert!(repairs.contains(words), "{repairs}");
    (0..5).for_each(|seed| _ = voronoi(&solid, 20, seed));
    solid
}

fn without(solid: &Solid, is_missing: impl Fn(DVec3) -> bool) -> Mesh {
    let mut mesh = solid.mesh().clone();
    mesh.triangles
        .retain(|triangle| !is_missing(solid.mesh().corners(triangle).iter().sum::<DVec3>() / 3.0));
    mesh
}

fn is_manifold_by_position(surface: &Surface) -> bool {
    let place = |vertex: u32| {
        (surface.positions[vertex as usize] + 0.0)
            .to_array()
            .map(f32::to_bits)
    };
    let edges = surface
        .triangles
        .iter()
        .flat_map(|triangle| edges_of(triangle.vertices));
    let edges: HashSet<_> = edges.map(|edge| edge.map(place)).collect();
    edges.len() == 3 * surface.triangles.len()
        && edges.iter().all(|&[a, b]| edges.contains(&[b, a]))
}

fn is_inside(solid: &Solid, point: [f64; 3]) -> bool {
    solid.mesh().bvh().winding(point.into()) > 0
}

#[test]
fn a_missing_side_is_filled_and_the_rest_keeps_its_uvs() {
    for side in 0..6 {
        let mut quads = cube(0.0, 2.0);
        quads.remove(side);
        let mut mesh = mesh_of(&quads);
        mesh.triangles
            .iter_mut()
            .for_each(|triangle| triangle.uvs = [Vec2::splat(7.0); 3]);
        let solid = assert_repaired(mesh, RepairSettings::default(), 8.0, "filled 1 hole");
        let kept = solid
            .mesh()
            .triangles
            .iter()
            .filter(|triangle| triangle.uvs == [Vec2::splat(7.0); 3]);
        assert_eq!(kept.count(), 10);
    }
}

#[test]
fn a_cap_keeps_its_island_and_an_open_box_its_cavity() {
    let pipe = voxels([3, 6, 3], |at| at.x != 1 || at.z != 1);
    assert_repaired(
        without(&pipe, |at| at.y == 0.0),
        RepairSettings::default(),
        48.0,
        "filled 2 holes",
    );
    let mut quads = cube(0.0, 3.0).split_off(1);
    quads.extend(cube(1.0, 2.0).into_iter().map(|[a, b, c, d]| [d, c, b, a]));
    assert_repaired(
        mesh_of(&quads),
        RepairSettings::default(),
        26.0,
        "filled 1 hole",
    );
}

#[test]
fn overlapping_cubes_give_their_union_however_they_lie_flush() {
    let shifts = (1..27).map(|i| IVec3::new(i % 3, i / 3 % 3, i / 9).as_dvec3() * 0.4);
    for shift in shifts.chain([DVec3::ZERO]) {
        let quads = [cube(0.0, 1.0), cuboid(shift, shift + 1.0)].concat();
        let volume = 2.0 - (1.0 - shift).element_product();
        assert_repaired(
            mesh_of(&quads),
            RepairSettings::default(),
            volume,
            if shift == DVec3::ZERO {
                "doubled"
            } else {
                "united 2 shells"
            },
        );
    }
}

#[test]
fn a_shell_that_reaches_the_surface_of_another_is_no_cavity() {
    for (low, volume) in [(0.0, 27.0), (1.0, 26.0)] {
        let inner = cuboid(DVec3::new(low, 1.0, 1.0), DVec3::new(low + 1.0, 2.0, 2.0));
        assert_repaired(
            mesh_of(&[cube(0.0, 3.0), inner].concat()),
            RepairSettings::default(),
            volume,
            "",
        );
    }
}

#[test]
fn a_heap_of_boxes_on_a_lattice_gives_the_cells_that_it_covers() {
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let boxes = Vec::from_iter((0..2 + seed % 12).map(|_| {
            let min = random.in_box(DVec3::ZERO, DVec3::splat(4.0)).floor();
            Bounds {
                min,
                max: min + random.in_box(DVec3::ONE, DVec3::splat(5.0)).floor(),
            }
        }));
        let cells = (0..512).map(|i| IVec3::new(i % 8, i / 8 % 8, i / 64).as_dvec3() + 0.5);
        let covered = cells
            .filter(|&at| boxes.iter().any(|own| own.contains(at)))
            .count();
        let mut mesh = mesh_of(&Vec::from_iter(
            boxes.iter().flat_map(|own| cuboid(own.min, own.max)),
        ));
        // A box that lies clear inside another of the same part would be its cavity.
        mesh.parts.resize(boxes.len(), String::new());
        (mesh.triangles.iter_mut().zip(0..))
            .for_each(|(triangle, index)| triangle.part = index / 12);
        if seed % 2 == 1 {
            mesh.transform_from(
                0,
                0,
                &DAffine3::from_quat(DQuat::from_scaled_axis(random.direction())),
            );
        }
        let solid = repair(mesh, RepairSettings::default()).unwrap();
        let (cut, corners) = unchecked(&solid, &FractureSettings::of(Kind::Voronoi, 20), seed);
        let volume = closed_volume(&cut, &corners, "boxes");
        assert!(
            (volume / covered as f64 - 1.0).abs() < 1e-5,
            "seed {seed}: {volume} of {covered}: {:?}",
            solid.repairs()
        );
    }
}

#[test]
fn shells_that_share_an_edge_are_both_kept() {
    let quads = [
        cube(0.0, 1.0),
        cuboid(DVec3::new(1.0, 1.0, 0.0), DVec3::new(2.0, 2.0, 1.0)),
    ]
    .concat();
    let solid = repair(mesh_of(&quads), RepairSettings::default()).unwrap();
    assert!((solid.volume() - 2.0).abs() < 1e-5);
}

#[test]
fn gaps_and_t_junctions_are_sewn_up() {
    let mut gapped = cube(0.0, 1.0);
    gapped[0]
        .iter_mut()
        .for_each(|at| *at = at.lerp(DVec3::splat(0.5), 1e-3));
    let solid = repair(
        mesh_of(&gapped),
        RepairSettings {
            weld: Some(0.01),
            ..RepairSettings::default()
        },
    )
    .unwrap();
    assert!((solid.volume() - 1.0).abs() < 2e-3 && solid.mesh().triangles.len() == 12);
    let mut quads = cube(0.0, 1.0);
    let [a, b, c, d] = quads.remove(0);
    quads.extend([
        [a, a.midpoint(b), d.midpoint(c), d],
        [a.midpoint(b), b, c, d.midpoint(c)],
    ]);
    assert_repaired(
        mesh_of(&quads),
        RepairSettings::default(),
        1.0,
        "stitched 2 T-junctions",
    );
}

#[test]
fn sheets_are_thickened_and_keep_their_windows() {
    let thick = RepairSettings {
        thickness: Some(0.1),
        ..RepairSettings::default()
    };
    let pane = mesh_of(&cube(0.0, 2.0)[..1]);
    assert!(
        repair(pane.clone(), RepairSettings::default())
            .unwrap()
            .volume()
            > 0.0
    );
    assert_repaired(pane, thick, 0.4, "thickened 1 sheet to 0.1");
    let wall = voxels([3, 3, 1], |at| at != IVec3::new(1, 1, 0));
    assert_repaired(without(&wall, |at| at.z < 1.0), thick, 0.8, "thickened");
    let is_opening =
        |at: DVec3| at.z == 0.0 && (2.0..3.0).contains(&at.x) && (1.0..2.0).contains(&at.y);
    let house = without(&voxels([5, 3, 4], |_| true), |at| {
        at.y == 0.0 || is_opening(at)
    });
    let house = assert_repaired(house, thick, 60.0 - 4.8 * 2.9 * 3.8 - 0.1, "thickened");
    assert!(is_inside(&house, [1.5, 1.5, 0.05]) && !is_inside(&house, [2.5, 1.5, 0.05]));
}

#[test]
fn crossing_cards_get_a_back_and_a_rim_and_no_more_triangles() {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/data/models/crossing-cards.obj"
    );
    assert_eq!(
        read_solid(file.as_ref()).unwrap().mesh().triangles.len(),
        8 * 100
    );
}

#[test]
fn a_balcony_gets_no_lid() {
    let mut quads = cuboid(DVec3::new(10.0, 4.0, 4.0), DVec3::new(11.0, 5.0, 6.0));
    quads.retain(|quad| quad.iter().any(|corner| corner.y < 5.0));
    let solid = repair(
        mesh_of(&[cube(0.0, 10.0), quads].concat()),
        RepairSettings::default(),
    )
    .unwrap();
    assert!(!is_inside(&solid, [10.5, 4.6, 5.1]) && is_inside(&solid, [10.5, 4.001, 5.1]));
}

#[test]
fn holes_can_be_kept_or_filled_on_request() {
    let open = || mesh_of(&cube(0.0, 1.0)[1..]);
    let keep = RepairSettings {
        holes: Holes::Keep,
        thickness: Some(0.1),
        ..RepairSettings::default()
    };
    assert_repaired(open(), keep, 1.0 - 0.8 * 0.8 * 0.9, "thickened");
    let tray = without(&Solid::cuboid(DVec3::new(10.0, 0.1, 10.0)), |at| {
        at.y > 0.049
    });
    assert_repaired(
        tray,
        RepairSettings {
            holes: Holes::Fill,
            ..RepairSettings::default()
        },
        10.0,
        "filled",
    );
}

#[test]
fn a_closed_shape_is_hollowed_to_its_wall() {
    let hollow = |wall| RepairSettings {
        hollow: Some(wall),
        ..RepairSettings::default()
    };
    assert_repaired(mesh_of(&cube(0.0, 3.0)), hollow(0.5), 19.0, "");
    assert_repaired(mesh_of(&cube(0.0, 3.0)), hollow(2.0), 27.0, "");
    let mallet = voxels([8, 4, 4], |at| at.x < 4 || (at.y, at.z) == (1, 1));
    let mallet = repair(mallet.mesh().clone(), hollow(0.7)).unwrap();
    assert!(
        is_inside(&mallet, [6.0, 1.5, 1.5])
            && is_inside(&mallet, [0.5, 2.0, 2.0])
            && !is_inside(&mallet, [1.0, 2.0, 2.0])
    );
}

#[test]
fn the_level_set_wraps_what_is_full_of_holes() {
    let mut random = Random::new(1);
    let mut moth_eaten = Solid::sphere(1.0).mesh().clone();
    moth_eaten.triangles.retain(|_| random.unit() > 0.1);
    let remesh = RepairSettings {
        remesh: Some(0.05),
        ..RepairSettings::default()
    };
    for (mesh, volume) in [
        (moth_eaten, Solid::sphere(1.0).volume()),
        (letter_u().mesh().clone(), 7.0),
    ] {
        let solid = repair(mesh, remesh).unwrap();
        assert!(
            (solid.volume() / volume - 1.0).abs() < 0.04,
            "{}",
            solid.volume()
        );
        assert!(solid.repairs()[0].contains("level set"));
        voronoi(&solid, 20, 1);
    }
    let too_fine = repair(
        bowl(0.1).mesh().clone(),
        RepairSettings {
            remesh: Some(1e-6),
            ..remesh
        },
    );
    assert!(too_fine.unwrap_err().to_string().contains("too fine"));
}

#[test]
fn strict_refuses_whatever_needs_a_repair() {
    let strict = RepairSettings {
        strict: true,
        ..RepairSettings::default()
    };
    let mut flipped = cube(0.0, 1.0);
    flipped[0].reverse();
    let cases = [
        (
            cube(0.0, 1.0).split_off(1),
            "4 open edges (the first at [1, ",
        ),
        (flipped, "turned 2 triangles"),
        ([cube(0.0, 1.0), cube(0.5, 1.5)].concat(), "united 2 shells"),
    ];
    for (quads, words) in cases {
        let message = repair(mesh_of(&quads), strict).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert!(repair(mesh_of(&cube(0.0, 1.0)), strict).is_ok());
}

#[test]
fn every_public_mesh_gives_closed_outward_pieces() {
    let Some(facts) = corpus_file("meshes/facts.tsv") else {
        return;
    };
    for line in std::fs::read_to_string(&facts).unwrap().lines().skip(1) {
        let columns = Vec::from_iter(line.split('\t'));
        let solid = read_solid(&facts.with_file_name(columns[0])).unwrap();
        // Some of the others cross themselves, and lose the part that is inside out.
        let (wanted, error) = columns[4]
            .parse()
            .map_or((solid.volume(), 1e-3), |given| (given, 1e-6));
        assert!(
            solid
                .mesh()
                .all_corners()
                .all(|corners| area_normal(corners).is_finite())
        );
        assert!(
            solid
                .repairs()
                .iter()
                .all(|repair| !repair.contains("level set")),
            "{line}"
        );
        for seed in 0..20 {
            let (mut cut, mut corners) =
                unchecked(&solid, &FractureSettings::of(Kind::Voronoi, 100), seed);
            let volume = closed_volume(&cut, &corners, line);
            assert!((volume / wanted - 1.0).abs() < error, "{line}: {volume}");
            for (fragment, corners) in cut.fragments.iter_mut().zip(&mut corners) {
                split_non_manifold(fragment, corners);
                assert!(
                    is_manifold_by_position(&fragment.surface),
                    "{line}: seed {seed}"
                );
            }
            assert!(
                cut.fragments.len().abs_diff(100) <= 20,
                "{line}: {}",
                cut.fragments.len()
            );
        }
    }
}
