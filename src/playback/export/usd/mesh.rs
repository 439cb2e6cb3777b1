//! Pieces merged into one `Mesh`.

use std::{borrow::Cow, collections::BTreeMap, io};

use glam::{DVec3, Vec3, Vec4Swizzles};
use rayon::prelude::*;

use super::{
    StageWriter,
    materials::{material_binding_api, uv_name},
    spool::FrameSamples,
    value::{Attribute, Layer, StringType, Value},
};
use crate::{
    mesh::{Primvars, Surface, SurfaceTriangle},
    model::{PieceId, frame::Frame},
    playback::{
        cracks::NEVER,
        export::frames::{Weld, weld},
        render_geometry::Part,
    },
};

/// A time code that no shot reaches.
const FOR_EVER: i32 = i32::MAX;

/// Pieces as one mesh. Corners at one position share a point, so that each piece is closed.
pub struct MergedMesh<'a> {
    pub parts: Vec<Part<'a>>,
    /// The welded vertices of each part.
    welds: Vec<Weld>,
}

pub fn extent(points: &[Vec3], margin: f32) -> Value<'static> {
    let ends = points
        .iter()
        .map(|&at| [at; 2])
        .reduce(|[min, max], [at, _]| [min.min(at), max.max(at)])
        .unwrap_or_default();
    Value::array_from_iter([ends[0] - margin, ends[1] + margin])
}

impl<'a> MergedMesh<'a> {
    pub fn new(parts: Vec<Part<'a>>) -> Self {
        Self {
            welds: parts.par_iter().map(|part| weld(&part.surface)).collect(),
            parts,
        }
    }

    fn surfaces(&self) -> impl Iterator<Item = &Surface> + Clone {
        self.parts.iter().map(|part| &*part.surface)
    }

    fn pieces(&self) -> impl Iterator<Item = &PieceId> {
        self.parts.iter().map(|part| &part.piece)
    }

    /// Opens the mesh's prim, and writes all but its points, normals and subsets.
    pub fn open(&self, layer: &mut dyn Layer, name: &str, stage: &StageWriter) -> io::Result<()> {
        let first = self
            .surfaces()
            .flat_map(|surface| &surface.triangles)
            .next();
        layer.open(
            name,
            Some("Mesh"),
            first.map_or(Vec::new(), |_| material_binding_api()),
        )?;
        first.map_or(Ok(()), |triangle| {
            stage
                .materials
                .bind(layer, triangle.material, triangle.inner)
        })?;
        let (mut points, mut vertices, mut firsts) = (Vec::new(), Vec::new(), [0, 0]);
        for (surface, (point_of, distinct)) in self.surfaces().zip(&self.welds) {
            let corners = surface
                .triangles
                .iter()
                .flat_map(|triangle| triangle.vertices);
            points.extend(
                corners
                    .clone()
                    .map(|vertex| firsts[0] + point_of[vertex as usize] as i32),
            );
            vertices.extend(corners.map(|vertex| firsts[1] + vertex as i32));
            firsts = [
                firsts[0] + distinct.len() as i32,
                firsts[1] + point_of.len() as i32,
            ];
        }
        layer.attribute(Attribute::uniform_token("subdivisionScheme", "none"))?;
        layer.attribute(Attribute::with_default(
            "faceVertexCounts",
            "int[]",
            Value::numbers(&vec![3; points.len() / 3]),
        ))?;
        layer.attribute(Attribute::with_default(
            "faceVertexIndices",
            "int[]",
            Value::numbers(&points),
        ))?;
        let uvs = Value::array_from_iter(
            self.surfaces()
                .flat_map(|surface| surface.uvs.iter().copied()),
        );
        layer.attribute(
            Attribute::with_default("primvars:st", "texCoord2f[]", uvs)
                .with_interpolation("faceVarying"),
        )?;
        let mut indexed = vec!["primvars:st".to_owned(), "primvars:normals".to_owned()];
        for column in
            (0..Primvars::MAX_COLUMNS).filter(|&own| self.surfaces().any(|s| s.primvars.has(own)))
        {
            let values = self.surfaces().flat_map(|own| {
                (0..own.positions.len()).map(move |v| own.primvars.value(column, v))
            });
            let (name, kind, values) = match column {
                Primvars::COLOURS => (
                    "displayColor".into(),
                    "color3f[]",
                    Value::array_from_iter(values.map(|own| own.xyz())),
                ),
                set => (
                    uv_name(set),
                    "texCoord2f[]",
                    Value::array_from_iter(values.map(|own| own.xy())),
                ),
            };
            let name = format!("primvars:{name}");
            layer.attribute(
                Attribute::with_default(&name, kind, values).with_interpolation("faceVarying"),
            )?;
            indexed.push(name);
        }
        indexed.iter().try_for_each(|name| {
            layer.attribute(Attribute::with_default(
                &format!("{name}:indices"),
                "int[]",
                Value::numbers(&vertices),
            ))
        })
    }

    /// Writes the rest points and normals, with each piece's centre where `centre` says.
    pub fn write_rest(
        &self,
        layer: &mut dyn Layer,
        centre: impl Fn(PieceId) -> DVec3,
    ) -> io::Result<()> {
        let pieces = self.pieces().zip(self.surfaces()).zip(&self.welds);
        let points = Vec::from_iter(pieces.flat_map(|((&id, surface), (_, firsts))| {
            let centre = centre(id);
            firsts.iter().map(move |&vertex| {
                (centre + surface.positions[vertex as usize].as_dvec3()).as_vec3()
            })
        }));
        layer.attribute(Attribute::with_default(
            "points",
            "point3f[]",
            Value::numbers(&points),
        ))?;
        layer.attribute(Attribute::with_default(
            "extent",
            "float3[]",
            extent(&points, 0.0),
        ))?;
        let normals = Value::array_from_iter(
            self.surfaces()
                .flat_map(|surface| surface.normals.iter().copied()),
        );
        layer.attribute(
            Attribute::with_default("primvars:normals", "normal3f[]", normals)
                .with_interpolation("faceVarying"),
        )
    }

    /// Writes for each point the index of its piece among `rows`, and for each face the piece name
    /// that Houdini matches.
    pub fn write_labels(
        &self,
        layer: &mut dyn Layer,
        stage: &StageWriter,
        rows: &[PieceId],
    ) -> io::Result<()> {
        let row = |id: &PieceId| rows.partition_point(|other| other < id) as i32;
        let by_point = self
            .pieces()
            .zip(&self.welds)
            .flat_map(|(id, weld)| std::iter::repeat_n(row(id), weld.1.len()));
        layer.attribute(
            Attribute::with_default("primvars:piece", "int[]", Value::array_from_iter(by_point))
                .with_interpolation("vertex"),
        )?;
        let names = Value::Strings(
            StringType::String,
            self.pieces().map(|id| format!("piece{id}")).collect(),
        );
        layer.attribute(
            Attribute::with_default("primvars:piecename", "string[]", names)
                .with_interpolation("uniform"),
        )?;
        let by_face = (0..)
            .zip(self.surfaces())
            .flat_map(|(index, surface): (i32, _)| {
                std::iter::repeat_n(index, surface.triangles.len())
            });
        layer.attribute(Attribute::with_default(
            "primvars:piecename:indices",
            "int[]",
            Value::array_from_iter(by_face),
        ))?;
        self.write_cracks(layer, stage)
    }

    /// Writes each face's bond, and the time code from which it can be seen.
    fn write_cracks(&self, layer: &mut dyn Layer, stage: &StageWriter) -> io::Result<()> {
        let faces = self.surfaces().flat_map(|surface| &surface.triangles);
        if faces
            .clone()
            .all(|face| face.bond == SurfaceTriangle::NO_BOND)
        {
            return Ok(());
        }
        let time = |face: &SurfaceTriangle| match stage.geometry.cracks.frame_of(face) {
            0 => -FOR_EVER,
            NEVER => FOR_EVER,
            frame => stage.time(frame) as i32,
        };
        let columns = [
            (
                "primvars:bond",
                Value::array_from_iter(faces.clone().map(|face| face.bond as i32)),
            ),
            (
                "primvars:crack_frame",
                Value::array_from_iter(faces.map(time)),
            ),
        ];
        columns.into_iter().try_for_each(|(name, value)| {
            layer.attribute(
                Attribute::with_default(name, "int[]", value).with_interpolation("uniform"),
            )
        })
    }

    /// Writes a `GeomSubset` for each material and one for all inner faces, and closes the prim.
    pub fn close(&self, layer: &mut dyn Layer, stage: &StageWriter) -> io::Result<()> {
        let (mut faces, mut inner) = (BTreeMap::<_, Vec<i32>>::new(), Vec::new());
        for (face, triangle) in (0..).zip(self.surfaces().flat_map(|surface| &surface.triangles)) {
            faces
                .entry((triangle.material, triangle.inner))
                .or_default()
                .push(face);
            inner.extend(triangle.inner.then_some(face));
        }
        let subset = |layer: &mut dyn Layer, family: &str, faces: &[i32]| {
            layer.attribute(Attribute::uniform_token("elementType", "face"))?;
            layer.attribute(Attribute::uniform_token("familyName", family))?;
            layer.attribute(Attribute::with_default(
                "indices",
                "int[]",
                Value::numbers(faces),
            ))?;
            layer.close()
        };
        if faces.len() > 1 {
            layer.attribute(Attribute::uniform_token(
                "subsetFamily:materialBind:familyType",
                "partition",
            ))?;
            for (&(material, is_inner), faces) in &faces {
                layer.open(
                    &format!("{}_faces", stage.materials.name(material, is_inner)),
                    Some("GeomSubset"),
                    material_binding_api(),
                )?;
                stage.materials.bind(layer, material, is_inner)?;
                subset(layer, "materialBind", faces)?;
            }
        }
        if !inner.is_empty() {
            layer.open("inside", Some("GeomSubset"), Vec::new())?;
            subset(layer, "fracture", &inner)?;
        }
        layer.close()
    }

    /// Samples the points, velocities and normals in a frame. A part that is absent, or not yet seen, shrinks to a point.
    pub fn sample(
        &self,
        prim: &str,
        stage: &StageWriter,
        (number, frame, time_scale): (u32, &Frame, f64),
        samples: &mut FrameSamples,
    ) {
        let skin = stage.geometry.skinning.posed(&stage.playback.shot, frame);
        let piece = |(part, (_, firsts)): (&Part, &Weld)| {
            let (rest, motion) = (&*part.surface, stage.playback.motion(frame, part.piece));
            let surface = (skin.deform(part.piece, rest)).map_or(Cow::Borrowed(rest), Cow::Owned);
            let size = f64::from(frame.is_present(part.piece) && number >= part.first_frame);
            let rotation = motion.rotation.as_quat();
            let parts = firsts.iter().map(|&vertex| {
                motion.of_part(surface.positions[vertex as usize].as_dvec3() * size)
            });
            let (points, velocities) = parts
                .map(|part| {
                    (
                        stage.local_position(part.position),
                        (part.velocity * time_scale).as_vec3(),
                    )
                })
                .unzip();
            [
                points,
                velocities,
                surface
                    .normals
                    .iter()
                    .map(|normal| rotation * *normal)
                    .collect(),
            ]
        };
        let pieces: Vec<[Vec<Vec3>; 3]> = self
            .parts
            .par_iter()
            .zip(&self.welds)
            .with_min_len(64)
            .map(piece)
            .collect();
        let all = |which: usize| {
            pieces
                .iter()
                .flat_map(move |piece| piece[which].iter().copied())
        };
        let points = Vec::from_iter(all(0));
        samples.add(prim, "extent", "float3[]", extent(&points, 0.0));
        samples.add(prim, "points", "point3f[]", Value::array_from_iter(points));
        samples.add(
            prim,
            "velocities",
            "vector3f[]",
            Value::array_from_iter(all(1)),
        );
        samples.add_with_interpolation(
            prim,
            "primvars:normals",
            "normal3f[]",
            Some("faceVarying"),
            Value::array_from_iter(all(2)),
        );
    }
}
