//! The `spalt` command as users run it. One binary, since each one costs a link.

mod bake;
mod bench;
mod cache;
mod doctor;
mod export;
mod fracture;
mod render;
mod statue;
mod support;
#[path = "../../src/testing.rs"]
mod testing;
