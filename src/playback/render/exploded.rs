//! An exploded view of a fractured solid, to judge a pattern by.

use std::path::Path;

use glam::DVec3;

use super::{Settings, framing, shape::Shape, target::FramingTarget, trace::Tracer, world::World};
use crate::{
    base::error::Result,
    fracture::Fragment,
    mesh::Bounds,
    model::{Camera, RenderMaterial},
};

/// Draws each piece moved outward by `explode` times its distance from the centre. A camera in the
/// settings is in the solid's coordinates.
pub fn draw_exploded(
    fragments: &[Fragment],
    materials: &[RenderMaterial],
    explode: f64,
    settings: &Settings,
    path: &Path,
) -> Result<()> {
    let middle = Bounds::of(fragments.iter().map(|fragment| fragment.mass.centre)).centre();
    let place = |fragment: &Fragment| middle.lerp(fragment.mass.centre, 1.0 + explode);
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
    let target = FramingTarget::still(corners.map(|at| at + lift).collect());
    let automatic = framing::frame(&target, settings.size.aspect());
    let camera = Camera::new(
        settings.position.map_or(automatic.position, |at| at + lift),
        settings.look_at.map_or(automatic.look_at, |at| at + lift),
    );
    let shapes = Vec::from_iter(
        fragments
            .iter()
            .map(|fragment| Shape::new(fragment.surface.clone())),
    );
    let lifted = |piece: u32| place(&fragments[piece as usize]) + lift;
    let world = World::placed(materials, &shapes, lifted, camera.look_at);
    Tracer::new(&camera, true, settings.size, settings.samples)
        .trace(&world)
        .write_png(path)
}
