//! Mesh files. Every count and index is checked before it is used.

mod accessor;
mod animation;
mod gltf;
mod materials;
mod named;
mod obj;
mod ply;
mod points;
mod polyline;
mod stl;
mod textures;

use std::path::{Path, PathBuf};

pub use animation::{Animation, NodePath};
pub use named::{NamedFile, named_files};
pub use points::read_points;
pub use polyline::{read_lines, read_polyline};
pub use textures::TextureFolders;

use super::soup::Mesh;
use crate::base::{
    error::{Error, Result},
    input::{protect, read_input},
};

use crate::base::text::{self, Parsed};
type Reader = fn(&[u8], &Path, &TextureFolders) -> Parsed<Mesh>;

const MAX_TRIANGLES: usize = 50_000_000;
/// Coordinates beyond this overflow the products that volumes and inertias are made of.
const MAX_COORDINATE: f64 = 1e15;

fn reader_for(path: &Path) -> Option<Reader> {
    Some(match path.extension()?.to_ascii_lowercase().to_str()? {
        "obj" => obj::read,
        "stl" => |bytes, _, _| stl::read(bytes),
        "ply" => |bytes, _, _| ply::read(bytes),
        "gltf" | "glb" => gltf::read,
        _ => return None,
    })
}

/// Whether the path has the extension of a mesh file.
pub fn is_mesh_file(path: &Path) -> bool {
    reader_for(path).is_some()
}

/// The mesh has at least one triangle, and finite coordinates.
pub fn read_mesh(path: &Path) -> Result<Mesh> {
    read_mesh_with_textures(path, &[])
}

/// Takes in the images under `texture_folders`, as well as those under the mesh's own folder.
pub fn read_mesh_with_textures(path: &Path, texture_folders: &[PathBuf]) -> Result<Mesh> {
    let refuse = |cause: &str| Error::in_file(path, cause);
    let reader = reader_for(path).ok_or_else(|| {
        refuse("unknown kind of mesh; use an .obj, .stl, .ply, .gltf or .glb file")
    })?;
    let bytes = read_input(path)?;
    if bytes.is_empty() {
        return Err(refuse("the file is empty; export it again"));
    }
    if bytes.starts_with(b"version https://git-lfs") {
        return Err(refuse(
            "this is a Git LFS pointer; fetch the mesh with `git lfs pull`",
        ));
    }
    for file in named::named_in(&bytes, path) {
        protect(file.path());
    }
    let folders = TextureFolders::new(path, texture_folders);
    let mut mesh = reader(&bytes, path, &folders).map_err(|cause| refuse(&cause))?;
    if mesh.triangles.is_empty() {
        return Err(refuse(
            "it has no faces; export a surface, not points or lines",
        ));
    }
    let mut corners = mesh
        .triangles
        .iter()
        .flat_map(|triangle| mesh.corners(triangle));
    if let Some(at) = corners.find(|at| !at.is_finite() || at.abs().max_element() > MAX_COORDINATE)
    {
        let [x, y, z] = at.to_array();
        return Err(refuse(&format!(
            "a vertex lies at [{x:?}, {y:?}, {z:?}]; coordinates must be finite and under {MAX_COORDINATE:e}"
        )));
    }
    if mesh.triangles.len() > MAX_TRIANGLES {
        return Err(refuse(&too_many_triangles()));
    }
    mesh.drop_unused_names();
    check_names(&mesh, &bytes).map_err(|cause| refuse(&cause))?;
    Ok(mesh)
}

/// Scenes and exports refer to parts and materials by name, so a name must not have lost a letter.
fn check_names(mesh: &Mesh, bytes: &[u8]) -> Parsed<()> {
    let names = (mesh.parts.iter().chain(mesh.ancestors.iter().flatten()))
        .chain(mesh.materials.iter().map(|material| &material.name));
    text::check_values(&gltf::json_of(bytes), names.map(String::as_str))
}

fn too_many_triangles() -> String {
    format!("it has over {MAX_TRIANGLES} triangles; export less of it")
}

/// The message for a file that ends before all that it promises.
fn cut_short(what: impl std::fmt::Display) -> String {
    format!("{what}; the file is cut short or damaged, so copy or export it again")
}
