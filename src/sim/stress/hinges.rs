//! Mechanisms: clusters of which a part swings on a *hinge*, a bond that is far too soft for its load.
//!
//! Small-displacement theory lets such a part travel for kilometres. Rounding its displacements to f32
//! then strains all its bonds, and conjugate gradients diverge. Only the hinges' own strains can still
//! be trusted, so the solve stops, and they alone break.

use super::{
    bond_law::Stress,
    structure::{Member, Structure},
};
use crate::{
    model::BondId,
    sim::{
        rules::breaking::{MAX_SWING, MIN_HINGE_STRAIN},
        spatial::DSpatialVector,
    },
};

/// Hinges with this share of the worst one's strain break with it.
const WORST_SHARE: f32 = 0.01;

impl Structure {
    /// `cycle.wgsl` and `faces.wgsl` make the same test.
    pub fn is_mechanism(&self, displacements: &[DSpatialVector]) -> bool {
        let max_squared = (MAX_SWING * self.width).powi(2);
        let is_hinge =
            |member| (self.hinge_strain(member, &member.intact_stress(displacements))).is_some();
        (displacements.iter()).any(|own| own.linear.length_squared() > max_squared)
            && self.members.iter().any(is_hinge)
    }

    /// The hinges that break, among some members with their stresses.
    pub fn worst_hinges(&self, members: &[(u32, Stress)]) -> Vec<BondId> {
        let hinges = Vec::from_iter(members.iter().filter_map(|(index, stress)| {
            let member = &self.members[*index as usize];
            Some((member.bond, self.hinge_strain(member, stress)?))
        }));
        let least = WORST_SHARE * hinges.iter().map(|hinge| hinge.1).fold(0.0, f32::max);
        let worst = hinges.into_iter().filter(|hinge| hinge.1 >= least);
        worst.map(|hinge| hinge.0).collect()
    }

    /// A hinge's rotation in radians, plus its opening in typical widths. `None` for other members.
    fn hinge_strain(&self, member: &Member, stress: &Stress) -> Option<f32> {
        let strain = (stress.gradient.length() + stress.mean.length() / self.width as f32)
            / member.law.stiffness;
        (member.crack.is_none()
            && strain > MIN_HINGE_STRAIN
            && member.law.utilisation(stress) > 1.0)
            .then_some(strain)
    }
}
