//! Activation, which makes a held piece dynamic: at a time, in a region, or on an impact.

use std::collections::{BTreeMap, BTreeSet};

use super::{Director, StepInputs};
use crate::{
    base::{error::Result, math::Motion},
    model::{Model, PieceId},
    sim::{
        momentum::{Momentum, rotated_tensor},
        rigid::{Contact, RigidSolver},
        split::{
            breakage::Breakage,
            clusters::{Cluster, Motions, Pin},
        },
    },
};

impl Director {
    pub(super) fn activate_due(
        &mut self,
        inputs: StepInputs,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let (model, clusters) = (breakage.model, &*breakage.clusters);
        let mut known = BTreeMap::new();
        let step = inputs.arrival_step();
        let mut motion = |piece: PieceId| -> Motion {
            let cluster = clusters.of_piece(piece);
            let kinematic = || {
                StepInputs { dt: step, ..inputs }
                    .motion(cluster)
                    .unwrap_or(cluster.at_rest())
            };
            *known.entry(clusters.id_of(piece)).or_insert_with(kinematic)
        };
        let is_held = |piece: PieceId| clusters.pin(piece) == Pin::Held;
        let mut due = self.take_due(inputs);
        due.retain(|&piece| is_held(piece) || model.control_of(piece).spawns_later);
        if inputs.time >= 0.0 && !self.waiting.is_empty() {
            let regions = Vec::from_iter(
                model
                    .direction
                    .regions
                    .iter()
                    .map(|region| region.at(inputs.time)),
            );
            self.waiting.retain(|&piece| is_held(piece));
            due.extend(self.waiting.iter().filter(|&&piece| {
                let arm = model.piece(piece).mass.centre - clusters.of_piece(piece).mass.centre;
                let place = motion(piece).of_part(arm).position;
                model
                    .control_of(piece)
                    .region
                    .is_some_and(|region| regions[region as usize](place))
            }));
        }
        let motions = due
            .iter()
            .map(|&piece| (clusters.id_of(piece), motion(piece)))
            .collect();
        activate(&due.into_iter().collect(), motions, breakage, rigid)
    }

    /// The pieces whose time has come since the last call.
    pub(super) fn take_due(&mut self, inputs: StepInputs) -> Vec<PieceId> {
        let is_due = |piece: &mut PieceId| {
            inputs.model.control_of(*piece).time <= Some(inputs.time + 1e-6 * inputs.dt)
        };
        std::iter::from_fn(|| self.timed.pop_if(is_due)).collect()
    }

    /// Skips the pieces that were spawned before a restart from a cached frame.
    pub fn skip_to(&mut self, time: f64, model: &Model) {
        self.timed.retain(|&piece| {
            !model.control_of(piece).spawns_later || model.control_of(piece).time >= Some(time)
        });
    }
}

/// Activates the pieces that the coming step will hit too hard. Returns whether there were any.
pub fn activate_struck(
    impacts: impl Iterator<Item = Contact>,
    breakage: &mut Breakage,
    rigid: &mut dyn RigidSolver,
) -> Result<bool> {
    let (model, clusters) = (breakage.model, &*breakage.clusters);
    let threshold = |piece: PieceId| {
        model
            .control_of(piece)
            .impulse
            .filter(|_| clusters.pin(piece) == Pin::Held)
    };
    let impacts = Vec::from_iter(
        impacts.filter(|impact| impact.pieces().any(|piece| threshold(piece).is_some())),
    );
    let bodies = impacts
        .iter()
        .flat_map(|impact| impact.pieces())
        .map(|piece| clusters.id_of(piece));
    let mut motions = clusters.motions(bodies, rigid)?;
    let (mut freed, mut riders, mut whole) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for impact in &impacts {
        let dynamic = impact
            .pieces()
            .find(|&piece| !clusters.of_piece(piece).immovable);
        for piece in impact.pieces() {
            // Where both bodies are immovable, it is the held one that would have to give.
            let (yielding, is_rider) = (dynamic.unwrap_or(piece), model.control_of(piece).replayed);
            let motion = &motions[&clusters.id_of(yielding)];
            let impulse = rebound_impulse(impact, clusters.of_piece(yielding), motion, model);
            if threshold(piece).is_none_or(|threshold| impulse <= threshold) {
                continue;
            }
            if !is_rider {
                whole.insert(clusters.id_of(piece));
            } else if dynamic.is_some() {
                riders.insert(piece);
            }
        }
    }
    let pieces = whole.iter().flat_map(|&id| &clusters.get(id).pieces);
    freed.extend(
        pieces.filter(|&&piece| {
            clusters.pin(piece) == Pin::Held && !model.control_of(piece).replayed
        }),
    );
    freed.extend(&riders);
    whole.extend(riders.iter().map(|&piece| clusters.id_of(piece)));
    motions.retain(|id, _| whole.contains(id));
    for bond in Vec::from_iter(
        riders
            .iter()
            .flat_map(|&piece| clusters.intact_bonds(piece)),
    ) {
        breakage.break_bond(bond, &motions, 0.0, None);
    }
    activate(&freed, motions, breakage, rigid)?;
    // Riders interlock with the kinematic body that they rode on, which cannot give.
    riders
        .iter()
        .for_each(|&piece| breakage.filter_socket(piece, None));
    let riders = breakage.clusters.motions(
        riders.iter().map(|&piece| breakage.clusters.id_of(piece)),
        rigid,
    )?;
    breakage.send_motions(riders, rigid)?;
    Ok(!freed.is_empty())
}

/// The impulse that makes a cluster rebound from something immovable.
fn rebound_impulse(impact: &Contact, cluster: &Cluster, motion: &Motion, model: &Model) -> f64 {
    let lever = (impact.point - motion.position).cross(impact.normal);
    let rotational = rotated_tensor(cluster.mass.inertia, motion.rotation).inverse() * lever;
    let other = impact
        .other
        .map(|piece| model.piece(piece).material)
        .or(model.ground);
    let restitution =
        (model.material_of(impact.piece).restitution).midpoint(other.map_or(0.0, |material| {
            model.materials[material as usize].restitution
        }));
    (1.0 + restitution) * impact.closing_speed / (cluster.mass.mass.recip() + lever.dot(rotational))
}

/// Makes pieces dynamic, and adds the velocities that the scene gives them. `motions` has their
/// clusters.
fn activate(
    pieces: &BTreeSet<PieceId>,
    motions: Motions,
    breakage: &mut Breakage,
    rigid: &mut dyn RigidSolver,
) -> Result<()> {
    let model = breakage.model;
    pieces
        .iter()
        .for_each(|&piece| breakage.clusters.set_pin(piece, Pin::Free));
    let thrown = |cluster: &Cluster, motion: Motion| {
        let mut momentum = Momentum::about(cluster.mass.centre);
        let is_thrown = |id: &&PieceId| {
            !cluster.immovable && pieces.contains(id) && !model.control_of(**id).replayed
        };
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
            angular_velocity: motion.angular_velocity + own.angular_velocity,
            ..motion
        }
    };
    breakage.remake(motions, thrown, rigid)
}
