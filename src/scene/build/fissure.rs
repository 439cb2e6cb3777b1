//! The `[fissure.NAME]` tables: elements as tiles along a curve.

use glam::DVec3;

use super::{
    data,
    document::Node,
    files::SceneFiles,
    library::{ElementSource, Placement, draw_source, sources_named},
    polyline::Polyline,
};
use crate::{
    base::{error::Result, math::Random},
    mesh::Bounds,
    model::Warp,
};

const MAX_TILES: f64 = 10_000.0;
/// The least share of its length that a tile keeps on the inside of a bend.
const MIN_SIDE_SHARE: f64 = 0.1;

#[derive(Debug)]
pub struct Fissure {
    name: String,
    line: Polyline,
    /// The sources that each segment draws from. `None` draws from `elements`.
    segments: Vec<Option<Vec<usize>>>,
    elements: Vec<usize>,
    speed: f64,
    start: f64,
    rate: f64,
    mirrors: bool,
    opens_ground: bool,
    seed: u64,
    table: Node,
}

impl Fissure {
    pub fn length(&self) -> f64 {
        self.line.length()
    }

    pub fn read(
        name: &str,
        keys: &data::Fissure,
        table: &Node,
        sources: &[ElementSource],
        files: &SceneFiles,
        seed: u64,
    ) -> Result<Self> {
        let segment = |(index, names): (usize, &data::Names)| match names {
            data::Names::One(name) if name == "*" => Ok(None),
            _ => sources_named(sources, names, table.at("segments").item(index)).map(Some),
        };
        let fissure = Self {
            name: name.to_owned(),
            line: Polyline::read(&keys.curve, table.at("curve"), files)?,
            segments: keys
                .segments
                .iter()
                .flatten()
                .enumerate()
                .map(segment)
                .collect::<Result<_>>()?,
            elements: match &keys.elements {
                Some(names) => sources_named(sources, names, table.at("elements"))?,
                None => (0..sources.len()).collect(),
            },
            speed: keys.speed,
            start: keys.start,
            rate: keys.time_scale,
            mirrors: keys.mirror,
            opens_ground: keys.opens_ground,
            seed,
            table: table.clone(),
        };
        if sources.is_empty() {
            return Err(table.place.error("there is no element to lay; add a table such as [element.tile] with its `scene` or `cache`"));
        }
        Ok(fissure)
    }

    /// `bounds` has each source's extent. All tiles get the size of the first source that the first
    /// tile may draw.
    pub fn tiles(&self, bounds: &[Bounds]) -> Result<Vec<Placement>> {
        let first = self
            .segments
            .first()
            .and_then(Option::as_ref)
            .unwrap_or(&self.elements)[0];
        let (size, length) = (bounds[first].size(), self.line.length());
        let count = (length / size.x)
            .round()
            .max(if self.line.is_closed() { 3.0 } else { 1.0 });
        if count > MAX_TILES || size.z <= 0.0 {
            return Err(self.table.place_of("curve").error(format!(
                "this would take {count} tiles of {:.3} by {:.3} m, and {MAX_TILES} are the most",
                size.x, size.z
            )));
        } else if self.segments.len() > count as usize {
            return Err(self.table.place_of("segments").error(format!(
                "the curve has room for {count} segments of {:.2} m; name no more",
                size.x
            )));
        }
        let mitres = self.mitres(count as usize, size.z / 2.0)?;
        let tile = |(index, ends): (usize, &[[DVec3; 2]])| {
            let name = format!("{}.{index}", self.name);
            let mut random = Random::named(self.seed, &name);
            let source = draw_source(
                self.segments
                    .get(index)
                    .and_then(Option::as_ref)
                    .unwrap_or(&self.elements),
                &mut random,
            );
            let is_mirrored = self.mirrors && random.unit() < 0.5;
            let corners = [ends[0], ends[1]].map(|[left, right]| {
                if is_mirrored {
                    [right, left]
                } else {
                    [left, right]
                }
            });
            Placement {
                name,
                source,
                warp: Warp::onto(&bounds[source], corners),
                start: self.start + index as f64 * length / count / self.speed,
                rate: self.rate,
                opens_ground: self.opens_ground,
            }
        };
        Ok(mitres.windows(2).enumerate().map(tile).collect())
    }

    /// The left and right end of each mitre between two tiles, which both share.
    fn mitres(&self, count: usize, half_width: f64) -> Result<Vec<[DVec3; 2]>> {
        let points = Vec::from_iter((0..=count).map(|index| {
            self.line
                .at(self.line.length() * index as f64 / count as f64)
                .0
        }));
        let chord = |tile: usize| (points[tile + 1] - points[tile]).with_y(0.0);
        let mitre = |index: usize| {
            let tiles = match self.line.is_closed() {
                true => [(index + count - 1) % count, index % count],
                false => [index.saturating_sub(1), index.min(count - 1)],
            };
            let [before, after] = tiles.map(|tile| DVec3::Y.cross(chord(tile).normalize()));
            let left = (before + after) * (half_width / (1.0 + before.dot(after)));
            [points[index] + left, points[index] - left]
        };
        let mitres = Vec::from_iter((0..=count).map(mitre));
        let is_sound = |tile: usize| {
            (0..2).all(|side| {
                (mitres[tile + 1][side] - mitres[tile][side]).dot(chord(tile))
                    > MIN_SIDE_SHARE * chord(tile).length_squared()
            })
        };
        match (0..count).find(|&tile| !is_sound(tile)) {
            Some(tile) => Err(self.table.place_of("curve").error(format!(
                "near {:.1} it bends too sharply for tiles {:.2} m wide; round that bend, or use a narrower element",
                points[tile].midpoint(points[tile + 1]),
                2.0 * half_width
            ))),
            None => Ok(mitres),
        }
    }
}
