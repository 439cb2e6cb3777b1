//! Bonds, and what they are made of.

use glam::{DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::{BondId, Model, PieceId};
use crate::{base::material::Material, fracture::SharedFace};

/// The face that two pieces share, or a piece and the ground.
#[derive(Clone, Debug, Serialize)]
pub struct Bond {
    pub piece: PieceId,
    /// `None` is the ground.
    pub other: Option<PieceId>,
    pub area: f64,
    pub centre: DVec3,
    /// The normal points out of `piece`.
    pub normal: DVec3,
    /// The second moment of area: the integral of `r rᵀ` over the face, with `r` measured from
    /// `centre`.
    pub second_moment: DMat3,
    /// The bond's material before any zone has changed it.
    pub material: BondMaterial,
    /// Whether the bond is a crack from the start: it bears compression and friction, but holds
    /// nothing together.
    pub broken: bool,
}

/// What a bond is made of, in the units of `Material`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BondMaterial {
    pub young: f32,
    pub tensile: f32,
    pub shear: f32,
    pub compressive: f32,
    pub fracture_energy: f32,
    pub friction: f32,
    pub reinforcement: f32,
    pub stretch: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum BondParameter {
    /// A factor on all three strengths.
    Strength,
    Young,
    Tensile,
    Shear,
    Compressive,
    Friction,
    Reinforcement,
    Stretch,
}

/// A user's change to one bond. It is a ratio, so that a zone's keys still act on it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BondEdit {
    pub parameter: BondParameter,
    pub from: f32,
    pub to: f32,
}

impl BondMaterial {
    /// Squares of strengths must fit an f32.
    const STRENGTHS: [f32; 2] = [1e-3, 1e18];

    /// The material at the tip of a crack, which leaves its compressive strength alone.
    pub fn notched(self, factor: f32) -> Self {
        Self {
            tensile: self.tensile * factor,
            shear: self.shear * factor,
            ..self
        }
    }

    /// The pressure along one axis at which bonded pieces fail: by crushing, or by sliding on their
    /// worst plane (Mohr-Coulomb).
    pub fn uniaxial_strength(self) -> f32 {
        (2.0 * self.shear * (self.friction.hypot(1.0) + self.friction)).min(self.compressive)
    }

    /// The material of a bond between two materials, with the weaker of each strength.
    pub fn between(a: &Material, b: &Material) -> Self {
        let bond_material = Self {
            young: (2.0 / (a.young.recip() + b.young.recip())) as f32,
            tensile: a.tensile.min(b.tensile) as f32,
            shear: a.shear.min(b.shear) as f32,
            compressive: a.compressive.min(b.compressive) as f32,
            fracture_energy: a.fracture_energy.min(b.fracture_energy) as f32,
            friction: a.friction.midpoint(b.friction) as f32,
            reinforcement: a.reinforcement.min(b.reinforcement) as f32,
            stretch: a.stretch.min(b.stretch) as f32,
        };
        bond_material.strengthened(1.0)
    }

    /// Scales the strengths, and the fracture energy so that the bond stays as brittle.
    pub fn strengthened(self, factor: f32) -> Self {
        let [least, most] = Self::STRENGTHS;
        let scaled = |strength: f32| (strength.min(most) * factor).clamp(least, most);
        Self {
            young: self.young.max(1.0),
            tensile: scaled(self.tensile),
            shear: scaled(self.shear),
            compressive: scaled(self.compressive),
            fracture_energy: (self.fracture_energy * factor.min(1e9).powi(2)).min(most),
            ..self
        }
    }

    /// Scales the strengths like `strengthened`, but not the compressive one.
    pub fn toughened(self, factor: f32) -> Self {
        Self {
            compressive: self.compressive,
            ..self.strengthened(factor)
        }
    }

    #[inline]
    /// The tensile, compressive and shear strengths, and the friction.
    pub fn strengths(&self) -> [f32; 4] {
        [self.tensile, self.compressive, self.shear, self.friction]
    }

    pub fn weakest(&self) -> f32 {
        self.tensile.min(self.shear).min(self.compressive)
    }

    /// Returns `None` for `Strength`, which is no field.
    pub fn field(&mut self, parameter: BondParameter) -> Option<&mut f32> {
        Some(match parameter {
            BondParameter::Strength => return None,
            BondParameter::Young => &mut self.young,
            BondParameter::Tensile => &mut self.tensile,
            BondParameter::Shear => &mut self.shear,
            BondParameter::Compressive => &mut self.compressive,
            BondParameter::Friction => &mut self.friction,
            BondParameter::Reinforcement => &mut self.reinforcement,
            BondParameter::Stretch => &mut self.stretch,
        })
    }
}

impl Bond {
    pub fn pieces(&self) -> impl Iterator<Item = PieceId> + use<> {
        std::iter::once(self.piece).chain(self.other)
    }

    /// The rotation that takes X to the normal, and Y and Z to the face's principal axes, with the second moments over
    /// the area along those two.
    pub fn principal_axes(&self) -> (DQuat, [f64; 2]) {
        let frame = DQuat::from_rotation_arc(DVec3::X, self.normal);
        let product = |a: DVec3, b: DVec3| a.dot(self.second_moment * b) / self.area;
        let [y, z] = [DVec3::Y, DVec3::Z].map(|axis| frame * axis);
        let roll = 0.5 * (2.0 * product(y, z)).atan2(product(y, y) - product(z, z));
        let frame = frame * DQuat::from_rotation_x(roll);
        let along = |axis: DVec3| product(frame * axis, frame * axis).max(0.0);
        (frame, [DVec3::Y, DVec3::Z].map(along))
    }

    /// The arms from the centre to two sides of the rectangle that has the face's second moment, the longer first.
    pub fn half_sides(&self) -> [DVec3; 2] {
        let (frame, [y, z]) = self.principal_axes();
        [DVec3::Y * (3.0 * y).sqrt(), DVec3::Z * (3.0 * z).sqrt()].map(|arm| frame * arm)
    }
}

impl Model {
    /// The plastic strain at which a bond tears once it has yielded. It is 0 unless both its sides are ductile.
    pub fn elongation_of(&self, bond: &Bond) -> f64 {
        let of_pieces = bond.pieces().map(|id| self.material_of(id).elongation);
        of_pieces.fold(f64::MAX, f64::min)
    }

    pub fn has_ductile_bonds(&self) -> bool {
        self.bonds.iter().any(|bond| self.elongation_of(bond) > 0.0)
    }

    /// Whether any bond has reinforcement, or may be given some.
    pub fn may_have_reinforcement(&self) -> bool {
        let of_zones = self
            .zones
            .iter()
            .flat_map(|zone| &zone.parameters)
            .map(|own| own.0);
        let of_edits = self
            .bond_edits
            .values()
            .flatten()
            .map(|edit| edit.parameter);
        self.bonds
            .iter()
            .any(|bond| bond.material.reinforcement > 0.0)
            || (of_zones.chain(of_edits)).any(|own| matches!(own, BondParameter::Reinforcement))
    }

    /// A bond's material as its zones and edits leave it at `time`, with `factor` on its strengths.
    pub fn bond_material_at(&self, id: BondId, time: f64, mut factor: f32) -> BondMaterial {
        let bond = &self.bonds[id];
        let mut bond_material = bond.material;
        for zone in self.zones.changing(id) {
            let Some(time) = zone.local_time(time, bond.centre) else {
                continue;
            };
            for (parameter, value) in &zone.parameters {
                match bond_material.field(*parameter) {
                    Some(field) => *field = value.at(time, bond.centre, f64::from(*field)) as f32,
                    None => factor *= value.at(time, bond.centre, 1.0) as f32,
                }
            }
        }
        let mut bond_material = bond_material.strengthened(factor);
        for edit in self.bond_edits.get(&id).into_iter().flatten() {
            if let Some(field) = bond_material.field(edit.parameter) {
                *field = edit.to
                    * if edit.from > 0.0 {
                        *field / edit.from
                    } else {
                        1.0
                    };
            }
        }
        // The bond stays as brittle as it was, or a weakened one would stretch far before it parts.
        let bond_material = bond_material.strengthened(1.0);
        let ratio = (bond_material.weakest() / bond.material.weakest()).min(1e9);
        BondMaterial {
            fracture_energy: (bond.material.fracture_energy * ratio * ratio)
                .min(BondMaterial::STRENGTHS[1]),
            ..bond_material
        }
    }

    /// Makes the bond across a face. `id` gives the piece of each of the face's fragments.
    pub fn bond_across(&self, face: &SharedFace, id: impl Fn(u32) -> PieceId) -> Bond {
        let [piece, other] = face.fragments.map(id);
        let bond_material = BondMaterial::between(self.material_of(piece), self.material_of(other));
        Bond {
            piece,
            other: Some(other),
            area: face.area,
            centre: face.centre,
            normal: face.normal,
            second_moment: face.section,
            material: bond_material.toughened(face.strength),
            broken: false,
        }
    }
}
