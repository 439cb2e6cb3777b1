//! The engine to compare with: plain rapier3d at its defaults of 1/60 s steps with 4 substeps.

use rapier3d::prelude::*;

use super::{
    Metrics, Setup,
    metrics::PEER,
    on_threads,
    quality::{Quality, parry_parts},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{BodyId, Model, Shape},
};

struct Peer {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
}

/// Steps a model of loose hulls on all cores, so that the peer is never held back.
pub fn measure(model: &Model, setup: &Setup, metrics: &mut Metrics) -> Result<()> {
    setup.monitor.begin("preparing rapier", None);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (times, motions) = on_threads(cores, || {
        let mut peer = Peer::new(model);
        let times = setup.time_steps("stepping rapier", || {
            peer.world.step();
            Ok(())
        })?;
        Ok((times, peer.motions()))
    })?;
    metrics.set_times(PEER, &times);
    metrics.set_quality(
        PEER,
        &Quality::of(model, &motions, |piece| BodyId::new(piece.index()))?,
    );
    Ok(())
}

impl Peer {
    fn new(model: &Model) -> Self {
        let collider = |shape, material: u32| {
            let material = &model.materials[material as usize];
            ColliderBuilder::new(shape)
                .density(material.density as f32)
                .friction(material.friction as f32)
                .restitution(material.restitution as f32)
        };
        let mut world = PhysicsWorld::new();
        world.gravity = model.gravity.as_vec3();
        let mut bodies = Vec::with_capacity(model.pieces.len());
        for piece in &model.pieces {
            let body = RigidBodyBuilder::dynamic()
                .translation(piece.mass.centre.as_vec3())
                .can_sleep(false);
            let shape = as_cuboid(&piece.shape).or_else(|| parry_parts(&piece.shape).pop());
            bodies.extend(shape.map(|shape| world.insert(body, collider(shape, piece.material)).0));
        }
        // The ground goes in last, because rapier searches all pairs of a new pair's earlier
        // collider, and every body pairs with a half-space.
        if let Some(material) = model.ground {
            world.insert_collider(collider(SharedShape::halfspace(Vector::Y), material), None);
        }
        Self { world, bodies }
    }

    fn motions(&self) -> Vec<Motion> {
        let motion = |body: &RigidBody| Motion {
            position: body.translation().as_dvec3(),
            rotation: body.rotation().as_dquat(),
            velocity: body.linvel().as_dvec3(),
            angular_velocity: body.angvel().as_dvec3(),
        };
        let bodies = self.bodies.iter().map(|&handle| &self.world.bodies[handle]);
        bodies.map(motion).collect()
    }
}

/// rapier has a faster path for boxes, which its users would take.
fn as_cuboid(shape: &Shape) -> Option<SharedShape> {
    let corners = shape.parts().next()?;
    let half = corners[0].abs();
    let is_box = corners.len() == 8
        && corners
            .iter()
            .all(|corner| corner.abs().abs_diff_eq(half, 1e-6));
    is_box.then(|| SharedShape::cuboid(half.x, half.y, half.z))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ground_is_the_later_collider_of_all_its_pairs() {
        let mut peer = Peer::new(&crate::bench::pile(40));
        peer.world.step();
        let is_ground = |handle: ColliderHandle| peer.world.colliders[handle].parent().is_none();
        let pairs = Vec::from_iter(peer.world.narrow_phase.contact_pairs());
        assert!(pairs.iter().any(|pair| is_ground(pair.collider2)));
        assert!(!pairs.iter().any(|pair| is_ground(pair.collider1)));
    }
}
