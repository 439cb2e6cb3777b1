//! Writes the lattices' outcomes back to the rigid bodies, and keeps what still rings.

use rayon::prelude::*;

use super::{
    ITEMS_PER_TASK, ImpactSolver, ImpactState,
    islands::Island,
    joint_blows::{JointBlows, StopOutcome},
    mapped,
    outcome::{Outcome, PieceOutcome},
    parts::{Part, Parts},
    state::{ContactState, RingingBond},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{BodyId, PieceId},
    sim::{
        rigid::RigidSolver,
        rules::breaking::{ARRIVAL_UTILISATION, QUIET_UTILISATION, RINGING_SECONDS},
        solve::joints::Joints,
        spatial::{DSpatialVector, SpatialVector},
        split::breakage::Breakage,
    },
};

pub struct WriteBack<'a, 'b> {
    state: &'a mut ImpactState,
    breakage: &'a mut Breakage<'b>,
    solver: &'a ImpactSolver,
    joint_blows: JointBlows<'a>,
    /// The new motions, each with whether the body's pieces have changed.
    edits: Vec<(BodyId, Motion, bool)>,
    yielding: Vec<BodyId>,
}

impl<'a, 'b> WriteBack<'a, 'b> {
    pub fn new(
        state: &'a mut ImpactState,
        breakage: &'a mut Breakage<'b>,
        solver: &'a ImpactSolver,
    ) -> Self {
        state.ringing.clear();
        Self {
            state,
            breakage,
            solver,
            joint_blows: JointBlows::new(solver),
            edits: Vec::new(),
            yielding: Vec::new(),
        }
    }

    pub fn add(&mut self, island: &Island, outcome: &Outcome) {
        let parts = Parts::new(island, outcome, self.breakage, self.solver);
        self.keep_softening(outcome);
        self.keep_ringing(island, outcome, &parts);
        let times = self.note_impulses(island, outcome, &parts);
        self.note_joint_blows(island, outcome, &parts);
        for part in &parts.list {
            // Parts that have just left a cluster hit their sockets, which the lattice saw as cracks.
            let is_chipped = part.is_new && part.id == outcome.bodies[part.parent].0;
            if part.is_pushed || is_chipped && self.breakage.clusters.get(part.id).breakable {
                self.yielding.push(part.id);
            }
            let motion = part.moved_up(times[part.parent]);
            if part.is_new || motion != part.before {
                self.edits.push((part.id, motion, part.is_new));
            }
        }
    }

    /// Sends the edited bodies, and those that have begun or ceased to yield.
    pub fn finish(mut self, joints: &mut Joints, rigid: &mut dyn RigidSolver) -> Result<()> {
        joints.set_blows(self.joint_blows.finish());
        self.state.ringing.index(self.breakage.model.bonds.len());
        self.yielding.sort_unstable();
        self.edits.sort_by_key(|edit| edit.0);
        let clusters = &mut *self.breakage.clusters;
        let earlier = std::mem::replace(&mut clusters.yielding, self.yielding);
        let is_unsent = |id: &BodyId| {
            earlier.binary_search(id).is_ok() != clusters.yielding.binary_search(id).is_ok()
                && self.edits.binary_search_by_key(id, |edit| edit.0).is_err()
        };
        let unsent = earlier
            .iter()
            .chain(&clusters.yielding)
            .copied()
            .filter(is_unsent);
        let motions = clusters.motions(unsent, rigid)?;
        (self.edits).extend(motions.into_iter().map(|(id, motion)| (id, motion, false)));
        let bodies = mapped(&self.edits, |&(id, motion, is_new)| {
            (clusters.body(id, motion), is_new)
        });
        self.breakage.send(bodies.into_iter(), rigid)
    }

    fn keep_softening(&mut self, outcome: &Outcome) {
        for own in outcome.bonds.iter().filter(|own| own.softening > 0.0) {
            (self.state.softening).resize(self.breakage.model.bonds.len(), 0.0);
            self.state.softening[own.bond] = own.softening;
        }
    }

    /// Keeps the state of the parts that are pushed, or that ring hard enough to break yet.
    fn keep_ringing(&mut self, island: &Island, outcome: &Outcome, parts: &Parts) {
        let breakage = &*self.breakage;
        let ringing_of = |own: &PieceOutcome| {
            let index = parts
                .find(own.piece, breakage)
                .expect("every piece is in a part");
            let velocity = ringing_velocity(own, &parts.list[index], breakage);
            (
                index,
                velocity,
                own.utilisation
                    .max(velocity.linear.length() * own.utilisation_per_speed),
            )
        };
        let pieces = mapped(&outcome.pieces, ringing_of);
        let mut peaks = vec![0.0_f32; parts.list.len()];
        (pieces.iter()).for_each(|&(part, _, level)| peaks[part] = peaks[part].max(level));

        // The share of its ringing that each part keeps. Only damping between blows takes any.
        let decay = (-self.solver.settings.step as f32 / RINGING_SECONDS).exp();
        let shares = Vec::from_iter(parts.list.iter().zip(peaks).map(|(part, peak)| {
            let share = if part.is_pushed {
                Some(1.0)
            } else {
                (peak > QUIET_UTILISATION).then_some(decay)
            };
            let to_rest = part.bulk.rotation.inverse().as_quat();
            Some((
                share.filter(|_| breakage.clusters.get(part.id).breakable)?,
                to_rest,
            ))
        }));
        let kept = |piece: PieceId| shares[parts.find(piece, breakage)?];

        let contacts = outcome.contacts.par_iter().with_min_len(ITEMS_PER_TASK);
        let contacts = Vec::from_par_iter(contacts.filter_map(|own| {
            let contact = &island.contacts[own.index];
            let shares = contact.pieces().filter_map(kept).map(|entry| entry.0);
            let state = ContactState {
                force: own.force.max(0.0) * shares.reduce(f32::max)?,
                yielded: own.yielded,
            };
            (own.force > 0.0 || contact.gap <= 0.0).then_some((contact.key(), state))
        }));
        let pressing = contacts.iter().filter(|entry| entry.1.force > 0.0);
        let mut pressed =
            Vec::from_iter(pressing.flat_map(|(key, _)| [Some(key.0), key.1]).flatten());
        pressed.sort_unstable();
        let ringing = &mut self.state.ringing;
        ringing.contacts.extend(contacts);
        for (own, (part, velocity, level)) in outcome.pieces.iter().zip(pieces) {
            // A piece leaves at half the level at which it joins, so that it does not leave at once.
            if let Some((share, to_rest)) = shares[part]
                && (level > 0.5 * ARRIVAL_UTILISATION || pressed.binary_search(&own.piece).is_ok())
            {
                let velocity =
                    SpatialVector::new(to_rest * velocity.linear, to_rest * velocity.angular);
                ringing.velocities.push((own.piece, velocity * share));
            }
        }
        let bonds = outcome.bonds.par_iter().with_min_len(ITEMS_PER_TASK);
        ringing.bonds.par_extend(bonds.filter_map(|own| {
            let (share, to_rest) = kept(breakage.model.bonds[own.bond].piece)?;
            Some(RingingBond {
                bond: own.bond,
                stress: own.stress.rotated(to_rest).scaled(share),
                yielded: own.yielded.max(1.0),
            })
        }));
    }

    fn note_joint_blows(&mut self, island: &Island, outcome: &Outcome, parts: &Parts) {
        for own in &outcome.contacts {
            let stop = StopOutcome {
                impulse: own.impulse,
                force: own.force,
                is_yielding: parts.yielding_stops.contains(&own.index),
            };
            self.joint_blows.add(&island.contacts[own.index], &stop);
        }
    }

    /// Keeps the contact impulses for the frame. Returns when in the step each of the outcome's bodies
    /// was hit, as the mean over its impulses.
    fn note_impulses(&mut self, island: &Island, outcome: &Outcome, parts: &Parts) -> Vec<f64> {
        let mut sums = vec![(0.0, f64::MIN_POSITIVE); outcome.bodies.len()];
        for own in outcome.contacts.iter().filter(|own| own.impulse > 0.0) {
            let (contact, impulse) = (&island.contacts[own.index], f64::from(own.impulse));
            for piece in contact.pieces() {
                if contact.stop.is_none() {
                    self.state.impulses.push((piece, own.impulse));
                }
                if let Some(index) = parts.find(piece, self.breakage) {
                    let (moment, total) = &mut sums[parts.list[index].parent];
                    *moment += impulse * contact.time_to_touch(&self.solver.settings);
                    *total += impulse;
                }
            }
        }
        sums.into_iter()
            .map(|(moment, total)| moment / total)
            .collect()
    }
}

/// A piece's velocity against those of its part that have no nodes of their own, or against the whole
/// part if there are none.
fn ringing_velocity(own: &PieceOutcome, part: &Part, breakage: &Breakage) -> SpatialVector {
    if part.own_nodes < breakage.clusters.get(part.id).pieces.len() {
        return own.velocity;
    }
    let centre = part.centre_of(own.piece, breakage);
    let field =
        |motion: &Motion| DSpatialVector::new(motion.velocity_at(centre), motion.angular_velocity);
    (own.velocity.as_f64() + field(&part.bulk) - field(&part.after)).as_f32()
}
