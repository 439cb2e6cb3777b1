use glam::{DVec3, dvec3};

use super::*;
use crate::{mesh::Hull, model::Shape};

#[test]
fn the_pile_has_ten_layers_on_a_square_grid() {
    let places = pile::places(160);
    for (layer, places) in places.chunks(16).enumerate() {
        let shift = [0.0, 0.3][layer % 2];
        let first = dvec3(shift - 2.0, 0.55 + layer as f64, shift - 2.0);
        assert!(places[0].abs_diff_eq(first, 1e-12));
        assert!(places[15].abs_diff_eq(first + dvec3(3.0, 0.0, 3.0), 1e-12));
    }
    for bodies in [1, 9, 11, 1234] {
        assert_eq!(pile::places(bodies).len(), bodies);
    }
}

#[test]
fn each_body_has_sixteen_corners_on_its_sphere() {
    for (piece, place) in pile(30).pieces.iter().zip(pile::places(30)) {
        let Shape::Hulls(hulls) = &piece.shape else {
            panic!("not a hull");
        };
        assert_eq!(hulls[0].vertices().len(), 16);
        for corner in hulls[0].vertices() {
            let radius = (piece.mass.centre + corner.as_dvec3()).distance(place);
            assert!((radius - 0.5).abs() < 1e-6);
        }
    }
}

#[test]
fn quality_measures_known_overlaps() {
    let corner = |i: u32| dvec3((i & 1).into(), (i >> 1 & 1).into(), (i >> 2).into()) - 0.5;
    let cube = Hull::from_points(&(0..8).map(corner).collect::<Vec<_>>()).unwrap();
    let mut model = pile(3);
    for piece in &mut model.pieces {
        piece.shape = Shape::Hulls(vec![cube.clone()]);
    }
    // 1 cm into the ground, 3 cm into that cube, and clear of both.
    let motions = [0.49, 1.46, 4.05].map(|height| Motion {
        position: DVec3::Y * height,
        ..Motion::default()
    });
    let quality = Quality::of(&model, &motions).unwrap();
    assert!(
        (quality.mean_penetration - 0.02).abs() < 1e-5,
        "{quality:?}"
    );
    assert!((quality.max_penetration - 0.03).abs() < 1e-5);
    assert!((quality.mean_height - 2.0).abs() < 1e-12);
}

#[test]
fn times_give_their_mean_and_95th_percentile() {
    let times = (1..=40).rev().map(Duration::from_millis).collect();
    let measurement = Measurement::new(times, &pile(1), &[Motion::default()]).unwrap();
    assert!((measurement.ms_per_step - 20.5).abs() < 1e-9);
    assert!((measurement.p95_ms - 38.0).abs() < 1e-9);
}
