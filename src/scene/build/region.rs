//! The `box` and `sphere` keys of a table that acts on part of the world.

use glam::DVec3;

use super::{
    data,
    document::Node,
    keyframes::{curve, curves},
};
use crate::{
    base::{curve::Curve, error::Result},
    mesh::Bounds,
    model::Region,
};

pub fn static_region(keys: &data::StaticRegion, table: &Node) -> Result<Region> {
    check_one_shape(
        Region {
            position: keys.position.map(Curve::constant),
            angles: keys.rotation.map(Curve::constant),
            bounds: bounds(&keys.r#box, table.at("box"))?,
            radius: keys.sphere.map(Curve::constant),
        },
        table,
    )
}

/// Unlike a static region, this one must have a shape.
pub fn moving_region(keys: &data::Region, table: &Node) -> Result<Region> {
    let radius = keys
        .sphere
        .as_ref()
        .map(|radius| curve(radius, table.at("sphere")));
    let region = Region {
        position: curves(&keys.position, table.at("position"))?,
        angles: curves(&keys.rotation, table.at("rotation"))?,
        bounds: bounds(&keys.r#box, table.at("box"))?,
        radius: radius.transpose()?,
    };
    if region.is_everywhere() {
        return Err(table.place.error("give it a `box` or a `sphere`"));
    }
    check_one_shape(region, table)
}

fn check_one_shape(region: Region, table: &Node) -> Result<Region> {
    if region.bounds.is_some() && region.radius.is_some() {
        return Err(table
            .place
            .error("this has two shapes; keep only one of `box` and `sphere`"));
    }
    Ok(region)
}

fn bounds(shape: &Option<data::BoxShape>, node: &Node) -> Result<Option<Bounds>> {
    Ok(match shape {
        None => None,
        Some(data::BoxShape::Corners(keys)) => Some(box_between(keys, node)?),
        Some(data::BoxShape::Size(size)) => {
            let size = DVec3::from(*size);
            Some(Bounds {
                min: size / -2.0,
                max: size / 2.0,
            })
        }
    })
}

pub fn box_between(corners: &data::Corners, node: &Node) -> Result<Bounds> {
    let (min, max) = (DVec3::from(corners.min), DVec3::from(corners.max));
    if !min.cmple(max).all() {
        return Err(node
            .place
            .error("min exceeds max on an axis; swap those numbers"));
    }
    Ok(Bounds { min, max })
}
