//! What resting contacts and joints do to the pieces of clusters.
//!
//! Each period is sampled three times, and each piece takes its median sample. That drops an
//! impact, which the impact solver has seen to, and the flicker of a contact.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    base::error::Result,
    model::{BodyId, Model, PieceId},
    sim::{
        rigid::{ContactForce, RigidSolver},
        rules::breaking::SAMPLES_PER_PERIOD,
        spatial::DSpatialVector,
        split::clusters::Clusters,
    },
};

/// Wrenches by piece in rising order, each about its piece's centre and in the axes of frame 0.
pub type Loads = Vec<(PieceId, DSpatialVector)>;

#[derive(Default, Serialize, Deserialize)]
pub struct Samples {
    loads: Vec<Loads>,
    /// The clusters that are sampled, each with how many of the period's samples it missed.
    included: BTreeMap<BodyId, usize>,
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
        forces: &[ContactForce],
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<bool> {
        let is_included = |id| self.included.contains_key(&id);
        self.loads
            .push(loads_of(forces, is_included, model, clusters, rigid)?);
        Ok(self.loads.len() >= SAMPLES_PER_PERIOD)
    }

    /// Ends the period, and brings the last one's loads up to date.
    pub fn finish(&mut self, lasting: &mut Loads, clusters: &Clusters) {
        let Self { loads, included } = std::mem::take(self);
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
        lasting.extend(medians(&all, |a, b| a.0 == b.0));
        lasting.sort_by_key(|load| load.0);
    }
}

/// What some forces come to on the pieces of the breakable clusters that are included.
fn loads_of(
    forces: &[ContactForce],
    is_included: impl Fn(BodyId) -> bool,
    model: &Model,
    clusters: &Clusters,
    rigid: &mut dyn RigidSolver,
) -> Result<Loads> {
    let mut ends = Vec::from_iter(forces.iter().flat_map(ContactForce::both_sides));
    ends.retain(|end| {
        let id = clusters.id_of(end.piece);
        clusters.get(id).breakable && is_included(id)
    });
    ends.sort_by_key(|end| end.piece);
    let motions = clusters.motions(ends.iter().map(|end| clusters.id_of(end.piece)), rigid)?;
    let total = |ends: &[ContactForce]| {
        let (piece, body) = (ends[0].piece, clusters.id_of(ends[0].piece));
        let centre =
            motions[&body].of_part(model.piece(piece).mass.centre - clusters.get(body).mass.centre);
        let to_rest_axes = |vector: DVec3| centre.rotation.inverse() * vector;
        let wrench = |end: &ContactForce| {
            DSpatialVector::wrench(
                to_rest_axes(end.point - centre.position),
                to_rest_axes(end.force),
                to_rest_axes(end.torque),
            )
        };
        (
            piece,
            ends.iter()
                .fold(DSpatialVector::ZERO, |sum, end| sum + wrench(end)),
        )
    };
    Ok(ends
        .chunk_by(|a, b| a.piece == b.piece)
        .map(total)
        .collect())
}

/// The median of each sorted run that is long enough. A sample that lacks an entry counts as its
/// lowest.
fn medians<T: Copy>(all: &[T], is_same: impl FnMut(&T, &T) -> bool) -> impl Iterator<Item = T> {
    (all.chunk_by(is_same)).filter_map(|samples| samples.get(SAMPLES_PER_PERIOD / 2).copied())
}
