//! Marching cubes (Lorensen and Cline 1987) with no table: the surface is traced round the sides of
//! a voxel.

use glam::IVec3;

use crate::mesh::Bounds;

/// An edge of the voxel, as its lower corner and its axis.
pub type Edge = (usize, usize);

pub fn corner_offset(corner: usize) -> IVec3 {
    IVec3::from([0, 1, 2].map(|axis| (corner >> axis & 1) as i32))
}

/// The loops of edges that the surface crosses, anticlockwise from where the values are positive.
/// Two negative corners across a side's diagonal are always parted, so that neighbours agree.
pub fn rings(values: [f64; 8]) -> Vec<Vec<Edge>> {
    let is_inside = values.map(|value| value < 0.0);
    if is_inside.iter().all(|&inside| inside == is_inside[0]) {
        return Vec::new();
    }
    let mut next: [[Option<Edge>; 3]; 8] = Default::default();
    for side in Bounds::SIDES {
        let corner = |place: usize| side[place % 4] as usize;
        let edge = |place: usize| {
            let (a, b) = (corner(place), corner(place + 1));
            (a.min(b), (a ^ b).trailing_zeros() as usize)
        };
        let goes = |place: usize, ends: [bool; 2]| {
            [place, place + 1].map(|at| is_inside[corner(at)]) == ends
        };
        for entry in (0..4).filter(|&place| goes(place, [false, true])) {
            let (from, axis) = edge(entry);
            next[from][axis] = (entry..entry + 4)
                .find(|&place| goes(place, [true, false]))
                .map(edge);
        }
    }
    let starts = (0..8).flat_map(|corner| (0..3).map(move |axis| (corner, axis)));
    let ring = |mut at: Edge| {
        Vec::from_iter(std::iter::from_fn(|| {
            at = next[at.0][at.1].take()?;
            Some(at)
        }))
    };
    starts.map(ring).filter(|ring| !ring.is_empty()).collect()
}
