//! Colour maps, decoded for the ray tracer.

use glam::{Vec2, Vec4};
use image::{RgbaImage, imageops::sample_bilinear};

use crate::mesh::Image;

/// Larger maps are reduced to this many pixels a side, since nothing else filters them.
const MAX_SIDE: u32 = 1024;

pub struct ColourTexture(RgbaImage);

impl ColourTexture {
    /// It is `None` for an image that is not loaded, or cannot be decoded.
    pub fn decode(image: &Image) -> Option<Self> {
        let format = image::ImageFormat::from_path(&image.name).ok()?;
        let whole = image::load_from_memory_with_format(&image.bytes, format).ok()?;
        let is_large = whole.width().max(whole.height()) > MAX_SIDE;
        let reduced = if is_large {
            whole.thumbnail(MAX_SIDE, MAX_SIDE)
        } else {
            whole
        };
        Some(Self(reduced.into_rgba8()))
    }

    /// Linear RGB and alpha. The map repeats.
    pub fn at(&self, uv: Vec2) -> Vec4 {
        let place = Vec2::new(uv.x, -uv.y).fract_gl();
        let texel = sample_bilinear(&self.0, place.x, place.y).map_or([255; 4], |texel| texel.0);
        let texel = Vec4::from(texel.map(f32::from)) / 255.0;
        texel.truncate().powf(2.2).extend(texel.w)
    }
}
