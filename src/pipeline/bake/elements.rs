//! The bakes that a scene places: opened, and first made where they are missing.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{Job, Options};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
    },
    cache::Cache,
    scene::{Scene, Source},
    sim::Processor,
};

/// One for each of the scene's sources. `within` are the scenes that wait for these.
pub(super) fn open(job: Job, beside: &Path, within: &[PathBuf]) -> Result<Vec<Cache>> {
    let open = |source: &Source| {
        open_one(job, source, beside, within).map_err(|cause| source.blame(cause))
    };
    job.scene.library.sources.iter().map(open).collect()
}

/// Makes one of the scene's sources, as a bake into `beside` would.
pub fn bake_element(
    scene: &Scene,
    source: &Source,
    beside: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Cache> {
    open_one(
        Job {
            scene,
            processor,
            monitor,
            options,
        },
        source,
        beside,
        &[],
    )
    .map_err(|cause| source.blame(cause))
}

/// Bakes that need the same element take turns, and the later finds it made.
struct Turn {
    path: PathBuf,
    _lock: File,
}

impl Turn {
    /// `None` where the library cannot be written or locked.
    fn wait_for(element: &Path) -> Option<Self> {
        fs::create_dir_all(element.parent()?).ok()?;
        let path = element.with_file_name(format!(".{}.lock", element.file_name()?.display()));
        let lock = File::create(&path).ok()?;
        lock.lock().ok().map(|()| Self { path, _lock: lock })
    }
}

impl Drop for Turn {
    /// Should that give two bakes a turn at once, the cache's own lock still refuses one.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn open_one(job: Job, source: &Source, beside: &Path, within: &[PathBuf]) -> Result<Cache> {
    let library = job
        .scene
        .library
        .folder
        .clone()
        .unwrap_or_else(|| beside.with_file_name("library"));
    let mut folder = source.cache.clone().unwrap_or_default();
    if let Some(path) = &source.scene {
        let name = path
            .canonicalize()
            .map_err(|cause| Error::reading(path, cause))?;
        if within.contains(&name) {
            return Err(Error::in_file(
                path,
                "this scene would be an element of itself",
            ));
        }
        let scene = Scene::read(path, &source.overrides)?;
        if source.cache.is_none() {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            folder = library.join(format!("{stem}-{:08x}.spalt", scene.fingerprint));
        }
        // A cache that the user names may be approved, so it is never baked over.
        let Options {
            fresh,
            resume,
            checkpoint_every,
            ..
        } = *job.options;
        let is_needed = || {
            (fresh && source.cache.is_none())
                || !Cache::open(&folder).is_ok_and(|cache| cache.is_finished())
        };
        if is_needed() {
            let turn = Turn::wait_for(&folder);
            let options = Options {
                fresh,
                resume: resume && folder.exists(),
                checkpoint_every,
                ..Options::default()
            };
            if is_needed() {
                Job {
                    scene: &scene,
                    options: &options,
                    ..job
                }
                .bake(&folder, &[within, &[name]].concat())?;
            }
            drop(turn);
        }
    }
    match Cache::open(&folder)? {
        cache if !cache.is_finished() => Err(Error::in_file(
            &folder,
            "this bake is not finished; wait for it, or bake it again",
        )),
        cache if !cache.can_be_placed() => Err(Error::in_file(
            &folder,
            "its elements lie too deep in each other to be placed once more",
        )),
        cache => Ok(cache),
    }
}
