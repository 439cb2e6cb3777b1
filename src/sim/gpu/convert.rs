//! Conversions between the simulator's types and the shaders' records.

use bytemuck::Zeroable;
use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::layout::{
    self, ABSENT, ASLEEP, DIRTY, IMPULSE_UNITS, KINEMATIC, NONE, REPLAYED, REPORTS_IMPACTS, STATIC,
};
use crate::{
    base::math::Motion,
    model::{Model, frame::PieceImpulse},
    sim::backend::{Body, BodyState, ExternalForce, Settings},
};

/// A contact is a damped spring. With a shorter period or more damping, the sweeps lag behind
/// it and tall stacks ring; with a longer one they buckle.
const SUBSTEPS_PER_PERIOD: f64 = 6.0;
const DAMPING_RATIO: f64 = 1.5;

pub fn world(model: &Model, settings: &Settings, hull_count: u32) -> layout::World {
    let substep = settings.step / f64::from(settings.substeps);
    let gravity = model.gravity.length();
    // The coefficients of a soft constraint (Catto, Solver2D, 2024).
    let frequency = std::f64::consts::TAU / (SUBSTEPS_PER_PERIOD * substep);
    let damping = 2.0 * DAMPING_RATIO + substep * frequency;
    let stiffness = substep * frequency * damping;
    let ground_height = model.ground.map_or(-1e30, |_| -settings.origin.y);
    layout::World {
        gravity: model.gravity.as_vec3(),
        step: settings.step as f32,
        up: -model.gravity.normalize_or_zero().as_vec3(),
        substep: substep as f32,
        ground_height: ground_height as f32,
        margin: (0.02 * settings.length_scale + gravity * settings.step.powi(2)) as f32,
        impact_speed: settings.impact_speed as f32,
        sleep_distance: (0.01 * settings.length_scale).min(0.001 * gravity) as f32,
        bias_rate: (frequency / damping) as f32,
        impulse_scale: (1.0 / (1.0 + stiffness)) as f32,
        max_push_speed: settings.length_scale.sqrt() as f32,
        ground_hull: hull_count,
        ground_body: model.pieces.len() as u32,
        length_scale: settings.length_scale as f32,
        ..Zeroable::zeroed()
    }
}

pub fn body_record(body: &Body, origin: DVec3) -> layout::Body {
    let (axes, inertia) = principal_axes(body.mass.inertia);
    let flag = |set: bool, flag: u32| if set { flag } else { 0 };
    let is_kinematic = body.immovable && body.motion.is_moving();
    layout::Body {
        position: (body.motion.position - origin).as_vec3(),
        flags: DIRTY
            | flag(body.immovable, STATIC)
            | flag(body.reports_impacts, REPORTS_IMPACTS)
            | flag(body.absent, ABSENT)
            | flag(body.replayed, REPLAYED)
            | flag(is_kinematic, KINEMATIC),
        rotation: body.motion.rotation.normalize().as_quat().to_array(),
        velocity: body.motion.velocity.as_vec3(),
        mass: body.mass.mass as f32,
        angular_velocity: body.motion.angular_velocity.as_vec3(),
        ignored_body: body.ignored_body.map_or(NONE, |id| id.0),
        rest_centre: (body.mass.centre - origin).as_vec3(),
        principal_axes: axes.as_quat().to_array(),
        principal_inertia: inertia.as_vec3(),
        ..Zeroable::zeroed()
    }
}

pub fn force_record(external: &ExternalForce) -> layout::ExternalForce {
    layout::ExternalForce {
        force: external.force.as_vec3(),
        body: external.id.0,
        torque: external.torque.as_vec3(),
        ..Zeroable::zeroed()
    }
}

pub fn ground_record() -> layout::Body {
    layout::Body {
        flags: STATIC | DIRTY | REPLAYED,
        rotation: Quat::IDENTITY.to_array(),
        ignored_body: NONE,
        ..Zeroable::zeroed()
    }
}

pub fn body_state(record: &layout::BodyMotion, origin: DVec3) -> BodyState {
    BodyState {
        motion: Motion {
            position: record.position.as_dvec3() + origin,
            rotation: Quat::from_array(record.rotation).as_dquat().normalize(),
            velocity: Vec3::from_slice(&record.velocity).as_dvec3(),
            angular_velocity: Vec3::from_slice(&record.angular_velocity).as_dvec3(),
        },
        asleep: record.flags & ASLEEP != 0,
    }
}

pub fn piece_impulse(record: &layout::PieceImpulse, mass: f32) -> PieceImpulse {
    let units = u64::from(record.total_high) << 32 | u64::from(record.total_low);
    let total = (units as f64 / IMPULSE_UNITS * f64::from(mass)) as f32;
    PieceImpulse {
        max: record.largest,
        total: total.max(record.largest),
    }
}

/// Diagonalises an inertia tensor by the cyclic Jacobi method, which stays accurate when moments
/// are equal, as closed forms do not.
pub(super) fn principal_axes(inertia: DMat3) -> (DQuat, DVec3) {
    let mut axes = DMat3::IDENTITY;
    let mut moments = inertia;
    for iteration in 0..18 {
        let (p, q) = (iteration % 3, (iteration + 1) % 3);
        let (product, difference) = (moments.col(p)[q], moments.col(p)[p] - moments.col(q)[q]);
        if product.abs() > 1e-10 * (moments.col(p)[p] + moments.col(q)[q]) {
            let angle = 0.5 * (2.0 * product / difference).atan();
            let rotation = DMat3::from_axis_angle(DVec3::AXES[(iteration + 2) % 3], angle);
            moments = rotation.transpose() * moments * rotation;
            axes *= rotation;
        }
    }
    let diagonal = DVec3::new(moments.x_axis.x, moments.y_axis.y, moments.z_axis.z);
    // Rounding can take a needle's least moment to zero.
    let floor = DVec3::splat(1e-7 * diagonal.max_element());
    (DQuat::from_mat3(&axes).normalize(), diagonal.max(floor))
}
