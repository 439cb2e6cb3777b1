//! The `[element.NAME]` and `[place.NAME]` tables.

use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use super::{
    ANGLE, POSITION,
    document::{Node, Place, Value},
    files::SceneFiles,
    fissure::Fissure,
    scatter::copies,
    values::{Keys, Range},
};
use crate::{
    base::{
        error::{Error, Result},
        math::Random,
    },
    model::{Warp, euler_degrees},
};

pub const START: Range = -1e9..=1e9;
pub const TIME_SCALE: Range = 1e-3..=1e3;

/// In metres.
const TYPICAL_TILE_LENGTH: f64 = 5.0;

/// The bakes that a scene places, and where.
#[derive(Debug)]
pub struct Library {
    /// Where missing ones are baked, if the scene says.
    pub folder: Option<PathBuf>,
    /// One for each variant of each element.
    pub sources: Vec<Source>,
    pub(super) placings: Vec<Placing>,
    pub(super) fissures: Vec<Fissure>,
    /// Of the tables that place.
    pub(super) names: Vec<(String, Place)>,
}

#[derive(Debug)]
pub struct Source {
    pub element: String,
    /// With the number of its variant, if any.
    name: String,
    pub cache: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    pub overrides: Vec<String>,
    place: Place,
}

#[derive(Clone, Debug)]
pub struct Placing {
    pub name: String,
    /// In `Library::sources`.
    pub source: usize,
    pub warp: Warp,
    pub start: f64,
    pub rate: f64,
    pub opens_ground: bool,
}

impl Source {
    pub fn blame(&self, cause: Error) -> Error {
        self.place.blame(cause)
    }

    fn read(name: &str, table: &Node, files: &SceneFiles) -> Result<Vec<Self>> {
        let (scene, cache, overrides, variants) = table.table(|keys| {
            let settings = keys.read("set", |node| node.texts("a list of \"KEY=VALUE\""))?;
            Ok((
                keys.read("scene", |node| files.file(node))?,
                keys.read("cache", |node| files.folder(node))?,
                Vec::from_iter(
                    settings
                        .into_iter()
                        .flatten()
                        .map(|setting| setting.0.to_owned()),
                ),
                keys.read("variants", |node| node.whole(1..=1000u32))?,
            ))
        })?;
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
pub fn named(sources: &[Source], node: &Node) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    for (name, node) in node.texts("an element's name, or a list of them")? {
        let before = found.len();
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
            return Err(node.unknown("element", name, known.iter().copied()));
        }
    }
    Ok(found)
}

pub fn draw(choices: &[usize], random: &mut Random) -> usize {
    choices[(random.unit() * choices.len() as f64) as usize]
}

impl Library {
    /// For each source, about how many copies of it are placed.
    pub fn copies(&self) -> Vec<u64> {
        let mut copies = vec![0; self.sources.len()];
        self.placings
            .iter()
            .for_each(|placing| copies[placing.source] += 1);
        // A tile's length is not known before it is baked.
        let tiles: f64 = self
            .fissures
            .iter()
            .map(|fissure| fissure.length() / TYPICAL_TILE_LENGTH)
            .sum();
        let share = (tiles / self.sources.len() as f64).ceil() as u64;
        copies.iter().map(|count| count + share).collect()
    }

    pub(super) fn read(keys: &mut Keys, files: &SceneFiles, seed: u64) -> Result<Self> {
        let sources = keys.tables("element", |name, table| Source::read(name, table, files))?;
        let sources = Vec::from_iter(sources.into_iter().flatten());
        let placings = keys.tables("place", |name, table| {
            let copies = copies(name, table, seed, files)?.into_iter();
            let placings: Result<Vec<_>> = copies
                .map(|copy| Placing::read(copy, &sources, seed))
                .collect();
            Ok(((name.to_owned(), table.place.clone()), placings?))
        })?;
        let fissures = keys.tables("fissure", |name, table| {
            Ok((
                (name.to_owned(), table.place.clone()),
                Fissure::read(name, table, &sources, files, seed)?,
            ))
        })?;
        let (mut names, placings): (Vec<_>, Vec<_>) = placings.into_iter().unzip();
        let (more, fissures): (Vec<_>, Vec<_>) = fissures.into_iter().unzip();
        names.extend(more);
        Ok(Self {
            folder: keys.read("library", |node| files.folder(node))?,
            sources: if names.is_empty() {
                Vec::new()
            } else {
                sources
            },
            placings: placings.concat(),
            fissures,
            names,
        })
    }
}

impl Placing {
    fn read(copy: super::scatter::Copy, sources: &[Source], seed: u64) -> Result<Self> {
        let table = &copy.table;
        let mirrors = [("x", DVec3::X), ("y", DVec3::Y), ("z", DVec3::Z)];
        let mirror = |node: &Node| match node.value {
            Value::Boolean(false) => Ok(DVec3::ZERO),
            _ => node.choice("axis", &mirrors),
        };
        let placing = table.table(|keys| {
            keys.node("scatter");
            let choices = keys.read("element", |node| named(sources, node))?;
            let (position, angles) = (
                keys.vector("position", POSITION)?,
                keys.vector("rotation", ANGLE)?,
            );
            let (position, rotation) = copy.spot.carry((
                position.unwrap_or_default(),
                euler_degrees(angles.unwrap_or_default()),
            ));
            let scale = DVec3::ONE - 2.0 * keys.read("mirror", mirror)?.unwrap_or_default();
            let (start, rate) = (
                keys.number("start", START)?.unwrap_or(0.0),
                keys.number("time_scale", TIME_SCALE)?.unwrap_or(1.0),
            );
            let opens_ground = keys.read("opens_ground", Node::boolean)?.unwrap_or(false);
            Ok(choices.map(|choices| Self {
                source: draw(&choices, &mut Random::named(seed, &copy.name)),
                name: copy.name.clone(),
                warp: Warp::rigid(DAffine3::from_scale_rotation_translation(
                    scale, rotation, position,
                )),
                start,
                rate,
                opens_ground,
            }))
        })?;
        if copy.spot.scale != 1.0 {
            return Err(table
                .place
                .error("a bake keeps its size; remove `scale` from its `scatter`"));
        }
        placing.ok_or_else(|| table.place.error("name the `element` to place"))
    }
}
