//! What resting contacts and joints do to the pieces of clusters.
//!
//! Each period is sampled three times, and each piece takes its middle sample. That drops a blow,
//! which the impact solve has seen to, and the flicker of a contact.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::six::Six;
use crate::{
    error::Result,
    model::{Model, PieceId},
    sim::{
        backend::{Backend, BodyId, Push},
        clusters::Clusters,
        crushing::bearable,
    },
};

pub const SAMPLES: usize = 3;
/// A loose piece is crushed only by something this many times heavier.
const HEAVY: f64 = 10.0;

/// By piece in rising order: about its centre, in the axes of frame 0.
pub type Loads = Vec<(PieceId, Six)>;

#[derive(Default, Serialize, Deserialize)]
pub struct Samples {
    loads: Vec<Loads>,
    /// Loose pieces under more than they can bear, with what lay on them, once for each sample.
    squeezed: Vec<(PieceId, BodyId)>,
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.loads.is_empty()
    }

    /// Returns whether the period is complete.
    pub fn add(
        &mut self,
        pushes: &[Push],
        model: &Model,
        clusters: &Clusters,
        backend: &mut dyn Backend,
    ) -> Result<bool> {
        let mut ends = Vec::from_iter(pushes.iter().flat_map(Push::ends));
        ends.retain(|end| clusters.of_piece(end.piece).breakable);
        ends.sort_by_key(|end| end.piece);
        let motions =
            clusters.motions(ends.iter().map(|end| clusters.id_of(end.piece)), backend)?;
        let total = |ends: &[Push]| {
            let (piece, body) = (ends[0].piece, clusters.id_of(ends[0].piece));
            let centre = motions[&body]
                .of_part(model.piece(piece).mass.centre - clusters.get(body).mass.centre);
            let unturn = |vector: DVec3| centre.rotation.inverse() * vector;
            let wrench = |end: &Push| {
                Six::wrench(
                    unturn(end.point - centre.position),
                    unturn(end.force),
                    unturn(end.torque),
                )
            };
            (
                piece,
                ends.iter().fold(Six::ZERO, |sum, end| sum + wrench(end)),
            )
        };
        self.loads.push(
            ends.chunk_by(|a, b| a.piece == b.piece)
                .map(total)
                .collect(),
        );
        self.note_squeezed(pushes, model, clusters);
        Ok(self.loads.len() >= SAMPLES)
    }

    fn note_squeezed(&mut self, pushes: &[Push], model: &Model, clusters: &Clusters) {
        let mut forces: BTreeMap<(PieceId, BodyId), DVec3> = BTreeMap::new();
        for end in pushes
            .iter()
            .filter(|push| !push.is_joint)
            .flat_map(Push::ends)
        {
            let (own, Some(other)) = (clusters.of_piece(end.piece), end.other) else {
                continue;
            };
            let is_fragment = own.pieces.len() == 1 && !own.fixed && clusters.was_bonded(end.piece);
            let load = clusters.of_piece(other);
            if is_fragment && !load.fixed && load.mass.mass > HEAVY * own.mass.mass {
                *forces
                    .entry((end.piece, clusters.id_of(other)))
                    .or_default() += end.force;
            }
        }
        let mut beds: BTreeMap<BodyId, f64> = BTreeMap::new();
        for &(piece, host) in forces.keys() {
            *beds.entry(host).or_default() += bearable(model, piece);
        }
        // Rigid pieces share a load unevenly, where real ones give a little until all bear it.
        let is_bedded =
            |host: BodyId| beds[&host] > clusters.get(host).mass.mass * model.gravity.length();
        forces.retain(|&(piece, host), force| {
            force.length() > bearable(model, piece) && !is_bedded(host)
        });
        self.squeezed.extend(forces.keys());
    }

    /// Ends the period. Also returns the loose pieces to crush, each with what lies on it.
    pub fn take(&mut self) -> (Loads, Vec<(PieceId, BodyId)>) {
        let Self {
            loads,
            mut squeezed,
        } = std::mem::take(self);
        let mut all = loads.concat();
        let strongest_first = |a: &Six, b: &Six| {
            b.linear()
                .length_squared()
                .total_cmp(&a.linear().length_squared())
        };
        all.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| strongest_first(&a.1, &b.1)));
        squeezed.sort_unstable();
        let middles = all
            .chunk_by(|a, b| a.0 == b.0)
            .filter_map(|samples| samples.get(SAMPLES / 2));
        let lasting = squeezed
            .chunk_by(|a, b| a == b)
            .filter_map(|samples| samples.get(SAMPLES / 2));
        (middles.copied().collect(), lasting.copied().collect())
    }
}
