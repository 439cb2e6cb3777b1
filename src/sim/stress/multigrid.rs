//! Conjugate gradients on a network, preconditioned by ever coarser networks of rigid groups.
//!
//! Rigid groups are too stiff, so on every second level the correction is itself two steps of
//! conjugate gradients, which find its scale (Notay's K-cycle).

use rayon::prelude::*;

use super::{
    aggregates::Groups,
    ldlt::Direct,
    network::{BATCH, Network, SUPPORT, by_node, moved},
    spring::Compliance,
};
use crate::sim::spatial::{DSpatialVector, SpatialVector};

/// A level is solved exactly once that costs no more multiplications than this for each of the
/// finest nodes, counted within this range. A few cycles cost as much.
const EXACT_WORK: (usize, [usize; 2]) = (4000, [150, 5000]);
/// Not even a slender network of more nodes is worth ordering for an exact solve.
const MAX_EXACT: usize = 5000;
/// An iteration that gains less than this share of the energy has only rounding left to work on.
const NOISE: f64 = 1e-13;

pub struct Multigrid {
    /// The finest first.
    levels: Vec<Level>,
    coarsest: Network,
    direct: Direct,
}

struct Level {
    network: Network,
    compliances: Vec<Compliance>,
    groups: Groups,
}

/// The state of flexible conjugate gradients.
struct Descent<'a> {
    network: &'a Network,
    residual: Vec<SpatialVector>,
    direction: Vec<SpatialVector>,
    /// The loads that hold the nodes at `direction`, and its product with them.
    resistance: Option<(Vec<SpatialVector>, f64)>,
}

impl Multigrid {
    pub fn new(mut network: Network) -> Self {
        let (work, [fewest, most]) = EXACT_WORK;
        let budget = work * network.nodes().clamp(fewest, most);
        let mut levels = Vec::new();
        loop {
            let is_small = network.nodes() <= MAX_EXACT || network.is_unjoined();
            if let Some(direct) = is_small.then(|| Direct::new(&network, budget)).flatten() {
                return Self {
                    levels,
                    coarsest: network,
                    direct,
                };
            }
            let level = Level::new(network);
            network = level.groups.network(&level.network);
            levels.push(level);
        }
    }

    fn network(&self, depth: usize) -> &Network {
        (self.levels.get(depth)).map_or(&self.coarsest, |level| &level.network)
    }

    fn descends_twice(&self, depth: usize) -> bool {
        depth % 2 == 1 && depth < self.levels.len()
    }

    /// Improves on `guess` until `is_done`, which is shown each result with the number of
    /// iterations. The steps are summed in f64, so later ones make up for the rounding of earlier.
    pub fn solve(
        &self,
        loads: Vec<SpatialVector>,
        guess: Vec<SpatialVector>,
        mut is_done: impl FnMut(&[DSpatialVector], usize) -> bool,
    ) -> (Vec<DSpatialVector>, usize) {
        let mut solution = vec![DSpatialVector::ZERO; loads.len()];
        let advance = |solution: &mut [DSpatialVector], descent: &mut Descent, direction| {
            let (length, gained) = descent.follow(direction);
            let steps = solution.par_iter_mut().zip(&descent.direction);
            (steps.with_min_len(4 * BATCH))
                .for_each(|(sum, &step)| *sum += step.as_f64() * f64::from(length));
            gained
        };
        let mut descent = Descent::new(self.network(0), loads);
        // As a direction, a poor guess does no harm.
        let mut energy = advance(&mut solution, &mut descent, guess);
        descent.resistance = None;
        let mut iterations = 0;
        loop {
            if self.levels.is_empty() {
                descent.balance();
            }
            let direction = self.cycle(0, &descent.residual);
            let gained = advance(&mut solution, &mut descent, direction);
            (energy, iterations) = (energy + gained, iterations + 1);
            if gained <= NOISE * energy || is_done(&solution, iterations) {
                return (solution, iterations);
            }
        }
    }

    fn cycle(&self, depth: usize, loads: &[SpatialVector]) -> Vec<SpatialVector> {
        let Some(level) = self.levels.get(depth) else {
            return self.direct.solve(loads);
        };
        let (network, groups, coarse) = (&level.network, &level.groups, self.network(depth + 1));
        let offset = |node: usize, group: usize| network.centres[node] - coarse.centres[group];
        let first = level.sweep_up(loads);
        // A node's own sweep balanced all but the pull of the nodes that it had not seen.
        let left_over = by_node(network.nodes(), |node| {
            network.pull(network.links_split(node).1, |other| moved(&first, other))
        });
        let coarse_loads = by_node(coarse.nodes(), |group| {
            (groups.members(group)).fold(SpatialVector::ZERO, |sum, node| {
                sum + left_over[node].acting_at(offset(node, group))
            })
        });
        let correction = self.correction(depth + 1, coarse_loads);
        let corrected = by_node(network.nodes(), |node| match groups.group_of[node] {
            SUPPORT => first[node],
            group => first[node] + correction[group as usize].at(offset(node, group as usize)),
        });
        level.sweep_down(loads, &corrected)
    }

    fn correction(&self, depth: usize, loads: Vec<SpatialVector>) -> Vec<SpatialVector> {
        let first = self.cycle(depth, &loads);
        if !self.descends_twice(depth) {
            return first;
        }
        let mut descent = Descent::new(self.network(depth), loads);
        let length = descent.follow(first.clone()).0;
        let further = descent.follow(self.cycle(depth, &descent.residual)).0;
        by_node(first.len(), |node| {
            first[node] * length + descent.direction[node] * further
        })
    }
}

impl Level {
    fn new(network: Network) -> Self {
        let compliance = |node: usize| {
            Compliance::new(
                network
                    .links_of(node)
                    .iter()
                    .map(|link| network.spring(link)),
            )
        };
        let (compliances, groups) = rayon::join(
            || by_node(network.nodes(), compliance),
            || Groups::new(&network),
        );
        Self {
            network,
            compliances,
            groups,
        }
    }

    /// Gauss-Seidel from zero within each batch. The batches do not see each other.
    fn sweep_up(&self, loads: &[SpatialVector]) -> Vec<SpatialVector> {
        let mut solution = vec![SpatialVector::ZERO; loads.len()];
        let sweep = |(index, batch): (usize, &mut [SpatialVector])| {
            let start = index * BATCH;
            for node in start..start + batch.len() {
                let behind = self.network.links_split(node).0;
                let pull = self.network.pull(behind, |other| batch[other - start]);
                batch[node - start] = self.compliances[node].times(loads[node] + pull);
            }
        };
        solution.par_chunks_mut(BATCH).enumerate().for_each(sweep);
        solution
    }

    /// The way back, on which each batch sees the others as they were `before`.
    fn sweep_down(&self, loads: &[SpatialVector], before: &[SpatialVector]) -> Vec<SpatialVector> {
        let mut solution = before.to_vec();
        let sweep = |(index, batch): (usize, &mut [SpatialVector])| {
            let start = index * BATCH;
            for node in (start..start + batch.len()).rev() {
                let pull = self.network.pull(self.network.links_of(node), |other| {
                    (batch.get(other.wrapping_sub(start)).copied())
                        .unwrap_or_else(|| moved(before, other))
                });
                batch[node - start] = self.compliances[node].times(loads[node] + pull);
            }
        };
        solution.par_chunks_mut(BATCH).enumerate().for_each(sweep);
        solution
    }
}

impl<'a> Descent<'a> {
    fn new(network: &'a Network, loads: Vec<SpatialVector>) -> Self {
        Self {
            network,
            residual: loads,
            direction: Vec::new(),
            resistance: None,
        }
    }

    /// An exact solve leaves a free network only the rounding of its loads. That would push it off
    /// as a whole, so far that f32 lost the strains.
    fn balance(&mut self) {
        let centres = &self.network.centres;
        if !centres.is_empty() && self.network.is_free() {
            let about_first =
                self.residual.iter().zip(centres).map(|(&load, centre)| {
                    load.as_f64().acting_at((centre - centres[0]).as_dvec3())
                });
            let net = about_first.fold(DSpatialVector::ZERO, |sum, load| sum + load);
            self.residual[0] = (self.residual[0].as_f64() - net).as_f32();
        }
    }

    /// Goes as far as is best along the part of a direction that does not undo the last. Returns
    /// how far, and twice the energy that this gains.
    fn follow(&mut self, mut direction: Vec<SpatialVector>) -> (f32, f64) {
        if let Some((loads, stiffness)) = self.resistance.take() {
            let overlap = dot(&direction, &loads) / stiffness;
            add_scaled(&mut direction, &self.direction, -overlap as f32);
        }
        let loads = self.network.loads_for(&direction);
        let (stiffness, slope) = (dot(&direction, &loads), dot(&direction, &self.residual));
        let length = (slope / stiffness) as f32;
        if !(stiffness > 0.0 && length.is_finite()) {
            self.direction = vec![SpatialVector::ZERO; loads.len()];
            return (0.0, 0.0);
        }
        add_scaled(&mut self.residual, &loads, -length);
        (self.direction, self.resistance) = (direction, Some((loads, stiffness)));
        (length, slope * slope / stiffness)
    }
}

fn dot(a: &[SpatialVector], b: &[SpatialVector]) -> f64 {
    let batch = |(a, b): (&[SpatialVector], &[SpatialVector])| -> f64 {
        a.iter().zip(b).map(|(a, &b)| f64::from(a.dot(b))).sum()
    };
    if a.len() <= 4 * BATCH {
        return batch((a, b));
    }
    let batches = a.par_chunks(4 * BATCH).zip(b.par_chunks(4 * BATCH));
    batches.map(batch).collect::<Vec<_>>().iter().sum()
}

fn add_scaled(sum: &mut [SpatialVector], terms: &[SpatialVector], factor: f32) {
    let pairs = sum.par_iter_mut().zip(terms).with_min_len(4 * BATCH);
    pairs.for_each(|(sum, &term)| *sum += term * factor);
}
