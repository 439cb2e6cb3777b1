//! An object's `building` table.

use std::path::Path;

use glam::DVec2;

use super::{data, document::Node, files::SceneFiles, materials::Materials};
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

const MAX_CORNERS: usize = 500;

#[derive(Debug, PartialEq)]
enum Layout {
    Parameters(Building),
    /// A blueprint, with the built-in material that it names.
    Drawn(Drawing, u32),
}

#[derive(Debug, PartialEq)]
pub struct BuildingDesign {
    layout: Layout,
    /// The material of the walls. `None` is the object's own.
    walls: Option<u32>,
    slabs: u32,
    glass: u32,
}

impl BuildingDesign {
    pub fn storey_height(&self) -> f64 {
        match &self.layout {
            Layout::Parameters(building) => building.storey_height,
            Layout::Drawn(drawing, _) => drawing.storeys[0].height,
        }
    }

    pub fn drawing(&self) -> Option<&Drawing> {
        match &self.layout {
            Layout::Parameters(_) => None,
            Layout::Drawn(drawing, _) => Some(drawing),
        }
    }

    /// The material of an object that names none.
    pub fn default_material(&self, materials: &Materials) -> u32 {
        match self.layout {
            Layout::Parameters(_) => materials.built_in(data::FRAME_MATERIAL),
            Layout::Drawn(_, material) => material,
        }
    }

    pub fn roles(&self) -> &'static [Role] {
        self.drawing()
            .map_or(&Role::ALL[..=Role::Roof as usize], |_| &Role::ALL)
    }

    pub fn read(
        keys: &data::Building,
        table: &Node,
        materials: &Materials,
        files: &SceneFiles,
    ) -> Result<Self> {
        let (has_walls, walls) = optional_material(&keys.walls, table.at("walls"), materials)?;
        let (has_glass, glass) = optional_material(&keys.glass, table.at("glass"), materials)?;
        let layout = match (
            files.optional_file(&keys.blueprint, table.at("blueprint"))?,
            &keys.footprint,
        ) {
            (Some(file), _) => drawn(table, &file, materials, has_walls && has_glass)?,
            (None, Some(outline)) => {
                let building = Building {
                    footprint: footprint(outline, table.at("footprint"))?,
                    storeys: keys.storeys.unwrap_or(data::Building::DEFAULT_STOREYS),
                    storey_height: keys
                        .storey_height
                        .unwrap_or(data::Building::DEFAULT_STOREY_HEIGHT),
                    bay: keys.bay.unwrap_or(data::Building::DEFAULT_BAY),
                    roof: match keys.roof.unwrap_or(data::Building::DEFAULT_ROOF) {
                        data::Roof::Flat => Roof::Flat,
                        data::Roof::Gabled => Roof::Gabled,
                        data::Roof::Hipped => Roof::Hipped,
                    },
                    core: keys.core.unwrap_or(data::Building::DEFAULT_CORE),
                    walls: has_walls,
                    glass: has_glass,
                };
                sized(table, building)?
            }
            (None, None) => {
                let advice = "give it a footprint: [WIDTH, DEPTH], or a list of corners [x, z]; or a blueprint";
                return Err(table.place.error(advice));
            }
        };
        Ok(Self {
            layout,
            walls,
            slabs: materials.find(&keys.slabs, table.at("slabs"))?,
            glass: glass.unwrap_or(materials.built_in("glass")),
        })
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
        match &self.layout {
            Layout::Parameters(building) => Ok(building.blueprint(&structure::Materials {
                frame,
                slabs,
                walls,
            })),
            Layout::Drawn(drawing, _) => drawing.blueprint().map_err(Error::input),
        }
    }
}

fn sized(table: &Node, building: Building) -> Result<Layout> {
    let [min, max] = extent(building.footprint.iter().copied());
    if (max - min).length_squared() / 2.0 / building.bay.powi(2) * f64::from(building.storeys)
        > MAX_BAYS
    {
        return Err(table.place.error(format!(
            "this would have over {MAX_BAYS} bays; check that the footprint is in metres"
        )));
    }
    Ok(Layout::Parameters(building))
}

fn drawn(table: &Node, file: &Path, materials: &Materials, has_all_parts: bool) -> Result<Layout> {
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
    Ok(Layout::Drawn(drawing, material))
}

/// Returns whether the building has such parts, and their material if one is named.
fn optional_material(
    value: &Option<data::Toggle<String>>,
    node: &Node,
    materials: &Materials,
) -> Result<(bool, Option<u32>)> {
    match value {
        None => Ok((true, None)),
        Some(data::Toggle::Flag(is_present)) => Ok((*is_present, None)),
        Some(data::Toggle::Value(name)) => Ok((true, Some(materials.find(name, node)?))),
    }
}

fn footprint(outline: &data::Footprint, node: &Node) -> Result<Vec<DVec2>> {
    let corners = match outline {
        data::Footprint::Corners(corners) => corners.iter().copied().map(DVec2::from).collect(),
        data::Footprint::Rectangle(size) => {
            let half = DVec2::from(*size) / 2.0;
            rectangle(-half, half)
        }
    };
    if corners.len() > MAX_CORNERS {
        return Err(node.expected(&format!("at most {MAX_CORNERS} corners")));
    }
    let advice = "these corners cross themselves or enclose nothing; list three or more in order around the building";
    simple_outline(&corners).ok_or_else(|| node.place.error(advice))
}
