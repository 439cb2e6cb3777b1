//! glTF's meshes, with their skin weights and morph targets.

use glam::{DVec3, DVec4};
use gltf::json::{
    Accessor, Index, Mesh,
    mesh::{Mode, Primitive, Semantic},
    validation::Checked,
};

use super::{
    Document, Parsed,
    accessor::{lookup, valid},
    compression::DracoMesh,
};
use crate::mesh::{
    SurfaceMaterial,
    read::polyline::chains,
    scene::{Polygons, Primvar, Scope, SkinWeights, SourceShape},
};

struct Attributes<'a, 'd> {
    document: &'a Document<'d>,
    primitive: &'a Primitive,
    draco: Option<DracoMesh<'a>>,
}

impl Document<'_> {
    /// Returns the faces and the lines.
    pub(super) fn shape(
        &self,
        mesh: &Mesh,
        materials: &mut [SurfaceMaterial],
    ) -> Parsed<(SourceShape, Vec<Vec<DVec3>>)> {
        let (mut shape, mut curves) = (SourceShape::default(), Vec::new());
        for primitive in &mesh.primitives {
            let own = Attributes {
                document: self,
                primitive,
                draco: DracoMesh::of(primitive, &self.buffers)?,
            };
            let positions =
                Vec::from_iter(own.read(Semantic::Positions)?.into_iter().map(DVec3::from));
            let mode = valid(primitive.mode, "primitive mode")?;
            if positions.is_empty() || mode == Mode::Points {
                continue;
            }
            let indices = own.indices(positions.len())?;
            if matches!(mode, Mode::Lines | Mode::LineStrip | Mode::LineLoop) {
                curves.extend(lines(mode, &indices, &positions));
                continue;
            }
            let material = match primitive.material {
                Some(index) => lookup(
                    &materials[1..],
                    Index::new(index.value() as u32),
                    "material",
                )
                .map(|_| index.value() + 1)?,
                None => 0,
            };
            let polygons = own.polygons(positions, triangles(mode, &indices))?;
            materials[material].pbr.has_vertex_colours |= polygons.colours.is_some();
            let mut part = polygons.into_shape(|_| Some(material as u32))?;
            part.weights = own.weights(part.mesh.positions.len())?;
            for target in primitive.targets.iter().flatten() {
                let offsets = target
                    .positions
                    .map_or(Ok(Vec::new()), |own| self.buffers.read(own))?;
                let offsets = (0..).zip(offsets.into_iter().map(|own| DVec3::from(own).as_vec3()));
                let moved = offsets
                    .take(part.mesh.positions.len())
                    .filter(|own| own.1 != glam::Vec3::ZERO);
                part.morphs.push(moved.collect());
            }
            shape.append(part);
        }
        Ok((shape, curves))
    }
}

impl Attributes<'_, '_> {
    fn accessor(&self, semantic: &Semantic) -> Option<Index<Accessor>> {
        (self.primitive.attributes)
            .get(&Checked::Valid(semantic.clone()))
            .copied()
    }

    /// The list is empty for an attribute that the primitive lacks.
    fn read<const N: usize>(&self, semantic: Semantic) -> Parsed<Vec<[f64; N]>> {
        let Some(index) = self.accessor(&semantic) else {
            return Ok(Vec::new());
        };
        let accessor = lookup(&self.document.root.accessors, index, "accessor")?;
        let decoded =
            (self.draco.as_ref()).and_then(|own| own.attribute(&semantic.to_string(), accessor));
        decoded.unwrap_or_else(|| self.document.buffers.read(index))
    }

    fn indices(&self, count: usize) -> Parsed<Vec<u32>> {
        Ok(match (&self.draco, self.primitive.indices) {
            (Some(draco), _) => draco.indices(),
            (_, Some(own)) => (self.document.buffers.read(own)?.into_iter())
                .map(|[own]| own as u32)
                .collect(),
            _ => (0..count as u32).collect(),
        })
    }

    fn polygons(&self, positions: Vec<DVec3>, indices: Vec<u32>) -> Parsed<Polygons> {
        fn primvar<T>(values: Vec<T>, widened: impl Fn(T) -> DVec4) -> Option<Primvar> {
            (!values.is_empty()).then(|| Primvar {
                scope: Scope::Point,
                values: values
                    .into_iter()
                    .map(|own| widened(own).as_vec4())
                    .collect(),
                indices: Vec::new(),
            })
        }
        let rgba = |own: [f64; 3]| DVec3::from(own).extend(1.0);
        // Faulty colours are no reason to refuse the shape.
        let colours = match self.read(Semantic::Colors(0)) {
            Ok(values) => primvar(values, rgba),
            Err(_) => primvar(
                self.read(Semantic::Colors(0)).unwrap_or_default(),
                DVec4::from,
            ),
        };
        let mut uv_sets = Vec::new();
        // glTF counts V from the top.
        let flipped = |[u, v]: [f64; 2]| DVec4::new(u, 1.0 - v, 0.0, 0.0);
        while let Some(own) = primvar(
            self.read(Semantic::TexCoords(uv_sets.len() as u32))?,
            flipped,
        ) {
            uv_sets.push(own);
        }
        Ok(Polygons {
            positions,
            counts: vec![3; indices.len() / 3],
            indices,
            is_clockwise: false,
            normals: primvar(self.read(Semantic::Normals)?, rgba),
            uv_sets,
            colours,
        })
    }

    fn weights(&self, count: usize) -> Parsed<Vec<SkinWeights>> {
        let mut all = Vec::new();
        for set in (0..).take_while(|&set| self.accessor(&Semantic::Joints(set)).is_some()) {
            all.resize(count, SkinWeights::new());
            let (joints, weights) = (
                self.read::<4>(Semantic::Joints(set))?,
                self.read::<4>(Semantic::Weights(set))?,
            );
            for ((own, joints), weights) in all.iter_mut().zip(joints).zip(weights) {
                let pairs = joints.into_iter().zip(weights).filter(|pair| pair.1 > 0.0);
                own.extend(pairs.map(|(joint, weight)| (joint as u32, weight as f32)));
            }
        }
        Ok(all)
    }
}

fn triangles(mode: Mode, indices: &[u32]) -> Vec<u32> {
    let step = if mode == Mode::Triangles { 3 } else { 1 };
    let corners = (2..indices.len())
        .step_by(step)
        .flat_map(|last| match mode {
            Mode::TriangleFan => [0, last - 1, last],
            Mode::TriangleStrip if last % 2 == 1 => [last - 1, last - 2, last],
            _ => [last - 2, last - 1, last],
        });
    corners.map(|corner| indices[corner]).collect()
}

fn lines(mode: Mode, indices: &[u32], positions: &[DVec3]) -> Vec<Vec<DVec3>> {
    let closing = indices.first().filter(|_| mode == Mode::LineLoop);
    let all = Vec::from_iter(indices.iter().chain(closing).map(|&own| own as usize));
    let edges = all
        .windows(2)
        .step_by(if mode == Mode::Lines { 2 } else { 1 });
    let edges = edges
        .map(|own| [own[0], own[1]])
        .filter(|&[a, b]| a != b && a.max(b) < positions.len());
    let placed = |line: Vec<usize>| line.into_iter().map(|index| positions[index]).collect();
    chains(&Vec::from_iter(edges))
        .into_iter()
        .map(placed)
        .collect()
}
