//! Corrects normals at the internal edges of a static triangle mesh, where bodies would otherwise
//! catch (`internal_edges.wgsl`).

use glam::Vec3A;

use super::hull_pair::PlacedPair;
use crate::{
    mesh::ColliderTriangle,
    sim::{
        cpu::{hulls::Hull, quad::direction_or},
        rules::EDGE_ANGLE_TOLERANCE,
    },
};

/// Whether a hull is a triangle, and a contact normal that points away from it belongs to one of
/// its neighbours.
#[inline(always)]
fn belongs_to_neighbour(hull: &Hull, direction: Vec3A) -> bool {
    hull.edge_angles.is_some_and(|angles| {
        let normal = hull.face(0).normal;
        let height = direction.dot(normal);
        (0..3).any(|edge| {
            let along = hull.vertex((edge + 1) % 3) - hull.vertex(edge);
            let outward = direction_or(along.cross(normal), normal);
            let tilt = direction.dot(outward).atan2(height.abs().max(1e-9));
            angles[edge] != ColliderTriangle::FREE_EDGE
                && tilt > (angles[edge] * height.signum()).max(0.0) + EDGE_ANGLE_TOLERANCE
        })
    })
}

/// The triangle's face normal, on the side of the other hull's core, where `normal` needs correcting.
#[inline(always)]
pub fn corrected_normal(pair: &PlacedPair, normal: Vec3A) -> Option<Vec3A> {
    let (a, b) = (pair.local.a, pair.local.b);
    if a.edge_angles.is_none() && b.edge_angles.is_none() {
        return None;
    }
    let (face, a_to_b) = if belongs_to_neighbour(a, normal) {
        (a.face(0).normal, pair.core_of_b() - a.vertex(0))
    } else if belongs_to_neighbour(b, pair.b_axes.mul_transpose_vec3a(-normal)) {
        (
            pair.b_axes * b.face(0).normal,
            pair.vertex_of_b(0) - Vec3A::from(a.core),
        )
    } else {
        return None;
    };
    Some(face * a_to_b.dot(face).signum())
}
