//! A contact sheet of static models, all seen from the camera that frames the first.

use std::path::Path;

use glam::DVec3;

use super::{
    PREVIEW_SAMPLES, framing,
    label::{self, Corner},
    picture::{Picture, Size},
    shape::Shape,
    sheet::{SheetLayout, assemble},
    target::FramingTarget,
    trace::Tracer,
    world::World,
};
use crate::{
    base::error::Result,
    mesh::Surface,
    model::{Camera, RenderMaterial},
};

/// The slope of the line of sight, as rise over run: steep enough to see into a ruin.
const VIEW_SLOPE: f64 = 0.6;

pub struct ModelSheet {
    grid: SheetLayout,
    /// The camera, and the translation that lifts the models clear of the ground.
    view: Option<(Camera, DVec3)>,
    tiles: Vec<Picture>,
    clearance: f64,
}

impl ModelSheet {
    /// The models' origins are placed at least `clearance` metres above the ground.
    pub fn new(models: usize, clearance: f64) -> Self {
        let columns = (models as f64).sqrt().ceil().max(1.0) as usize;
        let sheet = Size::new(520 * columns, 360 * models.div_ceil(columns).max(1));
        Self {
            grid: SheetLayout::new(models, Some(sheet)),
            view: None,
            tiles: Vec::new(),
            clearance,
        }
    }

    pub fn add(&mut self, surface: &Surface, materials: &[RenderMaterial], caption: &str) {
        let size = self.grid.tile;
        let (camera, lift) = self.view.get_or_insert_with(|| {
            let points = surface.positions.iter().map(|at| at.as_dvec3());
            let lift = DVec3::NEG_Y
                * points
                    .clone()
                    .map(|at| at.y)
                    .fold(-self.clearance, f64::min);
            let target = FramingTarget::still(points.map(|at| at + lift).collect());
            let Camera {
                position, look_at, ..
            } = framing::frame(&target, size.aspect());
            let back = (position - look_at)
                .with_y(0.0)
                .normalize_or(DVec3::Z)
                .with_y(VIEW_SLOPE)
                .normalize();
            (
                Camera::new(look_at + back * 1.1 * position.distance(look_at), look_at),
                lift,
            )
        });
        let shapes = [Shape::new(surface.clone())];
        let world = World::placed(materials, &shapes, |_| *lift, camera.look_at);
        let mut tile = Tracer::new(camera, true, size, PREVIEW_SAMPLES).trace(&world);
        label::draw(&mut tile, caption, Corner::TopLeft);
        self.tiles.push(tile);
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        assemble(&self.grid, &self.tiles).write_png(path)
    }
}
