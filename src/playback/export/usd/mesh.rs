//! Pieces joined into one `Mesh`.

use std::{borrow::Cow, collections::BTreeMap, io};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{
    Stage,
    materials::bound,
    reel::Take,
    value::{Attribute, Layer, Value, Wording},
};
use crate::{
    mesh::Surface,
    model::{PieceId, frame::Frame},
    playback::export::frames::{Weld, weld},
};

/// Corners at one place share a point, so that each piece is closed.
pub struct Joined {
    pub pieces: Vec<PieceId>,
    /// By piece.
    welds: Vec<Weld>,
}

pub fn extent(points: &[Vec3], margin: f32) -> Value<'static> {
    let ends = points
        .iter()
        .map(|&at| [at; 2])
        .reduce(|[min, max], [at, _]| [min.min(at), max.max(at)])
        .unwrap_or_default();
    Value::collected([ends[0] - margin, ends[1] + margin])
}

impl Joined {
    pub fn new(pieces: Vec<PieceId>, surfaces: &[Surface]) -> Self {
        Self {
            welds: pieces
                .par_iter()
                .map(|&id| weld(&surfaces[id as usize]))
                .collect(),
            pieces,
        }
    }

    fn surfaces<'a>(&'a self, stage: &'a Stage) -> impl Iterator<Item = &'a Surface> + Clone {
        self.pieces.iter().map(|&id| &stage.surfaces[id as usize])
    }

    /// Opens its prim, and writes all but its points and normals. Its subsets are to follow.
    pub fn open(&self, layer: &mut dyn Layer, name: &str, stage: &Stage) -> io::Result<()> {
        let first = self
            .surfaces(stage)
            .flat_map(|surface| &surface.triangles)
            .next();
        layer.open(name, Some("Mesh"), first.map_or(Vec::new(), |_| bound()))?;
        first.map_or(Ok(()), |triangle| {
            stage
                .materials
                .bind(layer, triangle.material, triangle.inner)
        })?;
        let (mut points, mut vertices, mut firsts) = (Vec::new(), Vec::new(), [0, 0]);
        for (surface, (places, distinct)) in self.surfaces(stage).zip(&self.welds) {
            let corners = surface
                .triangles
                .iter()
                .flat_map(|triangle| triangle.vertices);
            points.extend(
                corners
                    .clone()
                    .map(|vertex| firsts[0] + places[vertex as usize] as i32),
            );
            vertices.extend(corners.map(|vertex| firsts[1] + vertex as i32));
            firsts = [
                firsts[0] + distinct.len() as i32,
                firsts[1] + places.len() as i32,
            ];
        }
        layer.attribute(Attribute::uniform_token("subdivisionScheme", "none"))?;
        layer.attribute(Attribute::fixed(
            "faceVertexCounts",
            "int[]",
            Value::numbers(&vec![3; points.len() / 3]),
        ))?;
        layer.attribute(Attribute::fixed(
            "faceVertexIndices",
            "int[]",
            Value::numbers(&points),
        ))?;
        let uvs = Value::collected(
            self.surfaces(stage)
                .flat_map(|surface| surface.uvs.iter().copied()),
        );
        layer.attribute(Attribute::fixed("primvars:st", "texCoord2f[]", uvs).per("faceVarying"))?;
        ["primvars:st:indices", "primvars:normals:indices"]
            .iter()
            .try_for_each(|name| {
                layer.attribute(Attribute::fixed(name, "int[]", Value::numbers(&vertices)))
            })
    }

    /// As modelled, with each piece's centre where `centre` says.
    pub fn write_rest(
        &self,
        layer: &mut dyn Layer,
        stage: &Stage,
        centre: impl Fn(PieceId) -> DVec3,
    ) -> io::Result<()> {
        let pieces = self
            .pieces
            .iter()
            .zip(self.surfaces(stage))
            .zip(&self.welds);
        let points = Vec::from_iter(pieces.flat_map(|((&id, surface), (_, firsts))| {
            let centre = centre(id);
            firsts.iter().map(move |&vertex| {
                (centre + surface.positions[vertex as usize].as_dvec3()).as_vec3()
            })
        }));
        layer.attribute(Attribute::fixed(
            "points",
            "point3f[]",
            Value::numbers(&points),
        ))?;
        layer.attribute(Attribute::fixed("extent", "float3[]", extent(&points, 0.0)))?;
        let normals = Value::collected(
            self.surfaces(stage)
                .flat_map(|surface| surface.normals.iter().copied()),
        );
        layer.attribute(
            Attribute::fixed("primvars:normals", "normal3f[]", normals).per("faceVarying"),
        )
    }

    /// For each point the index of its piece among `rows`, and for each face the name that Houdini matches.
    pub fn write_labels(
        &self,
        layer: &mut dyn Layer,
        stage: &Stage,
        rows: &[PieceId],
    ) -> io::Result<()> {
        let row = |id: &PieceId| rows.partition_point(|other| other < id) as i32;
        let by_point = self
            .pieces
            .iter()
            .zip(&self.welds)
            .flat_map(|(id, weld)| std::iter::repeat_n(row(id), weld.1.len()));
        layer.attribute(
            Attribute::fixed("primvars:piece", "int[]", Value::collected(by_point)).per("vertex"),
        )?;
        let names = Value::Words(
            Wording::Text,
            self.pieces.iter().map(|id| format!("piece{id}")).collect(),
        );
        layer
            .attribute(Attribute::fixed("primvars:piecename", "string[]", names).per("uniform"))?;
        let by_face = (0..)
            .zip(self.surfaces(stage))
            .flat_map(|(index, surface): (i32, _)| {
                std::iter::repeat_n(index, surface.triangles.len())
            });
        layer.attribute(Attribute::fixed(
            "primvars:piecename:indices",
            "int[]",
            Value::collected(by_face),
        ))
    }

    /// With a subset for each material, and one for all inner faces.
    pub fn close(&self, layer: &mut dyn Layer, stage: &Stage) -> io::Result<()> {
        let (mut faces, mut inner) = (BTreeMap::<_, Vec<i32>>::new(), Vec::new());
        for (face, triangle) in
            (0..).zip(self.surfaces(stage).flat_map(|surface| &surface.triangles))
        {
            faces
                .entry((triangle.material, triangle.inner))
                .or_default()
                .push(face);
            inner.extend(triangle.inner.then_some(face));
        }
        let subset = |layer: &mut dyn Layer, family: &str, faces: &[i32]| {
            layer.attribute(Attribute::uniform_token("elementType", "face"))?;
            layer.attribute(Attribute::uniform_token("familyName", family))?;
            layer.attribute(Attribute::fixed("indices", "int[]", Value::numbers(faces)))?;
            layer.close()
        };
        if faces.len() > 1 {
            layer.attribute(Attribute::uniform_token(
                "subsetFamily:materialBind:familyType",
                "partition",
            ))?;
            for (&(look, is_inner), faces) in &faces {
                layer.open(
                    &format!("{}_faces", stage.materials.name(look, is_inner)),
                    Some("GeomSubset"),
                    bound(),
                )?;
                stage.materials.bind(layer, look, is_inner)?;
                subset(layer, "materialBind", faces)?;
            }
        }
        if !inner.is_empty() {
            layer.open("inside", Some("GeomSubset"), Vec::new())?;
            subset(layer, "fracture", &inner)?;
        }
        layer.close()
    }

    /// Its points, velocities and normals in a frame. What is absent shrinks to a point.
    pub fn pose(&self, prim: &str, stage: &Stage, (frame, pace): (&Frame, f64), take: &mut Take) {
        let piece = |(&id, (_, firsts)): (&PieceId, &Weld)| {
            let (rest, motion) = (
                &stage.surfaces[id as usize],
                stage.playback.motion(frame, id),
            );
            let surface = stage
                .lattices
                .bend(id, rest, &stage.playback.shot, frame)
                .map_or(Cow::Borrowed(rest), Cow::Owned);
            let (size, turn) = (f64::from(frame.is_present(id)), motion.rotation.as_quat());
            let parts = firsts.iter().map(|&vertex| {
                motion.of_part(surface.positions[vertex as usize].as_dvec3() * size)
            });
            let (points, velocities) = parts
                .map(|part| (stage.place(part.position), (part.velocity * pace).as_vec3()))
                .unzip();
            [
                points,
                velocities,
                surface
                    .normals
                    .iter()
                    .map(|normal| turn * *normal)
                    .collect(),
            ]
        };
        let pieces: Vec<[Vec<Vec3>; 3]> = self
            .pieces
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
        take.add(prim, "extent", "float3[]", extent(&points, 0.0));
        take.add(prim, "points", "point3f[]", Value::collected(points));
        take.add(prim, "velocities", "vector3f[]", Value::collected(all(1)));
        take.add_per(
            prim,
            "primvars:normals",
            "normal3f[]",
            Some("faceVarying"),
            Value::collected(all(2)),
        );
    }
}
