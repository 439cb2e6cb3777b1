//! The rigid nodes of a network, and how its links' impulses change their velocities.

use glam::{Mat3A, Vec3A};

use super::domains::by_domain;
use crate::sim::{
    cpu::lanes::{Columns, LANES, Lanes, Lanes3, Wide3, vectorised},
    rules::FAR,
    spatial::SpatialVector,
};

/// The impulses on so many nodes stay in the first-level cache.
const NODES_PER_TASK: usize = 256;
/// So few tasks are not worth a thread.
const MAX_SERIAL_TASKS: usize = 2;

/// A node's id is its task times `NODES_PER_TASK`, plus its place in that. So ids have gaps.
pub struct Nodes {
    /// Each node's velocity at the origin, and its angular velocity. The two spare fields have the force
    /// that crushes the node, and what each unit of squared closing speed adds to that.
    velocities: Vec<Lanes>,
    tasks: Vec<Task>,
    /// The next id in each domain. A multiple of `NODES_PER_TASK` calls for a new task.
    next_ids: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct InverseMass {
    pub linear: f32,
    pub angular: Mat3A,
    /// The centre of mass, from the origin.
    pub centre: Vec3A,
}

/// A place among the sums of a task of links.
#[derive(Clone, Copy)]
pub struct Slot {
    pub task: u32,
    pub index: u16,
}

#[derive(Default)]
struct Task {
    domain: usize,
    masses: Vec<WideInverseMass>,
    /// The slots of all the task's nodes. A loop for each node would mispredict its end.
    slots: Vec<NodeSlot>,
}

/// A `Slot`, and its node's place in the task.
struct NodeSlot {
    task: u32,
    index: u16,
    node: u16,
}

#[derive(Default)]
struct WideInverseMass {
    linear: Lanes,
    /// The tensor's xx, yy and zz, and then its yz, zx and xy.
    angular: [Lanes3; 2],
    centre: Lanes3,
}

impl InverseMass {
    pub const IMMOVABLE: Self = Self {
        linear: 0.0,
        angular: Mat3A::ZERO,
        centre: Vec3A::ZERO,
    };

    /// The speed along a unit vector that a unit impulse along it gives a point.
    pub fn along(&self, point: Vec3A, direction: Vec3A) -> f32 {
        let lever = (point - self.centre).cross(direction);
        self.linear + lever.dot(self.angular * lever)
    }
}

/// A node's task, and its batch and lane in that.
fn place(node: u32) -> [usize; 3] {
    let node = node as usize;
    [
        node / NODES_PER_TASK,
        node % NODES_PER_TASK / LANES,
        node % LANES,
    ]
}

impl Nodes {
    pub fn new(domains: usize) -> Self {
        Self {
            velocities: Vec::new(),
            tasks: Vec::new(),
            next_ids: vec![0; domains],
        }
    }

    pub fn add(
        &mut self,
        domain: usize,
        inverse_mass: InverseMass,
        velocity: SpatialVector,
    ) -> u32 {
        let next = &mut self.next_ids[domain];
        if (*next as usize).is_multiple_of(NODES_PER_TASK) {
            *next = (self.tasks.len() * NODES_PER_TASK) as u32;
            self.tasks.push(Task {
                domain,
                ..Task::default()
            });
        }
        let node = std::mem::replace(next, *next + 1);
        if let [task, _, 0] = place(node) {
            let rows = self.velocities.len().max(node as usize + LANES);
            self.velocities.resize(rows, Lanes::ZERO);
            self.tasks[task].masses.push(WideInverseMass::default());
        }
        let [linear, angular] = [velocity.linear.extend(FAR), velocity.angular.extend(0.0)];
        self.velocities[node as usize] = Lanes::of_halves(linear, angular);
        self.set_inverse_mass(node, inverse_mass);
        node
    }

    pub fn domain_of(&self, node: u32) -> usize {
        self.tasks[node as usize / NODES_PER_TASK].domain
    }

    pub fn rows(&self) -> &[Lanes] {
        &self.velocities
    }

    pub fn velocity(&self, node: u32) -> SpatialVector {
        let [linear, angular] = self.velocities[node as usize].vectors();
        SpatialVector::new(linear, angular)
    }

    pub fn add_velocity(&mut self, node: u32, change: SpatialVector) {
        self.velocities[node as usize] += Lanes::of_vectors(change.linear, change.angular);
    }

    pub fn crushing_force(&self, node: u32) -> f32 {
        self.velocities[node as usize].0[3]
    }

    pub fn set_crushing_force(&mut self, node: u32, force: f32, per_squared_speed: f32) {
        let row = &mut self.velocities[node as usize].0;
        (row[3], row[7]) = (force.min(FAR), per_squared_speed);
    }

    pub fn is_immovable(&self, node: u32) -> bool {
        let [task, batch, lane] = place(node);
        self.tasks[task].masses[batch].linear.0[lane] == 0.0
    }

    pub fn set_inverse_mass(&mut self, node: u32, inverse_mass: InverseMass) {
        let [task, batch, lane] = place(node);
        let wide = &mut self.tasks[task].masses[batch];
        let [x, y, z] = [0, 1, 2].map(|axis| inverse_mass.angular.col(axis));
        wide.linear.0[lane] = inverse_mass.linear;
        wide.angular[0].set(lane, Vec3A::new(x.x, y.y, z.z));
        wide.angular[1].set(lane, Vec3A::new(y.z, z.x, x.y));
        wide.centre.set(lane, inverse_mass.centre);
    }

    pub fn add_slot(&mut self, node: u32, Slot { task, index }: Slot) {
        let own = &mut self.tasks[node as usize / NODES_PER_TASK];
        let node = (node as usize % NODES_PER_TASK) as u16;
        own.slots.push(NodeSlot { task, index, node });
    }

    /// Gives each node the impulses in its slots of `sums`.
    pub fn advance(&mut self, sums: &[Vec<Lanes>]) {
        let is_small = self.tasks.len() <= MAX_SERIAL_TASKS;
        let tasks = (self.tasks.iter()).zip(self.velocities.chunks_mut(NODES_PER_TASK));
        if is_small {
            tasks.for_each(|(task, velocities)| task.advance(velocities, sums));
        } else {
            let tasks = tasks.map(|entry| (entry.0.domain, entry));
            by_domain(tasks, |(task, velocities)| task.advance(velocities, sums)).for_each(drop);
        }
    }
}

impl Task {
    fn advance(&self, velocities: &mut [Lanes], sums: &[Vec<Lanes>]) {
        vectorised!(simd => {
            let mut impulses = [Lanes::ZERO; NODES_PER_TASK];
            for slot in &self.slots {
                let (sum, own) = (&sums[slot.task as usize], &mut impulses[usize::from(slot.node)]);
                own.store(own.load(simd) + sum[usize::from(slot.index)].load(simd));
            }
            let rows = (impulses.as_chunks().0.iter()).zip(velocities.as_chunks_mut::<LANES>().0);
            for (inverse, (impulses, velocities)) in self.masses.iter().zip(rows) {
                let [impulse, moment] = Columns::load(simd, impulses).vectors();
                let centre = inverse.centre.load(simd);
                let spin = Wide3::symmetric_times(&inverse.angular, moment - centre.cross(impulse));
                let at_origin = impulse.mul_add(inverse.linear.load(simd), centre.cross(spin));
                for (velocity, change) in velocities.iter_mut().zip(Columns::of_vectors(at_origin, spin).rows()) {
                    velocity.store(velocity.load(simd) + change);
                }
            }
        });
    }
}
