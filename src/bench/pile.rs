//! The `pile` benchmark: random hulls that fall in ten layers.

use glam::{DVec3, dvec3};

use super::loose;
use crate::{base::math::Random, model::Model};

const LAYERS: usize = 10;
const RADIUS: f64 = 0.5;
const POINTS: usize = 16;

pub fn pile(bodies: usize) -> Model {
    loose::model(positions(bodies), |id| corners(id, RADIUS))
}

/// A body's seeded random points on a sphere.
pub fn corners(id: u32, radius: f64) -> [DVec3; POINTS] {
    let mut random = Random::named(id.into(), "pile");
    std::array::from_fn(|_| random.direction() * radius)
}

/// The centres of the bodies' spheres, layer by layer.
pub fn positions(bodies: usize) -> Vec<DVec3> {
    let side = (bodies.div_ceil(LAYERS) as f64).sqrt().ceil() as usize;
    let layer = |layer: usize| {
        let offset = if layer % 2 == 1 { 0.3 } else { 0.0 };
        let along = move |cell: usize| cell as f64 - (side / 2) as f64 + offset;
        let count = bodies.saturating_sub(layer).div_ceil(LAYERS);
        (0..count)
            .map(move |cell| dvec3(along(cell % side), 0.55 + layer as f64, along(cell / side)))
    };
    (0..LAYERS).flat_map(layer).collect()
}
