//! Whole jobs: bakes, checks, wedges and farm jobs.

pub mod bake;
pub mod check;
pub mod farm;
#[cfg(test)]
mod fuzzing;
pub mod wedge;
