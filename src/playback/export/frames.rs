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
    bundle::Bundle,
    materials::{material_names, write_library},
    names::Names,
    obj::{BATCH, Start, push_faces},
};
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
        paths::numbered,
    },
    mesh::Surface,
    model::{PieceId, frame::Frame},
    playback::lattice::Lattices,
};

#[derive(Clone, Copy, PartialEq)]
pub enum MeshFormat {
    Obj,
    Ply,
}

struct Posed<'a> {
    playback: &'a Playback<'a>,
    surfaces: &'a [Surface],
    lattices: &'a Lattices,
    frame: Frame,
    /// Those that are present.
    pieces: Vec<PieceId>,
}

/// Each vertex's number among the distinct places, and the first vertex at each of those.
pub type Weld = (Vec<u32>, Vec<u32>);

pub fn weld(surface: &Surface) -> Weld {
    let (mut seen, mut firsts) = (HashMap::new(), Vec::new());
    let place = |(vertex, at): (u32, &Vec3)| {
        *seen
            .entry((at + 0.0).to_array().map(f32::to_bits))
            .or_insert_with(|| {
                firsts.push(vertex);
                firsts.len() as u32 - 1
            })
    };
    ((0..).zip(&surface.positions).map(place).collect(), firsts)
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
    let (looks, lattices, mut bundle) = (
        &playback.shot.header.materials,
        Lattices::new(&playback.shot, surfaces),
        Bundle::new(path),
    );
    let (materials, mut names, mut library) = (
        material_names(looks, Names::word),
        Names::default(),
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
        library = bundle.write_beside("materials.mtl", |out| {
            write_library(out, looks, &materials, true)
        })?;
        looks
            .iter()
            .flat_map(|look| look.finish.images())
            .try_for_each(|image| bundle.add_image(image).map(drop))?;
    }
    for &number in &playback.frames {
        let frame = playback.frame(number)?;
        let pieces = playback
            .pieces
            .iter()
            .copied()
            .filter(|&id| frame.is_present(id))
            .collect();
        let posed = Posed {
            playback,
            surfaces,
            lattices: &lattices,
            frame,
            pieces,
        };
        bundle.write(
            &numbered(path, playback.label(number)).unwrap_or(path.to_owned()),
            |out| match format {
                MeshFormat::Obj => writeln!(out, "mtllib {}", library.trim_start_matches("./"))
                    .and_then(|()| posed.write_obj(out, &objects, &materials)),
                MeshFormat::Ply => posed.write_ply(out),
            },
        )?;
        (playback.progress)();
    }
    bundle.commit()
}

impl Posed<'_> {
    fn piece(&self, id: PieceId) -> (Cow<'_, Surface>, Motion) {
        let surface = &self.surfaces[id as usize];
        let bent = self
            .lattices
            .bend(id, surface, &self.playback.shot, &self.frame);
        (
            bent.map_or(Cow::Borrowed(surface), Cow::Owned),
            self.playback.motion(&self.frame, id),
        )
    }

    fn write_obj(
        &self,
        out: &mut impl Write,
        objects: &[String],
        materials: &[[String; 2]],
    ) -> io::Result<()> {
        let mut next = Start::FIRST;
        for batch in self.pieces.chunks(BATCH) {
            let welds: Vec<_> = batch
                .par_iter()
                .map(|&id| weld(&self.surfaces[id as usize]))
                .collect();
            let pass = |(places, firsts): &Weld| next.pass(firsts.len(), places.len());
            let starts = Vec::from_iter(welds.iter().map(pass));
            let print = |((&id, (places, firsts)), start): ((&PieceId, &Weld), Start)| {
                let (surface, motion) = self.piece(id);
                let piece = &self.playback.shot.pieces[id as usize];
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
                push_faces(&mut text, &surface, places, start, materials);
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
        let surfaces = || {
            self.pieces
                .iter()
                .map(|&id| (id, &self.surfaces[id as usize]))
        };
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
                    bytemuck::bytes_of(&[a, b, c, id]),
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
