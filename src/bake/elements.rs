//! The bakes that a scene places: opened, and first made where they are missing.

use std::path::{Path, PathBuf};

use super::{Job, Options, bake_within};
use crate::{
    cache::Cache,
    error::{Error, Result},
    scene::{Scene, Source},
};

/// One for each of the scene's sources. `within` are the scenes that wait for these.
pub fn open(job: Job, beside: &Path, fresh: bool, within: &[PathBuf]) -> Result<Vec<Cache>> {
    let library = job
        .scene
        .library
        .folder
        .clone()
        .unwrap_or_else(|| beside.with_file_name("library"));
    let open = |source: &Source| {
        open_one(job, source, &library, fresh, within).map_err(|cause| source.blame(cause))
    };
    job.scene.library.sources.iter().map(open).collect()
}

fn open_one(
    job: Job,
    source: &Source,
    library: &Path,
    fresh: bool,
    within: &[PathBuf],
) -> Result<Cache> {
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
        let is_whole = Cache::open(&folder).is_ok_and(|cache| cache.is_finished());
        if !is_whole || (fresh && source.cache.is_none()) {
            let options = Options {
                fresh,
                approved: None,
            };
            bake_within(
                &scene,
                &folder,
                job.processor,
                &options,
                job.monitor,
                &[within, &[name]].concat(),
            )?;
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
