//! The loads on a cluster's pieces, each about its own centre and in the axes of frame 0.

use glam::DVec3;

use super::{network::by_node, structure::ClusterView};
use crate::{
    model::PieceId,
    sim::spatial::{DSpatialVector, SpatialVector},
};

impl ClusterView<'_> {
    /// Returns the wrench on each piece. `gravity` is as an immovable cluster feels it, and
    /// `applied` gives what acts on a piece from outside.
    pub fn loads(
        &self,
        pieces: &[PieceId],
        gravity: DVec3,
        angular_velocity: DVec3,
        applied: impl Fn(PieceId) -> DSpatialVector + Sync,
    ) -> Vec<SpatialVector> {
        let cluster = self.cluster();
        let load = |piece: PieceId| {
            let (mass, arm, external) = (
                &self.model.piece(piece).mass,
                self.arm(piece),
                applied(piece),
            );
            let pull = gravity * f64::from(cluster.immovable)
                - angular_velocity.cross(angular_velocity.cross(arm));
            DSpatialVector::new(
                external.linear + pull * mass.mass,
                external.angular - angular_velocity.cross(mass.inertia * angular_velocity),
            )
        };
        if cluster.immovable {
            return by_node(pieces.len(), |node| load(pieces[node]).as_f32());
        }
        let loads = by_node(pieces.len(), |node| {
            (load(pieces[node]), self.arm(pieces[node]))
        });
        let net = loads.iter().fold(DSpatialVector::ZERO, |net, (load, arm)| {
            net + load.acting_at(*arm)
        });
        // Inertia relief: what only accelerates the whole cluster strains no bond. Gravity is such
        // a load.
        let acceleration = DSpatialVector::new(
            net.linear / cluster.mass.mass,
            cluster.mass.inertia.inverse() * net.angular,
        );
        by_node(pieces.len(), |node| {
            let ((load, arm), mass) = (loads[node], &self.model.piece(pieces[node]).mass);
            let inert = DSpatialVector::new(
                acceleration.at(arm).linear * mass.mass,
                mass.inertia * acceleration.angular,
            );
            (load - inert).as_f32()
        })
    }

    fn arm(&self, piece: PieceId) -> DVec3 {
        self.model.piece(piece).mass.centre - self.cluster().mass.centre
    }
}
