//! The `scatter` key, which makes seeded copies along a curve or over an area.

use std::collections::HashMap;

use glam::{DQuat, DVec2, DVec3, IVec2, Vec3Swizzles};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{
    data,
    data::limits::MAX_COPIES,
    deserialize::read_table,
    document::{Node, Value},
    files::SceneFiles,
    polyline::{Polyline, point},
    values::interval,
};
use crate::{
    base::{error::Result, math::Random},
    mesh::Bounds,
    procedural::structure::{edges, inside_distance, plan::rectangle, simple_outline},
};

/// The number of random positions that are tried for each copy in an area.
const MAX_TRIES: usize = 200;

/// The frame of a scattered copy. The copy's own position, rotation and velocity are relative to
/// it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CopyTransform {
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: f64,
}

/// An object or a placed element: the one that a table describes, or one of its scattered copies.
pub struct Instance<'a, K> {
    pub name: &'a str,
    pub transform: CopyTransform,
    /// The table's keys, with this copy's own draws for those that vary.
    pub keys: &'a K,
    pub table: &'a Node,
}

struct Scatter<'a> {
    node: &'a Node,
    count: Option<usize>,
    spacing: Option<f64>,
}

impl CopyTransform {
    pub const IDENTITY: Self = Self {
        position: DVec3::ZERO,
        rotation: DQuat::IDENTITY,
        scale: 1.0,
    };

    pub fn apply(&self, (position, rotation): (DVec3, DQuat)) -> (DVec3, DQuat) {
        (
            self.position + self.rotation * position * self.scale,
            self.rotation * rotation,
        )
    }
}

impl<'a, K: DeserializeOwned + JsonSchema> Instance<'a, K> {
    pub fn original(name: &'a str, keys: &'a K, table: &'a Node) -> Self {
        Self {
            name,
            transform: CopyTransform::IDENTITY,
            keys,
            table,
        }
    }

    /// Reads each copy, named `NAME.0`, `NAME.1` and so on. Without a `scatter`, it reads the original.
    pub fn scattered<T>(
        self,
        scatter: &Option<data::OrFalse<data::Scatter>>,
        seed: u64,
        files: &SceneFiles,
        read: impl Fn(Instance<K>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(scatter) = scatter.as_ref().and_then(data::OrFalse::enabled) else {
            return Ok(vec![read(self)?]);
        };
        let node = self.table.at("scatter");
        let places = places(scatter, node, files, Random::named(seed, node.place.key()))?;
        let [least, most] = interval(scatter.scale, node.at("scale"))?;
        // Each copy keeps its table, and a scatter's curve may be long.
        let mut table = self.table.clone();
        table.remove("scatter");
        let read_copy = |(index, (position, heading)): (usize, (DVec3, f64))| {
            let mut random = Random::named(seed, &format!("{}.{index}", node.place.key()));
            let jitter = random.in_box(DVec3::NEG_ONE, DVec3::ONE).with_y(0.0) * scatter.jitter;
            let rotation = DQuat::from_rotation_y(
                heading + (2.0 * random.unit() - 1.0) * scatter.turn.to_radians(),
            );
            let copy = Instance {
                name: &format!("{}.{index}", self.name),
                transform: CopyTransform {
                    position: position + jitter,
                    rotation,
                    scale: least + (most - least) * random.unit(),
                },
                keys: self.keys,
                table: &table,
            };
            let Some(vary) = &scatter.vary else {
                return read(copy);
            };
            // The draws go into the document, so that they are validated and blamed on `vary`.
            let mut varied = table.clone();
            draw(vary, node.at("vary"), &mut varied, random.next_u64())?;
            read(Instance {
                keys: &read_table(&varied)?,
                table: &varied,
                ..copy
            })
        };
        places.into_iter().enumerate().map(read_copy).collect()
    }
}

/// The position of each copy, with its heading in radians about Y.
fn places(
    keys: &data::Scatter,
    node: &Node,
    files: &SceneFiles,
    random: Random,
) -> Result<Vec<(DVec3, f64)>> {
    let scatter = Scatter {
        node,
        count: keys.count,
        spacing: keys.spacing,
    };
    let has_amount = keys.count.is_some() || keys.spacing.is_some();
    match (&keys.curve, &keys.area) {
        (Some(value), None) if has_amount => {
            let offsets = keys
                .offset
                .as_ref()
                .map_or(&[0.0][..], data::OneOrList::as_slice);
            scatter.along(&Polyline::read(value, node.at("curve"), files)?, offsets)
        }
        (None, Some(_)) if has_amount && keys.offset.is_some() => Err(node
            .place_of("offset")
            .error("this needs a `curve`; remove it")),
        (None, Some(area)) if has_amount => {
            scatter.over(&outline(area, node.at("area"), files)?, random)
        }
        _ => Err(node
            .place
            .error("give it one of `curve` and `area`, and a `count` or a `spacing`")),
    }
}

fn outline(area: &data::Area, node: &Node, files: &SceneFiles) -> Result<Vec<DVec2>> {
    let corners = match area {
        data::Area::Rectangle(corners) => {
            rectangle(point(corners.min).xz(), point(corners.max).xz())
        }
        data::Area::Outline(value) => Vec::from_iter(
            Polyline::read(value, node, files)?
                .points
                .iter()
                .map(|at| at.xz()),
        ),
    };
    simple_outline(&corners).ok_or_else(|| {
        node.place
            .error("this outline crosses itself, or has no area")
    })
}

impl Scatter<'_> {
    fn check(&self, count: f64) -> Result<usize> {
        let advice = format!("this makes {count:.0} copies; ask for at most {MAX_COPIES}");
        if count <= MAX_COPIES as f64 {
            Ok(count as usize)
        } else {
            Err(self.node.place.error(advice))
        }
    }

    /// Places one row for each offset to the left of the curve. Rows on the right face the other
    /// way.
    fn along(&self, line: &Polyline, offsets: &[f64]) -> Result<Vec<(DVec3, f64)>> {
        let (length, ends) = (line.length(), f64::from(!line.is_closed()));
        let count = self
            .count
            .map_or_else(
                || (length / self.spacing.unwrap_or(length) + 1e-9).floor() + ends,
                |count| count as f64,
            )
            .max(1.0);
        self.check(count * offsets.len() as f64)?;
        let spacing = self.spacing.unwrap_or(length / (count - ends).max(1.0));
        if (count - 1.0) * spacing > length * (1.0 + 1e-9) {
            return Err(self.node.place.error(format!("{count} copies do not fit on this curve of {length:.2} m; lower `count` or `spacing`")));
        }
        let place = |offset: f64, index: usize| {
            let (at, along) = line.at(index as f64 * spacing);
            let facing = if offset < 0.0 { -along } else { along };
            (
                at + DVec3::Y.cross(along) * offset,
                (-facing.z).atan2(facing.x),
            )
        };
        Ok(offsets
            .iter()
            .flat_map(|&offset| (0..count as usize).map(move |index| place(offset, index)))
            .collect())
    }

    /// Places copies at random and at least the spacing apart: Poisson-disk sampling by dart
    /// throwing (Cook 1986).
    fn over(&self, outline: &[DVec2], mut random: Random) -> Result<Vec<(DVec3, f64)>> {
        let (sides, area) = (edges(outline), crate::procedural::structure::area(outline));
        let bounds = Bounds::of(outline.iter().map(|at| DVec3::new(at.x, 0.0, at.y)));
        let spacing = self
            .spacing
            .unwrap_or(0.6 * (area / self.count.unwrap_or(1) as f64).sqrt());
        let wanted = self
            .count
            .map_or_else(|| self.check((0.7 * area / (spacing * spacing)).ceil()), Ok)?;
        let (mut places, mut cells) = (Vec::new(), HashMap::<IVec2, Vec<DVec3>>::new());
        let misses = (bounds.size().xz().element_product() / area)
            .min(100.0)
            .ceil() as usize;
        for _ in 0..MAX_TRIES * wanted * misses {
            let at = random.in_box(bounds.min, bounds.max);
            let cell = ((at - bounds.min).xz() / spacing).as_ivec2();
            let mut near = (0..9)
                .filter_map(|index| {
                    cells.get(&cell.saturating_add(IVec2::new(index % 3 - 1, index / 3 - 1)))
                })
                .flatten();
            if near.all(|other| other.distance(at) >= spacing)
                && inside_distance(&sides, at.xz()) > 0.0
            {
                cells.entry(cell).or_default().push(at);
                places.push((at, 0.0));
            }
            if places.len() == wanted {
                return Ok(places);
            }
        }
        match self.count {
            None if !places.is_empty() => Ok(places),
            _ => Err(self.node.place.error(format!(
                "only {} copies fit into this area; lower `count` or `spacing`",
                places.len()
            ))),
        }
    }
}

/// Draws a value as `vary` says, and writes it over `target`. `node` is where `vary` was written.
fn draw(vary: &data::Vary, node: &Node, target: &mut Node, seed: u64) -> Result<()> {
    let share = Random::named(seed, node.place.key()).unit();
    match vary {
        data::Vary::Choose { choose } => {
            *target = node
                .at("choose")
                .item((share * choose.len() as f64) as usize)
                .clone();
        }
        data::Vary::Keys(keys) => {
            // A short form such as `vehicle = "bus"` makes way for a table.
            if !matches!(target.value, Value::Table(_)) {
                let kind = matches!(target.value, Value::Text(_))
                    .then(|| ("type".to_owned(), target.clone()));
                target.value = Value::Table(kind.into_iter().collect());
            }
            if let Value::Table(own) = &mut target.value {
                for (key, inner) in keys {
                    let blank = Node {
                        value: Value::Boolean(true),
                        place: node.place_of(key).clone(),
                    };
                    draw(
                        inner,
                        node.at(key),
                        own.entry(key.clone()).or_insert(blank),
                        seed,
                    )?;
                }
            }
        }
        data::Vary::Within(range) => {
            let [least, most] = interval(*range, node)
                .map_err(|_| node.expected("[LEAST, MOST], or { choose = [...] }"))?;
            let is_count = ["pieces", "storeys", "branches", "segments"]
                .iter()
                .any(|key| node.place.key().ends_with(key));
            let value = if is_count {
                (least + (most + 1.0 - least) * share).floor()
            } else {
                least + (most - least) * share
            };
            *target = Node {
                value: Value::Float(value),
                place: node.place.clone(),
            };
        }
    }
    Ok(())
}

/// The document with one draw in place of each value that a `vary` replaces. Such a value is
/// never used, so it need not be valid.
pub fn with_varied_values(root: &Node) -> Result<Node> {
    let mut root = root.clone();
    let Value::Table(top) = &mut root.value else {
        return Ok(root);
    };
    for group in top.values_mut() {
        let Value::Table(tables) = &mut group.value else {
            continue;
        };
        for table in tables.values_mut() {
            if let Some(node) = table
                .get("scatter")
                .and_then(|scatter| scatter.get("vary"))
                .cloned()
            {
                draw(&read_table(&node)?, &node, table, 0)?;
            }
        }
    }
    Ok(root)
}
