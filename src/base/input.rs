//! Reading whole files, up to a limit.

use std::{fs, io, path::Path};

use crate::base::error::{Error, Result};

const MAX_BYTES: u64 = 8 << 30;

/// With an error that names the file.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    read_file(path).map_err(|cause| Error::reading(path, cause))
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    read_file_within(path, MAX_BYTES)
}

/// A file may name others, and a pipe or a device among them would never end.
pub fn read_file_within(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        found if !found.is_file() => Err(io::Error::other("it is not a file")),
        found if found.len() > most => Err(io::Error::other(format!(
            "it has {} MiB, and spalt reads at most {} MiB",
            found.len() >> 20,
            most >> 20
        ))),
        _ => fs::read(path),
    }
}
