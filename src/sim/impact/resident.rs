//! The host's part where the back end breaks the bonds itself: it sends its edits, and repeats in its own
//! clusters what has happened.

use super::{
    ImpactContext, ImpactSolver, ImpactState,
    joint_blows::{JointBlows, StopOutcome},
};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, PieceId, frame::Break},
    sim::{
        backend::{Backend, Contact},
        direct::ExternalLoads,
        solve::joints::Joints,
        split::breakage::Breakage,
        split::clusters::Clusters,
        stress::{Loads, StressSolver},
    },
};

/// A back end that holds the bonds, their loads and their ringing.
pub trait ResidentLattice {
    /// Brings the back end's pieces and bonds up to date with `context`.
    fn put_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()>;

    /// Cuts the bonds that cannot bear their load. Their clusters stay whole until `split` or `take_blows`.
    fn break_under_load(
        &mut self,
        loads: &ExternalLoads,
        steps: u64,
        context: &ImpactContext,
    ) -> Result<()>;

    fn split(&mut self, context: &ImpactContext) -> Result<BlowEvents>;

    /// Whether every body is known to be asleep or motionless.
    fn is_at_rest(&self) -> bool;

    /// Follows the coming step's blows, splits what they break, and gives the bodies their new motions.
    fn take_blows(&mut self, stops: &[Contact], context: &ImpactContext) -> Result<BlowEvents>;

    /// Adds the joints' loads to what `Wanted::load_sample` has begun.
    fn finish_sample(&mut self, index: usize, of_joints: &Loads) -> Result<()>;

    #[cfg(test)]
    fn compute(
        &mut self,
    ) -> (
        &mut crate::gpu::Compute,
        &mut crate::sim::gpu::impact::ImpactState,
    );
}

/// What the host has changed since the last step. No id comes twice.
pub struct Edits {
    pub pieces: Vec<PieceId>,
    pub bonds: Vec<BondId>,
    pub clusters: Vec<BodyId>,
}

#[derive(Default)]
pub struct BlowEvents {
    /// In order of their times, which count from the start of the step.
    pub breaks: Vec<Break>,
    pub crushed: Vec<PieceId>,
    /// The bodies that pieces are now in, in order of piece. It has at least those that have changed.
    pub moves: Vec<(PieceId, BodyId)>,
    /// `Clusters::yielding`
    pub yielding: Vec<BodyId>,
    pub stops: Vec<StopOutcome>,
}

const IS_RESIDENT: &str = "the caller has found a resident lattice";

impl ImpactSolver<'_> {
    pub fn break_under_load_in_backend(
        &self,
        (state, sustained): (&ImpactState, &StressSolver),
        loads: &ExternalLoads,
        steps: u64,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let edits = self.take_edits(breakage.clusters);
        let context = self.context(state, sustained, breakage.clusters);
        let lattice = backend.resident_lattice().expect(IS_RESIDENT);
        lattice.put_edits(&edits, &context)?;
        lattice.break_under_load(loads, steps, &context)?;
        // Bursts and activation work on the parts, and come before the blows.
        if loads.is_sudden || self.can_activate {
            lattice.split(&context)?.apply(breakage);
        }
        Ok(())
    }

    fn take_edits(&self, clusters: &mut Clusters) -> Edits {
        Edits {
            pieces: clusters.edited_pieces.take(self.model.pieces.len()),
            bonds: clusters.edited_bonds.take(self.model.bonds.len()),
            clusters: clusters.take_altered().into_iter().collect(),
        }
    }

    pub(super) fn break_in_backend(
        &self,
        state: &ImpactState,
        sustained: &StressSolver,
        joints: &mut Joints,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        if self.can_activate {
            self.blows_after_activation(breakage, backend)?;
        }
        let stops = match backend.resident_lattice().expect(IS_RESIDENT).is_at_rest() {
            true => Vec::new(),
            false => self.stop_contacts(joints, breakage, backend)?,
        };
        let edits = self.take_edits(breakage.clusters);
        let context = self.context(state, sustained, breakage.clusters);
        let lattice = backend.resident_lattice().expect(IS_RESIDENT);
        lattice.put_edits(&edits, &context)?;
        let mut events = lattice.take_blows(&stops, &context)?;

        let mut blows = JointBlows::new(self);
        (events.stops.iter()).for_each(|own| blows.add(&stops[own.index], own));
        joints.set_blows(blows.finish());
        breakage.clusters.yielding = std::mem::take(&mut events.yielding);
        events.apply(breakage);
        Ok(())
    }
}

impl BlowEvents {
    fn apply(self, breakage: &mut Breakage) {
        let (model, clusters) = (breakage.model, &mut *breakage.clusters);
        for mut event in self.breaks {
            clusters.break_bond(model, event.bond);
            event.time += breakage.time;
            breakage.breaks.push(event);
        }
        (self.crushed.iter()).for_each(|&piece| clusters.set_crushed(piece));
        clusters.split_as(&self.moves, model);
        // The back end needs no word of its own changes.
        clusters.edited_pieces.clear();
        clusters.edited_bonds.clear();
        clusters.take_altered();
    }
}
