//! Handles from the strings that the stress solver's `iteration.rs` still uses.

use super::{AnyBuffer, Buffer, Kernel};

fn wgsl_name(name: &'static str) -> &'static str {
    match name {
        "node_forces" => "residuals",
        "results" => "corrections",
        "solutions" => "displacements",
        "node_loads" => "node_utilisations",
        "notable" => "critical_faces",
        "faces.stress_faces" => "faces.update_stresses",
        "faces.test_faces" => "faces.list_critical",
        "cycle.find_left_overs" => "cycle.find_residuals",
        "cycle.load_groups" => "cycle.restrict_residuals",
        "cycle.load_coarse_groups" => "cycle.find_and_restrict",
        "cycle.follow_groups" => "cycle.prolong",
        "cycle.sweep_again" => "cycle.postsmooth",
        "cycle.sweep_coarse_again" => "cycle.prolong_and_postsmooth",
        "cycle.solve_unjoined" => "cycle.solve_diagonal",
        "cycle.respond" => "cycle.apply_stiffness",
        "cycle.choose_stride" => "cycle.choose_cg_step",
        "cycle.take_stride" => "cycle.take_cg_step",
        "cycle.take_coarse_stride" => "cycle.choose_and_take_cg_step",
        _ => name,
    }
}

impl<T> From<&'static str> for Buffer<T> {
    fn from(name: &'static str) -> Self {
        Self::named(wgsl_name(name))
    }
}

impl From<&'static str> for AnyBuffer {
    fn from(name: &'static str) -> Self {
        match name {
            "assessment" => Buffer::<[u32; 4]>::from(name).untyped(),
            _ => Buffer::<u32>::from(name).untyped(),
        }
    }
}

impl From<&'static str> for Kernel {
    fn from(name: &'static str) -> Self {
        Self::named(wgsl_name(name))
    }
}
