//! Contact sheets.

use rayon::prelude::*;

use super::{
    Renderer, evenly_spaced,
    label::{self, Corner},
    picture::{Picture, Size},
};
use crate::{base::error::Result, cache::Cache};

const TILES: usize = 12;
const BACKGROUND: [u8; 3] = [24, 24, 26];

/// The layout of tiles on a contact sheet.
pub struct SheetLayout {
    pub tile: Size,
    sheet: Size,
    columns: usize,
    gutter: usize,
}

impl SheetLayout {
    /// If `sheet` is `None`, tiles have the default size and the sheet is made to fit.
    pub fn new(tiles: usize, sheet: Option<Size>) -> Self {
        Self::with_columns(tiles, (tiles as f64).sqrt().ceil().max(1.0) as usize, sheet)
    }

    pub fn with_columns(tiles: usize, columns: usize, sheet: Option<Size>) -> Self {
        const TILE: Size = Size::new(400, 250);
        const GUTTER: usize = 4;
        let rows = tiles.div_ceil(columns).max(1);
        let length = |count: usize, tile: usize| count * (tile + GUTTER) + GUTTER;
        let default = Size::new(length(columns, TILE.width), length(rows, TILE.height));
        let sheet = sheet.unwrap_or(default);
        let gutter = GUTTER.min((sheet.width / columns).min(sheet.height / rows) / 16);
        let tile_length = |count: usize, length: usize| (length - gutter) / count - gutter;
        Self {
            tile: Size::new(
                tile_length(columns, sheet.width),
                tile_length(rows, sheet.height),
            ),
            sheet,
            columns,
            gutter,
        }
    }
}

/// Picks the frames for a contact sheet: the first, the last, and most others from just after the
/// first break, where a shot changes fastest.
pub fn representative_frames(cache: &Cache) -> Result<Vec<u32>> {
    let last = cache.last_frame;
    let start = cache.first_break()?.map(|frame| frame.saturating_sub(1));
    let Some(start) = start.filter(|start| last - start >= TILES as u32) else {
        return Ok(evenly_spaced(&Vec::from_iter(0..=last), TILES));
    };
    let lead_in = if start > last / 4 { start * 2 / 3 } else { 0 };
    let mut frames = vec![0, lead_in, start];
    frames.dedup();
    let steps = (TILES - frames.len()) as u32;
    // Each step advances one frame, plus a growing part of the rest of the shot.
    let spare = f64::from(last - start - steps);
    let ahead = |step: u32| (spare * (f64::from(step) / f64::from(steps)).powf(2.5)).round();
    frames.extend((1..=steps).map(|step| start + step + ahead(step) as u32));
    Ok(frames)
}

/// The renderer's picture size must be the grid's tile size. Calls `progress` after each frame.
pub fn contact_sheet(
    renderer: &Renderer,
    grid: &SheetLayout,
    frames: &[u32],
    progress: &(dyn Fn() + Sync),
) -> Result<Picture> {
    let tile = |&frame: &u32| {
        let mut tile = renderer.picture(frame)?;
        let seconds = f64::from(frame) / renderer.cache.shot.header.fps;
        let caption = format!("{frame}   {seconds:.2} s");
        label::draw(&mut tile, &caption, Corner::TopLeft);
        progress();
        Ok(tile)
    };
    let tiles: Vec<Result<Picture>> = frames.par_iter().map(tile).collect();
    let mut tiles: Vec<Picture> = tiles.into_iter().collect::<Result<_>>()?;
    if let Some((first, side)) = tiles.first_mut().zip(renderer.ground_square()) {
        label::draw(first, &format!("grid {side} m"), Corner::BottomRight);
    }
    Ok(assemble(grid, &tiles))
}

pub(super) fn assemble(grid: &SheetLayout, tiles: &[Picture]) -> Picture {
    let mut sheet = Picture::filled(grid.sheet, BACKGROUND);
    for (place, tile) in tiles.iter().enumerate() {
        let left = grid.gutter + place % grid.columns * (grid.tile.width + grid.gutter);
        let top = grid.gutter + place / grid.columns * (grid.tile.height + grid.gutter);
        sheet.paste(tile, left, top);
    }
    sheet
}
