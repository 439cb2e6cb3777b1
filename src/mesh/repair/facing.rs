//! Which way triangles face, and the parts of a surface that face one way.

use std::collections::HashMap;

use glam::DVec3;

use crate::mesh::{
    area_normal,
    edges::{edges_of, undirected},
};

/// A triangle that is thinner than this fraction of its length has no reliable normal.
const SLIVER: f64 = 1e-4;

/// The unit normal, or `None` for a sliver.
pub fn facing(corners @ [a, b, c]: [DVec3; 3]) -> Option<DVec3> {
    let longest = a
        .distance_squared(b)
        .max(b.distance_squared(c))
        .max(c.distance_squared(a));
    let (normal, area) = area_normal(corners).normalize_and_length();
    (area > SLIVER * longest).then_some(normal)
}

/// Connected sets of triangles, each within an angle of this cosine from its largest.
pub fn flat_regions(points: &[DVec3], triangles: &[[u32; 3]], cosine: f64) -> Vec<Vec<usize>> {
    let corners = |triangle: usize| triangles[triangle].map(|point| points[point as usize]);
    let mut beside: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, &triangle) in triangles.iter().enumerate() {
        for edge in edges_of(triangle) {
            beside.entry(undirected(edge)).or_default().push(index);
        }
    }
    let mut seeds = Vec::from_iter(0..triangles.len());
    seeds.sort_by_cached_key(|&triangle| !area_normal(corners(triangle)).length().to_bits());
    let (mut is_taken, mut regions) = (vec![false; triangles.len()], Vec::new());
    for seed in seeds {
        if std::mem::replace(&mut is_taken[seed], true) {
            continue;
        }
        let normal = area_normal(corners(seed)).normalize_or_zero();
        let (mut region, mut visited) = (vec![seed], 0);
        while let Some(&triangle) = region.get(visited) {
            visited += 1;
            for &other in edges_of(triangles[triangle])
                .iter()
                .flat_map(|&edge| &beside[&undirected(edge)])
            {
                if !is_taken[other]
                    && facing(corners(other)).is_none_or(|own| own.dot(normal) > cosine)
                {
                    is_taken[other] = true;
                    region.push(other);
                }
            }
        }
        regions.push(region);
    }
    regions
}
