//! Breaking on impact, for both back ends. `docs/breaking.md` explains the method.

mod clearing;
mod groups;
mod handover;
mod lattice;
mod links;
mod tuning;

use rayon::prelude::*;

use super::{Backend, Settings, backend::BodyId, clusters::Clusters, damage::Damage};
use crate::{error::Result, model::Model};
use clearing::Clearing;
use handover::Handover;
use tuning::Tuning;

/// How often in a step the parts of a break are looked at for further impacts. Each round costs
/// the back end a collision pass.
const ROUNDS: usize = 4;
/// After rounds with this many contacts the rest waits for the next step. In so large a crash no
/// single part's path can be seen.
const MOST_CONTACTS_AGAIN: usize = 2000;
/// A larger part waits for the next step, except where a smaller one hits it.
const MOST_PIECES_AGAIN: usize = 1000;

/// A group's solve may take this many time steps of single links. A limit in wall time would not
/// repeat. Later rounds get what the earlier ones left, or the second number.
const MOST_WORK: [usize; 2] = [10_000_000, 1_000_000];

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

    /// Breaks what the coming step is about to hit.
    pub fn before_step(&self, damage: &mut Damage, backend: &mut dyn Backend) -> Result<()> {
        self.clearing
            .release(damage.time, damage.clusters, backend)?;
        let mut edited: Vec<BodyId> = Vec::new();
        let (mut work_left, mut contacts) = (MOST_WORK[0], 0);
        for round in 0..ROUNDS {
            let mut impacts = backend.impacts((round > 0).then_some(&edited))?;
            self.clearing
                .let_out(&mut impacts, damage.clusters, backend)?;
            let setting = self.setting(damage.clusters);
            if round > 0 {
                let is_edited = |body| edited.binary_search(&body).is_ok();
                impacts.retain(|impact| setting.moving_bodies(impact).any(is_edited));
            }
            let groups = setting.groups(impacts, backend)?;
            let solve = |group| lattice::solve(&setting, group, work_left.max(MOST_WORK[1]));
            let outcomes: Vec<_> = groups.par_iter().map(solve).collect();
            let most = outcomes.iter().map(|outcome| outcome.work).max();
            work_left = work_left.saturating_sub(most.unwrap_or(0));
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
            edited.retain(|&id| damage.clusters.get(id).pieces.len() <= MOST_PIECES_AGAIN);
            contacts += groups
                .iter()
                .map(|group| group.contacts.len())
                .sum::<usize>();
            if edited.is_empty() || contacts > MOST_CONTACTS_AGAIN {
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
