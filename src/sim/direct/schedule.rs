//! What zones do to bonds as time goes by.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    model::{BondId, BondMaterial, Lineage, Model, ZoneAction},
    sim::split::{breakage::Failures, clusters::Clusters},
};

#[derive(Serialize, Deserialize)]
pub struct ZoneSchedule {
    /// The times up to which the zones have changed the bonds, and up to which they have broken
    /// them.
    changed_until: f64,
    acted_until: f64,
    /// Each bond's factor on its strengths, where the structure was strengthened to stand.
    strength_factors: Vec<f32>,
}

impl ZoneSchedule {
    pub fn new(model: &Model, clusters: &mut Clusters) -> Self {
        let mut schedule = Self {
            changed_until: f64::MIN,
            acted_until: f64::MIN,
            strength_factors: Vec::new(),
        };
        schedule.change_bonds(0.0, model, clusters);
        for &bond in model.bond_edits.keys() {
            clusters.set_bond_material(model, bond, schedule.bond_material(model, bond, 0.0));
        }
        schedule
    }

    pub fn inherit(&mut self, made: &Lineage) {
        if self.strength_factors.is_empty() {
            return;
        }
        for own in &made.bonds {
            self.strength_factors[own.id] = own.parent.map_or(1.0, |id| self.strength_factors[id]);
        }
    }

    /// Multiplies the strengths of some bonds for good.
    pub fn strengthen(
        &mut self,
        factors: &[(BondId, f32)],
        model: &Model,
        clusters: &mut Clusters,
    ) {
        self.strength_factors.resize(model.bonds.len(), 1.0);
        for &(bond, factor) in factors {
            self.strength_factors[bond] *= factor;
            clusters.set_bond_material(
                model,
                bond,
                self.bond_material(model, bond, self.changed_until),
            );
        }
    }

    /// Changes the bonds' materials for a step from `time`, and returns what the zones break in it.
    pub fn advance(
        &mut self,
        [time, step]: [f64; 2],
        model: &Model,
        clusters: &mut Clusters,
    ) -> Failures {
        // A key on a step's boundary belongs to that step, whatever rounding says.
        let time = time + 1e-6 * step;
        self.change_bonds(time.max(0.0), model, clusters);
        self.take_failures(time, model, clusters)
    }

    fn change_bonds(&mut self, time: f64, model: &Model, clusters: &mut Clusters) {
        let earlier = std::mem::replace(&mut self.changed_until, time);
        let zones = model
            .zones
            .iter()
            .filter(|zone| !zone.parameters.is_empty() && zone.acts_within(earlier, time));
        // A bond takes all its zones into account at once, so it is visited once.
        let mut visited = HashSet::new();
        for &bond in zones
            .flat_map(|zone| &zone.bonds)
            .filter(|&&bond| visited.insert(bond))
        {
            clusters.set_bond_material(model, bond, self.bond_material(model, bond, time));
        }
    }

    fn bond_material(&self, model: &Model, id: BondId, time: f64) -> BondMaterial {
        model.bond_material_at(
            id,
            time,
            self.strength_factors
                .get(id.index())
                .copied()
                .unwrap_or(1.0),
        )
    }

    /// What a zone cuts, it cuts through the reinforcement too.
    fn take_failures(&mut self, time: f64, model: &Model, clusters: &mut Clusters) -> Failures {
        let (earlier, mut failures) = (
            std::mem::replace(&mut self.acted_until, time),
            Failures {
                is_blast: true,
                ..Failures::default()
            },
        );
        for zone in model
            .zones
            .iter()
            .filter(|zone| zone.acts_within(earlier, time))
        {
            let is_due = |place| {
                zone.local_time(earlier, place).is_none() && zone.local_time(time, place).is_some()
            };
            match &zone.action {
                Some(ZoneAction::Remove) => failures.bonds.extend(
                    zone.bonds
                        .iter()
                        .filter(|&&id| is_due(model.bonds[id].centre)),
                ),
                Some(ZoneAction::Crush(pieces)) => failures.crushed.extend(
                    pieces
                        .iter()
                        .filter(|&&id| is_due(model.piece(id).mass.centre)),
                ),
                None => {}
            }
        }
        for &bond in &failures.bonds {
            clusters.set_bond_material(
                model,
                bond,
                BondMaterial {
                    reinforcement: 0.0,
                    ..clusters.bond_material(bond)
                },
            );
        }
        failures
    }
}
