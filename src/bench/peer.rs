//! The engine to compare with: plain rapier3d at its defaults of 1/60 s steps with 4 substeps.

use rapier3d::prelude::*;

use super::{
    BallJoint, Metrics, Setup, metrics::PEER, on_threads, outcome::Outcome, quality::parry_parts,
};
use crate::{
    base::{error::Result, math::Motion},
    model::{BodyId, Model, Shape},
};

struct Peer {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
    /// Each joint's break force, as an impulse of one substep. A joint's `user_data` is its index.
    break_impulses: Vec<f32>,
    broken: Vec<bool>,
}

/// Steps a model of loose hulls on all cores, so that the peer is never held back.
pub fn measure(
    model: &Model,
    joints: &[BallJoint],
    setup: &Setup,
    metrics: &mut Metrics,
) -> Result<()> {
    setup.monitor.begin("preparing rapier", None);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (times, outcome) = on_threads(cores, || {
        let mut peer = Peer::new(model);
        peer.add_joints(model, joints);
        let times = setup.time_steps("stepping rapier", || {
            peer.world.step();
            peer.break_joints();
            Ok(())
        })?;
        let (motions, broken) = (peer.motions(), peer.broken);
        Ok((times, Outcome { motions, broken }))
    })?;
    metrics.set_times(PEER, &times);
    outcome.measure(model, joints, PEER, metrics)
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
        Self {
            world,
            bodies,
            break_impulses: Vec::new(),
            broken: Vec::new(),
        }
    }

    fn add_joints(&mut self, model: &Model, joints: &[BallJoint]) {
        let parameters = &self.world.integration_parameters;
        let substep = parameters.dt / parameters.num_solver_iterations as f32;
        let mut fixed = None;
        for (index, joint) in joints.iter().enumerate() {
            let ends = [joint.base, Some(joint.body)];
            let [base, body] = ends.map(|end: Option<BodyId>| match end {
                Some(id) => self.bodies[id.index()],
                None => {
                    *fixed.get_or_insert_with(|| self.world.insert_body(RigidBodyBuilder::fixed()))
                }
            });
            let anchors = ends.map(|end| joint.local_anchor(model, end).as_vec3());
            let mut ball = SphericalJointBuilder::new()
                .local_anchor1(anchors[0])
                .local_anchor2(anchors[1])
                .contacts_enabled(false)
                .build();
            ball.data.user_data = index as u128;
            self.world.insert_impulse_joint(base, body, ball);
            self.break_impulses.push(joint.break_force as f32 * substep);
            self.broken.push(false);
        }
    }

    /// rapier has no break force, but keeps each joint's impulse of the last substep.
    fn break_joints(&mut self) {
        let mut removals = Vec::new();
        for (handle, joint) in self.world.impulse_joints() {
            let index = joint.data.user_data as usize;
            let impulse = Vector::new(joint.impulses[0], joint.impulses[1], joint.impulses[2]);
            if impulse.length_squared() > self.break_impulses[index].powi(2) {
                self.broken[index] = true;
                removals.push(handle);
            }
        }
        for handle in removals {
            self.world.remove_impulse_joint(handle);
        }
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
