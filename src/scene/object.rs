//! The `[object.NAME]` tables.

use std::path::{Path, PathBuf};

use glam::{DQuat, DVec3};

use super::{
    POSITION,
    building::{self, Design},
    document::{Node, Place, Value},
    materials::Materials,
    values::{Keys, Range},
};
use crate::{
    curve::Curve,
    error::Result,
    fracture::{MAX_PIECES, Pattern},
    mesh::Bounds,
    model::{Anchor, Behaviour, Track},
    rig::Chunks,
    structure::Role,
};

pub const SHAPE_KEYS: [&str; 4] = ["mesh", "box", "sphere", "building"];
pub const ANGLE: Range = -1e6..=1e6;
/// Of a whole object, in metres.
pub const SIZE: Range = 1e-5..=1e5;
const SCALE: Range = 1e-9..=1e9;

#[derive(Debug)]
pub struct Object {
    pub name: String,
    pub form: Form,
    pub scale: DVec3,
    pub rotation: DQuat,
    pub position: DVec3,
    pub pattern: Pattern,
    pub behaviour: Behaviour,
    pub chunks: Option<Chunks>,
    /// Where its pose is keyed. It does not know its object yet.
    pub track: Option<Track>,
    /// Its table, for faults that show only once it is built.
    table: Node,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Box(DVec3),
    Sphere(f64),
    Mesh(PathBuf),
    Building(Design),
}

impl Object {
    /// Mesh paths are relative to `folder`.
    pub fn read(name: &str, table: &Node, folder: &Path, materials: &Materials) -> Result<Self> {
        let at_origin = || [0.0; 3].map(Curve::constant);
        let (forms, scale, track, pattern, behaviour, chunks) = table.table(|keys| {
            let forms = [
                keys.read("mesh", |node| mesh_path(node, folder).map(Form::Mesh))?,
                keys.vector("box", SIZE)?.map(Form::Box),
                keys.number("sphere", SIZE)?.map(Form::Sphere),
                keys.read("building", |node| Design::read(node, materials))?
                    .map(Form::Building),
            ];
            let is_building = forms[3].is_some();
            let track = Track {
                object: 0,
                angles: keys
                    .read("rotation", |node| node.keyed_vector(ANGLE))?
                    .unwrap_or_else(at_origin),
                position: keys
                    .read("position", |node| node.keyed_vector(POSITION))?
                    .unwrap_or_else(at_origin),
            };
            Ok((
                forms,
                keys.read("scale", scale)?,
                track,
                keys.read("fracture", pattern)?,
                behaviour(keys, materials, is_building)?,
                keys.read("chunks", chunks)?
                    .unwrap_or(is_building.then(Chunks::default)),
            ))
        })?;
        let (position, rotation) = track.pose(0.0);
        let is_keyed = track
            .position
            .iter()
            .chain(&track.angles)
            .any(|curve| curve.keys.len() > 1);
        let mut object = Self {
            name: name.to_owned(),
            form: only_form(forms, table)?,
            scale: scale.unwrap_or(DVec3::ONE),
            rotation,
            position,
            pattern: pattern.unwrap_or(Pattern::Whole),
            behaviour,
            chunks,
            track: is_keyed.then_some(track),
            table: table.clone(),
        };
        object.reconcile()?;
        Ok(object)
    }

    /// Keys that rule each other out.
    fn reconcile(&mut self) -> Result<()> {
        if self.track.is_some() {
            if self.behaviour.anchor.is_some() && self.table.get("anchor").is_some() {
                return Err(self.place("anchor").error(
                    "an object with a keyed pose cannot be anchored; remove one of the two",
                ));
            }
            (self.behaviour.fixed, self.behaviour.anchor) = (true, None);
        }
        if matches!(
            (&self.form, self.pattern),
            (Form::Building(_), Pattern::Grid { .. })
        ) {
            return Err(self
                .place("fracture")
                .error("a building cannot be cut on a grid; write { pieces = N }"));
        }
        Ok(())
    }

    /// One for each of its parts where it is a building, and otherwise one.
    pub fn materials(&self) -> Vec<u32> {
        match &self.form {
            Form::Building(design) => Role::ALL
                .map(|role| design.material(role, self.behaviour.material))
                .to_vec(),
            _ => vec![self.behaviour.material],
        }
    }

    /// Whether it collides as the triangles of its mesh.
    pub fn is_sheet(&self) -> bool {
        matches!(self.form, Form::Mesh(_)) && self.behaviour.fixed && self.pattern == Pattern::Whole
    }

    /// Where one of its keys was written, or else its table.
    pub fn place(&self, key: &str) -> &Place {
        self.table.place_of(key)
    }

    pub fn pieces_asked_for(&self) -> u64 {
        match self.pattern {
            Pattern::Whole | Pattern::Shells => 1,
            Pattern::Voronoi { pieces } => pieces as u64,
            Pattern::Grid { cells } => cells
                .iter()
                .fold(1, |all, &count| all.saturating_mul(count as u64)),
        }
    }

    /// Where it is an uncut sphere that its scale leaves round.
    pub fn exact_radius(&self) -> Option<f64> {
        let scale = self.scale.abs();
        let round = self.pieces_asked_for() == 1 && scale == DVec3::splat(scale.x);
        match self.form {
            Form::Sphere(radius) if round => Some(radius * scale.x),
            _ => None,
        }
    }
}

fn only_form(forms: [Option<Form>; 4], table: &Node) -> Result<Form> {
    let mut given = forms.into_iter().flatten();
    let fault = match (given.next(), given.next()) {
        (Some(form), None) => return Ok(form),
        (None, _) => "has no shape; give it",
        (Some(_), Some(_)) => "has several shapes; keep only",
    };
    Err(table.place.error(format!(
        "this object {fault} one of mesh = \"FILE\", box = [x, y, z], sphere = RADIUS and building = {{ ... }}"
    )))
}

fn mesh_path(node: &Node, folder: &Path) -> Result<PathBuf> {
    let text = node.text()?;
    // A scene written on Windows should open elsewhere.
    let candidates = [folder.join(text), folder.join(text.replace('\\', "/"))];
    if let Some(path) = candidates.iter().find(|path| path.is_file()) {
        return Ok(path.clone());
    }
    let path = candidates[0].display();
    Err(node.place.error(format!(
        "there is no file {path}; the path counts from the scene file's folder"
    )))
}

/// A negative factor on one axis mirrors the shape.
fn scale(node: &Node) -> Result<DVec3> {
    if !matches!(node.value, Value::List(_)) {
        return node.number(SCALE).map(DVec3::splat);
    }
    let factors = node.triple(|item| match item.number(f64::MIN..=f64::MAX) {
        Ok(factor) if SCALE.contains(&factor.abs()) => Ok(factor),
        _ => Err(item.expected("factors from 1e-9 to 1e9, or their negatives to mirror")),
    });
    factors.map(DVec3::from_array)
}

fn chunks(node: &Node) -> Result<Option<Chunks>> {
    if let Value::Boolean(wanted) = node.value {
        return Ok(wanted.then(Chunks::default));
    }
    node.table(|keys| {
        Ok(Some(Chunks {
            size: keys.number("size", SIZE)?,
            strength: keys
                .number("strength", 1.0..=1e6)?
                .unwrap_or(Chunks::default().strength),
        }))
    })
}

/// With `false`, `--set` can take a fracture away.
fn pattern(table: &Node) -> Result<Pattern> {
    if matches!(table.value, Value::Boolean(false)) {
        return Ok(Pattern::Whole);
    }
    let count = |node: &Node| node.whole(1..=MAX_PIECES);
    let (name, pieces, cells) = table.table(|keys| {
        Ok((
            keys.node("pattern"),
            keys.node("pieces"),
            keys.node("cells"),
        ))
    })?;
    let pattern = match (name.map_or(Ok("voronoi"), Node::text)?, pieces, cells) {
        ("voronoi", Some(pieces), None) => Pattern::Voronoi {
            pieces: count(pieces)?,
        },
        ("grid", None, Some(cells)) => Pattern::Grid {
            cells: cells.triple(count)?,
        },
        ("shells", None, None) => Pattern::Shells,
        ("voronoi" | "grid" | "shells", ..) => {
            return Err(table.place.error(
                "write { pieces = N }, { pattern = \"grid\", cells = [x, y, z] } or { pattern = \"shells\" }",
            ));
        }
        (other, ..) => {
            return Err(name.unwrap_or(table).unknown(
                "pattern",
                other,
                ["voronoi", "grid", "shells"],
            ));
        }
    };
    Ok(pattern)
}

fn behaviour(keys: &mut Keys, materials: &Materials, is_building: bool) -> Result<Behaviour> {
    let material = keys.read("material", |node| materials.named_by(node))?;
    let spin = keys.vector("spin", -1e7..=1e7)?.unwrap_or_default();
    Ok(Behaviour {
        material: material.unwrap_or(if is_building {
            materials.built_in(building::FRAME)
        } else {
            materials.default_index()
        }),
        fixed: keys.read("fixed", Node::boolean)?.unwrap_or(false),
        bonded: keys.read("bonds", Node::boolean)?.unwrap_or(true),
        anchor: keys
            .read("anchor", anchor)?
            .unwrap_or(is_building.then_some(Anchor::Ground)),
        velocity: keys.vector("velocity", -1e4..=1e4)?.unwrap_or_default(),
        spin: spin.map(f64::to_radians),
    })
}

/// `false` gives none, so that `--set` can take an anchor away.
fn anchor(node: &Node) -> Result<Option<Anchor>> {
    match &node.value {
        Value::Boolean(false) => Ok(None),
        Value::Text(text) if text == "ground" => Ok(Some(Anchor::Ground)),
        Value::Text(text) => Err(node.unknown("anchor", text, ["ground", ANCHOR_BOX])),
        Value::Table(_) => corners(node).map(|region| Some(Anchor::Box(region))),
        _ => Err(node.expected(&format!("\"ground\" or {ANCHOR_BOX}"))),
    }
}

const ANCHOR_BOX: &str = "{ min = [x, y, z], max = [x, y, z] }";

pub fn corners(node: &Node) -> Result<Bounds> {
    // Only compared with, so a side may be as far out as anyone likes.
    let corner = |keys: &mut Keys, key| keys.vector(key, -1e30..=1e30);
    match node.table(|keys| Ok((corner(keys, "min")?, corner(keys, "max")?)))? {
        (Some(min), Some(max)) if min.cmple(max).all() => Ok(Bounds { min, max }),
        (Some(_), Some(_)) => Err(node
            .place
            .error("min exceeds max on an axis; swap those numbers")),
        _ => Err(node.place.error(format!("give both corners: {ANCHOR_BOX}"))),
    }
}
