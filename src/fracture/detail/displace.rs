//! Refines and displaces the surface of one piece.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use super::{
    Cracks, IsOpen, PieceSurface,
    field::{DisplacementField, smoothstep},
    triangulation::{PatchTriangle, Triangulation},
};
use crate::{
    fracture::Corners,
    mesh::{
        DisjointSets, Shading, Surface, SurfaceTriangle, TriangleBvh, area_normal,
        edges::{edges_of, undirected},
    },
};

/// Other edges may be longer by this many times their distance from an open face.
const GRADING: f64 = 1.5;

/// Triangles in one plane that shade as one.
struct Patch {
    shading: Shading,
    like: SurfaceTriangle,
    normal: DVec3,
    /// The area and width of the patch's largest triangle.
    area: f64,
    width: f64,
}

/// `open` has the open faces of all pieces. Away from those, a surface stays as it is.
pub fn roughen_piece(
    piece: &mut PieceSurface,
    (cracks, open, is_open): (&Cracks, &TriangleBvh, IsOpen),
    field: &DisplacementField,
    resolution: f64,
) {
    let (triangles, patches) = find_patches(piece);
    let mut triangulation =
        Triangulation::new(std::mem::take(&mut piece.corners.points), triangles);
    let face = |patch: u32| &patches[patch as usize].like;
    let is_rough = |patch: u32| face(patch).inner && is_open(face(patch));
    let distance = |point: DVec3, reach: f64| {
        (open.nearest(point, reach, |_| true)).map_or(reach, |found| found.1.distance(point))
    };
    for [mut from, to] in triangulation.edges() {
        let sides = triangulation.patches_beside([from, to]);
        if sides.is_some_and(|[a, b]| a != b && (face(a).inner || face(b).inner)) {
            for junction in cracks.on(triangulation.ends([from, to])) {
                from = triangulation.split([from, to], junction).unwrap_or(from);
            }
        }
    }
    let longest = |middle: DVec3, sides: [u32; 2]| match sides.into_iter().any(is_rough) {
        true => resolution,
        false => resolution + GRADING * distance(middle, f64::INFINITY),
    };
    triangulation.refine(longest, resolution);
    let mut is_on_rough = vec![false; triangulation.points.len()];
    for triangle in (triangulation.triangles.iter()).filter(|triangle| is_rough(triangle.patch)) {
        (triangle.corners.iter()).for_each(|&corner| is_on_rough[corner as usize] = true);
    }
    let range = field.slide_range().max(1e-3 * resolution);
    let moved =
        (triangulation.points.iter().zip(is_on_rough)).map(
            |(&at, is_on_rough)| match if is_on_rough {
                0.0
            } else {
                distance(at, range) / range
            } {
                share if share < 1.0 => field.moved(at, 1.0 - smoothstep(share)),
                _ => at,
            },
        );
    (*piece.surface, *piece.corners) =
        build_surface(&triangulation, moved.collect(), &patches, piece.centre);
}

fn find_patches(
    PieceSurface {
        surface, corners, ..
    }: &PieceSurface,
) -> (Vec<PatchTriangle>, Vec<Patch>) {
    let at = |vertex: u32| corners.points[corners.point_of[vertex as usize] as usize];
    let own = Vec::from_iter(surface.triangles.iter().map(|&like| {
        let (points @ [a, b, c], vertices) = (
            like.vertices.map(at),
            like.vertices.map(|vertex| vertex as usize),
        );
        let (normal, area) = area_normal(points).normalize_and_length();
        let shading = Shading::blended(
            points,
            vertices.map(|v| surface.normals[v]),
            vertices.map(|v| surface.uvs[v]),
        );
        Patch {
            shading,
            like,
            normal,
            area,
            width: area / a.distance(b).max(b.distance(c)).max(c.distance(a)),
        }
    }));
    let takes_in = |patch: &Patch, other: &Patch| {
        let agrees = |&vertex: &u32| {
            let (normal, uv) = patch.shading.at(at(vertex));
            normal.abs_diff_eq(surface.normals[vertex as usize], 1e-4)
                && uv.abs_diff_eq(surface.uvs[vertex as usize], 1e-4)
        };
        patch.like.material == other.like.material
            && patch.normal.dot(other.normal) > 1.0 - 1e-9
            && other.like.vertices.iter().all(agrees)
    };
    // The triangles of one inner face share vertices with each other alone.
    let (mut sets, mut first_at) = (DisjointSets::new(own.len()), HashMap::new());
    for (patch, index) in own.iter().zip(0..) {
        for edge in edges_of(patch.like.vertices) {
            let other = *first_at.entry(undirected(edge)).or_insert(index);
            if other != index && (patch.like.inner || takes_in(patch, &own[other as usize])) {
                sets.join(index, other);
            }
        }
    }
    let (patch_of, count) = sets.into_labels();
    let triangle = |(patch, &number): (&Patch, &u32)| PatchTriangle {
        corners: patch
            .like
            .vertices
            .map(|vertex| corners.point_of[vertex as usize]),
        patch: number,
    };
    let mut triangles = Vec::from_iter(own.iter().zip(&patch_of).map(triangle));
    triangles.retain(|triangle| edges_of(triangle.corners).iter().all(|[a, b]| a != b));
    let mut patches: Vec<Patch> = Vec::with_capacity(count);
    for (patch, number) in own.into_iter().zip(patch_of) {
        match patches.get_mut(number as usize) {
            Some(largest) if patch.area > largest.area => *largest = patch,
            Some(_) => {}
            None => patches.push(patch),
        }
    }
    (triangles, patches)
}

fn build_surface(
    triangulation: &Triangulation,
    points: Vec<DVec3>,
    patches: &[Patch],
    centre: DVec3,
) -> (Surface, Corners) {
    let (mut surface, mut point_of, mut known) = (Surface::default(), Vec::new(), HashMap::new());
    for triangle in &triangulation.triangles {
        let patch = &patches[triangle.patch as usize];
        let vertices = triangle.corners.map(|point| {
            *known.entry((point, triangle.patch)).or_insert_with(|| {
                let (before, after) =
                    (triangulation.points[point as usize], points[point as usize]);
                // A texture stays where it was, unless that is far beyond what the patch says of it.
                let mapped = if after.distance(before) < 4.0 * patch.width {
                    after
                } else {
                    before
                };
                let normal = patch.shading.at(before).0;
                surface.positions.push((after - centre).as_vec3());
                surface.normals.push(if patch.like.inner {
                    normal * 1e-15
                } else {
                    normal
                });
                surface.uvs.push(
                    Some(patch.shading.at(mapped).1)
                        .filter(|uv| uv.is_finite())
                        .unwrap_or_default(),
                );
                point_of.push(point);
                point_of.len() as u32 - 1
            })
        });
        if patch.like.inner {
            let normal =
                area_normal(triangle.corners.map(|point| points[point as usize])).as_vec3();
            vertices
                .iter()
                .for_each(|&vertex| surface.normals[vertex as usize] += normal);
        }
        surface.triangles.push(SurfaceTriangle {
            vertices,
            ..patch.like
        });
    }
    surface
        .normals
        .iter_mut()
        .for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
    (surface, Corners { points, point_of })
}
