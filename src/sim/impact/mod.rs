//! Breaking under blows, for both back ends. `docs/breaking.md` explains the method.
//!
//! `islands` finds the bodies that the coming step's blows involve. `lattice` follows the stress waves
//! through them for the length of that step, and `write_back` gives the parts their momentum. For a large
//! model the GPU back end does all three itself.

mod blows;
mod contact_law;
mod contact_table;
mod crushing;
mod domains;
mod islands;
mod joint_blows;
mod lattice;
mod links;
mod network;
mod nodes;
mod outcome;
mod parameters;
mod parts;
mod places;
mod posed;
mod preload;
mod state;
#[cfg(test)]
mod twins;
mod write_back;

use rayon::prelude::*;

use self::{
    islands::Island, outcome::Outcome, parameters::LatticeParameters, places::Places,
    write_back::WriteBack,
};
use super::{
    RigidSolver, Settings,
    direct::activate_struck,
    rigid::Contact,
    rules::breaking::MIN_TIME_STEPS,
    solve::{joints::Joints, stops::JointStops},
    split::{breakage::Breakage, clusters::Clusters},
    stress::StressSolver,
};
use crate::{
    base::error::Result,
    model::{Lineage, Model},
};
pub use state::ImpactState;

/// Work on fewer pieces, bonds or contacts is not worth a thread.
const ITEMS_PER_TASK: usize = 512;

pub struct ImpactSolver {
    parameters: LatticeParameters,
    places: Places,
    stops: JointStops,
    settings: Settings,
    /// Whether any piece is held until an impact activates it.
    pub can_activate: bool,
}

/// All that a solve reads.
#[derive(Clone, Copy)]
pub struct ImpactContext<'a> {
    pub model: &'a Model,
    pub parameters: &'a LatticeParameters,
    pub stops: &'a JointStops,
    pub settings: &'a Settings,
    pub clusters: &'a Clusters,
    state: &'a ImpactState,
    pub sustained: &'a StressSolver,
}

impl ImpactSolver {
    pub fn new(model: &Model, clusters: &Clusters, settings: Settings) -> Self {
        Self {
            parameters: LatticeParameters::new(model, clusters),
            places: Places::new(model),
            stops: JointStops::new(model, clusters),
            settings,
            can_activate: (model.direction.controls.iter())
                .any(|control| control.impulse.is_some()),
        }
    }

    /// Weakens the bonds between new fragments by the root of the share of their stiffness that the lattice keeps. They
    /// then break at the same elastic energy. Otherwise small fragments would stretch them far, and be catapulted.
    pub fn weaken_soft_bonds(&self, model: &Model, made: &Lineage, clusters: &mut Clusters) {
        for own in made.bonds.iter().filter(|own| own.parent.is_none()) {
            let bond = &model.bonds[own.id];
            let step = (self.parameters.time_step(model.piece(bond.piece).object))
                .min(self.settings.step as f32 / MIN_TIME_STEPS);
            let shares = bond
                .pieces()
                .map(|id| self.parameters.stable_share(id, step));
            let factor = shares.fold(1.0, f32::min).sqrt();
            clusters.set_bond_material(model, own.id, bond.material.notched(factor));
        }
    }

    /// Takes the coming step's blows on clusters, and breaks what cannot bear them.
    pub fn break_on_impact(
        &self,
        state: &mut ImpactState,
        sustained: &StressSolver,
        joints: &mut Joints,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let (blows, stops) = match self.blows_after_activation(breakage, rigid)? {
            Some(blows) => (blows, self.stop_contacts(joints, breakage, rigid)?),
            None => Default::default(),
        };
        let context = self.context(breakage.model, state, sustained, breakage.clusters);
        let solved = self.solve(&context, context.islands(blows, stops, rigid)?);
        let mut write_back = WriteBack::new(state, breakage, self);
        if !solved.is_empty() {
            // The write-back has many short parallel loops, so it runs inside the pool too.
            let all = solved.iter();
            rayon::scope(|_| all.for_each(|(island, outcome)| write_back.add(island, outcome)));
        }
        write_back.finish(joints, rigid)
    }

    /// Activates the held pieces that are struck, and returns `RigidSolver::blows`.
    fn blows_after_activation(
        &self,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Option<Vec<Contact>>> {
        let Some(blows) = rigid.blows()? else {
            return Ok(None);
        };
        let impacts =
            (blows.iter().copied()).filter(|blow| blow.closing_speed > self.settings.impact_speed);
        Ok(Some(match activate_struck(impacts, breakage, rigid)? {
            true => rigid.blows()?.unwrap_or_default(),
            false => blows,
        }))
    }

    fn stop_contacts(
        &self,
        joints: &Joints,
        breakage: &Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Vec<Contact>> {
        (self.stops).contacts(
            (joints, breakage.time),
            breakage.model,
            breakage.clusters,
            rigid,
        )
    }

    pub fn context<'a>(
        &'a self,
        model: &'a Model,
        state: &'a ImpactState,
        sustained: &'a StressSolver,
        clusters: &'a Clusters,
    ) -> ImpactContext<'a> {
        ImpactContext {
            model,
            parameters: &self.parameters,
            stops: &self.stops,
            settings: &self.settings,
            clusters,
            state,
            sustained,
        }
    }

    fn solve(&self, context: &ImpactContext, islands: Vec<Island>) -> Vec<(Island, Outcome)> {
        let solve = |island| {
            let outcome = lattice::solve(context, &self.places, &island);
            (island, outcome)
        };
        // From outside the pool, each time step would have to wake a worker and sleep until it is done.
        match islands.is_empty() {
            true => Vec::new(),
            false => rayon::scope(|_| islands.into_par_iter().with_max_len(1).map(solve).collect()),
        }
    }
}

/// `f` of each item, in order, on as many threads as that is worth.
fn mapped<T: Sync, U: Send>(items: &[T], f: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    items
        .par_iter()
        .with_min_len(ITEMS_PER_TASK)
        .map(f)
        .collect()
}

/// `Vec::retain`, with the tests in parallel.
fn retain<T: Sync>(items: &mut Vec<T>, is_kept: impl Fn(&T) -> bool + Sync + Send) {
    let mut kept = mapped(items, is_kept).into_iter();
    items.retain(|_| kept.next() == Some(true));
}
