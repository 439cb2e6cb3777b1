//! Refines and displaces the surface of one piece.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use super::{
    Cracks, PieceSurface,
    field::{DisplacementField, smoothstep},
    triangulation::{PatchTriangle, Triangulation},
};
use crate::{
    fracture::Corners,
    mesh::{
        AabbTree, Bounds, DisjointSets, Shading, Surface, SurfaceTriangle, area_normal,
        edges::{edges_of, undirected},
        nearest_on_segment,
    },
};

/// Outer edges may be longer by this many times their distance from a crack.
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

/// The lines where inner faces meet outer ones.
struct CrackLines {
    edges: Vec<[DVec3; 2]>,
    tree: AabbTree,
}

pub fn roughen_piece(
    piece: &mut PieceSurface,
    cracks: &Cracks,
    field: &DisplacementField,
    resolution: f64,
) {
    let (triangles, patches) = find_patches(piece);
    let mut triangulation =
        Triangulation::new(std::mem::take(&mut piece.corners.points), triangles);
    let inner_sides = |sides: [u32; 2]| {
        sides
            .iter()
            .filter(|&&patch| patches[patch as usize].like.inner)
            .count()
    };
    let mut crack_lines = Vec::new();
    for [mut from, to] in triangulation.edges() {
        let Some(sides) = triangulation
            .patches_beside([from, to])
            .filter(|&sides| sides[0] != sides[1] && inner_sides(sides) > 0)
        else {
            continue;
        };
        crack_lines.extend((inner_sides(sides) == 1).then(|| triangulation.ends([from, to])));
        for junction in cracks.on(triangulation.ends([from, to])) {
            from = triangulation.split([from, to], junction).unwrap_or(from);
        }
    }
    let crack_lines = CrackLines {
        tree: AabbTree::new(crack_lines.iter().map(|&ends| Bounds::of(ends))),
        edges: crack_lines,
    };
    let longest = |middle: DVec3, sides: [u32; 2]| match inner_sides(sides) {
        0 => resolution + GRADING * crack_lines.distance(middle, f64::INFINITY),
        _ => resolution,
    };
    triangulation.refine(longest, resolution);
    let mut is_inner = vec![false; triangulation.points.len()];
    for triangle in triangulation
        .triangles
        .iter()
        .filter(|triangle| patches[triangle.patch as usize].like.inner)
    {
        triangle
            .corners
            .iter()
            .for_each(|&corner| is_inner[corner as usize] = true);
    }
    let moved = triangulation
        .points
        .iter()
        .zip(is_inner)
        .map(
            |(&at, is_inner)| match (is_inner, crack_lines.distance(at, field.slide_range())) {
                (true, _) => field.moved(at, 1.0),
                (false, distance) if distance < field.slide_range() => {
                    field.moved(at, 1.0 - smoothstep(distance / field.slide_range()))
                }
                _ => at,
            },
        );
    (*piece.surface, *piece.corners) =
        build_surface(&triangulation, moved.collect(), &patches, piece.centre);
}

impl CrackLines {
    /// The distance to the nearest crack line, clamped to `reach`.
    fn distance(&self, point: DVec3, reach: f64) -> f64 {
        let square = |edge: u32| {
            Some(nearest_on_segment(self.edges[edge as usize], point).distance_squared(point))
        };
        self.tree
            .nearest(point, reach, square)
            .map_or(reach, |found| found.1)
    }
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
