//! The joint table: one CSV row per frame for each joint, and for each tie of reinforcement.

use std::path::Path;

use glam::{DVec3, Vec3};

use super::{
    Playback,
    csv::{attribute_cells, attribute_names, push_numbers, write_table},
};
use crate::{
    base::{error::Result, table::text_cell},
    model::{
        PieceId, PointKind, Shot,
        frame::{Frame, JointLoad},
    },
};

const COLUMNS: &str =
    "frame,name,type,piece,other,broken,x,y,z,other_x,other_y,other_z,fx,fy,fz,tx,ty,tz";

struct Row<'a> {
    name: String,
    kind: &'a str,
    pieces: [Option<PieceId>; 2],
    /// The anchors at frame 0.
    anchors: [DVec3; 2],
    load: JointLoad,
}

pub fn write_joints(playback: &Playback, path: &Path) -> Result<()> {
    let shot = &*playback.shot;
    let columns = COLUMNS.to_owned() + &attribute_names(shot, PointKind::Joints);
    write_table(playback, path, &columns, |number, frame| {
        // Ties come after all joints, and so have no attributes.
        let line = |(id, row): (usize, Row)| {
            row.text(number, &frame) + &attribute_cells(shot, PointKind::Joints, Some(id)) + "\n"
        };
        Ok(rows(shot, &frame)
            .enumerate()
            .filter(|(_, row)| {
                row.pieces
                    .into_iter()
                    .flatten()
                    .any(|piece| playback.has(piece))
            })
            .map(line)
            .collect())
    })
}

fn rows<'a>(shot: &'a Shot, frame: &'a Frame) -> impl Iterator<Item = Row<'a>> {
    let joints = shot.joints.iter().zip(&frame.joints).map(|(joint, &load)| {
        let group = &shot.header.joints[joint.group as usize];
        Row {
            name: shot.joint_name(joint),
            kind: &group.kind,
            pieces: [Some(joint.piece), joint.other],
            anchors: joint.anchors,
            load,
        }
    });
    joints.chain(frame.ties.iter().map(|tie| {
        let bond = &shot.bonds[tie.bond];
        Row {
            name: format!("bond/{}", tie.bond),
            kind: "reinforcement",
            pieces: [Some(bond.piece), bond.other],
            anchors: [bond.centre; 2],
            load: JointLoad {
                broken: false,
                force: tie.force,
                torque: Vec3::ZERO,
            },
        }
    }))
}

impl Row<'_> {
    fn text(&self, number: u32, frame: &Frame) -> String {
        let [piece, other] = self
            .pieces
            .map(|piece| piece.map_or(String::new(), |piece| piece.to_string()));
        let (name, kind, broken) = (
            text_cell(&self.name),
            text_cell(self.kind),
            u8::from(self.load.broken),
        );
        let mut text = format!("{number},{name},{kind},{piece},{other},{broken}");
        for (piece, anchor) in self.pieces.into_iter().zip(self.anchors) {
            push_numbers(&mut text, Playback::anchor(frame, piece, anchor).to_array());
        }
        push_numbers(
            &mut text,
            [self.load.force, self.load.torque]
                .iter()
                .flat_map(Vec3::to_array),
        );
        text
    }
}
