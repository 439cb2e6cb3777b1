//! The paths in a scene, and the list of the files that they name.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{data, document::Node, values::names_in};
use crate::base::{error::Result, input::protect};

/// Every key that names a file goes through this, so that none is missed.
pub struct SceneFiles {
    /// The folder that paths are relative to.
    folder: PathBuf,
    named: RefCell<BTreeMap<String, PathBuf>>,
}

impl SceneFiles {
    pub fn beside(scene: &Path) -> Self {
        Self {
            folder: scene.parent().unwrap_or(Path::new("")).to_owned(),
            named: RefCell::default(),
        }
    }

    /// Finds and records a file, which must exist. `node` is where `text` was written.
    pub fn file(&self, text: &str, node: &Node) -> Result<PathBuf> {
        let path = self.find(text, Path::is_file);
        if !path.is_file() {
            return Err(node.place.error(format!(
                "there is no file {}; the path counts from the scene file's folder",
                self.folder.join(text).display()
            )));
        }
        protect(&path);
        self.named.borrow_mut().insert(text.into(), path.clone());
        Ok(path)
    }

    pub fn optional_file(&self, text: &Option<String>, node: &Node) -> Result<Option<PathBuf>> {
        text.as_ref().map(|text| self.file(text, node)).transpose()
    }

    /// The folder need not exist yet.
    pub fn folder(&self, text: &str) -> PathBuf {
        self.find(text, Path::is_dir)
    }

    /// The scene's own folder, and those of its key `texture_folders`.
    pub fn texture_folders(
        &self,
        listed: &Option<data::Names>,
        node: &Node,
    ) -> Result<Vec<PathBuf>> {
        let mut folders = vec![self.folder.clone()];
        for (text, node) in names_in(listed, node) {
            let folder = self.folder(text);
            if !folder.is_dir() {
                return Err(node.place.error(format!(
                    "there is no folder {}; the path counts from the scene file's folder",
                    folder.display()
                )));
            }
            folders.push(folder);
        }
        Ok(folders)
    }

    /// The files, by their paths as written.
    pub fn into_named(self) -> BTreeMap<String, PathBuf> {
        self.named.into_inner()
    }

    /// Backslashes count as separators, so that a scene written on Windows opens elsewhere.
    fn find(&self, text: &str, exists: fn(&Path) -> bool) -> PathBuf {
        let as_written = Some(self.folder.join(text)).filter(|path| exists(path));
        as_written.unwrap_or_else(|| self.folder.join(text.replace('\\', "/")))
    }
}
