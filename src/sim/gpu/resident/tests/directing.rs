//! Zones, forces, keys, sinks and ties.

use super::*;
use crate::sim::rules::breaking::SPALLING_RATE;

#[test]
fn a_zone_cuts_alike() {
    let text = format!("{CANTILEVER}{MIDDLE}remove = true");
    if let Some((broken, moved, _)) = assert_alike(&text, 0.01) {
        assert!(broken == 1 && moved > 1.0, "{broken} {moved}");
    }
}

/// The two throw a crushed piece in different random directions, and the host's grazes a neighbour.
#[test]
fn a_zone_crushes_alike() {
    let Some(device) = test_device() else { return };
    let model = model_of(&format!("{CANTILEVER}{MIDDLE}crush = true"));
    let [expected, found] = [ON_HOST, ON_DEVICE].map(|items| {
        let frames = TestLayer::of(&model).frames(&device, items);
        let motion = |piece| frames[FRAMES / 2].piece_motion(piece, model.piece(piece).mass.centre);
        let thrown = motion(PieceId(4)).velocity.with_y(0.0).length();
        (broken(&frames), thrown, motion(PieceId(6)).position.y)
    });
    assert!(found.0 == expected.0 && found.0.len() == 2);
    assert!((found.1 - SPALLING_RATE * 0.3).abs() < 0.01, "{found:?}");
    assert!(
        (found.2 - expected.2).abs() < 0.01 && found.2 < 8.7,
        "{found:?} {expected:?}"
    );
}

#[test]
fn a_burst_shatters_and_throws_alike() {
    let burst = "[force.blast]\ntype = 'burst'\nradius = 4\nspeed = 12\nstart = 0.1";
    if let Some((broken, moved, _)) = assert_alike(&format!("{ADRIFT}{burst}"), 0.01) {
        assert!(broken == 54 && moved > 1.0, "{broken} {moved}");
    }
}

#[test]
fn wind_carries_the_parts_of_a_cut_body_alike() {
    let wind = "[force.gale]\ntype = 'wind'\nvelocity = [0, 0, 80]
        [zone.cut]\nbox = { min = [-9, -9, 0.2], max = [9, 9, 0.3] }\nremove = true\nstart = 0.3";
    if let Some((broken, moved, _)) = assert_alike(&format!("{ADRIFT}{wind}"), 0.005) {
        assert!(broken == 9 && moved > 0.3, "{broken} {moved}");
    }
}

#[test]
fn wind_and_shaking_load_bonds_alike() {
    let post = "[object.post]\nbox = [0.5, 3, 0.5]\nposition = [0, 1.5, 0]\nanchor = 'ground'
        fracture = { pattern = 'grid', cells = [1, 6, 1] }\n[force.push]\n";
    let Some(device) = test_device() else { return };
    for force in [
        "type = 'wind'\nvelocity = [90, 0, 0]",
        "type = 'shake'\namplitude = [0.2, 0, 0]\nfrequency = 0.7",
    ] {
        let model = model_of(&format!("{post}{force}"));
        let [expected, found] = [ON_HOST, ON_DEVICE].map(|items| {
            let frames = TestLayer::of(&model).frames(&device, items);
            let utilisations = frames.iter().flat_map(|frame| &frame.utilisations);
            utilisations.copied().fold(0.0, f32::max)
        });
        assert!(
            expected > 0.05 && (found / expected - 1.0).abs() < 0.05,
            "{force}: {found}, and not {expected}"
        );
    }
}

#[test]
fn keyed_pieces_are_released_alike() {
    let keys = "position = { keys = [[0, [0, 0, 0]], [0.5, [1, 0, 0]], [1, [1, 0, 0]]] }
        rotation = { keys = [[0, [0, 0, 0]], [0.5, [0, 20, 0]]] }";
    let ball = "[object.ball]\nsphere = 0.3\nposition = [0.6, 0, -1.8]\nvelocity = [0, 0, 2]";
    for release in [
        "{ time = 0.25 }".to_owned(),
        "{ region = { sphere = { keys = [[0.2, 0.01], [0.2, 9]] }, position = [0, 3, 0] } }"
            .to_owned(),
        format!("{{ impulse = 50 }}\n{ball}"),
    ] {
        let text = format!("{ADRIFT}{keys}\nrelease = {release}");
        let Some((_, _, last)) = assert_alike(&text, 0.02) else {
            return;
        };
        let block = last.clusters[last.cluster_of[0]].motion;
        assert!(block.velocity.length() > 0.02, "{release}");
    }
}

#[test]
fn a_sink_takes_the_same_pieces() {
    let more = "remove = true\n[sink.pit]\nbox = { min = [-9, 0, -9], max = [9, 7.5, 9] }";
    if let Some((_, _, last)) = assert_alike(&format!("{CANTILEVER}{MIDDLE}{more}"), 0.01) {
        let present = (0..8).filter(|&piece| last.is_present(PieceId(piece)));
        assert_eq!(present.count(), 4);
    }
}

#[test]
fn a_mesh_sink_takes_only_what_lies_inside_it() {
    // A tetrahedron whose bounds hold the whole beam.
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pit.obj");
    let corners =
        "v 0 -90 0\nv -90 7.5 -90\nv 90 7.5 -90\nv 0 7.5 90\nf 1 2 3\nf 1 3 4\nf 1 4 2\nf 2 4 3";
    let high = "v 0 99 0\nv 1 99 0\nv 0 99 1\nf 5 6 7";
    std::fs::write(&file, format!("{corners}\n{high}\n")).unwrap();
    let more = format!("remove = true\n[sink.pit]\nmesh = {file:?}");
    if let Some((_, _, last)) = assert_alike(&format!("{CANTILEVER}{MIDDLE}{more}"), 0.01) {
        let present = (0..8).filter(|&piece| last.is_present(PieceId(piece)));
        assert_eq!(present.count(), 4);
    }
}

#[test]
fn ties_hold_a_cracked_beam_alike() {
    let bars = "material = 'bars'\n[material.bars]\nreinforcement = 2e7\n";
    let text = format!("{CANTILEVER}{bars}{MIDDLE}strength = 0.01");
    if let Some((broken, _, last)) = assert_alike(&text, 0.1) {
        assert!(broken == 1 && last.ties.len() == 1, "{broken}");
    }
}

#[test]
fn running_ahead_and_repeating_stages_change_no_bit() {
    let model = model_of(
        "[object.wall]\nbox = [3, 2, 0.2]\nposition = [0, 1, 0]\nanchor = 'ground'\nmaterial = 'bars'
        fracture = { pieces = 80 }\n[material.bars]\nreinforcement = 1e6
        [object.ball]\nsphere = 0.3\nmaterial = 'steel'\nposition = [0, 1, -2]\nvelocity = [0, 0, 12]
        [force.blast]\ntype = 'burst'\nposition = [1, 1, 0.3]\nradius = 1\nspeed = 5\nstart = 0.3
        [force.gale]\ntype = 'wind'\nvelocity = [0, 0, 30]
        [zone.foot]\nbox = { min = [-2, 0, -1], max = [0, 0.4, 1] }\ncrush = true\nstart = 0.5",
    );
    if let Some(frames) = assert_repeats(&TestLayer::of(&model)) {
        assert!(broken(&frames).len() > 20 && frames.iter().any(|frame| !frame.ties.is_empty()));
    }
}
