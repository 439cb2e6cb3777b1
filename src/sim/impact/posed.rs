//! An island at the start of a step: where its pieces are, and how a lattice over it begins.

use glam::{DVec3, Vec3A};

use super::{ImpactContext, islands::Island, mapped, nodes::InverseMass, places::Places};
use crate::{
    base::math::{MassProperties, Motion},
    model::PieceId,
    sim::{
        momentum::{Momentum, rotated_tensor},
        rules::breaking::MIN_TIME_STEPS,
    },
};

pub struct PosedIsland<'a> {
    pub context: &'a ImpactContext<'a>,
    pub island: &'a Island,
    pub places: &'a Places,
    /// The point that f32 positions are measured from. It is near a blow, for precision.
    pub origin: DVec3,
    /// The time step that stiffnesses and viscosities are chosen for.
    pub stable_step: f32,
}

impl Drop for PosedIsland<'_> {
    fn drop(&mut self) {
        for (id, _) in &self.island.bodies {
            self.places.bodies.set(id.index(), None);
        }
    }
}

impl<'a> PosedIsland<'a> {
    pub fn new(context: &'a ImpactContext, places: &'a Places, island: &'a Island) -> Self {
        for (index, &(id, _)) in (0..).zip(&island.bodies) {
            places.bodies.set(id.index(), Some(index));
        }
        let touched = island.contacts.iter().flat_map(|contact| contact.pieces());
        let steps = (touched.chain(island.ringing.iter().map(|entry| entry.0)))
            .filter(|&piece| context.can_deform(piece))
            .map(|piece| (context.parameters).time_step(context.model.piece(piece).object));
        let max_step = context.settings.step as f32 / MIN_TIME_STEPS;
        let fastest =
            (island.contacts.iter()).max_by(|a, b| a.closing_speed.total_cmp(&b.closing_speed));
        Self {
            context,
            island,
            places,
            origin: fastest.map_or(island.bodies[0].1.position, |contact| contact.point),
            stable_step: steps.fold(max_step, f32::min),
        }
    }

    /// How many equal time steps fill the step.
    pub fn time_steps(&self) -> u32 {
        (self.context.settings.step as f32 / self.stable_step).ceil() as u32
    }

    pub fn time_step(&self) -> f32 {
        self.context.settings.step as f32 / self.time_steps() as f32
    }

    /// Both sides of each blow on a struck body.
    pub fn struck_pieces(&self) -> Vec<PieceId> {
        let (context, island) = (self.context, self.island);
        let is_struck =
            |piece| (island.struck.binary_search(&context.clusters.id_of(piece))).is_ok();
        let are_blows = mapped(&island.contacts, |contact| {
            contact.is_blow(context.clusters, context.settings) && contact.pieces().any(is_struck)
        });
        let blows = (island.contacts.iter().zip(are_blows)).filter(|entry| entry.1);
        blows.flat_map(|entry| entry.0.pieces()).collect()
    }

    /// A cluster's momentum includes that of its ringing pieces, so its other motion must make up for
    /// them. Returns that change of motion, for each of the island's bodies that has one.
    pub fn recoils(&self) -> Vec<Option<Motion>> {
        let (model, clusters, bodies) = (
            self.context.model,
            self.context.clusters,
            &self.island.bodies,
        );
        let momenta = mapped(&self.island.ringing, |&(piece, velocity)| {
            let (body, mass, own) = (
                self.body_of(piece),
                &model.piece(piece).mass,
                velocity.as_f64(),
            );
            let momentum = [own.linear * mass.mass, mass.inertia * own.angular];
            let turned = momentum.map(|part| bodies[body].1.rotation * -part);
            (body, self.centre_of(piece), turned)
        });
        let mut sums = Vec::from_iter(bodies.iter().map(|entry| Momentum::about(entry.1.position)));
        for (body, centre, [linear, angular]) in momenta {
            sums[body].add(centre, linear, angular);
        }
        let recoil = |(sum, &(id, motion)): (&Momentum, &(_, Motion))| {
            let cluster = clusters.get(id);
            (!cluster.immovable && (sum.linear, sum.angular) != (DVec3::ZERO, DVec3::ZERO))
                .then(|| sum.added_to(motion.stopped(), &cluster.mass))
        };
        sums.iter().zip(bodies).map(recoil).collect()
    }

    /// The index of a piece's body in the island. A static one that cannot break has none.
    pub fn find_body(&self, piece: PieceId) -> Option<usize> {
        let id = self.context.clusters.id_of(piece);
        Some(self.places.bodies.get(id.index())? as usize)
    }

    pub fn body_of(&self, piece: PieceId) -> usize {
        self.find_body(piece).expect("the piece is in the island")
    }

    pub fn motion_of(&self, piece: PieceId) -> &Motion {
        &self.island.bodies[self.body_of(piece)].1
    }

    /// A point, from the origin.
    pub fn local(&self, point: DVec3) -> Vec3A {
        (point - self.origin).as_vec3a()
    }

    pub fn centre_of(&self, piece: PieceId) -> DVec3 {
        self.point_of(piece, self.context.model.piece(piece).mass.centre)
    }

    /// Where a point that moves with a piece now is.
    pub fn point_of(&self, piece: PieceId, point: DVec3) -> DVec3 {
        let (motion, cluster) = (self.motion_of(piece), self.context.clusters.of_piece(piece));
        motion.position + motion.rotation * (point - cluster.mass.centre)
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
