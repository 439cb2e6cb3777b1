//! A CPU ray tracer for preview pictures of caches.

mod animated_gif;
mod bvh;
mod colouring;
mod comparison;
mod environment;
mod exploded;
mod framing;
mod label;
mod model_sheet;
mod particles;
mod picture;
mod shape;
mod sheet;
mod target;
#[cfg(test)]
mod tests;
mod texture;
mod trace;
mod video;
mod world;

use std::path::{Path, PathBuf};

use glam::DVec3;
use rayon::prelude::*;

pub use animated_gif::{frame_delays, write_gif};
pub use colouring::{ColourMap, Colouring, round_up};
pub use comparison::draw_comparison;
pub use exploded::draw_exploded;
pub use model_sheet::ModelSheet;
pub use picture::Size;
pub use sheet::{SheetLayout, contact_sheet, representative_frames};
pub use video::Video;

use crate::{
    base::error::{Error, Result},
    cache::Cache,
    mesh::Surface,
    model::{Camera, CameraPath, PieceId, RenderMaterial},
    playback::{bars::Bars, cracks::Cracks, render_geometry::RenderGeometry, skinning::Skinning},
};
use picture::Picture;
use shape::Shape;
use target::FramingTarget;
use texture::MaterialMaps;
use trace::Tracer;
use world::{DeformedShapes, World};

/// Camera rays per pixel in a contact sheet or a movie.
pub const PREVIEW_SAMPLES: usize = 4;

pub struct Settings {
    pub size: Size,
    /// Camera rays per pixel.
    pub samples: usize,
    /// This and `look_at` override the scene's camera, or the automatic one.
    pub position: Option<DVec3>,
    pub look_at: Option<DVec3>,
    /// A focal length in millimetres, in place of the camera's.
    pub lens: Option<f64>,
    pub colouring: Colouring,
    /// The value that is drawn red, if the colouring has a scale.
    pub scale_max: Option<f32>,
}

impl Settings {
    pub const fn new(size: Size, samples: usize) -> Self {
        Self {
            size,
            samples,
            position: None,
            look_at: None,
            lens: None,
            colouring: Colouring::Material,
            scale_max: None,
        }
    }
}

pub struct Renderer<'a> {
    pub camera: Camera,
    cache: &'a Cache,
    /// One shape per piece, one per emitter, and an empty one for the bars.
    shapes: Vec<Shape>,
    materials: Vec<RenderMaterial>,
    textures: Vec<MaterialMaps>,
    cracks: Cracks,
    bars: Bars,
    skinning: Skinning,
    /// The rest surfaces of the skinned pieces.
    skinned_surfaces: Vec<(PieceId, Surface)>,
    /// The scene's camera animation, unless the settings override the camera.
    path: Option<&'a CameraPath>,
    /// The picture's width over its height, and the focal length that replaces the camera's.
    framing: (f64, Option<f64>),
    tracer: Tracer,
    colour_map: ColourMap,
}

impl<'a> Renderer<'a> {
    pub fn new(cache: &'a Cache, settings: &Settings) -> Result<Self> {
        Self::with_geometry(cache, RenderGeometry::of(cache)?, settings)
    }

    /// Textures are drawn only if the cache has loaded them.
    pub fn with_geometry(
        cache: &'a Cache,
        geometry: RenderGeometry,
        settings: &Settings,
    ) -> Result<Self> {
        let RenderGeometry {
            surfaces,
            cracks,
            skinning,
            bars,
        } = geometry;
        let camera = choose_camera(cache, &surfaces, settings)?;
        let colour_map = ColourMap::new(settings.colouring, settings.scale_max, cache)?;
        let skinned_surfaces = skinning
            .influences
            .keys()
            .map(|&id| (id, surfaces[id].clone()))
            .collect();
        let mut shapes = Vec::from_iter(surfaces.into_iter().map(Shape::new));
        let (has_ground, extras) = (cache.shot.header.ground, &cache.shot.header.extras);
        let mut materials = colour_map.materials(&cache.shot);
        let textures = MaterialMaps::decode_all(&materials);
        for emitter in &extras.emitters {
            shapes.push(Shape::new(particles::particle_surface(
                emitter.kind,
                materials.len() as u32,
            )));
            materials.push(RenderMaterial::new(&emitter.name, emitter.colour));
        }
        shapes.push(Shape::new(Surface::default()));
        Ok(Self {
            materials,
            textures,
            cracks,
            bars,
            skinning,
            skinned_surfaces,
            path: extras
                .camera_path
                .as_ref()
                .filter(|_| settings.position.or(settings.look_at).is_none()),
            framing: (settings.size.aspect(), settings.lens),
            tracer: Tracer::new(&camera, has_ground, settings.size, settings.samples),
            colour_map,
            camera,
            cache,
            shapes,
        })
    }

    pub fn picture(&self, number: u32) -> Result<Picture> {
        let (shot, origin) = (&self.cache.shot, self.camera.look_at);
        let (frame, particles) = (self.cache.frame(number)?, self.cache.particles(number)?);
        let skin = self.skinning.posed(shot, &frame);
        let deform = |(id, surface): &(PieceId, Surface)| {
            Some((*id, Shape::new(skin.deform(*id, surface)?)))
        };
        let mut deformed: DeformedShapes = self
            .skinned_surfaces
            .par_iter()
            .filter_map(deform)
            .collect();
        let bars =
            Some(self.bars.tubes(number, &frame, origin)).filter(|own| !own.triangles.is_empty());
        deformed.extend(bars.map(|bars| (PieceId::new(self.shapes.len() - 1), Shape::new(bars))));
        let shapes = (&self.shapes[..], deformed);
        let mut world = World::new(shot, &self.materials, shapes, &frame, &particles, origin);
        world.colours = self.colour_map.colours(shot, &frame);
        (world.textures, world.cracks) = (&self.textures, Some((&self.cracks, number)));
        let mut tracer = self.tracer.clone();
        tracer.environment.translate_ground(frame.ground.as_vec3a());
        if let Some(path) = self.path
            && let Some((position, rotation)) = path.poses.get(number as usize)
        {
            tracer.look_from(
                (position - origin).as_vec3a(),
                rotation.as_quat(),
                fitted_field_of_view(path, number, self.framing),
            );
        }
        let mut picture = tracer.trace(&world);
        if !self.colour_map.is_false_colour() {
            particles::draw_dust(
                &mut picture,
                &particles,
                &shot.header.extras.emitters,
                &tracer,
                &world,
                origin,
            );
        }
        self.colour_map.draw_legend(&mut picture);
        Ok(picture)
    }

    /// Each part or source material that has a colour of its own, with that in sRGB.
    pub fn colour_key(&self) -> Vec<(String, [u8; 3])> {
        self.colour_map.key(&self.cache.shot)
    }

    /// The side of the ground's grid squares in metres, if it is to be captioned.
    fn ground_square(&self) -> Option<f64> {
        // A colour legend would take the caption's corner.
        self.tracer
            .environment
            .ground
            .filter(|_| self.colour_map.scale_max.is_none())
            .map(|_| self.tracer.environment.grid)
    }
}

/// The scene's camera, or else one that frames the action at 16:9.
pub fn default_camera(cache: &Cache, surfaces: &[Surface]) -> Result<Camera> {
    choose_camera(cache, surfaces, &Settings::new(Size::new(16, 9), 1))
}

/// The camera depends on the whole shot and not on the frames asked for, so separate renders match.
fn choose_camera(cache: &Cache, surfaces: &[Surface], settings: &Settings) -> Result<Camera> {
    let default = match (
        settings.position,
        settings.look_at,
        cache.shot.header.camera,
    ) {
        (_, _, Some(camera)) => camera,
        (Some(position), Some(look_at), _) => Camera::new(position, look_at),
        _ => framing::frame(
            &FramingTarget::find(cache, surfaces)?,
            settings.size.aspect(),
        ),
    };
    let framing = (settings.size.aspect(), settings.lens);
    let of_path = (cache.shot.header.extras.camera_path.as_ref())
        .map(|path| fitted_field_of_view(path, 0, framing));
    let camera = Camera {
        position: settings.position.unwrap_or(default.position),
        look_at: settings.look_at.unwrap_or(default.look_at),
        field_of_view: of_path
            .or(settings
                .lens
                .map(|own| Camera::field_of_view_of(own, Camera::APERTURE)))
            .unwrap_or(default.field_of_view),
    };
    if camera.position == camera.look_at {
        let advice = "the camera stands on the point that it looks at; move one of the two";
        return Err(Error::input(advice));
    }
    Ok(camera)
}

/// The vertical field of view of a picture that is as wide as the film back.
fn fitted_field_of_view(path: &CameraPath, frame: u32, (aspect, lens): (f64, Option<f64>)) -> f64 {
    let of_lens = |own| Camera::field_of_view_of(own, path.film_back.unwrap_or(Camera::APERTURE));
    let own = lens.map_or(path.field_of_view_at(frame), of_lens);
    let fitted =
        |[width, height]: [f64; 2]| 2.0 * ((0.5 * own).tan() * width / height / aspect).atan();
    path.film_back.map_or(own, fitted)
}

/// At most `count` of the frames, evenly spaced from the first to the last.
fn evenly_spaced(frames: &[u32], count: usize) -> Vec<u32> {
    if frames.len() <= count {
        return frames.to_vec();
    }
    let pick = |step: usize| frames[step * (frames.len() - 1) / (count - 1)];
    (0..count).map(pick).collect()
}

/// Writes a contact sheet into a cache's folder, and returns its path.
pub fn write_contact_sheet(cache: &Path) -> Result<PathBuf> {
    let mut cache = Cache::open(cache)?;
    cache.load_textures()?;
    let frames = representative_frames(&cache)?;
    let grid = SheetLayout::new(frames.len(), None);
    let settings = Settings::new(grid.tile, PREVIEW_SAMPLES);
    let path = cache.contact_sheet_path();
    contact_sheet(&Renderer::new(&cache, &settings)?, &grid, &frames, &|| ())?.write_png(&path)?;
    Ok(path)
}
