//! Reading meshes, the closed `Solid`, mass properties and hulls.

mod bounds;
mod hull;
mod moments;
mod quickhull;
mod report;
mod solid;
mod surface;

pub use bounds::Bounds;
pub use hull::{Hull, MAX_HULL_VERTICES};
pub use moments::Moments;
pub use report::MeshReport;
pub use solid::Solid;
pub use surface::{Surface, SurfaceMaterial, SurfaceTriangle};

pub fn is_mesh_file(_path: &std::path::Path) -> bool {
    todo!()
}
