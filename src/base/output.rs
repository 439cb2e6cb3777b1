//! Output files that appear whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use crate::base::error::{Error, Result};

/// Writes beside `path` and renames on success, so a failure keeps the previous file.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    if path.is_dir() {
        return Err(Error::in_file(path, "this is a folder; name a file"));
    }
    let temporary = create_beside(path).map_err(|cause| Error::writing(path, cause))?;
    let mut writer = BufWriter::new(temporary.as_file());
    write(&mut writer)?;
    writer
        .into_inner()
        .map_err(|cause| Error::writing(path, cause.error()))?;
    temporary
        .persist(path)
        .map_err(|cause| Error::writing(path, cause.error))?;
    Ok(())
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |out| {
        out.write_all(bytes)
            .map_err(|cause| Error::writing(path, cause))
    })
}

/// The folder that a file lies in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// A nameless file on the disk that `path` is on, which has room where a temporary folder may not.
pub fn scratch_beside(path: &Path) -> Result<File> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map_err(|cause| Error::writing(path, cause))
}

/// In lower case, and empty where there is none.
pub fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

pub fn create_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    // `File::create_new` gives the usual permissions; a temporary file's own are private.
    tempfile::Builder::new()
        .prefix(".spalt-")
        .make_in(folder, |name| File::create_new(name))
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
