//! All that a scene is made from: its values, its files, the files that those name, and the same
//! for its elements.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{Scene, library::ElementSource};
use crate::{
    base::{
        digest::Digest,
        error::{Error, Result},
        input::protect,
        paths::{folder_of, relative, resolve},
    },
    cache::Cache,
    mesh::{NamedFile, TextureFolders, named_files},
};

pub struct Dependencies<'a> {
    scene: &'a Scene,
    /// The files, by the chain of names that leads to each. That chain is the same wherever the
    /// scene lies.
    files: BTreeMap<Vec<String>, Dependency>,
    /// The finished bakes that elements name.
    caches: Vec<Digest>,
}

struct Dependency {
    path: PathBuf,
    /// Whether the file is a texture that is not copied, so that only its path counts.
    is_reference: bool,
}

impl Scene {
    /// Lists all that the scene is made from, and protects those files as inputs.
    pub fn dependencies(&self) -> Result<Dependencies<'_>> {
        let mut dependencies = Dependencies {
            scene: self,
            files: BTreeMap::new(),
            caches: Vec::new(),
        };
        dependencies.add_scene(self, &[], &[resolve(&self.path)])?;
        Ok(dependencies)
    }
}

impl Dependencies<'_> {
    /// The paths of all files, with the scene file first.
    pub fn paths(&self) -> Vec<&Path> {
        let mut paths = Vec::from_iter(self.files.values().map(|file| file.path.as_path()));
        paths.sort();
        paths.dedup();
        paths.insert(0, &self.scene.path);
        paths
    }

    /// A hash of the scene's values and of the contents of all files.
    pub fn digest(&self) -> Result<Digest> {
        let mut contents = BTreeMap::new();
        let mut entries = Vec::new();
        for (names, Dependency { path, is_reference }) in &self.files {
            let digest = match contents.get(path) {
                _ if *is_reference => Digest::of(&resolve(path).to_string_lossy()),
                Some(&known) => known,
                None => {
                    let digest = Digest::of_file(path).map_err(|cause| Error::reading(path, cause));
                    *contents.entry(path).or_insert(digest?)
                }
            };
            entries.push((names, digest));
        }
        Ok(Digest::of(&(&self.scene.settings, entries)))
    }

    /// The identities of the finished bakes that elements name.
    pub fn caches(&self) -> &[Digest] {
        &self.caches
    }

    /// `ancestors` are this scene's file and those of the scenes that place it.
    fn add_scene(&mut self, scene: &Scene, chain: &[String], ancestors: &[PathBuf]) -> Result<()> {
        for (name, path) in &scene.files {
            let chain = [chain, std::slice::from_ref(name)].concat();
            if self.add_file(chain.clone(), path, false) {
                self.add_named_by(path, &chain, &scene.texture_folders);
            }
        }
        scene.library.sources.iter().try_for_each(|source| {
            self.add_element(source, chain, ancestors)
                .map_err(|cause| source.blame(cause))
        })
    }

    fn add_named_by(&mut self, model: &Path, chain: &[String], texture_folders: &[PathBuf]) {
        let folders = TextureFolders::new(model, texture_folders);
        for file in named_files(model) {
            let name = relative(file.path(), folder_of(model));
            let is_reference = matches!(&file, NamedFile::Texture(path) if !folders.contain(path));
            let chain = [chain, &[name.to_string_lossy().into()]].concat();
            self.add_file(chain, file.path(), is_reference);
        }
    }

    fn add_element(
        &mut self,
        source: &ElementSource,
        chain: &[String],
        ancestors: &[PathBuf],
    ) -> Result<()> {
        let named = source
            .cache
            .as_ref()
            .and_then(|path| Cache::open(path).ok());
        if let Some(cache) = named.filter(Cache::is_finished) {
            cache.protect();
            self.caches.push(cache.identity());
        }
        let Some(path) = &source.scene else {
            return Ok(());
        };
        let file = resolve(path);
        if ancestors.contains(&file) {
            let fault = "this scene would be an element of itself";
            return Err(Error::in_file(path, fault));
        }
        let chain = [chain, &["element".into(), source.element.clone()]].concat();
        let scene = Scene::read(path, &source.overrides)?;
        self.add_scene(&scene, &chain, &[ancestors, &[file]].concat())
    }

    /// Returns whether the file is new. The variants of an element name the same files.
    fn add_file(&mut self, chain: Vec<String>, path: &Path, is_reference: bool) -> bool {
        protect(path);
        let path = path.to_owned();
        let earlier = self.files.insert(chain, Dependency { path, is_reference });
        earlier.is_none()
    }
}
