//! The folder of a scene's wedges, and its index.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{SHARED, Wedge};
use crate::{
    base::{
        error::{Error, Result},
        output::{check_not_input, write_bytes},
        paths::{Location, resolve},
    },
    cache::WriteLock,
    pipeline::bake::check_owner,
    scene::Scene,
};

const INDEX: &str = "wedges.json";
pub const SHEET: &str = "contact_sheet.png";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    number: usize,
    cache: String,
    values: Map<String, Value>,
    scene: Option<Location>,
}

pub fn write_index(folder: &Path, wedges: &[Wedge], scene: &Path) -> Result<()> {
    let scene = Location::new(scene, folder);
    let entry = |wedge: &Wedge| Entry {
        number: wedge.number,
        cache: wedge.cache(Path::new("")).to_string_lossy().into(),
        values: wedge
            .values
            .iter()
            .map(|(key, value)| (key.clone(), value.as_str().into()))
            .collect(),
        scene: Some(scene.clone()),
    };
    let index = serde_json::json!(Vec::from_iter(wedges.iter().map(entry)));
    write_bytes(&folder.join(INDEX), format!("{index:#}\n").as_bytes())
}

/// Fails if these wedges would replace anything but earlier wedges of the same scene.
pub fn check_folder(folder: &Path, wedges: &[Wedge], scene: &Scene) -> Result<()> {
    let folder = &if folder.exists() {
        folder.to_owned()
    } else {
        resolve(folder)
    };
    let index = fs::read(folder.join(INDEX)).unwrap_or_default();
    let entries: Vec<Entry> = serde_json::from_slice(&index).unwrap_or_default();
    let is_of_scene = |entry: &Entry| match &entry.scene {
        Some(owner) => owner.is_of(&scene.path, folder),
        None => folder.join(&entry.cache).is_dir(),
    };
    let is_ours = !entries.is_empty() && entries.iter().all(is_of_scene);
    for path in [INDEX, SHEET].map(|name| folder.join(name)) {
        check_not_input(&path)?;
        if !is_ours && path.symlink_metadata().is_ok() {
            let advice = "this is not from wedges of this scene, so it is left as it is; choose another folder with -o";
            return Err(Error::in_file(&path, advice));
        }
    }
    let mut caches = wedges
        .iter()
        .map(|wedge| wedge.cache(folder))
        .chain([folder.join(SHARED)]);
    caches.try_for_each(|cache| {
        WriteLock::check_folder(&cache).and_then(|()| check_owner(&cache, scene))
    })
}
