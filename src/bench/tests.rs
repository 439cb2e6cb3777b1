use glam::{DVec3, dvec3};

use super::{metrics::OURS, outcome::Outcome, quality::Quality, *};
use crate::{
    base::math::Motion,
    mesh::Hull,
    model::{BodyId, Model, Piece, Shape},
};

#[test]
fn the_pile_has_ten_layers_on_a_square_grid() {
    let positions = pile::positions(160);
    for (layer, positions) in positions.chunks(16).enumerate() {
        let offset = [0.0, 0.3][layer % 2];
        let first = dvec3(offset - 2.0, 0.55 + layer as f64, offset - 2.0);
        assert!(positions[0].abs_diff_eq(first, 1e-12));
        assert!(positions[15].abs_diff_eq(first + dvec3(3.0, 0.0, 3.0), 1e-12));
    }
    for bodies in [1, 9, 11, 1234] {
        assert_eq!(pile::positions(bodies).len(), bodies);
    }
}

#[test]
fn each_body_has_sixteen_corners_on_its_sphere() {
    for (piece, place) in pile(30).pieces.iter().zip(pile::positions(30)) {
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
    // The cubes are 1 cm into the ground, 3 cm into the first, and clear of both.
    let motions = [0.49, 1.46, 4.05].map(|height| Motion {
        position: DVec3::Y * height,
        ..Motion::default()
    });
    let quality = Quality::of(&model, &motions, |piece| BodyId::new(piece.index())).unwrap();
    assert!(
        (quality.mean_penetration - 0.02).abs() < 1e-5,
        "{quality:?}"
    );
    assert!((quality.max_penetration - 0.03).abs() < 1e-5);
    assert!((quality.mean_height - 2.0).abs() < 1e-12);
    let bonded = Quality::of(&model, &motions, |_| BodyId(0)).unwrap();
    assert!((bonded.max_penetration - 0.01).abs() < 1e-5);
}

#[test]
fn quality_measures_a_known_energy() {
    let motion = Motion {
        position: DVec3::Y * 9.0,
        velocity: DVec3::X * 2.0,
        angular_velocity: DVec3::Z * 3.0,
        ..Motion::default()
    };
    let energy = Quality::of(&boxes(1), &[motion], |piece| BodyId::new(piece.index()))
        .unwrap()
        .kinetic_energy;
    assert!((energy - 0.5 * 2400.0 * (4.0 + 9.0 / 6.0)).abs() < 1e-6);
}

#[test]
fn each_box_lies_on_the_ground_or_on_two_others() {
    for bodies in [1, 7, 300, 2345] {
        let positions = boxes::positions(bodies);
        assert_eq!(positions.len(), bodies);
        for place in &positions {
            let near = |centre: DVec3| {
                positions
                    .iter()
                    .filter(move |&&other| other.abs_diff_eq(centre, 0.99))
                    .count()
            };
            assert_eq!(near(*place), 1);
            assert_eq!(near(place - DVec3::Y), if place.y == 0.5 { 0 } else { 2 });
        }
    }
}

#[test]
fn times_give_their_mean_and_95th_percentile() {
    let times = Vec::from_iter((1..=40).rev().map(Duration::from_millis));
    let mut metrics = Metrics(serde_json::Map::new());
    metrics.set("peer_ms_per_step", 10.0);
    metrics.set_times(OURS, &times);
    for (key, right) in [
        ("ms_per_step", 20.5),
        ("p95_ms", 38.0),
        ("time_ratio", 2.05),
    ] {
        assert!(
            (metrics.0[key].as_f64().unwrap() - right).abs() < 1e-9,
            "{key}"
        );
    }
}

fn at_start(model: &Model) -> Vec<Motion> {
    let motion = |piece: &Piece| Motion {
        position: piece.mass.centre,
        ..Motion::default()
    };
    model.pieces.iter().map(motion).collect()
}

#[test]
fn each_body_of_a_net_has_two_joints_to_its_neighbours() {
    for bodies in [1, 2, 101, 2000, 4321] {
        let (model, joints) = joints(bodies);
        assert_eq!(model.pieces.len(), bodies);
        assert_eq!(joints.len(), 2 * bodies);
        for (body, own) in BodyId::enumerate(joints.chunks(2)) {
            assert!(own[0].base != own[1].base || own[0].base.is_none());
            for joint in own {
                assert!(joint.body == body && joint.base < Some(body));
                for end in joint.base.into_iter().chain([body]) {
                    assert!(joint.local_anchor(&model, Some(end)).length() < 0.45);
                }
            }
        }
    }
}

#[test]
fn an_outcome_measures_intact_joints_and_the_overlaps_of_broken_ones() {
    let (model, joints) = joints(2);
    let mut motions = at_start(&model);
    let moved = motions[1].position.distance(motions[0].position) - 0.1;
    motions[1].position = motions[1].position.move_towards(motions[0].position, moved);
    let measure = |broken: [bool; 4]| {
        let outcome = Outcome {
            motions: motions.clone(),
            broken: broken.into(),
        };
        let mut metrics = Metrics(serde_json::Map::new());
        outcome
            .measure(&model, &joints, OURS, &mut metrics)
            .unwrap();
        ["broken_joints", "mean_joint_separation", "max_penetration"]
            .map(|key| metrics.0[key].as_f64().unwrap())
    };
    // The last joint is the one between the two bodies.
    let [broken, separation, depth] = measure([false; 4]);
    assert!(broken == 0.0 && (separation - moved / 2.0).abs() < 1e-9 && depth == 0.0);
    let [broken, separation, depth] = measure([false, false, false, true]);
    assert!(broken == 1.0 && (separation - moved / 3.0).abs() < 1e-9 && depth > 0.1);
}
