//! A mesh that is known to bound a volume.

use std::borrow::Cow;

use glam::{DAffine3, DVec3, Vec3};

use super::{
    Bounds, RepairAction, RepairLog, area_normal,
    inspection::Inspection,
    soup::Mesh,
    weld::{Welding, next_corner},
};

/// Triangles that meet at over 35° form a crease, and shade apart unless the file gives normals.
const CREASE_COSINE: f64 = 0.82;

/// A closed mesh: every edge has a triangle on each side, and every triangle faces outward and has
/// normals.
#[derive(Clone, Debug)]
pub struct Solid {
    mesh: Mesh,
    body_of: Vec<u32>,
    body_count: usize,
    in_corner: Vec<bool>,
    volume: f64,
    repairs: Vec<String>,
    has_overlaps: bool,
}

impl Solid {
    /// Fails with the mesh's faults.
    pub fn new(mesh: Mesh) -> Result<Self, Vec<String>> {
        Self::inspected(Inspection::new(mesh))
    }

    /// Takes a mesh that is closed by its own indices, and wound outward. Nothing is welded.
    pub fn from_closed(mut mesh: Mesh) -> Option<Self> {
        let welding = Welding::by_index(&mut mesh);
        let solid = Self::inspected(Inspection::welded(mesh, welding)).ok()?;
        Some(solid.with_repairs(&RepairLog::default()))
    }

    /// Replaces the list of the repairs that made the solid.
    pub fn with_repairs(self, log: &RepairLog) -> Self {
        Self {
            repairs: log.lines(),
            has_overlaps: log.has(RepairAction::LeftOverlapping),
            ..self
        }
    }

    /// Whether some of its bodies were too tangled to unite.
    pub fn has_overlaps(&self) -> bool {
        self.has_overlaps
    }

    /// Each body as a mesh with no names.
    pub fn bodies(&self) -> Vec<Mesh> {
        (self.mesh).divided(self.body_count, |triangle| Some(self.body_of[triangle]))
    }

    fn inspected(inspection: Inspection) -> Result<Self, Vec<String>> {
        let faults = inspection.faults();
        if !faults.is_empty() {
            return Err(faults);
        }
        let repairs = inspection.repairs();
        let Inspection {
            mut mesh,
            welding,
            shells,
        } = inspection;
        share_vertices(&mut mesh, &welding);
        let facing = |(triangle, &flipped): (_, &bool)| {
            area_normal(mesh.corners(triangle)) * if flipped { -1.0 } else { 1.0 }
        };
        let facings: Vec<DVec3> = mesh
            .triangles
            .iter()
            .zip(&shells.flipped)
            .map(facing)
            .collect();
        let in_corner = find_inside_corners(&mesh, &welding, &facings);
        complete_normals(&mut mesh, &welding, &facings);
        let mut solid = Self {
            body_of: Vec::new(),
            body_count: 0,
            in_corner: Vec::new(),
            volume: shells.volume(),
            repairs,
            has_overlaps: false,
            mesh,
        };
        let mut bodies = vec![None; shells.shells.len()];
        for (index, mut triangle) in std::mem::take(&mut solid.mesh.triangles)
            .into_iter()
            .enumerate()
        {
            let number = shells.shell_of[index];
            let shell = &shells.shells[number as usize];
            if shell.is_flat {
                continue;
            }
            if shells.flipped[index] {
                triangle.flip();
            }
            let body =
                bodies[shell.cavity_in.unwrap_or(number) as usize].get_or_insert_with(|| {
                    solid.body_count += 1;
                    solid.body_count as u32 - 1
                });
            solid.mesh.triangles.push(triangle);
            solid.body_of.push(*body);
            solid.in_corner.push(in_corner[index]);
        }
        Ok(solid)
    }

    pub fn transformed(mut self, transform: &DAffine3) -> Self {
        self.mesh.transform_from(0, 0, transform);
        self.volume *= transform.matrix3.determinant().abs();
        self
    }

    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    pub fn bounds(&self) -> Bounds {
        self.mesh.bounds()
    }

    pub fn volume(&self) -> f64 {
        self.volume
    }

    /// Each triangle's body, which is an outer shell with its cavities.
    pub fn body_of(&self) -> &[u32] {
        &self.body_of
    }

    pub fn body_count(&self) -> usize {
        self.body_count
    }

    /// Whether each triangle borders a concave crease.
    pub fn in_corner(&self) -> &[bool] {
        &self.in_corner
    }

    pub fn repairs(&self) -> &[String] {
        &self.repairs
    }
}

/// Makes one vertex for each fan of triangles, so that surfaces which touch at a point stay apart.
pub(super) fn share_vertices(mesh: &mut Mesh, welding: &Welding) {
    let (fan_of, count) = welding.fans(|_, _| true);
    let mut positions = vec![DVec3::ZERO; count];
    let vertices = mesh
        .triangles
        .iter_mut()
        .flat_map(|triangle| &mut triangle.vertices);
    for ((vertex, fan), &place) in vertices.zip(fan_of).zip(&welding.places) {
        positions[fan as usize] = mesh.positions[place as usize];
        *vertex = fan;
    }
    mesh.positions = positions;
}

fn is_crease(facings: &[DVec3], edge: u32, twin: u32) -> bool {
    let [a, b] = [edge, twin].map(|edge| facings[edge as usize / 3]);
    a.dot(b) <= CREASE_COSINE * a.length() * b.length()
}

fn find_inside_corners(mesh: &Mesh, welding: &Welding, facings: &[DVec3]) -> Vec<bool> {
    let at = |corner: u32| mesh.corners(&mesh.triangles[corner as usize / 3])[corner as usize % 3];
    let is_concave = |edge: u32| {
        let twin = welding.twins[edge as usize];
        let far_corner = at(next_corner(next_corner(twin)));
        is_crease(facings, edge, twin)
            && facings[edge as usize / 3].dot(far_corner - at(edge)) > 0.0
    };
    (0..facings.len() as u32)
        .map(|triangle| (3 * triangle..3 * triangle + 3).any(is_concave))
        .collect()
}

/// A mesh that need not be closed, with the normals that it would have as a solid.
pub(super) fn with_normals(mesh: &Mesh) -> Cow<'_, Mesh> {
    if !mesh
        .triangles
        .iter()
        .any(|own| own.normals.contains(&Vec3::ZERO))
    {
        return Cow::Borrowed(mesh);
    }
    // Welding drops triangles, so each is numbered in place of its part.
    let (mut welded, mut shaded) = (mesh.clone(), mesh.clone());
    (welded.triangles.iter_mut().zip(0..)).for_each(|(own, index)| own.part = index);
    let welding = Welding::new(&mut welded);
    let facings = Vec::from_iter(welded.all_corners().map(area_normal));
    complete_normals(&mut welded, &welding, &facings);
    for own in welded.triangles {
        shaded.triangles[own.part as usize].normals = own.normals;
    }
    Cow::Owned(shaded)
}

/// Makes the normals that the file lacks, and flips those that point into the solid.
fn complete_normals(mesh: &mut Mesh, welding: &Welding, facings: &[DVec3]) {
    let (fan_of, count) = welding.fans(|edge, twin| !is_crease(facings, edge, twin));
    let mut smooth = vec![DVec3::ZERO; count];
    for (corner, &fan) in fan_of.iter().enumerate() {
        smooth[fan as usize] += facings[corner / 3];
    }
    for ((triangle, facing), fans) in mesh.triangles.iter_mut().zip(facings).zip(fan_of.chunks(3)) {
        let points_in = triangle
            .normals
            .iter()
            .sum::<Vec3>()
            .as_dvec3()
            .dot(*facing)
            < 0.0;
        for (normal, &fan) in triangle.normals.iter_mut().zip(fans) {
            if *normal == Vec3::ZERO {
                *normal = smooth[fan as usize].normalize_or(DVec3::Y).as_vec3();
            } else if points_in {
                *normal = -*normal;
            }
        }
    }
}
