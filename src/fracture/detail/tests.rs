use glam::DVec3;

use super::{Detail, roughen_fracture, roughen_surfaces};
use crate::{
    fracture::{
        Fracture, FractureSettings, Kind,
        tests::{
            check::{closed_volume, unchecked},
            shapes::{letter_u, torus},
        },
    },
    mesh::{Solid, TriangleBvh, area_normal},
};

fn triangles(cut: &Fracture, piece: usize, inner: bool) -> Vec<[DVec3; 3]> {
    let (centre, surface) = cut.fragments[piece].placed();
    let at = |vertex: u32| centre + surface.positions[vertex as usize].as_dvec3();
    let own = surface
        .triangles
        .iter()
        .filter(|triangle| triangle.inner == inner);
    own.map(|triangle| triangle.vertices.map(at)).collect()
}

fn all(cut: &Fracture, inner: bool) -> Vec<[DVec3; 3]> {
    (0..cut.fragments.len())
        .flat_map(|piece| triangles(cut, piece, inner))
        .collect()
}

fn area(triangles: &[[DVec3; 3]]) -> f64 {
    triangles
        .iter()
        .map(|&corners| area_normal(corners).length())
        .sum()
}

/// The largest distance from `from` of any corner or middle of the triangles.
fn farthest(triangles: &[[DVec3; 3]], from: Vec<[DVec3; 3]>) -> f64 {
    let bvh = TriangleBvh::new(from);
    let points = triangles
        .iter()
        .flat_map(|&[a, b, c]| [a, b, c, (a + b + c) / 3.0]);
    let distance = |at: DVec3| {
        bvh.nearest(at, f64::INFINITY, |_| true)
            .unwrap()
            .1
            .distance(at)
    };
    points.map(distance).fold(0.0, f64::max)
}

/// The widest gap between a piece's inner faces and those of the others.
fn widest_gap(cut: &Fracture) -> f64 {
    let pieces = 0..cut.fragments.len();
    let gap = |own: usize| {
        let others = pieces
            .clone()
            .filter(|&other| other != own)
            .flat_map(|other| triangles(cut, other, true));
        farthest(&triangles(cut, own, true), others.collect())
    };
    pieces.clone().map(gap).fold(0.0, f64::max)
}

#[test]
fn cuts_get_rough_and_the_unbroken_object_shows_no_seam() {
    for solid in [Solid::cuboid(DVec3::new(2.0, 1.0, 0.7)), letter_u()] {
        let (plain, mut corners) = unchecked(&solid, &FractureSettings::of(Kind::Voronoi, 12), 1);
        let (mut exact, mut cached) = (plain.clone(), plain.clone());
        roughen_fracture(&mut exact, &mut corners, |_| Some(Detail::default()), 1).unwrap();
        assert!((closed_volume(&exact, &corners, "detail") / solid.volume() - 1.0).abs() < 1e-6);
        let pieces = cached
            .fragments
            .iter_mut()
            .map(|piece| (piece.mass.centre, &mut piece.surface));
        roughen_surfaces(pieces.collect(), (&Detail::default(), &|_| true), 1).unwrap();
        for rough in [exact, cached] {
            assert!(farthest(&all(&rough, true), all(&plain, true)) > 0.02);
            assert!(widest_gap(&rough) < 1e-5, "{}", widest_gap(&rough));
            assert!(farthest(&all(&rough, false), all(&plain, false)) < 1e-5);
            assert!((area(&all(&rough, false)) / solid.mesh().area() - 1.0).abs() < 1e-3);
            assert!(
                rough.faces == plain.faces && rough.fragments[0].hulls == plain.fragments[0].hulls
            );
        }
    }
}

#[test]
fn cracks_are_as_jagged_as_asked() {
    let cube = Solid::cuboid(DVec3::ONE);
    let stray = |jagged: f64| {
        let (mut cut, mut corners) =
            unchecked(&cube, &FractureSettings::of(Kind::Grid([2, 1, 1]), 1), 1);
        let detail = Detail {
            depth: Some(0.03),
            size: Some(0.2),
            jagged: Some(jagged),
            resolution: None,
        };
        roughen_fracture(&mut cut, &mut corners, |_| Some(detail), 1).unwrap();
        let outside = triangles(&cut, 0, false).concat();
        outside.iter().map(|at| at.x).fold(f64::MIN, f64::max)
    };
    assert!(stray(0.0).abs() < 1e-6 && (0.01..0.06).contains(&stray(1.0)));
}

#[test]
fn pieces_of_curved_shapes_and_of_blocks_stay_closed() {
    let bricks = Kind::Bricks {
        size: DVec3::new(0.6, 0.2, 0.3),
        mortar: 0.5,
    };
    for kind in [Kind::Voronoi, Kind::Concrete { chips: 0.5 }, bricks] {
        let (mut cut, mut corners) = unchecked(&torus(), &FractureSettings::of(kind, 30), 1);
        roughen_fracture(&mut cut, &mut corners, |_| Some(Detail::default()), 1).unwrap();
        assert!((closed_volume(&cut, &corners, "detail") / torus().volume() - 1.0).abs() < 5e-3);
    }
}

#[test]
fn too_fine_a_resolution_is_refused() {
    let (mut cut, mut corners) = unchecked(&torus(), &FractureSettings::of(Kind::Voronoi, 5), 1);
    let detail: Detail = "depth=0.01, resolution=1e-5".parse().unwrap();
    let refusal = roughen_fracture(&mut cut, &mut corners, |_| Some(detail), 1).unwrap_err();
    assert!(refusal.to_string().contains("make it at least"));
    assert!("dept=1".parse::<Detail>().is_err() && "jagged=2".parse::<Detail>().is_err());
}
