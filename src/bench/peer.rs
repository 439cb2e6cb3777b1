//! Plain rapier3d at its default settings, which are steps of 1/60 s with 4 substeps.

use rapier3d::prelude::*;

use super::quality::parry_shape;
use crate::{
    error::{Error, Result},
    math::Motion,
    model::Model,
};

pub struct Peer {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
}

impl Peer {
    pub fn new(model: &Model) -> Result<Self> {
        let collider = |shape, material: u32| {
            let material = &model.materials[material as usize];
            ColliderBuilder::new(shape)
                .density(material.density as f32)
                .friction(material.friction as f32)
                .restitution(material.restitution as f32)
        };
        let mut world = PhysicsWorld::new();
        world.gravity = model.gravity.as_vec3();
        if let Some(material) = model.ground {
            world.insert_collider(collider(SharedShape::halfspace(Vector::Y), material), None);
        }
        let mut bodies = Vec::with_capacity(model.pieces.len());
        for piece in &model.pieces {
            let body = RigidBodyBuilder::dynamic()
                .translation(piece.mass.centre.as_vec3())
                .can_sleep(false);
            let shape = parry_shape(&piece.shape)?;
            bodies.push(world.insert(body, collider(shape, piece.material)).0);
        }
        Ok(Self { world, bodies })
    }

    pub fn step(&mut self) {
        self.world.step();
    }

    pub fn motions(&self) -> Vec<Motion> {
        let motion = |body: &RigidBody| Motion {
            position: body.translation().as_dvec3(),
            rotation: body.rotation().as_dquat(),
            velocity: body.linvel().as_dvec3(),
            spin: body.angvel().as_dvec3(),
        };
        let bodies = self.bodies.iter().map(|&handle| &self.world.bodies[handle]);
        bodies.map(motion).collect()
    }
}

/// Whatever `--threads` says, so that the peer is never held back.
pub fn on_all_cores<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).build();
    pool.map_err(Error::failure)?.install(work)
}
