//! An export of several files, which replace the earlier ones only once all are written.
//!
//! What a main file refers to lies in a folder beside it. A list in there marks the folder as
//! ours, and only the clips that it names are ever removed.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use super::names::Names;
use crate::{
    base::{
        error::{Error, Result},
        output::{create_beside, folder_of, write_bytes},
    },
    mesh::Image,
};

const LIST: &str = "spalt-export.txt";

pub struct Bundle {
    main: PathBuf,
    /// The name of the folder beside it.
    pub folder: String,
    /// Each with where it goes.
    drafts: Vec<(TempPath, PathBuf)>,
    side_files: Vec<String>,
}

impl Bundle {
    pub fn new(main: &Path) -> Self {
        let name = main.file_name().unwrap_or_default().to_string_lossy();
        let mut folder = Names::default().identifier(&name);
        // Names that differ only in what was dropped must not share it.
        if folder != name.replace('.', "_") || name.matches('.').count() > 1 {
            folder += &format!("_{:04x}", crc32fast::hash(name.as_bytes()) as u16);
        }
        Self {
            main: main.to_owned(),
            folder,
            drafts: Vec::new(),
            side_files: Vec::new(),
        }
    }

    /// The file is to be named `path`, which lies beside the main one or in its folder.
    pub fn write(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<()> {
        if path.is_dir() {
            return Err(Error::in_file(path, "this is a folder; name a file"));
        }
        let failed = |cause| Error::writing(path, cause);
        let draft = create_beside(&self.main).map_err(failed)?;
        let mut out = BufWriter::with_capacity(1 << 18, draft.as_file());
        write(&mut out).and_then(|()| out.flush()).map_err(failed)?;
        drop(out);
        self.drafts.push((draft.into_temp_path(), path.to_owned()));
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
        if self.side_files.iter().all(|known| known != name) {
            self.side_files.push(name.to_owned());
            self.write(&folder.join(name), write)?;
        }
        Ok(format!("./{}/{name}", self.folder))
    }

    pub fn add_image(&mut self, image: &Image) -> Result<String> {
        self.write_beside(&image.name, |out| out.write_all(&image.bytes))
    }

    /// Returns the files' paths.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        let folder = folder_of(&self.main).join(&self.folder);
        let earlier = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
        if !self.side_files.is_empty() {
            write_bytes(&folder.join(LIST), self.side_files.join("\n").as_bytes())?;
        }
        let persist = |(draft, path): (TempPath, PathBuf)| {
            draft
                .persist(&path)
                .map_err(|cause| Error::writing(&path, cause.error))
                .map(|()| path)
        };
        let paths = self
            .drafts
            .into_iter()
            .map(persist)
            .collect::<Result<_>>()?;
        // Other frames of a sequence may still use its materials.
        let is_stale = |name: &&str| {
            name.starts_with("clip.")
                && !name.contains(['/', '\\'])
                && self.side_files.iter().all(|kept| kept != name)
        };
        // What cannot be removed costs space and nothing else.
        earlier
            .lines()
            .filter(is_stale)
            .for_each(|name| drop(fs::remove_file(folder.join(name))));
        Ok(paths)
    }
}
