//! The `[object.NAME]` tables.

use glam::{DAffine3, DQuat, DVec3};

use super::{
    ANGLE, POSITION, SIZE,
    animation::Release,
    bonds::{GAP, USUAL_GAP},
    document::{Node, Place, Value},
    files::SceneFiles,
    form::Form,
    intake::{self, Intake},
    materials::Materials,
    recipe::Placing,
    region::{CORNERS, corners},
    scatter::Spot,
    values::{Keys, Range},
    varying::still,
};
use crate::{
    base::{curve::Curve, error::Result},
    fracture::{Kind, Pattern, Recipe},
    model::{Anchor, Behaviour, Track, euler_degrees},
    procedural::rig::{Chunks, Flex},
};

const SCALE: Range = 1e-9..=1e9;

#[derive(Debug)]
pub struct Object {
    pub name: String,
    pub form: Form,
    pub scale: DVec3,
    /// Its units, up axis and scale together.
    pub from_file: DAffine3,
    pub rotation: DQuat,
    pub position: DVec3,
    pub recipe: Recipe,
    pub intake: Intake,
    pub behaviour: Behaviour,
    pub chunks: Option<Chunks>,
    /// Where its pose is keyed.
    pub track: Option<Track>,
    /// Whether its parts follow the animation in its file.
    pub is_animated: bool,
    pub release: Option<Release>,
    pub flex: Option<Flex>,
    /// The name of the object that it is anchored to, and the widest gap between the two.
    pub host: Option<(Node, f64)>,
    /// Its table, for faults that show only once it is built.
    table: Node,
}

impl Object {
    /// Paths are relative to `folder`. `given` is a shape from outside the table.
    pub fn read(
        name: &str,
        table: &Node,
        given: Option<Form>,
        spot: Spot,
        files: &SceneFiles,
        materials: &Materials,
    ) -> Result<Self> {
        let (mut object, forms) = table.table(|keys| {
            let forms = Form::read_all(keys, table, files, materials)?;
            let is_building = matches!(forms[..], [Form::Building(_)]);
            let usual = forms.first().map_or(materials.default_index(), |form| {
                form.usual_material(materials)
            });
            // It has been dealt with, but a misspelling should find it.
            keys.node("scatter");
            let ((position, rotation), track) = pose(keys, table, spot)?;
            let scale = keys.read("scale", scale)?.unwrap_or(DVec3::ONE) * spot.scale;
            let placing = Placing {
                to_world: DAffine3::from_rotation_translation(rotation, position),
                from_file: DAffine3::from_scale(scale) * intake::conversion(keys)?,
                files,
            };
            let intake = Intake::read(keys, &placing, materials)?;
            let is_framed = is_building || intake.interior.is_some();
            let object = Self {
                name: name.to_owned(),
                form: Form::Sphere(0.0),
                scale,
                from_file: placing.from_file,
                rotation,
                position,
                recipe: (keys.read("fracture", |node| placing.recipe(node))?)
                    .unwrap_or(Recipe::of(Kind::Whole, 1)),
                intake,
                behaviour: behaviour(keys, materials, usual, is_building, spot.turn)?,
                chunks: keys
                    .read("chunks", chunks)?
                    .unwrap_or(is_framed.then(Chunks::default)),
                track,
                is_animated: keys.read("animation", Node::boolean)?.unwrap_or(false),
                release: keys.read("release", Release::read)?.flatten(),
                flex: keys.read("flex", flex)?.flatten(),
                host: table
                    .get("anchor")
                    .filter(|node| node.get("object").is_some())
                    .map(host)
                    .transpose()?,
                table: table.clone(),
            };
            Ok((object, forms))
        })?;
        // Only now, so that a misspelt shape is reported as an unknown key.
        object.form = Form::only(given.into_iter().chain(forms), table)?;
        object.reconcile()?;
        Ok(object)
    }

    /// Keys that rule each other out.
    fn reconcile(&mut self) -> Result<()> {
        if self.is_animated && (self.track.is_some() || !matches!(self.form, Form::Mesh(_))) {
            return Err(self.place("animation").error(
                "this takes the animation in the object's own glTF `mesh`, in place of keys; an [animation.NAME] table can take it from any file",
            ));
        }
        if self.track.is_some() || self.is_animated {
            if (self.behaviour.anchor.is_some() || self.host.is_some())
                && self.table.get("anchor").is_some()
            {
                return Err(self.place("anchor").error(
                    "an object with a keyed pose cannot be anchored; remove one of the two",
                ));
            }
            (self.behaviour.fixed, self.behaviour.anchor) = (self.release.is_none(), None);
        } else if self.behaviour.fixed && self.release.is_some() {
            return Err(self
                .place("release")
                .error("this holds the object until then by itself; remove `fixed`"));
        }
        if self.is_animated && self.recipe.kind == Kind::Whole {
            self.recipe.kind = Kind::Parts;
        }
        let is_plain = matches!(
            self.recipe.plain(),
            Some(Pattern::Whole | Pattern::Shells | Pattern::Voronoi { .. })
        );
        if matches!(self.form, Form::Building(_)) && !is_plain {
            return Err(self.place("fracture").error(
                "a building cannot be cut on a grid or by another pattern; write { pieces = N }",
            ));
        }
        let unused: &[&str] = match self.form {
            Form::Mesh(_) if !self.is_sheet() => &[],
            Form::Mesh(_) => &["hollow", "interior", "rule", "remesh"],
            Form::Rig(_) => &[
                "fracture", "chunks", "bonds", "anchor", "flex", "rule", "hollow", "interior",
                "remesh", "detail",
            ],
            Form::Building(_) => &["units", "up", "rule", "hollow", "interior", "remesh"],
            _ => &["units", "up", "rule"],
        };
        match unused.iter().find(|key| self.table.get(key).is_some()) {
            Some(key) if matches!(self.form, Form::Rig(_)) => Err(self
                .place(key)
                .error("a rig has its own pieces and holds; remove this")),
            Some(key) => Err(self
                .place(key)
                .error("this needs a `mesh` that is cut or can move; remove it")),
            None => Ok(()),
        }
    }

    /// All that it may be made of.
    pub fn materials(&self) -> Vec<u32> {
        let of_rules = self.intake.rules.iter().filter_map(|rule| rule.material);
        match &self.form {
            Form::Building(design) => design
                .roles()
                .iter()
                .map(|&role| design.material(role, self.behaviour.material))
                .collect(),
            _ => of_rules
                .chain(self.intake.interior.map(|interior| interior.1))
                .chain([self.behaviour.material])
                .collect(),
        }
    }

    /// From the coordinates of its file to the world at frame 0.
    pub fn placement(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.rotation, self.position) * self.from_file
    }

    /// Whether its shape is more than one solid with one recipe.
    pub fn is_assembled(&self) -> bool {
        !self.intake.rules.is_empty()
            || self.intake.interior.is_some()
            || self.recipe.kind == Kind::Parts
    }

    /// Whether it collides as the triangles of its mesh.
    pub fn is_sheet(&self) -> bool {
        matches!(self.form, Form::Mesh(_))
            && self.behaviour.fixed
            && self.recipe.kind == Kind::Whole
            && !self.is_assembled()
    }

    /// Where one of its keys was written, or else its table.
    pub fn place(&self, key: &str) -> &Place {
        self.table.place_of(key)
    }

    pub fn pieces_asked_for(&self) -> u64 {
        let of_rules = self
            .intake
            .rules
            .iter()
            .filter_map(|rule| rule.recipe.as_ref());
        (of_rules.chain([&self.recipe]).map(Recipe::pieces_asked_for)).fold(0, u64::saturating_add)
    }

    /// Where it is an uncut sphere that its scale leaves round.
    pub fn exact_radius(&self) -> Option<f64> {
        let scale = self.scale.abs();
        let is_whole = self.recipe.plain().is_some()
            && self.intake.mending.hollow.is_none()
            && !self.is_assembled();
        let round = is_whole && self.pieces_asked_for() == 1 && scale == DVec3::splat(scale.x);
        match self.form {
            Form::Sphere(radius) if round => Some(radius * scale.x),
            _ => None,
        }
    }
}

/// At frame 0, and its track where it is keyed.
fn pose(keys: &mut Keys, table: &Node, spot: Spot) -> Result<((DVec3, DQuat), Option<Track>)> {
    let mut curves = |key, range| {
        keys.read(key, |node| node.keyed_vector(range))
            .map(|curves| curves.unwrap_or(still(DVec3::ZERO)))
    };
    let (position, angles) = (curves("position", POSITION)?, curves("rotation", ANGLE)?);
    let first = (
        Curve::vector(&position, 0.0),
        euler_degrees(Curve::vector(&angles, 0.0)),
    );
    let is_keyed = position
        .iter()
        .chain(&angles)
        .any(|curve| curve.keys.len() > 1);
    if spot == Spot::HERE {
        Ok((first, is_keyed.then_some(Track::Keys { position, angles })))
    } else if is_keyed {
        Err(table.place_of("position").error("a scattered object cannot have a keyed pose; key its copies with an [animation.NAME] table"))
    } else {
        Ok((spot.carry(first), None))
    }
}

fn host(node: &Node) -> Result<(Node, f64)> {
    node.table(|keys| {
        let name = keys.node("object").unwrap_or(node);
        name.text()?;
        Ok((
            name.clone(),
            keys.number("distance", GAP)?.unwrap_or(USUAL_GAP),
        ))
    })
}

fn flex(node: &Node) -> Result<Option<Flex>> {
    node.optional_table(|keys| {
        Ok(Flex {
            height: keys.number("height", SIZE)?,
            period: keys.number("period", 0.05..=100.0)?,
            damping: keys.number("damping", 0.0..=10.0)?,
            drift: keys.number("drift", 1e-4..=1.0)?,
        })
    })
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
    node.optional_table(|keys| {
        Ok(Chunks {
            size: keys.number("size", SIZE)?,
            strength: keys
                .number("strength", 1.0..=1e6)?
                .unwrap_or(Chunks::default().strength),
        })
    })
}

fn behaviour(
    keys: &mut Keys,
    materials: &Materials,
    usual: u32,
    is_building: bool,
    turn: DQuat,
) -> Result<Behaviour> {
    let material = keys.read("material", |node| materials.named_by(node))?;
    let spin = keys.vector("spin", -1e7..=1e7)?.unwrap_or_default();
    Ok(Behaviour {
        material: material.unwrap_or(usual),
        fixed: keys.read("fixed", Node::boolean)?.unwrap_or(false),
        bonded: keys.read("bonds", Node::boolean)?.unwrap_or(true),
        anchor: keys
            .read("anchor", anchor)?
            .unwrap_or(is_building.then_some(Anchor::Ground)),
        velocity: turn * keys.vector("velocity", -1e4..=1e4)?.unwrap_or_default(),
        spin: turn * spin.map(f64::to_radians),
    })
}

/// `false` gives none, so that `--set` can take an anchor away.
fn anchor(node: &Node) -> Result<Option<Anchor>> {
    match &node.value {
        Value::Boolean(false) => Ok(None),
        Value::Text(text) if text == "ground" => Ok(Some(Anchor::Ground)),
        Value::Text(text) => Err(node.unknown("anchor", text, ["ground", CORNERS])),
        Value::Table(_) if node.get("object").is_some() => Ok(None),
        Value::Table(_) => corners(node).map(|region| Some(Anchor::Box(region))),
        _ => Err(node.expected(&format!("\"ground\" or {CORNERS}"))),
    }
}
