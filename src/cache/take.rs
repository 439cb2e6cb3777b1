//! The files that one bake wrote.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Provenance,
    folder::{ELEMENTS, entries, link, name_starts_with},
};
use crate::{
    base::{digest::Digest, error::Result, output::remove_output, temporary::is_temporary},
    mesh::Image,
};

pub const TAKE: &str = "take-";
pub const FAILED: &str = "failed-";

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub seconds: f64,
}

/// The folder that one bake wrote.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    pub path: PathBuf,
    pub(super) number: u64,
}

impl Take {
    /// A layer in the store, which has the same file layout as a take.
    pub fn of_layer(path: PathBuf) -> Self {
        Self { path, number: 0 }
    }

    /// An element that a shot of this cache instances. `None` for a name that no bake gives.
    pub fn of_element(cache: &Path, name: &str) -> Option<Self> {
        let is_key = name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_key.then(|| Self::of_layer(cache.join(ELEMENTS).join(name)))
    }

    /// All of the take's files. The mark of a finished take comes last.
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

    /// Hard-links or copies the take's files into `other`.
    pub fn link_into(&self, other: &Self) -> Result<()> {
        self.files().iter().try_for_each(|file| {
            link(
                file,
                &other
                    .path
                    .join(file.strip_prefix(&self.path).unwrap_or(file)),
            )
        })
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

    /// The takes that are named as a bake names them, newest first. `take-01` is not one.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let is_plain = |take: &Self| {
            [TAKE, FAILED]
                .iter()
                .any(|kind| take.path.ends_with(format!("{kind}{}", take.number)))
        };
        let mut takes = Vec::from_iter(
            entries(folder)
                .filter_map(|path| Self::at(&path))
                .filter(is_plain),
        );
        takes.sort_by_key(|take| std::cmp::Reverse(take.number));
        takes
    }

    /// The take that readers of `folder` see, and its last frame.
    pub fn current(folder: &Path) -> Option<(Self, u32)> {
        let mut takes = Self::all_in(folder).into_iter().filter(|t| !t.has_failed());
        takes.find_map(|take| take.last_frame().map(|last| (take, last)))
    }

    /// The finished takes that may be copies. A bake leaves only one finished take, so among
    /// several, any that does not record its number may be a user's.
    pub(super) fn copies_in(folder: &Path) -> Vec<Self> {
        let mut takes = Self::all_in(folder);
        takes.retain(Self::is_finished);
        let is_alone = takes.len() == 1;
        takes.retain(|take| !is_alone && take.provenance().take.is_none());
        takes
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

    pub(super) fn textures(&self) -> Vec<PathBuf> {
        let is_ours = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(Image::is_name)
        };
        let mut textures = Vec::from_iter(entries(&self.textures_folder()).filter(is_ours));
        textures.sort();
        textures
    }

    pub fn provenance_file(&self) -> PathBuf {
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

    /// How the take was made. Empty if the take does not say.
    pub fn provenance(&self) -> Provenance {
        let text = fs::read(self.provenance_file()).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    /// A digest of all that the take was made from. If that is not recorded, `shot.bin` stands in.
    pub fn identity(&self) -> Digest {
        let Provenance { layers, inputs, .. } = self.provenance();
        let keys = Vec::from_iter(layers.iter().map(|layer| layer.key));
        let inputs = inputs.or_else(|| Digest::of_file(&self.shot_file()).ok());
        Digest::of(&(inputs, keys))
    }

    /// Whether a user copied or renamed this from another take.
    pub(super) fn is_copy(&self) -> bool {
        let is_renumbered = self
            .provenance()
            .take
            .is_some_and(|number| number != self.number);
        is_renumbered || self.has_failed() && self.is_finished()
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

    /// Removes only what a bake writes, so a user's own files in the folder stay.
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
            self.provenance_file(),
            self.shot_file(),
            self.surfaces_file(),
        ];

        for file in others.into_iter().chain(frames).chain(self.textures()) {
            remove_output(&file);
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
