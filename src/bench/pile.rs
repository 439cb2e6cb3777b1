//! The `pile` benchmark: random hulls that fall in ten layers.

use glam::{DVec3, dvec3};
use rayon::prelude::*;

use crate::{
    material::{CONCRETE, Material},
    math::Random,
    mesh::Hull,
    model::{Model, Piece, PieceId, Shape},
    sim::{Body, SolverOptions},
};

const LAYERS: usize = 10;
const RADIUS: f64 = 0.5;
const POINTS: usize = 16;
const MATERIAL: Material = Material {
    density: 2400.0,
    friction: 0.6,
    restitution: 0.0,
    ..CONCRETE
};
pub const OPTIONS: SolverOptions = SolverOptions {
    fps: 60.0,
    step_rate: Some(60.0),
    substeps: Some(4),
    sleep: false,
};

pub fn pile(bodies: usize) -> Model {
    let pieces = places(bodies).into_par_iter().enumerate();
    Model {
        pieces: pieces.map(|(id, place)| piece(id as u32, place)).collect(),
        ..Model::new(vec![MATERIAL], dvec3(0.0, -9.81, 0.0), Some(0))
    }
}

/// The centres of the bodies' spheres, layer by layer.
pub fn places(bodies: usize) -> Vec<DVec3> {
    let side = (bodies.div_ceil(LAYERS) as f64).sqrt().ceil() as usize;
    let layer = |layer: usize| {
        let shift = if layer % 2 == 1 { 0.3 } else { 0.0 };
        let along = move |cell: usize| cell as f64 - (side / 2) as f64 + shift;
        let count = bodies.saturating_sub(layer).div_ceil(LAYERS);
        (0..count)
            .map(move |cell| dvec3(along(cell % side), 0.55 + layer as f64, along(cell / side)))
    };
    (0..LAYERS).flat_map(layer).collect()
}

fn piece(id: PieceId, place: DVec3) -> Piece {
    let mut random = Random::named(id.into(), "pile");
    let points: [DVec3; POINTS] = std::array::from_fn(|_| random.direction() * RADIUS);
    let mut hull = Hull::from_points(&points).expect("random points on a sphere span a volume");
    let mut mass = hull.mass_properties(MATERIAL.density);
    hull.transform(&glam::DAffine3::from_translation(-mass.centre));
    mass.centre += place;
    Piece {
        object: id,
        material: 0,
        mass,
        shape: Shape::Hulls(vec![hull]),
        fixed: false,
        velocity: DVec3::ZERO,
        spin: DVec3::ZERO,
    }
}

pub fn body(model: &Model, id: PieceId) -> Body {
    Body::at_rest(id, model.piece(id).mass)
}
