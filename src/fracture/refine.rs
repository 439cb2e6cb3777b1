//! Cutting chosen pieces again: into smaller cells, or for a chip off an edge or a corner.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{
    blocks::{self, Block, blocks_of},
    cells::Cells,
    input::CutterInput,
    layout::Layout,
    piece::Piece,
    polyhedron::{Origin, Plane},
};
use crate::{
    base::{
        error::{Error, Result},
        math::Random,
    },
    mesh::{Bounds, TriangleBvh, area_normal},
};

/// The least and the most depth of a chip, as fractions of a piece's width.
const CHIP_DEPTH: [f64; 2] = [0.1, 0.26];
const TRIES: usize = 200;

/// One more level of fracture. A piece is chosen if it passes every test that is given.
#[derive(Clone, Debug)]
pub struct Refracture {
    /// The number of pieces that each chosen piece is cut into.
    pub pieces: usize,
    pub share: f64,
    pub indices: Option<Vec<usize>>,
    pub wider_than: f64,
    /// The centre and radius of a sphere that selects pieces.
    pub sphere: Option<(DVec3, f64)>,
    /// A box that selects pieces, with the transform from the solid to the box's own space.
    pub region: Option<(Bounds, DAffine3)>,
}

impl Refracture {
    /// The indices of the chosen pieces, in order.
    pub(super) fn choose(
        &self,
        layout: &Layout,
        input: &CutterInput,
        random: &mut Random,
    ) -> Result<Vec<usize>> {
        let count = layout.pieces.len();
        if let Some(index) = self.indices.iter().flatten().find(|&&index| index >= count) {
            return Err(Error::input(format!(
                "there is no piece {index} to cut again; the level before has {count}, counted from 0"
            )));
        }
        let is_chosen = |index: &usize| {
            let mass = layout.pieces[*index].mass;
            let centre = mass.centre + input.origin;
            random.unit() < self.share
                && self
                    .indices
                    .as_ref()
                    .is_none_or(|indices| indices.contains(index))
                && mass.mass.cbrt() > self.wider_than
                && self
                    .sphere
                    .is_none_or(|(middle, radius)| centre.distance(middle) <= radius)
                && (self.region)
                    .is_none_or(|(bounds, to_box)| bounds.contains(to_box.transform_point3(centre)))
        };
        Ok((0..count).filter(is_chosen).collect())
    }

    pub(super) fn cells(
        &self,
        layout: &Layout,
        chosen: &[usize],
        input: &CutterInput,
        random: &mut Random,
    ) -> Cells {
        let mut sites = vec![Vec::new(); layout.cells.count()];
        let seeds = Vec::from_iter(
            chosen
                .iter()
                .map(|&index| (&layout.pieces[index], random.next_u64())),
        );
        let scatter = |&(piece, seed): &(&Piece, u64)| {
            (piece.cell, sites_in(piece, self.pieces, Random::new(seed)))
        };
        for (cell, own) in seeds.par_iter().map(scatter).collect::<Vec<_>>() {
            sites[cell as usize].extend(own);
        }
        let divide = |(block, sites): (Block, Vec<DVec3>)| match sites.len() {
            0 | 1 => vec![block],
            _ => blocks::voronoi(&sites, input.around())
                .into_iter()
                .map(|part| block.with(part.walls))
                .collect(),
        };
        let blocks = blocks_of(&layout.cells, input.around())
            .into_par_iter()
            .zip(sites);
        Cells::Blocks {
            blocks: blocks.flat_map_iter(divide).collect(),
            interlock: layout.cells.interlock(),
        }
    }
}

fn sites_in(piece: &Piece, count: usize, mut random: Random) -> Vec<DVec3> {
    let bounds = Bounds::of(piece.points.iter().copied());
    let bvh = TriangleBvh::new(
        piece
            .triangles
            .iter()
            .map(|triangle| triangle.at(&piece.points))
            .collect(),
    );
    let site = |_| {
        let mut samples = (0..TRIES).map(|_| random.in_box(bounds.min, bounds.max));
        let hit = samples.find(|&point| bvh.winding(point) > 0);
        hit.unwrap_or_else(|| {
            let corners = bvh.triangles[random.below(bvh.triangles.len())];
            corners[0].lerp(corners[1].lerp(corners[2], random.unit()), random.unit())
        })
    };
    (0..count).map(site).collect()
}

/// Adds about `count` chips, most of them along the cracks that show.
pub fn chipped(layout: &Layout, count: usize, input: &CutterInput, mut random: Random) -> Cells {
    let shows = |piece: &Piece| {
        piece
            .sides
            .iter()
            .any(|side| matches!(side.origin, Origin::Outer(_)))
    };
    let hosts = layout
        .pieces
        .iter()
        .flat_map(|piece| std::iter::repeat_n(piece, if shows(piece) { 4 } else { 1 }));
    let (hosts, mut blocks) = (
        Vec::from_iter(hosts),
        blocks_of(&layout.cells, input.around()),
    );
    for _ in 0..count * usize::from(!hosts.is_empty()) {
        let piece = hosts[random.below(hosts.len())];
        if let Some(plane) = chip_off(piece, &mut random) {
            let block = &mut blocks[piece.cell as usize];
            let chip = block.with([plane.flipped()]);
            block.walls.push(plane);
            blocks.push(chip);
        }
    }
    Cells::Blocks {
        blocks,
        interlock: true,
    }
}

/// A chip's plane, which faces between the sides at one corner. Leaning to two of them takes a
/// flake off their edge.
fn chip_off(piece: &Piece, random: &mut Random) -> Option<Plane> {
    let mut sums = vec![(DVec3::ZERO, DVec3::ZERO); piece.points.len()];
    let weights = Vec::from_iter(piece.sides.iter().map(|_| 0.25 + random.unit()));
    for triangles in piece.triangles.chunk_by(|a, b| a.face == b.face) {
        let (side, weight) = (
            &piece.sides[triangles[0].face as usize],
            weights[triangles[0].face as usize],
        );
        let mut corners = Vec::from_iter(triangles.iter().flat_map(|triangle| triangle.corners));
        corners.sort_unstable();
        corners.dedup();
        for corner in corners {
            let (outer, inner) = &mut sums[corner as usize];
            *(if matches!(side.origin, Origin::Outer(_)) {
                outer
            } else {
                inner
            }) += side.normal * weight;
        }
    }
    let shows = sums.iter().any(|sum| sum.0 != DVec3::ZERO);
    sums.retain(|sum| sum.1 != DVec3::ZERO && (sum.0 != DVec3::ZERO) == shows);
    let (outer, inner) = *sums.get(random.below(sums.len()))?;
    let normal = (outer.normalize_or_zero() * (0.5 + random.unit()) + inner.normalize_or_zero())
        .try_normalize()?;
    let heights = piece.points.iter().map(|at| at.dot(normal));
    let (low, high) = (heights.clone().reduce(f64::min)?, heights.reduce(f64::max)?);
    let area: f64 = piece
        .triangles
        .iter()
        .map(|triangle| area_normal(triangle.at(&piece.points)).length())
        .sum();
    let [least, most] = CHIP_DEPTH;
    let depth = (least + (most - least) * random.unit()) * (area / 6.0).sqrt().min(high - low);
    Some(Plane {
        normal,
        offset: high - depth,
    })
}
