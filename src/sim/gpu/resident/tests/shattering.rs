//! Fragments that the host cuts, and plastic hinges.

use super::{FRAMES, ON_DEVICE, TestLayer, assert_alike, assert_repeats, broken, model_of};
use crate::{gpu::test_device, model::PieceId};

#[test]
fn fragments_take_their_parents_place_on_the_device_without_a_wait() {
    let model = model_of(
        "[object.slab]\nbox = [1.5, 0.03, 1]\nmaterial = 'glass'\nposition = [0, 2, 0]
        rotation = [20, 0, 30]\nfracture = { pattern = 'grid', cells = [2, 1, 1] }",
    );
    let layer = TestLayer {
        budgets: vec![60],
        ..TestLayer::of(&model)
    };
    let (Some(frames), Some(device)) = (assert_repeats(&layer), test_device()) else {
        return;
    };
    let last = &frames[FRAMES - 1];
    let present = PieceId::all(last.cluster_of.len()).filter(|&id| last.is_present(id));
    assert!(present.count() > 30 && broken(&frames).len() > 30);

    let mut simulation = layer.begin(&device, ON_DEVICE).0;
    let before = simulation.profile();
    let _pending = Vec::from_iter((0..FRAMES).map(|_| simulation.advance_ahead().unwrap()));
    let after = simulation.profile();
    // The host keeps pace with one wait a frame, and a stage that had too little room takes one more.
    let usage = after.device.counts_since(&before.device);
    let allowed = FRAMES as u64 + after.repeated_stages - before.repeated_stages;
    assert!(
        usage.waits - usage.queue_waits <= allowed,
        "{usage:?} {allowed}"
    );
}

#[test]
fn a_steel_cantilever_folds_alike() {
    let text = "[material.lead]\nbase = 'steel'\ntensile = 1e7\nreinforcement = 1e7
        [object.beam]\nbox = [2.4, 0.05, 0.3]\nposition = [0, 9, 0]\nmaterial = 'lead'
        fracture = { pattern = 'grid', cells = [4, 1, 1] }
        anchor = { min = [-2, 8, -1], max = [-0.7, 10, 1] }
        [force.push]\ntype = 'burst'\nposition = [1, 10, 0]\nradius = 9\nspeed = 4\nstart = 0.1";
    if let Some((_, moved, last)) = assert_alike(text, 0.1) {
        assert!(moved > 0.1 && !last.ties.is_empty(), "{moved}");
    }
}

#[test]
fn a_struck_frame_gets_all_the_hinges_of_its_mechanism_at_once() {
    let member = |name: &str, size: &str, position: &str, more: &str| {
        format!(
            "[object.{name}]\nbox = {size}\nposition = {position}\nmaterial = 'steel'
            fracture = {{ pattern = 'slices', pieces = 8 }}\n{more}\n"
        )
    };
    let model = model_of(
        &("[bond.welds]\nobjects = ['left', 'right', 'top']
        [object.ball]\nsphere = 0.6\nmaterial = 'steel'\nposition = [-5, 3.2, 0]\nvelocity = [9, 0, 0]\n"
            .to_owned()
            + &member("left", "[0.1, 3, 0.1]", "[-2, 1.5, 0]", "anchor = 'ground'")
            + &member("right", "[0.1, 3, 0.1]", "[2, 1.5, 0]", "anchor = 'ground'")
            + &member("top", "[4.1, 0.1, 0.1]", "[0, 3.05, 0]", "")),
    );
    let Some(device) = test_device() else { return };
    let last = TestLayer::of(&model)
        .frames(&device, ON_DEVICE)
        .remove(FRAMES - 1);
    let top = PieceId::new(model.pieces.len() - 4);
    let centre = model.piece(top).mass.centre;
    // Rigid-plastic theory gives 2 m.
    let sway = last.piece_motion(top, centre).position.x - centre.x;
    assert!((1.6..2.3).contains(&sway), "{sway}");
}
