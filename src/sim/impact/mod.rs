//! Breaking on impact, for both back ends. `docs/breaking.md` explains the method.

mod clearing;
mod groups;
mod handover;
mod lattice;
mod links;
mod tuning;

use rayon::prelude::*;

use super::{Backend, Settings, backend::BodyId, clusters::Clusters, graph::BondGraph};
use crate::{error::Result, frame::Break, model::Model};
use clearing::Clearing;
use handover::Handover;
use tuning::Tuning;

/// How often in a step the parts of a break are looked at for further impacts. Each round costs
/// the back end a collision pass.
const ROUNDS: usize = 4;

pub struct Breaker<'m> {
    model: &'m Model,
    pub graph: BondGraph,
    tuning: Tuning,
    clearing: Clearing<'m>,
    settings: Settings,
}

/// All that a solve reads.
#[derive(Clone, Copy)]
struct Setting<'a> {
    model: &'a Model,
    graph: &'a BondGraph,
    tuning: &'a Tuning,
    clusters: &'a Clusters,
    step: f64,
    impact_speed: f64,
}

impl<'m> Breaker<'m> {
    pub fn new(model: &'m Model, settings: Settings) -> Self {
        let graph = BondGraph::new(model);
        Self {
            model,
            tuning: Tuning::new(model, &graph),
            clearing: Clearing::new(model, settings.step),
            graph,
            settings,
        }
    }

    /// Breaks what the step that starts at `time` is about to hit. Returns how many impacts it
    /// solved.
    pub fn before_step(
        &self,
        time: f64,
        clusters: &mut Clusters,
        backend: &mut dyn Backend,
        breaks: &mut Vec<Break>,
    ) -> Result<usize> {
        self.clearing.release(clusters, backend)?;
        let (mut edited, mut solved): (Vec<BodyId>, _) = (Vec::new(), 0);
        for round in 0..if self.model.bonds.is_empty() {
            0
        } else {
            ROUNDS
        } {
            let mut impacts = backend.impacts()?;
            (self.clearing).let_out(&mut impacts, clusters, &self.graph, backend)?;
            let setting = self.setting(clusters);
            if round > 0 {
                let is_edited = |body| edited.binary_search(&body).is_ok();
                impacts.retain(|impact| setting.moving_bodies(impact).any(is_edited));
            }
            let groups = setting.groups(impacts, backend)?;
            let solve = |group| lattice::solve(&setting, group);
            let outcomes: Vec<_> = groups.par_iter().map(solve).collect();
            solved += groups.len();
            let mut handover = Handover {
                model: self.model,
                graph: &self.graph,
                clearing: &self.clearing,
                settings: &self.settings,
                clusters,
                breaks,
                time,
                close_gaps: round == 0,
                edits: Vec::new(),
            };
            for (group, outcome) in groups.iter().zip(&outcomes) {
                handover.take(group, outcome);
            }
            edited = handover.finish(backend)?;
            if edited.is_empty() {
                break;
            }
        }
        Ok(solved)
    }

    fn setting<'a>(&'a self, clusters: &'a Clusters) -> Setting<'a> {
        Setting {
            model: self.model,
            graph: &self.graph,
            tuning: &self.tuning,
            clusters,
            step: self.settings.step,
            impact_speed: self.settings.impact_speed,
        }
    }
}
