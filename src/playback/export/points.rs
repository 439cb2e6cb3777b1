//! The point table: one CSV row per piece per frame.

use std::{fmt::Write as _, path::Path};

use rayon::prelude::*;

use super::{
    Playback,
    csv::{attribute_cells, attribute_names, push_numbers, write_table},
};
use crate::{
    base::{error::Result, table::text_cell},
    model::{PieceId, PointKind, Shot, frame::Frame},
};

const COLUMNS: &str = "frame,id,name,part,layer,x,y,z,qx,qy,qz,qw,vx,vy,vz,wx,wy,wz,\
                       mass,cluster,impulse_max,impulse_total,load,present,parent";
const ROWS_PER_TASK: usize = 256;

pub fn write_points(playback: &Playback, path: &Path) -> Result<()> {
    let table = Table::new(&playback.shot, playback.frame(0)?);
    let columns = COLUMNS.to_owned() + &attribute_names(&playback.shot, PointKind::Pieces);
    write_table(playback, path, &columns, |number, frame| {
        Ok(playback
            .pieces
            .par_chunks(ROWS_PER_TASK)
            .map(|ids| table.rows(number, &frame, ids))
            .collect())
    })
}

struct Table<'a> {
    shot: &'a Shot,
    /// Each piece's cells from `id` to `layer`.
    labels: Vec<String>,
    /// Frame 0, which rotations are relative to. A pre-roll or an animation may have rotated pieces
    /// by then.
    first: Frame,
}

impl<'a> Table<'a> {
    fn new(shot: &'a Shot, first: Frame) -> Self {
        let labels = shot.pieces.iter().enumerate().map(|(id, piece)| {
            let name = text_cell(&shot.piece_name(piece));
            let part = text_cell(&shot.header.parts[piece.part as usize]);
            let layer = text_cell(&shot.header.layers[piece.layer as usize]);
            format!("{id},{name},{part},{layer}")
        });
        let labels = labels.collect();
        Self {
            shot,
            labels,
            first,
        }
    }

    fn rows(&self, number: u32, frame: &Frame, ids: &[PieceId]) -> String {
        let mut text = String::new();
        for &id in ids {
            let piece = &self.shot.pieces[id];
            let motion = frame.piece_motion(id, piece.rest_centre);
            let first_rotation = self.first.clusters[self.first.cluster_of[id]]
                .motion
                .rotation;
            let rotation = if motion.rotation == first_rotation {
                glam::DQuat::IDENTITY
            } else {
                motion.rotation * first_rotation.inverse()
            };
            let numbers = (motion.position.to_array().into_iter())
                .chain(rotation.to_array())
                .chain(motion.velocity.to_array())
                .chain(motion.angular_velocity.to_array())
                .chain([piece.mass]);
            // Writing to a string cannot fail.
            let _ = write!(text, "{number},{}", self.labels[id]);
            push_numbers(&mut text, numbers);
            let _ = write!(text, ",{}", frame.cluster_of[id]);
            push_numbers(
                &mut text,
                [
                    frame.impulses[id].max,
                    frame.impulses[id].total,
                    frame.utilisations[id],
                ],
            );
            text += if frame.is_present(id) { ",1" } else { ",0" };
            text.extend([",", &text_cell(&self.shot.parent_name(piece))]);
            text += &attribute_cells(self.shot, PointKind::Pieces, Some(id.index()));
            text.push('\n');
        }
        text
    }
}
