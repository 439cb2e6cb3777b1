//! Divides a structure into storeys joined by storey springs, as in a shear-building model.

use std::{collections::BTreeMap, f64::consts::TAU};

use crate::{
    mesh::{Bounds, DisjointSets},
    model::{BondId, IdRange, Model, PieceId, StoreySpring, UnitLoadWrenches},
};

/// The solver cannot keep a longer chain upright, so a taller structure gets taller storeys.
const MAX_STOREYS: f64 = 16.0;
/// An island with less than this fraction of the mass of its storey's largest joins a neighbouring
/// storey.
const MIN_ISLAND_FRACTION: f64 = 0.1;
/// The fundamental period in seconds per metre of height, by the rule of thumb for frames: 0.1 s
/// for each 3 m.
const PERIOD_PER_METRE: f64 = 0.033;

/// A structure's sway settings. Fields that are `None` get defaults that suit the structure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flex {
    pub height: Option<f64>,
    /// The fundamental period, in seconds.
    pub period: Option<f64>,
    /// The damping ratio.
    pub damping: Option<f64>,
    /// The storey drift at which a spring breaks, as a fraction of `height`.
    pub drift: Option<f64>,
}

impl Flex {
    /// The storey springs of the object with these pieces; a single storey has none. `load_path`
    /// has the bonds' loads while the object is rigid, if it is anchored.
    pub fn storey_springs(
        &self,
        model: &Model,
        pieces: IdRange<PieceId>,
        storey_height: f64,
        load_path: &BTreeMap<BondId, UnitLoadWrenches>,
    ) -> Vec<StoreySpring> {
        let bounds = pieces
            .clone()
            .map(|id| model.piece(id).bounds())
            .fold(Bounds::EMPTY, Bounds::union);
        let own = self.height.unwrap_or(storey_height);
        let height = own * (bounds.size().y / own / MAX_STOREYS).ceil();
        let first = pieces.start().index();
        let inner = BondId::enumerate(&model.bonds)
            .filter(|(_, bond)| !bond.broken && pieces.contains(bond.piece));
        let inner = inner.filter_map(|(id, bond)| {
            Some((
                id,
                [
                    bond.piece,
                    bond.other.filter(|&other| pieces.contains(other))?,
                ],
            ))
        });
        let bonds = Vec::from_iter(inner.map(|(id, ends): (BondId, [PieceId; 2])| {
            (id, ends.map(|piece| piece.index() - first))
        }));
        let masses = Vec::from_iter(pieces.clone().map(|id| model.piece(id).mass.mass));
        // The cuts lie half way up each storey, where there is least to cut. The first storey stays
        // whole, since only its ceiling may join what stands on the ground.
        let level = |id| ((model.piece(id).mass.centre.y - bounds.min.y) / height - 0.5) as usize;
        let mut levels = Vec::from_iter(pieces.clone().map(level));
        for _ in 0..3 {
            merge_small_islands(&mut levels, &bonds, &masses, model);
        }
        let top = levels.iter().copied().max().unwrap_or(0);
        let borne = |bond: BondId, upper: usize| {
            let side = if model.bonds[bond].piece == PieceId::new(first + upper) {
                1.0
            } else {
                -1.0
            };
            load_path
                .get(&bond)
                .map(|cases| cases.map(|wrench| wrench.map(|part| part * side)))
        };
        // Springs are weighted by the load that they bear, so that a storey holds as long as its
        // load-bearing members do.
        let weight = |bond: BondId, upper: usize| {
            let face = &model.bonds[bond];
            borne(bond, upper).map_or(
                face.normal.y.powi(2) * face.area * f64::from(face.material.young),
                |cases| cases[1][0].y.max(0.0),
            ) + face.area
        };
        let crossing = bonds.iter().filter(|(_, [a, b])| levels[*a] != levels[*b]);
        let crossing = crossing.map(|&(bond, [a, b])| {
            if levels[a] > levels[b] {
                (bond, a, b)
            } else {
                (bond, b, a)
            }
        });
        let (mut sections, mut shears) = (vec![0.0; top + 1], vec![0.0; top + 1]);
        crossing
            .clone()
            .for_each(|(bond, upper, _)| sections[levels[upper]] += weight(bond, upper));
        // These storey shears give the wanted period, with the same drift in every storey.
        for (&level, mass) in levels.iter().zip(&masses) {
            shears[..=level]
                .iter_mut()
                .for_each(|shear| *shear += mass * level as f64);
        }
        let omega = TAU
            / self
                .period
                .unwrap_or((PERIOD_PER_METRE * bounds.size().y).max(0.3));
        let spring = |(bond, upper, lower): (BondId, usize, usize)| {
            let share = weight(bond, upper) / sections[levels[upper]];
            let stiffness = omega * omega * shears[levels[upper]] * share;
            StoreySpring {
                bond,
                upper: PieceId::new(first + upper),
                lower: PieceId::new(first + lower),
                unit_load_wrenches: borne(bond, upper).unwrap_or_default(),
                share,
                stiffness,
                damping: 2.0 * self.damping.unwrap_or(0.05) * stiffness / omega,
                max_drift: self.drift.unwrap_or(0.04) * height,
            }
        };
        crossing.map(spring).collect()
    }
}

/// Moves each small island to the level of the large ones that it shares most bond area with.
fn merge_small_islands(
    levels: &mut [usize],
    bonds: &[(BondId, [usize; 2])],
    masses: &[f64],
    model: &Model,
) {
    let mut sets = DisjointSets::new(levels.len());
    for &(_, [a, b]) in bonds.iter().filter(|(_, [a, b])| levels[*a] == levels[*b]) {
        sets.join(a as u32, b as u32);
    }
    let (part_of, count) = sets.into_labels();
    let mut weights = vec![0.0; count];
    part_of
        .iter()
        .zip(masses)
        .for_each(|(&part, mass)| weights[part as usize] += mass);
    let mut largest: BTreeMap<usize, f64> = BTreeMap::new();
    for (&part, &level) in part_of.iter().zip(&*levels) {
        let most = largest.entry(level).or_default();
        *most = most.max(weights[part as usize]);
    }
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    let is_small = |piece: usize| {
        weights[part_of[piece] as usize]
            < MIN_ISLAND_FRACTION * largest[&levels[piece]].max(MIN_ISLAND_FRACTION * heaviest)
    };
    let mut areas: BTreeMap<(u32, usize), f64> = BTreeMap::new();
    for &(bond, [a, b]) in bonds {
        for (own, other) in [(a, b), (b, a)]
            .into_iter()
            .filter(|&(own, other)| is_small(own) && !is_small(other))
        {
            *areas.entry((part_of[own], levels[other])).or_default() += model.bonds[bond].area;
        }
    }
    let mut areas = Vec::from_iter(areas);
    areas.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut new_levels = vec![None; count];
    areas
        .into_iter()
        .for_each(|((part, level), _)| new_levels[part as usize] = Some(level));
    for (level, &part) in levels.iter_mut().zip(&part_of) {
        *level = new_levels[part as usize].unwrap_or(*level);
    }
}
