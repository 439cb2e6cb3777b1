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
    backend::BodyId,
    direct::release_struck,
    split::{breakage::Damage, clusters::Clusters},
};
use crate::{base::error::Result, model::Model};
pub use budget::Allowances;
use collision_filter::Clearing;
use parameters::Tuning;
use write_back::Handover;

/// How often in a step the parts of a break are looked at for further impacts. Each round costs
/// the back end a collision pass.
const ROUNDS: usize = 4;
/// After rounds with this many contacts the rest waits for the next step. In so large a crash no
/// single part's path can be seen.
const MAX_CONTACTS_AGAIN: usize = 2000;
/// A larger part waits for the next step, except where a smaller one hits it.
const MAX_PIECES_AGAIN: usize = 1000;

pub struct Breaker<'m> {
    model: &'m Model,
    tuning: Tuning,
    clearing: Clearing<'m>,
    settings: Settings,
}

/// All that a solve reads.
#[derive(Clone, Copy)]
struct Setting<'a> {
    model: &'a Model,
    tuning: &'a Tuning,
    clusters: &'a Clusters,
    step: f64,
    impact_speed: f64,
}

impl<'m> Breaker<'m> {
    pub fn new(model: &'m Model, clusters: &Clusters, settings: Settings) -> Self {
        Self {
            model,
            tuning: Tuning::new(model, clusters),
            clearing: Clearing::new(model, settings.step),
            settings,
        }
    }

    /// Breaks what the coming step is about to hit. `stirred` is of the last step.
    pub fn before_step(
        &self,
        stirred: &[BodyId],
        allowances: &mut Allowances,
        damage: &mut Damage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        (self.clearing).release(damage.time, stirred, damage.clusters, backend)?;
        if backend.is_at_rest()? {
            return Ok(());
        }
        let mut edited: Vec<BodyId> = Vec::new();
        let mut contacts = 0;
        allowances.begin_step(damage.clusters);
        for round in 0..ROUNDS {
            let mut impacts = backend.impacts((round > 0).then_some(&edited))?;
            if round == 0 && release_struck(&impacts, damage, backend)? {
                impacts = backend.impacts(None)?;
            }
            self.clearing
                .let_out(&mut impacts, damage.clusters, backend)?;
            let setting = self.setting(damage.clusters);
            if round > 0 {
                let is_edited = |body| edited.binary_search(&body).is_ok();
                impacts.retain(|impact| setting.moving_bodies(impact).any(is_edited));
            }
            let groups = setting.groups(impacts, backend)?;
            let allowance = |group| allowances.of(setting.largest_in(group));
            let solve = |group| lattice::solve(&setting, group, allowance(group));
            let outcomes: Vec<_> = groups.par_iter().map(solve).collect();
            for (group, outcome) in groups.iter().zip(&outcomes) {
                allowances.spend(setting.largest_in(group), outcome.work);
            }
            let mut handover = Handover {
                damage,
                clearing: &self.clearing,
                settings: &self.settings,
                close_gaps: round == 0,
                edits: Vec::new(),
            };
            for (group, outcome) in groups.iter().zip(&outcomes) {
                handover.take(group, outcome);
            }
            edited = handover.finish(backend)?;
            edited.retain(|&id| damage.clusters.get(id).pieces.len() <= MAX_PIECES_AGAIN);
            contacts += groups
                .iter()
                .map(|group| group.contacts.len())
                .sum::<usize>();
            if edited.is_empty() || contacts > MAX_CONTACTS_AGAIN {
                break;
            }
        }
        Ok(())
    }

    fn setting<'a>(&'a self, clusters: &'a Clusters) -> Setting<'a> {
        Setting {
            model: self.model,
            tuning: &self.tuning,
            clusters,
            step: self.settings.step,
            impact_speed: self.settings.impact_speed,
        }
    }
}
