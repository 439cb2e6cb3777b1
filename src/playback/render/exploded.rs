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
    base::error::Result,
    fracture::Fragment,
    mesh::Bounds,
    model::{Camera, Look},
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
    let subject = Subject::still(corners.map(|at| at + lift).collect());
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
    let lifted = |piece: u32| place(&fragments[piece as usize]) + lift;
    let world = World::placed(looks, &shapes, lifted, camera.look_at);
    Tracer::new(&camera, true, settings.size, settings.samples)
        .trace(&world)
        .write_png(path)
}
