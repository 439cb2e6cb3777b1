//! Opens the elements that a scene instances, after baking those that are missing.

use std::path::{Path, PathBuf};

use super::{BakeContext, Options};
use crate::{
    base::{
        error::{Error, Result},
        lease::Lease,
        monitor::Monitor,
        paths::folder_of,
    },
    cache::{Cache, StoreKey, has_finished_take},
    scene::{ElementSource, Scene},
    sim::Processor,
};

/// Opens one cache for each of the scene's sources.
pub(super) fn open(context: BakeContext, beside: &Path) -> Result<Vec<Cache>> {
    let open = |source: &ElementSource| {
        open_one(context, source, beside).map_err(|cause| source.blame(cause))
    };
    context.scene.library.sources.iter().map(open).collect()
}

/// Opens or bakes all of the scene's sources, as a bake into `beside` would.
pub fn open_elements(
    scene: &Scene,
    beside: &Path,
    processor: &Processor,
    monitor: &dyn Monitor,
) -> Result<Vec<Cache>> {
    scene.dependencies()?;
    let options = &Options::default();
    open(
        BakeContext {
            scene,
            processor,
            monitor,
            options,
        },
        beside,
    )
}

/// Bakes one of the scene's sources, as a bake into `beside` would.
pub fn bake_element(
    scene: &Scene,
    source: &ElementSource,
    beside: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Cache> {
    scene.dependencies()?;
    open_one(
        BakeContext {
            scene,
            processor,
            monitor,
            options,
        },
        source,
        beside,
    )
    .map_err(|cause| source.blame(cause))
}

/// Bakes an element's scene unless that has been done, and returns its cache's folder.
fn bake_if_missing(
    context: BakeContext,
    source: &ElementSource,
    path: &Path,
    beside: &Path,
) -> Result<PathBuf> {
    let scene = Scene::read(path, &source.overrides)?;
    let dependencies = scene.dependencies()?;
    let digest = dependencies.digest()?;
    let folder = source.cache.clone().unwrap_or_else(|| {
        let library = context.scene.library.folder.clone();
        let key = StoreKey::of(&(digest, dependencies.caches(), context.processor.identity()));
        let stem = path.file_stem().unwrap_or_default().display();
        library
            .unwrap_or_else(|| beside.with_file_name("library"))
            .join(format!("{stem}-{key}.spalt"))
    });
    let finished = || Cache::open(&folder).ok().filter(Cache::is_finished);
    // A cache that the user names may be approved, so it is never baked over.
    let is_named = source.cache.is_some();
    let fresh = context.options.fresh && !is_named;
    if let Some(cache) = finished().filter(|_| !fresh) {
        if is_named
            && cache
                .provenance()
                .inputs
                .is_some_and(|inputs| inputs != digest)
        {
            context.monitor.warn(&format!(
                "{} is placed as it was baked, though {} or its files have changed since; \
                 remove it to have it baked again",
                folder.display(),
                path.display()
            ));
        }
        return Ok(folder);
    }
    // Bakes that need the same element take turns, and the later finds it made. Where the library
    // cannot be written, the bake below says so.
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let _lease = Lease::wait_for(folder_of(&folder), &name);
    let is_missing = if is_named {
        !has_finished_take(&folder)
    } else {
        finished().is_none()
    };
    if fresh || is_missing {
        let options = Options {
            fresh,
            resume: context.options.resume && folder.exists(),
            checkpoint_every: context.options.checkpoint_every,
            // A library folder's name holds the digest of its scene, so any bake in it is of an
            // equal scene.
            replaces_any_scene: !is_named,
            ..Options::default()
        };
        BakeContext {
            scene: &scene,
            options: &options,
            ..context
        }
        .bake(&folder)?;
    }
    Ok(folder)
}

fn open_one(context: BakeContext, source: &ElementSource, beside: &Path) -> Result<Cache> {
    let folder = match &source.scene {
        Some(path) => bake_if_missing(context, source, path, beside)?,
        None => source.cache.clone().unwrap_or_default(),
    };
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
