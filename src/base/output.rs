//! Output files. They appear whole or not at all, and never replace an input.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use super::{
    error::{Error, Result},
    input::input_at,
    paths::folder_of,
    temporary::Temporary,
};

/// Fails where `path` is one of the command's inputs. Every write checks this; a command also
/// calls it before long work, and before the first of several files.
pub fn check_not_input(path: &Path) -> Result<()> {
    let Some(input) = input_at(path) else {
        return Ok(());
    };
    let alias = if input == path {
        String::new()
    } else {
        format!(" ({})", input.display())
    };
    Err(Error::in_file(
        path,
        format!("this is an input{alias}, and spalt never writes over one; name another output"),
    ))
}

fn check_replaceable(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(Error::in_file(path, "this is a folder; name a file"));
    }
    check_not_input(path)
}

/// A file under a temporary name, which `commit` changes to its own. Dropping it removes the file.
pub struct Draft {
    temporary: Temporary,
    target: PathBuf,
}

impl Draft {
    /// The draft lies in `folder`, which must be on the target's disk.
    pub fn new(target: &Path, folder: &Path) -> Result<(Self, File)> {
        check_replaceable(target)?;
        let (temporary, file) =
            Temporary::file_in(folder).map_err(|cause| Error::writing(target, cause))?;
        let target = target.to_owned();
        Ok((Self { temporary, target }, file))
    }

    /// Returns the target.
    pub fn commit(self) -> Result<PathBuf> {
        move_into_place(self.temporary.path(), &self.target)?;
        Ok(self.target)
    }
}

/// Renames a finished file to `target`.
pub fn move_into_place(finished: &Path, target: &Path) -> Result<()> {
    check_replaceable(target)?;
    fs::rename(finished, target).map_err(|cause| Error::writing(target, cause))
}

/// Writes beside `path` and renames on success, so a failure keeps the previous file.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let (draft, file) = Draft::new(path, folder_of(path))?;
    let mut writer = BufWriter::new(&file);
    write(&mut writer)?;
    writer
        .into_inner()
        .map_err(|cause| Error::writing(path, cause.error()))?;
    draft.commit().map(drop)
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |out| {
        out.write_all(bytes)
            .map_err(|cause| Error::writing(path, cause))
    })
}

/// Replaces an input. This is only for saving the file that the user has opened in an editor.
pub fn save_edited(path: &Path, bytes: &[u8]) -> Result<()> {
    let save = || {
        let (temporary, mut file) = Temporary::file_in(folder_of(path))?;
        file.write_all(bytes)?;
        fs::rename(temporary.path(), path)
    };
    save().map_err(|cause| Error::writing(path, cause))
}

/// Removes a file that spalt made, unless it is an input now. A failure costs only space.
pub fn remove_output(path: &Path) {
    if input_at(path).is_none() {
        let _ = fs::remove_file(path);
    }
}

/// A nameless file on the disk that `path` is on, which has room where a temporary folder may not.
pub fn scratch_beside(path: &Path) -> Result<File> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map_err(|cause| Error::writing(path, cause))
}
