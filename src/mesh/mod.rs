//! Reading meshes, the closed `Solid`, mass properties and hulls.

mod aabb_tree;
mod bounds;
pub mod edges;
mod hull;
pub mod inspection;
pub mod levelset;
mod log;
mod moments;
pub mod patches;
mod pbr;
mod primitives;
mod primvars;
mod quickhull;
mod read;
mod regions;
pub mod repair;
pub mod scene;
mod section;
mod sets;
mod shading;
mod shells;
mod solid;
pub mod soup;
mod surface;
#[cfg(test)]
mod tests;
mod texture;
mod triangle_bvh;
mod triangle_collider;
pub mod triangulate;
mod vertex_colours;
pub mod weld;

pub use aabb_tree::{AabbTree, median_split};
pub use bounds::Bounds;
pub use hull::{Hull, MAX_HULL_VERTICES};
pub use log::{RepairAction, RepairLog};
pub use moments::Moments;
pub use pbr::{PbrMaterial, linear_of, srgb_of};
pub use primvars::{PrimvarSource, Primvars};
pub use read::{
    MESH_FORMATS, NamedFile, TextureFolders, Wanted, is_mesh_file, named_files, read_convention,
    read_lines, read_mesh, read_mesh_with_textures, read_points, read_polyline, read_scene,
};
pub use regions::LoopTracer;
pub use scene::{Animation, NodePath};
pub use sets::DisjointSets;
pub use shading::Shading;
pub use solid::Solid;
pub use soup::area_normal;
pub use surface::{Surface, SurfaceMaterial, SurfaceTriangle};
pub use texture::{Image, Mapping, Texture, TextureMap, TextureSlot, Wrap};
pub use triangle_bvh::{TriangleBvh, nearest_on_segment};
pub use triangle_collider::{ColliderTriangle, TriangleCollider};
pub use vertex_colours::VertexColours;
