//! What a scene has keyed: zones that act on bonds, and objects that follow tracks.

use serde::{Deserialize, Serialize};

use super::{
    backend::{Backend, BodyId},
    clusters::Clusters,
    damage::{Damage, Failures},
};
use crate::{
    error::Result,
    math::Motion,
    model::{Action, BondId, Model, Mortar},
};

#[derive(Serialize, Deserialize)]
pub struct Schedule {
    /// Up to when the zones have changed the bonds, and up to when they have broken them.
    changed_until: f64,
    acted_until: f64,
    /// By bond, where the structure was strengthened to stand.
    boosts: Vec<f32>,
    /// Each keyed cluster, and whether the back end has it moving.
    keyed: Vec<(BodyId, bool)>,
}

impl Schedule {
    pub fn new(model: &Model, clusters: &mut Clusters) -> Self {
        let keyed = clusters
            .ids()
            .into_iter()
            .filter(|&id| clusters.get(id).keyed);
        let mut schedule = Self {
            changed_until: f64::MIN,
            acted_until: f64::MIN,
            boosts: Vec::new(),
            keyed: keyed.map(|id| (id, false)).collect(),
        };
        schedule.change_bonds(0.0, model, clusters);
        schedule
    }

    /// Multiplies the strengths of some bonds for good.
    pub fn strengthen(
        &mut self,
        factors: &[(BondId, f32)],
        model: &Model,
        clusters: &mut Clusters,
    ) {
        self.boosts.resize(model.bonds.len(), 1.0);
        for &(bond, factor) in factors {
            self.boosts[bond as usize] *= factor;
            clusters.set_mortar(model, bond, self.mortar(model, bond, self.changed_until));
        }
    }

    pub fn before_step(
        &mut self,
        step: f64,
        damage: &mut Damage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        // A key on a step's boundary belongs to that step, whatever rounding says.
        let time = damage.time + 1e-6 * step;
        self.change_bonds(time, damage.model, damage.clusters);
        let failures = self.take_failures(time, damage.model, damage.clusters);
        damage.apply(&failures, backend)?;
        let mut bodies = Vec::new();
        for (id, was_moving) in &mut self.keyed {
            let Some(motion) = keyed_motion(damage.model, damage.clusters, *id, damage.time, step)
            else {
                continue;
            };
            let is_moving = motion.is_moving();
            if std::mem::replace(was_moving, is_moving) || is_moving {
                bodies.push(damage.clusters.body(*id, motion));
            }
        }
        backend.update_bodies(&bodies)
    }

    fn change_bonds(&mut self, time: f64, model: &Model, clusters: &mut Clusters) {
        let earlier = std::mem::replace(&mut self.changed_until, time);
        let zones = model
            .zones
            .iter()
            .filter(|zone| !zone.parameters.is_empty() && zone.acts_within(earlier, time));
        for &bond in zones.flat_map(|zone| &zone.bonds) {
            clusters.set_mortar(model, bond, self.mortar(model, bond, time));
        }
    }

    fn mortar(&self, model: &Model, id: BondId, time: f64) -> Mortar {
        let bond = &model.bonds[id as usize];
        let (mut mortar, mut factor) = (
            bond.mortar,
            self.boosts.get(id as usize).copied().unwrap_or(1.0),
        );
        for zone in model
            .zones
            .iter()
            .filter(|zone| zone.bonds.binary_search(&id).is_ok())
        {
            let Some(time) = zone.clock(time, bond.centre) else {
                continue;
            };
            for (parameter, value) in &zone.parameters {
                match mortar.field(*parameter) {
                    Some(field) => *field = value.at(time, bond.centre, f64::from(*field)) as f32,
                    None => factor *= value.at(time, bond.centre, 1.0) as f32,
                }
            }
        }
        mortar.strengthened(factor)
    }

    /// What a zone cuts, it cuts through the reinforcement too.
    fn take_failures(&mut self, time: f64, model: &Model, clusters: &mut Clusters) -> Failures {
        let (earlier, mut failures) = (
            std::mem::replace(&mut self.acted_until, time),
            Failures::default(),
        );
        for zone in model
            .zones
            .iter()
            .filter(|zone| zone.acts_within(earlier, time))
        {
            let is_due =
                |place| zone.clock(earlier, place).is_none() && zone.clock(time, place).is_some();
            match &zone.action {
                Some(Action::Remove) => failures.bonds.extend(
                    zone.bonds
                        .iter()
                        .filter(|&&id| is_due(model.bonds[id as usize].centre)),
                ),
                Some(Action::Crush(pieces)) => failures.crushed.extend(
                    pieces
                        .iter()
                        .filter(|&&id| is_due(model.piece(id).mass.centre)),
                ),
                None => {}
            }
        }
        for &bond in &failures.bonds {
            clusters.set_mortar(
                model,
                bond,
                Mortar {
                    reinforcement: 0.0,
                    ..clusters.mortar(bond)
                },
            );
        }
        failures
    }
}

/// `None` for a cluster that follows no track.
pub fn keyed_motion(
    model: &Model,
    clusters: &Clusters,
    id: BodyId,
    time: f64,
    step: f64,
) -> Option<Motion> {
    let cluster = Some(clusters.get(id)).filter(|cluster| cluster.keyed)?;
    Some(
        model
            .track_of(cluster.pieces[0])?
            .motion(cluster.mass.centre, time, step),
    )
}
