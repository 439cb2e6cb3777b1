//! Sweeps over a network's nodes, eight at a time: products with the stiffness matrix, and Gauss-Seidel.
//!
//! Nodes with about as many springs share a group, whose springs lie lane by lane (the SELL-C-σ format,
//! Kreutzer et al. 2014). A task works on a copy of its own nodes and of their neighbours.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3A;
use rayon::prelude::*;

use super::{
    network::{Network, displacement_of},
    spring::{Compliance, Symmetric},
};
use crate::sim::{
    cpu::lanes::{Columns, LANES, Lanes, Lanes3, Wide3, vectorised},
    spatial::SpatialVector,
};

/// It is fixed, so that results do not depend on threads.
const NODES_PER_TASK: usize = 1024;
/// So many groups are dealt their nodes in turn. Nodes with near numbers are often neighbours, and
/// Gauss-Seidel gains from taking those one after the other.
const GROUPS_PER_DEAL: usize = 8;

pub struct Sweeps {
    tasks: Vec<Task>,
}

/// Its nodes are numbered from 0. Then come the `ghosts`, and last a node that stays still.
struct Task {
    /// The supports and other tasks' nodes that this task's springs lead to.
    ghosts: Vec<u32>,
    groups: Vec<Group>,
    springs: Vec<WideSpring>,
    /// Each group's, where the network is smoothed.
    compliances: Vec<WideCompliance>,
}

/// An empty lane has the node that stays still.
struct Group {
    nodes: [u32; LANES],
    springs: Range<usize>,
}

/// One spring of each node of a group. An empty lane has no stiffness.
#[derive(Clone, Default)]
struct WideSpring {
    others: [u32; LANES],
    own_arm: Lanes3,
    other_arm: Lanes3,
    translational: [Lanes3; 2],
    rotational: [Lanes3; 2],
}

/// The fields of `Compliance`. `coupling` has the columns.
#[derive(Default)]
struct WideCompliance {
    translational: [Lanes3; 2],
    rotational: [Lanes3; 2],
    coupling: [Lanes3; 3],
}

impl Sweeps {
    /// Only a network that `is_smoothed` can be swept by Gauss-Seidel.
    pub fn new(network: &Network, is_smoothed: bool) -> Self {
        let firsts = (0..network.nodes()).into_par_iter().step_by(NODES_PER_TASK);
        let task = |first: usize| {
            let nodes = first..network.nodes().min(first + NODES_PER_TASK);
            Task::new(nodes, network, is_smoothed)
        };
        Self {
            tasks: firsts.map(task).collect(),
        }
    }

    /// The product with the stiffness matrix: the loads that hold the nodes at these displacements.
    pub fn loads_for(&self, displacements: &[SpatialVector]) -> Vec<SpatialVector> {
        self.by_task(displacements, |task, _, rows| {
            let mut loads = vec![Lanes::ZERO; rows.len()];
            vectorised!(simd => for group in &task.groups {
                let own = Columns::gather(simd, &rows, &group.nodes).vectors();
                let [force, moment] = task.spring_loads(group, own, &rows);
                group.scatter([-force, -moment], &mut loads);
            });
            loads
        })
    }

    /// One sweep of Gauss-Seidel within each task, which sees the others as they were `before`.
    pub fn smoothed(
        &self,
        before: &[SpatialVector],
        loads: &[SpatialVector],
        is_backward: bool,
    ) -> Vec<SpatialVector> {
        self.by_task(before, |task, own_nodes, mut rows| {
            let mut loads = Vec::from_iter(loads[own_nodes].iter().map(row));
            loads.resize(rows.len(), Lanes::ZERO);
            let count = task.groups.len();
            vectorised!(simd => for turn in 0..count {
                let index = if is_backward { count - 1 - turn } else { turn };
                let group = &task.groups[index];
                let own = Columns::gather(simd, &rows, &group.nodes).vectors();
                let [force, moment] = Columns::gather(simd, &loads, &group.nodes).vectors();
                let [pull, twist] = task.spring_loads(group, own, &rows);
                let [shift, turn] = task.compliances[index].times(force + pull, moment + twist);
                group.scatter([own[0] + shift, own[1] + turn], &mut rows);
            });
            rows
        })
    }

    /// `work` gets a task, its nodes, and the displacements in its own numbering. It returns a row for each.
    fn by_task(
        &self,
        displacements: &[SpatialVector],
        work: impl Fn(&Task, Range<usize>, Vec<Lanes>) -> Vec<Lanes> + Sync,
    ) -> Vec<SpatialVector> {
        let mut results = vec![SpatialVector::ZERO; displacements.len()];
        let run = |(index, (results, task)): (usize, (&mut [SpatialVector], &Task))| {
            let nodes = index * NODES_PER_TASK..index * NODES_PER_TASK + results.len();
            let ghost = |&node: &u32| row(&displacement_of(displacements, node as usize));
            let rows = (displacements[nodes.clone()].iter().map(row))
                .chain(task.ghosts.iter().map(ghost))
                .chain([Lanes::ZERO]);
            for (result, row) in results.iter_mut().zip(work(task, nodes, rows.collect())) {
                [result.linear, result.angular] = row.vectors();
            }
        };
        let tasks = results.par_chunks_mut(NODES_PER_TASK).zip(&self.tasks);
        tasks.enumerate().for_each(run);
        results
    }
}

fn row(vector: &SpatialVector) -> Lanes {
    Lanes::of_vectors(vector.linear, vector.angular)
}

fn set_symmetric([on, off]: &mut [Lanes3; 2], lane: usize, matrix: Symmetric) {
    on.set(lane, matrix.diagonal);
    off.set(lane, matrix.off_diagonal);
}

impl Task {
    fn new(nodes: Range<usize>, network: &Network, is_smoothed: bool) -> Self {
        let links = nodes.clone().flat_map(|node| network.links_of(node));
        let others = links.map(|link| link.other);
        let mut ghosts = Vec::from_iter(others.filter(|&other| !nodes.contains(&(other as usize))));
        ghosts.sort_unstable();
        ghosts.dedup();
        let mut task = Self {
            ghosts,
            groups: Vec::new(),
            springs: Vec::new(),
            compliances: Vec::new(),
        };
        let mut order = Vec::from_iter(nodes.clone());
        order.sort_by_key(|&node| network.links_of(node).len());
        let mut groups = Vec::new();
        for deal in order.chunks(GROUPS_PER_DEAL * LANES) {
            let count = deal.len().div_ceil(LANES);
            groups.extend((0..count).map(|first| deal[first..].iter().copied().step_by(count)));
        }
        let width = |members: &mut dyn Iterator<Item = usize>| {
            members.fold(0, |most, node| network.links_of(node).len().max(most))
        };
        for members in &groups {
            let first = task.groups.last().map_or(0, |last| last.springs.end);
            task.groups.push(Group {
                nodes: [(nodes.len() + task.ghosts.len()) as u32; LANES],
                springs: first..first + width(&mut members.clone()),
            });
        }
        let length = task.groups.last().map_or(0, |last| last.springs.end);
        task.springs = vec![WideSpring::default(); length];
        for (group, members) in groups.into_iter().enumerate() {
            if is_smoothed {
                (task.compliances).push(WideCompliance::new(members.clone(), network));
            }
            for (lane, node) in members.enumerate() {
                task.set_node((group, lane), node, &nodes, network);
            }
        }
        task
    }

    fn set_node(
        &mut self,
        (group, lane): (usize, usize),
        node: usize,
        nodes: &Range<usize>,
        network: &Network,
    ) {
        let number = |node: usize| match nodes.contains(&node) {
            true => node - nodes.start,
            false => {
                nodes.len()
                    + self
                        .ghosts
                        .partition_point(|&ghost| (ghost as usize) < node)
            }
        };
        let group = &mut self.groups[group];
        group.nodes[lane] = number(node) as u32;
        let springs = &mut self.springs[group.springs.clone()];
        for (wide, link) in springs.iter_mut().zip(network.links_of(node)) {
            let (spring, side) = network.spring(link);
            wide.others[lane] = number(link.other as usize) as u32;
            wide.own_arm.set(lane, spring.arms[side]);
            wide.other_arm.set(lane, spring.arms[1 - side]);
            set_symmetric(&mut wide.translational, lane, spring.translational);
            set_symmetric(&mut wide.rotational, lane, spring.rotational);
        }
    }

    /// The force and moment of a group's springs on its nodes.
    #[inline(always)]
    fn spring_loads<S: Simd>(
        &self,
        group: &Group,
        [shift, turn]: [Wide3<S>; 2],
        rows: &[Lanes],
    ) -> [Wide3<S>; 2] {
        let simd = shift.x.simd;
        let [mut force, mut moment] = [Wide3::splat(simd, Vec3A::ZERO); 2];
        for spring in &self.springs[group.springs.clone()] {
            let [other_shift, other_turn] = Columns::gather(simd, rows, &spring.others).vectors();
            let arm = spring.own_arm.load(simd);
            // Like is taken from like, so that a motion which the two share cancels exactly.
            let swing = other_turn.cross(spring.other_arm.load(simd)) - turn.cross(arm);
            let pull = Wide3::symmetric_times(&spring.translational, (other_shift - shift) + swing);
            force += pull;
            moment +=
                Wide3::symmetric_times(&spring.rotational, other_turn - turn) + arm.cross(pull);
        }
        [force, moment]
    }
}

impl Group {
    #[inline(always)]
    fn scatter<S: Simd>(&self, [linear, angular]: [Wide3<S>; 2], rows: &mut [Lanes]) {
        for (node, row) in self
            .nodes
            .iter()
            .zip(Columns::of_vectors(linear, angular).rows())
        {
            rows[*node as usize].store(row);
        }
    }
}

impl WideCompliance {
    fn new(nodes: impl Iterator<Item = usize>, network: &Network) -> Self {
        let mut wide = Self::default();
        for (lane, node) in nodes.enumerate() {
            let links = network.links_of(node).iter();
            let own = Compliance::new(links.map(|link| network.spring(link)));
            set_symmetric(&mut wide.translational, lane, own.translational);
            set_symmetric(&mut wide.rotational, lane, own.rotational);
            for (axis, column) in wide.coupling.iter_mut().enumerate() {
                column.set(lane, own.coupling.col(axis));
            }
        }
        wide
    }

    /// The translation and rotation under a load, with the neighbours held.
    #[inline(always)]
    fn times<S: Simd>(&self, force: Wide3<S>, moment: Wide3<S>) -> [Wide3<S>; 2] {
        let simd = force.x.simd;
        let [x, y, z] = &self.coupling;
        let (x, y, z) = (x.load(simd), y.load(simd), z.load(simd));
        let moment = moment + Wide3::new(x.dot(force), y.dot(force), z.dot(force));
        let turn = Wide3::symmetric_times(&self.rotational, moment);
        let shift = Wide3::symmetric_times(&self.translational, force);
        [
            x.mul_add(turn.x, y.mul_add(turn.y, z.mul_add(turn.z, shift))),
            turn,
        ]
    }
}
