//! An object's `building` table.

use std::path::Path;

use glam::DVec2;

use super::{
    document::{Node, Value},
    files::SceneFiles,
    materials::Materials,
    values::Keys,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
    },
    procedural::structure::{
        self, Blueprint, Building, Drawing, MAX_BAYS, Role, Roof,
        plan::{extent, rectangle},
        simple_outline,
    },
};

pub const FRAME: &str = "reinforced_concrete";
const ROOFS: [(&str, Roof); 3] = [
    ("flat", Roof::Flat),
    ("gabled", Roof::Gabled),
    ("hipped", Roof::Hipped),
];
const MAX_CORNERS: usize = 500;

#[derive(Debug, PartialEq)]
enum Source {
    Parameters(Building),
    /// With the built-in material that it names.
    Drawn(Drawing, u32),
}

#[derive(Debug, PartialEq)]
pub struct Design {
    source: Source,
    /// `None` is the object's own.
    walls: Option<u32>,
    slabs: u32,
    glass: u32,
}

impl Design {
    pub fn storey_height(&self) -> f64 {
        match &self.source {
            Source::Parameters(building) => building.storey_height,
            Source::Drawn(drawing, _) => drawing.storeys[0].height,
        }
    }

    pub fn drawing(&self) -> Option<&Drawing> {
        match &self.source {
            Source::Parameters(_) => None,
            Source::Drawn(drawing, _) => Some(drawing),
        }
    }

    /// The object's material, where it names none.
    pub fn usual_material(&self, materials: &Materials) -> u32 {
        match self.source {
            Source::Parameters(_) => materials.built_in(FRAME),
            Source::Drawn(_, material) => material,
        }
    }

    pub fn roles(&self) -> &'static [Role] {
        self.drawing()
            .map_or(&Role::ALL[..=Role::Roof as usize], |_| &Role::ALL)
    }

    pub fn read(table: &Node, materials: &Materials, files: &SceneFiles) -> Result<Self> {
        table.table(|keys| {
            let (walls, glass) = (
                optional_material(keys, "walls", materials)?,
                optional_material(keys, "glass", materials)?,
            );
            let file = keys.read("blueprint", |node| files.file(node))?;
            let footprint = keys.read("footprint", footprint)?;
            let building = Building {
                footprint: Vec::new(),
                storeys: keys
                    .read("storeys", |node| node.whole(1..=300))?
                    .unwrap_or(3),
                storey_height: keys.number("storey_height", 2.0..=20.0)?.unwrap_or(3.2),
                bay: keys.number("bay", 2.0..=20.0)?.unwrap_or(5.0),
                roof: keys
                    .read("roof", |node| node.choice("roof", &ROOFS))?
                    .unwrap_or(Roof::Flat),
                core: keys.read("core", Node::boolean)?.unwrap_or(true),
                walls: walls.0,
                glass: glass.0,
            };
            let slabs = keys.read("slabs", |node| materials.named_by(node))?;
            let source = match (file, footprint) {
                (Some(file), _) => Some(drawn(table, &file, materials, walls.0 && glass.0)?),
                (_, Some(footprint)) => Some(sized(table, Building { footprint, ..building })?),
                _ => None,
            };
            Ok(source.map(|source| Self {
                source,
                walls: walls.1,
                slabs: slabs.unwrap_or(materials.built_in(FRAME)),
                glass: glass.1.unwrap_or(materials.built_in("glass")),
            }))
        })?
        .ok_or_else(|| table.place.error("give it a footprint: [WIDTH, DEPTH], or a list of corners [x, z]; or a blueprint"))
    }

    /// `own` is the object's material.
    pub fn material(&self, role: Role, own: u32) -> u32 {
        match role {
            Role::Column | Role::Core => own,
            Role::Wall | Role::Partition => self.walls.unwrap_or(own),
            Role::Slab | Role::Roof | Role::Stairs => self.slabs,
            Role::Glass => self.glass,
        }
    }

    pub fn blueprint(&self, own: u32, materials: &[(String, Material)]) -> Result<Blueprint> {
        let [frame, slabs, walls] = [Role::Column, Role::Slab, Role::Wall]
            .map(|role| &materials[self.material(role, own) as usize].1);
        match &self.source {
            Source::Parameters(building) => Ok(building.blueprint(&structure::Materials {
                frame,
                slabs,
                walls,
            })),
            Source::Drawn(drawing, _) => drawing.blueprint().map_err(Error::input),
        }
    }
}

fn sized(table: &Node, building: Building) -> Result<Source> {
    let [min, max] = extent(building.footprint.iter().copied());
    if (max - min).length_squared() / 2.0 / building.bay.powi(2) * f64::from(building.storeys)
        > MAX_BAYS
    {
        return Err(table.place.error(format!(
            "this would have over {MAX_BAYS} bays; check that the footprint is in metres"
        )));
    }
    Ok(Source::Parameters(building))
}

fn drawn(table: &Node, file: &Path, materials: &Materials, has_all_parts: bool) -> Result<Source> {
    let settled = [
        "footprint",
        "storeys",
        "storey_height",
        "bay",
        "roof",
        "core",
    ];
    if let Some(node) = settled.iter().find_map(|key| table.get(key)) {
        return Err(node.place.error("the blueprint settles this; remove it"));
    }
    if !has_all_parts {
        return Err(table.place.error("the blueprint says which walls and windows there are; give `walls` and `glass` a material, or remove them"));
    }
    let (drawing, _) =
        Drawing::read_built(file).map_err(|cause| table.place_of("blueprint").blame(cause))?;
    let material = materials.built_in(&drawing.material);
    Ok(Source::Drawn(drawing, material))
}

/// Whether there is any, and the material if one is named.
fn optional_material(
    keys: &mut Keys,
    key: &'static str,
    materials: &Materials,
) -> Result<(bool, Option<u32>)> {
    match keys.node(key) {
        None => Ok((true, None)),
        Some(Node {
            value: Value::Boolean(present),
            ..
        }) => Ok((*present, None)),
        Some(node) => Ok((true, Some(materials.named_by(node)?))),
    }
}

fn footprint(node: &Node) -> Result<Vec<DVec2>> {
    let pair = |node: &Node, range: super::values::Range| match node.list("two numbers")? {
        [x, z] => Ok(DVec2::new(x.number(range.clone())?, z.number(range)?)),
        _ => Err(node.expected("two numbers")),
    };
    let items = node.list("[WIDTH, DEPTH], or a list of corners [x, z]")?;
    let corners = if matches!(items[0].value, Value::List(_)) {
        items
            .iter()
            .map(|corner| pair(corner, -1e4..=1e4))
            .collect::<Result<_>>()?
    } else {
        let half = pair(node, 2.0..=1e4)? / 2.0;
        rectangle(-half, half)
    };
    if corners.len() > MAX_CORNERS {
        return Err(node.expected(&format!("at most {MAX_CORNERS} corners")));
    }
    let advice = "these corners cross themselves or enclose nothing; list three or more in order around the building";
    simple_outline(&corners).ok_or_else(|| node.place.error(advice))
}
