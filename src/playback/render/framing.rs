//! Places a static camera that frames a target.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::target::FramingTarget;
use crate::{mesh::Bounds, model::Camera};

/// The fraction of the picture's width or height that the action fills.
const FILL: f64 = 0.88;
/// The camera's angle from the line of impact: enough to see debris leave, and still see the struck
/// face.
const ANGLE_OFF_IMPACT: f64 = 58f64.to_radians();
const ANGLE_OFF_FRONT: f64 = 32f64.to_radians();

/// `aspect` is the picture's width over its height.
pub fn frame(target: &FramingTarget, aspect: f64) -> Camera {
    let points = Vec::from_iter(
        target
            .initial_corners
            .iter()
            .chain(&target.later_corners)
            .copied(),
    );
    let bounds = Bounds::of(points.iter().copied());
    // A flat target is seen from higher up.
    let tallness = (2.5 * bounds.size().y / bounds.size().xz().length()).min(1.0);
    let elevation = (30.0 - 14.0 * tallness).to_radians();
    let side = viewing_side(target) * elevation.cos();
    let back = DVec3::new(side.x, elevation.sin(), side.y);
    fit(&points, bounds.centre(), back, aspect)
}

/// The horizontal direction from the target to the camera, as x and z.
fn viewing_side(target: &FramingTarget) -> DVec2 {
    let impact_velocity = target.impact_velocity.xz();
    let is_sideways = impact_velocity.length() > 0.3 * target.impact_velocity.length();
    let (axes, angle) = if is_sideways {
        ([-impact_velocity.normalize(); 2], ANGLE_OFF_IMPACT)
    } else {
        let front = broad_side(&target.initial_corners);
        ([front, -front], ANGLE_OFF_FRONT)
    };
    let rotations = [angle, -angle].map(DVec2::from_angle);
    let sides = axes
        .into_iter()
        .flat_map(|a| rotations.map(|t| t.rotate(a)));
    // Models face +Z by convention.
    let preference = |side: &DVec2| side.dot(DVec2::new(0.3, 1.0));
    let best = sides.max_by(|a, b| preference(a).total_cmp(&preference(b)));
    best.unwrap_or(DVec2::Y)
}

/// The horizontal direction in which the points are thinnest, or +Z if none stands out.
fn broad_side(points: &[DVec3]) -> DVec2 {
    let mean = points.iter().sum::<DVec3>() / points.len() as f64;
    let offsets = points.iter().map(|point| (point - mean).xz());
    // Squaring as complex numbers makes opposite offsets agree.
    let doubled: DVec2 = offsets.clone().map(|offset| offset.rotate(offset)).sum();
    let scatter: f64 = offsets.map(DVec2::length_squared).sum();
    if doubled.length() <= 0.2 * scatter {
        return DVec2::Y;
    }
    DVec2::from_angle(doubled.to_angle() / 2.0).perp()
}

/// The nearest camera that looks along `-back` and has all the points in view.
fn fit(points: &[DVec3], centre: DVec3, back: DVec3, aspect: f64) -> Camera {
    let rotation = Camera::new(back, DVec3::ZERO).rotation();
    let slopes = DVec2::new(aspect, 1.0) * (Camera::FIELD_OF_VIEW / 2.0).tan() * FILL;
    // Slide each side of the view in until it touches a point. The eye is where they meet.
    let (mut high, mut low, mut nearest) = (DVec2::MIN, DVec2::MAX, f64::MIN);
    for &point in points {
        let point = rotation.inverse() * (point - centre);
        high = high.max(point.xy() + slopes * point.z);
        low = low.min(point.xy() - slopes * point.z);
        nearest = nearest.max(point.z);
    }
    let distance = ((high - low) / (2.0 * slopes))
        .max_element()
        .max(nearest * 1.2);
    let look_at = centre + rotation * ((high + low) / 2.0).extend(0.0);
    Camera::new(look_at + back * distance.max(1e-9), look_at)
}
