//! Bodies that spin and roll.

use glam::{DQuat, DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, G},
};
use crate::{
    base::{error::Result, material::Material, math::Random},
    model::{PieceId, euler_degrees},
    sim::{Damping, Processor, momentum::rotated_tensor},
};

/// Slender and flat bodies, from a slow tumble to many turns a step.
pub fn free_spins(processor: &Processor) -> Result<Vec<Check>> {
    let (mut scene, mut random) = (CaseScene::in_space(), Random::new(2));
    let speeds = [3.0, 25.0, 300.0, 3000.0];
    let sizes = [
        [0.3, 0.05, 0.2],
        [0.02, 6.0, 0.02],
        [2.0, 0.01, 0.1],
        [1.0, 0.001, 1.0],
    ];
    for (index, (speed, size)) in (speeds
        .iter()
        .flat_map(|speed| sizes.map(|size| (speed, size))))
    .enumerate()
    {
        let rotation = DQuat::from_axis_angle(random.direction(), 3.0 * random.unit());
        let block = scene.rotated_block(size.into(), rotation, DVec3::X * 20.0 * index as f64)?;
        block.angular_velocity = random.direction() * speed;
    }
    let mut run = scene.start(processor)?;
    let mut errors = vec![[0.0_f64; 2]; speeds.len()];
    run.watch(4.0, |run| {
        for (id, piece) in PieceId::enumerate(&scene.model.pieces) {
            let (motion, first) = (run.motion(id), piece.mass.inertia * piece.angular_velocity);
            let momentum =
                rotated_tensor(piece.mass.inertia, motion.rotation) * motion.angular_velocity;
            let energy = momentum.dot(motion.angular_velocity) / first.dot(piece.angular_velocity);
            let [of_energy, of_momentum] = &mut errors[id.index() / sizes.len()];
            *of_energy = of_energy.max((energy - 1.0).abs());
            *of_momentum = of_momentum.max(momentum.distance(first) / first.length());
        }
    })?;
    let checks = speeds
        .iter()
        .zip(errors)
        .flat_map(|(speed, [energy, momentum])| {
            [("energy", energy), ("angular momentum", momentum)].map(|(what, error)| {
                Check::at_most(
                    format!("error in {what} at {speed} rad/s (%)"),
                    100.0 * error,
                    1.0,
                )
            })
        });
    Ok(checks.collect())
}

/// Steel rods of 6 m fall from 5 m as they tumble.
pub fn thin_rods(processor: &Processor) -> Result<Vec<Check>> {
    let (mut scene, mut random) = (CaseScene::of(crate::base::material::STEEL), Random::new(4));
    for (index, thickness) in (0..).zip([0.02, 0.005, 0.01, 0.02, 0.05, 0.002, 0.02, 0.01]) {
        let (size, place) = (
            dvec3(thickness, 6.0, thickness),
            dvec3(40.0 * f64::from(index), 5.0, 0.0),
        );
        let rotation = euler_degrees(dvec3(20.0, 10.0, 30.0) * f64::from(index + 1));
        scene.rotated_block(size, rotation, place)?.angular_velocity = random.direction() * 9.0;
    }
    let mut run = scene.start(processor)?;
    let fastest = run.peak(10.0, CaseRun::top_speed)?;
    let heights = run.pieces().map(|piece| run.motion(piece).position.y.abs());
    Ok(vec![
        Check::at_most("top speed (m/s)", fastest, 20.0),
        Check::at_most(
            "highest centre at the end (m)",
            heights.fold(0.0, f64::max),
            0.03,
        ),
        Check::count("rods awake", run.simulation.awake_bodies()?, 0),
    ])
}

/// A rolling ball slows at 5/7 μ g. One that spins in place slows at 5/2 μ g / r.
pub fn rolling_friction(processor: &Processor) -> Result<Vec<Check>> {
    let (coefficient, radius) = (0.05, 0.2);
    let mut scene = CaseScene::new();
    for material in &mut scene.model.materials {
        *material = Material {
            rolling_friction: coefficient,
            ..*material
        };
    }
    let rolling = scene.steel_ball(radius, DVec3::Y * radius, DVec3::X * 2.0)?;
    let spinning = scene.steel_ball(radius, dvec3(0.0, radius, 5.0), DVec3::ZERO)?;
    scene.model.pieces[rolling].angular_velocity = DVec3::NEG_Z * 2.0 / radius;
    scene.model.pieces[spinning].angular_velocity = DVec3::Y * 20.0;
    let mut run = scene.start(processor)?;
    run.advance(1.0)?;
    let slowing = 20.0 - run.motion(spinning).angular_velocity.y;
    run.advance(7.0)?;
    Ok(vec![
        Check::near(
            "loss of spin (rad/s²)",
            slowing,
            2.5 * coefficient * G / radius,
            2.0,
        ),
        Check::near(
            "roll (m)",
            run.travel(rolling).x,
            2.0 * 1.4 / (coefficient * G),
            2.0,
        ),
        Check::count("balls awake", run.simulation.awake_bodies()?, 0),
    ])
}

pub fn damping(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    scene.damping = Damping {
        linear: 2.0,
        angular: 0.5,
    };
    scene.block(DVec3::ONE, DVec3::Y * 100.0)?.angular_velocity = DVec3::X * 3.0;
    let mut run = scene.start(processor)?;
    run.advance(4.0)?;
    let motion = run.motion(PieceId(0));
    Ok(vec![
        Check::near("terminal speed (m/s)", -motion.velocity.y, G / 2.0, 1.0),
        Check::near(
            "spin (rad/s)",
            motion.angular_velocity.x,
            3.0 * (-2.0_f64).exp(),
            1.0,
        ),
    ])
}
