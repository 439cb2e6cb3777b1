//! One contact sheet of several caches: the same frames of each, from the same camera.

use std::path::Path;

use rayon::prelude::*;

use super::{
    PREVIEW_SAMPLES, Renderer, Settings, evenly_spaced,
    label::{self, Corner},
    picture::Picture,
    sheet::{SheetLayout, assemble, representative_frames},
};
use crate::{base::error::Result, cache::Cache};

const FRAMES_PER_ROW: usize = 4;
/// The most caches that get a row each. Beyond that, each shows only its last frame.
const MAX_ROWS: usize = 16;

/// `captions` holds the lines of text for each cache. The first cache sets the frames and the
/// camera.
pub fn draw_comparison(
    captions: &[Vec<String>],
    open: impl Fn(usize) -> Result<Cache>,
    path: &Path,
) -> Result<()> {
    let first = open(0)?;
    let mut frames = representative_frames(&first)?;
    frames = evenly_spaced(&frames[frames.len() / 2..], FRAMES_PER_ROW);
    frames.pop();
    if captions.len() > MAX_ROWS {
        frames.clear();
    }
    frames.push(u32::MAX);
    let grid = if frames.len() == 1 {
        SheetLayout::new(captions.len(), None)
    } else {
        SheetLayout::with_columns(captions.len() * frames.len(), frames.len(), None)
    };
    let (mut settings, mut tiles) = (Settings::new(grid.tile, PREVIEW_SAMPLES), Vec::new());
    for (index, lines) in captions.iter().enumerate() {
        let cache = open(index)?;
        let renderer = Renderer::new(&cache, &settings)?;
        if cache.shot.header.camera.is_none() {
            (settings.position, settings.look_at) = (
                Some(renderer.camera.position),
                Some(renderer.camera.look_at),
            );
        }
        let tile = |frame: u32| {
            renderer.picture(frame).map(|mut tile| {
                label::draw(&mut tile, &frame.to_string(), Corner::BottomRight);
                tile
            })
        };
        let mut row: Vec<Picture> = frames
            .par_iter()
            .map(|&frame| tile(frame.min(cache.last_frame)))
            .collect::<Result<_>>()?;
        for (number, line) in lines.iter().enumerate() {
            label::draw(
                &mut row[0],
                &String::from_iter(line.chars().take(32)),
                Corner::Line(number),
            );
        }
        tiles.extend(row);
    }
    assemble(&grid, &tiles).write_png(path)
}
