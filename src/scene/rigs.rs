//! An object's `vehicle`, `tree` and `pole`, and their way into a model.

use std::path::PathBuf;

use glam::{DAffine3, DQuat, DVec3};

use super::{
    Built, Scene,
    cut::{Cut, Geometry, Sources},
    document::{Node, Value},
    object::Object,
    values::{Keys, Range},
};
use crate::{
    cache::{JointGroup, Lattice, ShotJoint},
    curve::Curve,
    error::Result,
    math::Random,
    mesh::Probe,
    model::{Joint, JointKind, PieceId},
    rig::{Drive, Habit, Kit, Make, Tree, Vehicle, forward_of},
};

const LENGTH: Range = 0.01..=1000.0;
const AMOUNT: Range = 1e-3..=1e12;
/// In metres: how far from its foot a tree finds what it is rooted in.
const ROOT_REACH: f64 = 0.3;

#[derive(Debug, PartialEq)]
pub struct Rig {
    pub plan: Plan,
    /// The user's own mesh.
    pub model: Option<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    Vehicle(Box<Vehicle>),
    Tree(Tree),
}

impl Plan {
    /// Those of `vehicle`, `tree` and `pole` that an object's table has.
    pub fn read(keys: &mut Keys, table: &Node) -> Result<[Option<Self>; 3]> {
        Ok([
            keys.read("vehicle", |node| {
                vehicle(node, table).map(|vehicle| Self::Vehicle(vehicle.into()))
            })?,
            keys.read("tree", |node| tree(node, Habit::Tree).map(Self::Tree))?,
            keys.read("pole", |node| tree(node, Habit::Pole).map(Self::Tree))?,
        ])
    }

    pub fn key(&self) -> &'static str {
        match self {
            Self::Vehicle(_) => "vehicle",
            Self::Tree(tree) if tree.habit == Habit::Tree => "tree",
            Self::Tree(_) => "pole",
        }
    }
}

fn colour(keys: &mut Keys) -> Result<Option<[f32; 3]>> {
    Ok(keys
        .vector("colour", 0.0..=1.0)?
        .map(|colour| colour.as_vec3().into()))
}

fn vehicle(node: &Node, object: &Node) -> Result<Vehicle> {
    let makes = [
        ("car", Make::Car),
        ("van", Make::Van),
        ("truck", Make::Truck),
        ("bus", Make::Bus),
    ];
    let make = if matches!(node.value, Value::Text(_)) {
        Some(node)
    } else {
        node.get("type")
    };
    let mut vehicle =
        Vehicle::preset(make.map_or(Ok(Make::Car), |node| node.choice("type of vehicle", &makes))?);
    if node.get("speed").or(object.get("velocity")).is_some() {
        vehicle.brake = Curve::constant(0.0);
    }
    if matches!(node.value, Value::Text(_) | Value::Boolean(true)) {
        return Ok(vehicle);
    }
    let (unused, advice) = match object.get("mesh") {
        Some(_) => (
            &[
                "length",
                "height",
                "width",
                "wheelbase",
                "wheel_radius",
                "colour",
            ][..],
            "the `mesh` decides this; remove it, and use `scale` for another size",
        ),
        None => (
            &["wheels", "panels", "forward"][..],
            "this describes a model; give the object a `mesh`",
        ),
    };
    if let Some(key) = unused.iter().find_map(|key| node.get(key)) {
        return Err(key.place.error(advice));
    }
    node.table(|keys| {
        read_build(keys, &mut vehicle).and_then(|()| read_driving(keys, &mut vehicle))
    })?;
    let (size, across) = (vehicle.size, 2.0 * vehicle.wheel_radius);
    if across >= size.y.min(size.z).min(vehicle.wheelbase) || vehicle.wheelbase > size.x {
        return Err(node.place.error("its wheels do not fit it; give it a smaller `wheel_radius`, or a `wheelbase` within its `length`"));
    }
    Ok(vehicle)
}

fn read_build(keys: &mut Keys, vehicle: &mut Vehicle) -> Result<()> {
    keys.node("type");
    let usual = vehicle.size;
    for (axis, key) in ["length", "height", "width"].into_iter().enumerate() {
        vehicle.size[axis] = keys.number(key, LENGTH)?.unwrap_or(usual[axis]);
    }
    let factors = vehicle.size / usual;
    vehicle.wheelbase *= factors.x;
    vehicle.wheel_radius *= factors.min_element();
    vehicle.travel *= factors.min_element();
    vehicle.mass *= factors.element_product();
    for (key, range, value) in [
        ("wheelbase", LENGTH, &mut vehicle.wheelbase),
        ("wheel_radius", 1e-3..=100.0, &mut vehicle.wheel_radius),
        ("mass", AMOUNT, &mut vehicle.mass),
        ("travel", 0.0..=10.0, &mut vehicle.travel),
        ("grip", 0.0..=100.0, &mut vehicle.grip),
        ("strength", 1e-3..=1e9, &mut vehicle.strength),
    ] {
        *value = keys.number(key, range)?.unwrap_or(*value);
    }
    vehicle.wheel_mass = keys.number("wheel_mass", AMOUNT)?;
    vehicle.stiffness = keys.number("stiffness", AMOUNT)?;
    vehicle.damping = keys.number("damping", 0.0..=1e12)?;
    vehicle.settled = keys.read("settled", Node::boolean)?.unwrap_or(true);
    vehicle.colour = colour(keys)?;
    let names = |node: &Node| match &node.value {
        Value::List(none) if none.is_empty() => Ok(Vec::new()),
        _ => Ok(node
            .texts("a list of parts' names")?
            .into_iter()
            .map(|name| name.0.to_owned())
            .collect()),
    };
    (vehicle.wheels, vehicle.panels) = (keys.read("wheels", names)?, keys.read("panels", names)?);
    let axes = [
        ("x", DVec3::X),
        ("-x", DVec3::NEG_X),
        ("y", DVec3::Y),
        ("-y", DVec3::NEG_Y),
        ("z", DVec3::Z),
        ("-z", DVec3::NEG_Z),
    ];
    vehicle.forward = keys.read("forward", |node| node.choice("axis", &axes))?;
    Ok(())
}

fn read_driving(keys: &mut Keys, vehicle: &mut Vehicle) -> Result<()> {
    let drives = [
        ("all", Drive::All),
        ("front", Drive::Front),
        ("rear", Drive::Rear),
    ];
    vehicle.drive = keys
        .read("drive", |node| node.choice("drive", &drives))?
        .unwrap_or(vehicle.drive);
    vehicle.speed = keys.read("speed", |node| node.keyed(-200.0..=200.0))?;
    vehicle.acceleration = keys
        .number("acceleration", 0.0..=1e3)?
        .unwrap_or(vehicle.acceleration);
    for (key, range, curve) in [
        ("steering", -60.0..=60.0, &mut vehicle.steering),
        ("brake", 0.0..=1.0, &mut vehicle.brake),
    ] {
        keys.read(key, |node| node.keyed(range).map(|keyed| *curve = keyed))?;
    }
    Ok(())
}

fn tree(node: &Node, habit: Habit) -> Result<Tree> {
    let is_tree = habit == Habit::Tree;
    let none = Node {
        value: Value::Table(Default::default()),
        ..node.clone()
    };
    let table = if matches!(node.value, Value::Boolean(true)) {
        &none
    } else {
        node
    };
    table.table(|keys| {
        let has_lamp = !is_tree && keys.read("lamp", Node::boolean)?.unwrap_or(false);
        let (clear, branches) = match is_tree {
            true => (
                keys.number("clear", 0.05..=0.9)?,
                keys.read("branches", |node| node.whole(0..=40))?,
            ),
            false => (None, None),
        };
        Ok(Tree {
            habit: if has_lamp { Habit::LampPost } else { habit },
            height: keys.number("height", LENGTH)?,
            width: keys.number(if is_tree { "width" } else { "arm" }, LENGTH)?,
            radius: keys.number("radius", 1e-4..=100.0)?,
            clear,
            segments: keys
                .read("segments", |node| node.whole(1..=16))?
                .unwrap_or(if is_tree { 6 } else { 4 }),
            branches: branches.unwrap_or(9),
            period: keys.number("period", 0.1..=100.0)?,
            damping: keys.number("damping", 0.0..=2.0)?.unwrap_or(if is_tree {
                0.12
            } else {
                0.05
            }),
            strength: keys.number("strength", 1e-3..=1e9)?.unwrap_or(1.0),
            colour: colour(keys)?,
        })
    })
}

impl Scene {
    pub(super) fn rig(
        &self,
        object: &Object,
        rig: &Rig,
        sources: &Sources,
        random: Random,
    ) -> Result<Cut> {
        let blame = |cause| object.place(rig.plan.key()).blame(cause);
        let model = rig
            .model
            .as_ref()
            .map(|path| sources[path.as_path()].mesh.clone());
        let transformed = |mut mesh: crate::mesh::soup::Mesh, transform: DAffine3| {
            mesh.transform_from(0, 0, &transform);
            mesh
        };
        let mut turn = DQuat::IDENTITY;
        let (mut kit, mesh) = match &rig.plan {
            Plan::Vehicle(vehicle) => {
                let is_own = model.is_some();
                let mesh = transformed(
                    model.unwrap_or_else(|| vehicle.bodywork(random)),
                    object.from_file,
                );
                let forward = vehicle.forward.map(|axis| object.from_file.matrix3 * axis);
                let forward = forward.unwrap_or(if is_own { forward_of(&mesh) } else { DVec3::X });
                if forward.y != 0.0 {
                    return Err(object.place("vehicle").error(
                        "`forward` is the axis that points up; choose another, or set `up`",
                    ));
                }
                turn = DQuat::from_rotation_y(forward.z.atan2(forward.x));
                let mut mesh = transformed(mesh, DAffine3::from_quat(turn));
                (
                    vehicle
                        .rig(&mut mesh, self.gravity.length())
                        .map_err(blame)?,
                    mesh,
                )
            }
            Plan::Tree(tree) => {
                let density = self.materials[object.behaviour.material as usize].1.density;
                let (model, gravity) = (
                    model.map(|mesh| transformed(mesh, object.from_file)),
                    object.rotation.inverse() * self.gravity,
                );
                tree.rig(model, &object.from_file, density, gravity, random)
                    .map_err(blame)?
            }
        };
        kit.place(object.rotation, object.position);
        let placement =
            DAffine3::from_rotation_translation(object.rotation * turn, object.position)
                * object.from_file;
        Ok(object.plain_cut(Geometry::Kit(kit.into(), placement), &mesh))
    }
}

impl Built {
    /// After the scene's own joints. A rig's are named `OBJECT.rig/INDEX`.
    pub(super) fn join_rigs(&mut self) {
        let Self {
            model, shot, kits, ..
        } = self;
        for (object, kit) in kits {
            let Some((_, first)) = kit.joints.first() else {
                continue;
            };
            let (group, name) = (
                shot.header.joints.len() as u32,
                &shot.header.objects[*object as usize],
            );
            shot.header.joints.push(JointGroup {
                name: format!("{name}.rig"),
                kind: first.kind.name().into(),
            });
            for (index, (joint, set)) in (0..).zip(kit.joints.drain(..)) {
                shot.joints.push(ShotJoint {
                    group,
                    index,
                    piece: joint.piece,
                    other: joint.base,
                    anchors: joint.anchors,
                });
                model.joints.push(Joint {
                    set: model.joint_sets.len() as u32,
                    ..joint
                });
                model.joint_sets.push(set);
            }
            let (first_piece, segments) = (
                model.pieces_of(*object).start,
                std::mem::take(&mut kit.segments),
            );
            shot.header
                .staging
                .lattices
                .extend((!segments.is_empty()).then_some(Lattice {
                    first_piece,
                    segments,
                }));
        }
    }

    /// A rig goes whole to the layer of its chassis or its trunk.
    pub(super) fn keep_rigs_together(&mut self) {
        for pieces in self.kits.iter().map(|entry| self.model.pieces_of(entry.0)) {
            let layer = self.shot.pieces[pieces.start as usize].layer;
            pieces.for_each(|id| self.shot.pieces[id as usize].layer = layer);
        }
    }

    pub(super) fn set_sails(&mut self) {
        for (object, Kit { sails, .. }) in &self.kits {
            let first = self.model.pieces_of(*object).start as usize;
            self.model.direction.skins[first..][..sails.len()].copy_from_slice(sails);
        }
    }

    /// A tree is rooted in the piece that it stands on, and goes where that goes.
    pub(super) fn root_trees(&mut self) {
        let Self {
            model,
            shot,
            surfaces,
            kits,
            ..
        } = self;
        let is_root = |joint: &Joint| {
            joint.base.is_none()
                && matches!(
                    model.joint_sets[joint.set as usize].kind,
                    JointKind::Limb(_)
                )
        };
        let roots =
            Vec::from_iter((0..model.joints.len()).filter(|&id| is_root(&model.joints[id])));
        if roots.is_empty() {
            return;
        }
        let is_ground = |id: &PieceId| {
            kits.binary_search_by_key(&model.piece(*id).object, |entry| entry.0)
                .is_err()
        };
        let grounds = Vec::from_iter(
            (0..model.pieces.len() as PieceId)
                .filter(is_ground)
                .map(|id| (id, model.piece(id).bounds())),
        );
        for root in roots {
            let (foot, layer) = (
                model.joints[root].anchors[0],
                shot.pieces[model.joints[root].piece as usize].layer,
            );
            let near = grounds.iter().filter(|(id, bounds)| {
                bounds.distance_squared(foot) < ROOT_REACH.powi(2)
                    && shot.pieces[*id as usize].layer <= layer
            });
            let gap = |&(id, _): &(PieceId, _)| {
                let (surface, centre) = (&surfaces[id as usize], model.piece(id).mass.centre);
                let corners = surface.triangles.iter().map(|triangle| {
                    triangle
                        .vertices
                        .map(|vertex| centre + surface.positions[vertex as usize].as_dvec3())
                });
                Some((
                    Probe::new(corners.collect())
                        .nearest(foot, ROOT_REACH, |_| true)?
                        .1
                        .distance(foot),
                    id,
                ))
            };
            let on_floor = model.ground.map_or(f64::MAX, |_| foot.y.abs());
            let base = near
                .filter_map(gap)
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|nearest| nearest.0 < on_floor)
                .map(|nearest| nearest.1);
            (model.joints[root].base, shot.joints[root].other) = (base, base);
        }
    }
}
