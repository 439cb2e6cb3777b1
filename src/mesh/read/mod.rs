//! Model files. Each reader gives a `SourceScene`, and checks every count and index before it is used.

mod alembic;
mod fbx;
mod gltf;
mod mtl;
mod named;
mod obj;
mod ply;
mod points;
mod polyline;
mod splines;
mod stl;
mod textures;
mod usd;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use glam::DAffine3;

pub use named::{NamedFile, named_files};
pub use points::read_points;
pub use polyline::{read_lines, read_polyline};
pub use textures::TextureFolders;

use super::{Texture, scene::SourceScene, soup::Mesh};
use crate::base::{
    error::{Error, Result},
    input::{protect, read_input},
    paths::extension,
    text::{self, Parsed},
};

pub const MESH_FORMATS: &str =
    ".obj, .stl, .ply, .gltf, .glb, .fbx, .abc, .usd, .usda, .usdc or .usdz";

type Reader = fn(&[u8], &mut Reading) -> Parsed<SourceScene>;

/// What is read of a file beside its hierarchy. A fault in the rest does no harm.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub shapes: bool,
    pub motion: bool,
}

/// One file that is being read.
struct Reading<'a> {
    path: &'a Path,
    wanted: Wanted,
    folders: TextureFolders,
    textures: HashMap<PathBuf, Option<Texture>>,
    /// The other files that have been found by their names in it.
    files: Vec<NamedFile>,
    /// What it has, and spalt does not carry.
    notes: Vec<String>,
}

impl Wanted {
    pub const HIERARCHY: Self = Self {
        shapes: false,
        motion: false,
    };
    pub const SHAPES: Self = Self {
        shapes: true,
        motion: false,
    };
    pub const MOTION: Self = Self {
        shapes: false,
        motion: true,
    };
    pub const ALL: Self = Self {
        shapes: true,
        motion: true,
    };
}

fn reader_for(path: &Path) -> Option<Reader> {
    Some(match extension(path).as_str() {
        "obj" => |bytes, reading| obj::read(bytes, reading).map(SourceScene::of_mesh),
        "stl" => |bytes, _| stl::read(bytes).map(SourceScene::of_mesh),
        "ply" => |bytes, _| ply::read(bytes).map(SourceScene::of_mesh),
        "gltf" | "glb" => gltf::read,
        "fbx" => fbx::read,
        "abc" => alembic::read,
        "usd" | "usda" | "usdc" | "usdz" => usd::read,
        _ => return None,
    })
}

/// Whether the path has the extension of a mesh file.
pub fn is_mesh_file(path: &Path) -> bool {
    reader_for(path).is_some()
}

/// Whether the format states its units and its up axis.
fn has_convention(path: &Path) -> bool {
    ["fbx", "usd", "usda", "usdc", "usdz"].contains(&extension(path).as_str())
}

/// The transform by which a file is brought to metres with Y up as it is read.
pub fn read_convention(path: &Path) -> Result<DAffine3> {
    match has_convention(path) {
        true => Ok(read_scene(path, Wanted::HIERARCHY, &[])?.convention),
        false => Ok(DAffine3::IDENTITY),
    }
}

/// The mesh has at least one triangle, and finite coordinates.
pub fn read_mesh(path: &Path) -> Result<Mesh> {
    read_mesh_with_textures(path, &[])
}

pub fn read_mesh_with_textures(path: &Path, texture_folders: &[PathBuf]) -> Result<Mesh> {
    let scene = read_scene(path, Wanted::SHAPES, texture_folders)?;
    (scene.at_rest().mesh()).map_err(|cause| Error::in_file(path, cause))
}

/// Takes in the images under `texture_folders`, as well as those under the file's own folder.
pub fn read_scene(path: &Path, wanted: Wanted, texture_folders: &[PathBuf]) -> Result<SourceScene> {
    Reading::new(path, wanted, texture_folders).scene()
}

impl<'a> Reading<'a> {
    fn new(path: &'a Path, wanted: Wanted, texture_folders: &[PathBuf]) -> Self {
        Self {
            path,
            wanted,
            folders: TextureFolders::new(path, texture_folders),
            textures: HashMap::new(),
            files: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn scene(&mut self) -> Result<SourceScene> {
        let path = self.path;
        let refuse = |cause: &str| Error::in_file(path, cause);
        let reader = reader_for(path)
            .ok_or_else(|| refuse(&format!("unknown kind of mesh; use an {MESH_FORMATS} file")))?;
        let bytes = read_input(path)?;
        if bytes.is_empty() {
            return Err(refuse("the file is empty; export it again"));
        }
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(refuse(
                "this is a Git LFS pointer; fetch the mesh with `git lfs pull`",
            ));
        }
        named::named_in(&bytes, path)
            .iter()
            .for_each(|file| protect(file.path()));
        let mut scene = reader(&bytes, self).map_err(|cause| refuse(&cause))?;
        check_names(&scene, &bytes).map_err(|cause| refuse(&cause))?;
        scene.notes.extend(self.notes.drain(..));
        Ok(scene)
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

/// Scenes and exports refer to parts, materials and cameras by name, so a name must not have lost a letter.
fn check_names(scene: &SourceScene, bytes: &[u8]) -> Parsed<()> {
    let mut names = Vec::new();
    let mut is_used = vec![false; scene.nodes.len()];
    let keyed = scene.clips.iter().flat_map(|clip| clip.nodes.keys());
    keyed.for_each(|&node| is_used[node] = true);
    for (index, node) in scene.nodes.iter().enumerate().rev() {
        if is_used[index] || node.shape.is_some() || node.lens.is_some() {
            names.push(node.name.as_str());
            node.parent
                .iter()
                .for_each(|&parent| is_used[parent] = true);
        }
    }
    for mesh in scene.shapes.iter().map(|shape| &shape.mesh) {
        for run in (mesh.triangles).chunk_by(|a, b| (a.part, a.material) == (b.part, b.material)) {
            names.extend(mesh.parts.get(run[0].part as usize).map(String::as_str));
            names.push(&scene.materials[run[0].material as usize].name);
        }
    }
    text::check_values(&gltf::json_of(bytes), names)
}

/// The message for a file that ends before all that it promises.
fn cut_short(what: impl std::fmt::Display) -> String {
    format!("{what}; the file is cut short or damaged, so copy or export it again")
}
