//! A fractured solid at rest, as OBJ or GLB.

use std::{
    fmt::Write as _,
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    glb::Glb,
    materials::{material_names, write_library},
    names::{UniqueNames, one_word},
    obj::{IndexOffsets, PIECES_PER_BATCH, push_faces},
};
use crate::{
    base::{
        error::{Error, Result},
        material::CONCRETE,
        output::write_whole,
    },
    fracture::{Corners, Fragment},
    mesh::SurfaceMaterial,
    model::RenderMaterial,
};

/// The first line of spalt's material libraries. A library without it is the user's, and is left
/// alone.
const SIGNATURE: &str = "# Written by spalt fracture\n";

pub struct Pieces<'a> {
    pub parts: &'a [String],
    pub materials: &'a [SurfaceMaterial],
    pub fragments: &'a [Fragment],
}

impl Pieces<'_> {
    pub fn write_glb(&self, path: &Path) -> Result<()> {
        let render_materials = self.render_materials();
        let mut glb = Glb::new(&render_materials, path)?;
        for (index, fragment) in self.fragments.iter().enumerate() {
            glb.add_piece(
                &self.name_of(index),
                &fragment.surface,
                fragment.mass.centre,
            );
        }
        glb.write()
    }

    /// Writes the OBJ file, and a material library beside it.
    pub fn write_obj(&self, path: &Path, corners: &[Corners]) -> Result<()> {
        let (library, materials) = (
            library_path(path)?,
            material_names(&self.render_materials(), UniqueNames::word),
        );
        write_whole(path, |out| {
            let name = library.file_name().unwrap_or_default().to_string_lossy();
            writeln!(out, "{SIGNATURE}mtllib {name}")
                .and_then(|()| self.write_objects(out, corners, &materials))
                .and_then(|()| out.flush())
                .map_err(|cause| Error::writing(path, cause))?;
            write_whole(&library, |out| {
                write!(out, "{SIGNATURE}")
                    .and_then(|()| write_library(out, &self.render_materials(), &materials, false))
                    .map_err(|cause| Error::writing(&library, cause))
            })
        })
    }

    fn name_of(&self, index: usize) -> String {
        match self.parts[self.fragments[index].part as usize].as_str() {
            "" => format!("piece_{index}"),
            part => format!("{part}_{index}"),
        }
    }

    pub fn render_materials(&self) -> Vec<RenderMaterial> {
        self.materials
            .iter()
            .map(|material| RenderMaterial::of(material, "default", CONCRETE.colour))
            .collect()
    }

    fn write_objects(
        &self,
        out: &mut impl Write,
        corners: &[Corners],
        materials: &[[String; 2]],
    ) -> io::Result<()> {
        let mut next = IndexOffsets::FIRST;
        let advance = |own: &Corners| next.advance(own.points.len(), own.point_of.len());
        let pieces = Vec::from_iter(corners.iter().map(advance).enumerate());
        let print = |&(index, start): &(usize, IndexOffsets)| {
            let (surface, own) = (&self.fragments[index].surface, &corners[index]);
            let mut text = format!("o {}\n", one_word(&self.name_of(index)));
            // Writing to a string cannot fail.
            let vertex_at = super::frames::outer_vertices(surface, &own.point_of, own.points.len());
            for (at, vertex) in own.points.iter().zip(vertex_at) {
                let colour = super::frames::obj_colour(surface, vertex);
                let _ = writeln!(text, "v {} {} {}{colour}", at.x, at.y, at.z);
            }
            for uv in &surface.uvs {
                let _ = writeln!(text, "vt {} {}", uv.x, uv.y);
            }
            for normal in &surface.normals {
                let _ = writeln!(text, "vn {} {} {}", normal.x, normal.y, normal.z);
            }
            push_faces(&mut text, surface, &own.point_of, start, materials);
            text
        };
        for batch in pieces.chunks(PIECES_PER_BATCH) {
            let texts: Vec<String> = batch.par_iter().map(print).collect();
            texts
                .iter()
                .try_for_each(|text| out.write_all(text.as_bytes()))?;
        }
        Ok(())
    }
}

fn library_path(obj: &Path) -> Result<PathBuf> {
    let is_ours = |path: &PathBuf| {
        let mut start = [0; SIGNATURE.len()];
        let read = |start: &mut [u8]| File::open(path).and_then(|mut file| file.read_exact(start));
        !path.exists()
            || (path.is_file() && read(&mut start).is_ok() && start == SIGNATURE.as_bytes())
    };
    let name = obj.file_stem().unwrap_or_default().to_string_lossy();
    let mut stem = one_word(&name).to_string();
    // `a b.obj` and `a_b.obj` must not share a library.
    if stem != name {
        stem += &format!("_{:04x}", crc32fast::hash(name.as_bytes()) as u16);
    }
    let choices = ["mtl", "spalt.mtl"].map(|ending| obj.with_file_name(format!("{stem}.{ending}")));
    choices
        .iter()
        .find(|path| is_ours(path))
        .cloned()
        .ok_or_else(|| {
            Error::in_file(
                &choices[1],
                "this file would be overwritten; choose another name after -o",
            )
        })
}
