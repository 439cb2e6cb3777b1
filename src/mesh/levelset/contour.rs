//! Contours a field's zero level set, following it from block to block. Only the surface is ever
//! stored.

use std::collections::HashSet;

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::cube::{self, corner_offset};
use crate::mesh::{Bounds, TriangleBvh};

/// Voxels along a block's side.
const BLOCK: i32 = 4;
/// A vertex keeps this fraction of an edge away from its ends, so that no triangle is degenerate.
const MARGIN: f64 = 0.03;
/// Stands in place of an axis, for a vertex in the middle of a voxel. The vertex's loop number is
/// added.
const MIDDLE: u8 = 3;

pub struct VoxelGrid {
    pub origin: DVec3,
    pub voxel: f64,
}

/// A sample, and the axis along which the vertex lies from it.
type Key = ([i32; 3], u8);

#[derive(Default)]
struct Patch {
    vertices: Vec<(Key, DVec3)>,
    triangles: Vec<[Key; 3]>,
    /// The blocks that the surface goes on into.
    onward: Vec<IVec3>,
}

impl VoxelGrid {
    fn place(&self, sample: IVec3) -> DVec3 {
        self.origin + sample.as_dvec3() * self.voxel
    }

    /// The blocks within `reach` of a triangle, found by octree subdivision.
    pub fn blocks_near(&self, bvh: &TriangleBvh, bounds: Bounds, reach: f64) -> Vec<IVec3> {
        let side = f64::from(BLOCK) * self.voxel;
        let margin = (reach / side).ceil() as i32 + 1;
        let across = (bounds.size().max_element() / side) as i32 + 1 + 2 * margin;
        let (mut width, mut cubes) = (
            (across as u32).next_power_of_two() as i32,
            vec![IVec3::splat(-margin)],
        );
        while width > 1 {
            width /= 2;
            let half = f64::from(width) * side / 2.0;
            let is_near = |&low: &IVec3| {
                bvh.nearest(self.place(low * BLOCK) + half, reach + 1.74 * half, |_| {
                    true
                })
                .is_some()
            };
            let halves = |low: IVec3| (0..8).map(move |corner| low + corner_offset(corner) * width);
            cubes = cubes
                .into_par_iter()
                .flat_map_iter(halves)
                .filter(is_near)
                .collect();
        }
        cubes
    }

    /// A closed mesh around where the field is negative, wound outward.
    pub fn contour(
        &self,
        mut blocks: Vec<IVec3>,
        field: impl Fn(DVec3) -> f64 + Sync,
    ) -> (Vec<DVec3>, Vec<[u32; 3]>) {
        let mut seen: HashSet<IVec3> = blocks.iter().copied().collect();
        let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
        while !blocks.is_empty() {
            let patches: Vec<Patch> = blocks
                .par_drain(..)
                .map(|block| self.patch(block, &field))
                .collect();
            for patch in patches {
                blocks.extend(patch.onward.into_iter().filter(|&block| seen.insert(block)));
                vertices.extend(patch.vertices);
                triangles.extend(patch.triangles);
            }
        }
        vertices.par_sort_unstable_by_key(|vertex| vertex.0);
        vertices.dedup_by_key(|vertex| vertex.0);
        let number = |key: Key| vertices.partition_point(|vertex| vertex.0 < key) as u32;
        let triangles = triangles.par_iter().map(|keys| keys.map(number)).collect();
        (
            vertices.into_iter().map(|vertex| vertex.1).collect(),
            triangles,
        )
    }

    fn patch(&self, block: IVec3, field: &impl Fn(DVec3) -> f64) -> Patch {
        let within = |side: i32| {
            (0..side.pow(3)).map(move |i| IVec3::new(i % side, i / side % side, i / side / side))
        };
        let samples =
            Vec::from_iter(within(BLOCK + 1).map(|at| field(self.place(block * BLOCK + at))));
        let sample =
            |at: IVec3| samples[(at.x + (BLOCK + 1) * (at.y + (BLOCK + 1) * at.z)) as usize];
        let mut patch = Patch::default();
        for voxel in within(BLOCK) {
            let values = std::array::from_fn(|corner| sample(voxel + corner_offset(corner)));
            for (ring, number) in cube::rings(values).into_iter().zip(0..) {
                let vertex = |&(corner, axis): &(usize, usize)| {
                    let at = voxel + corner_offset(corner);
                    for side in (0..3).filter(|&side| side != axis && at[side] % BLOCK == 0) {
                        patch
                            .onward
                            .push(block + IVec3::AXES[side] * if at[side] == 0 { -1 } else { 1 });
                    }
                    let (start, end) = (values[corner], values[corner | 1 << axis]);
                    let along = (start / (start - end)).clamp(MARGIN, 1.0 - MARGIN);
                    let at = block * BLOCK + at;
                    (
                        (at.to_array(), axis as u8),
                        self.place(at) + DVec3::AXES[axis] * (along * self.voxel),
                    )
                };
                let ring = Vec::from_iter(ring.iter().map(vertex));
                patch.add(&ring, ((block * BLOCK + voxel).to_array(), MIDDLE + number));
            }
        }
        patch.vertices.sort_unstable_by_key(|vertex| vertex.0);
        patch.vertices.dedup_by_key(|vertex| vertex.0);
        patch.onward.sort_unstable_by_key(IVec3::to_array);
        patch.onward.dedup();
        patch
    }
}

impl Patch {
    /// A long ring may touch one side of its voxel twice, where a diagonal could meet its neighbour's.
    fn add(&mut self, ring: &[(Key, DVec3)], middle: Key) {
        self.vertices.extend(ring);
        if ring.len() <= 5 {
            let fan = ring[1..]
                .windows(2)
                .map(|side| [ring[0].0, side[0].0, side[1].0]);
            return self.triangles.extend(fan);
        }
        let sum: DVec3 = ring.iter().map(|vertex| vertex.1).sum();
        self.vertices.push((middle, sum / ring.len() as f64));
        let fan =
            (0..ring.len()).map(|side| [middle, ring[side].0, ring[(side + 1) % ring.len()].0]);
        self.triangles.extend(fan);
    }
}
