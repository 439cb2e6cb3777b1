//! The `[object.NAME]` tables.

use glam::{DAffine3, DQuat, DVec3};

use super::{
    animation::Release,
    bars::BarsTable,
    data,
    data::limits::SCALE,
    document::{Node, Place},
    files::SceneFiles,
    fracture_settings::ObjectSpace,
    keyframes::curves,
    materials::Materials,
    mesh_options::{MeshOptions, file_conversion},
    region::box_between,
    scatter::{CopyTransform, Instance},
    shape::ObjectShape,
    values::Reference,
};
use crate::{
    base::{curve::Curve, error::Result},
    fracture::{FractureSettings, Kind, Pattern},
    model::{Anchor, Behaviour, Track, euler_degrees},
    procedural::rig::{Chunks, Flex},
};

/// The default budget of `shatter`: so many fragments for each piece, within this range.
const FRAGMENTS_PER_PIECE: usize = 2;
const DEFAULT_FRAGMENTS: [usize; 2] = [500, 20_000];

#[derive(Debug)]
pub struct Object {
    pub name: String,
    pub shape: ObjectShape,
    pub scale: DVec3,
    /// The transform from the file's coordinates: units, up axis and scale together.
    pub from_file: DAffine3,
    pub rotation: DQuat,
    pub position: DVec3,
    pub fracture: FractureSettings,
    /// The most pieces that shattering may add.
    pub fragment_budget: usize,
    pub bars: Option<BarsTable>,
    pub mesh_options: MeshOptions,
    pub behaviour: Behaviour,
    pub chunks: Option<Chunks>,
    /// The object's track, if its pose is keyed.
    pub track: Option<Track>,
    /// Whether the object's parts follow the animation in its file.
    pub is_animated: bool,
    pub clip: Option<Reference>,
    /// Whether the object does nothing but follow that animation, so that it may deform.
    pub may_deform: bool,
    pub release: Option<Release>,
    pub flex: Option<Flex>,
    /// The object that this one is anchored to, and the widest gap between the two in metres.
    pub host: Option<(Reference, f64)>,
    /// The object's table, to blame for faults that show only once it is built.
    table: Node,
}

impl Object {
    /// `given` is a shape from outside the table.
    pub fn read(
        instance: Instance<data::Object>,
        given: Option<ObjectShape>,
        files: &SceneFiles,
        materials: &Materials,
    ) -> Result<Self> {
        let Instance {
            name,
            transform,
            keys,
            table,
        } = instance;
        let shapes = ObjectShape::read_all(keys, table, files, materials)?;
        let shape = ObjectShape::only(given.into_iter().chain(shapes), table)?;
        let ((position, rotation), track) = pose(keys, table, transform)?;
        let scale = scale(&keys.scale, table.at("scale"))? * transform.scale;
        let space = ObjectSpace {
            to_world: DAffine3::from_rotation_translation(rotation, position),
            from_file: DAffine3::from_scale(scale) * file_conversion(keys, &shape, table)?,
            files,
        };
        let mesh_options = MeshOptions::read(keys, table, &space, materials)?;
        let is_framed =
            matches!(shape, ObjectShape::Building(_)) || mesh_options.interior.is_some();
        let chunks = keys
            .chunks
            .as_ref()
            .unwrap_or(&data::Toggle::Flag(is_framed))
            .enabled();
        let flex = keys.flex.as_ref().and_then(data::Toggle::enabled);
        let mut object = Self {
            name: name.to_owned(),
            scale,
            from_file: space.from_file,
            rotation,
            position,
            fracture: match &keys.fracture {
                Some(keys) => space.fracture_settings(keys, table.at("fracture"))?,
                None => FractureSettings::of(Kind::Whole, 1),
            },
            fragment_budget: 0,
            bars: None,
            mesh_options,
            behaviour: behaviour(keys, table, &shape, materials, transform.rotation)?,
            shape,
            chunks: chunks.map(|keys| Chunks {
                size: keys.size,
                strength: keys.strength,
            }),
            track,
            is_animated: keys.animation,
            clip: Reference::optional(&keys.clip, table.at("clip")),
            may_deform: false,
            release: Release::read(&keys.release, table.at("release"), files)?,
            flex: flex.map(|keys| Flex {
                height: keys.height,
                period: keys.period,
                damping: keys.damping,
                drift: keys.drift,
            }),
            host: match &keys.anchor {
                Some(data::Anchor::Object(host)) => Some((
                    Reference::new(&host.object, table.at("anchor").at("object")),
                    host.distance,
                )),
                _ => None,
            },
            table: table.clone(),
        };
        object.reconcile()?;
        object.fragment_budget = object.fragment_budget(&keys.shatter)?;
        let may_break = object.fracture.kind != Kind::Whole
            || object.is_assembled()
            || object.fragment_budget > 0;
        let has_bars = may_break
            && !is_framed
            && object.behaviour.bonded
            && object.mesh_options.render_mesh.is_none();
        object.bars = BarsTable::read(&keys.bars, table.at("bars"), has_bars, files)?;
        Ok(object)
    }

    /// Refuses keys that rule each other out, and applies what one key implies for another.
    fn reconcile(&mut self) -> Result<()> {
        if self.is_animated && (self.track.is_some() || !matches!(self.shape, ObjectShape::Mesh(_)))
        {
            return Err(self.place("animation").error(
                "this takes the animation in the object's own `mesh`, in place of keys; an [animation.NAME] table can take it from any file",
            ));
        }
        if self.track.is_some() || self.is_animated {
            if (self.behaviour.anchor.is_some() || self.host.is_some()) && self.table.has("anchor")
            {
                return Err(self.place("anchor").error(
                    "an object with a keyed pose cannot be anchored; remove one of the two",
                ));
            }
            (self.behaviour.is_static, self.behaviour.anchor) = (self.release.is_none(), None);
        } else if self.behaviour.is_static && self.release.is_some() {
            return Err(self
                .place("release")
                .error("this holds the object until then by itself; remove `fixed`"));
        }
        if self.clip.is_some() && !self.is_animated {
            return Err(self
                .place("clip")
                .error("this needs `animation = true`; add that, or remove this"));
        }
        self.may_deform = self.is_animated && self.is_sheet();
        if self.is_animated && self.fracture.kind == Kind::Whole {
            self.fracture.kind = Kind::Parts;
        }
        let is_plain = matches!(
            self.fracture.plain(),
            Some(Pattern::Whole | Pattern::Shells | Pattern::Voronoi { .. })
        );
        if matches!(self.shape, ObjectShape::Building(_)) && !is_plain {
            return Err(self.place("fracture").error(
                "a building cannot be cut on a grid or by another pattern; write { pieces = N }",
            ));
        }
        let unused: &[&str] = match self.shape {
            ObjectShape::Mesh(_) if !self.is_sheet() => &[],
            ObjectShape::Mesh(_) => &["hollow", "interior", "rule", "remesh"],
            ObjectShape::Rig(_) => &[
                "fracture", "chunks", "bonds", "anchor", "flex", "rule", "hollow", "interior",
                "remesh", "detail", "bars",
            ],
            ObjectShape::Building(_) => &["units", "up", "rule", "hollow", "interior", "remesh"],
            _ => &["units", "up", "rule"],
        };
        match unused.iter().find(|key| self.table.has(key)) {
            Some(key) if matches!(self.shape, ObjectShape::Rig(_)) => Err(self
                .place(key)
                .error("a rig has its own pieces and holds; remove this")),
            Some(key) => Err(self
                .place(key)
                .error("this needs a `mesh` that is cut or can move; remove it")),
            None => Ok(()),
        }
    }

    fn fragment_budget(&self, keys: &Option<data::Toggle<data::Shatter>>) -> Result<usize> {
        let obstacle = match self.shape {
            ObjectShape::Rig(_) => Some("a rig has its own pieces"),
            _ if self.behaviour.is_static => {
                Some("an object that is fixed, or keyed and never released, cannot break")
            }
            _ if self.mesh_options.render_mesh.is_some() => {
                Some("a `render_mesh` cannot be cut during a bake")
            }
            _ => None,
        };
        let by_default = matches!(self.shape, ObjectShape::Building(_)) && obstacle.is_none();
        let Some(keys) = keys
            .as_ref()
            .unwrap_or(&data::Toggle::Flag(by_default))
            .enabled()
        else {
            return Ok(0);
        };
        if let Some(obstacle) = obstacle {
            return Err(self
                .place("shatter")
                .error(format!("{obstacle}; remove this")));
        }
        let [least, most] = DEFAULT_FRAGMENTS;
        let default = (FRAGMENTS_PER_PIECE * self.pieces_asked_for() as usize).clamp(least, most);
        Ok(keys.pieces.unwrap_or(default))
    }

    /// Whether the scene says how many pieces `shatter` may add.
    pub fn is_budget_given(&self) -> bool {
        self.table.at("shatter").has("pieces")
    }

    /// All materials that the object may be made of.
    pub fn materials(&self) -> Vec<u32> {
        let of_rules = self
            .mesh_options
            .rules
            .iter()
            .filter_map(|rule| rule.material);
        match &self.shape {
            ObjectShape::Building(design) => design
                .roles()
                .iter()
                .map(|&role| design.material(role, self.behaviour.material))
                .collect(),
            _ => of_rules
                .chain(self.mesh_options.interior.map(|interior| interior.1))
                .chain([self.behaviour.material])
                .collect(),
        }
    }

    /// The transform from the coordinates of the object's file to the world at frame 0.
    pub fn placement(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.rotation, self.position) * self.from_file
    }

    pub fn comes_from(&self, path: &std::path::Path) -> bool {
        matches!(&self.shape, ObjectShape::Mesh(own) if own == path)
    }

    /// Whether the object is more than one solid with one fracture.
    pub fn is_assembled(&self) -> bool {
        !self.mesh_options.rules.is_empty()
            || self.mesh_options.interior.is_some()
            || self.fracture.kind == Kind::Parts
    }

    /// Whether the object collides as the triangles of its mesh.
    pub fn is_sheet(&self) -> bool {
        matches!(self.shape, ObjectShape::Mesh(_))
            && self.behaviour.is_static
            && self.fracture.kind == Kind::Whole
            && !self.is_assembled()
    }

    /// The place where one of the object's keys was written, or else that of its table.
    pub fn place(&self, key: &str) -> &Place {
        self.table.place_of(key)
    }

    pub fn pieces_asked_for(&self) -> u64 {
        let of_rules = self
            .mesh_options
            .rules
            .iter()
            .filter_map(|rule| rule.fracture.as_ref());
        (of_rules
            .chain([&self.fracture])
            .map(FractureSettings::pieces_asked_for))
        .fold(0, u64::saturating_add)
    }

    /// The radius, if the object is an uncut sphere that its scale leaves round.
    pub fn exact_radius(&self) -> Option<f64> {
        let scale = self.scale.abs();
        let is_whole = self.fracture.plain().is_some()
            && self.mesh_options.repair.hollow.is_none()
            && !self.is_assembled();
        let round = is_whole && self.pieces_asked_for() == 1 && scale == DVec3::splat(scale.x);
        match self.shape {
            ObjectShape::Sphere(radius) if round => Some(radius * scale.x),
            _ => None,
        }
    }
}

/// The object's pose at frame 0, and its track if the pose is keyed.
fn pose(
    keys: &data::Object,
    table: &Node,
    transform: CopyTransform,
) -> Result<((DVec3, DQuat), Option<Track>)> {
    let position = curves(&keys.position, table.at("position"))?;
    let angles = curves(&keys.rotation, table.at("rotation"))?;
    let first = (
        Curve::vector(&position, 0.0),
        euler_degrees(Curve::vector(&angles, 0.0)),
    );
    let is_keyed = position
        .iter()
        .chain(&angles)
        .any(|curve| curve.keys.len() > 1);
    if transform == CopyTransform::IDENTITY {
        Ok((first, is_keyed.then_some(Track::Keys { position, angles })))
    } else if is_keyed {
        Err(table.place_of("position").error("a scattered object cannot have a keyed pose; key its copies with an [animation.NAME] table"))
    } else {
        Ok((transform.apply(first), None))
    }
}

/// A negative factor on one axis mirrors the shape.
fn scale(value: &data::Scale, node: &Node) -> Result<DVec3> {
    match *value {
        data::Scale::Uniform(factor) => Ok(DVec3::splat(factor)),
        data::Scale::PerAxis(factors) => match factors
            .iter()
            .position(|factor| !SCALE.contains(&factor.abs()))
        {
            Some(axis) => Err(node
                .item(axis)
                .expected("factors from 1e-9 to 1e9, or their negatives to mirror")),
            None => Ok(factors.into()),
        },
    }
}

/// `heading` is the rotation of a scattered copy, which its velocities follow.
fn behaviour(
    keys: &data::Object,
    table: &Node,
    shape: &ObjectShape,
    materials: &Materials,
    heading: DQuat,
) -> Result<Behaviour> {
    let material = materials.find_optional(&keys.material, table.at("material"))?;
    Ok(Behaviour {
        material: material.unwrap_or_else(|| shape.default_material(materials)),
        is_static: keys.fixed,
        bonded: keys.bonds.unwrap_or(data::Object::DEFAULT_BONDS),
        anchor: match &keys.anchor {
            None => matches!(shape, ObjectShape::Building(_)).then_some(Anchor::Ground),
            Some(data::Anchor::Named(data::AnchorName::Ground)) => Some(Anchor::Ground),
            Some(data::Anchor::Box(corners)) => {
                Some(Anchor::Box(box_between(corners, table.at("anchor"))?))
            }
            Some(data::Anchor::Off(_) | data::Anchor::Object(_)) => None,
        },
        velocity: heading * DVec3::from(keys.velocity.unwrap_or(data::Object::DEFAULT_VELOCITY)),
        angular_velocity: heading * DVec3::from(keys.spin).map(f64::to_radians),
    })
}
