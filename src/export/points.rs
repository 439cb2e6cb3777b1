//! The point table: one CSV row a piece a frame.

use std::{fmt::Write as _, ops::Range, path::Path};

use rayon::prelude::*;

use super::csv::{text_cell, write_table};
use crate::{
    cache::{Cache, Shot},
    error::Result,
    frame::Frame,
};

const COLUMNS: &str = "frame,id,name,part,layer,x,y,z,qx,qy,qz,qw,vx,vy,vz,wx,wy,wz,\
                       mass,cluster,impulse_max,impulse_total,load\n";
const ROWS_PER_TASK: usize = 256;

/// Calls `progress` after each frame.
pub fn write_points(cache: &Cache, path: &Path, progress: &dyn Fn()) -> Result<()> {
    let table = Table::new(&cache.shot);
    let pieces = cache.shot.pieces.len();
    write_table(cache, path, COLUMNS, progress, |number, frame| {
        let starts = (0..pieces).into_par_iter().step_by(ROWS_PER_TASK);
        let rows = |start| table.rows(number, frame, start..pieces.min(start + ROWS_PER_TASK));
        starts.map(rows).collect()
    })
}

struct Table<'a> {
    shot: &'a Shot,
    /// For each piece, the cells from `id` to `layer`.
    labels: Vec<String>,
}

impl<'a> Table<'a> {
    fn new(shot: &'a Shot) -> Self {
        let labels = shot.pieces.iter().enumerate().map(|(id, piece)| {
            let name = text_cell(&shot.piece_name(piece));
            let part = text_cell(&shot.header.parts[piece.part as usize]);
            let layer = text_cell(&shot.header.layers[piece.layer as usize]);
            format!("{id},{name},{part},{layer}")
        });
        let labels = labels.collect();
        Self { shot, labels }
    }

    fn rows(&self, number: u32, frame: &Frame, ids: Range<usize>) -> String {
        let mut text = String::new();
        let mut digits = zmij::Buffer::new();
        for id in ids {
            let piece = &self.shot.pieces[id];
            let motion = frame.piece_motion(id as u32, piece.rest_centre);
            let numbers = (motion.position.to_array().into_iter())
                .chain(motion.rotation.to_array())
                .chain(motion.velocity.to_array())
                .chain(motion.spin.to_array())
                .chain([piece.mass]);
            // Writing to a string cannot fail.
            let _ = write!(text, "{number},{}", self.labels[id]);
            for value in numbers {
                // Adding zero turns -0 into 0.
                text.extend([",", digits.format(value + 0.0)]);
            }
            let _ = write!(text, ",{}", frame.cluster_of[id]);
            for value in [
                frame.impulses[id].max,
                frame.impulses[id].total,
                frame.loads[id],
            ] {
                text.extend([",", digits.format(value)]);
            }
            text.push('\n');
        }
        text
    }
}
