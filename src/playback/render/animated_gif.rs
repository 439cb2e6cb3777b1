//! Animated GIF files.
//!
//! All frames share one NeuQuant palette (Dekker 1994) and one ordered dither. So what stands still
//! does not flicker, and is stored only once.

use std::{io::Write, path::Path};

use color_quant::NeuQuant;
use rayon::prelude::*;

use super::{
    Renderer, evenly_spaced,
    picture::{BAYER, Picture},
};
use crate::base::{
    error::{Error, Result},
    output::write_whole,
};

/// The transparent index, after the last colour. It marks a pixel that has not changed.
const UNCHANGED: u8 = 255;
const PALETTE_FRAMES: usize = 4;
/// The shortest frame delay that browsers honour, in hundredths of a second.
const MIN_DELAY: f64 = 2.0;

struct Palette {
    colours: Vec<u8>,
    /// The nearest palette index, looked up by the top six bits of red, green and blue.
    nearest: Vec<u8>,
}

impl Palette {
    fn new(pictures: &[&Picture]) -> Self {
        let pixels = pictures.iter().flat_map(|picture| &picture.pixels);
        let pixels: Vec<u8> = pixels.flat_map(|&[r, g, b]| [r, g, b, 255]).collect();
        let stride = (pixels.len() / 1_000_000).clamp(1, 30) as i32;
        let network = NeuQuant::new(stride, UNCHANGED.into(), &pixels);
        let nearest = |cell: u32| {
            let [r, g, b] = [12, 6, 0].map(|shift| ((cell >> shift) << 2 | 2) as u8);
            network.index_of(&[r, g, b, 255]) as u8
        };
        Self {
            nearest: (0..1 << 18).into_par_iter().map(nearest).collect(),
            colours: network.color_map_rgb(),
        }
    }

    fn indices(&self, picture: &Picture) -> Vec<u8> {
        let width = picture.size.width;
        let index = |(place, pixel): (usize, &[u8; 3])| {
            let dither = BAYER[place / width % 4][place % width % 4] as i8 / 3 - 2;
            let [r, g, b] = pixel.map(|v| usize::from(v.saturating_add_signed(dither) >> 2));
            self.nearest[r << 12 | g << 6 | b]
        };
        picture.pixels.iter().enumerate().map(index).collect()
    }
}

/// The frames to show, each with its delay. Delays are whole hundredths of a second, and add up
/// to the shot's own time; frames that would be too short are dropped.
pub fn frame_delays(frames: &[u32], fps: f64) -> Vec<(u32, u16)> {
    let clock = |frame: u32| (f64::from(frame) * 100.0 / fps).round();
    let mut shown = frames.to_vec();
    shown.dedup_by(|next, kept| (clock(*next) - clock(*kept)).abs() < MIN_DELAY);
    let delays = shown.windows(2).map(|w| (clock(w[1]) - clock(w[0])).abs());
    let mut delays: Vec<f64> = delays.collect();
    delays.push(delays.last().copied().unwrap_or(100.0));
    let delays = delays.into_iter().map(|delay| delay as u16);
    shown.into_iter().zip(delays).collect()
}

/// Calls `progress` after each frame.
pub fn write_gif(
    renderer: &Renderer,
    frame_delays: &[(u32, u16)],
    path: &Path,
    progress: &dyn Fn(),
) -> Result<()> {
    let frames = Vec::from_iter(frame_delays.iter().map(|entry| entry.0));
    let mut palette_pictures = Vec::new();
    for frame in evenly_spaced(&frames, PALETTE_FRAMES) {
        palette_pictures.push((frame, renderer.picture(frame)?));
    }
    let palette = Palette::new(&Vec::from_iter(
        palette_pictures.iter().map(|entry| &entry.1),
    ));
    let size = palette_pictures[0].1.size;
    let (width, height) = (size.width as u16, size.height as u16);
    let failed = |cause| Error::writing(path, cause);
    write_whole(path, |out| {
        let out: &mut dyn Write = out;
        let mut encoder =
            gif::Encoder::new(out, width, height, &palette.colours).map_err(failed)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(failed)?;
        let mut shown = vec![UNCHANGED; size.width * size.height];
        for &(frame, delay) in frame_delays {
            let mut indices = match palette_pictures.iter().find(|entry| entry.0 == frame) {
                Some((_, picture)) => palette.indices(picture),
                None => palette.indices(&renderer.picture(frame)?),
            };
            keep_changes(&mut indices, &mut shown);
            let mut image =
                gif::Frame::from_indexed_pixels(width, height, indices, Some(UNCHANGED));
            (image.delay, image.dispose) = (delay, gif::DisposalMethod::Keep);
            encoder.write_frame(&image).map_err(failed)?;
            progress();
        }
        encoder.into_inner().map(drop).map_err(failed)
    })
}

fn keep_changes(indices: &mut [u8], shown: &mut [u8]) {
    for (index, shown) in indices.iter_mut().zip(shown) {
        if std::mem::replace(shown, *index) == *index {
            *index = UNCHANGED;
        }
    }
}
