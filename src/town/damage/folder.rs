//! The folder that chains are written to. Only files that were made here are ever removed.

use std::{
    collections::HashSet,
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
    },
    procedural::structure::Drawing,
};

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
}

impl Folder {
    /// Until the manifest is written anew, the folder has none.
    pub fn claim(path: &Path, is_shared: bool) -> Result<Self> {
        let resolved = resolve(path);
        let marker = resolved.join(MARKER);
        // In this order, since another part may be making the marker right now.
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
        remove_output(&path.join(MANIFEST));
        Ok(Self {
            path: path.to_owned(),
            lease,
        })
    }

    pub fn of(&self, id: &str) -> PathBuf {
        self.path.join(STRUCTURES).join(id)
    }

    /// What an earlier run made for a structure.
    pub fn clear(&self, id: &str) {
        let is_state = |name: &str| {
            let number = name
                .strip_prefix("state_")
                .and_then(|rest| rest.strip_suffix(".glb").or(rest.strip_suffix(".geojson")));
            number.is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let is_made = |name: &str| {
            is_state(name)
                || [PLAN, SHEET].contains(&name)
                || (name == BLUEPRINT && self.changed_blueprint(id).is_none())
        };
        for entry in fs::read_dir(self.of(id))
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_str().is_some_and(is_made))
        {
            remove_output(&entry.path());
        }
        let _ = fs::remove_dir(self.of(id));
    }

    pub fn clear_all_but(&self, ids: &HashSet<&str>) {
        let folders = fs::read_dir(self.path.join(STRUCTURES))
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|id| !ids.contains(id.as_str()))
            .for_each(|id| self.clear(&id));
    }

    /// Its path, if it is no longer as it was written.
    pub fn changed_blueprint(&self, id: &str) -> Option<PathBuf> {
        let path = self.of(id).join(BLUEPRINT);
        let text = String::from_utf8_lossy(&fs::read(&path).ok()?).replace("\r\n", "\n");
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
