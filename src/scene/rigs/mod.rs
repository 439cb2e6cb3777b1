//! An object's `vehicle`, `tree` and `pole`.

mod fitting;

use std::path::PathBuf;

use glam::DVec3;

use super::{
    document::{Node, Value},
    values::{Keys, Range},
};
use crate::{
    base::{curve::Curve, error::Result},
    procedural::rig::{Drive, Habit, Make, Tree, Vehicle},
};

const LENGTH: Range = 0.01..=1000.0;
const AMOUNT: Range = 1e-3..=1e12;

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
    vehicle.colour = keys.colour()?;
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
            colour: keys.colour()?,
        })
    })
}
