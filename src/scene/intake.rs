//! The keys that say how an object's mesh is read, mended, sorted by rules, and drawn.

use std::path::PathBuf;

use glam::{DAffine3, DMat3, DVec3};

use super::{
    SIZE,
    building::FRAME,
    document::{Node, Value},
    materials::Materials,
    recipe::Placing,
    rules::Rule,
    values::Keys,
};
use crate::{
    base::error::Result,
    fracture::Detail,
    mesh::repair::{Holes, Mending},
    playback::dressing::Matching,
    procedural::structure::Interior,
};

pub const UNITS: [(&str, f64); 6] = [
    ("m", 1.0),
    ("cm", 0.01),
    ("mm", 0.001),
    ("km", 1000.0),
    ("in", 0.0254),
    ("ft", 0.3048),
];
const HOLES: [(&str, Holes); 3] = [
    ("auto", Holes::Auto),
    ("fill", Holes::Fill),
    ("keep", Holes::Keep),
];
const MATCHINGS: [(&str, Matching); 3] = [
    ("auto", Matching::Auto),
    ("name", Matching::Name),
    ("position", Matching::Position),
];
/// In metres, where an interior is asked for and no `hollow`.
pub const USUAL_WALL: f64 = 0.25;

#[derive(Debug)]
pub struct Intake {
    pub mending: Mending,
    pub rules: Vec<Rule>,
    /// With its material.
    pub interior: Option<(Interior, u32)>,
    pub detail: Option<Detail>,
    pub render_mesh: Option<(PathBuf, Matching)>,
}

/// From a file's own units and axes to metres with Y up.
pub fn conversion(keys: &mut Keys) -> Result<DAffine3> {
    let turns = [
        ("y", DMat3::IDENTITY),
        ("z", DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y)),
        ("x", DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z)),
    ];
    let turns = turns
        .into_iter()
        .chain(["Y", "Z", "X"].into_iter().zip(turns.map(|turn| turn.1)));
    let unit = keys.read("units", |node| node.choice("unit", &UNITS))?;
    let turn = keys.read("up", |node| node.choice("axis", &Vec::from_iter(turns)))?;
    Ok(DAffine3::from_mat3(
        turn.unwrap_or(DMat3::IDENTITY) * unit.unwrap_or(1.0),
    ))
}

impl Intake {
    pub fn read(keys: &mut Keys, placing: &Placing, materials: &Materials) -> Result<Self> {
        let interior = keys
            .read("interior", |node| interior(node, materials))?
            .flatten();
        let usual = Mending {
            hollow: interior.map(|_| USUAL_WALL),
            thickness: interior.map(|_| USUAL_WALL),
            ..Mending::default()
        };
        let (mending, detail) = (
            mending(keys, usual)?,
            keys.read("detail", detail)?.flatten(),
        );
        let tables = keys.read("rule", |node| {
            node.named_tables("[object.NAME.rule.glazing]")
        })?;
        let rule = |table: &Node| Rule::read(table, mending, placing, materials);
        let matching = keys.read("match", |node| node.choice("way to match", &MATCHINGS))?;
        Ok(Self {
            mending,
            rules: tables
                .into_iter()
                .flat_map(|tables| tables.values())
                .map(rule)
                .collect::<Result<_>>()?,
            interior,
            detail,
            render_mesh: (keys.read("render_mesh", |node| placing.files.file(node))?)
                .map(|path| (path, matching.unwrap_or_default())),
        })
    }
}

/// What is left out is as in `usual`.
pub fn mending(keys: &mut Keys, usual: Mending) -> Result<Mending> {
    let mut length = |key, usual: Option<f64>| {
        let read = |node: &Node| match node.value {
            Value::Boolean(false) => Ok(None),
            _ => node.number(1e-9..=1e9).map(Some),
        };
        keys.read(key, read).map(|given| given.unwrap_or(usual))
    };
    let hollow = length("hollow", usual.hollow)?;
    Ok(Mending {
        hollow,
        thickness: length(
            "thickness",
            if hollow == usual.hollow {
                usual.thickness
            } else {
                hollow
            },
        )?,
        weld: length("weld", usual.weld)?,
        remesh: length("remesh", usual.remesh)?,
        holes: keys
            .read("holes", |node| node.choice("choice", &HOLES))?
            .unwrap_or(usual.holes),
        strict: keys.read("strict", Node::boolean)?.unwrap_or(usual.strict),
    })
}

pub fn detail(node: &Node) -> Result<Option<Detail>> {
    node.optional_table(|keys| {
        Ok(Detail {
            depth: keys.number("depth", 0.0..=1e5)?,
            size: keys.number("size", SIZE)?,
            jagged: keys.number("jagged", 0.0..=1.0)?,
            resolution: keys.number("resolution", SIZE)?,
        })
    })
}

fn interior(node: &Node, materials: &Materials) -> Result<Option<(Interior, u32)>> {
    node.optional_table(|keys| {
        let interior = Interior {
            storey_height: keys.number("storey_height", 2.0..=20.0)?.unwrap_or(3.2),
            bay: keys.number("bay", 2.0..=20.0)?.unwrap_or(5.0),
            core: keys.read("core", Node::boolean)?.unwrap_or(true),
        };
        let material = keys.read("material", |node| materials.named_by(node))?;
        Ok((interior, material.unwrap_or(materials.built_in(FRAME))))
    })
}
