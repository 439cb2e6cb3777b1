//! What resting contacts and joints do to the pieces of clusters.
//!
//! Each period is sampled three times, and each piece takes its middle sample. That drops a blow,
//! which the impact solve has seen to, and the flicker of a contact.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    base::error::Result,
    model::{Model, PieceId},
    sim::{
        backend::{Backend, BodyId, Push},
        spatial::DSpatialVector,
        split::{clusters::Clusters, crushing::bearable},
    },
};

pub const SAMPLES: usize = 3;
/// A loose piece is crushed only by something this many times heavier.
const HEAVY: f64 = 10.0;

/// By piece in rising order: about its centre, in the axes of frame 0.
pub type Loads = Vec<(PieceId, DSpatialVector)>;

#[derive(Default, Serialize, Deserialize)]
pub struct Samples {
    loads: Vec<Loads>,
    /// The clusters that are sampled, each with how many of the period's samples it missed.
    included: BTreeMap<BodyId, usize>,
    /// Loose pieces under more than they can bear, with what lay on them, once for each sample.
    squeezed: Vec<(PieceId, BodyId)>,
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.loads.is_empty()
    }

    /// Samples these for the rest of the period. Returns all included that can break, in order.
    pub fn include(
        &mut self,
        ids: impl Iterator<Item = BodyId>,
        clusters: &Clusters,
    ) -> Vec<BodyId> {
        let can_break = |&id: &BodyId| clusters.get(id).breakable;
        for id in ids.filter(can_break) {
            self.included.entry(id).or_insert(self.loads.len());
        }
        self.included.keys().copied().filter(can_break).collect()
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
        ends.retain(|end| {
            let id = clusters.id_of(end.piece);
            clusters.get(id).breakable && self.included.contains_key(&id)
        });
        ends.sort_by_key(|end| end.piece);
        let motions =
            clusters.motions(ends.iter().map(|end| clusters.id_of(end.piece)), backend)?;
        let total = |ends: &[Push]| {
            let (piece, body) = (ends[0].piece, clusters.id_of(ends[0].piece));
            let centre = motions[&body]
                .of_part(model.piece(piece).mass.centre - clusters.get(body).mass.centre);
            let unturn = |vector: DVec3| centre.rotation.inverse() * vector;
            let wrench = |end: &Push| {
                DSpatialVector::wrench(
                    unturn(end.point - centre.position),
                    unturn(end.force),
                    unturn(end.torque),
                )
            };
            (
                piece,
                ends.iter()
                    .fold(DSpatialVector::ZERO, |sum, end| sum + wrench(end)),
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

    /// Ends the period, and brings the last one's loads up to date. Returns the loose pieces to
    /// crush, each with what lies on it.
    pub fn finish(&mut self, lasting: &mut Loads, clusters: &Clusters) -> Vec<(PieceId, BodyId)> {
        let Self {
            loads,
            included,
            mut squeezed,
        } = std::mem::take(self);
        // What pressed on a new part was pressing on the whole that it belonged to.
        let counts = |&(piece, _): &(PieceId, DSpatialVector)| {
            clusters.of_piece(piece).breakable && !clusters.is_new(clusters.id_of(piece))
        };
        let mut all = loads.concat();
        all.retain(counts);
        lasting.retain(counts);
        lasting.retain(|&load| {
            let missed = included.get(&clusters.id_of(load.0));
            all.extend(std::iter::repeat_n(load, missed.copied().unwrap_or(0)));
            missed.is_none()
        });
        let strongest_first = |a: &DSpatialVector, b: &DSpatialVector| {
            b.linear
                .length_squared()
                .total_cmp(&a.linear.length_squared())
        };
        all.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| strongest_first(&a.1, &b.1)));
        squeezed.sort_unstable();
        lasting.extend(middles(&all, |a, b| a.0 == b.0));
        lasting.sort_by_key(|load| load.0);
        middles(&squeezed, |a, b| a == b).collect()
    }
}

/// Of each sorted run that is long enough. A sample that lacks an entry counts as its lowest.
fn middles<T: Copy>(all: &[T], is_same: impl FnMut(&T, &T) -> bool) -> impl Iterator<Item = T> {
    (all.chunk_by(is_same)).filter_map(|samples| samples.get(SAMPLES / 2).copied())
}
