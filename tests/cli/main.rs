//! The `spalt` command as users run it. One binary, since each one costs a link.

mod bake;
mod bench;
mod cache;
mod check;
mod damage;
mod debris;
mod directing;
mod doctor;
mod dressing;
mod export;
mod farm;
mod forces;
mod fracture;
mod imports;
mod inputs;
mod installing;
mod layers;
mod library;
mod meshes;
mod patterns;
mod playback;
mod render;
mod resuming;
mod rigging;
mod scatter;
mod statue;
mod support;
mod tables;
#[path = "../../src/testing.rs"]
mod testing;
mod tools;
mod trees;
mod vehicles;
mod viewer;
mod wedges;
