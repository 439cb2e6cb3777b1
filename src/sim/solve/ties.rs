//! Reinforcement across broken bonds, and the plastic hinges of ductile ones.
//!
//! A tie is a joint that slips at a set force and bends at a set moment, and snaps once it has
//! opened too far. Two clusters get only a few, and each stands for all the bars near it.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, JointState, ROTATIONS, RowLaw, TRANSLATIONS},
    joints::constraint_between,
};
use crate::{
    base::error::Result,
    model::{BodyId, Bond, BondId, JointId, Lineage, Model, PieceId, frame},
    sim::{
        rigid::RigidSolver,
        rules::breaking::{
            BEND_STRAIN_RATIO, BENDING_LEVER, MAX_TEARING_ANGLE, MIN_HINGE_DEPTHS,
            PLASTIC_LEVER_RATIO, PULL_OUT_SHARE, TIES_PER_PAIR,
        },
        split::{
            clusters::{Clusters, Motions},
            graph::BondGraph,
        },
        stress::bond_law::strained_length,
    },
};

/// Parts of fewer pieces spall off their bars, unless they are much of their object.
const MIN_PIECES: usize = 6;
const MIN_OBJECT_SHARE: f64 = 0.03;
/// A part turns through half a radian in no less than this time under the moment of its plastic hinges.
const HINGE_SECONDS: f64 = 0.012;

/// Two bodies, the lower id first. `None` stands for all that is static or kinematic.
type Pair = [Option<BodyId>; 2];

#[derive(Serialize, Deserialize)]
pub struct Ties {
    first_id: JointId,
    slots: Vec<Option<Tie>>,
    /// A flag for each bond: whether its bars are in a tie, or were.
    taken: Vec<bool>,
    snapped: Vec<usize>,
    /// The pieces that a tie has lain on. They keep their bars even as chips, so a hinge survives
    /// a second crack beside it.
    hosts: BTreeSet<PieceId>,
}

#[derive(Serialize, Deserialize)]
struct Tie {
    /// The bonds whose bars the tie stands for. The tie lies on the first.
    bonds: Vec<BondId>,
}

impl Ties {
    pub fn new(model: &Model, first_id: JointId) -> Self {
        Self {
            first_id,
            slots: Vec::new(),
            taken: without_bars(model),
            snapped: Vec::new(),
            hosts: BTreeSet::new(),
        }
    }

    /// The bars of a crack that is tied already stay with its heir.
    pub fn inherit(&mut self, made: &Lineage) {
        for own in &made.bonds {
            self.taken[own.id] = own.parent.is_some_and(|parent| self.taken[parent]);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.iter().all(Option::is_none)
    }

    fn id_of(&self, slot: usize) -> JointId {
        JointId::new(self.first_id.index() + slot)
    }

    fn slot_of(&self, id: JointId) -> usize {
        id.index() - self.first_id.index()
    }

    fn live(&self) -> impl Iterator<Item = (JointId, &Tie)> {
        self.slots
            .iter()
            .enumerate()
            .filter_map(|(slot, tie)| Some((self.id_of(slot), tie.as_ref()?)))
    }

    pub fn ends<'a>(
        &'a self,
        model: &'a Model,
    ) -> impl Iterator<Item = (JointId, PieceId, Option<PieceId>)> {
        self.live().map(|(id, tie)| {
            let bond = &model.bonds[tie.bonds[0]];
            (id, bond.piece, bond.other)
        })
    }

    pub fn for_frame(&self, states: &[JointState]) -> Vec<frame::Tie> {
        let tie = |(id, tie): (JointId, &Tie)| {
            Some(frame::Tie {
                bond: tie.bonds[0],
                force: states.get(id.index())?.force.as_vec3(),
            })
        };
        self.live().filter_map(tie).collect()
    }

    pub fn find_snapped(&mut self, states: &[JointState], model: &Model, clusters: &Clusters) {
        let torn = self.live().filter(|&(id, tie)| {
            let tearing_angle = tearing_angle(model, &model.bonds[tie.bonds[0]]);
            states[id].distance > stretch(tie.bonds[0], model, clusters)
                || tearing_angle.is_some_and(|angle| states[id].angle > angle)
        });
        self.snapped = torn.map(|(id, _)| self.slot_of(id)).collect();
    }

    /// Returns the joint edits that snaps and splits call for.
    pub fn edits(
        &mut self,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Vec<(JointId, Option<Constraint>)>> {
        let mut edited = BTreeSet::from_iter(std::mem::take(&mut self.snapped));
        edited.iter().for_each(|&slot| self.slots[slot] = None);
        let mut gone = Vec::from_iter(edited.iter().map(|&slot| (self.id_of(slot), None)));
        if !remade.is_empty() {
            self.release_strays(remade, model, clusters, &mut edited);
            let bars = self.new_bars(remade, model, clusters, rigid)?;
            self.bundle(bars, model, clusters, &mut edited);
        }
        gone.extend(edited.into_iter().map(|slot| {
            let constraint = self.slots[slot]
                .as_ref()
                .and_then(|tie| tie.constraint(model, clusters));
            (self.id_of(slot), constraint)
        }));
        Ok(gone)
    }

    /// Frees the bars that a split has left between other clusters than their tie's.
    fn release_strays(
        &mut self,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
        edited: &mut BTreeSet<usize>,
    ) {
        let was_remade = |&bond: &BondId| {
            model.bonds[bond]
                .pieces()
                .any(|piece| remade.contains(&clusters.id_of(piece)))
        };
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let Some(tie) = slot.as_mut().filter(|tie| tie.bonds.iter().any(was_remade)) else {
                continue;
            };
            let pair = pair_across(tie.bonds[0], model, clusters, &self.hosts);
            let is_stray = |bond: &mut BondId| {
                pair.is_none() || pair_across(*bond, model, clusters, &self.hosts) != pair
            };
            tie.bonds
                .extract_if(.., is_stray)
                .for_each(|bond| self.taken[bond] = false);
            slot.take_if(|tie| tie.bonds.is_empty());
            edited.insert(index);
        }
    }

    /// The reinforced cracks around the new clusters that are not yet too wide.
    fn new_bars(
        &mut self,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<BTreeMap<Pair, Vec<BondId>>> {
        let mut bars = Vec::new();
        let pieces = remade.iter().flat_map(|&id| &clusters.get(id).pieces);
        let pieces = pieces.filter(|&&piece| holds_bars(piece, model, clusters, &self.hosts));
        for &(bond, _) in pieces.flat_map(|&piece| clusters.graph.around(piece)) {
            if !clusters.is_intact(bond)
                && !self.taken[bond]
                && clusters.bond_material(bond).reinforcement > 0.0
                && let Some(pair) = pair_across(bond, model, clusters, &self.hosts)
            {
                self.taken[bond] = true;
                bars.push((pair, bond));
            }
        }
        let motions = clusters.motions(bars.iter().flat_map(|bar| bar.0).flatten(), rigid)?;
        let mut by_pair: BTreeMap<Pair, Vec<BondId>> = BTreeMap::new();
        for (pair, bond) in bars {
            if opening(model.bonds[bond].centre, pair, clusters, &motions)
                < stretch(bond, model, clusters)
            {
                by_pair.entry(pair).or_default().push(bond);
            }
        }
        Ok(by_pair)
    }

    /// Starts ties at the bars that lie farthest apart (farthest-point sampling), and adds each
    /// other bar to the nearest tie.
    fn bundle(
        &mut self,
        bars: BTreeMap<Pair, Vec<BondId>>,
        model: &Model,
        clusters: &Clusters,
        edited: &mut BTreeSet<usize>,
    ) {
        let place = |bond: BondId| model.bonds[bond].centre;
        let mut existing: BTreeMap<Option<Pair>, Vec<(usize, DVec3)>> = BTreeMap::new();
        for (id, tie) in self.live() {
            let entry = existing
                .entry(pair_across(tie.bonds[0], model, clusters, &self.hosts))
                .or_default();
            entry.push((self.slot_of(id), place(tie.bonds[0])));
        }
        let mut vacant = Vec::from_iter(
            (0..self.slots.len())
                .rev()
                .filter(|slot| self.slots[*slot].is_none() && !edited.contains(slot)),
        );
        for (pair, mut bonds) in bars {
            let mut ties = existing.remove(&Some(pair)).unwrap_or_default();
            let middle = bonds.iter().map(|&bond| place(bond)).sum::<DVec3>() / bonds.len() as f64;
            let nearest = |ties: &[(usize, DVec3)], bond: BondId| {
                ties.iter()
                    .map(|&(slot, at)| (at.distance(place(bond)).to_bits(), slot))
                    .min()
            };
            while ties.len() < TIES_PER_PAIR {
                let remoteness = |&index: &usize| {
                    nearest(&ties, bonds[index])
                        .map_or(middle.distance(place(bonds[index])).to_bits(), |tie| tie.0)
                };
                let Some(bond) = (0..bonds.len())
                    .max_by_key(remoteness)
                    .map(|index| bonds.swap_remove(index))
                else {
                    break;
                };
                let slot = vacant.pop().unwrap_or(self.slots.len());
                self.slots
                    .resize_with(self.slots.len().max(slot + 1), || None);
                self.slots[slot] = Some(Tie { bonds: vec![bond] });
                self.hosts.extend(model.bonds[bond].pieces());
                ties.push((slot, place(bond)));
            }
            for bond in bonds {
                if let Some(tie) =
                    nearest(&ties, bond).and_then(|(_, slot)| self.slots[slot].as_mut())
                {
                    tie.bonds.push(bond);
                }
            }
            edited.extend(ties.iter().map(|tie| tie.0));
        }
    }
}

impl Tie {
    fn constraint(&self, model: &Model, clusters: &Clusters) -> Option<Constraint> {
        let strength = |&bond: &BondId| {
            model.bonds[bond].area * f64::from(clusters.bond_material(bond).reinforcement)
        };
        let strength: f64 = self.bonds.iter().map(strength).sum();
        let friction = |lever: f64| RowLaw::Friction {
            strength: lever * strength,
        };
        let slips = TRANSLATIONS.map(|axis| (axis, friction(1.0)));
        let bond = &model.bonds[self.bonds[0]];
        let (frame, levers) = match model.elongation_of(bond) > 0.0 {
            true => plastic_levers(bond),
            false => (
                DQuat::from_rotation_arc(DVec3::X, bond.normal),
                [BENDING_LEVER; 3],
            ),
        };
        let bends = ROTATIONS.into_iter().zip(levers.map(friction));
        let rows = slips.into_iter().chain(bends).collect();
        let ends = (bond.piece, bond.other);
        let constraint = constraint_between(clusters, ends, [bond.centre; 2], bond.normal, rows)?;
        Some(Constraint {
            frames: [frame; 2],
            ..constraint
        })
    }
}

/// The principal axes of a plastic hinge, and its fully plastic moments about them over its yield force. A rectangle's
/// is a quarter of its depth in bending, and its thickness over √12 in torsion.
fn plastic_levers(bond: &Bond) -> (DQuat, [f64; 3]) {
    let (frame, spreads) = bond.principal_axes();
    let [wide, narrow] = spreads.map(f64::sqrt);
    (
        frame,
        [
            narrow,
            PLASTIC_LEVER_RATIO * narrow,
            PLASTIC_LEVER_RATIO * wide,
        ],
    )
}

/// The least moment of inertia of a part that has yielded at one of a piece's bonds. Without it, a short link between
/// two hinges could not pass their moment on, since the joints' iteration does not converge on a light body.
pub fn hinge_inertia(piece: PieceId, model: &Model, graph: &BondGraph) -> f32 {
    let bonds = (graph.around(piece).iter()).map(|entry| &model.bonds[entry.0]);
    let moments = (bonds.filter(|bond| model.elongation_of(bond) > 0.0))
        .map(|bond| plastic_levers(bond).1[1] * bond.area * f64::from(bond.material.reinforcement));
    (moments.fold(0.0, f64::max) * HINGE_SECONDS.powi(2)) as f32
}

/// The angle at which a plastic hinge has strained its outer fibres to their limit. It is `None` for a brittle bond.
pub fn tearing_angle(model: &Model, bond: &Bond) -> Option<f64> {
    let elongation = Some(model.elongation_of(bond)).filter(|&own| own > 0.0)?;
    let half_depth = bond.half_sides()[1].length();
    let length = f64::from(strained_length(model, bond)).max(MIN_HINGE_DEPTHS * 2.0 * half_depth);
    Some((BEND_STRAIN_RATIO * elongation * length / half_depth).min(MAX_TEARING_ANGLE))
}

/// Returns `None` where the bond lies within one body, or a side of it holds no bars.
fn pair_across(
    bond: BondId,
    model: &Model,
    clusters: &Clusters,
    hosts: &BTreeSet<PieceId>,
) -> Option<Pair> {
    let bond = &model.bonds[bond];
    let body = |piece: Option<PieceId>| {
        piece
            .filter(|&piece| !clusters.of_piece(piece).immovable)
            .map(|piece| clusters.id_of(piece))
    };
    let (a, b) = (body(Some(bond.piece)), body(bond.other));
    let holds = |piece| holds_bars(piece, model, clusters, hosts);
    (a != b && bond.pieces().all(holds)).then_some([a.min(b), a.max(b)])
}

fn holds_bars(
    piece: PieceId,
    model: &Model,
    clusters: &Clusters,
    hosts: &BTreeSet<PieceId>,
) -> bool {
    (!is_chip(piece, model, clusters) || hosts.contains(&piece))
        && clusters.ignored_body(clusters.id_of(piece)).is_none()
        && clusters.of_piece(piece).presence == frame::Presence::Here
}

fn is_chip(piece: PieceId, model: &Model, clusters: &Clusters) -> bool {
    let cluster = clusters.of_piece(piece);
    !cluster.immovable && cluster.pieces.len() <= max_chip_pieces(piece, model)
}

/// The most pieces with which a part of a piece's object is a chip. A ductile material has no bars to spall off.
pub fn max_chip_pieces(piece: PieceId, model: &Model) -> usize {
    if model.material_of(piece).elongation > 0.0 {
        return 0;
    }
    let object = model.pieces_of(model.piece(piece).object);
    MIN_PIECES
        .min((MIN_OBJECT_SHARE * object.len() as f64).ceil() as usize)
        .saturating_sub(1)
}

/// A flag for each bond: whether it never gets a tie, being broken from the start or a storey spring.
pub fn without_bars(model: &Model) -> Vec<bool> {
    let mut flags = Vec::from_iter(model.bonds.iter().map(|bond| bond.broken));
    (model.direction.storey_springs.iter()).for_each(|spring| flags[spring.bond] = true);
    flags
}

/// The opening at which the bars across a bond let go.
fn stretch(id: BondId, model: &Model, clusters: &Clusters) -> f64 {
    let bond = &model.bonds[id];
    let joins_chips =
        bond.other.is_some() && bond.pieces().all(|piece| is_chip(piece, model, clusters));
    f64::from(clusters.bond_material(id).stretch) * if joins_chips { PULL_OUT_SHARE } else { 1.0 }
}

/// How far apart two clusters have carried a point that they shared at frame 0.
fn opening(point: DVec3, pair: Pair, clusters: &Clusters, motions: &Motions) -> f64 {
    let carried = |id: BodyId| {
        motions[&id]
            .of_part(point - clusters.get(id).mass.centre)
            .position
    };
    let [a, b] = pair.map(|id| id.map_or(point, carried));
    a.distance(b)
}
