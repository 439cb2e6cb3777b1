//! The host's part where the back end follows the blows itself: it sends its edits, and repeats in its own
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
        solve::joints::Joints,
        split::breakage::Breakage,
        stress::StressSolver,
    },
};

/// A back end that holds the bonds and their ringing.
pub trait ResidentLattice {
    /// Brings the back end's pieces and bonds up to date with `context`.
    fn put_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()>;

    /// Whether every body is known to be asleep or motionless.
    fn is_at_rest(&self) -> bool;

    /// Follows the coming step's blows, splits what they break, and gives the bodies their new motions.
    fn take_blows(&mut self, stops: &[Contact], context: &ImpactContext) -> Result<BlowEvents>;

    /// The buffers, the number of the last step, and whether anything rings.
    #[cfg(test)]
    fn compute(&mut self) -> (&mut crate::gpu::Compute, &mut u32, &mut bool);
}

/// What the host has changed since the last step. No id comes twice.
pub struct Edits {
    pub pieces: Vec<PieceId>,
    pub bonds: Vec<BondId>,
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

impl ImpactSolver<'_> {
    pub(super) fn break_in_backend(
        &self,
        state: &ImpactState,
        sustained: &mut StressSolver,
        joints: &mut Joints,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        const IS_RESIDENT: &str = "the caller has found a resident lattice";
        if self.can_activate {
            self.blows_after_activation(breakage, backend)?;
        }
        let stops = match backend.resident_lattice().expect(IS_RESIDENT).is_at_rest() {
            true => Vec::new(),
            false => self.stop_contacts(joints, breakage, backend)?,
        };
        let (model, clusters) = (self.model, &mut *breakage.clusters);
        clusters.edited_pieces.append(&mut sustained.solved_pieces);
        let edits = Edits {
            pieces: clusters.edited_pieces.take(model.pieces.len()),
            bonds: clusters.edited_bonds.take(model.bonds.len()),
        };
        let context = self.context(state, sustained, clusters);
        let lattice = backend.resident_lattice().expect(IS_RESIDENT);
        lattice.put_edits(&edits, &context)?;
        let events = lattice.take_blows(&stops, &context)?;

        let mut blows = JointBlows::new(self);
        (events.stops.iter()).for_each(|own| blows.add(&stops[own.index], own));
        joints.set_blows(blows.finish());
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
        clusters.yielding = self.yielding;
        // The back end needs no word of its own changes.
        clusters.edited_pieces.clear();
        clusters.edited_bonds.clear();
    }
}
