//! The `box` and `sphere` keys of a table that acts on part of the world.

use glam::DVec3;

use super::{
    ANGLE, POSITION,
    document::{Node, Value},
    values::{Keys, Range},
    varying::still,
};
use crate::{
    base::{curve::Curve, error::Result},
    mesh::Bounds,
    model::Region,
};

pub const CORNERS: &str = "{ min = [x, y, z], max = [x, y, z] }";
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

pub fn corners(node: &Node) -> Result<Bounds> {
    // Only compared with, so a side may be as far out as anyone likes.
    let corner = |keys: &mut Keys, key| keys.vector(key, -1e30..=1e30);
    match node.table(|keys| Ok((corner(keys, "min")?, corner(keys, "max")?)))? {
        (Some(min), Some(max)) if min.cmple(max).all() => Ok(Bounds { min, max }),
        (Some(_), Some(_)) => Err(node
            .place
            .error("min exceeds max on an axis; swap those numbers")),
        _ => Err(node.place.error(format!("give both corners: {CORNERS}"))),
    }
}
