//! Reading meshes, the closed `Solid`, mass properties and hulls.

mod bounds;
mod box_tree;
pub mod edges;
mod finish;
mod hull;
pub mod inspection;
pub mod levelset;
mod log;
mod moments;
mod paint;
mod primitives;
mod probe;
mod quickhull;
mod read;
mod regions;
pub mod repair;
mod section;
mod sets;
mod shading;
mod sheet;
mod shells;
mod solid;
pub mod soup;
mod surface;
#[cfg(test)]
mod tests;
pub mod triangulate;
pub mod weld;

pub use bounds::Bounds;
pub use box_tree::{BoxTree, halve};
pub use finish::{Finish, Image, Map, Texture};
pub use hull::Hull;
pub use log::{Deed, Log};
pub use moments::Moments;
pub use paint::Paint;
pub use probe::{Probe, nearest_on_segment};
pub use read::{
    Animation, NamedFile, NodePath, TextureFolders, is_mesh_file, named_files, read_mesh,
    read_mesh_with_textures, read_points, read_polyline,
};
pub use regions::Tracer;
pub use sets::DisjointSets;
pub use shading::Shading;
pub use sheet::{Facet, Sheet};
pub use solid::Solid;
pub use soup::area_normal;
pub use surface::{Surface, SurfaceMaterial, SurfaceTriangle};
