//! How much work an impact may take. A limit in wall time would not repeat.
//!
//! A cluster saves up work for its blows. One that grinds on rubble step after step has soon spent
//! it, and is then worn down by crushing and by its sustained load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sim::{backend::BodyId, split::clusters::Clusters};

/// In time steps of single links: the most for one solve, and what any solve gets.
const MOST: usize = 10_000_000;
const LEAST: usize = 500_000;
const SAVINGS: usize = 4 * MOST;
/// Saved in each step, for each piece and in any case.
const INCOME_A_PIECE: usize = 20;
const MIN_INCOME: usize = 1_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Allowances {
    /// Of the clusters whose savings are not full.
    spent: BTreeMap<BodyId, Spent>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spent {
    of_savings: usize,
    in_step: usize,
}

impl Allowances {
    pub fn begin_step(&mut self, clusters: &Clusters) {
        self.spent.retain(|&id, spent| {
            let income = (INCOME_A_PIECE * clusters.get(id).pieces.len()).max(MIN_INCOME);
            *spent = Spent {
                of_savings: spent.of_savings.saturating_sub(income),
                in_step: 0,
            };
            spent.of_savings > 0
        });
    }

    pub fn of(&self, id: BodyId) -> usize {
        let spent = self.spent.get(&id).copied().unwrap_or_default();
        let saved = SAVINGS.saturating_sub(spent.of_savings);
        saved.min(MOST.saturating_sub(spent.in_step)).max(LEAST)
    }

    pub fn spend(&mut self, id: BodyId, work: usize) {
        let spent = self.spent.entry(id).or_default();
        spent.of_savings = (spent.of_savings + work).min(SAVINGS);
        spent.in_step += work;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::boxes;

    #[test]
    fn a_cluster_that_is_struck_in_every_step_lives_on_its_income_and_saves_up_again() {
        let (clusters, mut allowances) = (Clusters::new(&boxes(2)), Allowances::default());
        let mut strike = |pause: usize| {
            (0..=pause).for_each(|_| allowances.begin_step(&clusters));
            let work = allowances.of(0);
            allowances.spend(0, work);
            assert_eq!([0, 1].map(|id| allowances.of(id)), [LEAST, MOST]);
            work / 1_000_000
        };
        assert_eq!([0; 7].map(&mut strike), [10, 10, 10, 10, 4, 1, 1]);
        assert_eq!(strike(9), 10);
    }
}
