//! One substep of a body's rotation under no torque. `free_rotation.wgsl` explains the method.

use std::f32::consts::{FRAC_1_PI, PI};

use fearless_simd::prelude::*;
use glam::Vec3;

use crate::sim::{
    cpu::{
        bodies::{Body, is_awake},
        lanes::{Lanes, LanesQuat, Wide, Wide3, WideQuat},
    },
    rules::{MAX_NUTATION, MAX_NUTATION_PARTS},
};

#[derive(Clone, Default)]
pub struct RotationBatch {
    /// The principal axes when the step began.
    axes: LanesQuat,
    /// The least and the greatest principal moment, each divided by the middle one.
    least: Lanes,
    greatest: Lanes,
    /// 1 for a ball, and otherwise 0.
    is_ball: Lanes,
}

/// The sine and the cosine of half an angle.
#[derive(Clone, Copy)]
struct HalfAngle<S: Simd> {
    sin: Wide<S>,
    cos: Wide<S>,
}

impl RotationBatch {
    pub fn set(&mut self, lane: usize, body: &Body, is_ball: bool) {
        let moments = match is_awake(body.flags) {
            true => body.principal_inertia / body.principal_inertia.y,
            false => Vec3::ONE,
        };
        self.axes.set(lane, body.rotation * body.principal_axes);
        (self.least.0[lane], self.greatest.0[lane]) = (moments.x, moments.z);
        self.is_ball.0[lane] = is_ball.into();
    }

    /// Takes the angular velocities and the rotations since the step began. Returns both after
    /// `time`, the latter with the rotations from the solver's frames to the world.
    #[inline(always)]
    pub fn rotate_freely<S: Simd>(
        &self,
        spin: Wide3<S>,
        turn: WideQuat<S>,
        time: f32,
    ) -> (Wide3<S>, [WideQuat<S>; 2]) {
        let simd = turn.w.simd;
        let (axes, is_ball) = (self.axes.load(simd), self.is_ball.load(simd).simd_gt(0.0));
        let (least, greatest) = (self.least.load(simd), self.greatest.load(simd));
        let frame = WideQuat::select(is_ball, turn.after(axes), axes);

        let own = frame.inverse().rotate(spin);
        let momentum = Wide3::new(own.x * least, own.y, own.z * greatest);
        let inverse = [least.recip(), greatest.recip()];
        let (moved, rotation) = split_flow(momentum, [inverse[0] - 1.0, inverse[1] - 1.0], time);
        let after = Wide3::new(moved.x * inverse[0], moved.y, moved.z * inverse[1]);
        let energies = [momentum.dot(own), moved.dot(after)];
        let scale = (energies[0] / energies[1].max(1e-30)).sqrt();

        let in_world = WideQuat {
            xyz: axes.rotate(rotation.xyz),
            w: rotation.w,
        };
        let turn = turn.after(in_world).normalize();
        let frame = WideQuat::select(is_ball, turn.after(axes), axes);
        let to_world = WideQuat::select(is_ball, identity(simd), turn);
        (frame.rotate(after * scale), [turn, to_world])
    }
}

#[inline(always)]
fn identity<S: Simd>(simd: S) -> WideQuat<S> {
    WideQuat {
        xyz: Wide3::splat(simd, glam::Vec3A::ZERO),
        w: Wide::splat(simd, 1.0),
    }
}

/// Returns the angular momentum after `time` and the rotation until then, both in the principal
/// frame. `rates` give the speeds about X and Z for each unit of momentum about them.
#[inline(always)]
fn split_flow<S: Simd>(
    mut momentum: Wide3<S>,
    rates: [Wide<S>; 2],
    time: f32,
) -> (Wide3<S>, WideQuat<S>) {
    let size = momentum.length();
    let precession = HalfAngle::of(size * time);
    let mut rotation = WideQuat {
        xyz: momentum * (precession.sin / size.max(1e-30)),
        w: precession.cos,
    };
    let needed = (rates[0] * rates[1]).abs().sqrt() * size * (time / MAX_NUTATION);
    let parts = needed.ceil().max(1.0);
    let (mut remaining, part) = (parts.min(MAX_NUTATION_PARTS as f32), parts.recip() * time);
    while remaining.simd_gt(0.0).any_true() {
        let (is_due, before) = (remaining.simd_gt(0.0), (momentum, rotation));
        turn_about::<S, 2>(&mut momentum, &mut rotation, rates[1] * part * 0.5);
        turn_about::<S, 0>(&mut momentum, &mut rotation, rates[0] * part);
        turn_about::<S, 2>(&mut momentum, &mut rotation, rates[1] * part * 0.5);
        momentum = Wide3::select(is_due, momentum, before.0);
        rotation = WideQuat::select(is_due, rotation, before.1);
        remaining -= 1.0;
    }
    (momentum, rotation)
}

/// Rotates a body about a principal axis, by `factor` times its momentum about that axis.
#[inline(always)]
fn turn_about<S: Simd, const AXIS: usize>(
    momentum: &mut Wide3<S>,
    rotation: &mut WideQuat<S>,
    factor: Wide<S>,
) {
    let HalfAngle { sin, cos } = HalfAngle::of(momentum.axis(AXIS) * factor);
    let (next, last) = ((AXIS + 1) % 3, (AXIS + 2) % 3);
    let (full_sin, full_cos) = (sin * cos * 2.0, (sin * sin).mul_add(-2.0, 1.0));
    let mut m = [momentum.x, momentum.y, momentum.z];
    [m[next], m[last]] = turn_back([m[next], m[last]], full_sin, full_cos);
    *momentum = Wide3::new(m[0], m[1], m[2]);
    let mut q = [rotation.xyz.x, rotation.xyz.y, rotation.xyz.z];
    [q[next], q[last]] = turn_back([q[next], q[last]], sin, cos);
    [q[AXIS], rotation.w] = turn_back([q[AXIS], rotation.w], sin, cos);
    rotation.xyz = Wide3::new(q[0], q[1], q[2]);
}

/// Rotates a point of the plane clockwise.
#[inline(always)]
fn turn_back<S: Simd>([x, y]: [Wide<S>; 2], sin: Wide<S>, cos: Wide<S>) -> [Wide<S>; 2] {
    [x.mul_add(cos, y * sin), y.mul_sub(cos, x * sin)]
}

impl<S: Simd> HalfAngle<S> {
    /// Both may have the wrong sign, which is the same rotation.
    #[inline(always)]
    fn of(angle: Wide<S>) -> Self {
        let half = angle * 0.5;
        let half = (half * FRAC_1_PI).round_ties_even().mul_add(-PI, half);
        let (square, one) = (half * half, Wide::splat(angle.simd, 1.0));
        let (mut sin, mut cos) = (one, one);
        for n in [10.0_f32, 8.0, 6.0, 4.0, 2.0] {
            sin = (square * (-1.0 / (n * (n + 1.0)))).mul_add(sin, 1.0);
            cos = (square * (-1.0 / (n * (n - 1.0)))).mul_add(cos, 1.0);
        }
        Self {
            sin: sin * half,
            cos,
        }
    }
}
