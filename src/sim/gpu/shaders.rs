//! Which parts make each shader.

use crate::gpu::{Shader, wgsl};

macro_rules! shader {
    ($name:literal: $($part:literal),+ $(; $extra:literal)?) => {
        Shader {
            name: $name,
            parts: &[wgsl!("shared/types"), wgsl!("shared/math"), $(wgsl!($part)),+ $(, $extra)?],
        }
    };
}

#[rustfmt::skip]
pub const SHADERS: [Shader; 17] = [
    shader!("edit": "edit"),
    shader!("place": "shared/hull", "collide/place"),
    shader!("tree": "shared/tree", "collide/tree"),
    shader!("pairs": "shared/tree", "collide/pairs"),
    shader!("refresh": "shared/hull", "collide/meeting", "collide/refresh"),
    shader!("manifold": "shared/hull", "collide/meeting", "collide/simplex", "collide/separation", "collide/candidates", "collide/patch", "collide/facet", "collide/manifold"),
    shader!("colour": "shared/joint", "collide/colour"),
    shader!("report": "shared/touch", "collide/report"),
    shader!("prepare": "shared/touch", "solve/types", "solve/prepare"),
    shader!("burden": "solve/types", "solve/burden"),
    shader!("integrate": "solve/types", "solve/nudges", "solve/integrate"),
    shader!("push": "solve/types", "solve/nudges", "solve/row", "solve/sweep"; "const SWEEP = PUSH;"),
    shader!("relax": "solve/types", "solve/nudges", "solve/row", "solve/sweep"; "const SWEEP = RELAX;"),
    shader!("bounce": "solve/types", "solve/nudges", "solve/row", "solve/sweep"; "const SWEEP = BOUNCE;"),
    shader!("joints": "shared/joint", "solve/types", "solve/nudges", "solve/joints"),
    shader!("store": "solve/types", "solve/store"),
    shader!("sleep": "shared/joint", "solve/types", "solve/sleep"),
];
