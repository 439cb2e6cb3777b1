//! rapier's world is scaled so that a typical piece has size 1 and mass 1, which is what its
//! tolerances assume. Time stays in seconds.

use glam::{DVec3, Vec3};

use crate::{
    base::math::EARTH_GRAVITY,
    model::Model,
    sim::{Settings, solve::settings::typical_mass},
};

pub struct Units {
    origin: DVec3,
    pub length: f64,
    pub mass: f64,
}

impl Units {
    pub fn new(model: &Model, settings: &Settings) -> Self {
        Self {
            origin: settings.origin,
            length: settings.length_scale,
            mass: typical_mass(model),
        }
    }

    pub fn vector(&self, world: DVec3) -> Vec3 {
        (world / self.length).as_vec3()
    }

    pub fn point(&self, world: DVec3) -> Vec3 {
        self.vector(world - self.origin)
    }

    pub fn world_vector(&self, scaled: Vec3) -> DVec3 {
        scaled.as_dvec3() * self.length
    }

    pub fn world_point(&self, scaled: Vec3) -> DVec3 {
        self.world_vector(scaled) + self.origin
    }

    pub fn world_impulse(&self, scaled: f32) -> f64 {
        f64::from(scaled) * self.length * self.mass
    }
}

/// About what a typical piece gains in falling its own size on Earth, scaled.
pub fn natural_speed(settings: &Settings) -> f32 {
    (EARTH_GRAVITY / settings.length_scale).sqrt() as f32
}
