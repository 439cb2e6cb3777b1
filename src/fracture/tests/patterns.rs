use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::{
    check::{by_recipe, closed_volume, unchecked},
    shapes::*,
};
use crate::{
    base::math::median,
    fracture::{
        Amount, Density, Fracture, FractureSettings, Fragment, Kind, Painted, Plane, Refracture,
    },
    mesh::{Bounds, Solid, VertexColours},
};

const BRICK: DVec3 = DVec3::new(0.225, 0.075, 0.1125);

fn slab() -> Solid {
    Solid::cuboid(DVec3::new(4.0, 4.0, 0.2))
}

fn size_of(fragment: &Fragment) -> DVec3 {
    Bounds::of(fragment.surface.positions.iter().map(|at| at.as_dvec3())).size()
}

/// The median of the pieces centred in a region.
fn volume_in(cut: &Fracture, region: impl Fn(DVec3) -> bool) -> f64 {
    let masses = cut.fragments.iter().map(|fragment| fragment.mass);
    median(
        masses
            .filter(|mass| region(mass.centre))
            .map(|mass| mass.mass),
    )
    .unwrap()
}

fn again(pieces: usize) -> Refracture {
    Refracture {
        pieces,
        share: 1.0,
        indices: None,
        wider_than: 0.0,
        sphere: None,
        region: None,
    }
}

#[test]
fn every_pattern_cuts_any_shape_soundly_into_the_count_asked_for() {
    let kinds = [
        Kind::Concrete { chips: 0.55 },
        Kind::Glass { impact: None },
        Kind::Wood {
            grain: None,
            stretch: 12.0,
        },
        Kind::Slices {
            normal: None,
            tilt: 0.2,
        },
    ];
    for solid in [
        slab(),
        plate_with_two_holes(),
        hollow_box(),
        torus(),
        bowl(0.02),
    ] {
        for (kind, seed) in kinds
            .iter()
            .flat_map(|kind| (0..4).map(move |seed| (kind, seed)))
        {
            let wanted = [30, 150][seed as usize % 2];
            let count = by_recipe(&solid, &FractureSettings::of(kind.clone(), wanted), seed)
                .fragments
                .len();
            assert!(
                count.abs_diff(wanted) * 5 <= wanted,
                "{kind:?}: {count} of {wanted}"
            );
        }
        by_recipe(
            &solid,
            &FractureSettings::of(
                Kind::Bricks {
                    size: 3.0 * BRICK,
                    mortar: 0.5,
                },
                1,
            ),
            0,
        );
    }
}

#[test]
fn a_size_gives_pieces_of_that_width_in_lumps_plates_and_rods() {
    let recipe = FractureSettings {
        amount: Amount::Size(0.5),
        ..FractureSettings::of(Kind::Voronoi, 1)
    };
    for (size, wanted) in [
        ([3.0; 3], 216),
        ([8.0, 8.0, 0.05], 256),
        ([20.0, 0.05, 0.05], 40),
    ] {
        let count = by_recipe(&Solid::cuboid(size.into()), &recipe, 1)
            .fragments
            .len();
        assert!(count.abs_diff(wanted) * 5 <= wanted, "{count} of {wanted}");
    }
}

#[test]
fn pieces_are_smaller_near_points_and_curves_and_on_paint() {
    let mut painted = slab().mesh().clone();
    let red = |at: &DVec3| if at.x > 0.0 { Vec3::X } else { Vec3::Z };
    painted.colours = painted.positions.iter().map(red).collect();
    let paint = VertexColours::of(&painted).map(Arc::new);
    let usual = Density {
        ratio: 50.0,
        radius: Some(0.8),
        ..Density::default()
    };
    let densities = [
        Density {
            around: vec![[DVec3::new(1.5, 0.0, 0.0); 2]],
            ..usual.clone()
        },
        Density {
            around: vec![[-2.0, 2.0].map(|y| DVec3::new(1.5, y, 0.0))],
            ..usual.clone()
        },
        Density {
            painted: Some(Painted {
                weights: Vec3::X,
                paint,
            }),
            ..usual
        },
    ];
    for density in densities {
        let cut = by_recipe(
            &slab(),
            &FractureSettings {
                density,
                ..FractureSettings::of(Kind::Voronoi, 600)
            },
            1,
        );
        let near = volume_in(&cut, |at| at.x > 1.0 && at.y.abs() < 0.5);
        assert!(volume_in(&cut, |at| at.x < -1.0) > 8.0 * near);
        assert!(cut.fragments.len().abs_diff(600) < 60);
    }
}

#[test]
fn noise_spreads_the_sizes() {
    let spread = |noise| {
        let density = Density {
            ratio: 50.0,
            noise,
            ..Density::default()
        };
        let cut = by_recipe(
            &slab(),
            &FractureSettings {
                density,
                ..FractureSettings::of(Kind::Voronoi, 600)
            },
            1,
        );
        let mut volumes = Vec::from_iter(cut.fragments.iter().map(|piece| piece.mass.mass));
        volumes.sort_by(f64::total_cmp);
        volumes[volumes.len() * 9 / 10] / volumes[volumes.len() / 10]
    };
    assert!(spread(Some(1.5)) > 2.0 * spread(None));
}

#[test]
fn only_the_chosen_pieces_are_cut_again() {
    let sites = Vec::from_iter([-1.5, -0.5, 0.5, 1.5].map(|x| DVec3::X * x));
    let levels = [
        Refracture {
            indices: Some(vec![3]),
            ..again(6)
        },
        Refracture {
            sphere: Some((DVec3::X * 1.5, 0.6)),
            ..again(6)
        },
        Refracture {
            region: Some((
                Bounds::of([DVec3::NEG_ONE, DVec3::ONE]),
                DAffine3::from_translation(DVec3::NEG_X * 2.0),
            )),
            ..again(6)
        },
    ];
    for level in levels {
        let again = vec![
            level,
            Refracture {
                wider_than: 0.9,
                share: 0.0,
                ..again(4)
            },
        ];
        let cut = by_recipe(
            &slab(),
            &FractureSettings {
                refractures: again,
                ..FractureSettings::of(Kind::Sites(sites.clone()), 1)
            },
            1,
        );
        let small = Vec::from_iter(cut.fragments.iter().filter(|piece| piece.mass.mass < 0.79));
        assert_eq!((cut.fragments.len(), small.len()), (9, 6));
        assert!(small.iter().all(|piece| piece.mass.centre.x > 1.0));
    }
    let thrice = FractureSettings {
        refractures: vec![again(4), again(3)],
        ..FractureSettings::of(Kind::Voronoi, 5)
    };
    assert!(by_recipe(&torus(), &thrice, 1).fragments.len().abs_diff(60) <= 12);
}

#[test]
fn concrete_has_lumps_and_chips() {
    let cut = by_recipe(
        &slab(),
        &FractureSettings::of(Kind::Concrete { chips: 0.5 }, 200),
        1,
    );
    let mean = slab().volume() / 200.0;
    let chips = cut
        .fragments
        .iter()
        .filter(|piece| piece.mass.mass < 0.15 * mean)
        .count();
    assert!((70..=120).contains(&chips), "{chips}");
}

#[test]
fn glass_cracks_along_rays_and_rings_through_its_whole_thickness() {
    let turn = DQuat::from_rotation_y(0.7);
    let pane = Solid::cuboid(DVec3::new(2.0, 1.5, 0.01)).transformed(&DAffine3::from_quat(turn));
    let impact = turn * DVec3::new(0.3, 0.2, 0.0);
    let cut = by_recipe(
        &pane,
        &FractureSettings::of(
            Kind::Glass {
                impact: Some(impact),
            },
            300,
        ),
        1,
    );
    let mut rays = 0;
    for face in &cut.faces {
        assert!(face.normal.dot(turn * DVec3::Z).abs() < 1e-6);
        rays += usize::from(face.normal.dot(face.centre - impact).abs() < 1e-6);
    }
    assert!(rays > cut.faces.len() / 2 && cut.faces.len() - rays > 200);
    let [near, far] =
        [0.0..0.15, 0.7..9.0].map(|ring| volume_in(&cut, |at| ring.contains(&at.distance(impact))));
    assert!(far > 20.0 * near);
}

#[test]
fn wood_splinters_along_its_grain() {
    for (size, grain, axis) in [([3.0, 1.0, 1.0], None, 0), ([2.0; 3], Some(DVec3::Z), 2)] {
        let recipe = FractureSettings::of(
            Kind::Wood {
                grain,
                stretch: 12.0,
            },
            400,
        );
        let cut = by_recipe(&Solid::cuboid(size.into()), &recipe, 1);
        let slenderness = |piece: &Fragment| size_of(piece)[axis] / size_of(piece).y;
        assert!(median(cut.fragments.iter().map(slenderness)) > Some(5.0));
    }
}

#[test]
fn bricks_lie_in_running_bond_and_their_mortar_is_weaker() {
    let wall = Solid::cuboid(BRICK * DVec3::new(8.0, 10.0, 1.0));
    let bricks = FractureSettings::of(
        Kind::Bricks {
            size: BRICK,
            mortar: 0.25,
        },
        1,
    );
    let cut = by_recipe(&wall, &bricks, 1);
    let count = |size: DVec3| {
        cut.fragments
            .iter()
            .filter(|piece| size_of(piece).abs_diff_eq(size, 1e-6))
            .count()
    };
    assert_eq!(
        (
            count(BRICK),
            count(BRICK.with_x(BRICK.x / 2.0)),
            cut.fragments.len()
        ),
        (75, 10, 85)
    );
    for bed in cut.faces.iter().filter(|face| face.normal.y.abs() > 0.5) {
        assert!((bed.area - BRICK.x * BRICK.z / 2.0).abs() < 1e-9 && bed.strength == 0.25);
    }
    let halved = by_recipe(
        &wall,
        &FractureSettings {
            refractures: vec![again(2)],
            ..bricks
        },
        1,
    );
    assert_eq!(
        halved
            .faces
            .iter()
            .filter(|face| face.strength == 1.0)
            .count(),
        halved.fragments.len() - 85
    );
}

#[test]
fn planes_cut_where_they_are_put() {
    let planes = [(0.5, DVec3::X), (0.0, DVec3::Y), (9.0, DVec3::Z)];
    let planes = Vec::from_iter(
        planes.map(|(height, normal)| Plane::through(normal * height + 1.0, normal)),
    );
    let cube =
        Solid::cuboid(DVec3::splat(2.0)).transformed(&DAffine3::from_translation(DVec3::ONE));
    let cut = by_recipe(&cube, &FractureSettings::of(Kind::Planes(planes), 1), 1);
    let mut volumes = Vec::from_iter(
        cut.fragments
            .iter()
            .map(|piece| (piece.mass.mass * 1e6).round() / 1e6),
    );
    volumes.sort_by(f64::total_cmp);
    assert_eq!((volumes, cut.faces.len()), (vec![1.0, 1.0, 3.0, 3.0], 4));
}

#[test]
fn rock_is_closed_warped_and_bonded() {
    for solid in [Solid::sphere(1.0), torus(), hollow_box()] {
        let recipe = FractureSettings::of(
            Kind::Rock {
                resolution: None,
                warp: 0.2,
            },
            30,
        );
        let (cut, corners) = unchecked(&solid, &recipe, 1);
        let volume = closed_volume(&cut, &corners, "rock");
        let mass: f64 = cut.fragments.iter().map(|piece| piece.mass.mass).sum();
        assert!((volume / solid.volume() - 1.0).abs() < 0.02 && (mass / volume - 1.0).abs() < 1e-6);
        assert!(
            cut.fragments.len().abs_diff(30) <= 6 && cut.faces.len() >= 2 * cut.fragments.len()
        );
        for piece in &cut.fragments {
            let inner = piece
                .surface
                .triangles
                .iter()
                .filter(|triangle| triangle.inner);
            let normal = |vertex: u32| {
                (piece.surface.normals[vertex as usize] * 20.0)
                    .as_ivec3()
                    .to_array()
            };
            let normals = std::collections::BTreeSet::from_iter(
                inner.flat_map(|triangle| triangle.vertices.map(normal)),
            );
            assert!(normals.len() > 40 && !piece.hulls.is_empty());
        }
    }
}

#[test]
fn a_band_of_glass_breaks_into_short_shards() {
    let band = Solid::cuboid(DVec3::new(24.0, 2.0, 0.02));
    let cut = by_recipe(
        &band,
        &FractureSettings::of(Kind::Glass { impact: None }, 60),
        1,
    );
    assert!(
        cut.fragments.len().abs_diff(60) <= 12,
        "{}",
        cut.fragments.len()
    );
    assert!(cut.fragments.iter().all(|shard| size_of(shard).x < 6.0));
}
