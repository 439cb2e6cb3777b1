//! A mesh whose points are known at some times, and whose triangles can be divided where they stretch.

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::mesh::{
    Animation,
    edges::undirected,
    soup::{Mesh, Triangle},
};

/// The most positions, and the fewest and the most times, at which an animation is judged.
const MAX_POSITIONS: usize = 10_000_000;
const SAMPLES: [usize; 2] = [4, 200];

#[derive(Clone)]
pub struct Trajectories {
    /// The mesh at frame 0. The points that dividing adds follow the file's.
    pub mesh: Mesh,
    /// The ends of the edge that each added point halves.
    parents: Vec<[u32; 2]>,
    /// Each point's position at each time, from the middle of the mesh.
    pub paths: Vec<Vec<Vec3>>,
}

impl Trajectories {
    /// The times cover the whole animation, so that the length of a shot changes no patch.
    pub fn new(animation: &Animation, mut mesh: Mesh, fps: f64) -> Self {
        let frames = (animation.span[1] * fps).round() as usize;
        let count = (MAX_POSITIONS / mesh.positions.len())
            .clamp(SAMPLES[0], SAMPLES[1])
            .min(frames.max(1));
        let origin = mesh.bounds().centre();
        let sample = |index: usize| {
            let positions = animation
                .pose(animation.span[1] * index as f64 / count as f64)
                .positions();
            Vec::from_iter(positions.into_iter().map(|at| (at - origin).as_vec3()))
        };
        let samples: Vec<_> = (0..=count).into_par_iter().map(sample).collect();
        // Points that are split at a seam become one, so that the patches on its two sides are drawn joined.
        let (mut known, mut same) = (HashMap::new(), Vec::new());
        let path = |point: usize| Vec::from_iter(samples.iter().map(|own| own[point]));
        let paths: Vec<_> = (0..mesh.positions.len()).map(path).collect();
        for (point, path) in (0..).zip(&paths) {
            same.push(
                *known
                    .entry(bytemuck::cast_slice::<_, u32>(path))
                    .or_insert(point),
            );
        }
        (mesh.triangles.iter_mut())
            .for_each(|own| own.vertices = own.vertices.map(|v| same[v as usize]));
        Self {
            mesh,
            parents: Vec::new(),
            paths,
        }
    }

    /// The file's positions at one time, with the added points.
    pub fn completed(&self, mut positions: Vec<DVec3>) -> Vec<DVec3> {
        for &[a, b] in &self.parents {
            positions.push(positions[a as usize].midpoint(positions[b as usize]));
        }
        positions
    }

    /// The most that an edge's length comes to differ from that at frame 0.
    fn stretch(&self, ends: [u32; 2]) -> f32 {
        let [a, b] = ends.map(|end| &self.paths[end as usize]);
        let lengths = a.iter().zip(b).map(|(a, b)| a.distance(*b));
        lengths.fold(0.0, |most, own| most.max((own - a[0].distance(b[0])).abs()))
    }

    /// Halves edges until none stretches by more than `limit`. It is `None` if that adds over `budget` triangles.
    pub fn divided(&self, limit: f64, budget: usize) -> Option<Self> {
        let (mut own, mut middles) = (self.clone(), HashMap::new());
        let (mut open, mut added) = (std::mem::take(&mut own.mesh.triangles), 0);
        while let Some(mut triangle) = open.pop() {
            let ends = |side: usize| [side, (side + 1) % 3].map(|corner| triangle.vertices[corner]);
            let stretches = Vec3::from([0, 1, 2].map(|side| own.stretch(ends(side))));
            if f64::from(stretches.max_element()) <= limit {
                own.mesh.triangles.push(triangle);
                continue;
            }
            added = Some(added + 1).filter(|&added| added <= budget)?;
            let side = stretches.max_position();
            let middle = *middles
                .entry(undirected(ends(side)))
                .or_insert_with(|| own.add_middle(ends(side)));
            let next = (side + 1) % 3;
            let (normal, uv) = (
                (triangle.normals[side] + triangle.normals[next]).normalize_or_zero(),
                triangle.uvs[side].midpoint(triangle.uvs[next]),
            );
            let set = |own: &mut Triangle, corner: usize| {
                (own.vertices[corner], own.normals[corner], own.uvs[corner]) = (middle, normal, uv);
            };
            let mut other = triangle;
            set(&mut triangle, side);
            set(&mut other, next);
            open.extend([triangle, other]);
        }
        Some(own)
    }

    fn add_middle(&mut self, ends: [u32; 2]) -> u32 {
        let [a, b] = ends.map(|end| end as usize);
        let path = self.paths[a]
            .iter()
            .zip(&self.paths[b])
            .map(|(a, b)| a.midpoint(*b));
        self.paths.push(path.collect());
        (self.mesh.positions).push(self.mesh.positions[a].midpoint(self.mesh.positions[b]));
        self.parents.push(ends);
        self.paths.len() as u32 - 1
    }
}
