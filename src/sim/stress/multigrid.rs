//! Flexible conjugate gradients (Notay 2000) on a network, preconditioned by aggregation multigrid.
//!
//! Rigid aggregates are too stiff, so on every second level the correction is itself two steps of
//! conjugate gradients, which find its scale. That is the K-cycle (Notay and Vassilevski 2008).

use rayon::prelude::*;

use super::{
    aggregates::Aggregates,
    ldlt::SkylineLdlt,
    network::{BATCH, Network, SUPPORT, by_node, displacement_of},
    spring::Compliance,
};
use crate::sim::spatial::{DSpatialVector, SpatialVector};

/// A level is solved exactly once that costs no more multiplications than this for each of the
/// finest nodes, counted within this range. A few cycles cost as much.
const EXACT_WORK: (usize, [usize; 2]) = (4000, [150, 5000]);
/// Not even a slender network of more nodes is worth ordering for an exact solve.
const MAX_EXACT: usize = 5000;
/// An iteration that gains less than this share of the energy has only rounding left to work on.
const MIN_ENERGY_GAIN: f64 = 1e-13;

pub struct Multigrid {
    /// The levels above the coarsest, the finest first.
    levels: Vec<Level>,
    coarsest: Network,
    factorisation: SkylineLdlt,
}

struct Level {
    network: Network,
    compliances: Vec<Compliance>,
    aggregates: Aggregates,
}

/// The state of flexible conjugate gradients.
struct ConjugateGradients<'a> {
    network: &'a Network,
    residual: Vec<SpatialVector>,
    direction: Vec<SpatialVector>,
    /// `K d` and `dᵀ K d`, for the stiffness matrix `K` and the last `direction`.
    last_product: Option<(Vec<SpatialVector>, f64)>,
}

impl Multigrid {
    pub fn new(mut network: Network) -> Self {
        let (work, [fewest, most]) = EXACT_WORK;
        let budget = work * network.nodes().clamp(fewest, most);
        let mut levels = Vec::new();
        loop {
            let is_small = network.nodes() <= MAX_EXACT || network.is_diagonal();
            if let Some(factorisation) = is_small
                .then(|| SkylineLdlt::new(&network, budget))
                .flatten()
            {
                return Self {
                    levels,
                    coarsest: network,
                    factorisation,
                };
            }
            let level = Level::new(network);
            network = level.aggregates.coarse_network(&level.network);
            levels.push(level);
        }
    }

    fn network(&self, depth: usize) -> &Network {
        (self.levels.get(depth)).map_or(&self.coarsest, |level| &level.network)
    }

    fn is_k_cycle_level(&self, depth: usize) -> bool {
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
        let advance =
            |solution: &mut [DSpatialVector], solver: &mut ConjugateGradients, direction| {
                let (length, gained) = solver.step_along(direction);
                let steps = solution.par_iter_mut().zip(&solver.direction);
                (steps.with_min_len(4 * BATCH))
                    .for_each(|(sum, &step)| *sum += step.as_f64() * f64::from(length));
                gained
            };
        let mut solver = ConjugateGradients::new(self.network(0), loads);
        // The guess is used as a search direction, so a poor one does no harm.
        let mut energy = advance(&mut solution, &mut solver, guess);
        solver.last_product = None;
        let mut iterations = 0;
        loop {
            if self.levels.is_empty() {
                solver.remove_net_load();
            }
            let direction = self.cycle(0, &solver.residual);
            let gained = advance(&mut solution, &mut solver, direction);
            (energy, iterations) = (energy + gained, iterations + 1);
            if gained <= MIN_ENERGY_GAIN * energy || is_done(&solution, iterations) {
                return (solution, iterations);
            }
        }
    }

    fn cycle(&self, depth: usize, loads: &[SpatialVector]) -> Vec<SpatialVector> {
        let Some(level) = self.levels.get(depth) else {
            return self.factorisation.solve(loads);
        };
        let (network, aggregates, coarse) =
            (&level.network, &level.aggregates, self.network(depth + 1));
        let offset =
            |node: usize, aggregate: usize| network.centres[node] - coarse.centres[aggregate];
        let first = level.pre_smooth(loads);
        // The residual is only the pull of the nodes that a node's own sweep had not seen.
        let left_over = by_node(network.nodes(), |node| {
            network.neighbour_load(network.links_split(node).1, |other| {
                displacement_of(&first, other)
            })
        });
        let coarse_loads = by_node(coarse.nodes(), |aggregate| {
            (aggregates.members(aggregate)).fold(SpatialVector::ZERO, |sum, node| {
                sum + left_over[node].acting_at(offset(node, aggregate))
            })
        });
        let correction = self.correction(depth + 1, coarse_loads);
        let corrected = by_node(network.nodes(), |node| {
            match aggregates.aggregate_of[node] {
                SUPPORT => first[node],
                aggregate => {
                    first[node]
                        + correction[aggregate as usize].at(offset(node, aggregate as usize))
                }
            }
        });
        level.post_smooth(loads, &corrected)
    }

    fn correction(&self, depth: usize, loads: Vec<SpatialVector>) -> Vec<SpatialVector> {
        let first = self.cycle(depth, &loads);
        if !self.is_k_cycle_level(depth) {
            return first;
        }
        let mut solver = ConjugateGradients::new(self.network(depth), loads);
        let length = solver.step_along(first.clone()).0;
        let further = solver.step_along(self.cycle(depth, &solver.residual)).0;
        by_node(first.len(), |node| {
            first[node] * length + solver.direction[node] * further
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
        let (compliances, aggregates) = rayon::join(
            || by_node(network.nodes(), compliance),
            || Aggregates::new(&network),
        );
        Self {
            network,
            compliances,
            aggregates,
        }
    }

    /// Forward Gauss-Seidel from zero within each batch. The batches do not see each other.
    fn pre_smooth(&self, loads: &[SpatialVector]) -> Vec<SpatialVector> {
        let mut solution = vec![SpatialVector::ZERO; loads.len()];
        let sweep = |(index, batch): (usize, &mut [SpatialVector])| {
            let start = index * BATCH;
            for node in start..start + batch.len() {
                let behind = self.network.links_split(node).0;
                let pull = self
                    .network
                    .neighbour_load(behind, |other| batch[other - start]);
                batch[node - start] = self.compliances[node].times(loads[node] + pull);
            }
        };
        solution.par_chunks_mut(BATCH).enumerate().for_each(sweep);
        solution
    }

    /// Backward Gauss-Seidel, in which each batch sees the others as they were `before`.
    fn post_smooth(&self, loads: &[SpatialVector], before: &[SpatialVector]) -> Vec<SpatialVector> {
        let mut solution = before.to_vec();
        let sweep = |(index, batch): (usize, &mut [SpatialVector])| {
            let start = index * BATCH;
            for node in (start..start + batch.len()).rev() {
                let pull = self
                    .network
                    .neighbour_load(self.network.links_of(node), |other| {
                        (batch.get(other.wrapping_sub(start)).copied())
                            .unwrap_or_else(|| displacement_of(before, other))
                    });
                batch[node - start] = self.compliances[node].times(loads[node] + pull);
            }
        };
        solution.par_chunks_mut(BATCH).enumerate().for_each(sweep);
        solution
    }
}

impl<'a> ConjugateGradients<'a> {
    fn new(network: &'a Network, loads: Vec<SpatialVector>) -> Self {
        Self {
            network,
            residual: loads,
            direction: Vec::new(),
            last_product: None,
        }
    }

    /// An exact solve leaves a free network only the rounding of its loads. That would push it off
    /// as a whole, so far that f32 lost the strains.
    fn remove_net_load(&mut self) {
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

    /// Makes a direction conjugate to the last, and takes the best step along it. Returns the
    /// step's length, and twice the energy that it gains.
    fn step_along(&mut self, mut direction: Vec<SpatialVector>) -> (f32, f64) {
        if let Some((loads, stiffness)) = self.last_product.take() {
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
        (self.direction, self.last_product) = (direction, Some((loads, stiffness)));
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
