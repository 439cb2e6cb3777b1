//! The files of a cache, and who may write or remove them.
//!
//! Each bake writes a new numbered take, and older ones go only when it has finished.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use serde::{Deserialize, Serialize};

use super::Store;
use crate::{
    error::{Error, Result},
    mesh::Image,
    output::write_whole,
};

const FORMAT: &str = "spalt cache";
const VERSION: u64 = 1;
const MARKER: &str = "spalt-cache.json";
const LOCK: &str = "lock";
pub const CONTACT_SHEET: &str = "contact_sheet.png";
pub const ELEMENTS: &str = "elements";
const TAKE: &str = "take-";
const FAILED: &str = "failed-";

#[derive(Serialize, Deserialize)]
struct Marker {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    seconds: f64,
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

/// The folder that one bake wrote.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    pub path: PathBuf,
    number: u64,
}

impl Take {
    /// A layer in the store, which is laid out alike.
    pub fn of_layer(path: PathBuf) -> Self {
        Self { path, number: 0 }
    }

    /// Another bake that a shot of this cache places. `None` for a name that no bake gives.
    pub fn of_element(cache: &Path, name: &str) -> Option<Self> {
        let is_key = name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_key.then(|| Self::of_layer(cache.join(ELEMENTS).join(name)))
    }

    /// All that it has. The mark of a finished one comes last.
    pub fn files(&self) -> Vec<PathBuf> {
        let frames = 0..self.last_frame().map_or(0, |last| last + 1);
        let frames =
            frames.flat_map(|number| [self.frame_file(number), self.particles_file(number)]);
        let all = [self.shot_file(), self.surfaces_file()]
            .into_iter()
            .chain(frames)
            .chain(self.textures())
            .chain([self.finished_file()]);
        all.filter(|file| file.is_file()).collect()
    }

    pub fn at(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let number = name.strip_prefix(TAKE).or(name.strip_prefix(FAILED))?;
        // A link may lead to files that are not this cache's to remove.
        path.symlink_metadata().ok()?.is_dir().then_some(Self {
            path: path.to_owned(),
            number: number.parse::<u32>().ok()?.into(),
        })
    }

    /// Newest first.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let mut takes: Vec<Self> = entries(folder).filter_map(|p| Self::at(&p)).collect();
        takes.sort_by_key(|take| std::cmp::Reverse(take.number));
        takes
    }

    /// The one that readers of `folder` see, and its last frame.
    pub fn current(folder: &Path) -> Option<(Self, u32)> {
        let mut takes = Self::all_in(folder).into_iter().filter(|t| !t.has_failed());
        takes.find_map(|take| take.last_frame().map(|last| (take, last)))
    }

    pub fn last_finished(folder: &Path) -> Option<Self> {
        Self::all_in(folder).into_iter().find(Self::is_finished)
    }

    pub fn shot_file(&self) -> PathBuf {
        self.path.join("shot.bin")
    }

    pub fn surfaces_file(&self) -> PathBuf {
        self.path.join("surfaces.bin")
    }

    pub fn frame_file(&self, number: u32) -> PathBuf {
        self.frames_folder().join(format!("{number:06}.bin"))
    }

    pub fn particles_file(&self, number: u32) -> PathBuf {
        self.path.join("particles").join(format!("{number:06}.bin"))
    }

    pub fn texture_file(&self, image: &Image) -> PathBuf {
        self.textures_folder().join(&image.name)
    }

    fn textures_folder(&self) -> PathBuf {
        self.path.join("textures")
    }

    fn textures(&self) -> Vec<PathBuf> {
        let is_ours = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(Image::is_name)
        };
        let mut textures = Vec::from_iter(entries(&self.textures_folder()).filter(is_ours));
        textures.sort();
        textures
    }

    pub fn making_file(&self) -> PathBuf {
        self.path.join("making.json")
    }

    fn frames_folder(&self) -> PathBuf {
        self.path.join("frames")
    }

    pub fn finished_file(&self) -> PathBuf {
        self.path.join("finished.json")
    }

    fn frames(&self) -> impl Iterator<Item = u32> {
        entries(&self.frames_folder()).filter_map(|path| {
            let number = path.file_stem()?.to_str()?.parse().ok()?;
            (path == self.frame_file(number)).then_some(number)
        })
    }

    pub fn last_frame(&self) -> Option<u32> {
        self.frames().max()
    }

    /// It tells two takes of one name apart.
    pub fn began(&self) -> Option<std::time::SystemTime> {
        self.shot_file().metadata().ok()?.modified().ok()
    }

    pub fn is_finished(&self) -> bool {
        self.finished_file().is_file()
    }

    pub fn has_failed(&self) -> bool {
        name_starts_with(&self.path, FAILED)
    }

    /// How long the bake took, or has taken so far. Frames hold no times, so that two bakes of
    /// one scene give the same frame files.
    pub fn seconds(&self, last_frame: u32) -> f64 {
        let recorded = || {
            let text = fs::read(self.finished_file()).ok()?;
            Some(serde_json::from_slice::<Finished>(&text).ok()?.seconds)
        };
        let so_far = || {
            let written = |path: PathBuf| path.metadata().ok()?.modified().ok();
            let (start, end) = (self.shot_file(), self.frame_file(last_frame));
            let elapsed = written(end)?.duration_since(written(start)?).ok()?;
            Some(elapsed.as_secs_f64())
        };
        recorded().or_else(so_far).unwrap_or(0.0)
    }

    /// Removes only what a bake writes, so a user's own files in it stay.
    pub fn remove(&self) {
        // Particles are written just before their frame.
        let begun = self
            .frames()
            .chain([self.last_frame().map_or(0, |last| last + 1)]);
        let frames = Vec::from_iter(
            begun.flat_map(|number| [self.frame_file(number), self.particles_file(number)]),
        );
        let others = [
            self.finished_file(),
            self.making_file(),
            self.shot_file(),
            self.surfaces_file(),
        ];
        // What cannot be removed costs space and nothing else.
        for file in others.into_iter().chain(frames).chain(self.textures()) {
            let _ = fs::remove_file(file);
        }
        for folder in [
            &self.frames_folder(),
            &self.path.join("particles"),
            &self.textures_folder(),
            &self.path,
        ] {
            for file in entries(folder).filter(|path| is_temporary(path)) {
                let _ = fs::remove_file(file);
            }
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The sole right to write a cache folder. The system ends it with the process, however that ends.
pub struct Claim {
    pub(super) folder: PathBuf,
    made_folder: bool,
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
        if self.made_folder && Take::all_in(&self.folder).is_empty() {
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
    write_whole(path, |out| {
        writeln!(out, "{text}").map_err(|cause| Error::writing(path, cause))
    })
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// What `write_whole` leaves when it is killed.
pub fn is_temporary(path: &Path) -> bool {
    name_starts_with(path, ".spalt-")
}

fn name_starts_with(path: &Path, prefix: &str) -> bool {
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
