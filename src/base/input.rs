//! Reading whole files, and the list of a command's inputs, which no output may replace.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use file_id::FileId;

use super::{
    error::{Error, Result},
    paths::{identity, resolve},
};

const MAX_BYTES: u64 = 8 << 30;

/// A process runs one command, so the list is global: no reader or writer can be left out of it.
fn inputs() -> MutexGuard<'static, BTreeMap<FileId, PathBuf>> {
    static INPUTS: Mutex<BTreeMap<FileId, PathBuf>> = Mutex::new(BTreeMap::new());
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lists a file or folder as an input, if it exists.
pub fn protect(path: &Path) {
    if let Some(id) = identity(path) {
        inputs().insert(id, path.to_owned());
    }
}

/// The input that is the same file as `path`, as it was named.
pub fn input_at(path: &Path) -> Option<PathBuf> {
    let id = identity(path)?;
    // A new file can get the inode of an input that has been deleted.
    let input = inputs().get(&id)?.clone();
    (identity(&input) == Some(id)).then_some(input)
}

/// One of the inputs that lie under `folder`.
pub fn input_under(folder: &Path) -> Option<PathBuf> {
    let folder = resolve(folder);
    let is_under = |input: &&PathBuf| resolve(input).starts_with(&folder);
    inputs().values().find(is_under).cloned()
}

/// Reads and protects a user's file. The error names it.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    read_input_within(path, MAX_BYTES)
}

pub fn read_input_within(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    protect(path);
    read_within(path, max_bytes).map_err(|cause| Error::reading(path, cause))
}

/// Reads a file that spalt wrote, and may write again.
pub fn read_own_file(path: &Path) -> io::Result<Vec<u8>> {
    read_within(path, MAX_BYTES)
}

/// Returns the length. A file may name others, and a pipe or a device among them would never end.
pub fn check_is_file(path: &Path) -> io::Result<u64> {
    match fs::metadata(path)? {
        found if found.is_file() => Ok(found.len()),
        _ => Err(io::Error::other("it is not a file")),
    }
}

fn read_within(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    match check_is_file(path)? {
        length if length > max_bytes => Err(io::Error::other(format!(
            "it has {} MiB, and spalt reads at most {} MiB",
            length >> 20,
            max_bytes >> 20
        ))),
        _ => fs::read(path),
    }
}
