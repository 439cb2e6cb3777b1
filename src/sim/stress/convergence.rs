//! The stopping test of a solve. The bonds' utilisations are checked every few iterations.

use super::failure_set::min_failing_utilisation;
use crate::sim::rules::breaking::{
    PLAINLY_FAILING_UTILISATION, STEADY_PEAK_CHANGE, TOLERANCE_BELOW_FAILING, UTILISATION_TOLERANCE,
};

/// After this many iterations, all but a fiftieth of the bonds that fail in a falling skyscraper are
/// the right ones.
const ITERATIONS_WHEN_FAILING: usize = 16;
const MAX_ITERATIONS: usize = 600;

/// A solve has converged when no bond's utilisation changes by more than a tolerance between two
/// checks.
#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    /// The tolerance is a share of a bond's strength, and looser the farther it is from failing.
    ForBreaking,
    /// The tolerance is a share of the highest utilisation, however low that is.
    ForReporting,
}

pub struct Convergence {
    accuracy: Accuracy,
    is_large: bool,
    checks: usize,
    /// The highest utilisation at the last check.
    peak: f32,
}

impl Convergence {
    pub fn new(accuracy: Accuracy, is_large: bool) -> Self {
        Self {
            accuracy,
            is_large,
            checks: 0,
            peak: 0.0,
        }
    }

    pub fn iterations_per_check(&self) -> usize {
        if self.is_large { 4 } else { 2 }
    }

    /// The least utilisation that could fail, for `allowed_change`.
    fn failing(&self) -> f32 {
        min_failing_utilisation(self.peak)
    }

    /// The tolerance at each utilisation. The stress shaders repeat the rule for breaking.
    pub fn allowed_change(&self) -> impl Fn(f32) -> f32 + use<> {
        let (accuracy, peak, failing) = (self.accuracy, self.peak, self.failing());
        move |load| match accuracy {
            Accuracy::ForBreaking => {
                UTILISATION_TOLERANCE * load.max(1.0)
                    + TOLERANCE_BELOW_FAILING * (failing - load).max(0.0)
            }
            Accuracy::ForReporting => 2e-4 * peak,
        }
    }

    /// `is_settled` says whether each change since the last check was allowed.
    pub fn is_reached(&mut self, peak: f32, is_settled: bool) -> bool {
        let is_steady = (peak - self.peak).abs() < STEADY_PEAK_CHANGE * peak;
        (self.checks, self.peak) = (self.checks + 1, peak);
        let is_failing = self.accuracy == Accuracy::ForBreaking
            && is_steady
            && peak > PLAINLY_FAILING_UTILISATION;
        let enough = if is_failing {
            ITERATIONS_WHEN_FAILING
        } else {
            MAX_ITERATIONS
        };
        (is_settled && self.checks > 1) || self.checks * self.iterations_per_check() >= enough
    }
}
