//! Single frames as OBJ or PLY meshes.

use std::{
    borrow::Cow,
    collections::HashMap,
    fmt::Write as _,
    io::{self, Write},
    path::{Path, PathBuf},
};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{
    Playback,
    file_set::FileSet,
    materials::{material_names, write_library},
    names::UniqueNames,
    obj::{IndexOffsets, PIECES_PER_BATCH, push_faces},
};
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
        paths::numbered,
    },
    mesh::Surface,
    model::{PieceId, frame::Frame},
    playback::skinning::Skinning,
};

#[derive(Clone, Copy, PartialEq)]
pub enum MeshFormat {
    Obj,
    Ply,
}

struct PosedFrame<'a> {
    playback: &'a Playback<'a>,
    surfaces: &'a [Surface],
    skinning: &'a Skinning,
    frame: Frame,
    /// The pieces that are present in the frame.
    pieces: Vec<PieceId>,
}

/// Welded vertices: the index of each vertex's distinct position, and the first vertex at each of
/// those positions.
pub type Weld = (Vec<u32>, Vec<u32>);

pub fn weld(surface: &Surface) -> Weld {
    let (mut seen, mut firsts) = (HashMap::new(), Vec::new());
    let point_index = |(vertex, at): (u32, &Vec3)| {
        *seen
            .entry((at + 0.0).to_array().map(f32::to_bits))
            .or_insert_with(|| {
                firsts.push(vertex);
                firsts.len() as u32 - 1
            })
    };
    (
        (0..).zip(&surface.positions).map(point_index).collect(),
        firsts,
    )
}

pub fn write_meshes(
    playback: &Playback,
    surfaces: &[Surface],
    format: MeshFormat,
    path: &Path,
) -> Result<Vec<PathBuf>> {
    if playback.frames.len() > 1 && numbered(path, 0).is_none() {
        return Err(Error::in_file(
            path,
            "this format holds one frame; choose it with --frame N, or put #### in the name for a sequence",
        ));
    }
    let (materials, skinning, mut file_set) = (
        &playback.shot.header.materials,
        Skinning::new(&playback.shot, surfaces),
        FileSet::new(path),
    );
    let (face_names, mut names, mut library) = (
        material_names(materials, UniqueNames::word),
        UniqueNames::default(),
        String::new(),
    );
    let objects = Vec::from_iter(
        playback
            .shot
            .header
            .objects
            .iter()
            .map(|name| names.word(name)),
    );
    if format == MeshFormat::Obj {
        library = file_set.write_sidecar("materials.mtl", |out| {
            write_library(out, materials, &face_names, true)
        })?;
        materials
            .iter()
            .flat_map(|material| material.pbr.images())
            .try_for_each(|image| file_set.add_image(image).map(drop))?;
    }
    for &number in &playback.frames {
        let frame = playback.frame(number)?;
        let pieces = playback
            .pieces
            .iter()
            .copied()
            .filter(|&id| frame.is_present(id))
            .collect();
        let posed = PosedFrame {
            playback,
            surfaces,
            skinning: &skinning,
            frame,
            pieces,
        };
        file_set.write(
            &numbered(path, playback.frame_label(number)).unwrap_or(path.to_owned()),
            |out| match format {
                MeshFormat::Obj => writeln!(out, "mtllib {}", library.trim_start_matches("./"))
                    .and_then(|()| posed.write_obj(out, &objects, &face_names)),
                MeshFormat::Ply => posed.write_ply(out),
            },
        )?;
        (playback.progress)();
    }
    file_set.commit()
}

impl PosedFrame<'_> {
    fn piece(&self, id: PieceId) -> (Cow<'_, Surface>, Motion) {
        let surface = &self.surfaces[id];
        let deformed = self
            .skinning
            .deform(id, surface, &self.playback.shot, &self.frame);
        (
            deformed.map_or(Cow::Borrowed(surface), Cow::Owned),
            self.playback.motion(&self.frame, id),
        )
    }

    fn write_obj(
        &self,
        out: &mut impl Write,
        objects: &[String],
        face_names: &[[String; 2]],
    ) -> io::Result<()> {
        let mut next = IndexOffsets::FIRST;
        for batch in self.pieces.chunks(PIECES_PER_BATCH) {
            let welds: Vec<_> = batch
                .par_iter()
                .map(|&id| weld(&self.surfaces[id]))
                .collect();
            let advance = |(point_of, firsts): &Weld| next.advance(firsts.len(), point_of.len());
            let starts = Vec::from_iter(welds.iter().map(advance));
            let print = |((&id, (point_of, firsts)), start): ((&PieceId, &Weld), IndexOffsets)| {
                let (surface, motion) = self.piece(id);
                let piece = &self.playback.shot.pieces[id];
                let mut text = format!("o {}/{}\n", objects[piece.object as usize], piece.index);
                // Writing to a string cannot fail.
                for &vertex in firsts {
                    let at = surface.positions[vertex as usize].as_dvec3();
                    let DVec3 { x, y, z } = motion.of_part(at).position;
                    let _ = writeln!(text, "v {x:.6} {y:.6} {z:.6}");
                }
                for (uv, normal) in surface.uvs.iter().zip(&surface.normals) {
                    let Vec3 { x, y, z } = motion.rotation.as_quat() * *normal;
                    let _ = writeln!(text, "vt {} {}\nvn {x:.4} {y:.4} {z:.4}", uv.x, uv.y);
                }
                push_faces(&mut text, &surface, point_of, start, face_names);
                text
            };
            let texts: Vec<String> = batch
                .par_iter()
                .zip(&welds)
                .zip(starts)
                .map(print)
                .collect();
            texts
                .iter()
                .try_for_each(|text| out.write_all(text.as_bytes()))?;
        }
        Ok(())
    }

    fn write_ply(&self, out: &mut impl Write) -> io::Result<()> {
        let surfaces = || self.pieces.iter().map(|&id| (id, &self.surfaces[id]));
        let [vertices, faces] = surfaces().fold([0, 0], |[v, f], (_, surface)| {
            [v + surface.positions.len(), f + surface.triangles.len()]
        });
        let floats = String::from_iter(
            ["x", "y", "z", "nx", "ny", "nz", "vx", "vy", "vz", "s", "t"]
                .map(|name| format!("property float {name}\n")),
        );
        write!(
            out,
            "ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\n{floats}"
        )?;
        write!(
            out,
            "property uchar red\nproperty uchar green\nproperty uchar blue\nelement face {faces}\n"
        )?;
        write!(
            out,
            "property list uchar uint vertex_indices\nproperty uint piece\nproperty uchar inner\nend_header\n"
        )?;
        for &id in &self.pieces {
            let (surface, motion) = self.piece(id);
            let mut colours = vec![[0; 3]; surface.positions.len()];
            for triangle in &surface.triangles {
                let colour = self.playback.shot.header.materials[triangle.material as usize]
                    .srgb(triangle.inner);
                triangle
                    .vertices
                    .iter()
                    .for_each(|&vertex| colours[vertex as usize] = colour);
            }
            for (vertex, colour) in colours.iter().enumerate() {
                let at = motion.of_part(surface.positions[vertex].as_dvec3());
                let vectors = [
                    at.position.as_vec3(),
                    motion.rotation.as_quat() * surface.normals[vertex],
                    at.velocity.as_vec3(),
                ];
                [
                    bytemuck::bytes_of(&vectors),
                    bytemuck::bytes_of(&surface.uvs[vertex]),
                    colour,
                ]
                .iter()
                .try_for_each(|bytes| out.write_all(bytes))?;
            }
        }
        let mut first = 0;
        for (id, surface) in surfaces() {
            for triangle in &surface.triangles {
                let [a, b, c] = triangle.vertices.map(|vertex| first + vertex);
                [
                    &[3],
                    bytemuck::bytes_of(&[a, b, c, id.0]),
                    &[triangle.inner.into()],
                ]
                .iter()
                .try_for_each(|bytes| out.write_all(bytes))?;
            }
            first += surface.positions.len() as u32;
        }
        Ok(())
    }
}
