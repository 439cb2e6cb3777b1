//! The content-addressed store: fracture results and layers, kept under a hash of their inputs for
//! the next bake into the same cache.
//!
//! Only the build that wrote an entry reuses it, and a corrupt one is simply made again.

use std::{
    fmt, fs,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Cache, FrameWriter, InstancedCaches,
    folder::{ELEMENTS, entries, link, write_json},
    take::Take,
};
use crate::{
    base::{
        digest::Digest,
        error::{Error, Result},
        output::{remove_output, write_whole},
        paths::Location,
        temporary::is_temporary,
    },
    model::{Library, Shot},
};

const LAYER: &str = "layer-";
const CUT: &str = "cut-";
pub(super) const CHECKPOINT: &str = "checkpoint-";
const INPUTS_FILE: &str = "inputs.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreKey(Digest);

/// How a take was made, as stored in `making.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub layers: Vec<LayerRecord>,
    pub resumed_from: Option<u32>,
    /// The digest of the scene and all its files.
    pub inputs: Option<Digest>,
    /// The scene's files, which commands that read the take do not write over.
    #[serde(default)]
    pub files: Vec<Location>,
    /// The `N` of the `take-N` that the bake wrote. A take under another number is a user's copy.
    pub take: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LayerRecord {
    pub name: String,
    pub key: StoreKey,
    pub reused: bool,
}

#[derive(Serialize, Deserialize)]
struct FinishedLayer {
    warnings: Vec<String>,
}

pub struct Store {
    cache: PathBuf,
    /// Whether stored entries are reused.
    pub reuses: bool,
    /// Other caches, whose entries may be linked into this store.
    pub shared_caches: Vec<PathBuf>,
}

impl StoreKey {
    /// The key of these inputs in this build.
    pub fn of(inputs: &impl Serialize) -> Self {
        Self(Digest::of(&(build_digest(), inputs)))
    }
}

/// The digest of the executable. If that cannot be read, nothing is reused.
fn build_digest() -> Digest {
    static BUILD: OnceLock<Digest> = OnceLock::new();
    *BUILD.get_or_init(|| {
        let digest = std::env::current_exe().and_then(|program| Digest::of_file(&program));
        digest.unwrap_or_else(|_| Digest::of(&(std::time::SystemTime::now(), std::process::id())))
    })
}

impl fmt::Display for StoreKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Store {
    pub fn of(cache: &Path) -> Self {
        Self {
            cache: cache.to_owned(),
            reuses: true,
            shared_caches: Vec::new(),
        }
    }

    fn folder(&self) -> PathBuf {
        self.cache.join("store")
    }

    pub(super) fn entry(&self, kind: &str, key: StoreKey) -> PathBuf {
        self.folder().join(format!("{kind}{key}"))
    }

    pub(super) fn take(&self, key: StoreKey) -> Take {
        Take::of_layer(self.entry(LAYER, key))
    }

    /// The inputs that the last bake recorded.
    pub fn inputs<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder().join(INPUTS_FILE)).ok()?).ok()
    }

    pub fn put_inputs(&self, inputs: &impl Serialize) -> Result<()> {
        write_json(&self.folder().join(INPUTS_FILE), inputs)
    }

    /// Whether any layer has a frame.
    pub(super) fn has_frames(&self) -> bool {
        entries(&self.folder()).any(|path| Take::of_layer(path).last_frame().is_some())
    }

    /// The fracture result stored under this key, or else what `make` gives, which is then stored.
    pub fn fracture_or_reuse<T: Serialize + DeserializeOwned>(
        &self,
        key: StoreKey,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let path = self.entry(CUT, key);
        let shared = self
            .shared_caches
            .iter()
            .map(|donor| Self::of(donor).entry(CUT, key))
            .find(|shared| shared.is_file());
        if let Some(shared) = shared.filter(|_| self.reuses && !path.exists()) {
            link(&shared, &path)?;
        }
        match self.reuses.then(|| read_entry(&path)).flatten() {
            Some(value) => Ok(value),
            None => make().and_then(|value| write_entry(&path, &value).map(|()| value)),
        }
    }

    /// A finished layer, with the warnings that its simulation gave.
    pub fn finished_layer(&self, key: StoreKey) -> Option<(Cache, Vec<String>)> {
        self.reuses
            .then(|| self.own_layer(key).or_else(|| self.link_shared_layer(key)))
            .flatten()
    }

    fn own_layer(&self, key: StoreKey) -> Option<(Cache, Vec<String>)> {
        let text = fs::read(self.take(key).finished_file()).ok()?;
        let FinishedLayer { warnings } = serde_json::from_slice(&text).ok()?;
        let layer = self.layer(key).ok()?;
        layer.verify_frames().ok().map(|()| (layer, warnings))
    }

    fn link_shared_layer(&self, key: StoreKey) -> Option<(Cache, Vec<String>)> {
        let shared = self
            .shared_caches
            .iter()
            .map(|donor| Self::of(donor).take(key))
            .find(Take::is_finished)?;
        self.take(key).remove();
        shared.link_into(&self.take(key)).ok()?;
        self.own_layer(key)
    }

    /// Opens a layer, finished or not. Its frames can be read as they come.
    pub fn layer(&self, key: StoreKey) -> Result<Cache> {
        let take = self.take(key);
        let last = take.last_frame().unwrap_or(0);
        Cache::of_take(self.cache.clone(), take, last)
    }

    pub fn begin_layer(
        &self,
        key: StoreKey,
        shot: &Shot,
        position_bits: u8,
    ) -> Result<FrameWriter> {
        self.take(key).remove();
        let writer = FrameWriter::new(self.take(key), shot, position_bits);
        writer.write_shot().map(|()| writer)
    }

    pub fn finish_layer(&self, writer: FrameWriter, warnings: Vec<String>) -> Result<()> {
        write_json(&writer.take.finished_file(), &FinishedLayer { warnings })
    }

    /// Links a finished bake into this cache as an element, with its own elements. The shot then
    /// outlives any change to that bake.
    pub fn add_element(&self, element: &Cache) -> Result<StoreKey> {
        let digest =
            |file: &PathBuf| Digest::of_file(file).map_err(|cause| Error::reading(file, cause));
        let mut files = element.take.files();
        // The mark of a finished bake holds its wall time, which differs between equal bakes.
        files.retain(|file| *file != element.take.finished_file());
        let key = StoreKey::of(&files.iter().map(digest).collect::<Result<Vec<_>>>()?);
        self.link_element(element, &key.to_string()).map(|()| key)
    }

    fn link_element(&self, element: &Cache, name: &str) -> Result<()> {
        for (inner, names) in element
            .instances
            .elements
            .iter()
            .zip(&element.shot.header.library.elements)
        {
            self.link_element(inner, &names.folder)?;
        }
        let Some(take) = Take::of_element(&self.cache, name).filter(|take| !take.is_finished())
        else {
            return Ok(());
        };
        element.take.link_into(&take)
    }

    pub fn instanced_caches(&self, library: &Library) -> Result<InstancedCaches> {
        InstancedCaches::open(&self.cache, library, 0)
    }

    /// Removes the elements that no take places, a user's copies of takes included.
    pub(super) fn remove_unused_elements(&self) {
        let folder = self.cache.join(ELEMENTS);
        if !folder.exists() {
            return;
        }
        let open = |path| Cache::of_take(self.cache.clone(), Take::of_layer(path), 0).ok();
        let shots = Vec::from_iter(entries(&self.cache).filter_map(open));
        let kept = Vec::from_iter(shots.iter().flat_map(Cache::element_folders));
        for path in
            entries(&folder).filter(|path| !path.is_symlink() && !kept.contains(&path.as_path()))
        {
            let take = path
                .file_name()
                .and_then(|name| Take::of_element(&self.cache, name.to_str()?));
            take.iter().for_each(Take::remove);
        }
        let _ = fs::remove_dir(folder);
    }

    /// Removes all entries but those with these keys. Files that no bake writes are left alone.
    pub fn keep_only(&self, keys: &[StoreKey]) {
        for path in entries(&self.folder()) {
            let name = path
                .file_name()
                .and_then(|name| name.to_str())
                .unwrap_or_default();
            let is_obsolete = |prefix: &str| {
                let key = name.strip_prefix(prefix).and_then(Digest::parse);
                key.is_some_and(|key| !keys.contains(&StoreKey(key)))
            };
            // A link may lead to files that are not this cache's to remove.
            if is_obsolete(LAYER) && !path.is_symlink() {
                Take::of_layer(path).remove();
            } else if is_obsolete(CUT)
                || is_obsolete(CHECKPOINT)
                || is_temporary(&path)
                || (name == INPUTS_FILE && keys.is_empty())
            {
                remove_output(&path);
            }
        }
        let _ = fs::remove_dir(self.folder());
    }
}

/// Reads an entry, or returns `None` if it is missing or corrupt.
pub(super) fn read_entry<T: DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&zstd::decode_all(fs::File::open(path).ok()?).ok()?).ok()
}

pub(super) fn write_entry(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = |out: &mut dyn Write| -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(out, 1)?;
        encoder.include_checksum(true)?;
        // postcard would hide the cause of a failed write.
        let mut buffered = BufWriter::new(&mut encoder);
        let written = postcard::to_io(value, &mut buffered).map(drop);
        buffered.flush().and(written.map_err(io::Error::other))?;
        drop(buffered);
        encoder.finish().map(drop)
    };
    write_whole(path, |out| {
        write(out).map_err(|cause| Error::writing(path, cause))
    })
}
