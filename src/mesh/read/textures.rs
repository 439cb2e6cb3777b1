//! Finding the files that a model names as textures, and which of them may be copied into caches and exports.
//!
//! A model from elsewhere can name any file on the machine, and caches are passed on.

use std::path::{Path, PathBuf};

use super::{NamedFile, Reading};
use crate::{
    base::{
        input::{protect, read_input},
        paths::{extension, folder_of, resolve},
    },
    mesh::{Image, Texture},
};

/// The folders under which images are copied, with their links resolved.
pub struct TextureFolders(Vec<PathBuf>);

impl TextureFolders {
    /// The model's own folder, and `others`.
    pub fn new(model: &Path, others: &[PathBuf]) -> Self {
        let folders = others.iter().map(PathBuf::as_path);
        Self(folders.chain([folder_of(model)]).map(resolve).collect())
    }

    pub fn contain(&self, file: &Path) -> bool {
        let file = resolve(file);
        self.0.iter().any(|folder| file.starts_with(folder))
    }
}

impl Reading<'_> {
    /// A file that lies elsewhere is not even read.
    pub(super) fn load_texture(&mut self, file: &Path) -> Option<Texture> {
        if let Some(known) = self.textures.get(file) {
            return known.clone();
        }
        protect(file);
        self.files.push(NamedFile::Texture(file.to_owned()));
        let is_copied = self.wanted.shapes && self.folders.contain(file);
        let bytes = is_copied.then(|| read_input(file).ok()).flatten();
        let image = bytes.and_then(|bytes| Image::validated(&bytes, &extension(file)));
        let texture = image.map(Texture::Image).or_else(|| reference(file));
        self.textures.insert(file.to_owned(), texture.clone());
        texture
    }

    /// Loads a file that was looked for under `name`, or notes that it is missing.
    pub(super) fn found_texture(&mut self, name: &str, file: Option<PathBuf>) -> Option<Texture> {
        if name.contains("<UDIM>") {
            self.note(format!(
                "the texture {name:?} is in UDIM tiles, which are not carried"
            ));
        } else if file.is_none() {
            self.note(format!("the texture {name:?} was not found"));
        }
        self.load_texture(&file?)
    }
}

/// Finds a file as the system that named it would: with either slash, and in either case. A path on another machine
/// is looked for by its end, in `folder` and in that folder's `textures`.
pub fn find_file(name: &str, folder: &Path) -> Option<PathBuf> {
    let as_written = Some(folder.join(name)).filter(|path| path.is_file());
    let steps = Vec::from_iter(name.split(['/', '\\']).filter(|step| !step.is_empty()));
    let endings = (0..steps.len()).map(|start| steps[start..].to_vec());
    let mut endings = endings.chain(steps.last().map(|last| vec!["textures", last]));
    let follow = |steps: Vec<&str>| steps.into_iter().try_fold(folder.to_owned(), entry_of);
    as_written.or_else(|| endings.find_map(|steps| follow(steps).filter(|path| path.is_file())))
}

fn entry_of(folder: PathBuf, name: &str) -> Option<PathBuf> {
    if folder.join(name).exists() {
        return Some(folder.join(name));
    }
    let entries = std::fs::read_dir(folder).ok()?.flatten();
    let wanted = name.to_lowercase();
    let same = entries.filter(|own| own.file_name().to_string_lossy().to_lowercase() == wanted);
    same.map(|own| own.path()).min()
}

/// `None` for a path that no line of an MTL file could hold.
pub(super) fn reference(file: &Path) -> Option<Texture> {
    let path = resolve(file).into_os_string().into_string().ok()?;
    (!path.contains(char::is_control)).then_some(Texture::Reference(path))
}
