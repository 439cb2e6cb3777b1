//! The `spalt` command as users run it. One binary, since each one costs a link.

mod bake;
mod bench;
mod cache;
mod check;
mod doctor;
mod dressing;
mod export;
mod fracture;
mod meshes;
mod patterns;
mod render;
mod rigging;
mod statue;
mod support;
#[path = "../../src/testing.rs"]
mod testing;
