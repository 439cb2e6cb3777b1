//! The `box` and `sphere` keys of a table that acts on part of the world.

use glam::DVec3;

use super::{
    POSITION,
    document::{Node, Value},
    object::{ANGLE, corners},
    values::{Keys, Range},
};
use crate::{curve::Curve, error::Result, mesh::Bounds, model::Region};

const EXTENT: Range = 0.0..=1e30;

/// One that `moves` takes keys on its position, rotation and radius.
pub fn read_region(keys: &mut Keys, table: &Node, moves: bool) -> Result<Region> {
    let bounds = |node: &Node| match node.value {
        Value::Table(_) => corners(node),
        _ => node.vector(EXTENT).map(|size| Bounds {
            min: size / -2.0,
            max: size / 2.0,
        }),
    };
    let mut vector = |key, range: Range| {
        let read = |node: &Node| {
            if moves {
                node.keyed_vector(range)
            } else {
                node.vector(range).map(still)
            }
        };
        keys.read(key, read)
            .map(|curves| curves.unwrap_or(still(DVec3::ZERO)))
    };
    let region = Region {
        position: vector("position", POSITION)?,
        angles: vector("rotation", ANGLE)?,
        bounds: keys.read("box", bounds)?,
        radius: keys.read("sphere", |node| {
            if moves {
                node.keyed(EXTENT)
            } else {
                node.number(EXTENT).map(Curve::constant)
            }
        })?,
    };
    if region.bounds.is_some() && region.radius.is_some() {
        return Err(table
            .place
            .error("this has two shapes; keep only one of `box` and `sphere`"));
    }
    Ok(region)
}

/// Fails where it has no shape.
pub fn shaped(region: Region, table: &Node) -> Result<Region> {
    Some(region)
        .filter(|region| !region.is_everywhere())
        .ok_or_else(|| table.place.error("give it a `box` or a `sphere`"))
}

pub fn still(vector: DVec3) -> [Curve; 3] {
    vector.to_array().map(Curve::constant)
}
