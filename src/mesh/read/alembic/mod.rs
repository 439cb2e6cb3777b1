//! Alembic: transforms, polygon and subdivision meshes, curves and cameras. Face sets are its materials.

mod ogawa;

use std::collections::HashMap;

use glam::{DAffine3, DMat4, DVec3, Vec4};

use self::ogawa::{Archive, Object, Property};
use super::{
    Parsed, Reading,
    splines::{Basis, Ends, nurbs_polylines, polylines},
};
use crate::{
    base::text::quoted,
    mesh::{
        SurfaceMaterial,
        scene::{
            Channel, Lens, MAX_DEPTH, PointCache, Polygons, Primvar, SceneNode, Scope, SourceScene,
            Transform,
        },
    },
};

struct Importer<'a, 'r> {
    archive: Archive<'a>,
    reading: &'a mut Reading<'r>,
    scene: SourceScene,
    transforms: Vec<usize>,
    materials: HashMap<String, u32>,
}

/// The members of a compound property.
struct Members<'a>(Vec<Property<'a>>);

pub fn read(bytes: &[u8], reading: &mut Reading) -> Parsed<SourceScene> {
    let mut importer = Importer {
        archive: Archive::open(bytes)?,
        reading,
        scene: SourceScene::new(),
        transforms: Vec::new(),
        materials: HashMap::new(),
    };
    importer.add_children(&importer.archive.top(), None, true, 0)?;
    importer.scene.name_shapes_after(&importer.transforms);
    Ok(importer.scene)
}

impl<'a> Members<'a> {
    fn get(&self, name: &str) -> Option<&Property<'a>> {
        self.0.iter().find(|own| own.name == name)
    }
}

fn vectors(numbers: Vec<f64>) -> Vec<DVec3> {
    numbers
        .as_chunks()
        .0
        .iter()
        .map(|&own| own.into())
        .collect()
}

/// A negative number becomes one that is out of every range.
fn counts(numbers: Vec<f64>) -> Vec<u32> {
    numbers.into_iter().map(|own| own as i64 as u32).collect()
}

impl<'a> Importer<'a, '_> {
    fn members(&self, of: &Members, name: &str) -> Parsed<Members<'a>> {
        (of.get(name)
            .map_or(Ok(Vec::new()), |own| self.archive.members(own)))
        .map(Members)
    }

    /// The first sample, which is empty for a property that is missing.
    fn numbers(&self, of: &Members, name: &str) -> Parsed<Vec<f64>> {
        of.get(name)
            .map_or(Ok(Vec::new()), |own| self.archive.numbers(own, 0))
    }

    /// Every sample with its time, or only the first where motion is not wanted.
    fn samples<T>(&self, own: &Property, convert: impl Fn(Vec<f64>) -> T) -> Parsed<Vec<(f64, T)>> {
        let all = self.archive.samples(own)?.into_iter();
        let all = all.take(if self.reading.wanted.motion {
            usize::MAX
        } else {
            1
        });
        all.map(|(time, place)| Ok((time, convert(self.archive.numbers(own, place)?))))
            .collect()
    }

    fn add_children(
        &mut self,
        object: &Object,
        parent: Option<usize>,
        is_shown: bool,
        depth: usize,
    ) -> Parsed<()> {
        if depth > MAX_DEPTH {
            return Err(format!(
                "{} lies over {MAX_DEPTH} levels deep, or is an instance of its own ancestor",
                quoted(&object.name)
            ));
        }
        for child in self.archive.children(object)? {
            let name = child.name.clone();
            let blame = |cause| format!("{}: {cause}", quoted(&name));
            let child = self.original(child).map_err(blame)?;
            if child.metadata.get("schema").starts_with("AbcGeom_FaceSet") {
                continue;
            }
            let node = self.scene.add_node(SceneNode {
                name: name.clone(),
                parent,
                ..SceneNode::default()
            })?;
            let is_shown = self.fill_node(&child, node, is_shown).map_err(blame)?;
            self.add_children(&child, Some(node), is_shown, depth + 1)?;
        }
        Ok(())
    }

    /// The object itself, or the one that it is an instance of.
    fn original(&self, object: Object<'a>) -> Parsed<Object<'a>> {
        let properties = Members(self.archive.properties(&object)?);
        let Some(source) = properties.get(".instanceSource") else {
            return Ok(object);
        };
        let path = String::from_utf8_lossy(self.archive.bytes(source, 0)?);
        let path = path.trim_end_matches('\0');
        path.split('/')
            .skip(1)
            .try_fold(self.archive.top(), |parent, name| {
                let child = self
                    .archive
                    .children(&parent)?
                    .into_iter()
                    .find(|own| own.name == name);
                child.ok_or_else(|| {
                    format!("it is an instance of {}, which is missing", quoted(path))
                })
            })
    }

    /// Returns whether the node is visible.
    fn fill_node(&mut self, object: &Object, node: usize, is_parent_shown: bool) -> Parsed<bool> {
        let all = Members(self.archive.properties(object)?);
        // A visibility of -1 defers to the parent.
        let visibility = self
            .numbers(&all, "visible")?
            .first()
            .copied()
            .filter(|&own| own >= 0.0);
        let is_shown = visibility.map_or(is_parent_shown, |own| own > 0.0);
        let (is_read, own) = (
            is_shown && self.reading.wanted.shapes,
            self.members(&all, ".geom")?,
        );
        match object.metadata.get("schema").split('_').nth(1) {
            Some("Xform") => self.add_transform(&self.members(&all, ".xform")?, node)?,
            Some("Camera") => self.add_camera(&own, node)?,
            Some("PolyMesh" | "SubD") if is_read => self.add_mesh(object, &own, node)?,
            Some("Curve") if is_read => self.scene.nodes[node].curves = self.curves(&own)?,
            Some(kind @ ("NuPatch" | "Points")) => self
                .reading
                .note(format!("its {kind} objects are not read")),
            _ => {}
        }
        Ok(is_shown)
    }

    fn add_transform(&mut self, own: &Members, node: usize) -> Parsed<()> {
        self.transforms.push(node);
        if self.numbers(own, ".inherits")?.first() == Some(&0.0) {
            self.scene.nodes[node].parent = None;
        }
        let (Some(values), operations) = (own.get(".vals"), self.numbers(own, ".ops")?) else {
            return Ok(());
        };
        let samples = self.samples(values, |values| {
            Transform::of(composed(&operations, &values))
        })?;
        self.scene.nodes[node].rest = samples[0].1;
        if samples.len() > 1 {
            self.scene.keys_of(node).set_transforms(&samples)?;
        }
        Ok(())
    }

    /// The core starts with the focal length in millimetres, and then has each aperture and offset in centimetres.
    fn add_camera(&mut self, own: &Members, node: usize) -> Parsed<()> {
        let Some(core) = own.get(".core") else {
            return Ok(());
        };
        let samples = self.samples(core, |own| *own.first_chunk::<6>().unwrap_or(&[0.0; 6]))?;
        let [focal_length, width, shift, height, lift, squeeze] = samples[0].1;
        self.scene.nodes[node].lens =
            Lens::new(focal_length, [10.0 * width * squeeze, 10.0 * height]);
        if [shift, lift] != [0.0; 2] {
            self.reading.note("a camera's film offset is not carried");
        }
        if samples.len() > 1 {
            let keys = samples.iter().map(|(time, own)| (*time, own[0]));
            self.scene.keys_of(node).focal_length = Some(Channel::of_numbers(keys)?);
        }
        Ok(())
    }

    fn add_mesh(&mut self, object: &Object, own: &Members, node: usize) -> Parsed<()> {
        let mut polygons = Polygons {
            positions: vectors(self.numbers(own, "P")?),
            counts: counts(self.numbers(own, ".faceCounts")?),
            indices: counts(self.numbers(own, ".faceIndices")?),
            is_clockwise: true,
            normals: own.get("N").map(|own| self.primvar(own)).transpose()?,
            uv_sets: Vec::from_iter(own.get("uv").map(|own| self.primvar(own)).transpose()?),
            colours: None,
        };
        for other in self.members(own, ".arbGeomParams")?.0 {
            let (metadata, is_uv) = (other.metadata, other.metadata.get("notUV") != "1");
            match (metadata.get("interpretation"), metadata.get("podExtent")) {
                ("rgb" | "rgba", _) if polygons.colours.is_none() => {
                    polygons.colours = Some(self.primvar(&other)?)
                }
                ("vector", "2") if is_uv => polygons.uv_sets.push(self.primvar(&other)?),
                _ => {}
            }
        }
        let (materials, points) = (
            self.face_sets(object, polygons.counts.len())?,
            polygons.positions.len(),
        );
        self.scene.materials[0].pbr.has_vertex_colours |=
            polygons.colours.is_some() && materials.contains(&0);
        let shape = polygons.into_shape(|face| Some(materials[face]))?;
        self.scene.nodes[node].shape = Some(self.scene.add_shape(shape));
        if let Some(positions) = own.get("P").filter(|_| self.reading.wanted.motion) {
            let narrowed = |own| Vec::from_iter(vectors(own).into_iter().map(DVec3::as_vec3));
            let (times, samples): (Vec<_>, _) =
                self.samples(positions, narrowed)?.into_iter().unzip();
            if times.len() > 1 {
                self.scene.keys_of(node).points = Some(PointCache::new(times, samples, points)?);
            }
        }
        Ok(())
    }

    /// The material of each face.
    fn face_sets(&mut self, mesh: &Object, faces: usize) -> Parsed<Vec<u32>> {
        let mut materials = vec![0; faces];
        for set in self.archive.children(mesh)? {
            let own = self.members(&Members(self.archive.properties(&set)?), ".faceset")?;
            for face in counts(self.numbers(&own, ".faces")?) {
                let material = *self.materials.entry(set.name.clone()).or_insert_with(|| {
                    self.scene.add_material(SurfaceMaterial {
                        name: set.name.clone(),
                        ..SurfaceMaterial::default()
                    })
                });
                materials
                    .get_mut(face as usize)
                    .into_iter()
                    .for_each(|own| *own = material);
            }
        }
        Ok(materials)
    }

    /// A geometry parameter is an array, or a compound of values and their indices.
    fn primvar(&self, own: &Property) -> Parsed<Primvar> {
        let members = Members(self.archive.members(own)?);
        let values = members.get(".vals").unwrap_or(own);
        let widened = |own: &[f64]| {
            Vec4::from(std::array::from_fn(|axis| {
                own.get(axis).map_or(1.0, |&own| own as f32)
            }))
        };
        Ok(Primvar {
            scope: match own.metadata.get("geoScope") {
                "con" => Scope::Mesh,
                "uni" => Scope::Face,
                "var" | "vtx" => Scope::Point,
                _ => Scope::Corner,
            },
            values: self
                .archive
                .numbers(values, 0)?
                .chunks(values.extent.max(1))
                .map(widened)
                .collect(),
            indices: counts(self.numbers(&members, ".indices")?),
        })
    }

    fn curves(&self, own: &Members) -> Parsed<Vec<Vec<DVec3>>> {
        let (points, sizes) = (
            vectors(self.numbers(own, "P")?),
            counts(self.numbers(own, "nVertices")?),
        );
        let form = counts(self.numbers(own, "curveBasisAndType")?);
        let [degree, is_periodic, basis] = *form.first_chunk().unwrap_or(&[1, 0, 0]);
        let (knots, orders) = (
            self.numbers(own, ".knots")?,
            counts(self.numbers(own, ".orders")?),
        );
        if !knots.is_empty() {
            let orders = if orders.is_empty() {
                vec![if degree == 1 { 2 } else { 4 }]
            } else {
                orders
            };
            return Ok(nurbs_polylines(
                (&points, &self.numbers(own, "w")?),
                &sizes,
                &orders,
                &knots,
            ));
        }
        let basis = match (degree, basis) {
            (0, 1) => Basis::Bezier,
            (0, 2) => Basis::BSpline,
            (0, 3) => Basis::CatmullRom,
            _ => Basis::Linear,
        };
        Ok(polylines(
            &points,
            &sizes,
            basis,
            if is_periodic == 1 {
                Ends::Periodic
            } else {
                Ends::Pinned
            },
        ))
    }
}

/// The high four bits of an operation are its type. The first operation is the outermost.
fn composed(operations: &[f64], mut values: &[f64]) -> DAffine3 {
    let operation = |&code: &f64| {
        let kind = code as usize >> 4;
        let own = values.split_off(..*[3, 3, 4, 16, 1, 1, 1].get(kind)?)?;
        let turn = |axis: DVec3, degrees: f64| {
            DAffine3::from_axis_angle(axis.normalize_or(DVec3::Y), degrees.to_radians())
        };
        Some(match kind {
            0 => DAffine3::from_scale(DVec3::from_slice(own)),
            1 => DAffine3::from_translation(DVec3::from_slice(own)),
            2 => turn(DVec3::from_slice(own), own[3]),
            3 => DAffine3::from_mat4(DMat4::from_cols_slice(own)),
            _ => turn(DVec3::AXES[kind - 4], own[0]),
        })
    };
    (operations.iter().map_while(operation)).fold(DAffine3::IDENTITY, |outer, own| outer * own)
}
