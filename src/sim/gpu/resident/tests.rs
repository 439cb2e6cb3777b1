//! Small scenes, simulated with the host's stages and with the device's. None is chaotic, so the two must agree.

use std::{collections::BTreeSet, path::Path};

use crate::{
    gpu::{Device, test_device},
    model::{BondId, Model, PieceId, frame::Frame},
    scene::Scene,
    sim::{
        Damping, EquilibriumScope, Processor, Simulation, SolverOptions,
        rules::breaking::SPALLING_RATE,
    },
};

const FRAMES: usize = 24;
const ON_HOST: usize = usize::MAX;
const ON_DEVICE: usize = 0;

/// A beam of eight cubes, which stands out from a wall.
const CANTILEVER: &str = "[object.beam]\nbox = [2.4, 0.3, 0.3]\nposition = [0, 9, 0]
    fracture = { pattern = 'grid', cells = [8, 1, 1] }
    anchor = { min = [-2, 8, -1], max = [-1, 10, 1] }\n";
/// A zone around the beam's fifth cube, and its bond to the fourth.
const MIDDLE: &str =
    "[zone.middle]\nbox = { min = [-0.05, 8, -1], max = [0.2, 10, 1] }\nstart = 0.2\n";
/// A block of 27 cubes that nothing pulls on.
const ADRIFT: &str = "ground = false\ngravity = [0, 0, 0]
    [object.block]\nbox = [1.5, 1.5, 1.5]\nfracture = { pattern = 'grid', cells = [3, 3, 3] }\n";

fn model_of(text: &str) -> Model {
    let scene = Scene::parse(Path::new("scene"), text, &[]).unwrap();
    scene.build(&|_| ()).unwrap().model
}

fn begin<'m>(model: &'m Model, device: &Device, min_items: usize) -> Simulation<'m> {
    let mut device = device.clone();
    device.min_items = min_items;
    let options = SolverOptions {
        fps: 24.0,
        step_rate: None,
        substeps: None,
        sleep: true,
        damping: Damping::NONE,
    };
    let mut simulation = Simulation::new(model, &[], &options, &Processor::Gpu(device)).unwrap();
    let stages = simulation.backend.resident_stages();
    assert_eq!(stages.is_some(), min_items == ON_DEVICE);
    (simulation.solve_equilibrium(EquilibriumScope::Structures)).unwrap();
    simulation.begin().unwrap().wait().unwrap();
    simulation
}

fn next_frame(simulation: &mut Simulation) -> Frame {
    simulation.advance().unwrap().wait().unwrap()
}

fn frames_of(model: &Model, device: &Device, min_items: usize) -> Vec<Frame> {
    let mut simulation = begin(model, device, min_items);
    (0..FRAMES).map(|_| next_frame(&mut simulation)).collect()
}

fn broken(frames: &[Frame]) -> BTreeSet<BondId> {
    let breaks = frames.iter().flat_map(|frame| &frame.breaks);
    breaks.map(|event| event.bond).collect()
}

/// The same bonds must break, and in every frame each piece must be within `distance` metres of its twin. Returns
/// how many broke, how far the last piece has moved, and the last frame.
fn assert_alike(text: &str, distance: f64) -> Option<(usize, f64, Frame)> {
    let (device, model) = (test_device()?, model_of(text));
    let [on_host, on_device] = [ON_HOST, ON_DEVICE].map(|items| frames_of(&model, &device, items));
    assert_eq!(broken(&on_host), broken(&on_device));
    let mut moved = 0.0;
    for (number, frames) in on_host.iter().zip(&on_device).enumerate() {
        let frames = [frames.0, frames.1];
        for (id, piece) in PieceId::enumerate(&model.pieces) {
            let [is_there, is_here] = frames.map(|frame| frame.is_present(id));
            assert_eq!(is_there, is_here, "{id:?} in frame {number}");
            let [expected, found] =
                frames.map(|frame| frame.piece_motion(id, piece.mass.centre).position);
            assert!(
                !is_here || expected.distance(found) < distance,
                "{id:?} is at {found} in frame {number}, and not at {expected}"
            );
            moved = found.distance(piece.mass.centre);
        }
        assert_eq!(frames[0].ties.len(), frames[1].ties.len(), "{number}");
    }
    Some((broken(&on_device).len(), moved, on_device.last()?.clone()))
}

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
        let frames = frames_of(&model, &device, items);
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
            let frames = frames_of(&model, &device, items);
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
fn ties_hold_a_cracked_beam_alike() {
    let bars = "material = 'bars'\n[material.bars]\nreinforcement = 2e7\n";
    let text = format!("{CANTILEVER}{bars}{MIDDLE}strength = 0.01");
    if let Some((broken, _, last)) = assert_alike(&text, 0.1) {
        assert!(broken == 1 && last.ties.len() == 1, "{broken}");
    }
}

/// A restored back end has no forecasts, so it repeats other stages than one that has run all along.
#[test]
fn running_ahead_and_repeating_stages_change_no_bit() {
    let Some(device) = test_device() else { return };
    let model = model_of(
        "[object.wall]\nbox = [3, 2, 0.2]\nposition = [0, 1, 0]\nanchor = 'ground'\nmaterial = 'bars'
        fracture = { pieces = 80 }\n[material.bars]\nreinforcement = 1e6
        [object.ball]\nsphere = 0.3\nmaterial = 'steel'\nposition = [0, 1, -2]\nvelocity = [0, 0, 12]
        [force.blast]\ntype = 'burst'\nposition = [1, 1, 0.3]\nradius = 1\nspeed = 5\nstart = 0.3
        [force.gale]\ntype = 'wind'\nvelocity = [0, 0, 30]
        [zone.foot]\nbox = { min = [-2, 0, -1], max = [0, 0.4, 1] }\ncrush = true\nstart = 0.5",
    );
    let mut ahead = begin(&model, &device, ON_DEVICE);
    let pending = Vec::from_iter((0..FRAMES).map(|_| ahead.advance_ahead().unwrap()));
    ahead.wait_for_device().unwrap();
    let frames = Vec::from_iter(pending.into_iter().map(|frame| frame.wait().unwrap()));
    assert!(broken(&frames).len() > 20 && frames.iter().any(|frame| !frame.ties.is_empty()));

    let mut simulation = begin(&model, &device, ON_DEVICE);
    for (number, expected) in frames.iter().enumerate() {
        assert!(next_frame(&mut simulation) == *expected, "frame {number}");
        if number % 3 == 2 {
            let saved = simulation.save().unwrap();
            simulation = begin(&model, &device, ON_DEVICE);
            simulation.restore(&saved).unwrap();
        }
    }
}
