//! Pendulums, and chains under heavy loads.

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, G},
};
use crate::{
    base::error::Result,
    model::{JointKind::Point, PieceId},
    sim::Processor,
};

const PIVOT: DVec3 = dvec3(0.0, 20.0, 0.0);
/// A steel ball of this radius weighs 4 t.
const BALL_RADIUS: f64 = 0.5;

/// A ball on a chain of `count` links of one size, which leads from the pivot along `direction`.
fn ball_and_chain(count: u32, link: DVec3, direction: DVec3) -> Result<CaseScene> {
    let mut scene = CaseScene::new();
    let rotation = glam::DQuat::from_rotation_arc(DVec3::X, direction);
    for index in 0..=count {
        let start = PIVOT + direction * link.x * f64::from(index);
        if index == count {
            scene.steel_ball(BALL_RADIUS, start + direction * BALL_RADIUS, DVec3::ZERO)?;
        } else {
            scene.rotated_block(link, rotation, start + direction * link.x / 2.0)?;
        }
        let pieces = (PieceId(index), index.checked_sub(1).map(PieceId));
        scene.joint(Point, pieces, [start; 2], &[]).collide = false;
    }
    Ok(scene)
}

/// The ball swings down from level, on links of 12 kg down to 0.4 kg.
pub fn heavy_chain(processor: &Processor) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (count, link) in [
        (10, [0.5, 0.1, 0.1]),
        (20, [0.25, 0.06, 0.06]),
        (20, [0.25, 0.026, 0.026]),
    ] {
        let scene = ball_and_chain(count, link.into(), DVec3::X)?;
        let (mut run, ball) = (scene.start(processor)?, PieceId(count));
        let reach = run.peak(2.0, |run| run.motion(ball).position.distance(PIVOT))?;
        let height = run.peak(1.5, |run| run.motion(ball).position.y - PIVOT.y)?;
        let what = format!("{count} links of {:.1} kg", scene.model.pieces[0].mass.mass);
        checks.push(Check::near(
            format!("longest reach on {what} (m)"),
            reach,
            5.5,
            0.9,
        ));
        checks.push(Check::between(
            format!("height on the far side on {what} (m)"),
            height,
            -0.2..=0.05,
        ));
    }
    Ok(checks)
}

pub fn hanging_chain(processor: &Processor) -> Result<Vec<Check>> {
    let scene = ball_and_chain(20, dvec3(0.25, 0.04, 0.04), DVec3::NEG_Y)?;
    let mut run = scene.start(processor)?;
    let travel = run.peak(0.375, CaseRun::farthest_travel)?;
    let weight = G * scene
        .model
        .pieces
        .iter()
        .map(|piece| piece.mass.mass)
        .sum::<f64>();
    Ok(vec![
        Check::at_most("farthest travel (m)", travel, 0.005),
        Check::near(
            "force at the top (N)",
            run.frame.joints[0].force.y.into(),
            weight,
            1.0,
        ),
    ])
}

/// A pendulum of 2 m swings from level for 20 s.
pub fn long_swing(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    let ball = scene.steel_ball(0.1, PIVOT + DVec3::X * 2.0, DVec3::ZERO)?;
    scene.joint(Point, (ball, None), [PIVOT; 2], &[]);
    let mut run = scene.start(processor)?;
    run.advance(18.0)?;
    let height = run.peak(2.0, |run| run.travel(ball).y)?;
    Ok(vec![Check::between(
        "height gained (m)",
        height,
        -0.02..=0.005,
    )])
}
