//! Polygon meshes as production formats store them: flat lists, and primvars that may be indexed.

use glam::{DVec3, Vec4, Vec4Swizzles};

use super::{MAX_TRIANGLES, SourceShape, too_many_triangles};
use crate::{
    base::text::Parsed,
    mesh::{Primvars, soup::Vertex},
};

/// What a primvar has one value for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Mesh,
    Face,
    Point,
    Corner,
}

pub struct Primvar {
    pub scope: Scope,
    pub values: Vec<Vec4>,
    /// The list is empty for a primvar that is not indexed.
    pub indices: Vec<u32>,
}

#[derive(Default)]
pub struct Polygons {
    pub positions: Vec<DVec3>,
    /// The number of corners of each face.
    pub counts: Vec<u32>,
    /// The position of each corner.
    pub indices: Vec<u32>,
    pub is_clockwise: bool,
    pub normals: Option<Primvar>,
    /// With the origin at the bottom left.
    pub uv_sets: Vec<Primvar>,
    /// In linear RGBA.
    pub colours: Option<Primvar>,
}

#[derive(Clone, Copy)]
struct Corner {
    face: usize,
    point: usize,
    index: usize,
}

impl Primvar {
    fn at(&self, corner: Corner) -> Option<Vec4> {
        let place = [0, corner.face, corner.point, corner.index][self.scope as usize];
        let index = match self.indices.is_empty() {
            true => place,
            false => *self.indices.get(place)? as usize,
        };
        self.values
            .get(index)
            .copied()
            .filter(|own| own.is_finite())
    }
}

impl Polygons {
    /// `material_of` is `None` for a face that is left out.
    pub fn into_shape(mut self, material_of: impl Fn(usize) -> Option<u32>) -> Parsed<SourceShape> {
        self.check()?;
        let mut shape = SourceShape::default();
        shape.mesh.positions = std::mem::take(&mut self.positions);
        let triangles = self.indices.len().saturating_sub(2 * self.counts.len());
        shape.mesh.triangles.reserve(triangles);
        let later_sets = self.uv_sets.iter().skip(1).map(Some);
        let mut columns = Vec::from_iter([self.colours.as_ref()].into_iter().chain(later_sets));
        columns.truncate(Primvars::MAX_COLUMNS);
        shape.primvars.0 = vec![Vec::new(); columns.len()];
        let (mut first, mut corners, mut polygon) = (0, Vec::new(), Vec::new());
        for (face, &count) in self.counts.iter().enumerate() {
            let range = first..first + count as usize;
            first = range.end;
            let Some(material) = material_of(face) else {
                continue;
            };
            corners.clear();
            corners.extend(range.map(|index| Corner {
                face,
                point: self.indices[index] as usize,
                index,
            }));
            if self.is_clockwise {
                corners.reverse();
            }
            polygon.clear();
            polygon.extend(corners.iter().map(|&corner| self.vertex(corner)));
            (shape.mesh).add_polygon_with(&polygon, material, 0, |triangle| {
                for (column, own) in columns.iter().enumerate() {
                    let value = |corner: u32| {
                        let found = (*own)?.at(corners[corner as usize]);
                        Some(found.unwrap_or(Primvars::neutral(column)))
                    };
                    shape.primvars.0[column].extend(triangle.into_iter().filter_map(value));
                }
            });
        }
        if self.colours.is_some() {
            shape.mesh.colours = vec![glam::Vec3::ZERO; shape.mesh.positions.len()];
            let points = shape.mesh.triangles.iter().flat_map(|own| own.vertices);
            for (point, colour) in points.zip(&shape.primvars.0[Primvars::COLOURS]) {
                shape.mesh.colours[point as usize] = colour.xyz().map(|own| own.clamp(0.0, 1.0));
            }
        }
        Ok(shape)
    }

    fn check(&self) -> Parsed<()> {
        let promised: u64 = self.counts.iter().map(|&count| u64::from(count)).sum();
        let (present, points) = (self.indices.len(), self.positions.len());
        if promised != present as u64 {
            return Err(format!(
                "its faces have {promised} corners, but it lists {present}"
            ));
        }
        if present.saturating_sub(2 * self.counts.len()) > MAX_TRIANGLES {
            return Err(too_many_triangles());
        }
        match self.indices.iter().find(|&&index| index as usize >= points) {
            Some(index) => Err(format!(
                "vertex index {index} is out of range: there are {points}"
            )),
            None => Ok(()),
        }
    }

    fn vertex(&self, corner: Corner) -> Vertex {
        let value = |own: Option<&Primvar>| own.and_then(|own| own.at(corner)).unwrap_or_default();
        Vertex {
            position: corner.point as u32,
            normal: value(self.normals.as_ref()).xyz(),
            uv: value(self.uv_sets.first()).xy(),
        }
    }
}
