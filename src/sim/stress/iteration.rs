//! The dispatches of one solve in the shaders, on the arrays that `upload` has filled.

use super::{
    bond_law::Stress,
    coarse_levels::CoarseLevel,
    convergence::{Accuracy, Convergence},
    device::{buffers, kernels},
    failure_set::{Stresses, min_critical_utilisation},
    resident::ResidentCluster,
    upload::{Assessment, CriticalFace, WORKGROUP_SIZE},
};
use crate::{
    base::error::Result,
    gpu::{Compute, values},
    sim::spatial::SpatialVector,
};

/// The device's Jacobi smoother needs half as many iterations again as the host's Gauss-Seidel.
const ITERATIONS_PER_CHECK: usize = 6;
/// The levels whose correction is two steps of conjugate gradients (the K-cycle). Each doubles the
/// dispatches below it, and a third such level picks the failing bonds no better.
const K_CYCLE_LEVELS: [usize; 2] = [1, 3];
/// The threads that share one aggregate in `find_and_restrict`. `cycle.wgsl` has the same constant.
const THREADS_PER_AGGREGATE: u32 = 8;

/// How a step of conjugate gradients relates to those before it.
#[derive(Clone, Copy, PartialEq)]
enum CgStepKind {
    /// The step replaces the solution.
    First,
    /// The step adds to the solution, and its direction ignores the last one.
    Restart,
    /// The step adds to the solution, along a direction made conjugate to the last one.
    Conjugate,
}

struct Iteration<'a> {
    compute: &'a mut Compute,
    nodes: u32,
    coarse_levels: &'a [CoarseLevel],
    faces: u32,
    /// `Structure::width`.
    width: f32,
}

/// Returns the nodes' displacements, and the stresses that they cause.
pub fn solve(
    compute: &mut Compute,
    resident: &ResidentCluster,
    coarse_levels: &[CoarseLevel],
    loads: &[SpatialVector],
    guess: &[SpatialVector],
) -> Result<(Vec<SpatialVector>, Stresses)> {
    compute.write(buffers::residuals, loads)?;
    compute.write(buffers::corrections, guess)?;
    compute.clear(buffers::swing);
    let (nodes, faces) = (loads.len() as u32, resident.structure.members.len() as u32);
    let mut iteration = Iteration {
        compute,
        nodes,
        coarse_levels,
        faces,
        width: resident.structure.width as f32,
    };
    let (peak, is_mechanism) = iteration.converge(Convergence::new(
        Accuracy::ForBreaking,
        resident.structure.is_large(),
    ))?;
    iteration.solution(peak, is_mechanism)
}

impl Iteration<'_> {
    /// Returns the highest utilisation of an intact bond, and whether the cluster is a mechanism.
    fn converge(&mut self, mut convergence: Convergence) -> Result<(f32, bool)> {
        self.step_finest(CgStepKind::First);
        let mut step = CgStepKind::Restart;
        loop {
            for _ in 0..ITERATIONS_PER_CHECK {
                self.cycle(0);
                self.step_finest(std::mem::replace(&mut step, CgStepKind::Conjugate));
            }
            self.compute.clear(buffers::assessment);
            let args = [0, convergence.failing().to_bits(), 0];
            self.compute
                .run_with(kernels::faces::assess_faces, self.faces, args);
            let (assessment, swing) =
                (self.compute).read_both((buffers::assessment, 1), (buffers::swing, 1))?;
            let (assessment, swing) = (assessment[0], swing[0]);
            let is_mechanism = swing.is_far != 0 && swing.has_hinge != 0;
            if is_mechanism || convergence.is_reached(assessment.peak, assessment.unsettled == 0) {
                return Ok((assessment.intact_peak, is_mechanism));
            }
        }
    }

    fn cycle(&mut self, depth: usize) {
        let coarse_levels = self.coarse_levels;
        let nodes = depth.checked_sub(1).map_or(self.nodes, |index| {
            coarse_levels[index].network.nodes() as u32
        });
        let here = [depth as u32, 0, 0];
        if depth == coarse_levels.len() {
            if coarse_levels[depth - 1].network.is_diagonal() {
                return self
                    .compute
                    .run_with(kernels::cycle::solve_diagonal, nodes, here);
            }
            self.compute
                .run_with(kernels::cycle::begin_exact, 6 * nodes, here);
            return self
                .compute
                .run_with(kernels::cycle::end_exact, WORKGROUP_SIZE * nodes, here);
        }
        let aggregates = coarse_levels[depth].network.nodes() as u32;
        let is_k_cycle = depth + 1 < coarse_levels.len() && K_CYCLE_LEVELS.contains(&(depth + 1));
        if depth == 0 {
            self.compute
                .run_with(kernels::cycle::find_residuals, nodes, here);
            self.compute
                .run_with(kernels::cycle::restrict_residuals, aggregates, here);
        } else {
            (self.compute).run_with(
                kernels::cycle::find_and_restrict,
                THREADS_PER_AGGREGATE * aggregates,
                here,
            );
        }
        self.cycle(depth + 1);
        if is_k_cycle {
            self.step_coarse(aggregates, depth + 1, CgStepKind::First);
            self.cycle(depth + 1);
            self.step_coarse(aggregates, depth + 1, CgStepKind::Conjugate);
        }
        let args = [depth as u32, is_k_cycle.into(), 0];
        if depth == 0 {
            self.compute.run_with(kernels::cycle::prolong, nodes, args);
            self.compute
                .run_with(kernels::cycle::postsmooth, nodes, args);
        } else {
            (self.compute).run_with(kernels::cycle::prolong_and_postsmooth, nodes, args);
        }
    }

    fn step_coarse(&mut self, nodes: u32, depth: usize, step: CgStepKind) {
        let args = [depth as u32, (step == CgStepKind::Conjugate).into(), 0];
        self.compute
            .run_with(kernels::cycle::apply_stiffness, nodes, args);
        (self.compute).run_with(kernels::cycle::choose_and_take_cg_step, nodes, args);
    }

    fn step_finest(&mut self, step: CgStepKind) {
        let (nodes, compute) = (self.nodes, &mut *self.compute);
        let [conjugates, adds] = [step == CgStepKind::Conjugate, step != CgStepKind::First]
            .map(|flag| [0, flag.into(), self.width.to_bits()]);
        compute.run(kernels::cycle::apply_stiffness, nodes);
        compute.run_with(kernels::cycle::choose_cg_step, WORKGROUP_SIZE, conjugates);
        compute.run_with(kernels::cycle::take_cg_step, nodes, adds);
        compute.run_with(kernels::faces::update_stresses, self.faces, adds);
    }

    fn solution(
        &mut self,
        peak: f32,
        is_mechanism: bool,
    ) -> Result<(Vec<SpatialVector>, Stresses)> {
        self.compute.clear(buffers::node_utilisations);
        let args = [0, min_critical_utilisation(peak, is_mechanism).to_bits(), 0];
        self.compute
            .run_with(kernels::faces::list_critical, self.faces, args);
        let (nodes, guess) = (self.nodes as usize, self.faces as usize / 8);
        let parts = [
            (buffers::assessment.untyped(), 0..1),
            (buffers::critical_faces.untyped(), 0..guess),
            (buffers::displacements.untyped(), 0..nodes),
            (buffers::node_utilisations.untyped(), 0..nodes),
        ];
        let (count, mut critical, displacements, node_utilisations) = (self.compute).read_parts(
            parts,
            |[assessment, critical, displacements, utilisations]| {
                let count = values::<Assessment>(assessment)[0].critical_count as usize;
                (
                    count,
                    values(critical),
                    values(displacements),
                    values(utilisations),
                )
            },
        )?;
        if count > guess {
            critical = self.compute.read(buffers::critical_faces, count)?;
        }
        critical.truncate(count);
        critical.sort_unstable_by_key(|face| face.member);
        let stress = |face: &CriticalFace| {
            let (mean, gradient) = (face.mean.into(), face.gradient.into());
            (face.member, Stress { mean, gradient })
        };
        let critical = critical.iter().map(stress).collect();
        Ok((
            displacements,
            Stresses {
                is_mechanism,
                node_utilisations,
                critical,
            },
        ))
    }
}
