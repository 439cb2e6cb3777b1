//! Joins slivers to their neighbours, and all bodies of an uncut solid to each other.

use glam::DVec3;

use super::{island::FaceTriangle, piece::Piece, polyhedron::Renumbering};
use crate::{
    base::math::MassProperties,
    mesh::{
        Bounds,
        edges::{cancel_twins, edges_of},
    },
};

/// A sliver whose length is under this fraction of its host's needs no hull of its own.
const NEGLIGIBLE_LENGTH: f64 = 0.4;
/// A film has under this fraction of a sliver's volume, and of its own length cubed.
const FILM: f64 = 1e-4;

pub fn join_all(pieces: Vec<Piece>) -> Option<Piece> {
    let masses: Vec<MassProperties> = pieces.iter().map(|piece| piece.mass).collect();
    let mut pieces = pieces.into_iter();
    let mut whole = pieces.next()?;
    if masses.len() > 1 {
        whole.set_mass(MassProperties::combined(masses.iter().copied()));
    }
    for piece in pieces {
        let mut numbers = Renumbering::new(piece.points.len());
        whole.absorb(piece, |point, from, to| numbers.copy(point, from, to));
    }
    (!whole.hulls.is_empty()).then_some(whole)
}

/// Welds each piece with under `min_volume` to the neighbour that it shares most with.
/// What is then still a film, or too flat for a hull, has no volume to speak of, and is dropped.
pub fn merge_slivers(pieces: Vec<Piece>, min_volume: f64) -> Vec<Piece> {
    let is_sliver = |piece: &Piece| piece.mass.mass < min_volume || piece.hulls.is_empty();
    let mut slivers: Vec<usize> = (0..pieces.len())
        .filter(|&i| is_sliver(&pieces[i]))
        .collect();
    slivers.sort_by_key(|&index| pieces[index].mass.mass.to_bits());
    let mut pieces: Vec<Option<Piece>> = pieces.into_iter().map(Some).collect();
    for index in slivers {
        if let Some(sliver) = pieces[index].take_if(|piece| is_sliver(piece)) {
            pieces[index] = merge(sliver, index as u32, &mut pieces);
        }
    }
    let is_film = |piece: &Piece| {
        piece.mass.mass < FILM * min_volume && piece.mass.mass < FILM * length(piece).powi(3)
    };
    let mut count = 0;
    let number = |piece: &mut Option<Piece>| {
        piece.take_if(|piece| piece.hulls.is_empty() || is_film(piece));
        count += u32::from(piece.is_some());
        piece.as_ref().map(|_| count - 1)
    };
    let numbers: Vec<Option<u32>> = pieces.iter_mut().map(number).collect();
    let mut pieces: Vec<Piece> = pieces.into_iter().flatten().collect();
    for side in pieces.iter_mut().flat_map(|piece| &mut piece.sides) {
        side.neighbour = side
            .neighbour
            .and_then(|neighbour| numbers[neighbour as usize]);
    }
    pieces
}

fn length(piece: &Piece) -> f64 {
    Bounds::of(piece.points.iter().copied()).diagonal()
}

/// Gives the sliver back if no neighbour fits it.
fn merge(mut sliver: Piece, index: u32, pieces: &mut [Option<Piece>]) -> Option<Piece> {
    let mut sides = sliver.sides.clone();
    sides.sort_by(|a, b| b.area.total_cmp(&a.area));
    let neighbours: Vec<u32> = sides.iter().filter_map(|side| side.neighbour).collect();
    let fit = neighbours.iter().find_map(|&neighbour| {
        let host = pieces[neighbour as usize].as_ref()?;
        Some((
            neighbour,
            match_common_sides(&sliver, neighbour, host, index)?,
        ))
    });
    let Some((host_index, mut numbers)) = fit else {
        return Some(sliver);
    };
    let host = pieces[host_index as usize].as_mut()?;
    open_sides(&mut sliver, host_index);
    open_sides(host, index);
    if length(&sliver) < NEGLIGIBLE_LENGTH * length(host) && !host.hulls.is_empty() {
        sliver.hulls.clear();
    }
    host.set_mass(MassProperties::combined(
        [host.mass, sliver.mass].into_iter(),
    ));
    host.absorb(sliver, |point, from, to| numbers.copy(point, from, to));
    for neighbour in neighbours {
        let sides = pieces[neighbour as usize]
            .iter_mut()
            .flat_map(|piece| &mut piece.sides);
        sides
            .filter(|side| side.neighbour == Some(index))
            .for_each(|side| side.neighbour = Some(host_index));
    }
    None
}

fn triangles_against(piece: &Piece, neighbour: u32) -> impl Iterator<Item = &FaceTriangle> {
    piece
        .triangles
        .iter()
        .filter(move |triangle| piece.sides[triangle.face as usize].neighbour == Some(neighbour))
}

/// The host's number for each point of the sliver's on their common sides, if those sides match.
fn match_common_sides(
    sliver: &Piece,
    host_index: u32,
    host: &Piece,
    sliver_index: u32,
) -> Option<Renumbering> {
    let points_of = |piece: &Piece, neighbour: u32| {
        let mut points: Vec<u32> = triangles_against(piece, neighbour)
            .flat_map(|t| t.corners)
            .collect();
        points.sort_unstable();
        points.dedup();
        points
    };
    let (own, mut free) = (points_of(sliver, host_index), points_of(host, sliver_index));
    if own.len() != free.len() || own.is_empty() {
        return None;
    }
    let mut numbers = Renumbering::new(sliver.points.len());
    for point in own {
        let at: DVec3 = sliver.points[point as usize];
        let distance = |&place: &usize| {
            host.points[free[place] as usize]
                .distance_squared(at)
                .to_bits()
        };
        let nearest = (0..free.len()).min_by_key(distance)?;
        numbers.set(point, free.swap_remove(nearest));
    }
    let renumbered =
        triangles_against(sliver, host_index).map(|t| t.corners.map(|c| numbers.get(c)));
    let triangles =
        renumbered.chain(triangles_against(host, sliver_index).map(|triangle| triangle.corners));
    let mut edges = triangles.flat_map(edges_of).collect();
    cancel_twins(&mut edges);
    edges.is_empty().then_some(numbers)
}

/// Removes the triangles that face `neighbour`.
fn open_sides(piece: &mut Piece, neighbour: u32) {
    let sides = &mut piece.sides;
    piece
        .triangles
        .retain(|triangle| sides[triangle.face as usize].neighbour != Some(neighbour));
    for side in sides
        .iter_mut()
        .filter(|side| side.neighbour == Some(neighbour))
    {
        (side.neighbour, side.area) = (None, 0.0);
    }
}
