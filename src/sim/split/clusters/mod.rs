//! Which pieces are still bonded together. A cluster is one body of the rigid solver, with its id.

mod components;

use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

pub use super::cluster::{Cluster, Pin};
use super::{
    graph::BondGraph,
    notches::{notch_of, notches_around},
};
use crate::{
    base::{
        error::Result,
        math::{MassProperties, Motion},
    },
    model::{BodyId, BondId, BondMaterial, Lineage, Model, PieceId, frame::Presence},
    sim::{
        journal::Journal,
        momentum::Momentum,
        rigid::{Body, CrushStrength, RigidSolver},
        rules::breaking::RAM_MASS_RATIO,
        solve::settings::typical_mass,
        solve::{bodies::principal_axes, ties::hinge_inertia},
    },
};

const UNASSIGNED: BodyId = BodyId(u32::MAX);

pub type Motions = BTreeMap<BodyId, Motion>;

#[derive(Serialize, Deserialize)]
pub struct Clusters {
    pub list: Vec<Cluster>,
    pub cluster_of: Vec<BodyId>,
    /// The graph follows from the model, so it is not saved.
    #[serde(skip)]
    pub graph: BondGraph,
    /// Each piece's pin.
    pins: Vec<Pin>,
    /// Clusters whose pins have changed, until they are split.
    repinned: BTreeSet<BodyId>,
    kinematic: BTreeSet<BodyId>,
    /// Dynamic clusters that belong to later layers.
    in_later_layers: BTreeSet<BodyId>,
    /// The pieces whose bonds have broken, by cluster, until that is split.
    cut_ends: BTreeMap<BodyId, Vec<PieceId>>,
    /// Whether each bond is broken.
    broken: Vec<bool>,
    bond_materials: Vec<BondMaterial>,
    /// Each bond's factor on its strengths, which is below 1 only at the tip of a crack.
    notch_factors: Vec<f32>,
    breakable: BTreeSet<BodyId>,
    /// Clusters that are both breakable and immovable: the standing structures.
    anchored: BTreeSet<BodyId>,
    filters: BTreeMap<BodyId, CollisionFilter>,
    /// Clusters whose bonds have changed, until the stress solver has taken note.
    altered: BTreeSet<BodyId>,
    /// Clusters whose pieces have changed, until the joints have taken note.
    remade: BTreeSet<BodyId>,
    /// Clusters that split off in the stress solver's present sampling period.
    new: BTreeSet<BodyId>,
    /// Whether each piece has been crushed.
    crushed: Vec<bool>,
    /// Each piece's `hinge_inertia`.
    pub hinge_inertias: Vec<f32>,
    /// The clusters whose blows the impact solver has taken in this step, in order.
    pub yielding: Vec<BodyId>,
    /// The mass from which an unbreakable body reports its blows.
    pub ram_mass: f64,
    /// The bonds whose materials have changed.
    #[serde(skip)]
    pub edited_bonds: Journal<BondId>,
}

/// A cluster's collision filter: it passes through one other cluster, its host.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CollisionFilter {
    pub host: BodyId,
    /// The filter lasts until this time, even where the two are clear of each other.
    pub until: f64,
}

impl Clusters {
    pub fn new(model: &Model) -> Self {
        let graph = BondGraph::new(model);
        let of_piece = |id| hinge_inertia(id, model, &graph);
        let mut clusters = Self {
            hinge_inertias: PieceId::all(model.pieces.len()).map(of_piece).collect(),
            list: Vec::new(),
            cluster_of: vec![UNASSIGNED; model.pieces.len()],
            graph,
            broken: model.bonds.iter().map(|bond| bond.broken).collect(),
            bond_materials: model.bonds.iter().map(|bond| bond.material).collect(),
            notch_factors: vec![1.0; model.bonds.len()],
            pins: PieceId::all(model.pieces.len())
                .map(|id| Pin::initial(model, id))
                .collect(),
            repinned: BTreeSet::new(),
            cut_ends: BTreeMap::new(),
            kinematic: BTreeSet::new(),
            in_later_layers: BTreeSet::new(),
            breakable: BTreeSet::new(),
            filters: BTreeMap::new(),
            altered: BTreeSet::new(),
            remade: BTreeSet::new(),
            new: BTreeSet::new(),
            anchored: BTreeSet::new(),
            crushed: vec![false; model.pieces.len()],
            yielding: Vec::new(),
            edited_bonds: Journal::default(),
            ram_mass: if model.bonds.is_empty() {
                f64::MAX
            } else {
                RAM_MASS_RATIO * typical_mass(model)
            },
        };
        let used = model
            .spares
            .map_or(model.bonds.len(), |spares| spares.next_bond.index());
        for (id, _) in BondId::enumerate(&model.bonds[..used]).filter(|entry| entry.1.broken) {
            clusters.move_notches(model, id);
        }
        for spring in &model.direction.storey_springs {
            clusters.broken[spring.bond] = true;
        }
        for part in clusters.all_parts(model) {
            clusters.place(BodyId::new(clusters.list.len()), part);
        }
        clusters.altered = clusters.breakable.clone();
        clusters
    }

    /// Puts new fragments into their parents' clusters, which must be `split` afterwards. The graph must be the model's.
    pub fn inherit(&mut self, model: &Model, made: &Lineage) {
        for own in &made.pieces {
            let id = self.id_of(own.parent);
            if own.id != own.parent {
                self.cluster_of[own.id] = id;
                self.list[id].pieces.push(own.id);
            }
            self.crushed[own.id] = false;
            self.set_pin(own.id, self.pin(own.parent));
        }
        let unused = model.unused_spares();
        let spare_cluster = self.id_of(unused.start());
        self.list[spare_cluster].pieces = unused.collect();
        for own in &made.bonds {
            let fresh = (false, model.bonds[own.id].material);
            let of_parent = |id: BondId| (self.broken[id], self.bond_materials[id]);
            (self.broken[own.id], self.bond_materials[own.id]) =
                own.parent.map_or(fresh, of_parent);
        }
        for own in &made.bonds {
            self.notch_factors[own.id] =
                notch_of(own.id, model, self, |id| self.broken[id]).unwrap_or(1.0);
        }
    }

    pub fn get(&self, id: BodyId) -> &Cluster {
        &self.list[id]
    }

    pub fn id_of(&self, piece: PieceId) -> BodyId {
        self.cluster_of[piece]
    }

    pub fn of_piece(&self, piece: PieceId) -> &Cluster {
        self.get(self.id_of(piece))
    }

    pub fn ids(&self) -> Vec<BodyId> {
        BodyId::all(self.list.len()).collect()
    }

    pub fn breakable(&self) -> impl Iterator<Item = BodyId> {
        self.breakable.iter().copied()
    }

    /// The clusters that are both breakable and immovable: the standing structures.
    pub fn anchored(&self) -> impl Iterator<Item = BodyId> {
        self.anchored.iter().copied()
    }

    pub fn kinematic(&self) -> impl Iterator<Item = BodyId> {
        self.kinematic.iter().copied()
    }

    pub fn in_later_layers(&self) -> impl Iterator<Item = BodyId> {
        self.in_later_layers.iter().copied()
    }

    pub fn pin(&self, piece: PieceId) -> Pin {
        self.pins[piece]
    }

    /// Whether no force moves the piece itself, whatever it is bonded to.
    pub fn is_pinned(&self, piece: PieceId) -> bool {
        self.pin(piece) != Pin::Free
    }

    /// Sets a piece's pin. Its cluster must be `split` afterwards.
    pub fn set_pin(&mut self, piece: PieceId, pin: Pin) {
        self.pins[piece] = pin;
        self.repinned.insert(self.id_of(piece));
    }

    pub fn is_crushed(&self, piece: PieceId) -> bool {
        self.crushed[piece]
    }

    /// Marks a piece as crushed. Its bonds must be broken too.
    pub fn set_crushed(&mut self, piece: PieceId) {
        self.crushed[piece] = true;
    }

    /// A fragment is a loose, single piece that once had bonds.
    pub fn crush_strength(&self, id: BodyId) -> Option<CrushStrength> {
        let cluster = self.get(id);
        let (strength, piece) = (cluster.crush_strength?, cluster.pieces[0]);
        self.was_bonded(piece).then_some(CrushStrength {
            is_crushed: self.is_crushed(piece),
            ..strength
        })
    }

    pub fn reports_impacts(&self, id: BodyId) -> bool {
        let cluster = self.get(id);
        cluster.breakable
            || cluster.activates_on_impact
            || (!cluster.is_static() && !cluster.replayed && cluster.mass.mass > self.ram_mass)
    }

    pub fn is_intact(&self, bond: BondId) -> bool {
        !self.broken[bond]
    }

    pub fn was_bonded(&self, piece: PieceId) -> bool {
        !self.graph.around(piece).is_empty()
    }

    pub fn intact_bonds(&self, piece: PieceId) -> impl Iterator<Item = BondId> {
        self.graph
            .around(piece)
            .iter()
            .map(|entry| entry.0)
            .filter(|&bond| self.is_intact(bond))
    }

    /// The bonds and cracks among a cluster's pieces, and to the ground if the cluster is
    /// immovable.
    pub fn inner_bonds(&self, id: BodyId) -> impl Iterator<Item = BondId> {
        self.get(id).pieces.iter().flat_map(move |&piece| {
            let is_inner = move |other: Option<PieceId>| {
                other.map_or(self.get(id).immovable, |other| {
                    other > piece && self.id_of(other) == id
                })
            };
            self.graph
                .around(piece)
                .iter()
                .filter(move |entry| is_inner(entry.1))
                .map(|entry| entry.0)
        })
    }

    pub fn bond_material(&self, bond: BondId) -> BondMaterial {
        self.bond_materials[bond].notched(self.notch_factors[bond])
    }

    pub fn unnotched_material(&self, bond: BondId) -> BondMaterial {
        self.bond_materials[bond]
    }

    pub fn set_bond_material(&mut self, model: &Model, bond: BondId, bond_material: BondMaterial) {
        if std::mem::replace(&mut self.bond_materials[bond], bond_material) == bond_material {
            return;
        }
        self.edited_bonds.note(bond);
        if self.is_intact(bond) {
            self.notch_factors[bond] =
                notch_of(bond, model, self, |id| self.broken[id]).unwrap_or(1.0);
            self.altered.insert(self.id_of(model.bonds[bond].piece));
        }
    }

    /// Marks a bond as broken. Its cluster must be `split` afterwards.
    pub fn break_bond(&mut self, model: &Model, bond: BondId) {
        self.broken[bond] = true;
        self.move_notches(model, bond);
        let bond = &model.bonds[bond];
        let id = self.id_of(bond.piece);
        self.altered.insert(id);
        let own = bond.pieces().filter(|&piece| self.cluster_of[piece] == id);
        self.cut_ends.entry(id).or_default().extend(own);
    }

    fn move_notches(&mut self, model: &Model, bond: BondId) {
        for (next, factor) in notches_around(bond, model, self, |id| self.broken[id]) {
            self.notch_factors[next] = factor;
        }
    }

    pub fn is_altered(&self, id: BodyId) -> bool {
        self.altered.contains(&id)
    }

    pub fn take_altered(&mut self) -> BTreeSet<BodyId> {
        std::mem::take(&mut self.altered)
    }

    pub fn take_remade(&mut self) -> BTreeSet<BodyId> {
        std::mem::take(&mut self.remade)
    }

    pub fn is_new(&self, id: BodyId) -> bool {
        self.new.contains(&id)
    }

    pub fn end_period(&mut self) {
        self.new.clear();
    }

    pub fn filters(&self) -> impl Iterator<Item = (BodyId, CollisionFilter)> {
        self.filters.iter().map(|(&id, &filter)| (id, filter))
    }

    pub fn filter(&self, id: BodyId) -> Option<CollisionFilter> {
        self.filters.get(&id).copied()
    }

    pub fn ignored_body(&self, id: BodyId) -> Option<BodyId> {
        self.filters.get(&id).map(|filter| filter.host)
    }

    pub fn set_filter(&mut self, id: BodyId, filter: Option<CollisionFilter>) {
        match filter {
            Some(filter) => self.filters.insert(id, filter),
            None => self.filters.remove(&id),
        };
    }

    /// Reads some clusters' motions from the rigid solver. A static cluster is given its exact pose.
    pub fn motions(
        &self,
        ids: impl Iterator<Item = BodyId>,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Motions> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        let (still, moving): (Vec<_>, Vec<_>) =
            ids.into_iter().partition(|&id| self.get(id).is_static());
        let at_rest = still.into_iter().map(|id| (id, self.get(id).at_rest()));
        let motions = rigid.states(&moving)?.into_iter().map(|state| state.motion);
        Ok(moving.into_iter().zip(motions).chain(at_rest).collect())
    }

    /// A cluster's mass, with its `hinge_inertia` once it has yielded.
    fn solver_mass(&self, cluster: &Cluster) -> MassProperties {
        let least = (cluster.pieces.first()).map_or(0.0, |&id| f64::from(self.hinge_inertias[id]));
        let mut bonds = cluster.pieces.iter().flat_map(|&id| self.graph.around(id));
        if least == 0.0 || bonds.all(|entry| self.is_intact(entry.0)) {
            return cluster.mass;
        }
        let (axes, moments) = principal_axes(cluster.mass.inertia);
        let (axes, moments) = (DMat3::from_quat(axes), moments.max(DVec3::splat(least)));
        MassProperties {
            inertia: axes * DMat3::from_diagonal(moments) * axes.transpose(),
            ..cluster.mass
        }
    }

    pub fn body(&self, id: BodyId, motion: Motion) -> Body {
        let cluster = self.get(id);
        Body {
            id,
            mass: self.solver_mass(cluster),
            motion,
            immovable: cluster.immovable,
            has_jumped: false,
            reports_impacts: self.reports_impacts(id),
            is_breakable: cluster.breakable,
            is_yielding: self.yielding.binary_search(&id).is_ok(),
            crush_strength: self.crush_strength(id),
            ignored_body: self.ignored_body(id),
            absent: cluster.presence != Presence::Here,
            is_background: cluster.replayed,
        }
    }

    /// A cluster's body at frame 0, with the momentum that the model gives its pieces.
    pub fn initial_body(&self, id: BodyId, model: &Model) -> Body {
        let cluster = self.get(id);
        let mut momentum = Momentum::about(cluster.mass.centre);
        for piece in cluster.pieces.iter().map(|&id| model.piece(id)) {
            momentum.add_piece(piece);
        }
        self.body(
            id,
            if cluster.immovable {
                cluster.at_rest()
            } else {
                momentum.added_to(cluster.at_rest(), &cluster.mass)
            },
        )
    }

    fn place(&mut self, id: BodyId, cluster: Cluster) {
        cluster
            .pieces
            .iter()
            .for_each(|&piece| self.cluster_of[piece] = id);
        for (set, belongs) in [
            (&mut self.breakable, cluster.breakable),
            (&mut self.kinematic, cluster.driver.is_some()),
            (&mut self.in_later_layers, cluster.in_later_layer),
            (&mut self.anchored, cluster.breakable && cluster.immovable),
        ] {
            if belongs {
                set.insert(id)
            } else {
                set.remove(&id)
            };
        }
        match self.list.get_mut(id.index()) {
            Some(slot) => *slot = cluster,
            None => self.list.push(cluster),
        }
    }
}
