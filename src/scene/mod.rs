//! Scene files to models. `docs/scene.md` is the reference.
//!
//! A file and its `--set` overrides are parsed into a `document`, whose values know their lines.
//! `validate` checks that against the `schema` of the types in [`data`], and serde then fills those
//! types. `build` makes a model from the data, and consults the document to say where a fault lies.

mod build;
pub mod data;
mod deserialize;
mod document;
mod schema;
mod validate;

pub use build::{BuiltScene, CutLayer, ElementSource, Scene, SingleMeshScene, UNITS, write_tables};
pub use schema::schema;
