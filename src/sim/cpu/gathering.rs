//! The one pass over all contacts after a step, for the pieces' impulses and all else that needs one.

use rapier3d::prelude::{ColliderHandle, ContactManifold, ContactPair, RigidBodyHandle, Vector};
use rayon::prelude::*;

use super::{CpuBackend, impulses::normal_impulse, pinching};
use crate::model::{BodyId, PieceId};

const BATCH: usize = 1024;
/// Following a body's pairs costs this many times more than passing them in order.
const SCATTERED_COST: usize = 8;

#[derive(Default)]
struct Gathered {
    impulses: Vec<(PieceId, f32)>,
    bearing_down: Vec<BodyId>,
    /// Bodies with their corrected velocities.
    bounces: Vec<(BodyId, Vector)>,
}

/// What the pass must know of a body, in little memory. Both are zero if it is fixed or asleep.
#[derive(Clone, Copy, Default)]
struct Mover {
    id: BodyId,
    mass: f32,
}

impl CpuBackend {
    pub(super) fn gather_impulses(&mut self) {
        let batches = self.gather_batches();
        let (state, mut bounces) = (&mut self.state, Vec::new());
        state.bearing_down.clear();
        for batch in batches {
            state.bearing_down.extend(batch.bearing_down);
            bounces.extend(batch.bounces);
            for (piece, impulse) in batch.impulses {
                let [max, total] = &mut state.impulses[piece];
                *max = max.max(impulse);
                *total += impulse;
            }
        }
        state.bearing_down.sort_unstable();
        state.bearing_down.dedup();
        for (id, velocity) in bounces.into_iter().rev() {
            state.world.bodies[state.slots[id].handle].set_linvel(velocity, false);
        }
    }

    fn gather_batches(&self) -> Vec<Gathered> {
        let state = &self.state;
        let mut awake = state.awake_bodies();
        awake.retain(|&id| !state.slots[id].body.immovable);
        if awake.is_empty() {
            return Vec::new();
        }
        let mut movers = vec![Mover::default(); state.world.bodies.len()];
        for &id in &awake {
            let slot = &state.slots[id];
            let mass = (slot.body.mass.mass / self.units.mass) as f32;
            movers[place(slot.handle)] = Mover { id, mass };
        }
        if awake.len() * SCATTERED_COST > state.slots.len() {
            let all = state
                .world
                .narrow_phase
                .contact_graph()
                .raw_graph()
                .raw_edges();
            let batches = all.par_chunks(BATCH);
            return (batches
                .map(|edges| self.gather(edges.iter().map(|edge| &edge.weight), &movers)))
            .collect();
        }
        // A pair of two movers is taken from its first collider.
        let is_mover = |collider: ColliderHandle| {
            (state.world.colliders[collider].parent())
                .is_some_and(|body| movers[place(body)].mass > 0.0)
        };
        let of_bodies = |bodies: &[BodyId]| {
            let pairs = bodies.iter().flat_map(|&id| self.pairs_of(id));
            let pairs =
                pairs.filter(|&(own, pair)| own == pair.collider1 || !is_mover(pair.collider1));
            self.gather(pairs.map(|(_, pair)| pair), &movers)
        };
        awake.sort_unstable();
        awake.par_chunks(BATCH / 8).map(of_bodies).collect()
    }

    /// Each loop reads one level deeper, so that its cache misses overlap.
    fn gather<'a>(
        &self,
        pairs: impl Iterator<Item = &'a ContactPair>,
        movers: &[Mover],
    ) -> Gathered {
        let mut manifolds = Vec::with_capacity(BATCH);
        pairs.for_each(|pair| {
            manifolds.extend(pair.manifolds().iter().map(|manifold| (pair, manifold)))
        });
        let is_solved = Vec::from_iter(
            manifolds
                .iter()
                .map(|entry| !entry.1.data.solver_contacts.is_empty()),
        );
        let mut is_solved = is_solved.into_iter();
        manifolds.retain(|_| is_solved.next() == Some(true));
        let impulses = Vec::from_iter(manifolds.iter().map(|entry| normal_impulse(entry.1)));
        let mut gathered = Gathered::default();
        for ((pair, manifold), impulse) in manifolds.into_iter().zip(impulses) {
            let ends = [manifold.data.rigid_body1, manifold.data.rigid_body2]
                .map(|body| body.map_or(Mover::default(), |body| movers[place(body)]));
            if impulse > 0.0 && ends[0].mass + ends[1].mass > 0.0 {
                self.gather_one(pair, manifold, impulse, ends, &mut gathered);
            }
        }
        gathered
    }

    fn gather_one(
        &self,
        pair: &ContactPair,
        manifold: &ContactManifold,
        impulse: f32,
        ends: [Mover; 2],
        gathered: &mut Gathered,
    ) {
        let impulse = self.units.world_impulse(impulse) as f32;
        let parts = [
            (pair.collider1, manifold.subshape1),
            (pair.collider2, manifold.subshape2),
        ];
        for (side, (collider, part)) in parts.into_iter().enumerate() {
            let (own, other) = (ends[side], ends[1 - side]);
            (gathered.impulses).extend(
                self.state
                    .piece_of(collider, part)
                    .map(|piece| (piece, impulse)),
            );
            if other.mass == 0.0 {
                let bounce = self.full_bounce(own.id, manifold, side == 0);
                gathered
                    .bounces
                    .extend(bounce.map(|velocity| (own.id, velocity)));
            } else if pinching::outweighs(own.mass, other.mass) {
                gathered.bearing_down.push(own.id);
            }
        }
    }

    /// rapier takes a bounce from the speed at the start of the step, and so loses the last of the
    /// fall: 5% of the height from 1.5 m. This is the velocity with that put back.
    fn full_bounce(
        &self,
        id: BodyId,
        manifold: &ContactManifold,
        is_first: bool,
    ) -> Option<Vector> {
        let data = Some(&manifold.data).filter(|data| data.restitution > 0.0)?;
        let away = if is_first { -data.normal } else { data.normal };
        let gap = data
            .solver_contacts
            .iter()
            .map(|point| point.dist)
            .reduce(f32::min)?;
        let missed = -2.0 * self.state.world.gravity.dot(away) * gap * data.restitution.powi(2);
        let velocity = self.state.rigid_body(id).linvel();
        let speed = velocity.dot(away);
        let least = data.restitution * (self.settings.impact_speed / self.units.length) as f32;
        (gap > 0.0 && missed > 0.0 && speed > least)
            .then(|| velocity + away * ((speed * speed + missed).sqrt() - speed))
    }
}

/// Bodies are never removed, so these are dense.
fn place(body: RigidBodyHandle) -> usize {
    body.into_raw_parts().0 as usize
}
