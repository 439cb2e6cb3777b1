//! The folder that chains are written to. Only files that were made here are ever removed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use crate::{
    base::{
        error::{Error, Result},
        input::input_under,
        lease::{Access, Lease},
        output::{check_not_input, remove_output, write_bytes},
        paths::resolve,
        text,
    },
    procedural::structure::Drawing,
};

/// The marker lists the structures that have been written, one on each line.
const MARKER: &str = ".spalt-damage";
pub const MANIFEST: &str = "manifest.json";
pub const ROADS: &str = "roads.geojson";
pub const OVERVIEW: &str = "overview.svg";
pub const STRUCTURES: &str = "structures";
pub const BLUEPRINT: &str = "blueprint.toml";
pub const PLAN: &str = "plan.svg";
pub const SHEET: &str = "sheet.png";

pub struct Folder {
    pub path: PathBuf,
    pub lease: Lease,
    /// The ids of the structures that earlier runs wrote.
    earlier: BTreeSet<String>,
}

/// What a manifest says of which structures there are.
#[derive(Default, serde::Deserialize)]
struct Listing {
    structures: Vec<Listed>,
}

#[derive(serde::Deserialize)]
struct Listed {
    id: String,
}

impl Folder {
    /// Until the manifest is written anew, the folder has none.
    pub fn claim(path: &Path, is_shared: bool) -> Result<Self> {
        let resolved = resolve(path);
        let marker = resolved.join(MARKER);
        // The marker is tested last, since another part may be making it right now.
        if resolved.exists()
            && fs::read_dir(&resolved).map_or(true, |mut entries| entries.next().is_some())
            && !marker.is_file()
        {
            return Err(Error::in_file(
                path,
                "this is not empty, and `spalt damage` did not make it; name a new folder",
            ));
        }
        for name in [MANIFEST, ROADS, OVERVIEW] {
            check_not_input(&path.join(name))?;
        }
        if let Some(input) = &input_under(&path.join(STRUCTURES)) {
            return Err(Error::in_file(
                input,
                "this lies in the folder that would be replaced; name another with -o, or run the map again, which uses changed blueprints",
            ));
        }
        let access = if is_shared {
            Access::Shared
        } else {
            Access::Exclusive
        };
        let lease = fs::create_dir_all(path)
            .and_then(|()| File::options().create(true).append(true).open(&marker))
            .and_then(|_| Lease::acquire(path, "damage", access))
            .map_err(|cause| Error::writing(path, cause))?
            .ok_or_else(|| Error::in_file(path, "another `spalt damage` is writing here"))?;
        let listed = fs::read_to_string(&marker).unwrap_or_default();
        let manifest = fs::read(path.join(MANIFEST)).unwrap_or_default();
        let manifest: Listing = serde_json::from_slice(&manifest).unwrap_or_default();
        let earlier = listed
            .lines()
            .map(str::to_owned)
            .chain(
                manifest
                    .structures
                    .into_iter()
                    .map(|structure| structure.id),
            )
            .collect();
        remove_output(&path.join(MANIFEST));
        Ok(Self {
            earlier,
            path: path.to_owned(),
            lease,
        })
    }

    pub fn of(&self, id: &str) -> PathBuf {
        self.path.join(STRUCTURES).join(id)
    }

    /// What an earlier run made for a structure.
    pub fn clear(&self, id: &str) {
        let folder = self.of(id);
        // A chain's states are numbered from 0 with no gap, so any other such file is a user's.
        for extension in ["glb", "geojson"] {
            let states = (0..).map(|number| folder.join(format!("state_{number}.{extension}")));
            states
                .take_while(|state| state.exists())
                .for_each(|state| remove_output(&state));
        }
        let blueprint = self.changed_blueprint(id).is_none().then_some(BLUEPRINT);
        for name in [PLAN, SHEET].into_iter().chain(blueprint) {
            remove_output(&folder.join(name));
        }
        let _ = fs::remove_dir(folder);
    }

    /// Notes the structures that this run writes. With `is_whole`, it clears the others that earlier runs wrote.
    pub fn begin(&self, ids: &BTreeSet<&str>, is_whole: bool) -> Result<()> {
        let is_folder = |id: &&str| {
            !id.contains(['/', '\\'])
                && !id.starts_with('.')
                && self
                    .of(id)
                    .symlink_metadata()
                    .is_ok_and(|found| found.is_dir())
        };
        let earlier = BTreeSet::from_iter(
            self.earlier
                .iter()
                .map(String::as_str)
                .filter(|id| !id.is_empty())
                .filter(is_folder),
        );
        if is_whole {
            earlier.difference(ids).for_each(|id| self.clear(id));
        }
        let kept = earlier
            .union(ids)
            .filter(|id| !is_whole || ids.contains(*id));
        let lines = String::from_iter(kept.map(|id| format!("{id}\n")));
        write_bytes(&self.path.join(MARKER), lines.as_bytes())
    }

    /// The path of a structure's blueprint, if that is no longer as it was written.
    pub fn changed_blueprint(&self, id: &str) -> Option<PathBuf> {
        let path = self.of(id).join(BLUEPRINT);
        let text = text::decode(&fs::read(&path).ok()?).replace("\r\n", "\n");
        text.split_once('\n')
            .is_none_or(|(first, rest)| first != seal(rest))
            .then_some(path)
    }

    pub fn write_blueprint(&self, id: &str, drawing: &Drawing) -> Result<()> {
        let text = drawing.to_toml();
        write_bytes(
            &self.of(id).join(BLUEPRINT),
            format!("{}\n{text}", seal(&text)).as_bytes(),
        )
    }
}

fn seal(text: &str) -> String {
    format!(
        "# Once you change this file, `spalt damage` keeps it and builds from it. Checksum {:08x}",
        crc32fast::hash(text.as_bytes())
    )
}
