//! A cache's folder, and who may write it.
//!
//! Each bake writes a new numbered take, and older ones go only when it has finished.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use serde::{Deserialize, Serialize};

use super::{
    Store,
    take::{FAILED, Finished, TAKE, Take},
};
use crate::base::{
    error::{Error, Result},
    output::{write_bytes, write_whole},
};

const FORMAT: &str = "spalt cache";
const VERSION: u64 = 1;
const MARKER: &str = "spalt-cache.json";
const LOCK: &str = "lock";
pub const CONTACT_SHEET: &str = "contact_sheet.png";
pub const ELEMENTS: &str = "elements";

#[derive(Serialize, Deserialize)]
struct Marker {
    format: String,
    version: u64,
}

/// Whether `folder` is a cache. One of a newer version is an error.
pub fn is_cache(folder: &Path) -> Result<bool> {
    let path = folder.join(MARKER);
    if !path.is_file() {
        return Ok(false);
    }
    let text = fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
    match serde_json::from_slice::<Marker>(&text) {
        Ok(Marker { format, version }) if format == FORMAT && version <= VERSION => Ok(true),
        Ok(Marker { format, version }) if format == FORMAT => Err(Error::in_file(
            folder,
            format!(
                "this cache has format version {version}, and this spalt knows versions up to \
                 {VERSION}; install a newer spalt"
            ),
        )),
        _ => Err(Error::in_file(
            &path,
            "this file is damaged, or is not spalt's; bake into another folder",
        )),
    }
}

/// The sole right to write a cache folder. The system ends it with the process, however that ends.
pub struct Claim {
    pub(super) folder: PathBuf,
    made_folder: bool,
    /// Whether the store is worth keeping without a single frame.
    pub keeps_store: bool,
    started: Instant,
    _lock: File,
}

impl Claim {
    pub fn new(folder: &Path) -> Result<Self> {
        let made_folder = !folder.exists();
        if !made_folder && !folder.is_dir() {
            let advice = "this is a file, and a cache is a folder; choose another name with -o";
            return Err(Error::in_file(folder, advice));
        }
        let is_empty = made_folder
            || fs::read_dir(folder).is_ok() && entries(folder).all(|path| is_temporary(&path));
        if !is_cache(folder)? {
            if !is_empty {
                let advice = "this folder is not a spalt cache, so it is left as it is; \
                              choose a new or empty folder with -o";
                return Err(Error::in_file(folder, advice));
            }
            let (format, version) = (FORMAT.to_owned(), VERSION);
            write_json(&folder.join(MARKER), &Marker { format, version })?;
        }
        Ok(Self {
            _lock: lock(folder)?,
            folder: folder.to_owned(),
            made_folder,
            keeps_store: false,
            started: Instant::now(),
        })
    }

    pub fn store(&self) -> Store {
        Store::of(&self.folder)
    }

    /// Keeps the take that readers see now and the last finished one, so stopped bakes do not
    /// pile up.
    pub(super) fn new_take(&self) -> Result<Take> {
        let takes = Take::all_in(&self.folder);
        let current = Take::current(&self.folder).map(|(take, _)| take);
        let kept = [current, Take::last_finished(&self.folder)];
        let is_spare = |take: &&Take| !kept.iter().flatten().any(|kept| kept == *take);
        takes.iter().filter(is_spare).for_each(Take::remove);

        let number = takes.first().map_or(1, |newest| newest.number + 1);
        let path = self.folder.join(format!("{TAKE}{number}"));
        fs::create_dir(&path).map_err(|cause| Error::writing(&path, cause))?;
        Ok(Take { path, number })
    }

    /// Makes `take` the only one, and returns the seconds that its bake took.
    pub(super) fn finish(&self, take: &Take) -> Result<f64> {
        let seconds = self.started.elapsed().as_secs_f64();
        write_json(&take.finished_file(), &Finished { seconds })?;
        let others = Take::all_in(&self.folder).into_iter().filter(|t| t != take);
        others.for_each(|other| other.remove());
        let _ = fs::remove_file(self.folder.join(CONTACT_SHEET));
        Ok(seconds)
    }

    /// Readers go back to the last finished take where there is one.
    pub(super) fn abandon(&self, take: &Take) {
        if take.last_frame().is_none() {
            take.remove();
        } else if Take::last_finished(&self.folder).is_some() {
            let failed = self.folder.join(format!("{FAILED}{}", take.number));
            let _ = fs::rename(&take.path, failed);
        }
    }
}

impl Drop for Claim {
    /// A bake that wrote no frame leaves no folder.
    fn drop(&mut self) {
        if self.made_folder
            && Take::all_in(&self.folder).is_empty()
            && !self.store().has_frames()
            && !self.keeps_store
        {
            self.store().keep_only(&[]);
            self.store().keep_elements(&[]);
            let _ = fs::remove_file(self.folder.join(LOCK));
            let _ = fs::remove_file(self.folder.join(MARKER));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(&path);
    let file = file.map_err(|cause| Error::writing(&path, cause))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::in_file(
            folder,
            "another bake is writing this cache; wait for it, or choose another folder with -o",
        )),
        // Some cluster file systems have no locks, and a farm must still be able to bake there.
        Err(TryLockError::Error(cause)) if cause.kind() == io::ErrorKind::Unsupported => Ok(file),
        Err(TryLockError::Error(cause)) => Err(Error::writing(&path, cause)),
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(value).expect("it is plain data");
    write_bytes(path, (text + "\n").as_bytes())
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// What `write_whole` leaves when it is killed.
pub fn is_temporary(path: &Path) -> bool {
    name_starts_with(path, ".spalt-")
}

pub fn name_starts_with(path: &Path, prefix: &str) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(prefix))
}

/// The two share the file where the system can do that.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    let linked = to
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::hard_link(from, to));
    let copy = |out: &mut dyn Write| io::copy(&mut File::open(from)?, out);
    linked.or_else(|_| {
        write_whole(to, |out| {
            copy(out)
                .map(drop)
                .map_err(|cause| Error::writing(to, cause))
        })
    })
}
