//! Random strikes on clamped walls, panes, beams and slabs, against what their bonds could bear.
//!
//! There is no gravity, so the free bodies' angular momentum about the clamp changes only through the
//! clamp. That passes at most its section's breaking moment, beside what the target's mass can hold
//! for a while. The check reads only the frames, one for each step.

use std::ops::Range;

use glam::{DVec3, dvec3};

use super::{
    Check, assert_passes,
    resident::at_any_size,
    scene::{CaseRun, CaseScene},
};
use crate::{
    base::{
        error::Result,
        fuzz_rounds,
        material::{BUILT_IN, Material, STEEL},
        math::Random,
    },
    fracture::Pattern,
    gpu::test_device,
    mesh::Solid,
    model::{Anchor, Behaviour, PieceId},
    sim::{Processor, momentum::rotated_tensor},
};

/// Each target's width, height over its clamp, and thickness.
const TARGETS: [(&str, DVec3); 4] = [
    ("wall", dvec3(3.0, 2.0, 0.2)),
    ("pane", dvec3(2.0, 1.5, 0.008)),
    ("beam", dvec3(0.2, 3.0, 0.2)),
    ("slab", dvec3(3.0, 3.0, 0.08)),
];
const MASSES: Range<f64> = 0.01..10_000.0;
const SPEEDS: Range<f64> = 0.3..100.0;
const STEP_RATE: f64 = 240.0;
const STEPS: u32 = 72;

/// A section that has yielded throughout, about its edge, bears this many times its elastic moment.
const PLASTIC_FACTOR: f64 = 3.0;

#[test]
fn on_the_cpu() {
    strike_all(192, &Processor::Cpu);
}

#[test]
fn on_the_gpu() {
    if let Some(device) = test_device() {
        strike_all(8, &Processor::Gpu(device));
    }
}

#[test]
#[ignore = "it takes minutes"]
fn with_the_blows_in_shaders() {
    if let Some(device) = test_device() {
        strike_all(8, &at_any_size(&Processor::Gpu(device)));
    }
}

/// A slow, heavy ball bends a thin wooden beam by more than can be hidden. It would pass through, unless the
/// lattice ran ahead.
#[test]
fn a_lattice_runs_ahead_alike_in_shaders() {
    let Some(device) = test_device() else { return };
    let wood = BUILT_IN.iter().find(|entry| entry.0 == "wood").unwrap().1;
    let mut scene = clamped(wood, dvec3(0.2, 3.0, 0.04), 12, 1).unwrap();
    let ball = (scene.steel_ball(0.1, dvec3(0.0, 2.7, -0.13), DVec3::Z * 2.0)).unwrap();
    let processor = Processor::Gpu(device);
    let [on_host, in_shaders] = [processor.clone(), at_any_size(&processor)].map(|processor| {
        let mut run = scene.start(&processor).unwrap();
        let deepest = run.peak(0.2, |run| run.motion(ball).position.z).unwrap();
        (deepest, run.motion(ball).velocity.z, run.broken_bonds)
    });
    let is_alike =
        (on_host.0 - in_shaders.0).abs() < 0.005 && (on_host.1 - in_shaders.1).abs() < 0.1;
    assert!(
        is_alike && in_shaders.0 < 0.0 && in_shaders.2 == 0,
        "{on_host:?}, {in_shaders:?}"
    );
}

fn strike_all(scenes: u64, processor: &Processor) {
    for seed in 0..fuzz_rounds(scenes) {
        assert_passes(strike(seed, processor));
    }
}

fn strike(seed: u64, processor: &Processor) -> Result<Vec<Check>> {
    let mut random = Random::named(seed, "strike");
    let (material_name, material) = BUILT_IN[seed as usize % BUILT_IN.len()];
    let (shape, size) = TARGETS[(seed + seed / 8) as usize % TARGETS.len()];
    let [mass, speed] =
        [MASSES, SPEEDS].map(|range| range.start * (range.end / range.start).powf(random.unit()));
    let name = format!("{seed}: {mass:.2} kg at {speed:.1} m/s on a {material_name} {shape}");

    let mut scene = clamped(material, size, 20 + random.below(130), seed)?;
    let radius = (mass / STEEL.density * 0.75 / std::f64::consts::PI).cbrt();
    let aim = random.in_box(size * dvec3(-0.3, 0.6, 0.0), size * dvec3(0.3, 0.9, 0.0));
    let distance = radius + size.z / 2.0 + random.unit() * speed / STEP_RATE;
    let ball = scene.steel_ball(radius, aim - DVec3::Z * distance, DVec3::Z * speed)?;

    let totals = |run: &CaseRun| {
        let (mut angular_momentum, mut energy) = (0.0, 0.0);
        for (id, piece) in PieceId::enumerate(&scene.model.pieces) {
            let (mass, motion) = (&piece.mass, run.motion(id));
            let spin = rotated_tensor(mass.inertia, motion.rotation) * motion.angular_velocity;
            angular_momentum += (motion.position.cross(motion.velocity) * mass.mass + spin).x;
            energy += mass.kinetic_energy(&motion);
        }
        (angular_momentum, energy)
    };
    let breaking_moment = PLASTIC_FACTOR * material.tensile * size.x * size.z * size.z / 6.0;
    // No part of the target moves faster than an elastic collision would make it.
    let mut bearable = material.density * size.element_product() * size.y / 2.0 * (2.0 * speed);
    let mut run = scene.start(processor)?;
    let (first, mut last) = (totals(&run), totals(&run));
    let (mut overload, mut energy) = (0.0_f64, 0.0_f64);
    run.watch(f64::from(STEPS) / STEP_RATE, |run| {
        let now = totals(run);
        if (now.0 - last.0).abs() > 1e-6 * first.0 {
            bearable += breaking_moment / STEP_RATE;
        }
        overload = overload.max((now.0 - first.0).abs() / bearable);
        (energy, last) = (energy.max(now.1 / first.1), now);
    })?;
    let is_through = run.motion(ball).position.z > 0.0 && run.broken_bonds == 0;
    Ok(vec![
        Check::at_most(format!("{name}: impulse over the bearable"), overload, 1.0),
        Check::at_most(format!("{name}: energy over the first"), energy, 1.01),
        Check::count(
            format!("{name}: ways through with nothing broken"),
            is_through.into(),
            0,
        ),
    ])
}

/// The target is bonded to the ground along the X axis.
fn clamped(material: Material, size: DVec3, pieces: usize, seed: u64) -> Result<CaseScene> {
    let mut scene = CaseScene::of(material);
    (scene.model.gravity, scene.fps) = (DVec3::ZERO, STEP_RATE);
    let behaviour = Behaviour {
        anchor: Some(Anchor::Ground),
        ..Behaviour::default()
    };
    let pattern = (Pattern::Voronoi { pieces }, seed);
    scene.cut(
        &Solid::cuboid(size),
        pattern,
        DVec3::Y * size.y / 2.0,
        &behaviour,
    )?;
    // Its bonds to the ground stay, but nothing lands there.
    scene.model.ground = None;
    Ok(scene)
}
