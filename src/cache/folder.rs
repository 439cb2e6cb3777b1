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
    lease::{Access, Lease},
    output::{check_not_input, remove_output, write_bytes, write_whole},
    paths::{Location, is_same_file, resolve},
    temporary::is_temporary,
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
    /// The scene file that was last baked here.
    #[serde(skip_serializing_if = "Option::is_none")]
    scene: Option<Location>,
}

/// Whether `folder` is a cache. A cache of a newer format version is an error.
pub fn is_cache(folder: &Path) -> Result<bool> {
    let path = folder.join(MARKER);
    if !path.is_file() {
        return Ok(false);
    }
    let text = fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
    match serde_json::from_slice::<Marker>(&text) {
        Ok(Marker {
            format, version, ..
        }) if format == FORMAT && version <= VERSION => Ok(true),
        Ok(Marker {
            format, version, ..
        }) if format == FORMAT => Err(Error::in_file(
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

/// The scene file that a cache was last baked from, if it says.
pub fn scene_of(folder: &Path) -> Option<Location> {
    serde_json::from_slice::<Marker>(&fs::read(folder.join(MARKER)).ok()?)
        .ok()?
        .scene
}

/// Whether any bake into this folder has finished, whatever has been baked there since.
pub fn has_finished_take(folder: &Path) -> bool {
    Take::last_finished(folder).is_some()
}

fn write_marker(folder: &Path, scene: Option<Location>) -> Result<()> {
    let (format, version) = (FORMAT.to_owned(), VERSION);
    write_json(
        &folder.join(MARKER),
        &Marker {
            format,
            version,
            scene,
        },
    )
}

/// The exclusive right to write a cache folder. It ends with the process, however that ends.
pub struct WriteLock {
    pub(super) folder: PathBuf,
    made_folder: bool,
    /// Whether the store is worth keeping without a single frame.
    pub keeps_store: bool,
    /// The takes that a user has made as copies, which are never removed.
    copies: Vec<Take>,
    started: Instant,
    lease: Option<Lease>,
    _lock: File,
}

impl WriteLock {
    pub fn new(folder: &Path) -> Result<Self> {
        let made_folder = !resolve(folder).exists();
        Self::check_folder(folder)?;
        let lease = Lease::acquire(folder, "bake", Access::Exclusive)
            .map_err(|cause| Error::writing(folder, cause))?;
        let lease = lease.ok_or_else(|| busy(folder))?;
        if !is_cache(folder)? {
            write_marker(folder, None)?;
        }
        Ok(Self {
            _lock: lock(folder)?,
            lease: Some(lease),
            folder: folder.to_owned(),
            made_folder,
            keeps_store: false,
            copies: Take::copies_in(folder),
            started: Instant::now(),
        })
    }

    /// Fails unless `folder` is new, empty, or a cache that this command does not read.
    pub fn check_folder(folder: &Path) -> Result<()> {
        check_not_input(folder)?;
        let resolved = resolve(folder);
        if !resolved.exists() {
            return Ok(());
        }
        if !resolved.is_dir() {
            let advice = "this is a file, and a cache is a folder; choose another name with -o";
            return Err(Error::in_file(folder, advice));
        }
        // Emptiness is tested before the marker, since another bake may be writing that right now.
        let is_empty =
            fs::read_dir(&resolved).is_ok() && entries(&resolved).all(|path| is_temporary(&path));
        if is_empty || is_cache(if folder.exists() { folder } else { &resolved })? {
            return Ok(());
        }
        let advice = "this folder is not a spalt cache, so it is left as it is; \
                      choose a new or empty folder with -o";
        Err(Error::in_file(folder, advice))
    }

    /// Fails if another bake has taken the folder over.
    pub fn check(&self) -> Result<()> {
        self.lease.as_ref().map_or(Ok(()), Lease::check)
    }

    pub fn record_scene(&self, scene: &Path) -> Result<()> {
        write_marker(&self.folder, Some(Location::new(scene, &self.folder)))
    }

    pub fn store(&self) -> Store {
        Store::of(&self.folder)
    }

    /// Makes a take's folder. Of the earlier takes it keeps the current and the last finished one,
    /// so that stopped bakes do not pile up.
    pub(super) fn new_take(&self) -> Result<Take> {
        let takes = Take::all_in(&self.folder);
        let current = Take::current(&self.folder).map(|(take, _)| take);
        let kept = [current, Take::last_finished(&self.folder)];
        let is_obsolete =
            |take: &&Take| !self.is_copy(take) && !kept.iter().flatten().any(|kept| kept == *take);
        takes.iter().filter(is_obsolete).for_each(Take::remove);

        let number = takes.first().map_or(1, |newest| newest.number + 1);
        let path = self.folder.join(format!("{TAKE}{number}"));
        fs::create_dir(&path).map_err(|cause| Error::writing(&path, cause))?;
        Ok(Take { path, number })
    }

    fn is_copy(&self, take: &Take) -> bool {
        take.is_copy() || self.copies.contains(take)
    }

    /// Makes `take` the only one, and returns the seconds that its bake took.
    pub(super) fn finish(&self, take: &Take) -> Result<f64> {
        self.check()?;
        let seconds = self.started.elapsed().as_secs_f64();
        write_json(&take.finished_file(), &Finished { seconds })?;
        let others = Take::all_in(&self.folder)
            .into_iter()
            .filter(|other| other != take && !self.is_copy(other));
        others.for_each(|other| other.remove());
        remove_output(&self.folder.join(CONTACT_SHEET));
        Ok(seconds)
    }

    /// Gives up an unfinished take. Readers go back to the last finished one, if there is one.
    pub(super) fn abandon(&self, take: &Take) {
        if take.last_frame().is_none() {
            take.remove();
        } else if Take::last_finished(&self.folder).is_some() {
            let failed = self.folder.join(format!("{FAILED}{}", take.number));
            let _ = fs::rename(&take.path, failed);
        }
    }
}

impl Drop for WriteLock {
    /// A bake that wrote no frame leaves no folder.
    fn drop(&mut self) {
        if self.made_folder
            && self.check().is_ok()
            && Take::all_in(&self.folder).is_empty()
            && !self.store().has_frames()
            && !self.keeps_store
        {
            self.store().keep_only(&[]);
            self.store().remove_unused_elements();
            let _ = fs::remove_file(self.folder.join(LOCK));
            let _ = fs::remove_file(self.folder.join(MARKER));
            self.lease = None;
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

fn busy(folder: &Path) -> Error {
    let advice =
        "another bake is writing this cache; wait for it, or choose another folder with -o";
    Error::in_file(folder, advice)
}

/// Takes the OS file lock, which is part of the format so that other programs can wait for a bake.
fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(&path);
    let file = file.map_err(|cause| Error::writing(&path, cause))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(busy(folder)),
        // The lease keeps other bakes out where the file system has no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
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

pub fn name_starts_with(path: &Path, prefix: &str) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(prefix))
}

/// Hard-links a file, or copies it where the file system cannot link.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    if is_same_file(from, to) {
        return Ok(());
    }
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
