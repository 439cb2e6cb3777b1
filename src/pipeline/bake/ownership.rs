//! Which cache a bake may write where the user has named none.

use std::path::{Path, PathBuf};

use super::{ApprovedFrames, inputs::Inputs};
use crate::{
    base::error::{Error, Result},
    cache::{Cache, Store, scene_of},
    scene::Scene,
};

/// The scene's name with `.spalt`, in the working folder.
pub fn default_cache(scene: &Path) -> PathBuf {
    Path::new(scene.file_name().unwrap_or_default()).with_extension("spalt")
}

/// The cache for a bake that continues an approved one: the first of `shot.spalt`, `shot-2.spalt`
/// and so on that is free. If `resume`, it is the last that continued from the same frame.
pub fn next_cache(scene: &Path, approved: &ApprovedFrames, resume: bool) -> PathBuf {
    let stem = scene.file_stem().unwrap_or_default().display();
    let (mut cache, mut stopped) = (default_cache(scene), None);
    for number in 2.. {
        if cache.symlink_metadata().is_err() {
            break;
        }
        let inputs = Store::of(&cache).inputs::<Inputs>();
        if resume && inputs.is_some_and(|inputs| inputs.continues(approved)) {
            stopped = Some(cache);
        }
        cache = format!("{stem}-{number}.spalt").into();
    }
    stopped.unwrap_or(cache)
}

/// Fails if `cache` holds a bake of another scene file.
pub fn check_owner(cache: &Path, scene: &Scene) -> Result<()> {
    let other = match scene_of(cache) {
        Some(owner) => (!owner.is_of(&scene.path, cache)).then_some(owner.absolute),
        // A cache need not name its scene. It is then another scene's if they have no object in
        // common.
        None => Cache::open(cache)
            .ok()
            .filter(|baked| {
                !baked
                    .shot
                    .header
                    .objects
                    .iter()
                    .any(|name| scene.has_object(name))
            })
            .map(|_| "another scene".into()),
    };
    other.map_or(Ok(()), |other| {
        let advice = "so it is left as it is; move it, or name the output with -o";
        Err(Error::in_file(
            cache,
            format!("this was baked from {other}, {advice}"),
        ))
    })
}

/// Fails if `cache` records that it was baked with other values than the scene has.
pub fn check_settings(cache: &Path, scene: &Scene) -> Result<()> {
    let inputs = Store::of(cache).inputs::<Inputs>();
    match inputs.and_then(|inputs| inputs.changed_setting(&scene.settings)) {
        Some(key) => Err(Error::in_file(
            cache,
            format!(
                "this was baked with another {key}; bake it again, or give the values that it had"
            ),
        )),
        None => Ok(()),
    }
}
