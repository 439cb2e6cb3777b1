//! An export of several files, which replace the earlier ones only once all are written.
//!
//! What a main file refers to lies in a folder beside it. A list in there marks the folder as
//! ours, and only the clips that it names are ever removed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::names::Names;
use crate::{
    base::{
        error::{Error, Result},
        interrupt,
        output::{Draft, remove_output, write_bytes},
        paths::folder_of,
    },
    mesh::Image,
};

const LIST: &str = "spalt-export.txt";

pub struct Bundle {
    main: PathBuf,
    /// The name of the folder beside it.
    pub folder: String,
    drafts: Vec<Draft>,
    side_files: BTreeSet<String>,
    /// The side files that earlier exports have listed.
    earlier: BTreeSet<String>,
}

impl Bundle {
    pub fn new(main: &Path) -> Self {
        let name = main.file_name().unwrap_or_default().to_string_lossy();
        let mut folder = Names::default().identifier(&name);
        // Names that differ only in what was dropped must not share it.
        if folder != name.replace('.', "_") || name.matches('.').count() > 1 {
            folder += &format!("_{:04x}", crc32fast::hash(name.as_bytes()) as u16);
        }
        let earlier =
            fs::read_to_string(folder_of(main).join(&folder).join(LIST)).unwrap_or_default();
        Self {
            main: main.to_owned(),
            folder,
            earlier: earlier.lines().map(str::to_owned).collect(),
            drafts: Vec::new(),
            side_files: BTreeSet::new(),
        }
    }

    /// The file is to be named `path`, which lies beside the main one or in its folder.
    pub fn write(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<()> {
        let (draft, file) = Draft::new(path, folder_of(&self.main))?;
        let mut out = BufWriter::with_capacity(1 << 18, &file);
        write(&mut out)
            .and_then(|()| out.flush())
            .map_err(|cause| Error::writing(path, cause))?;
        self.drafts.push(draft);
        Ok(())
    }

    /// Returns its path from the main file.
    pub fn write_beside(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<String> {
        let folder = folder_of(&self.main).join(&self.folder);
        let is_free = !folder.exists()
            || fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
        if !is_free && !folder.join(LIST).is_file() {
            return Err(Error::in_file(
                &folder,
                "the export keeps its further files here, but this is not its own; move it, or choose another name after -o",
            ));
        }
        let path = folder.join(name);
        if path.exists() && !self.earlier.contains(name) {
            let advice = "the export would write over this file, which it did not make; move it, or choose another name after -o";
            return Err(Error::in_file(&path, advice));
        }
        if self.side_files.insert(name.to_owned()) {
            self.write(&path, write)?;
        }
        Ok(format!("./{}/{name}", self.folder))
    }

    pub fn add_image(&mut self, image: &Image) -> Result<String> {
        let there = folder_of(&self.main).join(&self.folder).join(&image.name);
        // The scene may use the very copy that an earlier export made.
        if fs::read(there).is_ok_and(|bytes| *bytes == *image.bytes) {
            return Ok(format!("./{}/{}", self.folder, image.name));
        }
        self.write_beside(&image.name, |out| out.write_all(&image.bytes))
    }

    /// Returns the files' paths.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        // A signal would leave a mix of old and new files.
        let _deferral = interrupt::defer();
        let folder = folder_of(&self.main).join(&self.folder);
        // Other frames of a sequence may still use the materials, so only clips go stale.
        let is_stale = |name: &&String| {
            name.starts_with("clip.")
                && !name.contains(['/', '\\'])
                && !self.side_files.contains(*name)
        };
        let (stale, listed): (Vec<_>, Vec<_>) =
            self.earlier.union(&self.side_files).partition(is_stale);
        if !self.side_files.is_empty() || !stale.is_empty() {
            let lines = String::from_iter(listed.iter().map(|name| format!("{name}\n")));
            write_bytes(&folder.join(LIST), lines.as_bytes())?;
        }
        let paths = self
            .drafts
            .into_iter()
            .map(Draft::commit)
            .collect::<Result<_>>()?;
        stale
            .iter()
            .for_each(|name| remove_output(&folder.join(name)));
        Ok(paths)
    }
}
