//! Follows one impact through the bonds, in time steps of some microseconds.
//!
//! Struck clusters become a node a piece, joined by their bonds, and other bodies single nodes.
//! Only velocities change: the geometry stays as it is at the start of the step. A piece's bonds
//! join in when the wave reaches it, so a chip off a tower costs no more than one off a vase.

use std::collections::HashMap;

use glam::{DMat3, DVec3, Vec3A};
use rayon::prelude::*;

use super::{
    Setting,
    islands::Group,
    links::{Crack, Ends, Link, Node, Pull, Strain, Touch},
    parameters::{self, breaking_speed},
};
use crate::{
    base::math::{MassProperties, Motion},
    model::{BondId, PieceId},
    sim::{
        backend::{BodyId, Contact},
        momentum::turned,
        spatial::SpatialVector,
    },
};

/// A solve is over when no load has risen and nothing has pushed for this many time steps.
const PATIENCE: u32 = 24;
const MAX_STEPS: u32 = 2000;
const LINKS_A_THREAD: usize = 1024;
/// The wave has reached a piece whose speed has changed by this share of its breaking speed.
const STIRRED: f64 = 0.03;
/// A cluster stays one node where the fastest contact is under this share of its breaking speed.
const HARMLESS: f64 = 0.02;
/// For how many seconds after its first crack a cluster can go on cracking from its own ringing.
const RINGING: f32 = 0.01;
/// In steps of the simulation.
const LONGEST: f32 = 8.0;
const WORLD: u32 = 0;

#[derive(Default)]
pub struct Outcome {
    /// In time steps of single links.
    pub work: usize,
    pub breaks: Vec<Parting>,
    pub crushed: Vec<PieceId>,
    pub kicks: Vec<Kick>,
    /// Pieces of different bodies, and the impulse between them.
    pub pressed: Vec<([PieceId; 2], f32)>,
}

pub struct Parting {
    pub bond: BondId,
    /// Since the start of the step.
    pub time: f32,
    pub velocity: Vec3A,
}

/// The impulse that a node received. It belongs to whatever cluster `piece` ends up in.
pub struct Kick {
    pub piece: PieceId,
    /// Where the node's centre lay at frame 0.
    pub rest_centre: DVec3,
    pub linear: DVec3,
    pub angular: DVec3,
}

/// What a node stands for.
struct Source {
    piece: PieceId,
    mass: MassProperties,
    motion: Motion,
    /// Whether its bonds have joined the solve.
    linked: bool,
}

/// A node that waits for the wave.
struct Sleeper {
    node: u32,
    first: SpatialVector,
    size: f32,
    threshold: f32,
}

struct Lattice<'a> {
    setting: &'a Setting<'a>,
    group: &'a Group,
    /// Sorted.
    deformable: Vec<BodyId>,
    step: f32,
    time: f32,
    nodes: Vec<Node>,
    /// For each node after `WORLD`.
    sources: Vec<Source>,
    node_of: HashMap<PieceId, u32>,
    sleepers: Vec<Sleeper>,
    links: Vec<Link>,
    /// Of each link in the present time step.
    effects: Vec<(Strain, Pull)>,
    cracks: Vec<Crack>,
    touches: Vec<Touch>,
    /// A contact that takes less speed than this in a time step is not pushing.
    gentle: f32,
    breaks: Vec<Parting>,
    crushed: Vec<PieceId>,
}

pub fn solve(setting: &Setting, group: &Group, most_work: usize) -> Outcome {
    Lattice::new(setting, group).map_or_else(Outcome::default, |mut lattice| {
        let work = lattice.run(most_work);
        lattice.outcome(work)
    })
}

impl<'a> Lattice<'a> {
    /// `None` where nothing can break.
    fn new(setting: &'a Setting, group: &'a Group) -> Option<Self> {
        let (model, clusters) = (setting.model, setting.clusters);
        let fastest =
            (group.contacts.iter().map(|contact| contact.closing_speed)).fold(0.0, f64::max);
        let struck: Vec<PieceId> = (group.contacts.iter().flat_map(Contact::pieces))
            .filter(|&piece| clusters.get(clusters.id_of(piece)).breakable)
            .filter(|&piece| fastest > HARMLESS * breaking_speed(model, clusters, piece))
            .collect();
        let time_step = |&piece: &PieceId| {
            setting
                .tuning
                .time_step(model.pieces[piece as usize].object)
        };
        let weakest = struck
            .iter()
            .map(|&piece| breaking_speed(model, clusters, piece));
        let mut deformable: Vec<BodyId> =
            struck.iter().map(|&piece| clusters.id_of(piece)).collect();
        deformable.sort_unstable();
        deformable.dedup();
        let mut lattice = Self {
            setting,
            group,
            deformable,
            step: (struck.iter().map(time_step).reduce(f32::min)?).min(setting.step as f32 / 8.0),
            time: 0.0,
            nodes: vec![Node::IMMOVABLE],
            sources: Vec::new(),
            node_of: HashMap::new(),
            sleepers: Vec::new(),
            links: Vec::new(),
            effects: Vec::new(),
            cracks: Vec::new(),
            touches: Vec::new(),
            gentle: (STIRRED * weakest.reduce(f64::min)?) as f32,
            breaks: Vec::new(),
            crushed: Vec::new(),
        };
        group
            .contacts
            .iter()
            .for_each(|contact| lattice.add_touch(contact));
        Some(lattice)
    }

    /// Returns the work that it took.
    fn run(&mut self, most_work: usize) -> usize {
        let (mut quiet, mut work) = (PATIENCE, 0);
        for _ in 0..MAX_STEPS {
            if work > most_work
                || self.is_outdated()
                || (quiet >= PATIENCE && !self.skip_to_next_touch())
            {
                break;
            }
            let pushing = self.solve_touches();
            self.link_stirred_pieces();
            let straining = self.solve_bonds() && !self.has_rung_out();
            self.nodes.iter_mut().for_each(Node::take_impulse);
            self.time += self.step;
            quiet = if pushing || straining {
                0
            } else {
                quiet % PATIENCE + 1
            };
            work += self.links.len() + self.cracks.len() + self.touches.len();
        }
        work
    }

    /// The geometry stands still in a solve, so it holds for only a few steps, and for one
    /// once something has been crushed out of the way.
    fn is_outdated(&self) -> bool {
        let step = self.setting.step as f32;
        match self.breaks.first().filter(|_| !self.crushed.is_empty()) {
            Some(first) => self.time > first.time + step,
            None => self.time > LONGEST * step,
        }
    }

    /// Real masonry soon damps its own ringing once it has cracked. An undamped wall would go on
    /// to crack all along its foot.
    fn has_rung_out(&self) -> bool {
        (self.breaks.first()).is_some_and(|first| self.time > first.time + RINGING)
    }

    /// Returns whether a contact is still to close within the step.
    fn skip_to_next_touch(&mut self) -> bool {
        let wait = |touch: &Touch| {
            let speed = touch.closing_speed(&self.nodes);
            (speed > self.setting.impact_speed as f32).then(|| touch.gap / speed)
        };
        let soonest = self.touches.iter().filter_map(wait).reduce(f32::min);
        let Some(wait) = soonest.filter(|wait| self.time + wait < self.setting.step as f32) else {
            return false;
        };
        for touch in &mut self.touches {
            touch.gap = (touch.gap - touch.closing_speed(&self.nodes) * wait).max(0.0);
        }
        self.time += wait;
        true
    }

    fn solve_touches(&mut self) -> bool {
        // A contact that is still open belongs to a later step, with fresher geometry.
        if self.time > self.setting.step as f32 {
            self.touches
                .retain(|touch| touch.impulse > 0.0 || touch.gap == 0.0);
        }
        let mut pushing = false;
        for touch in &mut self.touches {
            pushing |= touch.act(&mut self.nodes, self.step) > self.gentle;
        }
        pushing
    }

    fn solve_bonds(&mut self) -> bool {
        let (nodes, step) = (&mut self.nodes[..], self.step);
        self.cracks.retain_mut(|crack| crack.act(nodes, step));
        let links = self.links.par_iter_mut().with_min_len(LINKS_A_THREAD);
        (links.map(|link| link.act(nodes, step))).collect_into_vec(&mut self.effects);
        let (mut index, mut straining) = (0, false);
        while let Some(&(strain, pull)) = self.effects.get(index) {
            straining |= strain != Strain::Calm;
            if strain == Strain::Parted {
                let link = &self.links[index];
                let [first, second] = link.ends.velocities(nodes);
                self.breaks.push(Parting {
                    bond: link.bond,
                    time: self.time,
                    velocity: first.linear.midpoint(second.linear),
                });
                if link.is_crushed() {
                    self.crushed
                        .extend(link.law.crushes(self.setting.model, link.bond));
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

    fn link_stirred_pieces(&mut self) {
        let is_stirred = |sleeper: &mut Sleeper| {
            let now = self.nodes[sleeper.node as usize].velocity;
            let turning = now.angular.distance(sleeper.first.angular) * sleeper.size;
            now.linear.distance(sleeper.first.linear) + turning > sleeper.threshold
        };
        let stirred: Vec<Sleeper> = self.sleepers.extract_if(.., is_stirred).collect();
        for sleeper in stirred {
            self.link(sleeper.node);
        }
    }

    fn link(&mut self, node: u32) {
        let Setting {
            model,
            clusters,
            tuning,
            ..
        } = *self.setting;
        let source = &mut self.sources[node as usize - 1];
        source.linked = true;
        let (piece, body) = (source.piece, clusters.id_of(source.piece));
        let motion = self.group.motion(body);
        for &(id, across) in clusters.graph.around(piece) {
            // A crack between two clusters is a contact, which the back end reports.
            if across.is_some_and(|other| clusters.id_of(other) != body) {
                continue;
            }
            let other = self.node(across);
            if self.source(other).is_some_and(|source| source.linked) {
                continue;
            }
            let bond = &model.bonds[id as usize];
            let nodes = if bond.piece == piece {
                [node, other]
            } else {
                [other, node]
            };
            let centre = motion.of_part(bond.centre - clusters.get(body).mass.centre);
            let share = (nodes.iter().filter_map(|&node| self.source(node)))
                .map(|source| tuning.stable_share(source.piece, self.step))
                .fold(1.0, f32::min);
            let law = parameters::law(model, id, clusters.mortar(id), motion.rotation);
            let link = Link::new(self.ends(nodes, centre.position), id, law, share);
            match clusters.holds(id) {
                true => self.links.push(link),
                false => self.cracks.push(link.cracked()),
            }
        }
    }

    fn add_touch(&mut self, contact: &Contact) {
        let model = self.setting.model;
        let nodes = [self.node(Some(contact.piece)), self.node(contact.other)];
        // Across a gap, friction acts on the lighter side's surface, which it turns the most.
        let [first, second] = nodes.map(|node| self.nodes[node as usize].inverse_mass);
        let shift = if second > first { contact.gap } else { 0.0 };
        let ends = self.ends(nodes, contact.point + contact.normal * shift);
        let friction = |piece: Option<PieceId>| {
            let material = piece.map(|id| model.pieces[id as usize].material);
            model.materials[material.or(model.ground).unwrap_or(0) as usize].friction
        };
        let friction = 0.5 * (friction(Some(contact.piece)) + friction(contact.other));
        let (normal, gap) = (contact.normal.as_vec3a(), contact.gap as f32);
        (self.touches).push(Touch::new(ends, &self.nodes, normal, gap, friction as f32));
    }

    /// The node that holds a piece or the ground, made if need be.
    fn node(&mut self, piece: Option<PieceId>) -> u32 {
        let Setting {
            model, clusters, ..
        } = *self.setting;
        let Some(piece) = piece
            .filter(|&piece| !clusters.is_pinned(piece) || clusters.of_piece(piece).is_keyed())
        else {
            return WORLD;
        };
        let body = clusters.id_of(piece);
        let (cluster, deformable) = (
            clusters.get(body),
            self.deformable.binary_search(&body).is_ok(),
        );
        let (piece, mass) = match (deformable, cluster.is_still()) {
            (true, _) => (piece, &model.pieces[piece as usize].mass),
            (false, false) => (cluster.pieces[0], &cluster.mass),
            (false, true) => return WORLD,
        };
        if let Some(&node) = self.node_of.get(&piece) {
            return node;
        }
        let motion = (self.group.motion(body)).of_part(mass.centre - cluster.mass.centre);
        let node = self.add_node(piece, mass, motion);
        if cluster.is_keyed() && (!deformable || clusters.is_pinned(piece)) {
            let node = &mut self.nodes[node as usize];
            *node = Node {
                velocity: node.velocity,
                ..Node::IMMOVABLE
            };
        }
        self.sleepers.extend(deformable.then(|| Sleeper {
            node,
            first: self.nodes[node as usize].velocity,
            size: model.size_of(piece) as f32,
            threshold: (STIRRED * breaking_speed(model, clusters, piece)) as f32,
        }));
        node
    }

    fn add_node(&mut self, piece: PieceId, mass: &MassProperties, motion: Motion) -> u32 {
        let inverse_inertia: DMat3 = turned(mass.inertia, motion.rotation).inverse();
        self.nodes.push(Node {
            velocity: SpatialVector {
                linear: motion.velocity.as_vec3a(),
                angular: motion.spin.as_vec3a(),
            },
            impulse: SpatialVector::default(),
            inverse_inertia: inverse_inertia.as_mat3().into(),
            inverse_mass: mass.mass.recip() as f32,
        });
        self.sources.push(Source {
            piece,
            mass: *mass,
            motion,
            linked: false,
        });
        self.node_of.insert(piece, self.sources.len() as u32);
        self.sources.len() as u32
    }

    fn source(&self, node: u32) -> Option<&Source> {
        node.checked_sub(1)
            .map(|index| &self.sources[index as usize])
    }

    fn ends(&self, nodes: [u32; 2], point: DVec3) -> Ends {
        let arm = |source: &Source| (point - source.motion.position).as_vec3a();
        Ends {
            nodes,
            arms: nodes.map(|node| self.source(node).map_or(Vec3A::ZERO, arm)),
        }
    }

    fn outcome(self, work: usize) -> Outcome {
        let kick = |(source, node): (&Source, &Node)| {
            let Source { mass, motion, .. } = source;
            let gained = |now: Vec3A, first: DVec3| (now - first.as_vec3a()).as_dvec3();
            Kick {
                piece: source.piece,
                rest_centre: mass.centre,
                linear: mass.mass * gained(node.velocity.linear, motion.velocity),
                angular: turned(mass.inertia, motion.rotation)
                    * gained(node.velocity.angular, motion.spin),
            }
        };
        let pressed = |touch: &Touch| {
            let [a, b] = touch.ends.nodes.map(|node| self.source(node));
            Some(([a?.piece, b?.piece], touch.impulse))
        };
        Outcome {
            work,
            pressed: self.touches.iter().filter_map(pressed).collect(),
            kicks: self
                .sources
                .iter()
                .zip(&self.nodes[1..])
                .map(kick)
                .collect(),
            breaks: self.breaks,
            crushed: self.crushed,
        }
    }
}
