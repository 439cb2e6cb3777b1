//! The files that make up each shader, in the order of a step.

use super::layout;
use crate::{
    gpu::{Shader, wgsl},
    sim::rules,
};

macro_rules! shader {
    ($name:literal: $($part:literal),+ $(; $extra:literal)?) => {
        Shader {
            name: $name,
            parts: &[
                rules::WGSL, layout::WGSL, wgsl!("shared/types"), wgsl!("shared/math"),
                $(wgsl!($part)),+ $(, $extra)?
            ],
        }
    };
}

#[rustfmt::skip]
pub const SHADERS: [Shader; 24] = [
    shader!("edit": "edit/bodies"),
    shader!("exclusions": "shared/joint", "edit/exclusions"),
    // Collide
    shader!("aabbs": "shared/hull", "collide/aabbs"),
    shader!("bvh": "collide/stale", "collide/bvh_layout", "collide/bvh"),
    shader!("pairs": "collide/stale", "collide/bvh_layout", "collide/pairs"),
    shader!("refresh": "shared/hull", "collide/hull_pair", "collide/filter", "collide/stale", "collide/refresh"),
    shader!("manifold": "shared/hull", "collide/hull_pair", "collide/simplex", "collide/gjk", "collide/reduction", "collide/clipping", "collide/internal_edges", "collide/manifold"),
    shader!("wake": "shared/joint", "collide/wake"),
    shader!("colour": "collide/colour"),
    shader!("select": "collide/select"),
    shader!("report": "shared/world_contact", "collide/report"),
    // Solve
    shader!("plan": "solve/plan"),
    shader!("prepare": "shared/world_contact", "solve/types", "solve/limits", "solve/prepare"),
    shader!("ambient": "shared/air", "solve/types", "solve/ambient", "solve/guides"),
    shader!("mass_scaling": "solve/types", "solve/mass_scaling"),
    shader!("integrate": "solve/types", "solve/accumulators", "solve/hubs", "solve/free_rotation", "solve/integrate"),
    shader!("biased": "solve/types", "solve/accumulators", "solve/hubs", "solve/contact", "solve/sweep"; "const SWEEP = BIASED;"),
    shader!("relax": "solve/types", "solve/accumulators", "solve/hubs", "solve/contact", "solve/sweep"; "const SWEEP = RELAX;"),
    shader!("restitution": "solve/types", "solve/accumulators", "solve/hubs", "solve/contact", "solve/sweep"; "const SWEEP = RESTITUTION;"),
    shader!("joints": "shared/joint", "shared/joint_measures", "solve/types", "solve/accumulators", "solve/joints"),
    shader!("chains": "shared/joint", "solve/types", "solve/accumulators", "solve/chains"),
    shader!("scenery_guard": "shared/hull", "collide/bvh_layout", "collide/filter", "solve/types", "solve/scenery_guard"),
    shader!("store": "shared/piece_impulses", "solve/types", "solve/store"),
    shader!("sleep": "shared/joint", "shared/union_find", "solve/types", "solve/sleep"),
];
