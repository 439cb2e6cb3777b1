//! The files of one export, which replace the earlier ones only once all are written.
//!
//! The sidecar files that a main file refers to lie in a folder beside it. A manifest in there
//! marks the folder as spalt's, and only the clips that it names are ever removed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::names::UniqueNames;
use crate::{
    base::{
        error::{Error, Result},
        interrupt,
        output::{Draft, remove_output, write_bytes},
        paths::folder_of,
    },
    mesh::Image,
};

const MANIFEST: &str = "spalt-export.txt";

pub struct FileSet {
    main: PathBuf,
    /// The name of the sidecar folder.
    pub folder: String,
    drafts: Vec<Draft>,
    sidecars: BTreeSet<String>,
    /// The sidecar files that earlier exports have listed.
    earlier: BTreeSet<String>,
}

impl FileSet {
    pub fn new(main: &Path) -> Self {
        let name = main.file_name().unwrap_or_default().to_string_lossy();
        let mut folder = UniqueNames::default().identifier(&name);
        // Names that differ only in the dropped characters must not share a folder.
        if folder != name.replace('.', "_") || name.matches('.').count() > 1 {
            folder += &format!("_{:04x}", crc32fast::hash(name.as_bytes()) as u16);
        }
        let earlier =
            fs::read_to_string(folder_of(main).join(&folder).join(MANIFEST)).unwrap_or_default();
        Self {
            main: main.to_owned(),
            folder,
            earlier: earlier.lines().map(str::to_owned).collect(),
            drafts: Vec::new(),
            sidecars: BTreeSet::new(),
        }
    }

    /// Writes a file that `commit` will move to `path`, beside the main file or in the sidecar
    /// folder.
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

    /// Writes a file for the sidecar folder, and returns its path relative to the main file.
    pub fn write_sidecar(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<String> {
        let folder = folder_of(&self.main).join(&self.folder);
        let is_free = !folder.exists()
            || fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
        if !is_free && !folder.join(MANIFEST).is_file() {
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
        if self.sidecars.insert(name.to_owned()) {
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
        self.write_sidecar(&image.name, |out| out.write_all(&image.bytes))
    }

    /// Moves all files into place, and returns their paths.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        // A signal would leave a mix of old and new files.
        let _deferral = interrupt::defer();
        let folder = folder_of(&self.main).join(&self.folder);
        // Other frames of a sequence may still use the materials, so only clips go stale.
        let is_stale = |name: &&String| {
            name.starts_with("clip.")
                && !name.contains(['/', '\\'])
                && !self.sidecars.contains(*name)
        };
        let (stale, listed): (Vec<_>, Vec<_>) =
            self.earlier.union(&self.sidecars).partition(is_stale);
        if !self.sidecars.is_empty() || !stale.is_empty() {
            let lines = String::from_iter(listed.iter().map(|name| format!("{name}\n")));
            write_bytes(&folder.join(MANIFEST), lines.as_bytes())?;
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
