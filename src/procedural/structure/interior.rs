//! The generator's slabs, columns and core, fitted into a building's skin. They overlap the skin,
//! and are trimmed later.

use glam::{DAffine3, DVec2, DVec3};

use super::{
    Building, MAX_BAYS, Materials, Role, Roof,
    blueprint::Floor,
    extrude::Member,
    plan::{
        Ring, area, edges, inside_distance, offset_outlines, region_area, simple_outline,
        simplified,
    },
    storeys::{MIN_FLOOR_FRACTION, Skin, Storey},
};
use crate::{
    base::error::{Error, Result},
    mesh::{Bounds, soup::Mesh},
};

/// How far the frame's plan may stray from the skin's, and how far it keeps clear of it, in metres.
const PLAN_TOLERANCE: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interior {
    pub storey_height: f64,
    pub bay: f64,
    pub core: bool,
}

impl Interior {
    /// `wall` is the skin's thickness.
    pub fn members(
        &self,
        skin: &[&Mesh],
        wall: f64,
        materials: &Materials,
    ) -> Result<Vec<(Role, Mesh)>> {
        let bounds = skin
            .iter()
            .map(|mesh| mesh.bounds())
            .fold(Bounds::EMPTY, Bounds::union);
        let [x, y, z] = bounds.size().as_vec3().to_array();
        let misfit = || {
            Error::input(format!(
                "no storey fits into this shape of {x} by {y} by {z} m, or too many do; check its `units` and `up`"
            ))
        };
        // The top slab ends in the roof, and so carries it.
        let skin = Skin::new(skin, bounds, wall);
        let height = skin
            .roof_height(self.storey_height)
            .unwrap_or(bounds.size().y)
            - 0.5 * wall;
        let storeys = (height / self.storey_height).round();
        if storeys < 1.0
            || storeys * bounds.size().x * bounds.size().z > MAX_BAYS * self.bay.powi(2)
        {
            return Err(misfit());
        }
        let storey_height = height / storeys;
        let mut storeys = skin.storeys(height, storeys as usize);
        let ceilings = storeys.iter().flat_map(|own| &own.ceiling);
        let widest = ceilings.map(|ring| area(ring)).fold(0.0, f64::max);
        let has_room = |own: &&Storey| region_area(&own.ceiling) > MIN_FLOOR_FRACTION * widest;
        storeys.truncate(storeys.iter().take_while(has_room).count());
        let mut members = Vec::new();
        for footprint in offset_outlines(
            &storeys.first().ok_or_else(misfit)?.ceiling,
            -0.5 * wall - 2.0 * PLAN_TOLERANCE,
        ) {
            let Some(footprint) = simple_outline(&simplified(footprint, PLAN_TOLERANCE)) else {
                continue;
            };
            let building = Building {
                footprint,
                storeys: storeys.len() as u32,
                storey_height,
                bay: self.bay,
                roof: Roof::Flat,
                core: self.core,
                walls: false,
                glass: false,
            };
            for (floor, storey) in building
                .blueprint(materials)
                .floors
                .into_iter()
                .zip(&storeys)
            {
                members.extend(fitted(floor, storey));
            }
        }
        let lift = DAffine3::from_translation(DVec3::Y * bounds.min.y);
        let placed = |member: Member| (member.role, member.solid.transformed(&lift).mesh().clone());
        match members.is_empty() {
            true => Err(misfit()),
            false => Ok(members.into_iter().map(placed).collect()),
        }
    }
}

/// A floor's members under the ceilings that lie over it, without those that would show outside.
fn fitted(mut floor: Floor, storey: &Storey) -> Vec<Member> {
    let (ceilings, [level, top]) = (&storey.ceiling, storey.levels);
    floor.height = top - level;
    let sides = Vec::from_iter(storey.room.iter().map(|ring| edges(ring)));
    let is_inside = |&at: &DVec2| sides.iter().any(|sides| inside_distance(sides, at) > 0.0);
    floor
        .columns
        .retain(|column| column[0].iter().all(is_inside));
    if !floor
        .walls
        .iter()
        .all(|wall| wall.ends.iter().all(is_inside))
    {
        (floor.walls, floor.shafts) = Default::default();
    }
    let (own, mut members) = (edges(&floor.outline), Vec::new());
    let lies_over = |ring: &&Ring| {
        let ring_edges = edges(ring);
        ring.iter().any(|&at| inside_distance(&own, at) > 0.0)
            || own
                .iter()
                .any(|edge| inside_distance(&ring_edges, edge.start) > 0.0)
    };
    for ceiling in ceilings.iter().filter(lies_over) {
        floor.outline.clone_from(ceiling);
        members.extend(floor.members(level));
        (floor.columns, floor.walls) = Default::default();
    }
    members
}
