//! Moving a surface off itself.

use glam::{DMat3, DVec3};

use super::facing::facing;
use crate::{base::math::outer, mesh::soup::Mesh};

/// At the tip of a spike.
const LONGEST: f64 = 4.0;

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
