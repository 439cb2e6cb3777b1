//! Small scenes, simulated with the host's stages and with the device's. None is chaotic, so the two must agree.

mod directing;
mod joints;
mod layers;
mod shattering;

use std::{collections::BTreeSet, path::Path};

use super::likely_lengths;
use crate::{
    gpu::{Compute, Device, test_device},
    model::{BondId, Model, PieceId, frame::Frame},
    scene::Scene,
    sim::{Damping, EquilibriumScope, Processor, Shattering, Simulation, SolverOptions},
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

/// A model, and the frames of the layer before it, if there is one.
struct TestLayer<'m> {
    model: &'m Model,
    earlier: Vec<Frame>,
    /// The fragments that each object may add. It is empty if nothing shatters.
    budgets: Vec<u32>,
}

impl<'m> TestLayer<'m> {
    fn of(model: &'m Model) -> Self {
        Self {
            model,
            earlier: Vec::new(),
            budgets: Vec::new(),
        }
    }

    fn simulation(&self, device: &Device, min_items: usize) -> Simulation<'m> {
        let mut device = device.clone();
        device.min_items = min_items;
        let lengths = likely_lengths(self.model, &device, &Compute::new(&device, &[]).unwrap());
        assert_eq!(lengths.is_some(), min_items == ON_DEVICE);
        let options = SolverOptions {
            fps: 24.0,
            step_rate: None,
            substeps: None,
            sleep: true,
            damping: Damping::NONE,
        };
        let processor = Processor::Gpu(device);
        if self.budgets.is_empty() {
            return Simulation::new(self.model, &[], &options, &processor).unwrap();
        }
        let shattering = Shattering {
            budgets: self.budgets.clone(),
            surfaces: self.model.pieces.iter().map(|own| &own.surface).collect(),
            seed: 1,
        };
        Simulation::shattering(self.model, &[], (&options, &processor), shattering).unwrap()
    }

    /// Returns frame 0 too.
    fn begin(&self, device: &Device, min_items: usize) -> (Simulation<'m>, Frame) {
        let mut simulation = self.simulation(device, min_items);
        (simulation.solve_equilibrium(EquilibriumScope::Structures)).unwrap();
        self.follow(&mut simulation, 0);
        let first = simulation.begin().unwrap().wait().unwrap();
        (simulation, first)
    }

    fn follow(&self, simulation: &mut Simulation, number: usize) {
        if let Some(frame) = self.earlier.get(number) {
            simulation.follow(frame.clone()).unwrap();
        }
    }

    fn advance(&self, simulation: &mut Simulation, number: usize) -> Frame {
        self.follow(simulation, number);
        simulation.advance().unwrap().wait().unwrap()
    }

    /// The frames after frame 0.
    fn frames(&self, device: &Device, min_items: usize) -> Vec<Frame> {
        let mut simulation = self.begin(device, min_items).0;
        Vec::from_iter((1..=FRAMES).map(|number| self.advance(&mut simulation, number)))
    }
}

fn broken(frames: &[Frame]) -> BTreeSet<BondId> {
    let breaks = frames.iter().flat_map(|frame| &frame.breaks);
    breaks.map(|event| event.bond).collect()
}

/// Returns how many bonds broke, how far the last piece has moved, and the last frame.
fn assert_alike(text: &str, distance: f64) -> Option<(usize, f64, Frame)> {
    let model = model_of(text);
    let [_, frames] = assert_same_motion(&TestLayer::of(&model), distance)?;
    let (last, piece) = (frames.last()?, PieceId::new(model.pieces.len() - 1));
    let centre = model.piece(piece).mass.centre;
    let moved = last.piece_motion(piece, centre).position.distance(centre);
    Some((broken(&frames).len(), moved, last.clone()))
}

/// The same bonds and joints must break, and in every frame each piece must be within `distance` metres of its twin.
/// Returns the host's frames and the device's.
fn assert_same_motion(layer: &TestLayer, distance: f64) -> Option<[Vec<Frame>; 2]> {
    let (device, model) = (test_device()?, layer.model);
    let [on_host, on_device] = [ON_HOST, ON_DEVICE].map(|items| layer.frames(&device, items));
    assert_eq!(broken(&on_host), broken(&on_device));
    for (number, frames) in on_host.iter().zip(&on_device).enumerate() {
        let frames = [frames.0, frames.1];
        for (id, piece) in PieceId::enumerate(&model.pieces) {
            let [there, here] = frames.map(|frame| frame.presence(id));
            assert_eq!(there, here, "{id:?} in frame {number}");
            let [expected, found] =
                frames.map(|frame| frame.piece_motion(id, piece.mass.centre).position);
            assert!(
                expected.distance(found) < distance,
                "{id:?} is at {found} in frame {number}, and not at {expected}"
            );
        }
        assert_eq!(frames[0].ties.len(), frames[1].ties.len(), "{number}");
        let [expected, found] = frames.map(broken_joints);
        assert_eq!(expected, found, "{number}");
    }
    Some([on_host, on_device])
}

fn broken_joints(frame: &Frame) -> Vec<usize> {
    Vec::from_iter((0..frame.joints.len()).filter(|&id| frame.joints[id].broken))
}

/// One simulation runs ahead of its frames. The other is restored again and again, and then has no forecasts, so it
/// repeats other stages. Their frames must have the same bits.
fn assert_repeats(layer: &TestLayer) -> Option<Vec<Frame>> {
    let device = test_device()?;
    let mut ahead = layer.begin(&device, ON_DEVICE).0;
    let pending = Vec::from_iter((1..=FRAMES).map(|number| {
        layer.follow(&mut ahead, number);
        ahead.advance_ahead().unwrap()
    }));
    ahead.wait_for_device().unwrap();
    let frames = Vec::from_iter(pending.into_iter().map(|frame| frame.wait().unwrap()));

    let mut simulation = layer.begin(&device, ON_DEVICE).0;
    for (number, expected) in (1..).zip(&frames) {
        assert!(
            layer.advance(&mut simulation, number) == *expected,
            "frame {number}"
        );
        if number % 3 == 0 {
            let saved = simulation.save().unwrap();
            simulation = layer.simulation(&device, ON_DEVICE);
            (simulation.resume(&saved, layer.earlier.get(number).cloned())).unwrap();
            // Saving changes nothing, even before a restored simulation's first step.
            simulation.save().unwrap();
        }
    }
    Some(frames)
}
