//! Moving a surface off itself, and finding the parts of it that face one way.

use std::collections::HashMap;

use glam::{DMat3, DVec3};

use crate::{
    math::outer,
    mesh::{
        area_normal,
        edges::{edges_of, undirected},
        soup::Mesh,
    },
};

/// At the tip of a spike.
const LONGEST: f64 = 4.0;
/// A triangle that is thinner than this share of its length faces no way in particular.
const SLIVER: f64 = 1e-4;

/// For each position, the move that lifts all of its triangles by about 1.
pub fn mitres(mesh: &Mesh) -> Vec<DVec3> {
    let mut sums = vec![(DMat3::ZERO, DVec3::ZERO); mesh.positions.len()];
    for triangle in &mesh.triangles {
        let corners = mesh.corners(triangle);
        let normal = facing(corners).unwrap_or_default();
        for corner in 0..3 {
            let [a, b] = [1, 2]
                .map(|next| (corners[(corner + next) % 3] - corners[corner]).normalize_or_zero());
            // It grows with the angle, so that a face counts alike however it is tiled.
            let weight = a.distance(b);
            let sum = &mut sums[triangle.vertices[corner] as usize];
            *sum = (
                sum.0 + outer(normal, normal) * weight,
                sum.1 + normal * weight,
            );
        }
    }
    let solve = |(squares, sum): (DMat3, DVec3)| {
        let softening = 1e-3 * squares.diagonal().element_sum() + 1e-30;
        let inverse = (squares + DMat3::IDENTITY * softening).inverse();
        // Each round takes back most of what the softening cost.
        let mitre = (0..4).fold(DVec3::ZERO, |mitre, _| {
            mitre + inverse * (sum - squares * mitre)
        });
        mitre.clamp_length_max(LONGEST)
    };
    sums.into_iter().map(solve).collect()
}

/// `None` for a sliver.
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
