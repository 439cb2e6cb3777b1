//! The `box`, `sphere` and `mesh` keys of a table that acts on part of the world.

use std::path::PathBuf;

use glam::DVec3;

use super::{
    Scene, data,
    document::{Node, Place},
    files::SceneFiles,
    keyframes::{curve, curves},
    values::Reference,
};
use crate::{
    base::{curve::Curve, error::Result},
    mesh::Bounds,
    model::Region,
};

/// A region whose mesh has yet to be read.
#[derive(Debug)]
pub struct RegionTable {
    region: Region,
    mesh: Option<(PathBuf, Place)>,
    clip: Option<Reference>,
}

impl RegionTable {
    /// `keys` are the table's `mesh` and `clip`.
    pub fn new(
        region: Region,
        [mesh, clip]: [&Option<String>; 2],
        table: &Node,
        files: &SceneFiles,
    ) -> Result<Self> {
        let path = files.optional_file(mesh, table.at("mesh"))?;
        match (&path, clip) {
            (Some(_), _) if !region.is_everywhere() => Err(table
                .place
                .error("this has two shapes; keep only one of `box`, `sphere` and `mesh`")),
            (None, Some(_)) => Err(table
                .place_of("clip")
                .error("this needs a `mesh`; remove it")),
            _ => Ok(Self {
                region,
                mesh: path.map(|path| (path, table.place_of("mesh").clone())),
                clip: Reference::optional(clip, table.at("clip")),
            }),
        }
    }

    pub fn has_mesh(&self) -> bool {
        self.mesh.is_some()
    }

    pub fn build(&self, scene: &Scene) -> Result<Region> {
        let read = |(path, place): &(PathBuf, Place)| {
            scene
                .region_mesh(path, self.clip.as_ref())
                .map_err(|cause| place.blame(cause))
        };
        Ok(Region {
            mesh: self.mesh.as_ref().map(read).transpose()?,
            ..self.region.clone()
        })
    }
}

pub fn static_region(keys: &data::StaticRegion, table: &Node) -> Result<Region> {
    check_one_shape(
        Region {
            position: keys.position.map(Curve::constant),
            angles: keys.rotation.map(Curve::constant),
            bounds: bounds(&keys.r#box, table.at("box"))?,
            radius: keys.sphere.map(Curve::constant),
            mesh: None,
        },
        table,
    )
}

/// Unlike a static region, this one must have a shape.
pub fn moving_region(keys: &data::Region, table: &Node, files: &SceneFiles) -> Result<RegionTable> {
    let radius = keys
        .sphere
        .as_ref()
        .map(|radius| curve(radius, table.at("sphere")));
    let region = Region {
        position: curves(&keys.position, table.at("position"))?,
        angles: curves(&keys.rotation, table.at("rotation"))?,
        bounds: bounds(&keys.r#box, table.at("box"))?,
        radius: radius.transpose()?,
        mesh: None,
    };
    if region.is_everywhere() && keys.mesh.is_none() {
        return Err(table
            .place
            .error("give it a `box` or a `sphere`, or a `mesh`"));
    }
    RegionTable::new(
        check_one_shape(region, table)?,
        [&keys.mesh, &keys.clip],
        table,
        files,
    )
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
