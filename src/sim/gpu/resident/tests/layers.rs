//! Two layers. The objects that only the second has come last, and have no bonds.

use super::*;
use crate::model::{
    BodyId,
    frame::{Cluster, Presence},
};

fn layers_of(text: &str) -> [Model; 2] {
    let model = model_of(text);
    [0, 1].map(|layer| model.layer_model(layer).model)
}

/// The second layer, which follows the host's frames of the first.
fn second<'m>([first, second]: &'m [Model; 2], device: &Device) -> TestLayer<'m> {
    let layer = TestLayer::of(first);
    let mut earlier = vec![layer.begin(device, ON_HOST).1];
    earlier.extend(layer.frames(device, ON_HOST));
    for frame in &mut earlier {
        (frame.cluster_of).resize(second.pieces.len(), BodyId::new(frame.clusters.len()));
        frame.clusters.push(Cluster::default());
    }
    TestLayer {
        earlier,
        ..TestLayer::of(second)
    }
}

/// The beam's two outer cubes ride on the rest.
fn riders(more: &str) -> String {
    let rule = "[rule.outer]\nobjects = ['beam']\nbox = { min = [0.6, 8, -1], max = [2, 10, 1] }\nset = { layer = 'small' }";
    format!("{CANTILEVER}{rule}\n{more}")
}

/// Two zones cut the beam: the second frees the riders from what has begun to fall.
const CUTS: &str =
    "[zone.inner]\nbox = { min = [-0.05, 8, -1], max = [0.05, 10, 1] }\nremove = true\nstart = 0.2
    [zone.outer]\nbox = { min = [0.55, 8, -1], max = [0.65, 10, 1] }\nremove = true\nstart = 0.5\n";

#[test]
fn riders_are_handed_on_and_taken_over_alike() {
    let Some(device) = test_device() else { return };
    let late = "[zone.late]\nbox = { min = [0.85, 8, -1], max = [0.95, 10, 1] }\nremove = true\nstart = 0.8";
    let layers = layers_of(&riders(&format!("{CUTS}{late}\n[layer.small]")));
    let [_, first] = assert_same_motion(&TestLayer::of(&layers[0]), 1e-3).unwrap();
    let handed = first
        .iter()
        .find(|frame| frame.presence(PieceId(7)) == Presence::HandedOn);
    let speed = |frame: &Frame| -frame.clusters[frame.cluster_of[7]].motion.velocity.y;
    assert!(speed(handed.unwrap()) > 3.0 && speed(&first[FRAMES - 1]) == 0.0);

    let layer = second(&layers, &device);
    let [_, frames] = assert_same_motion(&layer, 1e-3).unwrap();
    assert!((speed(&frames[FRAMES - 1]) - 0.8 * 9.81).abs() < 0.3);
    for (frame, earlier) in frames.iter().zip(&layer.earlier[1..]).take(FRAMES * 3 / 4) {
        assert_eq!(frame.breaks, earlier.breaks);
    }
}

#[test]
fn a_blow_knocks_a_rider_off_alike() {
    let Some(device) = test_device() else { return };
    let ball = "[object.shot]\nsphere = 0.1\nmaterial = 'steel'\nposition = [1.05, 9.05, -1]\nvelocity = [0, 0, 15]
        [layer.small]\nobjects = ['shot']";
    let layers = layers_of(&riders(ball));
    let [_, frames] = assert_same_motion(&second(&layers, &device), 0.1).unwrap();
    let rider = frames[FRAMES - 1].piece_motion(PieceId(7), layers[1].pieces[7].mass.centre);
    assert!(
        broken(&frames).len() == 1 && rider.position.z > 1.0,
        "{rider:?}"
    );
}

/// A later layer would replay a jump back to the modelled pose as a sweep through the scene.
#[test]
fn what_sinks_in_the_layer_before_stays_where_it_left() {
    let Some(device) = test_device() else { return };
    let more =
        "remove = true\n[sink.pit]\nbox = { min = [-9, 0, -9], max = [9, 7.5, 9] }\n[layer.small]";
    let layers = layers_of(&riders(&format!("{MIDDLE}{more}")));
    let [_, frames] = assert_same_motion(&second(&layers, &device), 1e-3).unwrap();
    let (last, piece) = (&frames[FRAMES - 1], PieceId(5));
    let height = last
        .piece_motion(piece, layers[1].pieces[5].mass.centre)
        .position
        .y;
    assert!(
        last.presence(piece) == Presence::Gone && height < 7.5,
        "{height}"
    );
}

/// A keyed block of the first layer sweeps one cube along, and sinks onto another.
#[test]
fn replayed_bodies_push_and_trap_alike() {
    let Some(device) = test_device() else { return };
    let layers = layers_of(&format!(
        "{CANTILEVER}[object.plough]\nbox = [1, 1, 1]
        position = {{ keys = [[0, [5, 0.52, 0]], [1, [6, 0.52, 0]]] }}
        rotation = {{ keys = [[0, [0, 0, 0]], [1, [0, 5, 0]]] }}
        [object.press]\nbox = [2, 1, 2]\nposition = {{ keys = [[0, [0, 0.71, 0]], [0.8, [0, 0.61, 0]]] }}
        [object.swept]\nbox = [0.2, 0.2, 0.2]\nposition = [5.7, 0.1, 0]
        [object.trapped]\nbox = [0.2, 0.2, 0.2]\nposition = [0, 0.1, 0]
        [layer.small]\nobjects = ['swept', 'trapped']"
    ));
    let [_, frames] = assert_same_motion(&second(&layers, &device), 0.02).unwrap();
    let [swept, trapped] = [10, 11].map(|id| {
        let centre = layers[1].pieces[id].mass.centre;
        frames[FRAMES - 1]
            .piece_motion(PieceId::new(id), centre)
            .position
            - centre
    });
    assert!(swept.x > 0.8 && trapped.y.abs() < 1e-3, "{swept} {trapped}");
}

#[test]
fn layers_repeat_bit_for_bit() {
    let Some(device) = test_device() else { return };
    let layers = layers_of(&riders(&format!("{CUTS}[layer.small]")));
    for layer in [TestLayer::of(&layers[0]), second(&layers, &device)] {
        assert_eq!(broken(&assert_repeats(&layer).unwrap()).len(), 2);
    }
}
