//! The step, clusters, stress and the two back ends.

mod backend;
mod gpu;
