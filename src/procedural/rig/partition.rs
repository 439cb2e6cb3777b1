//! Partitions a tree's mesh among its segments, so that it can bend and break.
//!
//! Each segment takes the surface that is nearest to it. Where that cuts through wood, both sides
//! are capped. A leaf, or any other small shell, stays whole.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::skeleton::Segment;
use crate::{
    base::math::median,
    mesh::{
        Bounds, nearest_on_segment,
        soup::{Mesh, Triangle},
        weld::{position_key, same_positions},
    },
};

/// The widest shell that stays whole, and the longest edge, both in median segment lengths.
const MAX_WHOLE_SHELL: f64 = 1.5;
const MAX_EDGE: f64 = 0.4;

#[derive(Clone, Copy)]
struct Corner {
    at: DVec3,
    normal: Vec3,
    uv: Vec2,
}

/// One segment's mesh, while it is being built.
#[derive(Clone, Default)]
struct SegmentMesh {
    mesh: Mesh,
    vertex_ids: HashMap<[u64; 3], u32>,
    /// The cut edges, reversed: each vertex maps to the next one and a material.
    cut_edges: BTreeMap<u32, (u32, u32)>,
}

struct Partitioner<'a> {
    segments: &'a [Segment],
    longest: f64,
    meshes: Vec<SegmentMesh>,
}

/// Returns each segment's mesh, and how many of its last triangles are caps.
pub fn partition_mesh(mesh: &Mesh, segments: &[Segment]) -> Vec<(Mesh, usize)> {
    let length = median(segments.iter().map(Segment::length)).unwrap_or(1.0);
    let mut partitioner = Partitioner {
        segments,
        longest: MAX_EDGE * length,
        meshes: vec![SegmentMesh::default(); segments.len()],
    };
    let (shell_of, bounds) = shells(mesh);
    let whole = |bounds: &Bounds| {
        (bounds.size().max_element() < MAX_WHOLE_SHELL * length)
            .then(|| partitioner.owner(bounds.centre()))
    };
    let owners: Vec<_> = bounds.par_iter().map(whole).collect();
    for triangle in &mesh.triangles {
        let corners = [0, 1, 2].map(|corner| Corner {
            at: mesh.positions[triangle.vertices[corner] as usize],
            normal: triangle.normals[corner],
            uv: triangle.uvs[corner],
        });
        match owners[shell_of[triangle.vertices[0] as usize] as usize] {
            Some(owner) => partitioner.meshes[owner].add(&corners, triangle.material),
            None => partitioner.bisect(corners, triangle.material),
        }
    }
    partitioner
        .meshes
        .into_iter()
        .map(SegmentMesh::capped)
        .collect()
}

/// Each position's connected shell, and the bounds of each shell.
fn shells(mesh: &Mesh) -> (Vec<u32>, Vec<Bounds>) {
    let mut sets = same_positions(&mesh.positions);
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.vertices) {
        sets.join(a, b);
        sets.join(a, c);
    }
    let (shell_of, count) = sets.into_labels();
    let mut bounds = vec![Bounds::EMPTY; count];
    for (&shell, &at) in shell_of.iter().zip(&mesh.positions) {
        bounds[shell as usize] = bounds[shell as usize].with(at);
    }
    (shell_of, bounds)
}

impl Corner {
    /// Interpolates so that the midpoint is bit-identical from either end.
    fn lerp(self, other: Self, fraction: f64) -> Self {
        Self {
            at: self.at * (1.0 - fraction) + other.at * fraction,
            normal: self.normal.lerp(other.normal, fraction as f32),
            uv: self.uv.lerp(other.uv, fraction as f32),
        }
    }
}

impl Partitioner<'_> {
    fn distance(&self, index: usize, at: DVec3) -> f64 {
        let segment = &self.segments[index];
        let radius = if segment.embedded > 0.0 {
            0.0
        } else {
            segment.radii[1]
        };
        // This is a power distance. Without the squares, a thicker neighbour would claim a long
        // stretch of the bark.
        nearest_on_segment([segment.at(segment.embedded.min(0.7)), segment.ends[1]], at)
            .distance_squared(at)
            - radius * radius
    }

    fn owner(&self, at: DVec3) -> usize {
        let distances = (0..self.segments.len()).map(|index| (self.distance(index, at), index));
        distances
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |nearest| nearest.1)
    }

    /// Longest-edge bisection. Whether an edge is split depends only on its length, so adjacent
    /// triangles agree.
    fn bisect(&mut self, mut corners: [Corner; 3], material: u32) {
        let length = |edge: usize| corners[edge].at.distance(corners[(edge + 1) % 3].at);
        let edge = (0..3)
            .max_by(|&a, &b| length(a).total_cmp(&length(b)))
            .unwrap_or(0);
        if length(edge) <= self.longest {
            return self.cut(corners, material);
        }
        corners.rotate_left(edge);
        let ([a, b, c], middle) = (corners, corners[0].lerp(corners[1], 0.5));
        self.bisect([a, middle, c], material);
        self.bisect([middle, b, c], material);
    }

    fn crossing(&self, mut ends: [(Corner, usize); 2]) -> Corner {
        ends.sort_by_key(|end| end.1);
        let ([(from, own), (to, other)], mut fraction) = (ends, 0.5);
        for step in 2..14 {
            let at = from.at.lerp(to.at, fraction);
            fraction +=
                (self.distance(other, at) - self.distance(own, at)).signum() * 0.5f64.powi(step);
        }
        from.lerp(to, fraction)
    }

    fn cut(&mut self, corners: [Corner; 3], material: u32) {
        let mut owned = corners.map(|corner| (corner, self.owner(corner.at)));
        let agreeing = (0..3).find(|&first| owned[(first + 1) % 3].1 == owned[(first + 2) % 3].1);
        owned.rotate_left(agreeing.unwrap_or(0));
        let [a, b, c] = owned;
        if a.1 == b.1 {
            return self.meshes[a.1].add(&corners, material);
        }
        let (ab, ca) = (self.crossing([a, b]), self.crossing([c, a]));
        if b.1 == c.1 {
            self.meshes[a.1].add_cut(&[ab, ca], &[a.0], material);
            return self.meshes[b.1].add_cut(&[ca, ab], &[b.0, c.0], material);
        }
        let bc = self.crossing([b, c]);
        let middle = ab.lerp(ca, 0.5).lerp(bc, 1.0 / 3.0);
        for ((corner, owner), after, before) in [(a, ab, ca), (b, bc, ab), (c, ca, bc)] {
            self.meshes[owner].add_cut(&[after, middle, before], &[corner], material);
        }
    }
}

impl SegmentMesh {
    fn vertex_id(&mut self, at: DVec3) -> u32 {
        *self.vertex_ids.entry(position_key(at)).or_insert_with(|| {
            self.mesh.positions.push(at);
            self.mesh.positions.len() as u32 - 1
        })
    }

    fn add(&mut self, polygon: &[Corner], material: u32) {
        for pair in polygon[1..].windows(2) {
            let corners = [polygon[0], pair[0], pair[1]];
            let vertices = corners.map(|corner| self.vertex_id(corner.at));
            let (normals, uvs) = (
                corners.map(|corner| corner.normal),
                corners.map(|corner| corner.uv),
            );
            self.mesh.triangles.push(Triangle {
                vertices,
                normals,
                uvs,
                material,
                part: 0,
            });
        }
    }

    /// Adds a polygon that runs along `cut`, and then through `rest`.
    fn add_cut(&mut self, cut: &[Corner], rest: &[Corner], material: u32) {
        self.add(&[rest, cut].concat(), material);
        for pair in cut.windows(2) {
            let [from, to] = [pair[1].at, pair[0].at].map(|at| self.vertex_id(at));
            self.cut_edges.insert(from, (to, material));
        }
    }

    /// Caps each closed loop of cut edges. An open chain lies on a sheet, and needs no cap.
    fn capped(mut self) -> (Mesh, usize) {
        let before = self.mesh.triangles.len();
        while let Some((start, (mut next, material))) = self.cut_edges.pop_first() {
            let mut rim = vec![start];
            while let Some((after, _)) = self.cut_edges.remove(&next) {
                rim.push(std::mem::replace(&mut next, after));
            }
            if next != start || rim.len() < 3 {
                continue;
            }
            let centre = rim
                .iter()
                .map(|&id| self.mesh.positions[id as usize])
                .sum::<DVec3>()
                / rim.len() as f64;
            let (centre, like) = (
                self.vertex_id(centre),
                Triangle {
                    material,
                    ..self.mesh.triangles[0]
                },
            );
            for (&from, &to) in rim.iter().zip(rim.iter().cycle().skip(1)) {
                self.mesh.add_patch([centre, from, to], &like);
            }
        }
        let caps = self.mesh.triangles.len() - before;
        (self.mesh, caps)
    }
}
