//! Breaking on impact, for both back ends. `docs/breaking.md` explains the method.

mod budget;
mod collision_filter;
mod islands;
mod lattice;
mod links;
mod parameters;
mod write_back;

use rayon::prelude::*;

use super::{
    Backend, Settings,
    direct::activate_struck,
    split::{breakage::Breakage, clusters::Clusters},
};
use crate::{
    base::error::Result,
    model::{BodyId, Model},
};
pub use budget::WorkBudgets;
use collision_filter::SocketFilter;
use parameters::LatticeParameters;
use write_back::WriteBack;

/// The parts of a break are checked for further impacts in up to this many rounds per step. Each
/// round costs the back end a collision pass.
const MAX_ROUNDS: usize = 4;
/// After rounds with this many contacts the rest waits for the next step. In so large a crash no
/// single part's path can be seen.
const MAX_CONTACTS_TO_REPEAT: usize = 2000;
/// A larger part waits for the next step, except where a smaller one hits it.
const MAX_PIECES_TO_REPEAT: usize = 1000;

pub struct ImpactSolver<'m> {
    model: &'m Model,
    parameters: LatticeParameters,
    socket_filter: SocketFilter<'m>,
    settings: Settings,
}

/// All that a solve reads.
#[derive(Clone, Copy)]
struct ImpactContext<'a> {
    model: &'a Model,
    parameters: &'a LatticeParameters,
    clusters: &'a Clusters,
    step: f64,
    impact_speed: f64,
}

impl<'m> ImpactSolver<'m> {
    pub fn new(model: &'m Model, clusters: &Clusters, settings: Settings) -> Self {
        Self {
            model,
            parameters: LatticeParameters::new(model, clusters),
            socket_filter: SocketFilter::new(model, settings.step),
            settings,
        }
    }

    /// Breaks what the coming step is about to hit. `active` has the last step's active bodies.
    pub fn break_on_impact(
        &self,
        active: &[BodyId],
        budgets: &mut WorkBudgets,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        (self.socket_filter).unfilter_clear(breakage.time, active, breakage.clusters, backend)?;
        if backend.is_at_rest()? {
            return Ok(());
        }
        let mut edited: Vec<BodyId> = Vec::new();
        let mut contacts = 0;
        budgets.begin_step(breakage.clusters);
        for round in 0..MAX_ROUNDS {
            let mut impacts = backend.impacts((round > 0).then_some(&edited))?;
            if round == 0 && activate_struck(&impacts, breakage, backend)? {
                impacts = backend.impacts(None)?;
            }
            self.socket_filter
                .filter_leaving(&mut impacts, breakage.clusters, backend)?;
            let context = self.context(breakage.clusters);
            if round > 0 {
                let is_edited = |body| edited.binary_search(&body).is_ok();
                impacts.retain(|impact| context.moving_bodies(impact).any(is_edited));
            }
            let islands = context.islands(impacts, backend)?;
            let budget = |island| budgets.available(context.largest_in(island));
            let solve = |island| lattice::solve(&context, island, budget(island));
            let outcomes: Vec<_> = islands.par_iter().map(solve).collect();
            for (island, outcome) in islands.iter().zip(&outcomes) {
                budgets.spend(context.largest_in(island), outcome.work);
            }
            let mut write_back = WriteBack {
                breakage,
                socket_filter: &self.socket_filter,
                settings: &self.settings,
                close_gaps: round == 0,
                edits: Vec::new(),
            };
            for (island, outcome) in islands.iter().zip(&outcomes) {
                write_back.add_outcome(island, outcome);
            }
            edited = write_back.finish(backend)?;
            edited.retain(|&id| breakage.clusters.get(id).pieces.len() <= MAX_PIECES_TO_REPEAT);
            contacts += islands
                .iter()
                .map(|island| island.contacts.len())
                .sum::<usize>();
            if edited.is_empty() || contacts > MAX_CONTACTS_TO_REPEAT {
                break;
            }
        }
        Ok(())
    }

    fn context<'a>(&'a self, clusters: &'a Clusters) -> ImpactContext<'a> {
        ImpactContext {
            model: self.model,
            parameters: &self.parameters,
            clusters,
            step: self.settings.step,
            impact_speed: self.settings.impact_speed,
        }
    }
}
