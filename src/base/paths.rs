//! Which file a path leads to, however it is spelt.

use std::path::{Component, Path, PathBuf, absolute};

use file_id::FileId;
use serde::{Deserialize, Serialize};

/// The folder that a file lies in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The extension in lower case, or an empty string.
pub fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// The path with `number` in place of the last `####` or `%04d` in its file name, if it has one.
pub fn numbered(path: &Path, number: i64) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let hashes = name.rsplit_once('#').map(|(before, after)| {
        let start = before.trim_end_matches('#');
        (start, before.len() - start.len() + 1, after)
    });
    let (before, digits, after) = hashes.or_else(|| {
        let (before, rest) = name.rsplit_once('%')?;
        let (width, after) = rest.split_once('d')?;
        let digits: u8 = format!("0{width}").parse().ok()?;
        Some((before, digits.into(), after))
    })?;
    Some(path.with_file_name(format!("{before}{number:0digits$}{after}")))
}

/// The absolute path without links or `..`, as it will be once its missing folders are made.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    let mut resolved = PathBuf::new();
    let whole = absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    for component in whole.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// The path that leads from `folder` to `path`. It is absolute where they are on different drives.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let path = resolve(path);
    pathdiff::diff_paths(&path, resolve(folder)).unwrap_or(path)
}

/// The device and inode of a file or folder, which all its links and spellings share.
pub fn identity(path: &Path) -> Option<FileId> {
    let has_detour = path.components().any(|part| part == Component::ParentDir);
    let found = if has_detour {
        file_id::get_file_id(resolve(path))
    } else {
        file_id::get_file_id(path)
    };
    found.ok()
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// A file as an output folder records it. The relative path holds when the two move together, and
/// the absolute one when the folder moves alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    pub absolute: String,
    relative: String,
}

impl Location {
    pub fn new(file: &Path, folder: &Path) -> Self {
        Self {
            absolute: resolve(file).to_string_lossy().into(),
            relative: relative(file, folder).to_string_lossy().into(),
        }
    }

    /// The two places where the file may be now.
    pub fn candidates(&self, folder: &Path) -> [PathBuf; 2] {
        [self.absolute.clone().into(), folder.join(&self.relative)]
    }

    pub fn is_of(&self, file: &Path, folder: &Path) -> bool {
        let candidates = self.candidates(folder);
        *self == Self::new(file, folder) || candidates.iter().any(|own| is_same_file(own, file))
    }
}
