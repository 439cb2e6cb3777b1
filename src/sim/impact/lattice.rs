//! Follows one impact through a spring lattice, in explicit time steps of some microseconds.
//!
//! This is a rigid-body-spring model (Kawai 1978). A struck cluster becomes one node per piece,
//! joined by its bonds, and any other body a single node. Only velocities change: the geometry
//! stays as it is at the start of the step. A piece's bonds join in when the wave reaches it, so a
//! chip off a tower costs no more than one off a vase.

use std::collections::HashMap;

use glam::{DMat3, DVec3, Vec3A};
use rayon::prelude::*;

use super::{
    ImpactContext,
    islands::Island,
    links::{Crack, Link, LinkState, Node, NodeContact, NodePair, PairImpulse},
    parameters::{self, breaking_speed},
};
use crate::{
    base::math::{MassProperties, Motion},
    model::{BodyId, BondId, PieceId},
    sim::{backend::Contact, momentum::rotated_tensor, spatial::SpatialVector},
};

/// A solve is over when no load has risen and nothing has pushed for this many time steps.
const QUIET_STEPS: u32 = 24;
const MAX_STEPS: u32 = 2000;
const LINKS_PER_THREAD: usize = 1024;
/// The wave has reached a piece whose speed has changed by this share of its breaking speed.
const WAVE_ARRIVAL_SHARE: f64 = 0.03;
/// A cluster stays one node where the fastest contact is under this share of its breaking speed.
const RIGID_SPEED_SHARE: f64 = 0.02;
/// A cluster can go on cracking from its own ringing for this many seconds after its first crack.
const RINGING_TIME: f32 = 0.01;
/// The longest time that a solve covers, in steps of the simulation.
const MAX_DURATION_STEPS: f32 = 8.0;
const WORLD: u32 = 0;

#[derive(Default)]
pub struct Outcome {
    /// The work done, in time steps of single links.
    pub work: usize,
    pub breaks: Vec<BondBreak>,
    pub crushed: Vec<PieceId>,
    pub node_impulses: Vec<NodeImpulse>,
    /// Pieces of different bodies, and the impulse between them.
    pub contact_impulses: Vec<([PieceId; 2], f32)>,
}

pub struct BondBreak {
    pub bond: BondId,
    /// Seconds since the start of the step.
    pub time: f32,
    pub velocity: Vec3A,
}

/// The impulse that a node received. It belongs to whatever cluster `piece` ends up in.
pub struct NodeImpulse {
    pub piece: PieceId,
    /// Where the node's centre lay at frame 0.
    pub rest_centre: DVec3,
    pub linear: DVec3,
    pub angular: DVec3,
}

/// What a node stands for.
struct NodeSource {
    piece: PieceId,
    mass: MassProperties,
    motion: Motion,
    /// Whether the piece's bonds have joined the solve.
    linked: bool,
}

/// A node that waits for the wave.
struct DormantNode {
    node: u32,
    initial_velocity: SpatialVector,
    size: f32,
    threshold: f32,
}

struct Lattice<'a> {
    context: &'a ImpactContext<'a>,
    island: &'a Island,
    /// The clusters that get a node per piece, sorted.
    deformable: Vec<BodyId>,
    step: f32,
    time: f32,
    nodes: Vec<Node>,
    /// The source of each node after `WORLD`.
    sources: Vec<NodeSource>,
    node_of: HashMap<PieceId, u32>,
    dormant: Vec<DormantNode>,
    links: Vec<Link>,
    /// Each link's result in the present time step.
    effects: Vec<(LinkState, PairImpulse)>,
    cracks: Vec<Crack>,
    contacts: Vec<NodeContact>,
    /// A contact that takes less speed than this in a time step is not pushing.
    quiet_speed: f32,
    breaks: Vec<BondBreak>,
    crushed: Vec<PieceId>,
}

pub fn solve(context: &ImpactContext, island: &Island, max_work: usize) -> Outcome {
    Lattice::new(context, island).map_or_else(Outcome::default, |mut lattice| {
        let work = lattice.run(max_work);
        lattice.outcome(work)
    })
}

impl<'a> Lattice<'a> {
    /// Returns `None` where nothing can break.
    fn new(context: &'a ImpactContext, island: &'a Island) -> Option<Self> {
        let (model, clusters) = (context.model, context.clusters);
        let fastest =
            (island.contacts.iter().map(|contact| contact.closing_speed)).fold(0.0, f64::max);
        let struck: Vec<PieceId> = (island.contacts.iter().flat_map(Contact::pieces))
            .filter(|&piece| clusters.get(clusters.id_of(piece)).breakable)
            .filter(|&piece| fastest > RIGID_SPEED_SHARE * breaking_speed(model, clusters, piece))
            .collect();
        let time_step = |&piece: &PieceId| context.parameters.time_step(model.pieces[piece].object);
        let weakest = struck
            .iter()
            .map(|&piece| breaking_speed(model, clusters, piece));
        let mut deformable: Vec<BodyId> =
            struck.iter().map(|&piece| clusters.id_of(piece)).collect();
        deformable.sort_unstable();
        deformable.dedup();
        let mut lattice = Self {
            context,
            island,
            deformable,
            step: (struck.iter().map(time_step).reduce(f32::min)?).min(context.step as f32 / 8.0),
            time: 0.0,
            nodes: vec![Node::IMMOVABLE],
            sources: Vec::new(),
            node_of: HashMap::new(),
            dormant: Vec::new(),
            links: Vec::new(),
            effects: Vec::new(),
            cracks: Vec::new(),
            contacts: Vec::new(),
            quiet_speed: (WAVE_ARRIVAL_SHARE * weakest.reduce(f64::min)?) as f32,
            breaks: Vec::new(),
            crushed: Vec::new(),
        };
        island
            .contacts
            .iter()
            .for_each(|contact| lattice.add_contact(contact));
        Some(lattice)
    }

    /// Returns the work that it took.
    fn run(&mut self, max_work: usize) -> usize {
        let (mut quiet, mut work) = (QUIET_STEPS, 0);
        for _ in 0..MAX_STEPS {
            if work > max_work
                || self.is_outdated()
                || (quiet >= QUIET_STEPS && !self.skip_to_next_contact())
            {
                break;
            }
            let pushing = self.solve_contacts();
            self.link_reached_pieces();
            let straining = self.solve_bonds() && !self.has_rung_out();
            self.nodes.iter_mut().for_each(Node::apply_accumulated);
            self.time += self.step;
            quiet = if pushing || straining {
                0
            } else {
                quiet % QUIET_STEPS + 1
            };
            work += self.links.len() + self.cracks.len() + self.contacts.len();
        }
        work
    }

    /// The geometry stands still in a solve, so it holds for only a few steps, and for one
    /// once something has been crushed out of the way.
    fn is_outdated(&self) -> bool {
        let step = self.context.step as f32;
        match self.breaks.first().filter(|_| !self.crushed.is_empty()) {
            Some(first) => self.time > first.time + step,
            None => self.time > MAX_DURATION_STEPS * step,
        }
    }

    /// Real masonry soon damps its own ringing once it has cracked. An undamped wall would go on
    /// to crack all along its foot.
    fn has_rung_out(&self) -> bool {
        (self.breaks.first()).is_some_and(|first| self.time > first.time + RINGING_TIME)
    }

    /// Returns whether a contact is still to close within the step.
    fn skip_to_next_contact(&mut self) -> bool {
        let wait = |contact: &NodeContact| {
            let speed = contact.closing_speed(&self.nodes);
            (speed > self.context.impact_speed as f32).then(|| contact.gap / speed)
        };
        let soonest = self.contacts.iter().filter_map(wait).reduce(f32::min);
        let Some(wait) = soonest.filter(|wait| self.time + wait < self.context.step as f32) else {
            return false;
        };
        for contact in &mut self.contacts {
            contact.gap = (contact.gap - contact.closing_speed(&self.nodes) * wait).max(0.0);
        }
        self.time += wait;
        true
    }

    fn solve_contacts(&mut self) -> bool {
        // A contact that is still open belongs to a later step, with fresher geometry.
        if self.time > self.context.step as f32 {
            self.contacts
                .retain(|contact| contact.impulse > 0.0 || contact.gap == 0.0);
        }
        let mut pushing = false;
        for contact in &mut self.contacts {
            pushing |= contact.solve(&mut self.nodes, self.step) > self.quiet_speed;
        }
        pushing
    }

    fn solve_bonds(&mut self) -> bool {
        let (nodes, step) = (&mut self.nodes[..], self.step);
        self.cracks.retain_mut(|crack| crack.advance(nodes, step));
        let links = self.links.par_iter_mut().with_min_len(LINKS_PER_THREAD);
        (links.map(|link| link.advance(nodes, step))).collect_into_vec(&mut self.effects);
        let (mut index, mut straining) = (0, false);
        while let Some(&(state, pull)) = self.effects.get(index) {
            straining |= state != LinkState::Steady;
            if state == LinkState::Broken {
                let link = &self.links[index];
                let [first, second] = link.ends.velocities(nodes);
                self.breaks.push(BondBreak {
                    bond: link.bond,
                    time: self.time,
                    velocity: first.linear.midpoint(second.linear),
                });
                if link.is_crushed() {
                    self.crushed
                        .extend(link.law.crushed_piece(self.context.model, link.bond));
                }
                self.cracks.push(self.links.swap_remove(index).cracked());
                self.effects.swap_remove(index);
            } else {
                pull.add_to(nodes);
                index += 1;
            }
        }
        straining
    }

    fn link_reached_pieces(&mut self) {
        let is_reached = |dormant: &mut DormantNode| {
            let now = self.nodes[dormant.node as usize].velocity;
            let rotational = now.angular.distance(dormant.initial_velocity.angular) * dormant.size;
            now.linear.distance(dormant.initial_velocity.linear) + rotational > dormant.threshold
        };
        let reached: Vec<DormantNode> = self.dormant.extract_if(.., is_reached).collect();
        for dormant in reached {
            self.link(dormant.node);
        }
    }

    fn link(&mut self, node: u32) {
        let ImpactContext {
            model,
            clusters,
            parameters,
            ..
        } = *self.context;
        let source = &mut self.sources[node as usize - 1];
        source.linked = true;
        let (piece, body) = (source.piece, clusters.id_of(source.piece));
        let motion = self.island.motion(body);
        for &(id, across) in clusters.graph.around(piece) {
            // A crack between two clusters is a contact, which the back end reports.
            if across.is_some_and(|other| clusters.id_of(other) != body) {
                continue;
            }
            let other = self.node(across);
            if self.source(other).is_some_and(|source| source.linked) {
                continue;
            }
            let bond = &model.bonds[id];
            let nodes = if bond.piece == piece {
                [node, other]
            } else {
                [other, node]
            };
            let centre = motion.of_part(bond.centre - clusters.get(body).mass.centre);
            let share = (nodes.iter().filter_map(|&node| self.source(node)))
                .map(|source| parameters.stable_share(source.piece, self.step))
                .fold(1.0, f32::min);
            let law = parameters::law(model, id, clusters.bond_material(id), motion.rotation);
            let link = Link::new(self.ends(nodes, centre.position), id, law, share);
            match clusters.is_intact(id) {
                true => self.links.push(link),
                false => self.cracks.push(link.cracked()),
            }
        }
    }

    fn add_contact(&mut self, contact: &Contact) {
        let model = self.context.model;
        let nodes = [self.node(Some(contact.piece)), self.node(contact.other)];
        // Friction across a gap acts on the surface of the lighter side, which it rotates the most.
        let [first, second] = nodes.map(|node| self.nodes[node as usize].inverse_mass);
        let offset = if second > first { contact.gap } else { 0.0 };
        let ends = self.ends(nodes, contact.point + contact.normal * offset);
        let friction = |piece: Option<PieceId>| {
            let material = piece.map(|id| model.pieces[id].material);
            model.materials[material.or(model.ground).unwrap_or(0) as usize].friction
        };
        let friction = 0.5 * (friction(Some(contact.piece)) + friction(contact.other));
        let (normal, gap) = (contact.normal.as_vec3a(), contact.gap as f32);
        (self.contacts).push(NodeContact::new(
            ends,
            &self.nodes,
            normal,
            gap,
            friction as f32,
        ));
    }

    /// The node that holds a piece or the ground, made if need be.
    fn node(&mut self, piece: Option<PieceId>) -> u32 {
        let ImpactContext {
            model, clusters, ..
        } = *self.context;
        let Some(piece) = piece
            .filter(|&piece| !clusters.is_pinned(piece) || clusters.of_piece(piece).is_kinematic())
        else {
            return WORLD;
        };
        let body = clusters.id_of(piece);
        let (cluster, deformable) = (
            clusters.get(body),
            self.deformable.binary_search(&body).is_ok(),
        );
        let (piece, mass) = match (deformable, cluster.is_static()) {
            (true, _) => (piece, &model.pieces[piece].mass),
            (false, false) => (cluster.pieces[0], &cluster.mass),
            (false, true) => return WORLD,
        };
        if let Some(&node) = self.node_of.get(&piece) {
            return node;
        }
        let motion = (self.island.motion(body)).of_part(mass.centre - cluster.mass.centre);
        let node = self.add_node(piece, mass, motion);
        if cluster.is_kinematic() && (!deformable || clusters.is_pinned(piece)) {
            let node = &mut self.nodes[node as usize];
            *node = Node {
                velocity: node.velocity,
                ..Node::IMMOVABLE
            };
        }
        self.dormant.extend(deformable.then(|| DormantNode {
            node,
            initial_velocity: self.nodes[node as usize].velocity,
            size: model.size_of(piece) as f32,
            threshold: (WAVE_ARRIVAL_SHARE * breaking_speed(model, clusters, piece)) as f32,
        }));
        node
    }

    fn add_node(&mut self, piece: PieceId, mass: &MassProperties, motion: Motion) -> u32 {
        let inverse_inertia: DMat3 = rotated_tensor(mass.inertia, motion.rotation).inverse();
        self.nodes.push(Node {
            velocity: SpatialVector {
                linear: motion.velocity.as_vec3a(),
                angular: motion.angular_velocity.as_vec3a(),
            },
            impulse: SpatialVector::default(),
            inverse_inertia: inverse_inertia.as_mat3().into(),
            inverse_mass: mass.mass.recip() as f32,
        });
        self.sources.push(NodeSource {
            piece,
            mass: *mass,
            motion,
            linked: false,
        });
        self.node_of.insert(piece, self.sources.len() as u32);
        self.sources.len() as u32
    }

    fn source(&self, node: u32) -> Option<&NodeSource> {
        node.checked_sub(1)
            .map(|index| &self.sources[index as usize])
    }

    fn ends(&self, nodes: [u32; 2], point: DVec3) -> NodePair {
        let arm = |source: &NodeSource| (point - source.motion.position).as_vec3a();
        NodePair {
            nodes,
            arms: nodes.map(|node| self.source(node).map_or(Vec3A::ZERO, arm)),
        }
    }

    fn outcome(self, work: usize) -> Outcome {
        let impulse = |(source, node): (&NodeSource, &Node)| {
            let NodeSource { mass, motion, .. } = source;
            let gained = |now: Vec3A, first: DVec3| (now - first.as_vec3a()).as_dvec3();
            NodeImpulse {
                piece: source.piece,
                rest_centre: mass.centre,
                linear: mass.mass * gained(node.velocity.linear, motion.velocity),
                angular: rotated_tensor(mass.inertia, motion.rotation)
                    * gained(node.velocity.angular, motion.angular_velocity),
            }
        };
        let pressed = |contact: &NodeContact| {
            let [a, b] = contact.ends.nodes.map(|node| self.source(node));
            Some(([a?.piece, b?.piece], contact.impulse))
        };
        Outcome {
            work,
            contact_impulses: self.contacts.iter().filter_map(pressed).collect(),
            node_impulses: self
                .sources
                .iter()
                .zip(&self.nodes[1..])
                .map(impulse)
                .collect(),
            breaks: self.breaks,
            crushed: self.crushed,
        }
    }
}
