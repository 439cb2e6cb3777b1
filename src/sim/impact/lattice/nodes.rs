//! The nodes of a lattice: one for each body, and one for each piece that has left its body's.

use glam::{DMat3, DVec3};

use super::Lattice;
use crate::{
    base::math::{MassProperties, Motion, point_inertia},
    model::PieceId,
    sim::{
        impact::{
            crushing::PieceNode, mapped, network::WORLD, nodes::InverseMass, posed::inverse_mass,
        },
        spatial::{DSpatialVector, SpatialVector},
    },
};

#[derive(Clone, Copy)]
pub struct LatticeBody {
    /// The node of all its pieces that have none of their own.
    pub node: Option<u32>,
    /// Whether the contacts of an unbreakable body have joined the lattice.
    pub is_reached: bool,
    /// The pieces that have their own nodes: their number and mass, and their first and second
    /// moments about the body's centre at frame 0.
    own_nodes: usize,
    mass: f64,
    moment: DVec3,
    inertia: DMat3,
}

/// All that a piece's node needs and that no other node affects, so that many can be made at once.
pub(super) struct NewNode {
    own: PieceNode,
    body: usize,
    inverse_mass: InverseMass,
    crushing_force: f32,
    /// The piece's inertia about its body's centre at frame 0.
    inertia: DMat3,
}

impl LatticeBody {
    pub const UNTOUCHED: Self = Self {
        node: None,
        is_reached: false,
        own_nodes: 0,
        mass: 0.0,
        moment: DVec3::ZERO,
        inertia: DMat3::ZERO,
    };
}

impl Lattice<'_> {
    /// Gives the pieces that rang in the last step their velocities back.
    pub(super) fn resume_ringing(&mut self) {
        let island = self.island;
        for (body, recoil) in self.posed.recoils().into_iter().enumerate() {
            if let Some(recoil) = recoil {
                let node = self.body_node(body);
                self.network.nodes.add_velocity(node, self.twist(&recoil));
            }
        }
        let nodes = mapped(&island.ringing, |entry| self.new_node(entry.0));
        for (new, (_, own)) in nodes.into_iter().zip(&island.ringing) {
            let rotation = island.bodies[new.body].1.rotation.as_quat();
            let velocity = SpatialVector::new(rotation * own.linear, rotation * own.angular);
            let velocity = velocity.at(-new.inverse_mass.centre);
            let node = self.add_piece_node(new);
            self.network.nodes.add_velocity(node, velocity);
        }
        self.link_ringing_pieces();
        self.set_new_links();
    }

    pub(super) fn new_node(&self, piece: PieceId) -> NewNode {
        let (mass, clusters) = (&self.context.model.piece(piece).mass, self.context.clusters);
        let own = PieceNode::bonded(piece, clusters);
        let centre = self.posed.centre_of(piece);
        NewNode {
            own,
            body: self.posed.body_of(piece),
            inverse_mass: inverse_mass(mass, self.posed.motion_of(piece), self.posed.local(centre)),
            crushing_force: self.context.crushing_force(own),
            inertia: mass.inertia_about(clusters.of_piece(piece).mass.centre),
        }
    }

    /// Takes a piece out of its body's node.
    pub(super) fn add_piece_node(&mut self, new: NewNode) -> u32 {
        let (piece, body) = (new.own.piece, new.body);
        let mass = &self.context.model.piece(piece).mass;
        let centre = self.context.clusters.of_piece(piece).mass.centre;
        let whole = self.body_node(body);
        let node = self.add_node(
            new.inverse_mass,
            self.network.nodes.velocity(whole),
            Some(new.own),
        );
        self.places.nodes.set(piece.index(), Some(node));
        self.network.nodes.set_crushing_force(
            node,
            new.crushing_force,
            self.context.shock_factor(piece),
        );
        let taken = &mut self.bodies[body];
        taken.own_nodes += 1;
        taken.mass += mass.mass;
        taken.moment += (mass.centre - centre) * mass.mass;
        taken.inertia += new.inertia;
        self.shrunk.push(body);
        node
    }

    fn add_node(
        &mut self,
        inverse_mass: InverseMass,
        velocity: SpatialVector,
        own: Option<PieceNode>,
    ) -> u32 {
        let node = self.network.add_node(inverse_mass, velocity);
        self.pieces.resize(self.network.nodes.rows().len(), None);
        self.pieces[node as usize] = own;
        node
    }

    /// The node that now holds a piece or the ground. The piece's body gets one if it has none.
    pub(super) fn node_of(&mut self, piece: Option<PieceId>) -> u32 {
        self.find_node(piece).unwrap_or_else(|| {
            self.body_node(self.posed.body_of(piece.expect("the ground has a node")))
        })
    }

    pub(super) fn find_node(&self, piece: Option<PieceId>) -> Option<u32> {
        let Some(piece) = piece else {
            return Some(WORLD);
        };
        (self.places.nodes.get(piece.index())).or_else(|| match self.posed.find_body(piece) {
            Some(body) => self.bodies[body].node,
            None => Some(WORLD),
        })
    }

    /// A body's velocity about the origin.
    pub(super) fn twist(&self, motion: &Motion) -> SpatialVector {
        DSpatialVector::new(
            motion.velocity_at(self.posed.origin),
            motion.angular_velocity,
        )
        .as_f32()
    }

    fn body_node(&mut self, body: usize) -> u32 {
        if let Some(node) = self.bodies[body].node {
            return node;
        }
        let (clusters, (id, motion)) = (self.context.clusters, self.island.bodies[body]);
        let own = PieceNode::fragment(id, clusters);
        let node = self.add_node(self.inverse_mass_of(body), self.twist(&motion), own);
        self.update_crushing_force(node);
        self.bodies[body].node = Some(node);
        node
    }

    pub(super) fn update_masses(&mut self) {
        self.shrunk.sort_unstable();
        self.shrunk.dedup();
        while let Some(body) = self.shrunk.pop() {
            let node = self.body_node(body);
            self.network
                .nodes
                .set_inverse_mass(node, self.inverse_mass_of(body));
        }
    }

    /// The inverse mass of what is left in a body's node.
    fn inverse_mass_of(&self, body: usize) -> InverseMass {
        let (taken, (id, motion)) = (&self.bodies[body], self.island.bodies[body]);
        let cluster = self.context.clusters.get(id);
        if cluster.immovable || taken.own_nodes == cluster.pieces.len() {
            return InverseMass::IMMOVABLE;
        }
        let mass = cluster.mass.mass - taken.mass;
        let centre = -taken.moment / mass;
        let inertia = cluster.mass.inertia - taken.inertia - point_inertia(centre) * mass;
        inverse_mass(
            &MassProperties {
                mass,
                centre,
                inertia,
            },
            &motion,
            self.posed.local(motion.position + motion.rotation * centre),
        )
    }
}
