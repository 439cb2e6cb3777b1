//! The `fracture` table of an object or a rule.

use glam::{DAffine3, DVec3, Vec3};

use super::{data, document::Node, files::SceneFiles, region::box_between};
use crate::{
    base::error::Result,
    fracture::{Amount, Density, FractureSettings, Kind, Painted, Plane, Refracture},
    mesh::read_points,
};

type KeyList = &'static [&'static str];

/// Each pattern with its name, the keys of its own, and the shared sets of keys that it takes.
const PATTERNS: [(data::Pattern, &str, KeyList, &[KeyList]); 10] = {
    use data::Pattern::*;
    [
        (Voronoi, "voronoi", &["points", "again"], &[AMOUNT, DENSITY]),
        (Grid, "grid", &["cells", "again"], &[]),
        (Shells, "shells", &[], &[]),
        (Parts, "parts", &[], &[]),
        (
            Concrete,
            "concrete",
            &["chips", "again"],
            &[AMOUNT, DENSITY],
        ),
        (Glass, "glass", &["impact", "again"], &[AMOUNT]),
        (
            Wood,
            "wood",
            &["grain", "stretch", "again"],
            &[AMOUNT, DENSITY],
        ),
        (Bricks, "bricks", &["brick", "mortar", "again"], &[]),
        (
            Slices,
            "slices",
            &["planes", "normal", "tilt", "again"],
            &[AMOUNT],
        ),
        (
            Rock,
            "rock",
            &["resolution", "warp", "again"],
            &[AMOUNT, DENSITY],
        ),
    ]
};
const AMOUNT: KeyList = &["pieces", "size"];
const DENSITY: KeyList = &["around", "curve", "radius", "colour", "noise", "density"];
/// Planes that cross make cells by the cube of their number.
const MAX_PLANES: usize = 200;
const MAX_LEVELS: usize = 8;

/// The space in which an object is cut: scaled, but not yet rotated or moved.
pub struct ObjectSpace<'a> {
    pub to_world: DAffine3,
    /// The transform from the coordinates of the object's files.
    pub from_file: DAffine3,
    pub files: &'a SceneFiles,
}

impl ObjectSpace<'_> {
    fn point(&self, in_world: data::Vector) -> DVec3 {
        self.to_world.inverse().transform_point3(in_world.into())
    }

    fn direction(&self, in_world: data::Vector, node: &Node) -> Result<DVec3> {
        let direction = self.to_world.inverse().transform_vector3(in_world.into());
        direction
            .try_normalize()
            .ok_or_else(|| node.place.error("a direction cannot be all zeros"))
    }

    /// A key that is left out gives no points.
    fn points(&self, points: &Option<data::Points>, node: &Node) -> Result<Vec<DVec3>> {
        Ok(match points {
            None => Vec::new(),
            Some(data::Points::One(at)) => vec![self.point(*at)],
            Some(data::Points::List(points)) => points.iter().map(|&at| self.point(at)).collect(),
            Some(data::Points::File(name)) => {
                let points = read_points(&self.files.file(name, node)?)
                    .map_err(|cause| node.place.blame(cause))?;
                points
                    .into_iter()
                    .map(|at| self.from_file.transform_point3(at))
                    .collect()
            }
        })
    }

    pub fn fracture_settings(
        &self,
        keys: &data::OrFalse<Box<data::Fracture>>,
        table: &Node,
    ) -> Result<FractureSettings> {
        let Some(keys) = keys.enabled() else {
            return Ok(FractureSettings::of(Kind::Whole, 1));
        };
        check_keys(keys.pattern, table)?;
        let amount = keys
            .pieces
            .map(Amount::Pieces)
            .or(keys.size.map(Amount::Size));
        Ok(FractureSettings {
            kind: self.kind(keys, table)?,
            amount: amount.unwrap_or(Amount::Pieces(1)),
            density: self.density(keys, table)?,
            refractures: self.levels(&keys.again, table.at("again"), 1)?,
        })
    }

    fn kind(&self, keys: &data::Fracture, table: &Node) -> Result<Kind> {
        use data::{Fracture, Pattern};
        let direction = |given: Option<_>, key| {
            given
                .map(|vector| self.direction(vector, table.at(key)))
                .transpose()
        };
        Ok(match keys.pattern {
            Pattern::Voronoi if keys.points.is_some() => {
                Kind::Sites(self.points(&keys.points, table.at("points"))?)
            }
            Pattern::Voronoi => Kind::Voronoi,
            Pattern::Grid => Kind::Grid(keys.cells.ok_or_else(|| {
                table
                    .place
                    .error("write { pattern = \"grid\", cells = [x, y, z] }")
            })?),
            Pattern::Shells => Kind::Shells,
            Pattern::Parts => Kind::Parts,
            Pattern::Concrete => Kind::Concrete {
                chips: keys.chips.unwrap_or(Fracture::DEFAULT_CHIPS),
            },
            Pattern::Glass => Kind::Glass {
                impact: keys.impact.map(|at| self.point(at)),
            },
            Pattern::Wood => Kind::Wood {
                grain: direction(keys.grain, "grain")?,
                stretch: keys.stretch.unwrap_or(Fracture::DEFAULT_STRETCH),
            },
            Pattern::Bricks => Kind::Bricks {
                size: keys.brick.unwrap_or(Fracture::DEFAULT_BRICK).into(),
                mortar: keys.mortar.unwrap_or(Fracture::DEFAULT_MORTAR) as f32,
            },
            Pattern::Slices => match (&keys.planes, direction(keys.normal, "normal")?) {
                (Some(planes), _) => Kind::Planes(self.planes(planes, table.at("planes"))?),
                (None, normal) => Kind::Slices {
                    normal,
                    tilt: keys.tilt.unwrap_or(Fracture::DEFAULT_TILT).to_radians(),
                },
            },
            Pattern::Rock => Kind::Rock {
                resolution: keys.resolution,
                warp: keys.warp.unwrap_or(Fracture::DEFAULT_WARP),
            },
        })
    }

    fn density(&self, keys: &data::Fracture, table: &Node) -> Result<Density> {
        let points = self.points(&keys.around, table.at("around"))?;
        let line = self.points(&keys.curve, table.at("curve"))?;
        let segments = (0..line.len()).map(|index| [line[index.saturating_sub(1)], line[index]]);
        let weights = keys.colour.map(|channel| match channel {
            data::Channel::Red => Vec3::X,
            data::Channel::Green => Vec3::Y,
            data::Channel::Blue => Vec3::Z,
            data::Channel::Brightness => Vec3::splat(1.0 / 3.0),
        });
        Ok(Density {
            around: points
                .into_iter()
                .map(|point| [point; 2])
                .chain(segments)
                .collect(),
            radius: keys.radius,
            painted: weights.map(|weights| Painted {
                weights,
                paint: None,
            }),
            noise: keys.noise,
            ratio: keys.density.unwrap_or(data::Fracture::DEFAULT_DENSITY),
        })
    }

    fn planes(&self, planes: &[data::Plane], node: &Node) -> Result<Vec<Plane>> {
        if planes.len() > MAX_PLANES {
            return Err(node.expected(&format!("at most {MAX_PLANES} planes")));
        }
        let plane = |(index, keys): (usize, &data::Plane)| {
            let normal = self.direction(keys.normal, node.item(index).at("normal"))?;
            Ok(Plane::through(self.point(keys.point), normal))
        };
        planes.iter().enumerate().map(plane).collect()
    }

    /// Flattens nested `again` tables into a list. `depth` counts from 1.
    fn levels(
        &self,
        keys: &Option<data::OrFalse<Box<data::Level>>>,
        table: &Node,
        depth: usize,
    ) -> Result<Vec<Refracture>> {
        let Some(keys) = keys.as_ref().and_then(data::OrFalse::enabled) else {
            return Ok(Vec::new());
        };
        if depth > MAX_LEVELS {
            return Err(table
                .place
                .error(format!("cut again at most {MAX_LEVELS} times")));
        }
        if keys.around.is_some() != keys.radius.is_some() {
            return Err(table.place.error("give both `around` and `radius`"));
        }
        let bounds = keys
            .r#box
            .as_ref()
            .map(|corners| box_between(corners, table.at("box")));
        let mut levels = vec![Refracture {
            pieces: keys.pieces,
            share: keys.share,
            indices: keys.indices.clone(),
            wider_than: keys.wider_than.unwrap_or(0.0),
            sphere: keys.around.map(|at| self.point(at)).zip(keys.radius),
            region: bounds.transpose()?.map(|bounds| (bounds, self.to_world)),
        }];
        levels.extend(self.levels(&keys.again, table.at("again"), depth + 1)?);
        Ok(levels)
    }
}

/// Refuses a key of another pattern, which would silently do nothing, and all but one amount.
fn check_keys(pattern: data::Pattern, table: &Node) -> Result<()> {
    let name = PATTERNS
        .iter()
        .find(|entry| entry.0 == pattern)
        .map_or("", |entry| entry.1);
    let patterns_with = |key: &str| {
        let takes = PATTERNS
            .iter()
            .filter(|(.., own, sets)| own.contains(&key) || sets.concat().contains(&key));
        Vec::from_iter(takes.map(|entry| entry.1))
    };
    if let Some((key, node)) = table
        .entries()
        .find(|&(key, _)| key != "pattern" && !patterns_with(key).contains(&name))
    {
        return Err(node.place.error(format!(
            "the pattern `{name}` has no use for `{key}`; remove it, or set `pattern` to {}",
            patterns_with(key).join(" or ")
        )));
    }
    let amounts = ["pieces", "size", "points", "planes"]
        .into_iter()
        .filter(|key| table.has(key));
    match Vec::from_iter(amounts)[..] {
        [first, second, ..] => Err(table
            .place_of(second)
            .error(format!("give `{first}` or `{second}`, and not both"))),
        [] if patterns_with("pieces").contains(&name) => Err(table
            .place
            .error("say how many: write { pieces = N } or { size = WIDTH }")),
        _ => Ok(()),
    }
}
