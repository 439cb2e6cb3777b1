//! Small tileable greyscale textures: a surface's pattern, under a layer of dirt.

use std::sync::OnceLock;

use glam::{DVec2, dvec2};

use super::noise::Noise;
use crate::mesh::Image;

/// The side length of one tile.
pub const TILE_METRES: f32 = 4.0;
const PIXELS: u32 = 128;
const DIRT_STEPS: usize = 16;

#[derive(Clone, Copy)]
pub enum Pattern {
    Plain,
    Bricks,
    Boards,
    Panels,
    Ribs,
    Gravel,
}

/// Returns the texture and its mean, as a linear factor. `dirt` is from 0 to 1.
pub fn cached(pattern: Pattern, dirt: f64) -> (Option<Image>, f32) {
    type Known = OnceLock<(Option<Image>, f32)>;
    static KNOWN: [[Known; DIRT_STEPS + 1]; 6] =
        [const { [const { OnceLock::new() }; DIRT_STEPS + 1] }; 6];
    let step = (dirt * DIRT_STEPS as f64).ceil();
    KNOWN[pattern as usize][step as usize]
        .get_or_init(|| paint(pattern, step / DIRT_STEPS as f64))
        .clone()
}

fn paint(pattern: Pattern, dirt: f64) -> (Option<Image>, f32) {
    let shade = |index: u32| {
        let (x, y) = (index % PIXELS, index / PIXELS);
        let at = dvec2(x.into(), y.into()) / f64::from(PIXELS);
        let stain = 0.55 * tiling(at, 4.0) + 0.3 * tiling(at, 9.0) + 0.15 * tiling(at, 32.0);
        pattern.shade(x, y, at)
            * (1.0 - 0.55 * dirt.sqrt() * (3.0 * (stain - 0.6) + 1.1 * dirt + 0.2).clamp(0.0, 1.0))
    };
    let shades = Vec::from_iter((0..PIXELS * PIXELS).map(shade));
    // Fewer levels halve the file, which every model carries.
    let pixels = Vec::from_iter(
        shades
            .iter()
            .map(|shade| (shade.powf(1.0 / 2.2) * 255.0) as u8 & !3),
    );
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, PIXELS, PIXELS);
    encoder.set_color(png::ColorType::Grayscale);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .expect("memory takes any picture");
    (
        Image::new(&bytes, "png"),
        (shades.iter().sum::<f64>() / shades.len() as f64) as f32,
    )
}

fn tiling(at: DVec2, cells: f64) -> f64 {
    Noise::tiling(cells as u64, cells).at(at * cells)
}

impl Pattern {
    fn shade(self, x: u32, y: u32, at: DVec2) -> f64 {
        let unit =
            |column: u32, row: u32| 0.8 + 0.2 * Noise::new(1).at(dvec2(column.into(), row.into()));
        let shifted = (x + y / 4 % 2 * 4) % PIXELS;
        match self {
            Self::Plain => 0.93 + 0.07 * tiling(at, 16.0),
            Self::Bricks if y.is_multiple_of(4) || shifted.is_multiple_of(8) => 0.62,
            Self::Bricks => unit(shifted / 8, y / 4),
            Self::Boards if y.is_multiple_of(8) => 0.5,
            Self::Boards => unit(0, y / 8),
            Self::Panels if x.is_multiple_of(64) || y.is_multiple_of(32) => 0.6,
            Self::Panels => unit(x / 64, y / 32).sqrt(),
            Self::Ribs => [1.0, 0.95, 0.8, 0.7][x as usize % 4],
            Self::Gravel => 0.55 + 0.45 * (0.5 * tiling(at, 16.0) + 0.5 * tiling(at, 43.0)),
        }
    }
}
