//! The dispatches of one solve in the shaders, on the arrays that `upload` has filled.

use super::{
    bond_law::Stress,
    coarse_levels::CoarseLevel,
    convergence::{Accuracy, Convergence},
    device::{buffers, kernels},
    failure_set::{Stresses, min_failing_utilisation},
    resident::ResidentCluster,
    upload::{Assessment, CriticalFace, WORKGROUP_SIZE},
};
use crate::{base::error::Result, gpu::Compute, sim::spatial::SpatialVector};

/// Jacobi sweeps need half as many again as the host's.
const ITERATIONS_PER_CHECK: usize = 6;
/// As on the host, these levels take two steps of their own. Each doubles the dispatches below
/// it, and a third such level picks the failing bonds no better.
const VISITED_TWICE: [usize; 2] = [1, 3];
/// As in `cycle.wgsl`.
const TEAM: u32 = 8;

/// How a step of conjugate gradients goes on from those before it.
#[derive(Clone, Copy, PartialEq)]
enum Stride {
    First,
    Unrelated,
    Conjugate,
}

struct Iteration<'a> {
    compute: &'a mut Compute,
    nodes: u32,
    tiers: &'a [CoarseLevel],
    faces: u32,
}

/// With the displacements.
pub fn solve(
    compute: &mut Compute,
    resident: &ResidentCluster,
    tiers: &[CoarseLevel],
    loads: &[SpatialVector],
    guess: &[SpatialVector],
) -> Result<(Vec<SpatialVector>, Stresses)> {
    compute.write(buffers::residuals, loads)?;
    compute.write(buffers::corrections, guess)?;
    let (nodes, faces) = (loads.len() as u32, resident.structure.members.len() as u32);
    let mut iteration = Iteration {
        compute,
        nodes,
        tiers,
        faces,
    };
    let peak = iteration.converge(Convergence::new(
        Accuracy::ForBreaking,
        resident.structure.is_large(),
    ))?;
    let findings = iteration.findings(peak)?;
    Ok((compute.read(buffers::displacements, loads.len())?, findings))
}

impl Iteration<'_> {
    /// Returns the highest load on a whole bond.
    fn converge(&mut self, mut convergence: Convergence) -> Result<f32> {
        self.step_finest(Stride::First);
        let mut stride = Stride::Unrelated;
        loop {
            for _ in 0..ITERATIONS_PER_CHECK {
                self.cycle(0);
                self.step_finest(std::mem::replace(&mut stride, Stride::Conjugate));
            }
            self.compute.clear(buffers::assessment);
            let args = [0, convergence.failing().to_bits(), 0];
            self.compute
                .run_with(kernels::faces::assess_faces, self.faces, args);
            let found = self.assessment()?;
            if convergence.is_reached(found.peak, found.unsettled == 0) {
                return Ok(found.intact_peak);
            }
        }
    }

    fn cycle(&mut self, depth: usize) {
        let tiers = self.tiers;
        let nodes = depth
            .checked_sub(1)
            .map_or(self.nodes, |tier| tiers[tier].network.nodes() as u32);
        let here = [depth as u32, 0, 0];
        if depth == tiers.len() {
            if tiers[depth - 1].network.is_diagonal() {
                return self
                    .compute
                    .run_with(kernels::cycle::solve_diagonal, nodes, here);
            }
            self.compute
                .run_with(kernels::cycle::begin_exact, 6 * nodes, here);
            return self
                .compute
                .run_with(kernels::cycle::end_exact, nodes, here);
        }
        let groups = tiers[depth].network.nodes() as u32;
        let twice = depth + 1 < tiers.len() && VISITED_TWICE.contains(&(depth + 1));
        if depth == 0 {
            self.compute
                .run_with(kernels::cycle::find_residuals, nodes, here);
            self.compute
                .run_with(kernels::cycle::restrict_residuals, groups, here);
        } else {
            (self.compute).run_with(kernels::cycle::find_and_restrict, TEAM * groups, here);
        }
        self.cycle(depth + 1);
        if twice {
            self.step_coarse(groups, depth + 1, Stride::First);
            self.cycle(depth + 1);
            self.step_coarse(groups, depth + 1, Stride::Conjugate);
        }
        let args = [depth as u32, twice.into(), 0];
        if depth == 0 {
            self.compute.run_with(kernels::cycle::prolong, nodes, args);
            self.compute
                .run_with(kernels::cycle::postsmooth, nodes, args);
        } else {
            (self.compute).run_with(kernels::cycle::prolong_and_postsmooth, nodes, args);
        }
    }

    fn step_coarse(&mut self, nodes: u32, depth: usize, stride: Stride) {
        let args = [depth as u32, (stride == Stride::Conjugate).into(), 0];
        self.compute
            .run_with(kernels::cycle::apply_stiffness, nodes, args);
        (self.compute).run_with(kernels::cycle::choose_and_take_cg_step, nodes, args);
    }

    fn step_finest(&mut self, stride: Stride) {
        let (nodes, compute) = (self.nodes, &mut *self.compute);
        let [turns, adds] =
            [stride == Stride::Conjugate, stride != Stride::First].map(|flag| [0, flag.into(), 0]);
        compute.run(kernels::cycle::apply_stiffness, nodes);
        compute.run_with(kernels::cycle::choose_cg_step, WORKGROUP_SIZE, turns);
        compute.run_with(kernels::cycle::take_cg_step, nodes, adds);
        compute.run_with(kernels::faces::update_stresses, self.faces, adds);
    }

    fn assessment(&mut self) -> Result<Assessment> {
        Ok(self.compute.read(buffers::assessment, 1)?[0])
    }

    fn findings(&mut self, peak: f32) -> Result<Stresses> {
        self.compute.clear(buffers::node_utilisations);
        let args = [0, min_failing_utilisation(peak).to_bits(), 0];
        self.compute
            .run_with(kernels::faces::list_critical, self.faces, args);
        let listed = self.assessment()?.critical_count as usize;
        let mut notable: Vec<CriticalFace> = self.compute.read(buffers::critical_faces, listed)?;
        notable.sort_unstable_by_key(|notable| notable.member);
        let stress = |notable: &CriticalFace| {
            let (mean, gradient) = (notable.mean.into(), notable.gradient.into());
            (notable.member, Stress { mean, gradient })
        };
        Ok(Stresses {
            node_utilisations: self
                .compute
                .read(buffers::node_utilisations, self.nodes as usize)?,
            critical: notable.iter().map(stress).collect(),
        })
    }
}
