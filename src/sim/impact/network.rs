//! Rigid nodes joined by links, and one explicit time step of them (central differences).
//!
//! Each task adds up its links' impulses in slots of its own, and each node gathers its slots in a fixed
//! order. The tasks do not depend on the number of threads, and so neither does any sum.

use glam::Vec3A;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{
    domains::{Domains, by_domain},
    links::{Activity, Link, LinkBatch, LinkSource, set_bits, sweep},
    nodes::{InverseMass, Nodes, Slot},
};
use crate::sim::{
    cpu::lanes::{LANES, Lanes},
    rules::breaking::{BOND_VISCOSITY, CONTACT_VISCOSITY},
    spatial::SpatialVector,
};

/// A task is large enough to hold most domains whole.
const BATCHES_PER_TASK: usize = 448;
/// Fewer new batches are not worth a thread.
const MAX_SERIAL_BATCHES: usize = 32;

/// The node of the ground, and of all else that is static and cannot break.
pub const WORLD: u32 = 0;

/// A link's batch times `LANES`, plus its lane. Each task has `BATCHES_PER_TASK` numbers for its batches.
#[derive(Clone, Copy)]
pub struct LinkId(pub u32);

/// Each kind has batches of its own, since one costly lane slows all eight.
#[derive(Clone, Copy, PartialEq)]
pub enum LinkKind {
    Bond,
    Crack,
    Contact,
    /// A contact that is not expected to close.
    Gap,
}

pub struct Network {
    pub nodes: Nodes,
    pub domains: Domains,
    /// Each node's slots.
    slots: Vec<SmallVec<[Slot; 2]>>,
    pub links: Links,
    /// Each task's sums of impulses. Slot 0 takes those on immovable nodes.
    sums: Vec<Vec<Lanes>>,
    /// Where each domain's next links go.
    vacancies: Vec<Vacancies>,
    /// The time step that stiffnesses and viscosities are chosen for.
    pub stable_step: f32,
}

#[derive(Default)]
pub struct Links {
    tasks: Vec<Task>,
    /// The batches that have unset links.
    unset_batches: Vec<usize>,
}

struct Task {
    domain: usize,
    batches: Vec<LinkBatch>,
}

#[derive(Clone, Copy, Default)]
struct Vacancies {
    task: Option<usize>,
    /// The next id for each `LinkKind`. A multiple of `LANES` calls for a new batch.
    next_ids: [u32; 4],
}

impl LinkId {
    pub fn new(batch: usize, lane: usize) -> Self {
        Self((batch * LANES + lane) as u32)
    }

    pub fn batch_and_lane(self) -> (usize, usize) {
        (self.0 as usize / LANES, self.0 as usize % LANES)
    }
}

impl Links {
    /// Works out the links that have been added. `link_of` makes one from its source and its nodes.
    pub fn set_new(&mut self, link_of: impl Fn(LinkSource, [u32; 2]) -> Link + Sync) {
        let set = |batch: &mut LinkBatch| {
            for lane in set_bits(std::mem::take(&mut batch.unset)) {
                let nodes = batch.nodes.map(|nodes| nodes[lane]);
                batch.set(lane, &link_of(batch.source(lane), nodes));
            }
        };
        if self.unset_batches.len() <= MAX_SERIAL_BATCHES {
            while let Some(batch) = self.unset_batches.pop() {
                set(self.batch_mut(batch));
            }
        } else {
            self.unset_batches.clear();
            let tasks = self.tasks.iter_mut().map(|task| (task.domain, task));
            by_domain(tasks, |task| task.batches.iter_mut().for_each(set)).for_each(drop);
        }
    }

    pub fn batches(&self) -> impl Iterator<Item = &LinkBatch> {
        self.tasks.iter().flat_map(|task| &task.batches)
    }

    /// What `describe` makes of each link, from its batch and lane.
    pub fn describe<T: Send>(
        &self,
        describe: impl Fn(&LinkBatch, usize) -> Option<T> + Sync,
    ) -> Vec<T> {
        let of_task = |task: &Task| {
            let mut described = Vec::new();
            for batch in &task.batches {
                described.extend(set_bits(batch.used).filter_map(|lane| describe(batch, lane)));
            }
            described
        };
        match &self.tasks[..] {
            [only] => of_task(only),
            tasks => tasks.par_iter().flat_map_iter(of_task).collect(),
        }
    }

    fn batch_mut(&mut self, batch: usize) -> &mut LinkBatch {
        &mut self.tasks[batch / BATCHES_PER_TASK].batches[batch % BATCHES_PER_TASK]
    }
}

impl Network {
    pub fn new(domains: Domains, stable_step: f32) -> Self {
        let mut network = Self {
            nodes: Nodes::new(domains.count()),
            vacancies: vec![Vacancies::default(); domains.count()],
            domains,
            slots: Vec::new(),
            links: Links::default(),
            sums: Vec::new(),
            stable_step,
        };
        network.add_node(InverseMass::IMMOVABLE, SpatialVector::ZERO);
        network
    }

    pub fn add_node(&mut self, inverse_mass: InverseMass, velocity: SpatialVector) -> u32 {
        let domain = self.domains.at(inverse_mass.centre);
        let node = self.nodes.add(domain, inverse_mass, velocity);
        self.slots
            .resize_with(self.nodes.rows().len(), SmallVec::new);
        node
    }

    /// Gives a link its lane, which `Links::set_new` must fill before the next time step.
    pub fn add_link(
        &mut self,
        source: LinkSource,
        nodes: [u32; 2],
        domain: usize,
        kind: LinkKind,
    ) -> LinkId {
        let mut id = LinkId(self.vacancies[domain].next_ids[kind as usize]);
        let is_contact = matches!(kind, LinkKind::Contact | LinkKind::Gap);
        if id.batch_and_lane().1 == 0 {
            id = LinkId::new(self.add_batch(domain, is_contact), 0);
        }
        self.vacancies[domain].next_ids[kind as usize] = id.0 + 1;
        let (batch, lane) = self.link_mut(id);
        let is_listed = batch.unset != 0;
        batch.occupy(lane, source, kind != LinkKind::Bond);
        if !is_listed {
            self.links.unset_batches.push(id.batch_and_lane().0);
        }
        for (end, node) in nodes.into_iter().enumerate() {
            self.attach(id, end, node);
        }
        id
    }

    fn add_batch(&mut self, domain: usize, is_for_contacts: bool) -> usize {
        let (open, tasks) = (&mut self.vacancies[domain].task, &mut self.links.tasks);
        open.take_if(|task| tasks[*task].batches.len() == BATCHES_PER_TASK);
        let task = *open.get_or_insert_with(|| {
            // Most lattices are tiny, but a divided one fills its tasks.
            let batches =
                Vec::with_capacity(BATCHES_PER_TASK * usize::from(self.domains.count() > 1));
            tasks.push(Task { domain, batches });
            self.sums.push(vec![Lanes::ZERO]);
            tasks.len() - 1
        });
        let viscosity = match is_for_contacts {
            true => CONTACT_VISCOSITY,
            false => BOND_VISCOSITY,
        };
        let batches = &mut tasks[task].batches;
        batches.push(LinkBatch::new(viscosity * self.stable_step));
        task * BATCHES_PER_TASK + batches.len() - 1
    }

    /// Puts one end of a link on a node.
    pub fn attach(&mut self, id: LinkId, end: usize, node: u32) {
        let slot = self.slot(node, id.batch_and_lane().0 / BATCHES_PER_TASK);
        let (batch, lane) = self.link_mut(id);
        (batch.nodes[end][lane], batch.slots[end][lane]) = (node, slot);
    }

    /// Finds or makes a node's slot in a task.
    fn slot(&mut self, node: u32, task: usize) -> u16 {
        let (slots, sums) = (&mut self.slots[node as usize], &mut self.sums[task]);
        if let Some(slot) = slots.iter().rfind(|slot| slot.task == task as u32) {
            return slot.index;
        }
        if self.nodes.is_immovable(node) {
            return 0;
        }
        let (task, index) = (task as u32, sums.len() as u16);
        sums.push(Lanes::ZERO);
        slots.push(Slot { task, index });
        self.nodes.add_slot(node, Slot { task, index });
        index
    }

    pub fn link(&self, id: LinkId) -> (&LinkBatch, usize) {
        let (batch, lane) = id.batch_and_lane();
        let task = &self.links.tasks[batch / BATCHES_PER_TASK];
        (&task.batches[batch % BATCHES_PER_TASK], lane)
    }

    pub fn source(&self, id: LinkId) -> LinkSource {
        let (batch, lane) = self.link(id);
        batch.source(lane)
    }

    pub fn ends(&self, id: LinkId) -> [u32; 2] {
        let (batch, lane) = self.link(id);
        batch.nodes.map(|nodes| nodes[lane])
    }

    pub fn end_velocities(&self, id: LinkId) -> [Vec3A; 2] {
        let (batch, lane) = self.link(id);
        batch.end_velocities(lane, self.nodes.rows())
    }

    pub fn is_cracked(&self, id: LinkId) -> bool {
        let (batch, lane) = self.link(id);
        batch.cracked >> lane & 1 != 0
    }

    pub fn link_mut(&mut self, id: LinkId) -> (&mut LinkBatch, usize) {
        let (batch, lane) = id.batch_and_lane();
        (self.links.batch_mut(batch), lane)
    }

    /// Unless the caller `needs_activity`, none is searched for and `Activity::is_active` is true.
    pub fn advance(&mut self, seconds: f32, needs_activity: bool) -> Activity {
        let rows = self.nodes.rows();
        let of_task = |(index, (task, sums)): &mut (usize, (&mut Task, &mut Vec<Lanes>))| {
            let batches = (*index * BATCHES_PER_TASK, &mut task.batches[..]);
            sweep(batches, (rows, sums), seconds, needs_activity)
        };
        let mut tasks = self.links.tasks.iter_mut().zip(&mut self.sums).enumerate();
        let activity = match tasks.len() {
            0 | 1 => tasks.next().as_mut().map(of_task),
            _ => by_domain(tasks.map(|entry| (entry.1.0.domain, entry)), of_task)
                .reduce(Activity::merged),
        }
        .unwrap_or_default();
        self.nodes.advance(&self.sums);
        activity
    }

    /// Lets the nodes coast until the next contact closes, or for `max_seconds`. Returns the time.
    pub fn coast(&mut self, max_seconds: f32) -> f32 {
        let rows = self.nodes.rows();
        let times = self.links.batches().map(|batch| batch.time_to_close(rows));
        let seconds = times.fold(max_seconds, f32::min);
        let batches = self
            .links
            .tasks
            .iter_mut()
            .flat_map(|task| &mut task.batches);
        batches.for_each(|batch| batch.coast(rows, seconds));
        seconds
    }
}
