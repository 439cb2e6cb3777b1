//! One or two bodies that fall, slide, roll, spin and collide.

use glam::{DQuat, DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, G},
};
use crate::{
    base::{
        error::Result,
        material::{CONCRETE, Material},
    },
    model::{Behaviour, PieceId},
    sim::Processor,
};

pub fn free_fall(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    scene.block(DVec3::ONE, DVec3::Y * 10.0)?;
    let mut run = scene.start(processor)?;
    run.advance(1.0)?;
    Ok(vec![Check::near(
        "fall (m)",
        -run.travel(PieceId(0)).y,
        4.905,
        1.0,
    )])
}

pub fn sliding_block(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::with_friction(0.3);
    scene.block(DVec3::ONE, DVec3::Y * 0.5)?.velocity = DVec3::X * 5.0;
    let mut run = scene.start(processor)?;
    run.advance(2.0)?;
    Ok(vec![
        Check::near("slide (m)", run.travel(PieceId(0)).x, 4.247, 2.0),
        Check::at_most("last speed (m/s)", run.top_speed(), 0.01),
    ])
}

pub fn block_on_slope(processor: &Processor) -> Result<Vec<Check>> {
    let slope = |friction| -> Result<CaseScene> {
        let tilt = DQuat::from_rotation_z(30_f64.to_radians());
        let mut scene = CaseScene::with_friction(friction);
        scene.model.ground = None;
        scene.rotated_block(DVec3::ONE, tilt, tilt * DVec3::Y)?;
        scene
            .rotated_block(dvec3(10.0, 1.0, 4.0), tilt, DVec3::ZERO)?
            .is_static = true;
        Ok(scene)
    };
    let (slippery, rough) = (slope(0.3)?, slope(0.7)?);
    let (mut sliding, mut staying) = (slippery.start(processor)?, rough.start(processor)?);
    sliding.advance(1.0)?;
    staying.advance(1.0)?;
    Ok(vec![
        Check::near(
            "acceleration at friction 0.3 (m/s²)",
            sliding.top_speed(),
            2.356,
            2.0,
        ),
        Check::at_most(
            "travel at friction 0.7 (m)",
            staying.farthest_travel(),
            0.005,
        ),
    ])
}

pub fn rolling_sphere(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new().without_rolling_friction();
    scene.steel_ball(0.5, DVec3::Y * 0.5, DVec3::X * 7.0)?;
    let mut run = scene.start(processor)?;
    run.advance(1.0)?;
    let ball = run.motion(PieceId(0));
    Ok(vec![
        Check::near("speed (m/s)", ball.velocity.x, 5.0, 2.0),
        Check::near(
            "speed of its rim (m/s)",
            -ball.angular_velocity.z * 0.5,
            5.0,
            2.0,
        ),
    ])
}

pub fn bounce(processor: &Processor) -> Result<Vec<Check>> {
    let rebound = |height: f64| {
        let mut scene = CaseScene::of(Material {
            restitution: 0.7,
            ..CONCRETE
        });
        scene.ball(0.25, DVec3::Y * (height + 0.25), &Behaviour::default())?;
        let mut run = scene.start(processor)?;
        let fall = (2.0 * height / G).sqrt();
        run.advance(fall + 0.1)?;
        let top = run.peak(fall, |run| run.motion(PieceId(0)).position.y - 0.25)?;
        let what = format!("share of {height} m regained");
        Ok(Check::near(what, top / height, 0.49, 5.0))
    };
    [1.0, 1.5, 2.0, 5.0].into_iter().map(rebound).collect()
}

pub fn tumbling_box(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::in_space();
    scene
        .block(dvec3(1.0, 2.0, 3.0), DVec3::ZERO)?
        .angular_velocity = dvec3(0.05, 5.0, 0.05);
    let mut run = scene.start(processor)?;
    let energy = |run: &CaseRun| {
        scene.model.pieces[0]
            .mass
            .kinetic_energy(&run.motion(PieceId(0)))
    };
    let (first, mut most) = (energy(&run), 0.0_f64);
    let (mut side, mut flips) = (1.0, 0.0);
    run.watch(10.0, |run| {
        most = most.max(energy(run));
        if (run.motion(PieceId(0)).rotation * DVec3::Y).y * side < -0.9 {
            (side, flips) = (-side, flips + 1.0);
        }
    })?;
    Ok(vec![
        Check::at_least("flips", flips, 2.0),
        Check::at_most("energy gained (%)", (most / first - 1.0) * 100.0, 1.0),
    ])
}

pub fn fast_shards(processor: &Processor) -> Result<Vec<Check>> {
    const PAIRS: u32 = 8;
    let mut scene = CaseScene::in_space();
    for pair in 0..PAIRS {
        // Each pair meets at another moment of a step.
        let (distance, row) = (1.0 + 0.11 * f64::from(pair), 100.0 * f64::from(pair));
        for side in [-1.0, 1.0] {
            let shard = scene.block(dvec3(0.02, 0.05, 0.05), dvec3(side * distance, row, 0.0))?;
            shard.velocity = DVec3::X * -50.0 * side;
        }
    }
    let mut run = scene.start(processor)?;
    run.advance(0.125)?;
    let passed = (0..PAIRS).filter(|pair| run.motion(PieceId(2 * pair)).velocity.x > 25.0);
    Ok(vec![Check::count(
        "pairs that passed through",
        passed.count(),
        0,
    )])
}

pub fn overlap_at_start(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    // The third only touches the second, and the fourth is sunk in the ground.
    for [x, y] in [[0.0, 0.5], [0.5, 0.5], [1.5, 0.5], [9.0, 0.2]] {
        scene.block(DVec3::ONE, dvec3(x, y, 0.0))?;
    }
    let mut run = scene.start(processor)?;
    let warnings = run.simulation.warnings()?;
    let naming = |words: [&str; 2]| {
        (warnings
            .iter()
            .filter(|text| words.iter().all(|word| text.contains(word))))
        .count()
    };
    Ok(vec![
        Check::count("warnings", warnings.len(), 2),
        Check::count("warnings that name both", naming(["object0", "object1"]), 1),
        Check::count("warnings of the sunk one", naming(["object3", "ground"]), 1),
        Check::at_most("top speed (m/s)", run.peak(1.0, CaseRun::top_speed)?, 3.0),
        Check::at_most("farthest travel (m)", run.farthest_travel(), 1.0),
    ])
}

/// Two sets of small things, 40 km apart: a stack, and a block that slides slowly on ice.
pub fn wide_scene(processor: &Processor) -> Result<Vec<Check>> {
    let (mut scene, ends) = (CaseScene::new(), [-2e4, 2e4]);
    scene.sleep = false;
    scene.model.materials[1].friction = 0.0;
    for x in ends {
        for level in 0..5 {
            scene.block(
                DVec3::splat(0.1),
                dvec3(x, 0.05 + 0.1 * f64::from(level), x),
            )?;
        }
        scene
            .block(dvec3(2.0, 0.2, 2.0), dvec3(x + 3.0, 0.1, x))?
            .is_static = true;
        scene
            .block(DVec3::splat(0.1), dvec3(x + 3.0, 0.25, x))?
            .velocity = DVec3::X * 0.01;
        let count = scene.model.pieces.len();
        (scene.model.pieces[count - 2..].iter_mut()).for_each(|piece| piece.material = 1);
    }
    let mut run = scene.start(processor)?;
    run.advance(2.0)?;
    let (sliders, others): (Vec<_>, Vec<_>) = run.pieces().partition(|piece| piece.0 % 7 == 6);
    let travel = others.iter().map(|&piece| run.travel(piece).length());
    let mut checks = vec![Check::at_most(
        "travel in the stacks (m)",
        travel.fold(0.0, f64::max),
        0.003,
    )];
    checks.extend(
        sliders
            .iter()
            .map(|&piece| Check::near("slide (m)", run.travel(piece).x, 0.02, 5.0)),
    );
    Ok(checks)
}
