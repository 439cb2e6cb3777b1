//! Bonds to the ground.
//!
//! An object is set in a thin bed of mortar, and is bonded wherever its underside lies in that
//! bed. For a flat base that is the base itself; rounded feet get an area instead of a point.

use glam::DVec3;
use smallvec::SmallVec;

use super::{Bond, BondMaterial, PieceId};
use crate::{
    base::{
        error::{Error, Result},
        math::significant,
    },
    fracture::Fragment,
    mesh::{Bounds, Moments, edges::edges_of},
};

/// The bed's depth as a share of the object's height, and at most in metres.
const BED_DEPTH: (f64, f64) = (0.01, 0.05);
/// The widest gap under an object that counts as careless placing, in beds.
const MAX_GAP_IN_BEDS: f64 = 5.0;

pub struct GroundBed {
    /// The height of the object's lowest point.
    lowest: f64,
    depth: f64,
}

impl GroundBed {
    pub fn of(fragments: &[Fragment]) -> Result<Self> {
        let Bounds { min, max } = Bounds::of(fragments.iter().flat_map(|fragment| {
            let offsets = fragment.surface.positions.iter();
            offsets.map(|offset| fragment.mass.centre + offset.as_dvec3())
        }));
        let (lowest, depth) = (min.y, ((max.y - min.y) * BED_DEPTH.0).min(BED_DEPTH.1));
        if lowest > MAX_GAP_IN_BEDS * depth {
            return Err(Error::input(format!(
                "the object's lowest point is {} m above the ground; \
                 lower its position by that much, or anchor it with a box",
                significant(lowest, 4)
            )));
        }
        Ok(Self { lowest, depth })
    }

    pub fn warning(&self) -> Option<String> {
        let distance = significant(self.lowest.abs(), 4);
        if self.lowest > self.depth {
            Some(format!(
                "it is bonded to the ground across a gap of {distance} m; lower its position by that much"
            ))
        } else if self.lowest < -MAX_GAP_IN_BEDS * self.depth {
            Some(format!(
                "it reaches {distance} m into the ground; raise its position by that much to stand it on top"
            ))
        } else {
            None
        }
    }

    pub fn bond(
        &self,
        piece: PieceId,
        fragment: &Fragment,
        bond_material: BondMaterial,
    ) -> Option<Bond> {
        let underside = self.underside(fragment);
        // Rounding leaves a vertical side a trace of area.
        let least = 1e-5 * fragment.mass.mass.powf(2.0 / 3.0);
        (underside.measure > least).then(|| Bond {
            piece,
            other: None,
            area: underside.measure,
            centre: underside.centre(),
            normal: DVec3::NEG_Y,
            second_moment: underside.second_moment(),
            material: bond_material,
            broken: false,
        })
    }

    /// The faces in the bed that look down, projected on the ground.
    fn underside(&self, Fragment { mass, surface, .. }: &Fragment) -> Moments {
        let mut underside = Moments::about(mass.centre.with_y(0.0));
        let top_of_bed = self.lowest.max(0.0) + self.depth;
        for triangle in &surface.triangles {
            let corner = |index: u32| mass.centre + surface.positions[index as usize].as_dvec3();
            let [a, b, c] = triangle.vertices.map(corner);
            if (b - a).cross(c - a).y >= 0.0 {
                continue;
            }
            // A cut face rests on another piece, and is held only where it is buried.
            let level = if triangle.inner { 0.0 } else { top_of_bed };
            let polygon = part_below([a, b, c], level);
            for pair in polygon.windows(2).skip(1) {
                let flat = [polygon[0], pair[0], pair[1]].map(|point| point.with_y(0.0));
                underside.add_triangle(flat, DVec3::NEG_Y);
            }
        }
        underside
    }
}

fn part_below(corners: [DVec3; 3], level: f64) -> SmallVec<[DVec3; 4]> {
    let mut polygon = SmallVec::new();
    for [from, to] in edges_of(corners) {
        if from.y < level {
            polygon.push(from);
        }
        if (from.y < level) != (to.y < level) {
            polygon.push(from.lerp(to, (level - from.y) / (to.y - from.y)));
        }
    }
    polygon
}
