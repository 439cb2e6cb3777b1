//! The work budget of an impact solve. A limit in wall time would not be deterministic.
//!
//! Each cluster's budget is a token bucket. A cluster that grinds on rubble step after step soon
//! empties it, and is then worn down by crushing and by its sustained load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{model::BodyId, sim::split::clusters::Clusters};

/// The most work for one solve, and the least that any solve gets. Work is counted in time steps of
/// single links.
const MAX_WORK: usize = 10_000_000;
const MIN_WORK: usize = 500_000;
const BUDGET_CAPACITY: usize = 4 * MAX_WORK;
/// A budget refills by this much per piece in each step, and by at least `MIN_REFILL`.
const REFILL_PER_PIECE: usize = 20;
const MIN_REFILL: usize = 1_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct WorkBudgets {
    /// The work spent by each cluster whose budget is not full.
    spent: BTreeMap<BodyId, Spent>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spent {
    of_capacity: usize,
    in_step: usize,
}

impl WorkBudgets {
    pub fn begin_step(&mut self, clusters: &Clusters) {
        self.spent.retain(|&id, spent| {
            let refill = (REFILL_PER_PIECE * clusters.get(id).pieces.len()).max(MIN_REFILL);
            *spent = Spent {
                of_capacity: spent.of_capacity.saturating_sub(refill),
                in_step: 0,
            };
            spent.of_capacity > 0
        });
    }

    pub fn available(&self, id: BodyId) -> usize {
        let spent = self.spent.get(&id).copied().unwrap_or_default();
        let left = BUDGET_CAPACITY.saturating_sub(spent.of_capacity);
        left.min(MAX_WORK.saturating_sub(spent.in_step))
            .max(MIN_WORK)
    }

    pub fn spend(&mut self, id: BodyId, work: usize) {
        let spent = self.spent.entry(id).or_default();
        spent.of_capacity = (spent.of_capacity + work).min(BUDGET_CAPACITY);
        spent.in_step += work;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::boxes;

    #[test]
    fn a_cluster_that_is_struck_in_every_step_lives_on_its_income_and_saves_up_again() {
        let (clusters, mut budgets) = (Clusters::new(&boxes(2)), WorkBudgets::default());
        let mut strike = |pause: usize| {
            (0..=pause).for_each(|_| budgets.begin_step(&clusters));
            let work = budgets.available(BodyId(0));
            budgets.spend(BodyId(0), work);
            assert_eq!(
                [0, 1].map(|id| budgets.available(BodyId(id))),
                [MIN_WORK, MAX_WORK]
            );
            work / 1_000_000
        };
        assert_eq!([0; 7].map(&mut strike), [10, 10, 10, 10, 4, 1, 1]);
        assert_eq!(strike(9), 10);
    }
}
