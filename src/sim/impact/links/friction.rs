//! A crack or a contact in a lattice: it bears pressure, Coulomb friction and rocking. The normal part
//! of its mean stress stands for its gap where that is positive.
//!
//! A face that is pressed too hard yields. Rough surfaces first meet at points, and bear more as those
//! are flattened (Walton and Braun 1986). Past its peak the material softens (Feenstra and de Borst
//! 1996): if it let go at once, the release wave would spall the far side of the cluster.

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::{LinkBatch, LinkEvents, WideStress, bits, set_bits, share_within};
use crate::sim::{
    cpu::lanes::{Lanes, Mask, Wide, Wide3},
    rules::{
        FAR,
        breaking::{ARRIVAL_UTILISATION, CRUSHED_AT, RESIDUAL_FRACTION},
    },
};

/// The share of its sides' crushing force that a face bears. Once a side is crushed, it bears all that is
/// left.
#[inline(always)]
fn bearing_fraction<S: Simd>(yielded: Wide<S>) -> Wide<S> {
    let falling = (-yielded + CRUSHED_AT) * (CRUSHED_AT - 1.0).recip();
    let share = yielded.min(falling).max(RESIDUAL_FRACTION);
    (falling.simd_lt(0.0)).select(Wide::splat(yielded.simd, 1.0), share)
}

impl LinkBatch {
    /// Limits a trial stress. Returns the stress that a crack keeps, and that which it passes with its
    /// viscosity. `crushing` has each end's crushing force and shock factor, and `velocity` is that of the second side on the first.
    #[inline(always)]
    pub(super) fn press<S: Simd>(
        &mut self,
        trial: WideStress<S>,
        [[force_a, shock_a], [force_b, shock_b]]: &[[Lanes; 2]; 2],
        (velocity, step): (Wide3<S>, Wide<S>),
        events: &mut LinkEvents,
    ) -> [WideStress<S>; 2] {
        let (simd, polar, faces) = (step.simd, self.polar(step.simd), &mut *self.faces);
        let (zero, is_crack) = (
            Wide::splat(simd, 0.0),
            Mask::from_bitmask(simd, (self.cracked & !self.hinges).into()),
        );
        let (normal, area) = (faces.normal.load(simd), self.area.load(simd));
        let stiffness = self.stiffness.load(simd);
        let damping = stiffness * self.viscosity;
        let (opening_speed, sliding) = (velocity.dot(normal), velocity.reject_from(normal));
        let max_slip = faces.max_slip.load(simd) - is_crack.select(sliding.length() * step, zero);

        let (share, closing) = (
            bearing_fraction(faces.yielded.load(simd)),
            opening_speed.min(0.0),
        );
        let squared = closing * closing;
        let max_force = (shock_a
            .load(simd)
            .mul_add(squared, force_a.load(simd) * share))
        .min(
            shock_b
                .load(simd)
                .mul_add(squared, force_b.load(simd) * share),
        );
        let max_pressure = (max_force / area).min(faces.strengths[1].load(simd));
        let max_pressure = max_slip.simd_gt(0.0).select(max_pressure, zero);

        let tension = trial.mean.dot(normal);
        let opening = tension.max(-max_pressure);
        let is_closed = is_crack & opening.simd_lt(0.0);
        let pressure = (-opening_speed.mul_add(damping, opening))
            .max(0.0)
            .min(max_pressure);
        let pressure = is_closed.select(pressure, zero);
        let depth = is_closed.select((opening - tension) / stiffness.max(1e-18), zero);
        let yielded = depth.mul_add(
            faces.inverse_peak_depth.load(simd),
            faces.yielded.load(simd),
        );

        let friction = faces.strengths[3].load(simd) * pressure;
        let shear = normal.mul_add(-tension, trial.mean);
        let shear = shear * share_within(shear.length(), friction);
        let drag = sliding.mul_add(damping, shear);
        let drag = drag * share_within(drag.length(), friction);
        let edge_stress = (trial.gradient.dot(trial.gradient) * polar).abs().sqrt();
        let gradient = trial.gradient * share_within(edge_stress, pressure);

        faces.max_slip.store(max_slip);
        faces.yielded.store(yielded);
        (faces.impulse).store((pressure * area).mul_add(step, faces.impulse.load(simd)));

        let pushing = bits::<S>(pressure.simd_gt(0.0)) & self.contacts;
        let is_loaded = (pressure * faces.inverse_least.load(simd)).simd_gt(ARRIVAL_UTILISATION);
        events.reached |= (pushing | bits::<S>(is_loaded)) & self.frontier;
        events.crushed =
            bits::<S>(depth.simd_gt(0.0) & yielded.simd_gt(faces.max_yielded.load(simd)));
        events.is_active |= pushing != 0;
        let (kept, borne) = (
            normal.mul_add(opening, shear),
            normal.mul_add(-pressure, drag),
        );
        [
            WideStress {
                mean: kept,
                gradient,
            },
            WideStress {
                mean: borne,
                gradient,
            },
        ]
    }

    /// Does all that `press` would, and returns true, if every contact is open under a trial stress.
    #[inline(always)]
    pub(super) fn stay_open<S: Simd>(
        &mut self,
        trial: Wide3<S>,
        velocity: Wide3<S>,
        step: Wide<S>,
    ) -> bool {
        let (simd, faces) = (step.simd, &mut *self.faces);
        let normal = faces.normal.load(simd);
        let opening = trial.dot(normal);
        if opening.simd_lt(0.0).any_true() {
            return false;
        }
        self.mean.store(normal * opening);
        let slip = velocity.reject_from(normal).length() * step;
        faces.max_slip.store(faces.max_slip.load(simd) - slip);
        true
    }

    /// The force that presses a crack's sides together. It is negative across a gap.
    pub fn normal_force(&self, lane: usize) -> f32 {
        -self.mean.get(lane).dot(self.faces.normal.get(lane)) * self.area.0[lane]
    }

    /// The time until the first open contact closes, if the nodes keep their velocities.
    pub fn time_to_close(&self, nodes: &[Lanes]) -> f32 {
        let time = |lane: usize| {
            let normal = self.faces.normal.get(lane);
            let gap = self.mean.get(lane).dot(normal) / self.stiffness.0[lane];
            let closing = -self.relative_velocity(lane, nodes).dot(normal);
            match closing > 0.0 && self.faces.max_slip.0[lane] > 0.0 {
                true => gap.max(0.0) / closing,
                false => FAR,
            }
        };
        set_bits(self.contacts).map(time).fold(FAR, f32::min)
    }

    /// Lets the open contacts coast for a time in which none of them closes.
    pub fn coast(&mut self, nodes: &[Lanes], seconds: f32) {
        for lane in set_bits(self.contacts) {
            let (normal, travel) = (
                self.faces.normal.get(lane),
                self.relative_velocity(lane, nodes) * seconds,
            );
            let opening = (self.mean.get(lane) + travel * self.stiffness.0[lane]).dot(normal);
            self.mean.set(lane, normal * opening.max(0.0));
            self.faces.max_slip.0[lane] -= travel.reject_from_normalized(normal).length();
        }
    }

    pub fn end_velocities(&self, lane: usize, nodes: &[Lanes]) -> [Vec3A; 2] {
        [0, 1].map(|end| {
            let [at_origin, spin] = nodes[self.nodes[end][lane] as usize].vectors();
            at_origin + spin.cross(self.points(lane)[end])
        })
    }

    fn relative_velocity(&self, lane: usize, nodes: &[Lanes]) -> Vec3A {
        let [a, b] = self.end_velocities(lane, nodes);
        b - a
    }
}
