//! Files and folders that are removed when they are dropped, or when a signal ends the process.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

const PREFIX: &str = ".spalt-";
const SUFFIX: &str = ".tmp";

pub struct Temporary(PathBuf);

fn existing() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static EXISTING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Temporary {
    pub fn file_in(folder: &Path) -> io::Result<(Self, File)> {
        Self::labelled_file_in(folder, "")
    }

    /// `label_of` gives the label back, followed by some random letters.
    pub fn labelled_file_in(folder: &Path, label: &str) -> io::Result<(Self, File)> {
        Self::make(folder, label, |path| File::create_new(path))
    }

    pub fn folder_in(folder: &Path) -> io::Result<Self> {
        Self::make(folder, "", |path| fs::create_dir(path)).map(|made| made.0)
    }

    /// `create` gives the usual permissions, where those of `tempfile` itself are private.
    fn make<T>(
        folder: &Path,
        label: &str,
        create: fn(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        fs::create_dir_all(folder)?;
        let mut existing = existing();
        let (made, path) = tempfile::Builder::new()
            .prefix(&format!("{PREFIX}{label}"))
            .suffix(SUFFIX)
            .disable_cleanup(true)
            .make_in(folder, create)?
            .into_parts();
        existing.insert(path.to_path_buf());
        Ok((Self(path.to_path_buf()), made))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        remove(&self.0);
        existing().remove(&self.0);
    }
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// The middle of a temporary file's name, or `None` for any other file.
pub fn label_of(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)
}

/// Whether a file is named as a temporary one, which a killed process may have left.
pub fn is_temporary(path: &Path) -> bool {
    label_of(path).is_some()
}

/// Removes all temporary files as the process ends. A thread that asks for another waits for ever.
pub(super) fn remove_all() {
    let existing = existing();
    existing.iter().for_each(|path| remove(path));
    std::mem::forget(existing);
}
