//! The `fracture` table of an object or a rule.

use glam::{DAffine3, DVec3, Vec3};

use super::{
    POSITION, SIZE,
    document::{Node, Value},
    files::SceneFiles,
    region::corners,
    values::Keys,
};
use crate::{
    base::error::Result,
    fracture::{Again, Amount, Density, Kind, MAX_PIECES, Painted, Plane, Recipe},
    mesh::read_points,
};

type Names = &'static [&'static str];

/// Each with the keys of its own, and then the sets that it takes.
const PATTERNS: [(&str, Names, &[Names]); 10] = [
    ("voronoi", &["points", "again"], &[AMOUNT, DENSITY]),
    ("grid", &["cells", "again"], &[]),
    ("shells", &[], &[]),
    ("parts", &[], &[]),
    ("concrete", &["chips", "again"], &[AMOUNT, DENSITY]),
    ("glass", &["impact", "again"], &[AMOUNT]),
    ("wood", &["grain", "stretch", "again"], &[AMOUNT, DENSITY]),
    ("bricks", &["brick", "mortar", "again"], &[]),
    ("slices", &["planes", "normal", "tilt", "again"], &[AMOUNT]),
    ("rock", &["resolution", "warp", "again"], &[AMOUNT, DENSITY]),
];
const AMOUNT: Names = &["pieces", "size"];
const DENSITY: Names = &["around", "curve", "radius", "colour", "noise", "density"];
const CHANNELS: [(&str, Vec3); 4] = [
    ("red", Vec3::X),
    ("green", Vec3::Y),
    ("blue", Vec3::Z),
    ("brightness", Vec3::splat(1.0 / 3.0)),
];
/// Planes that cross make cells by the cube of their number.
const MAX_PLANES: usize = 200;
const MAX_LEVELS: usize = 8;

/// How what a scene writes relates to the solid that is cut.
pub struct Placing<'a> {
    pub to_world: DAffine3,
    /// From the coordinates of the object's files.
    pub from_file: DAffine3,
    pub files: &'a SceneFiles,
}

impl Placing<'_> {
    fn point(&self, node: &Node) -> Result<DVec3> {
        Ok(self
            .to_world
            .inverse()
            .transform_point3(node.vector(POSITION)?))
    }

    fn direction(&self, node: &Node) -> Result<DVec3> {
        let direction = self
            .to_world
            .inverse()
            .transform_vector3(node.vector(POSITION)?);
        direction
            .try_normalize()
            .ok_or_else(|| node.place.error("a direction cannot be all zeros"))
    }

    /// One, a list of them, or a file.
    fn points(&self, node: &Node) -> Result<Vec<DVec3>> {
        if let Value::Text(_) = node.value {
            let points =
                read_points(&self.files.file(node)?).map_err(|cause| node.place.blame(cause))?;
            return Ok(points
                .into_iter()
                .map(|at| self.from_file.transform_point3(at))
                .collect());
        }
        let items = node.list("a point [x, y, z], a list of points, or a file's name")?;
        let items = if matches!(items[0].value, Value::List(_)) {
            items
        } else {
            std::slice::from_ref(node)
        };
        items.iter().map(|item| self.point(item)).collect()
    }

    /// With `false`, `--set` can take a fracture away.
    pub fn recipe(&self, table: &Node) -> Result<Recipe> {
        if matches!(table.value, Value::Boolean(false)) {
            return Ok(Recipe::of(Kind::Whole, 1));
        }
        let (name, recipe) = table.table(|keys| self.read(keys))?;
        check_keys(table, name)?;
        let needs_amount = !["shells", "parts", "grid", "bricks"].contains(&name);
        let given = ["pieces", "size", "points", "planes"]
            .into_iter()
            .filter(|key| table.get(key).is_some());
        match (recipe, Vec::from_iter(given).as_slice()) {
            (_, [first, second, ..]) => Err(table
                .place_of(second)
                .error(format!("give `{first}` or `{second}`, and not both"))),
            (Some(recipe), given) if needs_amount != given.is_empty() => Ok(recipe),
            _ if name == "grid" => Err(table
                .place
                .error("write { pattern = \"grid\", cells = [x, y, z] }")),
            _ => Err(table
                .place
                .error("say how many: write { pieces = N } or { size = WIDTH }")),
        }
    }

    /// `None` for a grid with no cells.
    fn read(&self, keys: &mut Keys) -> Result<(&'static str, Option<Recipe>)> {
        let names = PATTERNS.map(|pattern| (pattern.0, pattern.0));
        let name = keys
            .read("pattern", |node| node.choice("pattern", &names))?
            .unwrap_or("voronoi");
        let pieces = keys.read("pieces", count)?.map(Amount::Pieces);
        let cells = keys.read("cells", |node| node.triple(count))?;
        let amount = pieces
            .or(keys.number("size", SIZE)?.map(Amount::Size))
            .unwrap_or(Amount::Pieces(1));
        let sites = keys.read("points", |node| self.points(node))?;
        let planes = keys.read("planes", |node| self.planes(node))?;
        let kinds = [
            ("voronoi", Some(sites.map_or(Kind::Voronoi, Kind::Sites))),
            ("grid", cells.map(Kind::Grid)),
            ("shells", Some(Kind::Shells)),
            ("parts", Some(Kind::Parts)),
            (
                "concrete",
                Some(Kind::Concrete {
                    chips: keys.number("chips", 0.0..=0.9)?.unwrap_or(0.55),
                }),
            ),
            (
                "glass",
                Some(Kind::Glass {
                    impact: keys.read("impact", |node| self.point(node))?,
                }),
            ),
            (
                "wood",
                Some(Kind::Wood {
                    grain: keys.read("grain", |node| self.direction(node))?,
                    stretch: keys.number("stretch", 1.0..=1000.0)?.unwrap_or(12.0),
                }),
            ),
            (
                "bricks",
                Some(Kind::Bricks {
                    size: keys
                        .vector("brick", SIZE)?
                        .unwrap_or(DVec3::new(0.225, 0.075, 0.1125)),
                    mortar: keys.number("mortar", 1e-3..=1.0)?.unwrap_or(0.5) as f32,
                }),
            ),
            (
                "slices",
                Some(planes.map(Kind::Planes).unwrap_or(Kind::Slices {
                    normal: keys.read("normal", |node| self.direction(node))?,
                    tilt: keys.number("tilt", 0.0..=60.0)?.unwrap_or(0.0).to_radians(),
                })),
            ),
            (
                "rock",
                Some(Kind::Rock {
                    resolution: keys.number("resolution", SIZE)?,
                    warp: keys.number("warp", 0.0..=0.4)?.unwrap_or(0.25),
                }),
            ),
        ];
        let density = self.density(keys)?;
        let again = keys
            .read("again", |node| self.levels(node, 1))?
            .unwrap_or_default();
        let kind = kinds
            .into_iter()
            .find(|kind| kind.0 == name)
            .and_then(|kind| kind.1);
        Ok((
            name,
            kind.map(|kind| Recipe {
                kind,
                amount,
                density,
                again,
            }),
        ))
    }

    fn density(&self, keys: &mut Keys) -> Result<Density> {
        let points = keys
            .read("around", |node| self.points(node))?
            .unwrap_or_default();
        let curve = keys
            .read("curve", |node| self.points(node))?
            .unwrap_or_default();
        let segments = (0..curve.len()).map(|index| [curve[index.saturating_sub(1)], curve[index]]);
        Ok(Density {
            around: points
                .into_iter()
                .map(|point| [point; 2])
                .chain(segments)
                .collect(),
            radius: keys.number("radius", SIZE)?,
            painted: (keys.read("colour", |node| node.choice("colour", &CHANNELS))?).map(
                |weights| Painted {
                    weights,
                    paint: None,
                },
            ),
            noise: keys.number("noise", SIZE)?,
            ratio: keys.number("density", 1.0..=1000.0)?.unwrap_or(50.0),
        })
    }

    fn planes(&self, node: &Node) -> Result<Vec<Plane>> {
        let what = "a list of { point = [x, y, z], normal = [x, y, z] }";
        let plane = |item: &Node| {
            let (point, normal) = item.table(|keys| {
                Ok((
                    keys.read("point", |node| self.point(node))?,
                    keys.read("normal", |node| self.direction(node))?,
                ))
            })?;
            (point
                .zip(normal)
                .map(|(point, normal)| Plane::through(point, normal)))
            .ok_or_else(|| item.place.error(format!("write {what}")))
        };
        match node.list(what)? {
            items if items.len() > MAX_PLANES => {
                Err(node.expected(&format!("at most {MAX_PLANES} planes")))
            }
            items => items.iter().map(plane).collect(),
        }
    }

    fn levels(&self, table: &Node, depth: usize) -> Result<Vec<Again>> {
        if matches!(table.value, Value::Boolean(false)) {
            return Ok(Vec::new());
        }
        if depth > MAX_LEVELS {
            return Err(table
                .place
                .error(format!("cut again at most {MAX_LEVELS} times")));
        }
        let index = |node: &Node| node.whole(0..=MAX_PIECES);
        table.table(|keys| {
            let around = keys.read("around", |node| self.point(node))?;
            let radius = keys.number("radius", SIZE)?;
            if around.is_some() != radius.is_some() {
                return Err(table.place.error("give both `around` and `radius`"));
            }
            let again = Again {
                pieces: keys.read("pieces", count)?.unwrap_or(8),
                share: keys.number("share", 0.0..=1.0)?.unwrap_or(1.0),
                indices: keys.read("indices", |node| {
                    node.list("a list of pieces' indices")?
                        .iter()
                        .map(index)
                        .collect()
                })?,
                wider_than: keys.number("wider_than", SIZE)?.unwrap_or(0.0),
                sphere: around.zip(radius),
                region: keys
                    .read("box", corners)?
                    .map(|bounds| (bounds, self.to_world)),
            };
            let deeper = keys.read("again", |node| self.levels(node, depth + 1))?;
            Ok([again]
                .into_iter()
                .chain(deeper.into_iter().flatten())
                .collect())
        })
    }
}

fn count(node: &Node) -> Result<usize> {
    node.whole(1..=MAX_PIECES)
}

/// A key of another pattern would silently do nothing.
fn check_keys(table: &Node, name: &str) -> Result<()> {
    let Value::Table(entries) = &table.value else {
        return Ok(());
    };
    let takers = |key: &str| {
        let takes = PATTERNS
            .iter()
            .filter(|(_, own, sets)| own.contains(&key) || sets.concat().contains(&key));
        Vec::from_iter(takes.map(|pattern| pattern.0))
    };
    match entries
        .iter()
        .find(|(key, _)| *key != "pattern" && !takers(key).contains(&name))
    {
        Some((key, node)) => Err(node.place.error(format!(
            "the pattern `{name}` has no use for `{key}`; remove it, or set `pattern` to {}",
            takers(key).join(" or ")
        ))),
        None => Ok(()),
    }
}
