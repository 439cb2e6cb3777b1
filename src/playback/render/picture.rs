//! Pixels in memory, and PNG files.

use std::path::Path;

use crate::base::{
    error::{Error, Result},
    output::write_whole,
};

/// The 4×4 ordered-dither matrix (Bayer 1973), in which consecutive numbers lie far apart.
pub const BAYER: [[u8; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub fn aspect(&self) -> f64 {
        self.width as f64 / self.height as f64
    }
}

/// An sRGB image, in rows from the top.
#[derive(Clone, PartialEq)]
pub struct Picture {
    pub size: Size,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn filled(size: Size, colour: [u8; 3]) -> Self {
        let pixels = vec![colour; size.width * size.height];
        Self { size, pixels }
    }

    pub fn paste(&mut self, other: &Self, left: usize, top: usize) {
        let rows = self.pixels.chunks_mut(self.size.width).skip(top);
        for (row, source) in rows.zip(other.pixels.chunks(other.size.width)) {
            row[left..][..source.len()].copy_from_slice(source);
        }
    }

    pub fn write_png(&self, path: &Path) -> Result<()> {
        write_whole(path, |out| {
            let Size { width, height } = self.size;
            let mut encoder = png::Encoder::new(out, width as u32, height as u32);
            encoder.set_color(png::ColorType::Rgb);
            encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
            encoder.set_compression(png::Compression::Fast);
            let written = encoder.write_header().and_then(|mut writer| {
                writer.write_image_data(self.pixels.as_flattened())?;
                writer.finish()
            });
            written.map_err(|cause| Error::writing(path, cause))
        })
    }
}
