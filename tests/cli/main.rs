//! The `spalt` command as users run it. One binary, since each one costs a link.

mod bake;
mod bench;
mod cache;
mod check;
mod doctor;
mod export;
mod fracture;
mod render;
mod rigging;
mod statue;
mod support;
#[path = "../../src/testing.rs"]
mod testing;
