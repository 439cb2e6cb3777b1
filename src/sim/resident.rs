//! The host's part where a back end holds the bonds and breaks them itself, as the GPU's does in a large model.
//!
//! Joints and layers are worked out on the host, from its clusters. In a scene that has any,
//! the host *follows* the back end: it waits for each split, and repeats it. In any other scene its clusters stay as
//! they were before the first step, and the back end runs ahead.

use super::{
    backend::{Backend, Contact},
    direct::{Cues, ExternalForces, ExternalLoads, OpenSinks},
    impact::{ImpactContext, StopOutcome},
    split::{
        breakage::{Breakage, Failures},
        clusters::Clusters,
    },
    stress::Loads,
};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, Model, PieceId, frame::Break},
};

/// The stages of a step that come before `Backend::advance`, in order. Those that break bonds leave their clusters
/// whole until `split` or `take_blows`, which give their events to a host that follows.
pub trait ResidentStages {
    /// Whether the host's clusters are out of date.
    fn is_ahead_of_host(&self) -> bool;

    /// Brings the back end up to date with `context`. Each step begins with this.
    fn put_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()>;

    /// Releases the pieces that are due, and moves the kinematic bodies. A host that follows does that itself, as
    /// it does `release_struck` and `sink`.
    fn take_cues(&mut self, cues: &Cues, model: &Model) -> Result<()>;

    /// Breaks and crushes what the zones have reached.
    fn cut(&mut self, failures: Failures) -> Result<()>;

    fn split(&mut self) -> Result<Option<BreakEvents>>;

    /// Sets the winds and bursts for the next three calls.
    fn put_forces(&mut self, forces: &ExternalForces, model: &Model) -> Result<()>;

    /// Breaks the bonds near the bursts that start.
    fn shatter(&mut self) -> Result<()>;

    fn break_under_load(&mut self, loads: &ExternalLoads) -> Result<()>;

    fn apply_bursts(&mut self) -> Result<()>;

    /// Ends the collision filters of the bodies that are clear of their hosts.
    fn end_filters(&mut self) -> Result<()>;

    /// Releases the held bodies that the coming step will hit too hard.
    fn release_struck(&mut self) -> Result<()>;

    /// Whether every body is known to be asleep or motionless.
    fn is_at_rest(&self) -> bool;

    /// Follows the coming step's blows, splits what has broken, and gives the bodies their new motions.
    fn take_blows(
        &mut self,
        stops: &[Contact],
        context: &ImpactContext,
    ) -> Result<Option<BreakEvents>>;

    /// Comes after `Backend::advance`, and adds the joints' loads to what `Wanted::load_sample` has begun.
    fn finish_sample(&mut self, index: usize, of_joints: &Loads) -> Result<()>;

    /// Takes away the bodies that have come into sinks, at the end of a frame.
    fn sink(&mut self, sinks: &OpenSinks, model: &Model) -> Result<()>;

    #[cfg(test)]
    fn compute(
        &mut self,
    ) -> (
        &mut crate::gpu::Compute,
        &mut super::gpu::resident::ResidentState,
    );

    #[cfg(test)]
    fn be_followed(&mut self);
}

pub fn resident(backend: &mut dyn Backend) -> &mut dyn ResidentStages {
    backend
        .resident_stages()
        .expect("the caller has found resident stages")
}

/// Whether a model has anything for which the host must follow.
pub fn needs_clusters(model: &Model) -> bool {
    let direction = &model.direction;
    (direction.controls.iter()).any(|control| control.replayed || control.in_later_layer)
        || !(model.joints.is_empty() && direction.storey_springs.is_empty())
}

/// What the host has changed since it last said. No id comes twice.
pub struct Edits {
    /// The steps that have been taken, and the time.
    pub step: u64,
    pub time: f64,
    pub pieces: Vec<PieceId>,
    pub bonds: Vec<BondId>,
    pub clusters: Vec<BodyId>,
}

pub struct BreakEvents {
    /// In order of their times, which count from the start of the step.
    pub breaks: Vec<Break>,
    pub crushed: Vec<PieceId>,
    /// The bodies that pieces are now in, in order of piece. It has at least those that have changed.
    pub moves: Vec<(PieceId, BodyId)>,
    /// `Clusters::yielding`
    pub yielding: Vec<BodyId>,
    /// Every body that has a collision filter, with its host.
    pub filters: Vec<[BodyId; 2]>,
    pub stops: Vec<StopOutcome>,
}

impl Edits {
    pub fn take(step: u64, breakage: &mut Breakage, stages: &dyn ResidentStages) -> Self {
        let (model, clusters): (_, &mut Clusters) = (breakage.model, breakage.clusters);
        let (pieces, altered) = (
            clusters.edited_pieces.take(model.pieces.len()),
            clusters.take_altered(),
        );
        let is_current = !stages.is_ahead_of_host();
        Self {
            step,
            time: breakage.time,
            pieces: if is_current { pieces } else { Vec::new() },
            bonds: clusters.edited_bonds.take(model.bonds.len()),
            clusters: altered.into_iter().filter(|_| is_current).collect(),
        }
    }
}

impl BreakEvents {
    /// Repeats the events in the host's clusters.
    pub fn follow(self, breakage: &mut Breakage) {
        let (model, clusters) = (breakage.model, &mut *breakage.clusters);
        for mut event in self.breaks {
            clusters.break_bond(model, event.bond);
            event.time += breakage.time;
            breakage.breaks.push(event);
        }
        (self.crushed.iter()).for_each(|&piece| clusters.set_crushed(piece));
        clusters.split_as(&self.moves, model);
        clusters.yielding = self.yielding;
        clusters.replace_filters(&self.filters, breakage.time);
        // The back end needs no word of its own changes.
        clusters.edited_pieces.clear();
        clusters.edited_bonds.clear();
        clusters.take_altered();
    }
}
