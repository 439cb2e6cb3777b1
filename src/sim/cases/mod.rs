//! Physics cases with right answers. They are both the tests and `spalt doctor`.

use super::Processor;
use crate::error::Result;

pub struct Case {
    pub name: &'static str,
    pub run: fn(&Processor) -> Result<Vec<Check>>,
}

/// One measurement beside its right answer.
pub struct Check {
    pub what: String,
    pub measured: f64,
    pub right: std::ops::RangeInclusive<f64>,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.right.contains(&self.measured)
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {} ({:?})", self.what, self.measured, self.right)
    }
}

pub const ALL: &[Case] = &[];
