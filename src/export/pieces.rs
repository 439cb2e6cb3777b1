//! A cut solid at rest, as OBJ or GLB.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    glb::Glb,
    materials::{material_names, write_library},
    names::{Names, one_word},
};
use crate::{
    cache::Look,
    error::{Error, Result},
    fracture::{Corners, Fragment},
    material::CONCRETE,
    mesh::SurfaceMaterial,
    output::write_whole,
};

/// The first line of our material libraries. One without it is the user's, and is left alone.
const SIGNATURE: &str = "# Written by spalt fracture\n";

pub struct Pieces<'a> {
    pub parts: &'a [String],
    pub materials: &'a [SurfaceMaterial],
    pub fragments: &'a [Fragment],
}

/// How many `v` lines, and how many `vt` and `vn` lines, come before a piece.
type Offsets = (usize, usize);

impl Pieces<'_> {
    pub fn write_glb(&self, path: &Path) -> Result<()> {
        let looks = self.looks();
        let mut glb = Glb::new(&looks, path)?;
        for (index, fragment) in self.fragments.iter().enumerate() {
            glb.add_piece(
                &self.name_of(index),
                &fragment.surface,
                fragment.mass.centre,
            );
        }
        glb.write()
    }

    /// Also writes a material library beside it.
    pub fn write_obj(&self, path: &Path, corners: &[Corners]) -> Result<()> {
        let (library, materials) = (
            library_path(path)?,
            material_names(&self.looks(), Names::word),
        );
        write_whole(path, |out| {
            let name = library.file_name().unwrap_or_default().to_string_lossy();
            writeln!(out, "{SIGNATURE}mtllib {name}")
                .and_then(|()| self.write_objects(out, corners, &materials))
                .and_then(|()| out.flush())
                .map_err(|cause| Error::writing(path, cause))?;
            write_whole(&library, |out| {
                write!(out, "{SIGNATURE}")
                    .and_then(|()| write_library(out, &self.looks(), &materials, false))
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

    pub fn looks(&self) -> Vec<Look> {
        self.materials
            .iter()
            .map(|material| Look::of(material, "default", CONCRETE.colour))
            .collect()
    }

    /// Printing numbers takes longer than cutting, so batches of pieces are printed in parallel.
    fn write_objects(
        &self,
        out: &mut impl Write,
        corners: &[Corners],
        materials: &[[String; 2]],
    ) -> io::Result<()> {
        let mut next = (0, 0);
        let advance = |corners: &Corners| {
            let after = (
                next.0 + corners.points.len(),
                next.1 + corners.point_of.len(),
            );
            std::mem::replace(&mut next, after)
        };
        let pieces: Vec<(usize, Offsets)> = corners.iter().map(advance).enumerate().collect();
        for batch in pieces.chunks(512) {
            let print = |&(index, offsets): &(usize, Offsets)| {
                let mut text = Vec::new();
                writeln!(text, "o {}", one_word(&self.name_of(index)))?;
                write_object(
                    &mut text,
                    &self.fragments[index],
                    &corners[index],
                    offsets,
                    materials,
                )?;
                Ok(text)
            };
            let texts: Vec<Vec<u8>> = batch.par_iter().map(print).collect::<io::Result<_>>()?;
            texts.iter().try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }
}

/// Faces share their `v` lines, so a piece is closed for readers that do not weld.
fn write_object(
    out: &mut Vec<u8>,
    Fragment { surface, .. }: &Fragment,
    corners: &Corners,
    (points, vertices): Offsets,
    materials: &[[String; 2]],
) -> io::Result<()> {
    corners
        .points
        .iter()
        .try_for_each(|at| writeln!(out, "v {} {} {}", at.x, at.y, at.z))?;
    surface
        .uvs
        .iter()
        .try_for_each(|uv| writeln!(out, "vt {} {}", uv.x, uv.y))?;
    surface
        .normals
        .iter()
        .try_for_each(|n| writeln!(out, "vn {} {} {}", n.x, n.y, n.z))?;
    let mut triangles = surface.triangles.clone();
    triangles.sort_by_key(|triangle| (triangle.inner, triangle.material));
    for group in triangles.chunk_by(|a, b| (a.inner, a.material) == (b.inner, b.material)) {
        let name = &materials[group[0].material as usize][usize::from(group[0].inner)];
        writeln!(out, "usemtl {name}")?;
        for triangle in group {
            out.push(b'f');
            for vertex in triangle.vertices.map(|vertex| vertex as usize) {
                let point = points + corners.point_of[vertex] as usize + 1;
                write!(out, " {point}/{0}/{0}", vertices + vertex + 1)?;
            }
            out.push(b'\n');
        }
    }
    Ok(())
}

fn library_path(obj: &Path) -> Result<PathBuf> {
    let is_ours = |path: &PathBuf| {
        let mut start = [0; SIGNATURE.len()];
        let read = |start: &mut [u8]| File::open(path).and_then(|mut file| file.read_exact(start));
        !path.exists()
            || (path.is_file() && read(&mut start).is_ok() && start == SIGNATURE.as_bytes())
    };
    let stem = one_word(&obj.file_stem().unwrap_or_default().to_string_lossy());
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
