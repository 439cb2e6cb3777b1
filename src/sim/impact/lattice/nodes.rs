//! The nodes of a lattice: one for each body, and one for each piece that has left its body's.

use glam::{DMat3, DVec3, Vec3A};

use super::Lattice;
use crate::{
    base::math::{MassProperties, Motion, point_inertia},
    model::PieceId,
    sim::{
        impact::network::{InverseMass, WORLD},
        momentum::{Momentum, rotated_tensor},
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

#[derive(Clone, Copy)]
pub struct PieceNode {
    pub piece: PieceId,
    pub intact_bonds: u32,
    pub is_crushed: bool,
    /// Whether the piece has been crushed to the locking strain in this step.
    pub is_compacted: bool,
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
    /// Gives the pieces that rang in the last step their velocities back. Each cluster's momentum
    /// has them already, so its other motion makes up for them.
    pub(super) fn resume_ringing(&mut self) {
        let (model, clusters, island) = (self.context.model, self.context.clusters, self.island);
        let mut sums = Vec::from_iter(
            island
                .bodies
                .iter()
                .map(|entry| Momentum::about(entry.1.position)),
        );
        for &(piece, velocity) in &island.ringing {
            let (rotation, mass, own) = (
                self.motion_of(piece).rotation,
                &model.piece(piece).mass,
                velocity.as_f64(),
            );
            let [linear, angular] =
                [own.linear * mass.mass, mass.inertia * own.angular].map(|part| rotation * -part);
            sums[self.body_of(piece)].add(self.centre_of(piece), linear, angular);
        }
        for (body, (sum, &(id, motion))) in sums.iter().zip(&island.bodies).enumerate() {
            if !clusters.get(id).immovable
                && (sum.linear, sum.angular) != (DVec3::ZERO, DVec3::ZERO)
            {
                let (node, change) = (
                    self.body_node(body),
                    sum.added_to(motion.stopped(), &clusters.get(id).mass),
                );
                self.network.add_velocity(node, self.twist(&change));
            }
        }
        for &(piece, own) in &island.ringing {
            let (node, rotation) = (
                self.add_piece_node(piece),
                self.motion_of(piece).rotation.as_quat(),
            );
            let velocity = SpatialVector::new(rotation * own.linear, rotation * own.angular);
            (self.network).add_velocity(node, velocity.at(-self.local(self.centre_of(piece))));
        }
        island
            .ringing
            .iter()
            .for_each(|entry| self.link_piece(entry.0));
        self.set_new_bonds();
    }

    /// Takes a piece out of its body's node.
    pub(super) fn add_piece_node(&mut self, piece: PieceId) -> u32 {
        let (model, clusters) = (self.context.model, self.context.clusters);
        let (body, mass) = (self.body_of(piece), &model.piece(piece).mass);
        let (centre, motion) = (
            clusters.of_piece(piece).mass.centre,
            self.island.bodies[body].1,
        );
        let whole = self.body_node(body);
        let inverse = inverse_mass(mass, &motion, self.local(self.centre_of(piece)));
        let node = self.network.add_node(inverse, self.network.velocity(whole));
        self.places.nodes.set(piece.index(), Some(node));
        self.pieces.push(Some(PieceNode {
            piece,
            intact_bonds: clusters.intact_bonds(piece).count() as u32,
            is_crushed: false,
            is_compacted: false,
        }));
        self.update_crushing_force(node);
        let taken = &mut self.bodies[body];
        taken.own_nodes += 1;
        taken.mass += mass.mass;
        taken.moment += (mass.centre - centre) * mass.mass;
        taken.inertia += mass.inertia_about(centre);
        self.shrunk.push(body);
        node
    }

    /// The node that now holds a piece or the ground.
    pub(super) fn node_of(&mut self, piece: Option<PieceId>) -> u32 {
        if let Some(node) = piece.and_then(|piece| self.places.nodes.get(piece.index())) {
            return node;
        }
        (piece.and_then(|piece| self.find_body(piece))).map_or(WORLD, |body| self.body_node(body))
    }

    /// A body's velocity about the origin.
    pub(super) fn twist(&self, motion: &Motion) -> SpatialVector {
        DSpatialVector::new(motion.velocity_at(self.origin), motion.angular_velocity).as_f32()
    }

    fn body_node(&mut self, body: usize) -> u32 {
        if let Some(node) = self.bodies[body].node {
            return node;
        }
        let (clusters, (id, motion)) = (self.context.clusters, self.island.bodies[body]);
        let node = self
            .network
            .add_node(self.inverse_mass_of(body), self.twist(&motion));
        self.pieces
            .push(clusters.crush_strength(id).map(|strength| PieceNode {
                piece: clusters.get(id).pieces[0],
                intact_bonds: 0,
                is_crushed: strength.is_crushed,
                is_compacted: false,
            }));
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
            self.local(motion.position + motion.rotation * centre),
        )
    }
}

pub fn inverse_mass(mass: &MassProperties, motion: &Motion, centre: Vec3A) -> InverseMass {
    InverseMass {
        linear: mass.mass.recip() as f32,
        angular: rotated_tensor(mass.inertia, motion.rotation)
            .inverse()
            .as_mat3()
            .into(),
        centre,
    }
}
