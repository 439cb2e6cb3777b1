//! The options for render geometry, which `export` and `render` share.

use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;

use super::report::warn;
use crate::{
    base::error::{Error, Result},
    cache::Cache,
    fracture::Detail,
    mesh::read_mesh_with_textures,
    playback::{
        render_geometry::{DetailChoice, RenderGeometry},
        swapping::{Matching, swap_geometry},
    },
};

#[derive(Args)]
pub struct GeometryOptions {
    /// Rough inner faces and jagged cracks: on, off, or settings such as depth=0.02,size=0.2
    /// [default: as in the scene]
    #[arg(long, value_name = "SETTINGS", num_args = 0..=1, default_missing_value = "on", value_parser = parse_detail)]
    detail: Option<DetailOption>,
    /// Draw this mesh's parts in place of the pieces, moving with them
    #[arg(long, value_name = "MESH")]
    geometry: Option<PathBuf>,
    /// The object that the mesh replaces [default: the one with most pieces]
    #[arg(long, value_name = "NAME", requires = "geometry")]
    object: Option<String>,
    /// How the mesh's parts are matched to pieces
    #[arg(long = "match", value_enum, default_value_t, requires = "geometry")]
    matching: Matching,
    /// Also copy the mesh's textures from under this folder, besides the mesh's own folder
    #[arg(long = "texture-folder", value_name = "DIR", requires = "geometry")]
    texture_folders: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct DetailOption(pub Option<Detail>);

pub fn parse_detail(text: &str) -> std::result::Result<DetailOption, String> {
    Ok(DetailOption(match text {
        "off" | "false" => None,
        "on" | "true" => Some(Detail::default()),
        _ => Some(text.parse()?),
    }))
}

impl GeometryOptions {
    pub fn is_asked_for(&self) -> bool {
        self.detail.is_some() || self.geometry.is_some()
    }

    /// What is drawn. Any materials that it needs are added to the cache's shot, and their textures loaded.
    pub fn load(&self, cache: &mut Cache, frames: &[u32]) -> Result<RenderGeometry> {
        end_before_damage(cache, frames);
        cache.load_textures()?;
        let mut surfaces = cache.surfaces()?;
        if let Some(path) = &self.geometry {
            let (object, mesh) = (
                self.object(cache)?,
                read_mesh_with_textures(path, &self.texture_folders)?,
            );
            let swapped =
                swap_geometry(&mut cache.shot, &mut surfaces, object, mesh, self.matching);
            for warning in swapped.map_err(|cause| Error::in_file(path, cause))? {
                warn(format_args!("{}: {warning}", path.display()));
            }
        }
        let detail = match self.detail {
            None => DetailChoice::AsInScene,
            Some(DetailOption(detail)) => {
                detail.map_or(DetailChoice::Off, DetailChoice::Everywhere)
            }
        };
        RenderGeometry::new(cache, surfaces, detail)
    }

    fn object(&self, cache: &Cache) -> Result<u32> {
        let (names, objects) = (
            &cache.shot.header.objects,
            cache.shot.pieces.chunk_by(|a, b| a.object == b.object),
        );
        let found = match &self.object {
            Some(name) => names
                .iter()
                .position(|other| other == name)
                .map(|place| place as u32),
            None => objects
                .max_by_key(|pieces| pieces.len())
                .map(|pieces| pieces[0].object),
        };
        found.ok_or_else(|| {
            let name = self.object.as_deref().unwrap_or_default();
            Error::input(format!(
                "the cache has no object `{name}`; choose from {}",
                names.join(", ")
            ))
        })
    }
}

/// Cracks, bars and detail follow from the whole shot, but a damaged frame after those asked for must not stop them.
fn end_before_damage(cache: &mut Cache, frames: &[u32]) {
    let later = frames.iter().max().map_or(1, |last| last + 1)..=cache.last_frame;
    let damage = |number: u32| Some((number, cache.breaks(number).err()?));
    if let Some((number, error)) = later.into_par_iter().find_map_first(damage) {
        warn(format_args!("{error}. The shot is taken to end before it."));
        cache.last_frame = number - 1;
    }
}
