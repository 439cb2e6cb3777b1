//! The `[element.NAME]` and `[place.NAME]` tables.

use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use super::{
    data,
    document::{Node, Place},
    files::SceneFiles,
    fissure::Fissure,
    scatter::Instance,
    values::read_each,
};
use crate::{
    base::{
        error::{Error, Result},
        math::Random,
    },
    model::{Warp, euler_degrees},
};

/// The length in metres that is assumed for a tile that is not baked yet.
const TYPICAL_TILE_LENGTH: f64 = 5.0;

/// The bakes that a scene places, and where.
#[derive(Debug)]
pub struct ElementLibrary {
    /// The folder in which missing elements are baked, if the scene names one.
    pub folder: Option<PathBuf>,
    /// The sources: one for each variant of each element.
    pub sources: Vec<ElementSource>,
    pub(super) placements: Vec<Placement>,
    pub(super) fissures: Vec<Fissure>,
    /// The name and place of each `[place.NAME]` and `[fissure.NAME]` table.
    pub(super) names: Vec<(String, Place)>,
}

#[derive(Debug)]
pub struct ElementSource {
    pub element: String,
    /// The element's name, with the number of its variant if it has variants.
    name: String,
    pub cache: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    pub overrides: Vec<String>,
    place: Place,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub name: String,
    /// The index in `Library::sources`.
    pub source: usize,
    pub warp: Warp,
    pub start: f64,
    pub rate: f64,
    pub opens_ground: bool,
}

impl ElementSource {
    pub fn blame(&self, cause: Error) -> Error {
        self.place.blame(cause)
    }

    fn read(
        name: &str,
        keys: &data::Element,
        table: &Node,
        files: &SceneFiles,
    ) -> Result<Vec<Self>> {
        let scene = files.optional_file(&keys.scene, table.at("scene"))?;
        let cache = keys.cache.as_ref().map(|text| files.folder(text));
        let overrides = keys.set.as_ref().map_or(&[][..], data::Names::as_slice);
        let variants = keys.variants;
        let fault = match (&scene, &cache) {
            (None, None) => {
                "give it a `cache` that is baked, or the `scene` to bake it from".into()
            }
            (None, Some(cache)) if !cache.exists() => format!(
                "there is no cache {}; bake it, or give the `scene` to bake it from",
                cache.display()
            ),
            (_, Some(_)) if variants.is_some() => {
                "each variant needs a cache of its own; remove `cache`".into()
            }
            (None, _) if !overrides.is_empty() => {
                "`set` changes the element's `scene`; give one".into()
            }
            _ => String::new(),
        };
        if !fault.is_empty() {
            return Err(table.place_of("cache").error(fault));
        }
        let variant = |seed: u32| Self {
            element: name.to_owned(),
            name: variants.map_or(name.to_owned(), |_| format!("{name}.{seed}")),
            cache: cache.clone(),
            scene: scene.clone(),
            overrides: overrides
                .iter()
                .cloned()
                .chain(variants.map(|_| format!("seed={seed}")))
                .collect(),
            place: table.place.clone(),
        };
        Ok((1..=variants.unwrap_or(1)).map(variant).collect())
    }
}

/// The sources that one name, or a list of them, stands for.
pub fn sources_named(
    sources: &[ElementSource],
    names: &data::Names,
    node: &Node,
) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    for (item, name) in names.as_slice().iter().enumerate() {
        let (name, node, before) = (name.as_str(), node.item(item), found.len());
        found.extend(
            (0..sources.len())
                .filter(|&index| sources[index].element == name || sources[index].name == name),
        );
        if sources.is_empty() {
            return Err(node.place.error(format!("there is no element `{name}`; add a table [element.{name}] with its `scene` or `cache`")));
        } else if found.len() == before {
            let known = std::collections::BTreeSet::from_iter(
                sources
                    .iter()
                    .flat_map(|source| [source.element.as_str(), &source.name]),
            );
            return Err(node.place.unknown("element", name, known.iter().copied()));
        }
    }
    Ok(found)
}

pub fn draw_source(choices: &[usize], random: &mut Random) -> usize {
    choices[(random.unit() * choices.len() as f64) as usize]
}

impl ElementLibrary {
    /// Estimates how many copies of each source are placed.
    pub fn copies(&self) -> Vec<u64> {
        let mut copies = vec![0; self.sources.len()];
        self.placements
            .iter()
            .for_each(|placement| copies[placement.source] += 1);
        // A tile's length is not known before it is baked.
        let tiles: f64 = self
            .fissures
            .iter()
            .map(|fissure| fissure.length() / TYPICAL_TILE_LENGTH)
            .sum();
        let share = (tiles / self.sources.len() as f64).ceil() as u64;
        copies.iter().map(|count| count + share).collect()
    }

    pub(super) fn read(scene: &data::Scene, root: &Node, files: &SceneFiles) -> Result<Self> {
        let sources = read_each(&scene.element, root.at("element"), |name, keys, table| {
            ElementSource::read(name, keys, table, files)
        })?;
        let sources = Vec::from_iter(sources.into_iter().flatten());
        let placements = read_each(&scene.place, root.at("place"), |name, keys, table| {
            let original = Instance::original(name, keys, table);
            let placements = original.scattered(&keys.scatter, scene.seed, files, |copy| {
                Placement::read(copy, &sources, scene.seed)
            })?;
            Ok(((name.to_owned(), table.place.clone()), placements))
        })?;
        let fissures = read_each(&scene.fissure, root.at("fissure"), |name, keys, table| {
            let fissure = Fissure::read(name, keys, table, &sources, files, scene.seed)?;
            Ok(((name.to_owned(), table.place.clone()), fissure))
        })?;
        let (mut names, placements): (Vec<_>, Vec<_>) = placements.into_iter().unzip();
        let (more, fissures): (Vec<_>, Vec<_>) = fissures.into_iter().unzip();
        names.extend(more);
        Ok(Self {
            folder: scene.library.as_ref().map(|text| files.folder(text)),
            sources: if names.is_empty() {
                Vec::new()
            } else {
                sources
            },
            placements: placements.concat(),
            fissures,
            names,
        })
    }
}

impl Placement {
    fn read(copy: Instance<data::Place>, sources: &[ElementSource], seed: u64) -> Result<Self> {
        let Instance {
            name,
            transform,
            keys,
            table,
        } = copy;
        if transform.scale != 1.0 {
            return Err(table
                .place
                .error("a bake keeps its size; remove `scale` from its `scatter`"));
        }
        let Some(element) = &keys.element else {
            return Err(table.place.error("name the `element` to place"));
        };
        let choices = sources_named(sources, element, table.at("element"))?;
        let (position, rotation) =
            transform.apply((keys.position.into(), euler_degrees(keys.rotation.into())));
        let mirror = match keys.mirror.as_ref().and_then(data::OrFalse::enabled) {
            None => DVec3::ZERO,
            Some(data::Axis::X) => DVec3::X,
            Some(data::Axis::Y) => DVec3::Y,
            Some(data::Axis::Z) => DVec3::Z,
        };
        let scale = DVec3::ONE - 2.0 * mirror;
        Ok(Self {
            source: draw_source(&choices, &mut Random::named(seed, name)),
            name: name.to_owned(),
            warp: Warp::rigid(DAffine3::from_scale_rotation_translation(
                scale, rotation, position,
            )),
            start: keys.start,
            rate: keys.time_scale,
            opens_ground: keys.opens_ground,
        })
    }
}
