//! The part of a bond's strength that its sustained load takes, and that a blow therefore lacks.
//!
//! A lattice carries only the stress that blows add. By superposition, its bonds fail when that
//! exceeds what is left. A structure swings both ways, so the two are taken to bend a bond alike.

use crate::{
    model::BondMaterial,
    sim::{
        rules::breaking::{ARRIVAL_UTILISATION, MIN_REMAINING_FRACTION},
        stress::bond_law::{BondLaw, Stress},
    },
};

/// What is taken from each strength, in pascals. Pressure adds to the tensile and shear strengths.
#[derive(Clone, Copy, Default)]
pub struct Preload {
    tensile: f32,
    compressive: f32,
    shear: f32,
}

impl Preload {
    /// A stress below the least share of a bond's strength that a lattice resolves counts as none.
    pub fn new(law: &BondLaw, sustained: &Stress) -> Self {
        let [tension, bending, sliding, twisting] = law.components(sustained);
        if (tension.abs() + bending).max(sliding + twisting)
            < ARRIVAL_UTILISATION * law.material.weakest()
        {
            return Self::default();
        }
        Self {
            tensile: bending + tension,
            compressive: (bending - tension).max(0.0),
            shear: sliding + twisting - law.material.friction * (-tension).max(0.0),
        }
    }

    /// The share of a bond's weakest strength that a blow finds, up to all of it.
    pub fn remaining_share(self, material: BondMaterial) -> f32 {
        (self.remainder(material).weakest() / material.weakest()).min(1.0)
    }

    /// The material as a blow finds it. The load does a part of the work of opening a crack, which
    /// under linear softening leaves the square of the remaining share. Pressure adds to that work.
    pub fn remainder(self, material: BondMaterial) -> BondMaterial {
        let less =
            |strength: f32, taken: f32| (strength - taken).max(MIN_REMAINING_FRACTION * strength);
        let mut remainder = BondMaterial {
            tensile: less(material.tensile, self.tensile),
            compressive: less(material.compressive, self.compressive),
            shear: less(material.shear, self.shear),
            ..material
        };
        let share = remainder.weakest() / material.weakest();
        remainder.fracture_energy *= share * share.min(1.0);
        remainder
    }
}
