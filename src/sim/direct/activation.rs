//! From keys to the simulation: at a time, by a region, or on a blow.

use std::collections::{BTreeMap, BTreeSet};

use super::{Director, Keys};
use crate::{
    base::{error::Result, math::Motion},
    model::{Model, PieceId},
    sim::{
        backend::{Backend, Contact},
        momentum::{Momentum, turned},
        split::{
            breakage::Damage,
            clusters::{Cluster, Motions, Pin},
        },
    },
};

impl Director {
    pub(super) fn release_due(
        &mut self,
        keys: Keys,
        damage: &mut Damage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let (model, clusters) = (damage.model, &*damage.clusters);
        let mut known = BTreeMap::new();
        // Keys often end just where they hand over, so it keeps the velocity that it came with.
        let step = if keys.time > 0.5 * keys.step {
            -keys.step
        } else {
            keys.step
        };
        let mut motion = |piece: PieceId| -> Motion {
            let cluster = clusters.of_piece(piece);
            let keyed = || {
                Keys { step, ..keys }
                    .motion(cluster)
                    .unwrap_or(cluster.at_rest())
            };
            *known.entry(clusters.id_of(piece)).or_insert_with(keyed)
        };
        let is_held = |piece: PieceId| clusters.pin(piece) == Pin::Held;
        let is_due =
            |piece: &mut PieceId| model.cue(*piece).time <= Some(keys.time + 1e-6 * keys.step);
        let mut due = Vec::from_iter(std::iter::from_fn(|| self.timed.pop_if(is_due)));
        due.retain(|&piece| is_held(piece) || model.cue(piece).unborn);
        if keys.time >= 0.0 && !self.waiting.is_empty() {
            let regions = Vec::from_iter(
                model
                    .direction
                    .regions
                    .iter()
                    .map(|region| region.at(keys.time)),
            );
            self.waiting.retain(|&piece| is_held(piece));
            due.extend(self.waiting.iter().filter(|&&piece| {
                let arm = model.piece(piece).mass.centre - clusters.of_piece(piece).mass.centre;
                let place = motion(piece).of_part(arm).position;
                model
                    .cue(piece)
                    .region
                    .is_some_and(|region| regions[region as usize](place))
            }));
        }
        let motions = due
            .iter()
            .map(|&piece| (clusters.id_of(piece), motion(piece)))
            .collect();
        release(&due.into_iter().collect(), motions, damage, backend)
    }

    /// For a start from a cached frame: these have been handed over already.
    pub fn skip_to(&mut self, time: f64, model: &Model) {
        self.timed
            .retain(|&piece| !model.cue(piece).unborn || model.cue(piece).time >= Some(time));
    }
}

/// Hands over what the coming step will hit too hard. Returns whether there was any.
pub fn release_struck(
    impacts: &[Contact],
    damage: &mut Damage,
    backend: &mut dyn Backend,
) -> Result<bool> {
    let (model, clusters) = (damage.model, &*damage.clusters);
    let threshold = |piece: PieceId| {
        model
            .cue(piece)
            .impulse
            .filter(|_| clusters.pin(piece) == Pin::Held)
    };
    let impacts = Vec::from_iter(
        impacts
            .iter()
            .filter(|impact| impact.pieces().any(|piece| threshold(piece).is_some())),
    );
    let bodies = impacts
        .iter()
        .flat_map(|impact| impact.pieces())
        .map(|piece| clusters.id_of(piece));
    let mut motions = clusters.motions(bodies, backend)?;
    let (mut freed, mut riders, mut whole) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for impact in impacts {
        let loose = impact
            .pieces()
            .find(|&piece| !clusters.of_piece(piece).fixed);
        for piece in impact.pieces() {
            // Of two bodies that nothing can stop, it is the held one that would have to give.
            let (yielding, is_rider) = (loose.unwrap_or(piece), model.cue(piece).replayed);
            let motion = &motions[&clusters.id_of(yielding)];
            let impulse = impulse(impact, clusters.of_piece(yielding), motion, model);
            if threshold(piece).is_none_or(|threshold| impulse <= threshold) {
                continue;
            }
            if !is_rider {
                whole.insert(clusters.id_of(piece));
            } else if loose.is_some() {
                riders.insert(piece);
            }
        }
    }
    let pieces = whole.iter().flat_map(|&id| &clusters.get(id).pieces);
    freed.extend(
        pieces.filter(|&&piece| clusters.pin(piece) == Pin::Held && !model.cue(piece).replayed),
    );
    freed.extend(&riders);
    whole.extend(riders.iter().map(|&piece| clusters.id_of(piece)));
    motions.retain(|id, _| whole.contains(id));
    for bond in Vec::from_iter(riders.iter().flat_map(|&piece| clusters.whole_bonds(piece))) {
        damage.sever(bond, &motions, 0.0, None);
    }
    release(&freed, motions, damage, backend)?;
    // They interlock with what they rode on, which cannot give.
    riders.iter().for_each(|&piece| damage.give_way(piece));
    let riders = damage.clusters.motions(
        riders.iter().map(|&piece| damage.clusters.id_of(piece)),
        backend,
    )?;
    damage.send_motions(riders, backend)?;
    Ok(!freed.is_empty())
}

/// What it takes to make a cluster rebound from something that does not give.
fn impulse(impact: &Contact, cluster: &Cluster, motion: &Motion, model: &Model) -> f64 {
    let lever = (impact.point - motion.position).cross(impact.normal);
    let turning = turned(cluster.mass.inertia, motion.rotation).inverse() * lever;
    let other = impact
        .other
        .map(|piece| model.piece(piece).material)
        .or(model.ground);
    let restitution =
        (model.material_of(impact.piece).restitution).midpoint(other.map_or(0.0, |material| {
            model.materials[material as usize].restitution
        }));
    (1.0 + restitution) * impact.closing_speed / (cluster.mass.mass.recip() + lever.dot(turning))
}

/// `motions` has the clusters of these pieces. The velocities that the scene gives them are added.
fn release(
    pieces: &BTreeSet<PieceId>,
    motions: Motions,
    damage: &mut Damage,
    backend: &mut dyn Backend,
) -> Result<()> {
    let model = damage.model;
    pieces
        .iter()
        .for_each(|&piece| damage.clusters.set_pin(piece, Pin::Free));
    let thrown = |cluster: &Cluster, motion: Motion| {
        let mut momentum = Momentum::about(cluster.mass.centre);
        let is_thrown =
            |id: &&PieceId| !cluster.fixed && pieces.contains(id) && !model.cue(**id).replayed;
        for piece in cluster
            .pieces
            .iter()
            .filter(is_thrown)
            .map(|&id| model.piece(id))
        {
            momentum.add_piece(piece);
        }
        let own = momentum.added_to(cluster.at_rest(), &cluster.mass);
        Motion {
            velocity: motion.velocity + own.velocity,
            spin: motion.spin + own.spin,
            ..motion
        }
    };
    damage.remake(motions, thrown, backend)
}
