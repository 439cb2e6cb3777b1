//! Divides a piece's bonds among its fragments.

use glam::DVec3;

use crate::{
    fracture::{Placed, TouchTolerance, faces_between},
    mesh::area_normal,
    model::{Bond, BondId, Model, Piece, PieceId, nearest_piece},
};

/// Faces within this share of the piece's size of a bond's plane, and within 10° of it, lie on the bond.
const FLUSH_SHARE: f64 = 1e-3;
const FACING_COSINE: f64 = 0.985;

type Triangles = Vec<[DVec3; 3]>;

/// The parts of each of a piece's bonds, the largest first. They add up to its area. The fragments come with their ids.
pub fn divide_bonds<'a>(
    model: &Model,
    (id, bonds): (PieceId, &[BondId]),
    (fragments, ids): (&[Piece], &[PieceId]),
    surface_of: impl Fn(PieceId) -> Placed<'a>,
) -> Vec<Vec<Bond>> {
    let distance = FLUSH_SHARE * model.size_of(id);
    let outward = |bond: &Bond| bond.normal * if bond.piece == id { 1.0 } else { -1.0 };
    let across = |&bond: &BondId| {
        let (bond, normal) = (&model.bonds[bond], outward(&model.bonds[bond]));
        let other = bond.pieces().find(|&piece| piece != id);
        let mut faces = other.map_or(Vec::new(), |other| triangles(surface_of(other)));
        faces.retain(|&corners| {
            area_normal(corners).normalize_or_zero().dot(normal) < -FACING_COSINE
                && (corners[0] - bond.centre).dot(normal).abs() < distance
        });
        if faces.is_empty() {
            rectangle(bond, normal, model.piece(id))
        } else {
            faces
        }
    };
    let own = fragments
        .iter()
        .map(|piece| triangles((piece.mass.centre, &piece.surface)));
    let things = Vec::from_iter(own.chain(bonds.iter().map(across)));
    let (count, mut parts) = (fragments.len() as u32, vec![Vec::new(); bonds.len()]);
    let fit = TouchTolerance {
        distance,
        facing: FACING_COSINE,
        min_area: 1e-7,
    };
    let corners = |index: u32| things[index as usize].iter().copied();
    for face in faces_between(things.len(), corners, fit, |a, b| a < count && b >= count) {
        let row = (face.fragments[1] - count) as usize;
        let part = Bond {
            area: face.area,
            centre: face.centre,
            second_moment: face.section,
            ..model.bonds[bonds[row]]
        };
        parts[row].push(moved(part, id, ids[face.fragments[0] as usize]));
    }
    for (parts, &whole) in parts.iter_mut().zip(bonds) {
        let whole = &model.bonds[whole];
        if parts.is_empty() {
            let nearest = nearest_piece(
                fragments,
                &Vec::from_iter(PieceId::all(ids.len())),
                whole.centre,
            );
            parts.push(moved(whole.clone(), id, ids[nearest]));
        }
        let factor = whole.area / parts.iter().map(|part| part.area).sum::<f64>();
        for part in parts.iter_mut() {
            (part.area, part.second_moment) = (part.area * factor, part.second_moment * factor);
        }
        parts.sort_by(|a, b| b.area.total_cmp(&a.area));
    }
    parts
}

fn moved(bond: Bond, from: PieceId, to: PieceId) -> Bond {
    let end = |piece: PieceId| if piece == from { to } else { piece };
    Bond {
        piece: end(bond.piece),
        other: bond.other.map(end),
        ..bond
    }
}

fn triangles((centre, surface): Placed) -> Triangles {
    let at = |vertex: u32| centre + surface.positions[vertex as usize].as_dvec3();
    (surface.triangles.iter().map(|own| own.vertices.map(at))).collect()
}

/// The face of a bond to the ground or across a gap: the rectangle that has its second moment, moved onto the piece,
/// and facing it.
fn rectangle(bond: &Bond, outward: DVec3, piece: &Piece) -> Triangles {
    let gap = (bond.centre - piece.mass.centre).dot(outward) - piece.shape.support(outward);
    let centre = bond.centre - outward * gap.max(0.0);
    let [u, v] = bond.half_sides();
    let v = v * -u.cross(v).dot(outward).signum();
    let [a, b, c, d] = [-u - v, u - v, u + v, v - u].map(|arm| centre + arm);
    vec![[a, b, c], [a, c, d]]
}
