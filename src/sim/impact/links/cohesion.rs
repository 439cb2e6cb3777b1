//! A bond in a lattice: a cohesive zone with linear softening (Hillerborg et al. 1976).

use fearless_simd::prelude::*;

use super::{LinkBatch, LinkEvents, WideStress, bits, share_within};
use crate::sim::{
    cpu::lanes::{Mask, Wide, Wide3},
    rules::breaking::{
        ARRIVAL_UTILISATION, GRINDING_WORK_RATIO, MAX_PLASTIC_FLOW, QUIET_UTILISATION,
    },
    stress::bond_law::failure_criterion,
};

impl LinkBatch {
    /// Stress beyond the strength that is left softens a bond, and is relieved.
    #[inline(always)]
    pub(super) fn soften<S: Simd>(
        &mut self,
        stress: &mut WideStress<S>,
        is_active: bool,
    ) -> LinkEvents {
        let simd = stress.mean.x.simd;
        let mut events = LinkEvents::default();
        if self.frontier & !self.cracked != 0 {
            let level = self.mean_square(stress, self.faces.inverse_least.load(simd));
            let has_arrived = bits::<S>(level.simd_gt(ARRIVAL_UTILISATION.powi(2)));
            events.reached = has_arrived & self.frontier & !self.cracked;
        }
        let softening = self.softening.load(simd);
        let strength = -softening + 1.0;
        let relevant = strength.min(if is_active { 1.0 } else { QUIET_UTILISATION });
        let bound = self.mean_square(stress, self.inverse_weakest.load(simd)) * 2.0;
        self.is_near_failing = bits::<S>(bound.simd_gt(relevant * relevant)) & !self.cracked != 0;
        if !self.is_near_failing {
            return events;
        }
        let [utilisation, pulled] = self.utilisations_under(stress, self.cracked);
        events.is_active = utilisation.simd_gt(relevant.max(0.0)).any_true();
        let excess = (utilisation - strength.max(0.0)).max(0.0);
        if !excess.simd_gt(0.0).any_true() {
            return events;
        }
        // The less that tension has to do with a failure, the more work it takes (Cusatis et al. 2011).
        let grinding = -share_within(utilisation, pulled.max(0.0)) + 1.0;
        let ductility =
            self.faces.ductility.load(simd) * (grinding * (GRINDING_WORK_RATIO - 1.0) + 1.0);
        let softening = (softening + excess / (ductility - 1.0).max(1e-6)).min(softening.max(1.0));
        events.broken = bits::<S>(softening.simd_ge(1.0)) & !self.cracked;
        self.cracked |= events.broken;
        self.hinges |= events.broken & self.ductile;
        self.softening.store(softening);
        let relief = share_within(utilisation, -softening + 1.0);
        let relief =
            Mask::from_bitmask(simd, self.cracked.into()).select(Wide::splat(simd, 1.0), relief);
        (stress.mean, stress.gradient) = (stress.mean * relief, stress.gradient * relief);
        events
    }

    /// A plastic hinge bears its whole strength until it tears (perfect plasticity, by radial return). Without that, the
    /// pieces would fly apart before the solver could tie them.
    #[inline(always)]
    pub(super) fn flow<S: Simd>(&mut self, stress: &mut WideStress<S>) {
        let simd = stress.mean.x.simd;
        let overload = self.utilisations_under(stress, !self.hinges)[0].max(1.0);
        let relief = overload.recip();
        (stress.mean, stress.gradient) = (stress.mean * relief, stress.gradient * relief);
        let softening =
            (overload - 1.0).mul_add(MAX_PLASTIC_FLOW.recip(), self.softening.load(simd));
        self.softening.store(softening);
        self.hinges &= bits::<S>(softening.simd_lt(2.0));
    }

    /// The square of a scaled stress. Twice this bounds the square of the stress anywhere on the face,
    /// and takes no roots.
    #[inline(always)]
    fn mean_square<S: Simd>(&self, stress: &WideStress<S>, scale: Wide<S>) -> Wide<S> {
        let (mean, gradient) = (stress.mean * scale, stress.gradient * scale);
        (gradient.dot(gradient)).mul_add(self.polar(scale.simd) * 3.0, mean.dot(mean))
    }

    /// The utilisation of each intact bond, and zero for a crack.
    #[inline(always)]
    pub fn utilisation<S: Simd>(&self, simd: S) -> Wide<S> {
        self.utilisations_under(&self.load_stress(simd), self.cracked)[0]
    }

    /// The highest utilisation, which is zero in the `skipped` lanes, and that in tension.
    /// The components are those of `BondLaw::components`.
    #[inline(always)]
    fn utilisations_under<S: Simd>(&self, stress: &WideStress<S>, skipped: u8) -> [Wide<S>; 2] {
        let simd = stress.mean.x.simd;
        let normal = self.faces.normal.load(simd);
        let (tension, slope) = (stress.mean.dot(normal), normal.cross(stress.gradient));
        let components = [
            tension,
            (slope.dot(Wide3::symmetric_times(&self.gyration, slope)) * 3.0)
                .abs()
                .sqrt(),
            normal.mul_add(-tension, stress.mean).length(),
            stress.gradient.dot(normal).abs() * self.polar(simd).sqrt(),
        ];
        let [a, b, c, d] = &self.faces.strengths;
        let strengths = [a.load(simd), b.load(simd), c.load(simd), d.load(simd)];
        let [pulled, pressed, sheared] =
            failure_criterion(components, (-tension).max(0.0), strengths);
        let highest = Mask::from_bitmask(simd, skipped.into())
            .select(Wide::splat(simd, 0.0), pulled.max(pressed).max(sheared));
        [highest, pulled]
    }
}
