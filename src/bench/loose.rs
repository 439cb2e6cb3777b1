//! Benchmarks of unbonded hulls and their joints, which exercise only a back end.

use std::path::Path;

use glam::{DVec3, dvec3};
use rayon::prelude::*;
use serde_json::json;

use super::{BallJoint, Metrics, Setup, metrics::OURS, outcome::Outcome, peer};
use crate::{
    base::{
        error::{Error, Result},
        material::{CONCRETE, Material},
        math::EARTH_GRAVITY,
        output::write_whole,
    },
    model::{BodyId, JointId, Model, Piece, PieceId},
    sim::{Body, Damping, JointState, RigidSolver, SolverOptions},
};

const MATERIAL: Material = Material {
    density: 2400.0,
    friction: 0.6,
    rolling_friction: 0.0,
    restitution: 0.0,
    ..CONCRETE
};
pub const OPTIONS: SolverOptions = SolverOptions {
    fps: 60.0,
    step_rate: Some(60.0),
    substeps: Some(4),
    sleep: false,
    damping: Damping::NONE,
};

/// A model with a ground and one body at each position. `corners` gives a body's points, which must
/// span a volume.
pub fn model<const N: usize>(
    positions: Vec<DVec3>,
    corners: impl Fn(u32) -> [DVec3; N] + Sync,
) -> Model {
    let piece = |(id, place): (usize, DVec3)| {
        Piece::of_points(id as u32, &corners(id as u32), place, MATERIAL.density)
            .expect("the points span a volume")
    };
    Model {
        pieces: positions.into_par_iter().enumerate().map(piece).collect(),
        ..Model::new(vec![MATERIAL], dvec3(0.0, -EARTH_GRAVITY, 0.0), Some(0))
    }
}

pub fn loose_bodies(model: &Model, joints: &[BallJoint], setup: &Setup) -> Result<Metrics> {
    let mut metrics = Metrics::new(setup);
    let outcome = time(model, joints, setup, &mut metrics)?;
    outcome.measure(model, joints, OURS, &mut metrics)?;
    if setup.with_peer {
        peer::measure(model, joints, setup, &mut metrics)?;
    }
    Ok(metrics)
}

fn time(
    model: &Model,
    joints: &[BallJoint],
    setup: &Setup,
    metrics: &mut Metrics,
) -> Result<Outcome> {
    setup.monitor.begin("preparing", None);
    let mut rigid = setup
        .processor
        .rigid_solver(model, OPTIONS.settings(model))?;
    let ids = Vec::from_iter(PieceId::all(model.pieces.len()));
    let body = |id: PieceId| Body::in_initial_pose(BodyId::new(id.index()), model.piece(id).mass);
    rigid.set_bodies(&Vec::from_iter(ids.chunks(1).map(|id| (body(id[0]), id))))?;
    if !joints.is_empty() {
        let made =
            JointId::enumerate(joints).map(|(id, joint)| (id, Some(joint.constraint(model))));
        rigid.set_joints(&Vec::from_iter(made))?;
    }
    let mut broken = vec![false; joints.len()];
    rigid.finish()?;
    let before = rigid.profile();
    let times = setup.time_steps("stepping", || {
        let states = rigid.step()?.joints;
        break_joints(&mut *rigid, joints, &states, &mut broken)?;
        rigid.finish()
    })?;
    metrics.set_costs(&times, [before, rigid.profile()]);
    let motions = rigid.snapshot()()?.motions;
    Ok(Outcome { motions, broken })
}

/// Removes the joints whose force in the last step was over their break force.
fn break_joints(
    rigid: &mut dyn RigidSolver,
    joints: &[BallJoint],
    states: &[JointState],
    broken: &mut [bool],
) -> Result<()> {
    let mut removals = Vec::new();
    for (((id, joint), state), broken) in JointId::enumerate(joints).zip(states).zip(broken) {
        if !*broken && state.force.length_squared() > joint.break_force.powi(2) {
            *broken = true;
            removals.push((id, None));
        }
    }
    if removals.is_empty() {
        return Ok(());
    }
    rigid.set_joints(&removals)
}

/// Writes the bodies as JSON, each with its joints, so that another engine can be timed on them.
pub fn write_bodies(model: &Model, joints: &[BallJoint], path: &Path) -> Result<()> {
    let body = |piece: &Piece| {
        json!({
            "mass": piece.mass.mass,
            "position": piece.mass.centre,
            "points": Vec::from_iter(piece.shape.parts().flatten()),
        })
    };
    let mut bodies = Vec::from_iter(model.pieces.iter().map(body));
    for own in joints.chunk_by(|a, b| a.body == b.body) {
        bodies[own[0].body.index()]["joints"] = json!(own);
    }
    write_whole(path, |writer| {
        serde_json::to_writer(writer, &bodies).map_err(|cause| Error::writing(path, cause))
    })
}
