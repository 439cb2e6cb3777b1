//! Reading meshes, the closed `Solid`, mass properties and hulls.

mod hull;
mod surface;

pub use hull::{Hull, MAX_HULL_VERTICES};
pub use surface::{Surface, SurfaceMaterial, SurfaceTriangle};
