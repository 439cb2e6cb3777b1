//! Benchmarks of loose hulls, which only a back end takes part in.

use std::path::Path;

use glam::{DVec3, dvec3};
use rayon::prelude::*;
use serde_json::json;

use super::{Figures, Setup, figures::OURS, peer, quality::Quality};
use crate::{
    base::{
        error::{Error, Result},
        material::{CONCRETE, Material},
        math::{EARTH_GRAVITY, Motion},
        output::write_whole,
    },
    model::{Model, Piece},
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

/// A body at each place, on the ground. `corners` gives a body's points, which must span a volume.
pub fn model<const N: usize>(
    places: Vec<DVec3>,
    corners: impl Fn(u32) -> [DVec3; N] + Sync,
) -> Model {
    let piece = |(id, place): (usize, DVec3)| {
        Piece::of_points(id as u32, &corners(id as u32), place, MATERIAL.density)
            .expect("the points span a volume")
    };
    Model {
        pieces: places.into_par_iter().enumerate().map(piece).collect(),
        ..Model::new(vec![MATERIAL], dvec3(0.0, -EARTH_GRAVITY, 0.0), Some(0))
    }
}

pub fn loose_bodies(model: &Model, setup: &Setup) -> Result<Figures> {
    let mut figures = Figures::new(setup);
    let ends = measure(model, setup, &mut figures)?;
    figures.set_quality(OURS, &Quality::of(model, &ends, |piece| piece)?);
    if setup.with_peer {
        peer::measure(model, setup, &mut figures)?;
    }
    Ok(figures)
}

/// Returns where the bodies end up.
fn measure(model: &Model, setup: &Setup, figures: &mut Figures) -> Result<Vec<Motion>> {
    setup.monitor.begin("preparing", None);
    let mut backend = setup.processor.backend(model, OPTIONS.settings(model))?;
    let ids = Vec::from_iter(0..model.pieces.len() as u32);
    let body = |id: u32| Body::at_rest(id, model.piece(id).mass);
    backend.set_bodies(&Vec::from_iter(ids.chunks(1).map(|id| (body(id[0]), id))))?;
    // Reading a body back makes the device finish what it was given.
    backend.states(&[0])?;
    let before = backend.profile();
    let times = setup.time_steps("stepping", || {
        backend.step()?;
        backend.states(&[0]).map(drop)
    })?;
    figures.set_costs(&times, [before, backend.profile()]);
    Ok(backend.snapshot()()?.motions)
}

/// For timing another engine on the same bodies.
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
