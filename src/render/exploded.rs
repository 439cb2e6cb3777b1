//! A cut solid with its pieces drawn apart, to judge a pattern by.

use std::path::Path;

use glam::DVec3;

use super::{
    Settings, framing,
    subject::Subject,
    trace::Tracer,
    world::{Shape, World},
};
use crate::{
    cache::{Camera, Look},
    error::Result,
    fracture::Fragment,
    math::Motion,
    mesh::Bounds,
};

/// Each piece moves out by `spread` times its distance from the middle. A camera in the settings
/// is in the solid's coordinates.
pub fn draw_exploded(
    fragments: &[Fragment],
    looks: &[Look],
    spread: f64,
    settings: &Settings,
    path: &Path,
) -> Result<()> {
    let middle = Bounds::of(fragments.iter().map(|fragment| fragment.mass.centre)).centre();
    let place = |fragment: &Fragment| middle.lerp(fragment.mass.centre, 1.0 + spread);
    let corners = fragments.iter().flat_map(|fragment| {
        Bounds::of(
            fragment
                .surface
                .positions
                .iter()
                .map(|at| place(fragment) + at.as_dvec3()),
        )
        .corners()
    });
    let lift = DVec3::NEG_Y * Bounds::of(corners.clone()).min.y;
    let subject = Subject {
        outline: corners.map(|at| at + lift).collect(),
        aftermath: Vec::new(),
        blow: DVec3::ZERO,
    };
    let usual = framing::frame(&subject, settings.size.aspect());
    let camera = Camera {
        position: settings.position.map_or(usual.position, |at| at + lift),
        look_at: settings.look_at.map_or(usual.look_at, |at| at + lift),
    };
    let shapes = Vec::from_iter(
        fragments
            .iter()
            .map(|fragment| Shape::new(fragment.surface.clone())),
    );
    let motion = |piece: u32| Motion {
        position: place(&fragments[piece as usize]) + lift,
        ..Motion::default()
    };
    let world = World::posed(looks, &shapes, motion, camera.look_at);
    Tracer::new(&camera, true, settings.size, settings.samples)
        .trace(&world)
        .write_png(path)
}
