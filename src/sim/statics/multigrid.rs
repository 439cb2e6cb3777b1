//! Conjugate gradients on a network, preconditioned by ever coarser networks of rigid groups.
//!
//! Rigid groups are too stiff, so each coarse correction is itself two steps of conjugate
//! gradients, which find its scale (Notay's K-cycle).

use super::{
    direct::Direct,
    network::Network,
    six::{Block, Six, add_scaled, dot},
};

/// A level is solved exactly once that costs no more multiplications than this for each of the
/// finest nodes. A few cycles cost as much.
const EXACT_WORK: usize = 6000;
const MOST_ITERATIONS: usize = 300;

pub struct Multigrid {
    network: Network,
    method: Method,
}

enum Method {
    Exact(Direct),
    Cycle {
        inverse_diagonal: Vec<Block>,
        group_of: Vec<u32>,
        coarse: Box<Multigrid>,
    },
}

/// The state of flexible conjugate gradients.
struct Descent {
    solution: Vec<Six>,
    residual: Vec<Six>,
    /// The last direction, the loads for it, and their product.
    last: Option<(Vec<Six>, Vec<Six>, f64)>,
}

impl Multigrid {
    pub fn new(network: Network) -> Self {
        let budget = EXACT_WORK * (network.nodes() + 100);
        Self::within(network, budget)
    }

    fn within(network: Network, budget: usize) -> Self {
        let method = Direct::new(&network, budget).map_or_else(
            || {
                let (coarse, group_of) = network.coarsened();
                Method::Cycle {
                    inverse_diagonal: network.diagonal().iter().map(Block::inverse).collect(),
                    group_of,
                    coarse: Box::new(Self::within(coarse, budget)),
                }
            },
            Method::Exact,
        );
        Self { network, method }
    }

    /// Improves on `guess` until `is_settled`, which is shown every second result. Also returns
    /// the number of iterations.
    pub fn solve(
        &self,
        loads: &[Six],
        guess: &[Six],
        mut is_settled: impl FnMut(&[Six]) -> bool,
    ) -> (Vec<Six>, usize) {
        let mut descent = Descent::new(loads);
        // As a direction, a poor guess does no harm.
        let mut energy = descent.follow(&self.network, guess.to_vec());
        descent.last = None;
        let mut iterations = 0;
        while iterations < MOST_ITERATIONS {
            let gained = descent.follow(&self.network, self.cycle(&descent.residual));
            (energy, iterations) = (energy + gained, iterations + 1);
            if gained <= 1e-16 * energy || (iterations % 2 == 0 && is_settled(&descent.solution)) {
                break;
            }
        }
        (descent.solution, iterations)
    }

    fn cycle(&self, loads: &[Six]) -> Vec<Six> {
        match &self.method {
            Method::Exact(direct) => direct.solve(loads),
            Method::Cycle {
                inverse_diagonal,
                group_of,
                coarse,
            } => {
                let (mut solution, residual) = self.sweep_up(inverse_diagonal, loads);
                let mut coarse_loads = vec![Six::ZERO; coarse.network.nodes()];
                group_of
                    .iter()
                    .zip(residual)
                    .for_each(|(&group, left)| coarse_loads[group as usize] += left);
                let correction = coarse.correction(&coarse_loads);
                solution
                    .iter_mut()
                    .zip(group_of)
                    .for_each(|(own, &group)| *own += correction[group as usize]);
                self.sweep_down(inverse_diagonal, loads, &mut solution);
                solution
            }
        }
    }

    fn correction(&self, loads: &[Six]) -> Vec<Six> {
        if let Method::Exact(direct) = &self.method {
            return direct.solve(loads);
        }
        let mut descent = Descent::new(loads);
        descent.follow(&self.network, self.cycle(loads));
        descent.follow(&self.network, self.cycle(&descent.residual));
        descent.solution
    }

    /// Gauss-Seidel from zero. Returns the displacements, and the loads that they leave over.
    fn sweep_up(&self, inverse_diagonal: &[Block], loads: &[Six]) -> (Vec<Six>, Vec<Six>) {
        let (mut solution, mut residual) = (
            Vec::with_capacity(loads.len()),
            vec![Six::ZERO; loads.len()],
        );
        for (node, &load) in loads.iter().enumerate() {
            let own =
                inverse_diagonal[node].times(&self.with_pull_from_below(node, load, &solution));
            solution.push(own);
            self.network
                .springs_below(node)
                .for_each(|(low, spring)| residual[low] += spring.times(&own));
        }
        (solution, residual)
    }

    fn sweep_down(&self, inverse_diagonal: &[Block], loads: &[Six], solution: &mut [Six]) {
        let mut loads = loads.to_vec();
        for node in (0..loads.len()).rev() {
            let own = inverse_diagonal[node].times(&self.with_pull_from_below(
                node,
                loads[node],
                solution,
            ));
            solution[node] = own;
            self.network
                .springs_below(node)
                .for_each(|(low, spring)| loads[low] += spring.times(&own));
        }
    }

    #[inline]
    fn with_pull_from_below(&self, node: usize, load: Six, solution: &[Six]) -> Six {
        (self.network.springs_below(node)).fold(load, |sum, (low, spring)| {
            sum + spring.times(&solution[low])
        })
    }
}

impl Descent {
    fn new(loads: &[Six]) -> Self {
        Self {
            solution: vec![Six::ZERO; loads.len()],
            residual: loads.to_vec(),
            last: None,
        }
    }

    /// Goes as far as is best along a direction. Returns twice the energy that this gains.
    fn follow(&mut self, network: &Network, mut direction: Vec<Six>) -> f64 {
        if let Some((last, loads, stiffness)) = &self.last {
            let overlap = dot(&direction, loads) / stiffness;
            add_scaled(&mut direction, last, -overlap);
        }
        let loads = network.loads_for(&direction);
        let (stiffness, slope) = (dot(&direction, &loads), dot(&direction, &self.residual));
        if !(stiffness > 0.0 && (slope / stiffness).is_finite()) {
            return 0.0;
        }
        add_scaled(&mut self.solution, &direction, slope / stiffness);
        add_scaled(&mut self.residual, &loads, -slope / stiffness);
        self.last = Some((direction, loads, stiffness));
        slope * slope / stiffness
    }
}
