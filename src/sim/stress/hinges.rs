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
        rules::breaking::{MAX_SWING, MIN_HINGE_STRAIN, WORST_HINGE_SHARE},
        spatial::DSpatialVector,
    },
};

impl Structure {
    /// `iteration.wgsl` makes the same test.
    pub fn is_mechanism(&self, displacements: &[DSpatialVector]) -> bool {
        let max_squared = (MAX_SWING * self.width).powi(2);
        let is_hinge = |member: &Member| {
            let stress = member.intact_stress(displacements);
            self.strain(member, &stress) > MIN_HINGE_STRAIN && member.law.utilisation(&stress) > 1.0
        };
        (displacements.iter()).any(|own| own.linear.length_squared() > max_squared)
            && self.members.iter().any(is_hinge)
    }

    /// The hinges that break, among a mechanism's cracks and failing bonds. The worst always does.
    pub fn worst_hinges(&self, critical: &[(u32, Stress)]) -> Vec<BondId> {
        let strains = Vec::from_iter(critical.iter().map(|(index, stress)| {
            let member = &self.members[*index as usize];
            (member.bond, self.strain(member, stress))
        }));
        let worst = strains.iter().map(|own| own.1).fold(0.0, f32::max);
        let least = (WORST_HINGE_SHARE * worst).max(MIN_HINGE_STRAIN.min(worst));
        let hinges = strains
            .into_iter()
            .filter(|own| own.1 > 0.0 && own.1 >= least);
        hinges.map(|own| own.0).collect()
    }

    /// A bond's rotation in radians, plus its opening in typical widths. A crack has none.
    fn strain(&self, member: &Member, stress: &Stress) -> f32 {
        let deformation = stress.gradient.length() + stress.mean.length() / self.width as f32;
        match member.crack {
            None => deformation / member.law.stiffness,
            Some(_) => 0.0,
        }
    }
}
