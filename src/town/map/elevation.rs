//! Heights of the ground, from an Esri ASCII grid.

use std::{collections::VecDeque, path::Path};

use glam::{DVec2, dvec2};

use crate::base::{
    error::{Error, Result},
    input::read_input,
    text,
};

/// Heights beyond this many metres above or below sea level count as missing.
const MAX_HEIGHT: f64 = 12_000.0;

pub struct Elevation {
    size: [usize; 2],
    /// The middle of the south-western cell, in the map's coordinates.
    first: DVec2,
    cell: DVec2,
    /// Heights row by row, from the north.
    heights: Vec<f32>,
}

impl Elevation {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_input(path)?;
        text::decode_checked(&bytes)
            .and_then(|text| Self::parse(&text))
            .map_err(|fault| Error::in_file(path, fault))
    }

    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let number = |word: &str| {
            text::check_value(word)?;
            word.replace(',', ".")
                .parse::<f64>()
                .map_err(|_| format!("{} is not a number", text::quoted(word)))
        };
        let (mut words, mut header) = (text.split_whitespace().peekable(), Vec::new());
        while let Some(key) = words.next_if(|word| number(word).is_err()) {
            header.push((
                key.to_lowercase(),
                words.next().and_then(|word| number(word).ok()),
            ));
        }
        let value = |key: &str| {
            header
                .iter()
                .find(|entry| entry.0 == key)?
                .1
                .filter(|value| value.is_finite())
        };
        let needed = |keys: &[&str]| {
            let advice = || {
                format!(
                    "this is no Esri ASCII grid, since it has no {}; convert it with gdal_translate -of AAIGrid",
                    keys[0]
                )
            };
            keys.iter().find_map(|key| value(key)).ok_or_else(advice)
        };
        let size = [needed(&["ncols"])? as usize, needed(&["nrows"])? as usize];
        let cell = dvec2(needed(&["cellsize", "dx"])?, needed(&["cellsize", "dy"])?);
        let mut first = dvec2(
            needed(&["xllcorner", "xllcenter"])?,
            needed(&["yllcorner", "yllcenter"])?,
        );
        first += value("xllcorner").map_or(DVec2::ZERO, |_| cell / 2.0);
        if cell.min_element() <= 0.0 {
            return Err("cellsize must be above 0".into());
        }
        let missing = value("nodata_value").unwrap_or(-9999.0);
        let height = |word| {
            number(word).map(|height| {
                if height != missing && height.abs() < MAX_HEIGHT {
                    height as f32
                } else {
                    f32::NAN
                }
            })
        };
        let heights: Vec<f32> = words.map(height).collect::<std::result::Result<_, _>>()?;
        if Some(heights.len()) != size[0].checked_mul(size[1]) {
            return Err(format!(
                "it has {} heights, where its header promises {} by {}",
                heights.len(),
                size[0],
                size[1]
            ));
        }
        let mut grid = Self {
            size,
            first,
            cell,
            heights,
        };
        grid.fill_holes()
            .then_some(grid)
            .ok_or_else(|| "it has no heights".into())
    }

    /// Gives each missing height the nearest known one. Returns whether any is known.
    fn fill_holes(&mut self) -> bool {
        let (columns, count) = (self.size[0], self.heights.len());
        let mut front =
            VecDeque::from_iter((0..count).filter(|&index| !self.heights[index].is_nan()));
        let has_heights = !front.is_empty();
        while let Some(index) = front.pop_front() {
            let beside = [index.wrapping_sub(1), index + 1]
                .into_iter()
                .filter(|other| other / columns == index / columns);
            for other in beside.chain([index.wrapping_sub(columns), index + columns]) {
                if self
                    .heights
                    .get(other)
                    .is_some_and(|height| height.is_nan())
                {
                    self.heights[other] = self.heights[index];
                    front.push_back(other);
                }
            }
        }
        has_heights
    }

    fn last(&self) -> DVec2 {
        DVec2::from(self.size.map(|count| count as f64 - 1.0))
    }

    pub fn covers(&self, point: DVec2) -> bool {
        let place = (point - self.first) / self.cell;
        (place.cmpge(DVec2::NEG_ONE) & place.cmple(self.last() + 1.0)).all()
    }

    /// The bilinear height at a point in the map's coordinates, clamped to the grid's edge.
    pub fn height(&self, point: DVec2) -> f64 {
        let place = ((point - self.first) / self.cell).clamp(DVec2::ZERO, self.last());
        let at = |x: f64, y: f64| {
            f64::from(self.heights[(self.size[1] - 1 - y as usize) * self.size[0] + x as usize])
        };
        let (low, high, share) = (place.floor(), place.ceil(), place.fract());
        let [south, north] =
            [low.y, high.y].map(|y| at(low.x, y) * (1.0 - share.x) + at(high.x, y) * share.x);
        south + (north - south) * share.y
    }
}
