//! The `[fissure.NAME]` tables: elements as tiles along a curve.

use glam::DVec3;

use super::{
    document::Node,
    files::SceneFiles,
    library::{Placing, START, Source, TIME_SCALE, draw, named},
    line::Line,
};
use crate::{
    base::{error::Result, math::Random},
    mesh::Bounds,
    model::Warp,
};

const MAX_TILES: f64 = 10_000.0;
/// The least share of its length that a tile keeps on the inside of a bend.
const SHORTEST_SIDE: f64 = 0.1;

#[derive(Debug)]
pub struct Fissure {
    name: String,
    line: Line,
    /// The sources that a segment draws from: its own, or else those of all.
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
        table: &Node,
        sources: &[Source],
        files: &SceneFiles,
        seed: u64,
    ) -> Result<Self> {
        let segment = |node: &Node| match node.text() {
            Ok("*") => Ok(None),
            _ => named(sources, node).map(Some),
        };
        let fissure = table.table(|keys| {
            let line = keys.read("curve", |node| Line::read(node, files))?;
            let segments = keys.read("segments", |node| {
                node.list("a list of elements' names")?
                    .iter()
                    .map(segment)
                    .collect()
            })?;
            let elements = keys
                .read("elements", |node| named(sources, node))?
                .unwrap_or((0..sources.len()).collect());
            let (speed, start) = (
                keys.number("speed", 1e-3..=1e9)?.unwrap_or(10.0),
                keys.number("start", START)?.unwrap_or(0.0),
            );
            let rate = keys.number("time_scale", TIME_SCALE)?.unwrap_or(1.0);
            let (mirrors, opens_ground) = (
                keys.read("mirror", Node::boolean)?,
                keys.read("opens_ground", Node::boolean)?,
            );
            Ok(line.map(|line| Self {
                name: name.to_owned(),
                line,
                segments: segments.unwrap_or_default(),
                elements,
                speed,
                start,
                rate,
                mirrors: mirrors.unwrap_or(true),
                opens_ground: opens_ground.unwrap_or(true),
                seed,
                table: table.clone(),
            }))
        })?;
        match fissure {
            None => Err(table.place.error("give it a `curve`: a list of points, or an OBJ polyline")),
            Some(_) if sources.is_empty() => Err(table.place.error("there is no element to lay; add a table such as [element.tile] with its `scene` or `cache`")),
            Some(fissure) => Ok(fissure),
        }
    }

    /// `bounds` are by source. Every tile is fitted to the size of the first one that it may draw.
    pub fn tiles(&self, bounds: &[Bounds]) -> Result<Vec<Placing>> {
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
        let seams = self.seams(count as usize, size.z / 2.0)?;
        let tile = |(index, ends): (usize, &[[DVec3; 2]])| {
            let name = format!("{}.{index}", self.name);
            let mut random = Random::named(self.seed, &name);
            let source = draw(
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
            Placing {
                name,
                source,
                warp: Warp::onto(&bounds[source], corners),
                start: self.start + index as f64 * length / count / self.speed,
                rate: self.rate,
                opens_ground: self.opens_ground,
            }
        };
        Ok(seams.windows(2).enumerate().map(tile).collect())
    }

    /// The left and right end of each mitre between two tiles, which both share.
    fn seams(&self, count: usize, half_width: f64) -> Result<Vec<[DVec3; 2]>> {
        let points = Vec::from_iter((0..=count).map(|index| {
            self.line
                .at(self.line.length() * index as f64 / count as f64)
                .0
        }));
        let chord = |tile: usize| (points[tile + 1] - points[tile]).with_y(0.0);
        let seam = |index: usize| {
            let tiles = match self.line.is_closed() {
                true => [(index + count - 1) % count, index % count],
                false => [index.saturating_sub(1), index.min(count - 1)],
            };
            let [before, after] = tiles.map(|tile| DVec3::Y.cross(chord(tile).normalize()));
            let left = (before + after) * (half_width / (1.0 + before.dot(after)));
            [points[index] + left, points[index] - left]
        };
        let seams = Vec::from_iter((0..=count).map(seam));
        let is_sound = |tile: usize| {
            (0..2).all(|side| {
                (seams[tile + 1][side] - seams[tile][side]).dot(chord(tile))
                    > SHORTEST_SIDE * chord(tile).length_squared()
            })
        };
        match (0..count).find(|&tile| !is_sound(tile)) {
            Some(tile) => Err(self.table.place_of("curve").error(format!(
                "near {:.1} it bends too sharply for tiles {:.2} m wide; round that bend, or use a narrower element",
                points[tile].midpoint(points[tile + 1]),
                2.0 * half_width
            ))),
            None => Ok(seams),
        }
    }
}
