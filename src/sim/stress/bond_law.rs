//! How stiff a bond is, and how near a stress brings it to failing.
//!
//! A bond is a bed of springs over its face, equally stiff along and across the normal. When one
//! side translates by `d` and rotates by `θ` against the other, the traction at `r` from the face's
//! centre is `stiffness · (d + θ × r)`.

use std::ops::{Add, Div, Mul, Sub};

use glam::{DMat3, DQuat, Mat3A, Quat, Vec3A};
use serde::{Deserialize, Serialize};

use crate::{
    model::{Bond, BondId, BondMaterial, Model, PieceId},
    sim::{
        momentum::rotated_tensor,
        rules::breaking::{CRUSHING_AREA_FRACTION, MIN_PRESSED_FRACTION, SLIVER_WIDTH_FRACTION},
    },
};

#[derive(Clone, Copy, Debug)]
pub struct BondLaw {
    /// The normal points out of `Bond::piece`.
    pub normal: Vec3A,
    /// The gyration tensor: the face's second moment over its area.
    pub gyration: Mat3A,
    /// The trace of the gyration tensor.
    pub polar: f32,
    pub area: f32,
    /// The stiffness, in pascals per metre.
    pub stiffness: f32,
    pub material: BondMaterial,
}

/// The traction on `Bond::piece` is `mean + gradient × r`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stress {
    pub mean: Vec3A,
    pub gradient: Vec3A,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureMode {
    Tension,
    Compression,
    Shear,
}

/// The length of material that a bond stands for. The ground is rigid.
pub fn strained_length(model: &Model, bond: &Bond) -> f32 {
    let depth = |id: PieceId| {
        let depth = (bond.centre - model.piece(id).mass.centre)
            .dot(bond.normal)
            .abs();
        // The centre of a concave piece may lie in the plane of its face.
        let is_shallow =
            (10.0 * depth).powi(3) * model.material_of(id).density < model.piece(id).mass.mass;
        if is_shallow {
            0.1 * model.size_of(id)
        } else {
            depth
        }
    };
    // The centre of a static terrain may lie anywhere.
    let [own, other] = [Some(bond.piece), bond.other].map(|id| id.map_or(0.0, depth));
    let is_static = |id: Option<PieceId>| id.is_some_and(|id| model.piece(id).is_static);
    let length = match (is_static(Some(bond.piece)), is_static(bond.other)) {
        (true, false) => other + own.min(other),
        (false, true) => own + own.min(other),
        // Two pieces that lie side by side, but offset, strain over all of that offset.
        _ => (own + other).max(bond.other.map_or(0.0, |id| {
            model
                .piece(id)
                .mass
                .centre
                .distance(model.piece(bond.piece).mass.centre)
        })),
    };
    let smallest = bond
        .pieces()
        .map(|id| model.size_of(id))
        .fold(f64::MAX, f64::min);
    let softening = (SLIVER_WIDTH_FRACTION * smallest / bond.area.sqrt()).clamp(1.0, 8.0);
    (softening * if length > 0.0 { length } else { own }) as f32
}

/// The opening at which a bond parts, over that at which it starts to soften. Below 1, its elastic
/// energy is more than its crack needs, and it snaps at once.
pub fn ductility(material: &BondMaterial, stiffness: f32) -> f32 {
    2.0 * (material.fracture_energy / material.weakest()) * (stiffness / material.weakest())
}

/// The one failure criterion, for dead weight and blows alike. It gives the utilisations in the order
/// of `FailureMode`. Shear strength grows with the pressure (Mohr-Coulomb).
#[inline(always)]
pub fn failure_criterion<T>(
    [tension, bending, sliding, twisting]: [T; 4],
    pressure: T,
    [tensile, compressive, shear, friction]: [T; 4],
) -> [T; 3]
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
{
    [
        (bending + tension) / tensile,
        (bending - tension) / compressive,
        (sliding + twisting) / (shear + friction * pressure),
    ]
}

/// The piece that gives way when a bond fails in compression: the weaker, or the smaller.
pub fn crushed_piece(model: &Model, bond: BondId) -> Option<PieceId> {
    let bearable = |id: &PieceId| model.material_of(*id).compressive * model.size_of(*id).powi(2);
    let bond = &model.bonds[bond];
    let is_brittle =
        |&id: &PieceId| !model.piece(id).is_static && model.material_of(id).elongation == 0.0;
    let pieces = bond.pieces().filter(is_brittle);
    let weaker = pieces.min_by(|a, b| bearable(a).total_cmp(&bearable(b)))?;
    (bond.area > CRUSHING_AREA_FRACTION * model.size_of(weaker).powi(2)).then_some(weaker)
}

impl BondLaw {
    /// The law of a bond whose cluster has rotated by `rotation`.
    pub fn new(model: &Model, bond: &Bond, bond_material: BondMaterial, rotation: DQuat) -> Self {
        let stiffness = bond_material.young / strained_length(model, bond);
        Self::with_stiffness(bond, bond_material, rotation, stiffness)
    }

    pub fn with_stiffness(
        bond: &Bond,
        bond_material: BondMaterial,
        rotation: DQuat,
        stiffness: f32,
    ) -> Self {
        let spread: DMat3 = rotated_tensor(bond.second_moment, rotation) / bond.area;
        Self {
            normal: (rotation * bond.normal).as_vec3a(),
            gyration: spread.as_mat3().into(),
            polar: spread.diagonal().element_sum() as f32,
            area: bond.area as f32,
            stiffness,
            material: bond_material,
        }
    }

    pub fn ductility(&self) -> f32 {
        ductility(&self.material, self.stiffness)
    }

    /// The moment about the face's centre, per square metre.
    #[inline]
    pub fn moment(&self, gradient: Vec3A) -> Vec3A {
        gradient * self.polar - self.gyration * gradient
    }

    /// The mean tension, and the most that bending, sliding and twisting add anywhere.
    #[inline]
    pub fn components(&self, stress: &Stress) -> [f32; 4] {
        let tension = stress.mean.dot(self.normal);
        let slope = self.normal.cross(stress.gradient);
        // Bending stress is taken at the edge of the rectangle that has the same second moment.
        let bending = (3.0 * slope.dot(self.gyration * slope)).abs().sqrt();
        let twisting = stress.gradient.dot(self.normal).abs() * self.polar.sqrt();
        [
            tension,
            bending,
            (stress.mean - self.normal * tension).length(),
            twisting,
        ]
    }

    #[inline]
    fn utilisations(&self, stress: &Stress) -> Vec3A {
        let (components, strengths) = (self.components(stress), self.material.strengths());
        failure_criterion(components, (-components[0]).max(0.0), strengths).into()
    }

    /// The worst ratio of stress to strength on the face. 1 is breaking.
    #[inline]
    pub fn utilisation(&self, stress: &Stress) -> f32 {
        self.utilisations(stress).max_element()
    }

    pub fn worst(&self, stress: &Stress) -> (f32, FailureMode) {
        let loads = self.utilisations(stress);
        let worst = loads.max_position();
        // Bending is no reason to crush a material that is as strong both ways.
        let is_pressed = -stress.mean.dot(self.normal)
            > MIN_PRESSED_FRACTION * loads.y * self.material.compressive;
        let pressed = if is_pressed {
            FailureMode::Compression
        } else {
            FailureMode::Tension
        };
        (
            loads[worst],
            [FailureMode::Tension, pressed, FailureMode::Shear][worst],
        )
    }
}

impl Stress {
    pub fn rotated(self, rotation: Quat) -> Self {
        Self {
            mean: rotation * self.mean,
            gradient: rotation * self.gradient,
        }
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self {
            mean: self.mean * factor,
            gradient: self.gradient * factor,
        }
    }
}

impl FailureMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tension => "tension",
            Self::Compression => "compression",
            Self::Shear => "shear",
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, dvec3};

    use super::*;
    use crate::{fracture::Pattern, mesh::Solid, model::Behaviour, sim::cases::CaseScene};

    /// Concrete, 0.2 m deep and 0.1 m wide, between blocks 0.5 m long.
    fn beam_joint() -> BondLaw {
        let (mut scene, beam) = (CaseScene::new(), Solid::cuboid(dvec3(1.0, 0.2, 0.1)));
        let halves = (Pattern::Grid { cells: [2, 1, 1] }, 1);
        (scene.cut(&beam, halves, DVec3::ZERO, &Behaviour::default())).unwrap();
        let bond = &scene.model.bonds[0];
        BondLaw::new(&scene.model, bond, bond.material, DQuat::IDENTITY)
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
        assert_near(
            law.utilisation(&Stress { mean, gradient }),
            edge_stress / 3e6,
        );
    }

    #[test]
    fn each_stress_meets_its_own_strength() {
        let law = beam_joint();
        let load = |tension: f32, shear: f32| {
            law.utilisation(&Stress {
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
