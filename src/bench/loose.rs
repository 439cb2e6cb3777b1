//! Benchmarks of unbonded hulls, which exercise only a back end.

use std::path::Path;

use glam::{DVec3, dvec3};
use rayon::prelude::*;
use serde_json::json;

use super::{Metrics, Setup, metrics::OURS, peer, quality::Quality};
use crate::{
    base::{
        error::{Error, Result},
        material::{CONCRETE, Material},
        math::{EARTH_GRAVITY, Motion},
        output::write_whole,
    },
    model::{BodyId, Model, Piece, PieceId},
    sim::{Body, SolverOptions},
};

const MATERIAL: Material = Material {
    density: 2400.0,
    friction: 0.6,
    restitution: 0.0,
    ..CONCRETE
};
pub const OPTIONS: SolverOptions = SolverOptions {
    fps: 60.0,
    step_rate: Some(60.0),
    substeps: Some(4),
    sleep: false,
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

pub fn loose_bodies(model: &Model, setup: &Setup) -> Result<Metrics> {
    let mut metrics = Metrics::new(setup);
    let motions = measure(model, setup, &mut metrics)?;
    metrics.set_quality(
        OURS,
        &Quality::of(model, &motions, |piece| BodyId::new(piece.index()))?,
    );
    if setup.with_peer {
        peer::measure(model, setup, &mut metrics)?;
    }
    Ok(metrics)
}

/// Times the steps, and returns the bodies' final motions.
fn measure(model: &Model, setup: &Setup, metrics: &mut Metrics) -> Result<Vec<Motion>> {
    setup.monitor.begin("preparing", None);
    let mut backend = setup.processor.backend(model, OPTIONS.settings(model))?;
    let ids = Vec::from_iter(PieceId::all(model.pieces.len()));
    let body = |id: PieceId| Body::in_initial_pose(BodyId::new(id.index()), model.piece(id).mass);
    backend.set_bodies(&Vec::from_iter(ids.chunks(1).map(|id| (body(id[0]), id))))?;
    // Reading a body back makes the device finish its queued work.
    backend.states(&[BodyId(0)])?;
    let before = backend.profile();
    let times = setup.time_steps("stepping", || {
        backend.step()?;
        backend.states(&[BodyId(0)]).map(drop)
    })?;
    metrics.set_costs(&times, [before, backend.profile()]);
    Ok(backend.snapshot()()?.motions)
}

/// Writes the bodies as JSON, so that another engine can be timed on them.
pub fn write_bodies(model: &Model, path: &Path) -> Result<()> {
    let body = |piece: &Piece| {
        json!({
            "mass": piece.mass.mass,
            "position": piece.mass.centre,
            "points": Vec::from_iter(piece.shape.parts().flatten()),
        })
    };
    let bodies = Vec::from_iter(model.pieces.iter().map(body));
    write_whole(path, |writer| {
        serde_json::to_writer(writer, &bodies).map_err(|cause| Error::writing(path, cause))
    })
}
