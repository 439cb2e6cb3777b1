//! Mitred offsets of a surface, by least squares at each vertex.

use glam::{DMat3, DVec3};

use super::facing::facing;
use crate::{base::math::outer, mesh::soup::Mesh};

/// The mitre limit, which is reached at the tip of a spike.
const MITRE_LIMIT: f64 = 4.0;

/// The move of each position that offsets all of its triangles by about 1.
pub fn mitres(mesh: &Mesh) -> Vec<DVec3> {
    let mut sums = vec![(DMat3::ZERO, DVec3::ZERO); mesh.positions.len()];
    for triangle in &mesh.triangles {
        let corners = mesh.corners(triangle);
        let normal = facing(corners).unwrap_or_default();
        for corner in 0..3 {
            let [a, b] = [1, 2]
                .map(|next| (corners[(corner + next) % 3] - corners[corner]).normalize_or_zero());
            // The weight grows with the angle, so that a face counts alike however it is
            // triangulated.
            let weight = a.distance(b);
            let sum = &mut sums[triangle.vertices[corner] as usize];
            *sum = (
                sum.0 + outer(normal, normal) * weight,
                sum.1 + normal * weight,
            );
        }
    }
    let solve = |(squares, sum): (DMat3, DVec3)| {
        let regularisation = 1e-3 * squares.diagonal().element_sum() + 1e-30;
        let inverse = (squares + DMat3::IDENTITY * regularisation).inverse();
        // Iterative refinement takes back most of what the regularisation cost.
        let mitre = (0..4).fold(DVec3::ZERO, |mitre, _| {
            mitre + inverse * (sum - squares * mitre)
        });
        mitre.clamp_length_max(MITRE_LIMIT)
    };
    sums.into_iter().map(solve).collect()
}
