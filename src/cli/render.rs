//! `spalt render`.

use std::path::PathBuf;

use clap::Args;
use glam::DVec3;
use serde_json::json;

use super::{
    frames::{FrameRange, chosen_frames, parse_frame_range},
    geometry::GeometryOptions,
    info::open_cache,
    progress,
    report::Report,
    values::{parse_point, parse_size},
};
use crate::{
    base::{
        error::{Error, Result},
        output::check_not_input,
        paths::{extension, numbered},
    },
    cache::Cache,
    model::Camera,
    playback::render::{self, Colouring, PREVIEW_SAMPLES, Renderer, Settings, SheetLayout, Size},
    playback::render_geometry::RenderGeometry,
    scene::data::limits::LENS,
};

pub const STILL_SIZE: Size = Size::new(1280, 720);
pub const STILL_SAMPLES: usize = 8;
const GIF_SIZE: Size = Size::new(640, 360);
const MAX_TILES: usize = 256;

#[derive(Args)]
pub struct Arguments {
    /// The folder that `spalt bake` wrote
    cache: PathBuf,
    /// The file to write: a .png for a contact sheet or one frame, NAME.####.png for a sequence, a
    /// .gif or an .mp4
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Frames counted from 0, such as 24, 0-48, 0-96:4 or 0,10,20 [default: the whole shot]
    #[arg(long, visible_alias = "frame", value_delimiter = ',', value_parser = parse_frame_range)]
    frames: Vec<FrameRange>,
    /// The picture's size in pixels [default: 1280x720; 640x360 for a GIF; 400x250 for each frame
    /// of a sheet]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = parse_size)]
    size: Option<Size>,
    /// The camera's position [default: as in the scene, or framing the action]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    camera: Option<DVec3>,
    /// The point that the camera looks at
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    look_at: Option<DVec3>,
    /// The focal length in millimetres, on a film back 36 mm wide [default: as in the scene, or 27.8]
    #[arg(long, value_name = "MM", value_parser = parse_lens)]
    lens: Option<f64>,
    /// Samples per pixel; more are smoother and slower [default: 8; 4 for a movie or a sheet]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    samples: Option<u16>,
    /// What the pieces are coloured by
    #[arg(long, visible_alias = "color", value_enum, default_value_t = Colouring::Material)]
    colour: Colouring,
    /// The load, speed or impulse that is drawn red [default: 1 for load; otherwise fitted to the
    /// shot]
    #[arg(long, value_name = "VALUE", value_parser = parse_scale_max)]
    colour_max: Option<f32>,
    #[command(flatten)]
    render_geometry: GeometryOptions,
}

struct Rendered {
    files: Vec<PathBuf>,
    frames: Vec<u32>,
    camera: Camera,
    colour_key: Vec<(String, [u8; 3])>,
}

pub fn run(arguments: Arguments) -> Result<Report> {
    let is_movie = match extension(&arguments.output).as_str() {
        "gif" | "mp4" => true,
        "png" => false,
        _ => {
            let advice = "the extension picks the format; end the name in .png, .gif or .mp4";
            return Err(Error::in_file(&arguments.output, advice));
        }
    };
    let mut cache = open_cache(&arguments.cache)?;
    let frames = chosen_frames(&arguments.frames, &cache, &arguments.cache)?;
    let geometry = arguments.render_geometry.load(&mut cache, &frames)?;
    check_not_input(&arguments.output)?;
    let is_still = frames.len() == 1 && !arguments.frames.is_empty();
    let rendered = if extension(&arguments.output) == "mp4" {
        arguments.video(&cache, geometry, frames)?
    } else if is_movie {
        arguments.gif(&cache, geometry, &frames)?
    } else if is_still || numbered(&arguments.output, 0).is_some() {
        arguments.stills(&cache, geometry, frames)?
    } else if arguments.frames.is_empty() {
        arguments.sheet(&cache, geometry, render::representative_frames(&cache)?)?
    } else {
        arguments.sheet(&cache, geometry, frames)?
    };
    Ok(rendered.report())
}

impl Arguments {
    /// By default a picture has the shape of the camera's film back, with the even height that a movie needs.
    fn size(&self, cache: &Cache, default: Size) -> Size {
        let film_back = cache
            .shot
            .header
            .extras
            .camera_path
            .as_ref()
            .and_then(|own| own.film_back);
        let of_film = film_back
            .filter(|_| self.camera.or(self.look_at).is_none())
            .map(|[width, height]| {
                let half = 0.5 * default.width as f64 * (height / width).clamp(0.1, 4.0);
                Size::new(default.width, 2 * (half.round() as usize).max(1))
            });
        self.size.or(of_film).unwrap_or(default)
    }

    fn renderer<'a>(
        &self,
        cache: &'a Cache,
        geometry: RenderGeometry,
        size: Size,
        samples: usize,
    ) -> Result<Renderer<'a>> {
        let _spinner = progress::spinner("loading");
        let settings = Settings {
            size,
            samples: self.samples.map_or(samples, usize::from),
            position: self.camera,
            look_at: self.look_at,
            lens: self.lens,
            colouring: self.colour,
            scale_max: self.colour_max,
        };
        Renderer::with_geometry(cache, geometry, &settings)
    }

    fn stills(
        &self,
        cache: &Cache,
        geometry: RenderGeometry,
        frames: Vec<u32>,
    ) -> Result<Rendered> {
        let file = |&frame: &u32| {
            let number = cache.shot.header.start_frame.saturating_add(frame.into());
            numbered(&self.output, number).unwrap_or_else(|| self.output.clone())
        };
        let files = Vec::from_iter(frames.iter().map(file));
        files.iter().try_for_each(|file| check_not_input(file))?;
        let renderer =
            self.renderer(cache, geometry, self.size(cache, STILL_SIZE), STILL_SAMPLES)?;
        let bar = progress::bar("rendering", frames.len() as u64);
        for (&frame, file) in frames.iter().zip(&files) {
            renderer.picture(frame)?.write_png(file)?;
            bar.inc(1);
        }
        Ok(Rendered::new(files, frames, &renderer))
    }

    fn video(&self, cache: &Cache, geometry: RenderGeometry, frames: Vec<u32>) -> Result<Rendered> {
        let size = self.size(cache, STILL_SIZE);
        let step = frames
            .get(1)
            .map_or(1, |second| second.abs_diff(frames[0]).max(1));
        let mut video =
            render::Video::start(&self.output, size, cache.shot.header.fps / f64::from(step))?;
        let renderer = self.renderer(cache, geometry, size, PREVIEW_SAMPLES)?;
        let bar = progress::bar("rendering", frames.len() as u64);
        for &frame in &frames {
            video.add(&renderer.picture(frame)?)?;
            bar.inc(1);
        }
        video.finish()?;
        Ok(Rendered::new(vec![self.output.clone()], frames, &renderer))
    }

    fn gif(&self, cache: &Cache, geometry: RenderGeometry, frames: &[u32]) -> Result<Rendered> {
        let renderer =
            self.renderer(cache, geometry, self.size(cache, GIF_SIZE), PREVIEW_SAMPLES)?;
        let frame_delays = render::frame_delays(frames, cache.shot.header.fps);
        let bar = progress::bar("rendering", frame_delays.len() as u64);
        render::write_gif(&renderer, &frame_delays, &self.output, &|| bar.inc(1))?;
        let frames = frame_delays.iter().map(|entry| entry.0).collect();
        Ok(Rendered::new(vec![self.output.clone()], frames, &renderer))
    }

    fn sheet(&self, cache: &Cache, geometry: RenderGeometry, frames: Vec<u32>) -> Result<Rendered> {
        if frames.len() > MAX_TILES {
            let advice = format!(
                "a contact sheet holds at most {MAX_TILES} frames; add a step, as in \
                 --frames 0-960:10, or put #### in the name for a sequence"
            );
            return Err(Error::in_file(&self.output, advice));
        }
        let grid = SheetLayout::new(frames.len(), self.size);
        let renderer = self.renderer(cache, geometry, grid.tile, PREVIEW_SAMPLES)?;
        let bar = progress::bar("rendering", frames.len() as u64);
        render::contact_sheet(&renderer, &grid, &frames, &|| bar.inc(1))?
            .write_png(&self.output)?;
        Ok(Rendered::new(vec![self.output.clone()], frames, &renderer))
    }
}

impl Rendered {
    fn new(files: Vec<PathBuf>, frames: Vec<u32>, renderer: &Renderer) -> Self {
        Self {
            files,
            frames,
            camera: renderer.camera,
            colour_key: renderer.colour_key(),
        }
    }

    fn report(&self) -> Report {
        let files = Vec::from_iter(self.files.iter().map(|file| file.display().to_string()));
        let written = match files.as_slice() {
            [first, .., last] => format!("{} files, {first} to {last}", files.len()),
            one => one.concat(),
        };
        let flag = |point: DVec3| format!("{:.3},{:.3},{:.3}", point.x, point.y, point.z);
        let (position, look_at) = (flag(self.camera.position), flag(self.camera.look_at));
        let mut json = json!({ "files": files, "frames": self.frames, "camera": self.camera });
        let mut text =
            format!("wrote {written}\nseen from --camera {position} --look-at {look_at}");
        for (name, [red, green, blue]) in &self.colour_key {
            let colour = format!("#{red:02x}{green:02x}{blue:02x}");
            text += &format!("\n{colour}  {name}");
            json["colours"][name] = colour.into();
        }
        Report::new(json, text)
    }
}

fn parse_lens(text: &str) -> std::result::Result<f64, String> {
    let advice = || format!("write a number from {} to {}", LENS.start(), LENS.end());
    text.parse()
        .ok()
        .filter(|lens| LENS.contains(lens))
        .ok_or_else(advice)
}

fn parse_scale_max(text: &str) -> std::result::Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|scale_max: &f32| scale_max.is_normal() && *scale_max > 0.0)
        .ok_or("write a number above 0")
}
