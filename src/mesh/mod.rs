//! Reading meshes, the closed `Solid`, mass properties and hulls.

mod bounds;
mod box_tree;
mod hull;
mod inspection;
mod moments;
mod primitives;
mod probe;
mod quickhull;
mod read;
mod report;
mod sets;
mod sheet;
mod shells;
mod solid;
pub mod soup;
mod surface;
#[cfg(test)]
mod tests;
pub mod triangulate;
mod weld;

pub use bounds::Bounds;
pub use box_tree::{BoxTree, halve};
pub use hull::Hull;
pub use inspection::counted;
pub use moments::Moments;
pub use probe::Probe;
pub use read::{is_mesh_file, read_mesh};
pub use report::MeshReport;
pub use sets::DisjointSets;
pub use sheet::{Facet, Sheet};
pub use solid::Solid;
pub use soup::area_normal;
pub use surface::{Surface, SurfaceMaterial, SurfaceTriangle};
