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
    mesh::{Primvars, Surface, srgb_of},
    model::{PieceId, frame::Frame},
    playback::{render_geometry::RenderGeometry, skinning::PosedSkin},
};

#[derive(Clone, Copy, PartialEq)]
pub enum MeshFormat {
    Obj,
    Ply,
}

struct PosedFrame<'a> {
    playback: &'a Playback<'a>,
    geometry: &'a RenderGeometry,
    skin: PosedSkin<'a>,
    frame: &'a Frame,
    number: u32,
    /// The pieces that are present in the frame, and then `None` if it has bars.
    items: Vec<Option<PieceId>>,
    /// The bars' tubes, relative to `origin`.
    bars: Surface,
    origin: DVec3,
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
    geometry: &RenderGeometry,
    format: MeshFormat,
    path: &Path,
) -> Result<Vec<PathBuf>> {
    if playback.frames.len() > 1 && numbered(path, 0).is_none() {
        return Err(Error::in_file(
            path,
            "this format holds one frame; choose it with --frame N, or put #### in the name for a sequence",
        ));
    }
    let (materials, mut file_set) = (&playback.shot.header.materials, FileSet::new(path));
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
        let frame = &playback.frame(number)?;
        let first = geometry.bars.curves.first();
        let origin = first.map_or(DVec3::ZERO, |curve| {
            playback.shot.pieces[curve.host()].rest_centre
        });
        let bars = geometry.bars.tubes(number, frame, origin);
        let pieces = playback
            .pieces
            .iter()
            .filter(|&&id| frame.is_present(id))
            .map(|&id| Some(id));
        let posed = PosedFrame {
            playback,
            geometry,
            skin: geometry.skinning.posed(&playback.shot, frame),
            frame,
            number,
            items: pieces
                .chain((!bars.triangles.is_empty()).then_some(None))
                .collect(),
            bars,
            origin,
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
    /// An item's surface in its own axes, and its motion.
    fn item(&self, piece: Option<PieceId>) -> (Cow<'_, Surface>, Motion) {
        let Some(id) = piece else {
            let position = self.origin;
            return (
                Cow::Borrowed(&self.bars),
                Motion {
                    position,
                    ..Motion::default()
                },
            );
        };
        let surface = &self.geometry.surfaces[id];
        let surface = (self.skin.deform(id, surface)).map_or(Cow::Borrowed(surface), Cow::Owned);
        (
            self.geometry
                .shown(&self.playback.shot, surface, self.number),
            self.playback.motion(self.frame, id),
        )
    }

    fn write_obj(
        &self,
        out: &mut impl Write,
        objects: &[String],
        face_names: &[[String; 2]],
    ) -> io::Result<()> {
        let mut next = IndexOffsets::FIRST;
        for batch in self.items.chunks(PIECES_PER_BATCH) {
            let welded = |&item: &Option<PieceId>| {
                let (surface, motion) = self.item(item);
                (item, weld(&surface), surface, motion)
            };
            let items: Vec<_> = batch.par_iter().map(welded).collect();
            let starts = Vec::from_iter(
                items
                    .iter()
                    .map(|(_, weld, ..)| next.advance(weld.1.len(), weld.0.len())),
            );
            let texts = items.par_iter().zip(starts).map(
                |((item, (point_of, firsts), surface, motion), start)| {
                    let mut text = match item.map(|id| &self.playback.shot.pieces[id]) {
                        Some(piece) => format!(
                            "o {}/{}\n",
                            objects[piece.object as usize],
                            piece.name_in_object()
                        ),
                        None => "o bars\n".to_owned(),
                    };
                    // Writing to a string cannot fail.
                    for (&vertex, outer) in
                        firsts
                            .iter()
                            .zip(outer_vertices(surface, point_of, firsts.len()))
                    {
                        let at = surface.positions[vertex as usize].as_dvec3();
                        let DVec3 { x, y, z } = motion.of_part(at).position;
                        let colour = obj_colour(surface, outer);
                        let _ = writeln!(text, "v {x:.6} {y:.6} {z:.6}{colour}");
                    }
                    for (uv, normal) in surface.uvs.iter().zip(&surface.normals) {
                        let Vec3 { x, y, z } = motion.rotation.as_quat() * *normal;
                        let _ = writeln!(text, "vt {} {}\nvn {x:.4} {y:.4} {z:.4}", uv.x, uv.y);
                    }
                    push_faces(&mut text, surface, point_of, start, face_names);
                    text
                },
            );
            let texts: Vec<String> = texts.collect();
            texts
                .iter()
                .try_for_each(|text| out.write_all(text.as_bytes()))?;
        }
        Ok(())
    }

    fn write_ply(&self, out: &mut impl Write) -> io::Result<()> {
        let surfaces = || self.items.iter().map(|&item| (item, self.item(item).0));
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
        for &item in &self.items {
            let (surface, motion) = self.item(item);
            let mut colours = vec![[0; 3]; surface.positions.len()];
            for triangle in &surface.triangles {
                let material = &self.playback.shot.header.materials[triangle.material as usize];
                let is_painted = material.pbr.has_vertex_colours
                    && !triangle.inner
                    && surface.primvars.has(Primvars::COLOURS);
                for vertex in triangle.vertices {
                    colours[vertex as usize] = match is_painted {
                        true => (255.0 * vertex_colour(&surface, vertex) + 0.5)
                            .as_u8vec3()
                            .into(),
                        false => material.srgb(triangle.inner),
                    };
                }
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
        for (item, surface) in surfaces() {
            for triangle in &surface.triangles {
                let [a, b, c] = triangle.vertices.map(|vertex| first + vertex);
                [
                    &[3],
                    bytemuck::bytes_of(&[a, b, c, item.map_or(u32::MAX, |id| id.0)]),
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

/// In sRGB.
fn vertex_colour(surface: &Surface, vertex: u32) -> Vec3 {
    srgb_of(
        surface
            .primvars
            .value(Primvars::COLOURS, vertex as usize)
            .truncate(),
    )
}

/// What follows a position in an OBJ file: its colour after a space, if the surface has colours.
pub fn obj_colour(surface: &Surface, vertex: u32) -> String {
    let text = |Vec3 { x, y, z }| format!(" {x:.4} {y:.4} {z:.4}");
    match surface.primvars.has(Primvars::COLOURS) {
        true => text(vertex_colour(surface, vertex)),
        false => String::new(),
    }
}

/// A vertex at each of `count` points, which is one of an outer face where there is any, since those have the colours.
pub fn outer_vertices(surface: &Surface, point_of: &[u32], count: usize) -> Vec<u32> {
    let (mut vertices, faces) = (vec![0; count], surface.triangles.iter());
    for face in faces
        .clone()
        .filter(|own| own.inner)
        .chain(faces.filter(|own| !own.inner))
    {
        (face.vertices.iter()).for_each(|&own| vertices[point_of[own as usize] as usize] = own);
    }
    vertices
}
