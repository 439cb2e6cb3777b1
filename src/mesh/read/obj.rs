//! Wavefront OBJ.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use glam::{DVec3, Vec2, Vec3};

use super::{Parsed, Reading, mtl::read_library, textures::find_file};
use crate::{
    base::{
        paths::folder_of,
        text::{self, first_word, quoted},
    },
    mesh::{
        SurfaceMaterial,
        soup::{Mesh, Vertex},
    },
};

#[derive(Default)]
struct Reader {
    mesh: Mesh,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    /// Vertex colours in the range that the file uses.
    colours: Vec<DVec3>,
    libraries: Vec<String>,
    parts: HashMap<String, u32>,
    materials: HashMap<String, u32>,
    object: String,
    part: u32,
    material: u32,
    /// Faces wait for the end of the file, as they may come before their vertices.
    faces: Vec<Face>,
    corners: Vec<[i64; 3]>,
}

struct Face {
    line: usize,
    corners: usize,
    part: u32,
    material: u32,
}

/// The index of a UV or a normal that a corner does not give.
const ABSENT: i64 = i64::MIN;
/// A file that was typed by hand may have a few unused vertices.
const MAX_STRAY_VERTICES: usize = 8;
const KINDS: [&str; 3] = ["vertex", "texture coordinate", "normal"];

const KEYWORDS: [&str; 8] = ["v", "vn", "vt", "f", "o", "g", "usemtl", "mtllib"];

pub fn read(bytes: &[u8], reading: &mut Reading) -> Parsed<Mesh> {
    let Reader {
        mut mesh,
        libraries,
        materials,
        ..
    } = parse(bytes)?;
    if !materials.is_empty() {
        text::check_values(bytes, libraries.iter().map(String::as_str))?;
    }
    let paths = libraries
        .iter()
        .map(|names| (names, library_paths(names, reading.path)));
    let paths = Vec::from_iter(paths);
    for (names, _) in paths
        .iter()
        .filter(|own| own.1.is_empty() && !materials.is_empty())
    {
        reading.note(format!("the material library {names:?} was not found"));
    }
    for library in paths.into_iter().flat_map(|own| own.1) {
        read_library(&library, &mut mesh.materials, reading)
            .map_err(|cause| format!("its material library {}: {cause}", library.display()))?;
    }
    Ok(mesh)
}

/// Reads the vertices alone, so that a material library is no reason to refuse them.
pub fn read_positions(bytes: &[u8]) -> Parsed<Vec<DVec3>> {
    Ok(parse(bytes)?.mesh.positions)
}

fn parse(bytes: &[u8]) -> Parsed<Reader> {
    let mut reader = Reader {
        mesh: Mesh::unnamed(),
        ..Reader::default()
    };
    let text = text::decode_checked(bytes)?;
    let mut lines = text::lines(&text);
    while let Some((number, line)) = lines.next() {
        let mut line = std::borrow::Cow::Borrowed(line);
        while line.ends_with('\\') && !line.starts_with('#') {
            line.to_mut().pop();
            line.to_mut()
                .extend([" ", lines.next().map_or("", |next| next.1)]);
        }
        reader
            .statement(&line, number)
            .map_err(|cause| format!("line {number}: {cause}"))?;
    }
    reader.add_faces()?;
    if !text.ends_with(['\n', '\r']) {
        check_complete(&reader.mesh)?;
    }
    reader.add_colours();
    Ok(reader)
}

/// The format has no counts. But exporters end their last line, and use their vertices.
fn check_complete(mesh: &Mesh) -> Parsed<()> {
    let mut is_unused = vec![true; mesh.positions.len()];
    (mesh.triangles.iter().flat_map(|triangle| triangle.vertices))
        .for_each(|vertex| is_unused[vertex as usize] = false);
    match is_unused.into_iter().filter(|&unused| unused).count() {
        unused if unused > MAX_STRAY_VERTICES => Err(format!(
            "it seems to be cut short: it stops within a line, and {unused} vertices have no faces; \
             export it again, or end that line if nothing is missing"
        )),
        _ => Ok(()),
    }
}

impl Reader {
    fn statement(&mut self, line: &str, number: usize) -> Parsed<()> {
        let (keyword, rest) = first_word(line);
        let name = || name_of(rest);
        let data = rest.split_once('#').map_or(rest, |split| split.0);
        match keyword {
            "v" => {
                self.mesh.positions.push(text::position(data)?);
                let rest = (0..3).fold(data, |rest, _| first_word(rest).1);
                if let Some(colour) = (!rest.is_empty())
                    .then(|| text::vector(rest).ok())
                    .flatten()
                {
                    self.colours
                        .resize(self.mesh.positions.len() - 1, DVec3::ZERO);
                    self.colours.push(colour);
                }
            }
            // Exporters write NaN in many spellings for the normals of degenerate faces.
            "vn" => self
                .normals
                .push(text::vector(data).unwrap_or_default().as_vec3()),
            "vt" => {
                let mut numbers = data.split_whitespace().map(text::number);
                let mut next = || numbers.next().unwrap_or(Ok(0.0)).map(|value| value as f32);
                self.uvs.push(Vec2::new(next()?, next()?));
            }
            "f" => self.face(data, number)?,
            "o" => {
                self.object = name().to_owned();
                self.enter_part(name());
            }
            // Groups within an object are usually its materials or selections, not its parts.
            "g" if self.object.is_empty() => self.enter_part(name()),
            "usemtl" => {
                let new = |name| SurfaceMaterial {
                    name,
                    ..Default::default()
                };
                self.material = intern(&mut self.materials, &mut self.mesh.materials, name(), new);
            }
            "mtllib" => self.libraries.push(name().to_owned()),
            _ => text::check_keyword(keyword, &KEYWORDS)?,
        }
        Ok(())
    }

    /// Some exporters write colours from 0 to 255. The whole file decides, since a nearly black
    /// vertex looks the same in both ranges.
    fn add_colours(&mut self) {
        let are_bytes = self.colours.iter().any(|colour| colour.max_element() > 1.5);
        let white = if are_bytes { 255.0 } else { 1.0 };
        let scaled = |colour: &DVec3| (colour / white).as_vec3().max(Vec3::ZERO).min(Vec3::ONE);
        self.mesh.colours = self.colours.iter().map(scaled).collect();
    }

    fn enter_part(&mut self, name: &str) {
        self.part = intern(&mut self.parts, &mut self.mesh.parts, name, |name| name);
    }

    fn counts(&self) -> [usize; 3] {
        [
            self.mesh.positions.len(),
            self.uvs.len(),
            self.normals.len(),
        ]
    }

    fn face(&mut self, words: &str, line: usize) -> Parsed<()> {
        let (before, counts) = (self.corners.len(), self.counts());
        for word in words.split_whitespace() {
            let mut corner = [ABSENT; 3];
            for (kind, index) in word.split('/').take(3).enumerate() {
                corner[kind] = match index.parse::<i32>().map(i64::from) {
                    Ok(index @ 1..) => index - 1,
                    Ok(index @ ..0) if -index <= counts[kind] as i64 => counts[kind] as i64 + index,
                    Ok(0) if kind > 0 => ABSENT,
                    Ok(index) => return Err(out_of_range(kind, index, counts[kind])),
                    Err(_) if kind > 0 && index.is_empty() => ABSENT,
                    Err(_) => {
                        text::check_value(index)?;
                        return Err(format!("{} is not a {} index", quoted(index), KINDS[kind]));
                    }
                };
            }
            self.corners.push(corner);
        }
        let corners = self.corners.len() - before;
        if corners < 3 {
            return Err(format!(
                "a face needs at least 3 corners, and this has {corners}"
            ));
        }
        self.faces.push(Face {
            line,
            corners,
            part: self.part,
            material: self.material,
        });
        Ok(())
    }

    fn add_faces(&mut self) -> Parsed<()> {
        let (mut corners, counts) = (self.corners.iter(), self.counts());
        let mut polygon = Vec::new();
        for face in &self.faces {
            polygon.clear();
            for corner in corners.by_ref().take(face.corners) {
                // Some exporters write indices for UVs and normals that they leave out altogether.
                let is_bad = |&kind: &usize| {
                    corner[kind] >= counts[kind] as i64 && (kind == 0 || counts[kind] > 0)
                };
                if let Some(kind) = (0..3).find(is_bad) {
                    let cause = out_of_range(kind, corner[kind] + 1, counts[kind]);
                    return Err(format!("line {}: {cause}", face.line));
                }
                let index = |kind: usize| usize::try_from(corner[kind]).unwrap_or(usize::MAX);
                polygon.push(Vertex {
                    position: corner[0] as u32,
                    uv: self.uvs.get(index(1)).copied().unwrap_or_default(),
                    normal: self.normals.get(index(2)).copied().unwrap_or_default(),
                });
            }
            self.mesh.add_polygon(&polygon, face.material, face.part);
        }
        Ok(())
    }
}

/// A name may hold a `#`, but not after a space.
pub fn name_of(rest: &str) -> &str {
    rest.split(" #").next().unwrap_or(rest).trim_end()
}

/// The files that an `mtllib` statement may mean: one name with spaces, or several names.
pub fn library_paths(names: &str, obj: &Path) -> Vec<PathBuf> {
    let path = |name: &str| find_file(name.trim_matches('"'), folder_of(obj));
    let names = std::iter::once(names).chain(names.split_whitespace());
    let mut paths = Vec::from_iter(names.filter_map(path));
    paths.dedup();
    paths
}

fn intern<T>(
    known: &mut HashMap<String, u32>,
    list: &mut Vec<T>,
    name: &str,
    new: fn(String) -> T,
) -> u32 {
    if name.is_empty() {
        return 0;
    }
    *known.entry(name.to_owned()).or_insert_with(|| {
        list.push(new(name.to_owned()));
        list.len() as u32 - 1
    })
}

fn out_of_range(kind: usize, index: i64, count: usize) -> String {
    format!(
        "{} index {index} is out of range: there are {count}, counted from 1",
        KINDS[kind]
    )
}
