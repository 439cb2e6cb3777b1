//! Horizontal cross-sections of closed meshes.

use std::collections::HashMap;

use glam::{DVec2, Vec3Swizzles};

use super::{
    edges::{Edge, edges_of, loops, undirected},
    soup::Mesh,
};

impl Mesh {
    /// Rings of X and Z, anticlockwise around material and clockwise around holes.
    pub fn section(&self, height: f64) -> Vec<Vec<DVec2>> {
        let at = |vertex: u32| self.positions[vertex as usize];
        let is_above = |vertex: u32| at(vertex).y > height;
        let (mut points, mut numbers) = (Vec::new(), HashMap::new());
        let mut crossing = |edge: Edge| {
            *numbers.entry(undirected(edge)).or_insert_with(|| {
                let [from, to] = edge.map(at);
                points.push(from.lerp(to, (height - from.y) / (to.y - from.y)).xz());
                points.len() as u32 - 1
            })
        };
        let mut segments = Vec::new();
        for triangle in &self.triangles {
            let going = |ends: [bool; 2]| {
                (edges_of(triangle.vertices).into_iter()).find(|edge| edge.map(is_above) == ends)
            };
            if let (Some(up), Some(down)) = (going([false, true]), going([true, false])) {
                segments.push([crossing(up), crossing(down)]);
            }
        }
        let placed = |ring: Vec<u32>| ring.iter().map(|&id| points[id as usize]).collect();
        loops(&segments).into_iter().map(placed).collect()
    }
}
