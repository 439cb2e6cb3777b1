//! A bar as a closed tube of triangles.

use std::f32::consts::TAU;

use glam::{DVec3, Quat, Vec2, Vec3};

use super::BarCurve;
use crate::mesh::{Surface, SurfaceTriangle};

const SIDES: u32 = 6;

/// The rings are carried along by parallel transport, so that the tube does not twist.
pub fn add(surface: &mut Surface, points: &[DVec3], curve: &BarCurve) {
    if points.len() < 2 {
        return;
    }
    let (first, last) = (surface.positions.len() as u32, points.len() - 1);
    let (mut axes, mut length) = (Quat::IDENTITY, 0.0);
    for (index, &point) in points.iter().enumerate() {
        let [before, after] =
            [index.saturating_sub(1), (index + 1).min(last)].map(|own| points[own]);
        let tangent = (after - before).as_vec3().normalize_or(axes * Vec3::Z);
        axes = (Quat::from_rotation_arc((axes * Vec3::Z).normalize(), tangent) * axes).normalize();
        length += point.distance(before) as f32;
        for side in 0..SIDES {
            let share = side as f32 / SIDES as f32;
            let normal = axes * Vec2::from_angle(TAU * share).extend(0.0);
            surface
                .positions
                .push(point.as_vec3() + normal * curve.radius as f32);
            surface.normals.push(normal);
            surface.uvs.push(Vec2::new(share, length));
        }
    }
    let at = |ring: u32, side: u32| first + ring * SIDES + side % SIDES;
    let walls = (0..last as u32).flat_map(|ring| {
        (0..SIDES).flat_map(move |side| {
            let [a, b, c, d] =
                [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(up, on)| at(ring + up, side + on));
            [[a, b, c], [a, c, d]]
        })
    });
    let caps = (2..SIDES).flat_map(|side| {
        [
            [0, side, side - 1].map(|own| at(0, own)),
            [0, side - 1, side].map(|own| at(last as u32, own)),
        ]
    });
    let triangle = |vertices| SurfaceTriangle::new(vertices, curve.material, false);
    surface.triangles.extend(walls.chain(caps).map(triangle));
}
