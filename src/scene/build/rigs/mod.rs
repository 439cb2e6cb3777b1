//! An object's `vehicle`, `tree` and `pole`.

mod fitting;

use std::path::PathBuf;

use glam::DVec3;

use super::{data, document::Node, keyframes::curve, values::rgb};
use crate::{
    base::{curve::Curve, error::Result},
    procedural::rig::{Drive, Tree, TreeKind, Vehicle, VehicleKind},
};

#[derive(Debug, PartialEq)]
pub struct Rig {
    pub kind: RigKind,
    /// The user's own mesh.
    pub model: Option<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub enum RigKind {
    Vehicle(Box<Vehicle>),
    Tree(Tree),
}

impl RigKind {
    /// Reads whichever of `vehicle`, `tree` and `pole` an object's table has.
    pub fn read_all(object: &data::Object, table: &Node) -> Result<Vec<Self>> {
        let mut rigs = Vec::new();
        if let Some(value) = &object.vehicle {
            let keys = match value {
                data::VehicleOrType::Car(_) => &data::Vehicle::default(),
                data::VehicleOrType::Type(kind) => &data::Vehicle {
                    r#type: *kind,
                    ..Default::default()
                },
                data::VehicleOrType::Table(keys) => keys,
            };
            rigs.push(Self::Vehicle(
                vehicle(keys, table.at("vehicle"), object)?.into(),
            ));
        }
        rigs.extend(
            object
                .tree
                .as_ref()
                .map(|keys| Self::Tree(tree(&keys.value()))),
        );
        rigs.extend(
            object
                .pole
                .as_ref()
                .map(|keys| Self::Tree(pole(&keys.value()))),
        );
        Ok(rigs)
    }

    pub fn key(&self) -> &'static str {
        match self {
            Self::Vehicle(_) => "vehicle",
            Self::Tree(tree) if tree.kind == TreeKind::Tree => "tree",
            Self::Tree(_) => "pole",
        }
    }
}

fn vehicle(keys: &data::Vehicle, table: &Node, object: &data::Object) -> Result<Vehicle> {
    check_vehicle_keys(table, object)?;
    let preset = Vehicle::preset(match keys.r#type {
        data::VehicleType::Car => VehicleKind::Car,
        data::VehicleType::Van => VehicleKind::Van,
        data::VehicleType::Truck => VehicleKind::Truck,
        data::VehicleType::Bus => VehicleKind::Bus,
    });
    let size = DVec3::new(
        keys.length.unwrap_or(preset.size.x),
        keys.height.unwrap_or(preset.size.y),
        keys.width.unwrap_or(preset.size.z),
    );
    let factors = size / preset.size;
    let keyed = |value: &Option<_>, key| {
        value
            .as_ref()
            .map(|value| curve(value, table.at(key)))
            .transpose()
    };
    let is_parked = keys.speed.is_none() && object.velocity.is_none();
    let vehicle = Vehicle {
        size,
        wheelbase: keys.wheelbase.unwrap_or(preset.wheelbase * factors.x),
        wheel_radius: keys
            .wheel_radius
            .unwrap_or(preset.wheel_radius * factors.min_element()),
        travel: keys.travel.unwrap_or(preset.travel * factors.min_element()),
        mass: keys.mass.unwrap_or(preset.mass * factors.element_product()),
        grip: keys.grip,
        strength: keys.strength,
        wheel_mass: keys.wheel_mass,
        stiffness: keys.stiffness,
        damping: keys.damping,
        settled: keys.settled,
        acceleration: keys.acceleration,
        colour: keys.colour.map(rgb),
        wheels: keys.wheels.clone().map(part_names),
        panels: keys.panels.clone().map(part_names),
        forward: keys.forward.map(unit_vector),
        drive: match keys.drive {
            data::Drive::All => Drive::All,
            data::Drive::Front => Drive::Front,
            data::Drive::Rear => Drive::Rear,
        },
        speed: keyed(&keys.speed, "speed")?,
        steering: curve(&keys.steering, table.at("steering"))?,
        brake: keyed(&keys.brake, "brake")?.unwrap_or(Curve::constant(f64::from(is_parked))),
        ..preset
    };
    let diameter = 2.0 * vehicle.wheel_radius;
    if diameter >= size.y.min(size.z).min(vehicle.wheelbase) || vehicle.wheelbase > size.x {
        return Err(table.place.error("its wheels do not fit it; give it a smaller `wheel_radius`, or a `wheelbase` within its `length`"));
    }
    Ok(vehicle)
}

/// Some keys describe a generated body, and others the user's own mesh.
fn check_vehicle_keys(table: &Node, object: &data::Object) -> Result<()> {
    let (unused, advice) = match object.mesh {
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
    match unused.iter().find_map(|key| table.get(key)) {
        Some(node) => Err(node.place.error(advice)),
        None => Ok(()),
    }
}

fn part_names(names: data::PartNames) -> Vec<String> {
    match names {
        data::PartNames::One(name) => vec![name],
        data::PartNames::List(names) => names,
    }
}

fn unit_vector(axis: data::SignedAxis) -> DVec3 {
    match axis {
        data::SignedAxis::X => DVec3::X,
        data::SignedAxis::NegativeX => DVec3::NEG_X,
        data::SignedAxis::Y => DVec3::Y,
        data::SignedAxis::NegativeY => DVec3::NEG_Y,
        data::SignedAxis::Z => DVec3::Z,
        data::SignedAxis::NegativeZ => DVec3::NEG_Z,
    }
}

fn tree(keys: &data::Tree) -> Tree {
    Tree {
        kind: TreeKind::Tree,
        height: keys.height,
        width: keys.width,
        radius: keys.radius,
        clear: keys.clear,
        segments: keys.segments,
        branches: keys.branches,
        period: keys.period,
        damping: keys.damping,
        strength: keys.strength,
        colour: keys.colour.map(rgb),
    }
}

fn pole(keys: &data::Pole) -> Tree {
    Tree {
        kind: if keys.lamp {
            TreeKind::LampPost
        } else {
            TreeKind::Pole
        },
        width: keys.arm,
        height: keys.height,
        radius: keys.radius,
        segments: keys.segments,
        period: keys.period,
        damping: keys.damping,
        strength: keys.strength,
        colour: keys.colour.map(rgb),
        ..tree(&data::Tree::default())
    }
}
