//! Keys, hand-overs, guides, the pre-roll, the time scale and sinks.

use base64::{Engine, engine::general_purpose::STANDARD};
use glam::DVec3;
use serde_json::json;

use crate::{
    support::{Folder, words},
    tools::backends,
};

#[test]
fn a_knock_frees_a_keyed_object_only_above_its_threshold() {
    let scene = "frames = 24\nground = false\ngravity = [0, 0, 0]
        [object.block]\nbox = [1, 1, 1]\nrelease = { impulse = 500 }
        position = { keys = [[0, [0, 0, 0]], [0.75, [0.75, 0, 0]], [1, [0.75, 1, 0]]] }
        [object.ball]\nsphere = 0.2\nposition = [0.5, 0, -2.7]\nvelocity = [0, 0, 4]";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        // The ball weighs 80 kg.
        folder.bake("soft", backend, &[]);
        let soft = folder.rows_of("soft", "block");
        assert!(
            (300.0..500.0).contains(
                &soft
                    .iter()
                    .map(|row| row.number("impulse_total"))
                    .sum::<f64>()
            ),
            "{backend}"
        );
        assert!(
            soft[24].vector("").distance(DVec3::new(0.75, 1.0, 0.0)) < 1e-3,
            "{backend}"
        );

        folder.bake("hard", backend, &["--set", "object.ball.material=steel"]);
        let (block, ball) = (
            folder.rows_of("hard", "block"),
            folder.rows_of("hard", "ball"),
        );
        assert!(
            block[24].number("y").abs() < 0.02 && block[24].number("vz") > 0.3,
            "{backend}"
        );
        // Nothing but the ball's own momentum is added to that of its keys.
        let momentum = |frame: usize| {
            [&block[frame], &ball[frame]]
                .map(|row| row.vector("v") * row.number("mass"))
                .iter()
                .sum::<DVec3>()
        };
        for frame in 1..=24 {
            assert!(
                momentum(frame).distance(momentum(0)) < 0.01 * momentum(0).length(),
                "{backend} {frame}"
            );
        }
    }
}

#[test]
fn times_and_regions_hand_over_with_the_velocity_of_the_keys() {
    let scene = "frames = 24\nground = false
        [object.thrown]\nbox = [1, 1, 1]\nrelease = { time = 0.5 }
        position = { keys = [[0, [0, 0, 9]], [0.5, [2, 0, 9]]] }
        [object.row]\nbox = [8, 0.5, 0.5]\nbonds = false\nfracture = { pattern = 'grid', cells = [8, 1, 1] }
        release = { region = { box = [1, 9, 9], position = { keys = [[0, [-5, 0, 0]], [1, [-0.2, 0, 0]]] } } }";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("shot", backend, &[]);
        let thrown = folder.rows_of("shot", "thrown");
        assert!(thrown[12].number("y").abs() < 1e-3);
        assert!(
            thrown[24]
                .vector("v")
                .distance(DVec3::new(4.0, -4.905, 0.0))
                < 0.02,
            "{backend}"
        );
        for piece in &folder.rows_of("shot", "row")[24 * 8..] {
            assert_eq!(
                piece.number("y") < -0.05,
                piece.number("x") < 0.0,
                "{backend} {piece:?}"
            );
        }
    }
}

#[test]
fn a_structure_rides_on_what_it_is_anchored_to_until_that_jolts() {
    let scene = "frames = 36
        [object.deck]\nbox = [3, 0.2, 3]
        position = { keys = [[0, [0, 1, 0]], [3, [0.3, 1, 0]]] }
        [object.post]\nbox = [0.3, 3, 0.3]\nposition = [0, 2.6, 0]\nmaterial = 'brick'
        fracture = { pieces = 20 }\nanchor = { object = 'deck' }";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        assert_eq!(folder.bake("shot", backend, &[])["broken_bonds"], 0);
        let post = folder.rows_of("shot", "post");
        assert!((post[post.len() / 37 * 36].number("x") - post[0].number("x") - 0.15).abs() < 1e-3);
        let jolt = "object.deck.position.keys=[[0, [0, 1, 0]], [0.5, [0, 1, 0]], [1.5, [5, 1, 0]]]";
        assert_ne!(
            folder.bake("shot", backend, &["--set", jolt])["broken_bonds"],
            0,
            "{backend}"
        );
    }
}

#[test]
fn a_guide_pulls_while_it_is_strong_and_lets_go_past_its_limit() {
    let scene = "frames = 48\nground = false
        [object.block]\nbox = [1, 1, 1]
        [guide.lift]\nposition = { keys = [[0, [0, 0, 0]], [2, [0, 2, 0]]] }
        strength = { keys = [[1, 1], [1, 0]] }";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("shot", backend, &[]);
        let rows = folder.rows_of("shot", "block");
        assert!((rows[24].number("y") - 1.0).abs() < 0.02, "{backend}");
        assert!(
            (rows[48].number("vy") - (1.0 - 9.81)).abs() < 0.2,
            "{backend}"
        );
        folder.bake(
            "shot",
            backend,
            &words("--set guide.lift.strength=0.05 --set guide.lift.limit=0.2"),
        );
        let rows = folder.rows_of("shot", "block");
        assert!(
            (rows[48].number("vy") - rows[24].number("vy") + 9.81).abs() < 0.01,
            "{backend}"
        );
    }
}

/// A cube that is carried 4 m along x and turned a quarter in 1 s, and a camera that rises.
fn animated_file() -> String {
    let corners =
        (0..8).flat_map(|corner| [1, 2, 4].map(|bit| if corner & bit == 0 { -0.5 } else { 0.5 }));
    let half = std::f32::consts::FRAC_1_SQRT_2;
    let keys = [
        0.0, 1.0, 0.0, 2.0, 0.0, 4.0, 2.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, half, 0.0, half, 0.0, 2.0,
        9.0, 0.0, 5.0, 9.0,
    ];
    let mut bytes = Vec::from_iter(corners.chain(keys).flat_map(f32::to_le_bytes));
    let sides = [
        [5u8, 1, 3, 7],
        [0, 4, 6, 2],
        [6, 7, 3, 2],
        [0, 1, 5, 4],
        [4, 5, 7, 6],
        [1, 0, 2, 3],
    ];
    bytes.extend(sides.iter().flat_map(|&[a, b, c, d]| [a, b, c, a, c, d]));
    let floats = |first: usize, count: usize, kind: &str| json!({ "bufferView": 0, "byteOffset": 4 * first, "componentType": 5126, "count": count, "type": kind });
    let channel = |sampler: usize, node: usize, path: &str| json!({ "sampler": sampler, "target": { "node": node, "path": path } });
    json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "byteLength": bytes.len(), "uri": format!("data:;base64,{}", STANDARD.encode(&bytes)) }],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "accessors": [
            floats(0, 8, "VEC3"), floats(24, 2, "SCALAR"), floats(26, 2, "VEC3"), floats(32, 2, "VEC4"), floats(40, 2, "VEC3"),
            { "bufferView": 0, "byteOffset": 184, "componentType": 5121, "count": 36, "type": "SCALAR" },
        ],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 5 }] }],
        "cameras": [{ "type": "perspective", "perspective": { "yfov": 0.9, "znear": 0.1 } }],
        "nodes": [
            { "name": "arm", "translation": [0, 2, 0], "children": [1] },
            { "name": "crate", "mesh": 0, "translation": [1, 0, 0] },
            { "name": "eye", "camera": 0 },
        ],
        "animations": [{
            "samplers": [{ "input": 1, "output": 2 }, { "input": 1, "output": 3 }, { "input": 1, "output": 4 }],
            "channels": [channel(0, 0, "translation"), channel(1, 0, "rotation"), channel(2, 2, "translation")],
        }],
    })
    .to_string()
}

#[test]
fn gltf_animation_moves_parts_and_brings_its_camera() {
    let scene =
        "frames = 24\n[camera]\nfile = 'a.gltf'\n[object.load]\nmesh = 'a.gltf'\nanimation = true";
    let folder = Folder::with("scene.toml", scene);
    folder.write("a.gltf", animated_file());
    folder.bake("shot", "cpu", &[]);
    let rows = folder.rows_of("shot", "load");
    assert!(rows[24].vector("").distance(DVec3::new(4.0, 2.0, -1.0)) < 1e-3);
    assert!((rows[12].number("qy") - (std::f64::consts::PI / 8.0).sin()).abs() < 1e-3);

    folder.run(&words("export shot -o out.glb"));
    let document = folder.gltf("out.glb");
    let mut targets = document
        .animations()
        .flat_map(|clip| clip.channels())
        .map(|channel| channel.target().node());
    assert!(targets.any(|node| node.camera().is_some()));
    // An export can be the animation of another scene.
    let again = "frames = 24\n[object.load]\nbox = [1, 1, 1]\nposition = [1, 2, 0]\n[animation.again]\nfile = 'out.glb'";
    folder.write("scene.toml", again);
    folder.bake("again", "cpu", &[]);
    assert!(
        folder.rows_of("again", "load")[24]
            .vector("")
            .distance(rows[24].vector(""))
            < 1e-3
    );
    folder.refuses(
        &words("bake scene.toml --set animation.again.node=lod/0"),
        &["unknown node", "load/0"],
    );
}

#[test]
fn a_preroll_settles_things_but_keeps_a_throw_for_frame_0() {
    let scene = "frames = 6\npreroll = 2
        [object.block]\nbox = [1, 1, 1]\nposition = [0, 1, 0]\nrotation = [0, 0, 10]
        [object.ball]\nsphere = 0.2\nposition = [5, 5, 0]\nvelocity = [4, 0, 0]";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("shot", backend, &[]);
        let (block, ball) = (
            folder.rows_of("shot", "block"),
            folder.rows_of("shot", "ball"),
        );
        assert!(
            (block[0].number("y") - 0.5).abs() < 0.01 && block[0].number("qw") == 1.0,
            "{backend}"
        );
        assert!(
            ball[0].number("y") == 5.0 && (ball[6].number("x") - 6.0).abs() < 1e-3,
            "{backend}"
        );
    }
}

#[test]
fn a_time_scale_retimes_the_same_motion() {
    let folder = Folder::with(
        "scene.toml",
        "frames = 24\n[object.ball]\nsphere = 0.5\nposition = [0, 2, 0]\nvelocity = [1, 0, 0]",
    );
    folder.bake("plain", "cpu", &[]);
    folder.bake(
        "slow",
        "cpu",
        &[
            "--set",
            "time_scale={ keys = [[0.5, 1], [0.5, 0.25]] }",
            "--set",
            "frames=60",
        ],
    );
    let (plain, slow) = (
        folder.rows_of("plain", "ball"),
        folder.rows_of("slow", "ball"),
    );
    for frame in 12..=24 {
        assert!(
            plain[frame]
                .vector("")
                .distance(slow[4 * frame - 36].vector(""))
                < 1e-3,
            "{frame}"
        );
    }
    assert!((slow[13].number("x") - slow[12].number("x") - 0.25 / 24.0).abs() < 1e-3);
}

#[test]
fn a_sink_removes_what_falls_into_it() {
    let scene = "frames = 48
        [object.first]\nbox = [1, 1, 1]\nposition = [0, 3, 0]
        [object.second]\nbox = [1, 1, 1]\nposition = [0, 6, 0]
        [sink.pit]\nobjects = ['first']\nbox = [9, 4, 9]";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("shot", backend, &[]);
        let first = folder.rows_of("shot", "first");
        assert_eq!(
            [first[0].text("present"), first[48].text("present")],
            ["1", "0"]
        );
        assert!(first[48].number("y") > 1.7);
        assert!(
            folder.rows_of("shot", "second")[48].number("y") < 0.6,
            "{backend}"
        );
    }
}
