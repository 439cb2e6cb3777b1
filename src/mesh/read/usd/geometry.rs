//! USD's meshes, curves and simple shapes.

use std::f64::consts::{FRAC_PI_2, TAU};

use glam::{DQuat, DVec2, DVec3};
use openusd::usd::Prim;

use super::{
    Importer, Parsed,
    values::{Values, described},
};
use crate::mesh::{
    read::splines::{Basis, Ends, nurbs_polylines, polylines},
    scene::{PointCache, Polygons, Scope},
};

/// The sides of a round shape.
const SEGMENTS: u32 = 32;

/// The primvars of a mesh that hold UV sets and colours, without their prefix.
#[derive(Default)]
struct PrimvarNames {
    uv_sets: Vec<String>,
    colours: Option<String>,
}

impl Importer<'_, '_> {
    pub(super) fn add_geometry(&mut self, prim: &Prim, kind: &str, node: usize) -> Parsed<()> {
        match kind {
            "Mesh" | "Cube" | "Sphere" | "Cylinder" | "Cone" | "Capsule" | "Plane" => {
                self.add_shape(prim, kind, node)?
            }
            "BasisCurves" | "NurbsCurves" if self.reading.wanted.shapes => {
                self.scene.nodes[node].curves = curves(self.values(prim), kind)?;
            }
            "Points" | "NurbsPatch" | "TetMesh" | "HermiteCurves" | "Volume" => {
                self.reading.note(format!("its {kind} prims are not read"));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_shape(&mut self, prim: &Prim, kind: &str, node: usize) -> Parsed<()> {
        let (values, names) = (self.values(prim), primvar_names(prim)?);
        let whole = self.bound_material(prim, &names.uv_sets)?;
        let mut subsets = Vec::new();
        for child in prim.children().map_err(described)? {
            let own = self.values(&child);
            if child
                .type_name()
                .map_err(described)?
                .is_some_and(|own| own.as_str() == "GeomSubset")
                && ["", "face"].contains(&own.text("elementType")?.as_str())
                && let Some(material) = self
                    .bound_material(&child, &names.uv_sets)?
                    .filter(|&own| Some(own) != whole)
            {
                subsets.push((own.counts("indices")?, Some(material)));
            }
        }
        if !self.reading.wanted.shapes {
            return Ok(());
        }
        let mut polygons = if kind == "Mesh" {
            mesh(values)?
        } else {
            simple_shape(values, kind)?
        };
        for name in &names.uv_sets {
            (polygons.uv_sets).extend(values.primvar(&format!("primvars:{name}"), Scope::Mesh)?);
        }
        if let Some(name) = &names.colours {
            polygons.colours = values.primvar(&format!("primvars:{name}"), Scope::Mesh)?;
        }
        // Without a material, a prim is drawn in its display colour.
        self.scene.materials[0].pbr.has_vertex_colours |=
            whole.is_none() && polygons.colours.is_some();
        let mut materials = vec![Some(whole.unwrap_or(0)); polygons.counts.len()];
        subsets.push((values.counts("holeIndices")?, None));
        for (faces, material) in subsets {
            for face in faces {
                materials
                    .get_mut(face as usize)
                    .into_iter()
                    .for_each(|own| *own = material);
            }
        }
        let points = polygons.positions.len();
        self.scene.nodes[node].shape = Some(
            self.scene
                .add_shape(polygons.into_shape(|face| materials[face])?),
        );
        if kind != "Mesh" {
            return Ok(());
        }
        if !["none", "bilinear"].contains(&values.text("subdivisionScheme")?.as_str()) {
            self.reading
                .note("subdivision surfaces are read as their control meshes");
        }
        self.meshes.push((prim.clone(), node));
        let narrowed = |own: Values| {
            Ok(Vec::from_iter(
                own.vectors("points")?.into_iter().map(DVec3::as_vec3),
            ))
        };
        let (times, samples): (Vec<_>, _) = self
            .sampled(prim, &self.sample_times(prim, &["points"])?, narrowed)?
            .into_iter()
            .unzip();
        if !times.is_empty() {
            self.scene.keys_of(node).points = Some(PointCache::new(times, samples, points)?);
        }
        Ok(())
    }
}

/// `st` is the first UV set, and the others follow by name. `displayColor` goes before other colours.
fn primvar_names(prim: &Prim) -> Parsed<PrimvarNames> {
    let mut names = PrimvarNames::default();
    for property in prim.property_names().map_err(described)? {
        let Some(name) = property.as_str().strip_prefix("primvars:") else {
            continue;
        };
        let kind = prim
            .attribute(property.as_str())
            .type_name()
            .map_err(described)?;
        match kind.as_ref().map_or("", |own| own.as_str()) {
            "texCoord2f[]" | "texCoord2d[]" | "texCoord2h[]" | "float2[]" => {
                names.uv_sets.push(name.into())
            }
            "color3f[]" | "color4f[]" if names.colours.is_none() || name == "displayColor" => {
                names.colours = Some(name.into())
            }
            _ => {}
        }
    }
    names
        .uv_sets
        .sort_by_key(|name| (name != "st", name.clone()));
    Ok(names)
}

fn mesh(values: Values) -> Parsed<Polygons> {
    let normals = match values.primvar("primvars:normals", Scope::Mesh)? {
        None => values.primvar("normals", Scope::Point)?,
        found => found,
    };
    Ok(Polygons {
        positions: values.vectors("points")?,
        counts: values.counts("faceVertexCounts")?,
        indices: values.counts("faceVertexIndices")?,
        is_clockwise: values.text("orientation")? == "leftHanded",
        normals,
        ..Polygons::default()
    })
}

/// Each shape is an outline of radii and heights, turned about its axis.
fn simple_shape(values: Values, kind: &str) -> Parsed<Polygons> {
    let is_capsule = kind == "Capsule";
    let radius = values.number("radius", if is_capsule { 0.5 } else { 1.0 })?;
    let half = 0.5 * values.number("height", if is_capsule { 1.0 } else { 2.0 })?;
    let rounded = |half: f64| {
        let steps = (0..=SEGMENTS / 4).map(|step| TAU * f64::from(step) / f64::from(SEGMENTS));
        let top = Vec::from_iter(steps.map(|angle| {
            DVec2::new((FRAC_PI_2 - angle).sin(), angle.sin()) * radius + DVec2::Y * half
        }));
        let bottom = top.iter().rev().map(|at| at.with_y(-at.y));
        Vec::from_iter(bottom.chain(top.iter().copied().skip(usize::from(half == 0.0))))
    };
    let outline =
        |corners: &[[f64; 2]]| Vec::from_iter(corners.iter().map(|&own| DVec2::from(own)));
    let corner = 2.0_f64.sqrt();
    let (outline, sides, scale) = match kind {
        "Cube" => (
            outline(&[[0.0, -1.0], [corner, -1.0], [corner, 1.0], [0.0, 1.0]]),
            4,
            DVec3::splat(0.5 * values.number("size", 2.0)?),
        ),
        "Plane" => (
            outline(&[[corner, 0.0], [0.0, 0.0]]),
            4,
            0.5 * DVec3::new(
                values.number("width", 2.0)?,
                values.number("length", 2.0)?,
                0.0,
            ),
        ),
        "Cylinder" => (
            outline(&[[0.0, -half], [radius, -half], [radius, half], [0.0, half]]),
            SEGMENTS,
            DVec3::ONE,
        ),
        "Cone" => (
            outline(&[[0.0, -half], [radius, -half], [0.0, half]]),
            SEGMENTS,
            DVec3::ONE,
        ),
        _ => (
            rounded(if is_capsule { half } else { 0.0 }),
            SEGMENTS,
            DVec3::ONE,
        ),
    };
    let turn = match values.text("axis")?.as_str() {
        "X" => DQuat::from_rotation_y(FRAC_PI_2),
        "Y" => DQuat::from_rotation_x(-FRAC_PI_2),
        _ => DQuat::IDENTITY,
    };
    let (mut polygons, mut rings) = (Polygons::default(), Vec::new());
    for at in outline {
        let count = if at.x.abs() > 1e-9 * radius.abs() {
            sides
        } else {
            1
        };
        rings.push((polygons.positions.len() as u32, count));
        let start = if sides == 4 { 0.5 } else { 0.0 };
        let around = (0..count)
            .map(|side| DVec2::from_angle(TAU * (f64::from(side) + start) / f64::from(sides)));
        (polygons.positions).extend(around.map(|own| turn * ((own * at.x).extend(at.y) * scale)));
    }
    for (ends, side) in rings
        .windows(2)
        .flat_map(|ends| (0..sides).map(move |side| (ends, side)))
    {
        let mut face = Vec::from(
            [(0, side), (0, side + 1), (1, side + 1), (1, side)]
                .map(|(end, side): (usize, u32)| ends[end].0 + side % ends[end].1),
        );
        face.dedup();
        polygons.counts.push(face.len() as u32);
        polygons.indices.extend(face);
    }
    Ok(polygons)
}

fn curves(values: Values, kind: &str) -> Parsed<Vec<Vec<DVec3>>> {
    let (points, counts) = (
        values.vectors("points")?,
        values.counts("curveVertexCounts")?,
    );
    if kind == "NurbsCurves" {
        let (weights, knots) = (values.numbers("pointWeights")?, values.numbers("knots")?);
        return Ok(nurbs_polylines(
            (&points, &weights),
            &counts,
            &values.counts("order")?,
            &knots,
        ));
    }
    let basis = match (
        values.text("type")?.as_str(),
        values.text("basis")?.as_str(),
    ) {
        ("linear", _) => Basis::Linear,
        (_, "bspline") => Basis::BSpline,
        (_, "catmullRom") => Basis::CatmullRom,
        _ => Basis::Bezier,
    };
    let ends = match values.text("wrap")?.as_str() {
        "periodic" => Ends::Periodic,
        "pinned" => Ends::Pinned,
        _ => Ends::Open,
    };
    Ok(polylines(&points, &counts, basis, ends))
}
