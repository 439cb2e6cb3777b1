//! The `scatter` key, which makes seeded copies along a curve or over an area.

use std::collections::HashMap;

use glam::{DQuat, DVec2, DVec3, IVec2, Vec3Swizzles};

use super::{
    SIZE,
    document::{Node, Value},
    files::SceneFiles,
    line::{Line, point},
    values::Keys,
};
use crate::{
    base::{error::Result, math::Random},
    mesh::Bounds,
    procedural::structure::{clearance, edges, plan::rectangle, simple_outline},
};

const MAX_COPIES: usize = 100_000;
/// How often a copy looks for room in an area.
const TRIES: usize = 200;

/// Where a copy goes. Its own position, rotation and velocity count from there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub position: DVec3,
    pub turn: DQuat,
    pub scale: f64,
}

pub struct Copy {
    pub name: String,
    pub spot: Spot,
    /// With what varies filled in, and without `scatter`.
    pub table: Node,
}

struct Scatter<'a> {
    node: &'a Node,
    count: Option<usize>,
    spacing: Option<f64>,
}

impl Spot {
    pub const HERE: Self = Self {
        position: DVec3::ZERO,
        turn: DQuat::IDENTITY,
        scale: 1.0,
    };

    pub fn carry(&self, (position, rotation): (DVec3, DQuat)) -> (DVec3, DQuat) {
        (
            self.position + self.turn * position * self.scale,
            self.turn * rotation,
        )
    }
}

/// They are named `NAME.0`, `NAME.1` and so on. A table without `scatter` gives itself.
pub fn copies(name: &str, table: &Node, seed: u64, files: &SceneFiles) -> Result<Vec<Copy>> {
    let mut table = table.clone();
    let scatter = if let Value::Table(keys) = &mut table.value {
        keys.remove("scatter")
    } else {
        None
    };
    let Some(node) = scatter.filter(|node| !matches!(node.value, Value::Boolean(false))) else {
        return Ok(vec![Copy {
            name: name.to_owned(),
            spot: Spot::HERE,
            table,
        }]);
    };
    let (places, jitter, turn, [least, most], vary) = node.table(|keys| {
        let places = places(keys, &node, files, Random::named(seed, node.place.key()))?;
        let scale = keys
            .read("scale", |node| node.span(1e-3..=1e3))?
            .unwrap_or([1.0; 2]);
        Ok((
            places,
            keys.number("jitter", 0.0..=1e5)?,
            keys.number("turn", 0.0..=180.0)?,
            scale,
            keys.node("vary"),
        ))
    })?;
    let places = places.ok_or_else(|| {
        node.place
            .error("give it one of `curve` and `area`, and a `count` or a `spacing`")
    })?;
    let copy = |(index, (position, heading)): (usize, (DVec3, f64))| {
        let (name, mut table) = (format!("{name}.{index}"), table.clone());
        let mut random = Random::named(seed, &format!("{}.{index}", node.place.key()));
        let shift = random.in_box(DVec3::NEG_ONE, DVec3::ONE).with_y(0.0) * jitter.unwrap_or(0.0);
        let turn = DQuat::from_rotation_y(
            heading + (2.0 * random.unit() - 1.0) * turn.unwrap_or(0.0).to_radians(),
        );
        let spot = Spot {
            position: position + shift,
            turn,
            scale: least + (most - least) * random.unit(),
        };
        vary.map(|vary| draw(vary, &mut table, random.next_u64()))
            .transpose()?;
        Ok(Copy { name, spot, table })
    };
    places.into_iter().enumerate().map(copy).collect()
}

/// Each with its heading. `None` where the keys do not say enough.
fn places(
    keys: &mut Keys,
    node: &Node,
    files: &SceneFiles,
    random: Random,
) -> Result<Option<Vec<(DVec3, f64)>>> {
    let (curve, area) = (
        keys.read("curve", |node| Line::read(node, files))?,
        keys.read("area", |node| outline(node, files))?,
    );
    let count = keys.read("count", |node| node.whole(1..=MAX_COPIES))?;
    let scatter = Scatter {
        node,
        count,
        spacing: keys.number("spacing", SIZE)?,
    };
    let offsets = keys.read("offset", |node| match &node.value {
        Value::List(items) if !items.is_empty() => {
            items.iter().map(|item| item.number(-1e5..=1e5)).collect()
        }
        _ => Ok(vec![node.number(-1e5..=1e5)?]),
    })?;
    match (curve, area) {
        _ if count.is_none() && scatter.spacing.is_none() => Ok(None),
        (Some(line), None) => scatter
            .along(&line, &offsets.unwrap_or(vec![0.0]))
            .map(Some),
        (None, Some(outline)) if offsets.is_none() => scatter.over(&outline, random).map(Some),
        (None, Some(_)) => Err(node
            .place_of("offset")
            .error("this needs a `curve`; remove it")),
        _ => Ok(None),
    }
}

fn outline(node: &Node, files: &SceneFiles) -> Result<Vec<DVec2>> {
    let corners = match node.value {
        Value::Table(_) => match node
            .table(|keys| Ok(keys.read("min", point)?.zip(keys.read("max", point)?)))?
        {
            Some((min, max)) => rectangle(min.xz(), max.xz()),
            None => {
                return Err(node.expected("{ min = [x, z], max = [x, z] }, or a list of corners"));
            }
        },
        _ => Vec::from_iter(Line::read(node, files)?.points.iter().map(|at| at.xz())),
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

    /// One row for each offset to the left. Those on the right face the other way, as seen from the curve.
    fn along(&self, line: &Line, offsets: &[f64]) -> Result<Vec<(DVec3, f64)>> {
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

    /// At random, and no nearer to each other than the spacing.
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
        for _ in 0..TRIES * wanted * misses {
            let at = random.in_box(bounds.min, bounds.max);
            let cell = ((at - bounds.min).xz() / spacing).as_ivec2();
            let mut near = (0..9)
                .filter_map(|index| {
                    cells.get(&cell.saturating_add(IVec2::new(index % 3 - 1, index / 3 - 1)))
                })
                .flatten();
            if near.all(|other| other.distance(at) >= spacing) && clearance(&sides, at.xz()) > 0.0 {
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

/// Sets each key of `vary` in `table`, to a number in `[LEAST, MOST]` or to one of `{ choose = [...] }`.
fn draw(vary: &Node, table: &mut Node, seed: u64) -> Result<()> {
    let share = Random::named(seed, vary.place.key()).unit();
    if let Some(choices) = vary.get("choose") {
        let choices = choices.list("a list of values")?;
        *table = choices[(share * choices.len() as f64) as usize].clone();
    } else if let Value::Table(keys) = &vary.value {
        // A short form such as `vehicle = "bus"` makes way for a table.
        if !matches!(table.value, Value::Table(_)) {
            let kind =
                matches!(table.value, Value::Text(_)).then(|| ("type".to_owned(), table.clone()));
            table.value = Value::Table(kind.into_iter().collect());
        }
        if let Value::Table(own) = &mut table.value {
            for (key, inner) in keys {
                let blank = Node {
                    value: Value::Boolean(true),
                    place: inner.place.clone(),
                };
                draw(inner, own.entry(key.clone()).or_insert(blank), seed)?;
            }
        }
    } else {
        let [least, most] = vary
            .span(-1e18..=1e18)
            .map_err(|_| vary.expected("[LEAST, MOST], or { choose = [...] }"))?;
        let is_count = ["pieces", "storeys", "branches", "segments"]
            .iter()
            .any(|key| vary.place.key().ends_with(key));
        let value = if is_count {
            (least + (most + 1.0 - least) * share).floor()
        } else {
            least + (most - least) * share
        };
        *table = Node {
            value: Value::Float(value),
            place: vary.place.clone(),
        };
    }
    Ok(())
}
