//! Output files that appear whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter},
    path::Path,
};

use crate::error::{Error, Result};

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

/// In lower case, and empty where there is none.
pub fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

fn create_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // `File::create_new` gives the usual permissions; a temporary file's own are private.
    tempfile::Builder::new()
        .prefix(".spalt-")
        .make_in(folder, |name| File::create_new(name))
}
