use glam::{DVec2, DVec3};

use super::{
    check::{cut, grid, voronoi},
    shapes::*,
};
use crate::{
    base::math::Random,
    fracture::{Fracture, Pattern, collision::planes_of},
    mesh::{Bounds, Solid, repair::read_solid},
    testing::corpus_file,
};

fn hull_count(cut: &Fracture) -> usize {
    cut.fragments
        .iter()
        .map(|fragment| fragment.hulls.len())
        .sum()
}

fn hull_volume(cut: &Fracture) -> f64 {
    let hulls = cut.fragments.iter().flat_map(|fragment| &fragment.hulls);
    hulls.map(|hull| hull.mass_properties(1.0).mass).sum()
}

/// Each hull's piece and vertices.
fn placed_hulls(cut: &Fracture) -> impl Iterator<Item = (usize, Vec<DVec3>)> {
    cut.fragments
        .iter()
        .enumerate()
        .flat_map(|(index, fragment)| {
            let place = |vertex: &glam::Vec3| fragment.mass.centre + vertex.as_dvec3();
            fragment
                .hulls
                .iter()
                .map(move |hull| (index, hull.vertices().iter().map(place).collect()))
        })
}

fn covers(cut: &Fracture, point: DVec3) -> bool {
    cut.fragments.iter().any(|fragment| {
        let mut hulls = fragment
            .hulls
            .iter()
            .map(|hull| planes_of(hull, fragment.mass.centre));
        hulls.any(|planes| planes.iter().all(|plane| plane.height_of(point) <= 0.0))
    })
}

#[test]
fn a_cuboid_is_one_hull_and_so_is_each_grid_cell() {
    let solid = Solid::cuboid(DVec3::new(1.0, 2.0, 3.0));
    for cut in [cut(&solid, Pattern::Whole, 0), grid(&solid, [4, 4, 5])] {
        assert_eq!(hull_count(&cut), cut.fragments.len());
        assert!(placed_hulls(&cut).all(|(_, vertices)| vertices.len() == 8));
        assert!((hull_volume(&cut) - 6.0).abs() < 1e-5);
    }
}

#[test]
fn cut_faces_move_in_and_outer_faces_stay() {
    let cut = voronoi(&Solid::cuboid(DVec3::ONE), 200, 1);
    assert!(
        (0.92..0.97).contains(&hull_volume(&cut)),
        "{}",
        hull_volume(&cut)
    );
    let bounds = Bounds::of(placed_hulls(&cut).flat_map(|hull| hull.1));
    assert!(bounds.size().abs_diff_eq(DVec3::ONE, 1e-6));
}

#[test]
fn notches_windows_and_stairs_are_followed_exactly() {
    let step = |i: i32| {
        [
            DVec2::new(i.into(), i.into()),
            DVec2::new((i - 1).into(), i.into()),
        ]
    };
    let stairs = (1..=20)
        .rev()
        .flat_map(step)
        .chain([DVec2::ZERO, DVec2::X * 20.0]);
    let cases = [
        (voxels([2, 2, 1], |at| at.x == 0 || at.y == 0), 2),
        (voxels([30, 15, 1], |at| at.x != 9 || at.y != 7), 4),
        (prism(&Vec::from_iter(stairs), 8.0), 20),
        (hollow_box(), 6),
    ];
    for (solid, hulls) in cases {
        let whole = cut(&solid, Pattern::Whole, 0);
        assert!((hull_volume(&whole) / solid.volume() - 1.0).abs() < 1e-5);
        assert_eq!(hull_count(&whole), hulls);
    }
}

#[test]
fn a_bowl_stays_hollow_and_has_no_leaks() {
    let mut random = Random::new(1);
    let whole = cut(&bowl(0.2), Pattern::Whole, 0);
    assert!(hull_count(&whole) <= 100, "{}", hull_count(&whole));
    for _ in 0..1000 {
        let down = -random.direction().abs() * random.direction().signum().with_y(1.0);
        assert!(
            !covers(&whole, down * 0.73) && covers(&whole, down * 0.9),
            "{down}"
        );
    }
}

#[test]
fn hulls_of_different_pieces_never_overlap() {
    for seed in 0..150 {
        let mut random = Random::new(seed);
        let cut = voronoi(&random_solid(&mut random), 2 + seed as usize % 6, seed);
        for (piece, vertices) in placed_hulls(&cut) {
            let middle = vertices.iter().sum::<DVec3>() / vertices.len() as f64;
            let edges = vertices
                .iter()
                .flat_map(|a| vertices.iter().map(|&b| a.midpoint(b)));
            let samples: Vec<DVec3> = edges.map(|at| at.lerp(middle, 1e-3)).collect();
            for (_, other) in cut
                .fragments
                .iter()
                .enumerate()
                .filter(|other| other.0 != piece)
            {
                for planes in other
                    .hulls
                    .iter()
                    .map(|hull| planes_of(hull, other.mass.centre))
                {
                    let is_in =
                        |&at: &DVec3| planes.iter().all(|plane| plane.height_of(at) < -1e-5);
                    assert!(!samples.iter().any(is_in), "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn most_pieces_of_a_statue_need_one_hull() {
    if let Some(path) = corpus_file("meshes/spot_triangulated.obj") {
        let cut = voronoi(&read_solid(&path).unwrap(), 300, 1);
        assert!(cut.fragments.len().abs_diff(300) <= 9);
        assert!(hull_count(&cut) < 450, "{}", hull_count(&cut));
    }
}
