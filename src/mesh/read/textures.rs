//! Which of the files that a model names as textures may be copied into caches and exports.
//!
//! A model from elsewhere can name any file on the machine, and caches are passed on.

use std::path::{Path, PathBuf};

use crate::{
    base::{
        input::read_input,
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

    /// A file that is elsewhere is not even read.
    pub(super) fn load(&self, file: &Path) -> Option<Texture> {
        let bytes = self.contain(file).then(|| read_input(file).ok()).flatten();
        bytes
            .and_then(|bytes| Image::validated(&bytes, &extension(file)))
            .map(Texture::Image)
            .or_else(|| reference(file))
    }
}

/// `None` for a path that no line of an MTL file could hold.
pub(super) fn reference(file: &Path) -> Option<Texture> {
    let path = resolve(file).into_os_string().into_string().ok()?;
    (!path.contains(char::is_control)).then_some(Texture::Reference(path))
}
