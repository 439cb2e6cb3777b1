//! Caches to pictures, on the CPU.

mod bvh;
mod colouring;
mod comparison;
mod exploded;
mod framing;
mod grains;
mod label;
mod movie;
mod picture;
mod series;
mod sheet;
mod stage;
mod subject;
#[cfg(test)]
mod tests;
mod trace;
mod video;
mod world;

use std::path::{Path, PathBuf};

use glam::DVec3;
use rayon::prelude::*;

pub use colouring::{Colouring, Palette, round_up};
pub use comparison::draw_comparison;
pub use exploded::draw_exploded;
pub use movie::{timetable, write_gif};
pub use picture::Size;
pub use series::Series;
pub use sheet::{Grid, contact_sheet, telling_frames};
pub use video::Video;

use crate::{
    base::error::{Error, Result},
    cache::Cache,
    mesh::Surface,
    model::{Camera, CameraPath, Look},
    playback::lattice::Lattices,
};
use picture::Picture;
use subject::Subject;
use trace::Tracer;
use world::{Shape, World};

/// Rays from the eye for each pixel of a contact sheet or a movie.
pub const PREVIEW_SAMPLES: usize = 4;

pub struct Settings {
    pub size: Size,
    /// Rays from the eye for each pixel.
    pub samples: usize,
    /// Each replaces that of the scene's camera, or of the automatic one.
    pub position: Option<DVec3>,
    pub look_at: Option<DVec3>,
    pub colouring: Colouring,
    /// The value that is red, where the colouring has a scale.
    pub top: Option<f32>,
}

impl Settings {
    pub const fn new(size: Size, samples: usize) -> Self {
        Self {
            size,
            samples,
            position: None,
            look_at: None,
            colouring: Colouring::Material,
            top: None,
        }
    }
}

pub struct Renderer<'a> {
    pub camera: Camera,
    cache: &'a Cache,
    /// Those of the pieces, and then of the emitters.
    shapes: Vec<Shape>,
    looks: Vec<Look>,
    lattices: Lattices,
    /// The surfaces that those bend.
    limbs: Vec<(u32, Surface)>,
    /// Where the scene's camera moves, and no other was asked for.
    path: Option<&'a CameraPath>,
    tracer: Tracer,
    palette: Palette,
}

impl<'a> Renderer<'a> {
    pub fn new(cache: &'a Cache, settings: &Settings) -> Result<Self> {
        Self::dressed(cache, cache.surfaces()?, settings)
    }

    /// With these surfaces in place of the cache's own.
    pub fn dressed(cache: &'a Cache, surfaces: Vec<Surface>, settings: &Settings) -> Result<Self> {
        let camera = choose_camera(cache, &surfaces, settings)?;
        let lattices = Lattices::new(&cache.shot, &surfaces);
        let limbs = lattices
            .influences
            .keys()
            .map(|&id| (id, surfaces[id as usize].clone()))
            .collect();
        let mut shapes = Vec::from_iter(surfaces.into_iter().map(Shape::new));
        let (has_ground, staging) = (cache.shot.header.ground, &cache.shot.header.staging);
        let mut looks = cache.shot.header.materials.clone();
        for emitter in &staging.emitters {
            shapes.push(Shape::new(grains::grain_surface(
                emitter.grain,
                looks.len() as u32,
            )));
            looks.push(Look::new(&emitter.name, emitter.colour));
        }
        Ok(Self {
            looks,
            lattices,
            limbs,
            path: staging
                .camera_path
                .as_ref()
                .filter(|_| settings.position.or(settings.look_at).is_none()),
            tracer: Tracer::new(&camera, has_ground, settings.size, settings.samples),
            palette: Palette::new(settings.colouring, settings.top, cache)?,
            camera,
            cache,
            shapes,
        })
    }

    pub fn picture(&self, number: u32) -> Result<Picture> {
        let (shot, origin) = (&self.cache.shot, self.camera.look_at);
        let (frame, particles) = (self.cache.frame(number)?, self.cache.particles(number)?);
        let bend = |(id, surface): &(u32, Surface)| {
            Some((
                *id,
                Shape::new(self.lattices.bend(*id, surface, shot, &frame)?),
            ))
        };
        let shapes = (
            &self.shapes[..],
            self.limbs.par_iter().filter_map(bend).collect(),
        );
        let mut world = World::new(shot, &self.looks, shapes, &frame, &particles, origin);
        world.colours = self.palette.colours(shot, &frame);
        let mut tracer = self.tracer.clone();
        tracer.stage.shift_ground(frame.ground.as_vec3a());
        if let Some(path) = self.path
            && let Some((position, rotation)) = path.poses.get(number as usize)
        {
            tracer.look_from(
                (position - origin).as_vec3a(),
                rotation.as_quat(),
                path.field_of_view,
            );
        }
        let mut picture = tracer.trace(&world);
        if world.colours.is_empty() {
            grains::draw_dust(
                &mut picture,
                &particles,
                &shot.header.staging.emitters,
                &tracer,
                &world,
                origin,
            );
        }
        self.palette.draw_key(&mut picture);
        Ok(picture)
    }

    /// The side of the ground's squares in metres.
    fn ground_square(&self) -> Option<f64> {
        // The key to the colours takes its corner.
        self.tracer
            .stage
            .ground
            .filter(|_| self.palette.top.is_none())
            .map(|_| self.tracer.stage.grid)
    }
}

/// The scene's, or one that frames the action in a wide picture.
pub fn usual_camera(cache: &Cache, surfaces: &[Surface]) -> Result<Camera> {
    choose_camera(cache, surfaces, &Settings::new(Size::new(16, 9), 1))
}

/// It depends on the whole shot and not on the frames asked for, so separate renders match.
fn choose_camera(cache: &Cache, surfaces: &[Surface], settings: &Settings) -> Result<Camera> {
    let usual = match (
        settings.position,
        settings.look_at,
        cache.shot.header.camera,
    ) {
        (Some(position), Some(look_at), _) => Camera { position, look_at },
        (_, _, Some(camera)) => camera,
        _ => framing::frame(&Subject::find(cache, surfaces)?, settings.size.aspect()),
    };
    let camera = Camera {
        position: settings.position.unwrap_or(usual.position),
        look_at: settings.look_at.unwrap_or(usual.look_at),
    };
    if camera.position == camera.look_at {
        let advice = "the camera stands on the point that it looks at; move one of the two";
        return Err(Error::input(advice));
    }
    Ok(camera)
}

/// At most `count` of the frames, evenly spaced from the first to the last.
fn spread(frames: &[u32], count: usize) -> Vec<u32> {
    if frames.len() <= count {
        return frames.to_vec();
    }
    let pick = |step: usize| frames[step * (frames.len() - 1) / (count - 1)];
    (0..count).map(pick).collect()
}

/// Leaves a contact sheet in a cache's folder, and says where.
pub fn leave_contact_sheet(cache: &Path) -> Result<PathBuf> {
    let cache = Cache::open(cache)?;
    let frames = telling_frames(&cache)?;
    let grid = Grid::new(frames.len(), None);
    let settings = Settings::new(grid.tile, PREVIEW_SAMPLES);
    let path = cache.contact_sheet_path();
    contact_sheet(&Renderer::new(&cache, &settings)?, &grid, &frames, &|| ())?.write_png(&path)?;
    Ok(path)
}
