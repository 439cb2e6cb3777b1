//! The keys that say how an object's mesh is read, repaired, divided by rules, and drawn.

use std::path::PathBuf;

use glam::{DAffine3, DMat3, DVec3};

use super::{
    data, document::Node, fracture_settings::ObjectSpace, materials::Materials,
    part_rules::PartRule, rigs::Rig, shape::ObjectShape, values::read_each,
};
use crate::{
    base::error::Result,
    fracture::Detail,
    mesh::{
        read_convention,
        repair::{Holes, RepairSettings},
    },
    playback::swapping::Matching,
    procedural::structure::Interior,
};

/// The units of length that files can have, each with its length in metres.
pub const UNITS: [(&str, f64); 6] = [
    ("m", metres(data::Unit::M)),
    ("cm", metres(data::Unit::Cm)),
    ("mm", metres(data::Unit::Mm)),
    ("km", metres(data::Unit::Km)),
    ("in", metres(data::Unit::In)),
    ("ft", metres(data::Unit::Ft)),
];
/// The thickness in metres of the skin of an object with an `interior` and no `hollow`.
pub const DEFAULT_WALL: f64 = 0.25;

#[derive(Debug)]
pub struct MeshOptions {
    pub repair: RepairSettings,
    pub rules: Vec<PartRule>,
    /// The interior, with its material.
    pub interior: Option<(Interior, u32)>,
    pub detail: Option<Detail>,
    pub render_mesh: Option<(PathBuf, Matching)>,
}

const fn metres(unit: data::Unit) -> f64 {
    match unit {
        data::Unit::M => 1.0,
        data::Unit::Cm => 0.01,
        data::Unit::Mm => 0.001,
        data::Unit::Km => 1000.0,
        data::Unit::In => 0.0254,
        data::Unit::Ft => 0.3048,
    }
}

/// The transform to metres with Y up, from a file as it is read. `units` and `up` replace what it states.
pub fn file_conversion(keys: &data::Object, shape: &ObjectShape, table: &Node) -> Result<DAffine3> {
    let stated = match shape {
        ObjectShape::Mesh(path)
        | ObjectShape::Rig(Rig {
            model: Some(path), ..
        }) if keys.units.is_some() || keys.up.is_some() => {
            read_convention(path)
                .map_err(|cause| table.place_of("mesh").blame(cause))?
                .matrix3
        }
        _ => DMat3::IDENTITY,
    };
    let unit = stated.x_axis.length();
    let rotation = match keys.up {
        None => stated / unit,
        Some(data::UpAxis::Y) => DMat3::IDENTITY,
        Some(data::UpAxis::Z) => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        Some(data::UpAxis::X) => DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z),
    };
    Ok(DAffine3::from_mat3(
        rotation * keys.units.map_or(unit, metres) * stated.inverse(),
    ))
}

impl MeshOptions {
    pub fn read(
        keys: &data::Object,
        table: &Node,
        space: &ObjectSpace,
        materials: &Materials,
    ) -> Result<Self> {
        let interior = keys.interior.as_ref().and_then(data::Toggle::enabled);
        let interior = interior
            .map(|keys| read_interior(&keys, table.at("interior"), materials))
            .transpose()?;
        let wall = interior.map(|_| DEFAULT_WALL);
        let repair = repair_options(
            &keys.repair,
            RepairSettings {
                hollow: wall,
                thickness: wall,
                ..RepairSettings::default()
            },
        );
        let matching = match keys.r#match {
            data::Match::Auto => Matching::Auto,
            data::Match::Name => Matching::Name,
            data::Match::Position => Matching::Position,
        };
        let render_mesh = space
            .files
            .optional_file(&keys.render_mesh, table.at("render_mesh"))?;
        Ok(Self {
            repair,
            rules: read_each(&keys.rule, table.at("rule"), |_, keys, table| {
                PartRule::read(keys, table, repair, space, materials)
            })?,
            interior,
            detail: keys.detail.as_ref().and_then(read_detail),
            render_mesh: render_mesh.map(|path| (path, matching)),
        })
    }
}

/// Keys that are left out take their values from `inherited`.
pub fn repair_options(keys: &data::Repair, inherited: RepairSettings) -> RepairSettings {
    let length = |given: &Option<data::OrFalse<f64>>, default| {
        given
            .as_ref()
            .map_or(default, |length| length.enabled().copied())
    };
    let hollow = length(&keys.hollow, inherited.hollow);
    let default_thickness = if hollow == inherited.hollow {
        inherited.thickness
    } else {
        hollow
    };
    RepairSettings {
        hollow,
        thickness: length(&keys.thickness, default_thickness),
        weld: length(&keys.weld, inherited.weld),
        remesh: length(&keys.remesh, inherited.remesh),
        holes: match keys.holes {
            None => inherited.holes,
            Some(data::Holes::Auto) => Holes::Auto,
            Some(data::Holes::Fill) => Holes::Fill,
            Some(data::Holes::Keep) => Holes::Keep,
        },
        strict: keys.strict.unwrap_or(inherited.strict),
    }
}

pub fn read_detail(keys: &data::Toggle<data::Detail>) -> Option<Detail> {
    keys.enabled().map(|keys| Detail {
        depth: keys.depth,
        size: keys.size,
        jagged: keys.jagged,
        resolution: keys.resolution,
    })
}

fn read_interior(
    keys: &data::Interior,
    table: &Node,
    materials: &Materials,
) -> Result<(Interior, u32)> {
    let interior = Interior {
        storey_height: keys.storey_height,
        bay: keys.bay,
        core: keys.core,
    };
    Ok((
        interior,
        materials.find(&keys.material, table.at("material"))?,
    ))
}
