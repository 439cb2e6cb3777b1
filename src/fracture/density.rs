//! Where the sites lie closer together.

use std::{fmt, sync::Arc};

use glam::{DVec3, Vec3};

use crate::{
    base::noise::ValueNoise,
    mesh::{VertexColours, nearest_on_segment},
};

#[derive(Clone, Debug, Default)]
pub struct Density {
    /// How many times more sites the densest places get than the sparsest.
    pub ratio: f64,
    /// The segments of curves that attract sites. A point is a segment of no length.
    pub around: Vec<[DVec3; 2]>,
    pub radius: Option<f64>,
    pub painted: Option<Painted>,
    /// The feature size of the noise that varies the density.
    pub noise: Option<f64>,
}

#[derive(Clone)]
pub struct Painted {
    /// The weights of red, green and blue.
    pub weights: Vec3,
    /// The vertex colours, which are known once the mesh has been read.
    pub paint: Option<Arc<VertexColours>>,
}

impl fmt::Debug for Painted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.weights.fmt(out)
    }
}

impl Density {
    pub fn is_even(&self) -> bool {
        self.around.is_empty() && self.painted.is_none() && self.noise.is_none()
    }

    /// The relative density, from `1 / ratio` to 1. `size` is that of the solid, for a radius that
    /// was left out.
    pub fn at(&self, point: DVec3, size: f64, seed: u64) -> f64 {
        let radius = self.radius.unwrap_or(0.15 * size);
        let nearness = |&ends: &[DVec3; 2]| {
            (1.0 + nearest_on_segment(ends, point).distance_squared(point) / radius.powi(2)).recip()
        };
        let painted = self.painted.iter().filter_map(|painted| {
            Some(
                painted
                    .paint
                    .as_ref()?
                    .at(point)
                    .dot(painted.weights)
                    .into(),
            )
        });
        let noisy = self
            .noise
            .map(|width| 0.5 + ValueNoise::new(seed).smooth(point / width));
        let strongest = self
            .around
            .iter()
            .map(nearness)
            .chain(painted)
            .chain(noisy)
            .reduce(f64::max);
        strongest.map_or(1.0, |strength| {
            self.ratio.powf(strength.clamp(0.0, 1.0) - 1.0)
        })
    }
}
