//! The files that a mesh file names, found without reading its geometry.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{
    Reading, Wanted,
    gltf::{find_uri, unpack},
    has_convention,
    mtl::{find_map, is_map},
    obj::{library_paths, name_of},
};
use crate::base::{
    input::read_input,
    paths::{extension, folder_of},
    text::{self, first_word},
};

pub enum NamedFile {
    /// A material library, a buffer or a layer.
    Data(PathBuf),
    /// A texture in any role, whether spalt carries that or not.
    Texture(PathBuf),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Uris {
    buffers: Vec<Uri>,
    images: Vec<Uri>,
}

#[derive(Deserialize)]
struct Uri {
    uri: Option<String>,
}

impl NamedFile {
    pub fn path(&self) -> &Path {
        let (Self::Data(path) | Self::Texture(path)) = self;
        path
    }
}

/// Lists the named files that exist. A file that cannot be read names none, and its reader says why.
pub fn named_files(path: &Path) -> Vec<NamedFile> {
    if has_convention(path) {
        let mut reading = Reading::new(path, Wanted::HIERARCHY, &[]);
        let _ = reading.scene();
        return reading.files;
    }
    let may_name = ["obj", "gltf", "glb"].contains(&extension(path).as_str());
    let bytes = may_name.then(|| read_input(path).ok()).flatten();
    bytes.map_or(Vec::new(), |bytes| named_in(&bytes, path))
}

pub(super) fn named_in(bytes: &[u8], path: &Path) -> Vec<NamedFile> {
    match extension(path).as_str() {
        "obj" => named_in_obj(&text::decode(bytes), path),
        "gltf" | "glb" => named_in_gltf(bytes, path).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn named_in_obj(obj: &str, path: &Path) -> Vec<NamedFile> {
    let mut libraries = Vec::from_iter(
        text::lines(obj)
            .filter_map(|(_, line)| line.strip_prefix("mtllib"))
            .flat_map(|rest| library_paths(name_of(rest.trim()), path)),
    );
    libraries.sort();
    libraries.dedup();
    let mut files = Vec::new();
    for library in libraries {
        let Ok(bytes) = read_input(&library) else {
            continue;
        };
        for (_, line) in text::lines(&text::decode(&bytes)) {
            let (keyword, rest) = first_word(line);
            if is_map(&keyword.to_lowercase()) {
                files.extend(find_map(rest, folder_of(&library)).map(NamedFile::Texture));
            }
        }
        files.push(NamedFile::Data(library));
    }
    files
}

fn named_in_gltf(bytes: &[u8], path: &Path) -> Option<Vec<NamedFile>> {
    let glb = unpack(bytes).ok()?;
    let json = text::decode(glb.as_ref().map_or(bytes, |glb| &glb.json));
    let Uris { buffers, images } = serde_json::from_str(json.trim_end_matches('\0')).ok()?;
    let file = |entry: Uri| find_uri(&entry.uri?, path).filter(|file| file.is_file());
    let buffers = buffers.into_iter().filter_map(file).map(NamedFile::Data);
    let images = images.into_iter().filter_map(file).map(NamedFile::Texture);
    Some(buffers.chain(images).collect())
}
