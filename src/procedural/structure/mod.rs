//! Buildings: parameters become floor plans, which become solids, and then pieces.

mod blueprint;
mod building;
pub mod convex;
mod drawing;
mod extrude;
mod interior;
mod layout;
pub mod plan;
mod resolve;
mod roof;
mod spaces;
pub mod span;
mod stairs;
mod storeys;
pub mod svg;
#[cfg(test)]
mod tests;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use crate::{
    base::{error::Result, math::Random},
    fracture::{Fracture, Fragment, Pattern, Progress, SharedFace, fracture},
    model::BondMaterial,
};
pub use blueprint::{Blueprint, Floor, Opening, Role, Roof, Sides, Stairs, Wall};
pub use building::{Building, MAX_BAYS, Materials};
pub use drawing::{Drawing, Usage};
use extrude::Member;
pub use extrude::{GLASS_THICKNESS, Prism, vertical_extrusion};
pub use interior::Interior;
pub use layout::{BuildingSpec, Templates};
pub use plan::{area, edges, inside_distance, simple_outline, subtract};
pub use resolve::ResolvedDrawing;

/// Members touch across gaps of up to this many metres.
const CONTACT_TOLERANCE: f64 = 1e-3;

/// A wall is this many times as strong over its openings. Plain masonry would not span a wide window.
const LINTEL_STRENGTH: f32 = 4.0;

/// The material of an infill joint: the soft joint around glass and infill, which keeps the frame's
/// load off them.
pub fn infill_joint(material: BondMaterial) -> BondMaterial {
    BondMaterial {
        young: 2e7,
        tensile: material.tensile.min(0.4e6),
        shear: material.shear.min(0.4e6),
        compressive: material.compressive.min(10e6),
        fracture_energy: 4000.0,
        reinforcement: 0.0,
        ..material
    }
}

impl Blueprint {
    /// Fractures the building into about `pieces` pieces, with at least one per member. Each
    /// fragment's part, group and surface material is its `Role`.
    pub fn cut(
        &self,
        pieces: usize,
        scale: DVec3,
        mut random: Random,
        progress: Progress,
    ) -> Result<Fracture> {
        let members = self.members();
        let jobs = Vec::from_iter(
            members
                .iter()
                .zip(allocate_pieces(pieces, &members))
                .map(|job| (job, random.next_u64())),
        );
        let cut_one = |&((member, pieces), seed): &((&Member, usize), u64)| {
            let solid = member
                .solid
                .clone()
                .transformed(&DAffine3::from_scale(scale));
            let mut cut = fracture(
                &solid,
                Pattern::Voronoi { pieces },
                Random::new(seed),
                &|_| (),
            )?;
            for face in &mut cut.faces {
                if member
                    .lintel
                    .is_some_and(|height| face.centre.y / scale.y > height)
                {
                    face.strength = LINTEL_STRENGTH;
                }
            }
            Ok(cut)
        };
        let (mut whole, mut member_of) = (Fracture::default(), Vec::new());
        for batch in jobs.chunks(256) {
            let cuts: Vec<Result<Fracture>> = batch.par_iter().map(cut_one).collect();
            for (((member, _), _), cut) in batch.iter().zip(cuts) {
                let first = whole.fragments.len() as u32;
                whole.append(cut?.in_role(member.role));
                member_of.resize(whole.fragments.len(), first);
            }
            progress((whole.fragments.len() as f64 / pieces as f64).min(1.0));
        }
        whole.bond_members(&member_of, CONTACT_TOLERANCE * scale.abs().min_element());
        Ok(whole)
    }

    /// Whether a face of the upright building is an `infill_joint`. Load-bearing walls have one
    /// only where they meet a column.
    pub fn is_infill_joint(&self, face: &SharedFace, fragments: &[Fragment]) -> bool {
        let [a, b] = face
            .fragments
            .map(|index| Role::ALL[fragments[index as usize].part as usize]);
        let is_infill = |role: Role, up: f64| role == Role::Wall && (self.infill || up.abs() < 0.5);
        a != b
            && (a == Role::Glass
                || b == Role::Glass
                || is_infill(a, face.normal.y)
                || is_infill(b, -face.normal.y))
    }
}

impl Fracture {
    fn in_role(mut self, role: Role) -> Self {
        for fragment in &mut self.fragments {
            (fragment.part, fragment.group) = (role as u32, role as u32);
            (fragment.surface.triangles.iter_mut())
                .for_each(|triangle| triangle.material = role as u32);
        }
        self
    }
}

/// Divides `pieces` among the members, by bisecting for the one piece width that gives this total.
fn allocate_pieces(pieces: usize, members: &[Member]) -> Vec<usize> {
    let count =
        |member: &Member, width: f64| (member.size / width).max(DVec3::ONE).element_product();
    let (mut narrow, mut wide) = (1e-3_f64, 1e4_f64);
    for _ in 0..40 {
        let width = (narrow * wide).sqrt();
        let total: f64 = members.iter().map(|member| count(member, width)).sum();
        *if total > pieces as f64 {
            &mut narrow
        } else {
            &mut wide
        } = width;
    }
    let mut owed = 0.0;
    let rounded = |member: &Member| {
        let wanted = count(member, wide) + owed;
        let given = wanted.round().max(1.0);
        owed = wanted - given;
        given as usize
    };
    members.iter().map(rounded).collect()
}
