//! Flexible conjugate gradients (Notay 2000) on a network, preconditioned by aggregation multigrid.
//!
//! Rigid aggregates are too stiff, so on every second level the correction is itself two steps of
//! conjugate gradients, which find its scale. That is the K-cycle (Notay and Vassilevski 2008).

use glam::Vec3A;
use rayon::prelude::*;

use super::{
    aggregates::Aggregates,
    ldlt::SkylineLdlt,
    network::{BATCH, Network, SUPPORT, by_node},
    sweeps::Sweeps,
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
    /// Only a network that has no other level gets these.
    coarsest_sweeps: Option<Sweeps>,
    factorisation: SkylineLdlt,
}

struct Level {
    centres: Vec<Vec3A>,
    sweeps: Sweeps,
    aggregates: Aggregates,
}

/// The state of flexible conjugate gradients.
struct ConjugateGradients<'a> {
    sweeps: &'a Sweeps,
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
                    coarsest_sweeps: levels.is_empty().then(|| Sweeps::new(&network, false)),
                    levels,
                    coarsest: network,
                    factorisation,
                };
            }
            let coarsen = || {
                let aggregates = Aggregates::new(&network);
                (aggregates.coarse_network(&network), aggregates)
            };
            let ((coarse, aggregates), sweeps) =
                rayon::join(coarsen, || Sweeps::new(&network, true));
            levels.push(Level {
                centres: std::mem::replace(&mut network, coarse).centres,
                sweeps,
                aggregates,
            });
        }
    }

    fn centres(&self, depth: usize) -> &[Vec3A] {
        (self.levels.get(depth)).map_or(&self.coarsest.centres, |level| &level.centres)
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
        let finest = (self.coarsest_sweeps.as_ref()).unwrap_or_else(|| &self.levels[0].sweeps);
        let mut solver = ConjugateGradients::new(finest, loads);
        // The guess is used as a search direction, so a poor one does no harm.
        let mut energy = advance(&mut solution, &mut solver, guess);
        solver.last_product = None;
        let mut iterations = 0;
        loop {
            if self.levels.is_empty() {
                solver.remove_net_load(&self.coarsest);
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
        let (aggregates, coarse) = (&level.aggregates, self.centres(depth + 1));
        let offset = |node: usize, aggregate: usize| level.centres[node] - coarse[aggregate];
        let first = (level.sweeps).smoothed(&vec![SpatialVector::ZERO; loads.len()], loads, false);
        let borne = level.sweeps.loads_for(&first);
        let coarse_loads = by_node(coarse.len(), |aggregate| {
            (aggregates.members(aggregate)).fold(SpatialVector::ZERO, |sum, node| {
                sum + (loads[node] - borne[node]).acting_at(offset(node, aggregate))
            })
        });
        let correction = self.correction(depth + 1, coarse_loads);
        let corrected = by_node(loads.len(), |node| match aggregates.aggregate_of[node] {
            SUPPORT => first[node],
            aggregate => {
                first[node] + correction[aggregate as usize].at(offset(node, aggregate as usize))
            }
        });
        level.sweeps.smoothed(&corrected, loads, true)
    }

    fn correction(&self, depth: usize, loads: Vec<SpatialVector>) -> Vec<SpatialVector> {
        let first = self.cycle(depth, &loads);
        if !self.is_k_cycle_level(depth) {
            return first;
        }
        let mut solver = ConjugateGradients::new(&self.levels[depth].sweeps, loads);
        let length = solver.step_along(first.clone()).0;
        let further = solver.step_along(self.cycle(depth, &solver.residual)).0;
        by_node(first.len(), |node| {
            first[node] * length + solver.direction[node] * further
        })
    }
}

impl<'a> ConjugateGradients<'a> {
    fn new(sweeps: &'a Sweeps, loads: Vec<SpatialVector>) -> Self {
        Self {
            sweeps,
            residual: loads,
            direction: Vec::new(),
            last_product: None,
        }
    }

    /// An exact solve leaves a free network only the rounding of its loads. That would push it off
    /// as a whole, so far that f32 lost the strains.
    fn remove_net_load(&mut self, network: &Network) {
        let centres = &network.centres;
        if !centres.is_empty() && network.is_free() {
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
        let loads = self.sweeps.loads_for(&direction);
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
