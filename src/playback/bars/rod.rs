//! One bar from frame to frame: where it loses its grip on the concrete, snaps, and is left bent.

use std::{f64::consts::PI, ops::Range};

use glam::DVec3;
use smallvec::smallvec;

use super::{BarCurve, Binding, Bindings, at_rest};
use crate::{
    base::math::Random,
    fracture::smoothstep,
    model::{BodyId, Cage, PieceId, frame::Frame},
    playback::cracks::NEVER,
};

const NODES_PER_SPACING: f64 = 4.0;
/// A cluster anchors bars if it has the mass of this many cubes of concrete as wide as their spacing, in kg/m³.
const ANCHOR_DENSITY: f64 = 4.0 * 2400.0;
/// A bar pulls out of a grip of fewer diameters, and snaps in a longer one: its development length.
const DEVELOPMENT_DIAMETERS: f64 = 20.0;
/// A bare bar lengthens by this share, and slips by so many diameters from a loose lump and from one that holds.
const ELONGATION: f64 = 0.1;
const SLIP_DIAMETERS: [f64; 2] = [0.5, 15.0];
/// A crack lays a bar bare once it is this many diameters wide.
const MIN_OPENING_DIAMETERS: f64 = 0.1;
/// Concrete that leaves drags a span, and a stub, aside by at most this share of its length.
const MAX_DRAG: [f64; 2] = [0.16, 0.6];
/// A span buckles once it is pressed to this share of its length.
const BUCKLING_SHARE: f64 = 0.95;

/// The change from one frame to the next.
pub struct Step<'a> {
    pub number: u32,
    pub before: &'a Frame,
    pub now: &'a Frame,
    /// The mass that is present of each cluster, and whether a tie lies on it.
    pub masses: Vec<f64>,
    pub is_tied: Vec<bool>,
}

pub struct Rod<'a> {
    cage: &'a Cage,
    pub nodes: Vec<Node>,
    random: Random,
    /// Whether it has lost its last anchor.
    is_orphan: bool,
}

pub struct Node {
    pub rest: DVec3,
    /// The distance along the bar.
    arc: f64,
    is_held: bool,
    /// Whether it has been freed, or the bar has snapped beside it, in this step.
    is_fresh: bool,
    /// The nodes between two snaps share this number.
    stretch: u32,
    first_frame: u32,
    bindings: Bindings,
}

impl Node {
    pub(super) fn binding(&self) -> &Binding {
        &self.bindings[self.bindings.len() - 1]
    }

    fn host(&self) -> PieceId {
        self.bindings[0].carrier()
    }
}

impl<'a> Rod<'a> {
    /// `host` finds the piece around a point. It is `None` for a bar that lies in none.
    pub fn new(
        cage: &'a Cage,
        corners: &[DVec3],
        host: impl Fn(DVec3) -> Option<PieceId>,
    ) -> Option<Self> {
        let mut points = vec![*corners.first()?];
        for side in corners.windows(2) {
            let count = (NODES_PER_SPACING * side[0].distance(side[1]) / cage.spacing).ceil();
            points.extend(
                (1..=count as u32).map(|step| side[0].lerp(side[1], f64::from(step) / count)),
            );
        }
        let hosts = Vec::from_iter(points.iter().map(|&at| host(at)));
        let (mut piece, mut arc) = (hosts.iter().find_map(|&host| host)?, 0.0);
        let node = |(index, &rest): (usize, &DVec3)| {
            piece = hosts[index].unwrap_or(piece);
            arc += rest.distance(points[index.saturating_sub(1)]);
            Node {
                rest,
                arc,
                is_held: hosts[index].is_some(),
                is_fresh: false,
                stretch: 0,
                first_frame: hosts[index].map_or(0, |_| NEVER),
                bindings: smallvec![Binding::rigid(0, (piece, rest))],
            }
        };
        let seed = points[0].to_array().map(f64::to_bits);
        Some(Self {
            cage,
            nodes: points.iter().enumerate().map(node).collect(),
            random: Random::new(seed[0] ^ seed[1].rotate_left(21) ^ seed[2].rotate_left(42)),
            is_orphan: false,
        })
    }

    /// Returns whether the whole bar has just lost its last anchor.
    pub fn advance(&mut self, step: &Step) -> bool {
        let mut seams = self.seams(step);
        for &seam in &seams {
            self.debond(seam, step);
        }
        while !seams.is_empty() {
            seams = self.seams(step);
            match seams
                .iter()
                .find(|&&seam| self.is_overstretched(seam, step))
            {
                Some(&seam) => self.give_way(seam, step),
                None => break,
            }
        }
        let is_same_span = |a: &Node, b: &Node| (a.is_held, a.stretch) == (b.is_held, b.stretch);
        let mut start = 0;
        while start < self.nodes.len() {
            let span = start
                ..start
                    + self.nodes[start..]
                        .chunk_by(is_same_span)
                        .next()
                        .map_or(1, <[_]>::len);
            if !self.nodes[start].is_held {
                self.reshape(span.clone(), step);
            }
            start = span.end;
        }
        let is_whole = self.nodes[0].stretch == self.nodes[self.nodes.len() - 1].stretch;
        let was_bared = || {
            self.nodes
                .iter()
                .any(|node| node.first_frame == step.number)
        };
        let is_new = !self.is_orphan && is_whole && !self.is_anchored_at(0, step) && was_bared();
        self.is_orphan |= is_new;
        is_new
    }

    fn cluster(&self, node: usize, step: &Step) -> BodyId {
        step.now.cluster_of[self.nodes[node].host()]
    }

    fn is_anchor(&self, node: usize, step: &Step) -> bool {
        step.masses[self.cluster(node, step)] > ANCHOR_DENSITY * self.cage.spacing.powi(3)
    }

    /// Whether an anchor holds the stretch of bar that a node is on.
    pub fn is_anchored_at(&self, node: usize, step: &Step) -> bool {
        let holds = |(index, own): (usize, &Node)| {
            own.is_held && own.stretch == self.nodes[node].stretch && self.is_anchor(index, step)
        };
        self.nodes.iter().enumerate().any(holds)
    }

    /// The neighbouring held nodes that are in different clusters.
    fn seams(&self, step: &Step) -> Vec<[usize; 2]> {
        let held = (0..self.nodes.len()).filter(|&index| self.nodes[index].is_held);
        let pairs = held.clone().zip(held.skip(1)).map(<[usize; 2]>::from);
        let is_seam = |&[a, b]: &[usize; 2]| {
            self.nodes[a].stretch == self.nodes[b].stretch
                && self.cluster(a, step) != self.cluster(b, step)
        };
        pairs.filter(is_seam).collect()
    }

    /// The nodes that one cluster holds in a row, from each end of a seam outward.
    fn grips(&self, [a, b]: [usize; 2], step: &Step) -> [Vec<usize>; 2] {
        [
            (a, Vec::from_iter((0..=a).rev())),
            (b, Vec::from_iter(b..self.nodes.len())),
        ]
        .map(|(end, outward)| {
            let held = outward
                .into_iter()
                .filter(|&index| self.nodes[index].is_held);
            let is_same = |&index: &usize| {
                self.nodes[index].stretch == self.nodes[end].stretch
                    && self.cluster(index, step) == self.cluster(end, step)
            };
            held.take_while(is_same).collect()
        })
    }

    fn free(&mut self, nodes: &[usize]) {
        for &index in nodes {
            (self.nodes[index].is_held, self.nodes[index].is_fresh) = (false, true);
        }
    }

    /// Frees a node on each side of a crack that has just opened, so that the bar has room to bend.
    fn debond(&mut self, seam @ [a, b]: [usize; 2], step: &Step) {
        let carried = |index: usize| {
            step.now
                .piece_motion(self.nodes[index].host(), self.nodes[a].rest)
                .position
        };
        let is_new = b == a + 1 && self.nodes[a].is_held && self.nodes[b].is_held;
        if is_new && carried(a).distance(carried(b)) > MIN_OPENING_DIAMETERS * self.cage.diameter {
            for grip in self.grips(seam, step) {
                let node = &mut self.nodes[grip[0]];
                node.first_frame = node.first_frame.min(step.number);
                self.free(&grip[..usize::from(grip.len() > 2)]);
            }
        }
    }

    fn is_overstretched(&self, seam: [usize; 2], step: &Step) -> bool {
        let [a, b] = seam.map(|index| &self.nodes[index]);
        let holds =
            |index: usize| self.is_anchor(index, step) || step.is_tied[self.cluster(index, step)];
        let slip = SLIP_DIAMETERS[usize::from(seam.into_iter().all(holds))] * self.cage.diameter;
        let distance = a
            .binding()
            .position(step.now)
            .distance(b.binding().position(step.now));
        distance > (1.0 + ELONGATION) * (b.arc - a.arc) + slip
            || step.now.is_present(a.host()) != step.now.is_present(b.host())
    }

    /// Pulls the bar out of the weaker grip, or snaps it if both are sound.
    fn give_way(&mut self, seam: [usize; 2], step: &Step) {
        let grips = self.grips(seam, step);
        let pitch = self.cage.spacing / NODES_PER_SPACING;
        let developed = ((DEVELOPMENT_DIAMETERS * self.cage.diameter / pitch) as usize).max(2);
        let strength = |grip: &&Vec<usize>| match self.is_anchor(grip[0], step) {
            true => (grip.len(), 0),
            false => (0, step.masses[self.cluster(grip[0], step)].to_bits()),
        };
        if let Some(weaker) = grips
            .iter()
            .min_by_key(strength)
            .filter(|own| strength(own).0 < developed)
        {
            return self.free(weaker);
        }
        // The bar necks somewhere in its span, or a little inside one grip, which leaves a stub on the other.
        let (side, depth) = (self.random.below(2), 1 + self.random.below(developed - 1));
        let is_long = seam[1] - seam[0] > developed;
        let after = match is_long {
            true => seam[0] + 2 + self.random.below(seam[1] - seam[0] - 2),
            false => {
                self.free(&grips[side][..depth]);
                grips[side][depth - 1] + side
            }
        };
        self.nodes[after..]
            .iter_mut()
            .for_each(|node| node.stretch += 1);
        (self.nodes[after - 1..=after].iter_mut()).for_each(|node| node.is_fresh = !node.is_held);
    }

    /// Binds a span of free nodes to the pieces at its ends, if those have changed or press it together.
    fn reshape(&mut self, span: Range<usize>, step: &Step) {
        let stretch = self.nodes[span.start].stretch;
        let support = |index: usize| {
            self.nodes
                .get(index)
                .filter(|own| own.stretch == stretch)
                .map(|_| index)
        };
        let supports = [support(span.start.wrapping_sub(1)), support(span.end)];
        let Some(ends) = supports[0].or(supports[1]).zip(supports[1].or(supports[0])) else {
            return;
        };
        let (ends, is_fresh) = (
            <[usize; 2]>::from(ends),
            self.nodes[span.clone()].iter().any(|own| own.is_fresh),
        );
        if !is_fresh && self.cluster(ends[0], step) == self.cluster(ends[1], step) {
            return;
        }
        let (hosts, [from, to]) = (
            ends.map(|end| self.nodes[end].host()),
            ends.map(|end| self.nodes[end].arc),
        );
        let is_stub = ends[0] == ends[1];
        let nodes = &self.nodes[span.clone()];
        let length = nodes
            .iter()
            .map(|own| (own.arc - from).abs())
            .fold(to - from, f64::max);
        let shares = Vec::from_iter(nodes.iter().map(|own| (own.arc - from).abs() / length));
        let bound = |point: DVec3, share: f64, frame: &Frame| Binding {
            frame: step.number,
            anchors: hosts.map(|piece| (piece, at_rest(frame, piece, point))),
            weight: smoothstep(share),
        };
        let carried = |(node, &share): (&Node, &f64)| {
            bound(node.binding().position(step.before), share, step.before).position(step.now)
        };
        let mut points = Vec::from_iter(nodes.iter().zip(&shares).map(carried));
        let reach = MAX_DRAG[usize::from(is_stub)] * length;
        let drags = nodes
            .iter()
            .zip(&points)
            .filter(|entry| entry.0.is_fresh)
            .map(|(node, &point)| {
                (node.binding().position(step.now) - point).clamp_length_max(reach)
            });
        let drag = drags.sum::<DVec3>() / nodes.len() as f64;
        let drag = drag + self.random.direction() * (0.6 * drag.length());
        let end_points = ends.map(|end| self.nodes[end].binding().position(step.now));
        if is_stub {
            points
                .iter_mut()
                .zip(&shares)
                .for_each(|(point, share)| *point += drag * (share * share));
            keep_lengths(&mut points, &shares, end_points[0], length);
        } else {
            let buckle = buckle(&points, end_points, length, self.random.direction());
            if !is_fresh && buckle == DVec3::ZERO {
                return;
            }
            let bow = |share: f64| (drag + buckle) * (PI * share).sin().powf(1.5);
            points
                .iter_mut()
                .zip(&shares)
                .for_each(|(point, &share)| *point += bow(share));
        }
        for ((node, point), share) in self.nodes[span].iter_mut().zip(points).zip(shares) {
            node.bindings.push(bound(point, share, step.now));
            (node.is_fresh, node.first_frame) = (false, node.first_frame.min(step.number));
        }
    }

    /// Frees every node, and binds it afresh.
    pub(super) fn leave_concrete(&mut self, bindings: Vec<Binding>) {
        for (node, binding) in self.nodes.iter_mut().zip(bindings) {
            (node.is_held, node.first_frame) = (false, node.first_frame.min(binding.frame));
            node.bindings.push(binding);
        }
    }

    /// The nodes that are ever bare, with one more on each side.
    pub fn into_curves(self) -> Vec<BarCurve> {
        let first_frames = Vec::from_iter((0..self.nodes.len()).map(|index| {
            let around = &self.nodes[index.saturating_sub(1)..(index + 2).min(self.nodes.len())];
            around
                .iter()
                .map(|own| own.first_frame)
                .min()
                .unwrap_or(NEVER)
        }));
        let nodes = Vec::from_iter(self.nodes.iter().zip(first_frames));
        let runs =
            nodes.chunk_by(|a, b| a.0.stretch == b.0.stretch && a.1 != NEVER && b.1 != NEVER);
        let curve = |run: &[(&Node, u32)]| BarCurve {
            material: self.cage.material,
            radius: 0.5 * self.cage.diameter,
            first_frame: run.iter().map(|own| own.1).min().unwrap_or(NEVER),
            nodes: run.iter().map(|own| own.0.bindings.clone()).collect(),
        };
        runs.filter(|run| run.len() > 1).map(curve).collect()
    }
}

/// Restores the lengths of a stub from its root outward: follow the leader (Müller, Kim and Chentanez 2012).
fn keep_lengths(points: &mut [DVec3], shares: &[f64], root: DVec3, length: f64) {
    let mut order = Vec::from_iter(0..points.len());
    order.sort_by_key(|&index| shares[index].to_bits());
    let (mut leader, mut done) = (root, 0.0);
    for index in order {
        points[index] = leader
            + (points[index] - leader).normalize_or_zero() * ((shares[index] - done) * length);
        (leader, done) = (points[index], shares[index]);
    }
}

/// The further bow that gives a span back its length. A sine of height `a` is `(π a)² / 4` over its chord longer than that.
fn buckle(points: &[DVec3], [from, to]: [DVec3; 2], length: f64, fallback: DVec3) -> DVec3 {
    let path = Vec::from_iter([from].into_iter().chain(points.iter().copied()).chain([to]));
    let present: f64 = path.windows(2).map(|side| side[0].distance(side[1])).sum();
    if present > BUCKLING_SHARE * length || points.len() < 2 {
        return DVec3::ZERO;
    }
    let (along, chord) = (to - from).normalize_and_length();
    let bow = (points[points.len() / 2] - from).reject_from_normalized(along);
    let height = (bow.length_squared()
        + 4.0 / (PI * PI) * chord.max(0.3 * length) * (length - present))
        .sqrt();
    (bow + fallback.reject_from_normalized(along) * (0.02 * length)).normalize_or_zero()
        * (height - bow.length())
}
