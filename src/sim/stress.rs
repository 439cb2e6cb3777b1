//! How stiff a bond is, and how near a stress brings it to failing.
//!
//! A bond is a bed of springs over its face, equally stiff along and across the normal. When one
//! side shifts by `d` and turns by `θ` against the other, the traction at `r` from the face's
//! centre is `stiffness · (d + θ × r)`.

use glam::{DMat3, DQuat, Mat3A, Vec3A};

use super::{geometry, momentum::turned};
use crate::{
    material::Material,
    model::{Bond, Model, PieceId},
};

#[derive(Clone, Copy, Debug)]
pub struct BondLaw {
    /// Out of `Bond::piece`.
    pub normal: Vec3A,
    /// The face's section over its area.
    spread: Mat3A,
    /// The trace of `spread`.
    polar: f32,
    pub area: f32,
    /// In pascals a metre.
    pub stiffness: f32,
    pub tensile: f32,
    pub shear: f32,
    pub compressive: f32,
    pub friction: f32,
}

/// The traction on `Bond::piece` is `mean + gradient × r`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    pub mean: Vec3A,
    pub gradient: Vec3A,
}

impl BondLaw {
    /// For a cluster that has turned by `rotation`. The ground is rigid, and as strong as the
    /// piece on it.
    pub fn new(model: &Model, bond: &Bond, rotation: DQuat) -> Self {
        let material = |id: PieceId| &model.materials[model.pieces[id as usize].material as usize];
        let compliance = |id: PieceId| {
            let depth = (bond.centre - model.pieces[id as usize].mass.centre).dot(bond.normal);
            // The centre of a concave piece may lie in the plane of its face.
            depth.abs().max(0.1 * geometry::size(model, id)) / material(id).young
        };
        let [a, b] = [bond.piece, bond.other.unwrap_or(bond.piece)].map(material);
        let weaker = |strength: fn(&Material) -> f64| strength(a).min(strength(b)).min(1e18) as f32;
        let spread: DMat3 = turned(bond.section, rotation) / bond.area;
        Self {
            normal: (rotation * bond.normal).as_vec3a(),
            spread: spread.as_mat3().into(),
            polar: spread.diagonal().element_sum() as f32,
            area: bond.area as f32,
            stiffness: (compliance(bond.piece) + bond.other.map_or(0.0, compliance)).recip() as f32,
            tensile: weaker(|material| material.tensile),
            shear: weaker(|material| material.shear),
            compressive: weaker(|material| material.compressive),
            friction: (0.5 * (a.friction + b.friction)) as f32,
        }
    }

    /// About the face's centre, for each square metre.
    pub fn moment(&self, gradient: Vec3A) -> Vec3A {
        gradient * self.polar - self.spread * gradient
    }

    /// The worst ratio of stress to strength on the face: 1 is failing.
    pub fn load(&self, stress: &Stress) -> f32 {
        let tension = stress.mean.dot(self.normal);
        let slope = self.normal.cross(stress.gradient);
        // At the edge of the rectangle that has the same section.
        let bending = (3.0 * slope.dot(self.spread * slope)).abs().sqrt();
        let twisting = stress.gradient.dot(self.normal).abs() * self.polar.sqrt();
        let shear = (stress.mean - self.normal * tension).length() + twisting;
        let grip = self.shear - self.friction * tension.min(0.0);
        let stresses = Vec3A::new(bending + tension, bending - tension, shear);
        (stresses / Vec3A::new(self.tensile, self.compressive, grip)).max_element()
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, dvec3};

    use super::*;
    use crate::{fracture::Pattern, mesh::Solid, model::Behaviour, sim::cases::Stage};

    /// Concrete, 0.2 m deep and 0.1 m wide, between blocks 0.5 m long.
    fn beam_joint() -> BondLaw {
        let (mut stage, beam) = (Stage::new(), Solid::cuboid(dvec3(1.0, 0.2, 0.1)));
        let halves = (Pattern::Grid { cells: [2, 1, 1] }, 1);
        (stage.cut(&beam, halves, DVec3::ZERO, &Behaviour::default())).unwrap();
        BondLaw::new(&stage.model, &stage.model.bonds[0], DQuat::IDENTITY)
    }

    fn assert_near(measured: f32, right: f32) {
        assert!(
            (measured / right - 1.0).abs() < 1e-4,
            "{measured} is not {right}"
        );
    }

    #[test]
    fn stiffness_and_bending_follow_beam_theory() {
        let law = beam_joint();
        assert_near(law.stiffness, 30e9 / 0.5);
        let gradient = Vec3A::Z * 1e7;
        let moment = law.moment(gradient).z * law.area;
        let edge_stress = 6.0 * moment / (0.1 * 0.2 * 0.2);
        let mean = Vec3A::ZERO;
        assert_near(law.load(&Stress { mean, gradient }), edge_stress / 3e6);
    }

    #[test]
    fn each_stress_meets_its_own_strength() {
        let law = beam_joint();
        let load = |tension: f32, shear: f32| {
            law.load(&Stress {
                mean: (law.normal * tension + Vec3A::Y * shear) * 1e6,
                gradient: Vec3A::ZERO,
            })
        };
        assert_near(load(3.0, 0.0), 1.0);
        assert_near(load(-30.0, 0.0), 1.0);
        assert_near(load(0.0, 6.0), 1.0);
        assert_near(load(-10.0, 6.0 + 0.6 * 10.0), 1.0);
    }
}
