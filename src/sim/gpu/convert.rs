//! Conversions between the simulator's types and the shaders' records.

use bytemuck::Zeroable;
use glam::{DMat3, DVec3, IVec3, Quat, Vec3};

use super::layout::{self, DIRTY};
use crate::{
    base::math::Motion,
    model::frame::PieceImpulse,
    sim::{
        rigid::{Body, BodyState},
        rules::{ABSENT, ASLEEP, IMPULSE_UNITS, NONE, STATIC},
        solve::bodies::{GROUND_FLAGS, crush_strength_of, flags_of, principal_axes},
    },
};

/// A point's cell, and its position within that.
pub fn locate(point: DVec3, origin: DVec3) -> (IVec3, Vec3) {
    let cell = (point - origin).round().as_ivec3();
    (cell, (point - origin - cell.as_dvec3()).as_vec3())
}

/// A vector as a shader's `vec3f` lies before another.
pub fn padded(vector: DVec3) -> [f32; 4] {
    vector.as_vec3().extend(0.0).into()
}

/// The sum of the flags that are set.
pub fn flag_bits<const N: usize>(flags: [(bool, u32); N]) -> u32 {
    (flags.iter().map(|&(is_set, flag)| u32::from(is_set) * flag)).sum()
}

pub fn columns(matrix: DMat3) -> [[f32; 4]; 3] {
    [0, 1, 2].map(|axis| padded(matrix.col(axis)))
}

/// Without a `core_hull`, the body keeps the one that it has.
pub fn body_record(body: &Body, core_hull: Option<u32>, origin: DVec3) -> layout::Body {
    let (axes, inertia) = principal_axes(body.mass.inertia);
    let (cell, position) = locate(body.motion.position, origin);
    let (rest_cell, rest_centre) = locate(body.mass.centre, origin);
    layout::Body {
        cell,
        position,
        flags: DIRTY | flags_of(body),
        rotation: body.motion.rotation.normalize().as_quat().to_array(),
        velocity: body.motion.velocity.as_vec3(),
        mass: body.mass.mass as f32,
        angular_velocity: body.motion.angular_velocity.as_vec3(),
        ignored_body: body.ignored_body.map_or(NONE, |id| id.0),
        rest_cell,
        rest_centre,
        principal_axes: axes.as_quat().to_array(),
        principal_inertia: inertia.as_vec3(),
        core_hull: core_hull.unwrap_or(NONE),
        crush_strength: crush_strength_of(body),
        ..Zeroable::zeroed()
    }
}

pub fn ground_record() -> layout::Body {
    layout::Body {
        flags: GROUND_FLAGS | DIRTY,
        rotation: Quat::IDENTITY.to_array(),
        ignored_body: NONE,
        ..Zeroable::zeroed()
    }
}

/// A slot that has no body yet.
pub fn vacant_record() -> layout::Body {
    layout::Body {
        flags: STATIC | ABSENT,
        ..ground_record()
    }
}

pub fn ground_orientation() -> layout::Orientation {
    layout::Orientation {
        turn: Quat::IDENTITY.to_array(),
        ..Zeroable::zeroed()
    }
}

/// What `get_motions` would read from a body.
pub fn motion_record(body: &layout::Body) -> layout::BodyMotion {
    layout::BodyMotion {
        position: body.position,
        flags: body.flags,
        rotation: body.rotation,
        velocity: body.velocity,
        ignored_body: body.ignored_body,
        angular_velocity: body.angular_velocity.extend(0.0).into(),
        cell: body.cell,
        ..Zeroable::zeroed()
    }
}

pub fn body_state(record: &layout::BodyMotion, origin: DVec3) -> BodyState {
    BodyState {
        motion: Motion {
            position: record.cell.as_dvec3() + record.position.as_dvec3() + origin,
            rotation: Quat::from_array(record.rotation).as_dquat().normalize(),
            velocity: record.velocity.as_dvec3(),
            angular_velocity: Vec3::from_slice(&record.angular_velocity).as_dvec3(),
        },
        asleep: record.flags & ASLEEP != 0,
    }
}

pub fn piece_impulse(record: &layout::PieceImpulse, mass: f32) -> PieceImpulse {
    let units = u64::from(record.total_high) << 32 | u64::from(record.total_low);
    let total = (units as f64 / f64::from(IMPULSE_UNITS) * f64::from(mass)) as f32;
    PieceImpulse {
        max: record.largest,
        total: total.max(record.largest),
    }
}
