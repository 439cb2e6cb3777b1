//! How well a solver left its bodies, judged by parry from their poses alone.

use rapier3d::parry::{
    bounding_volume::Aabb,
    math::{Pose, Vector},
    partitioning::{Bvh, BvhBuildStrategy},
    query,
    shape::SharedShape,
};
use rayon::prelude::*;

use crate::{
    error::{Error, Result},
    math::Motion,
    model::{Model, Shape},
};

/// In metres. Penetration is over the pairs that overlap, a body and the ground being one.
#[derive(Debug)]
pub struct Quality {
    pub mean_penetration: f64,
    pub max_penetration: f64,
    /// Of the centres of mass.
    pub mean_height: f64,
}

impl Quality {
    /// There is one motion a piece.
    pub fn of(model: &Model, motions: &[Motion]) -> Result<Self> {
        if let Some(body) = motions
            .iter()
            .position(|m| !m.position.is_finite() || !m.rotation.is_finite())
        {
            return Err(Error::failure(format!(
                "body {body} ended with no valid pose"
            )));
        }
        let depths = depths(model, motions)?;
        let heights = motions.iter().map(|motion| motion.position.y);
        Ok(Self {
            mean_penetration: depths.iter().fold(0.0, |sum, depth| sum + depth)
                / depths.len().max(1) as f64,
            max_penetration: depths.iter().copied().fold(0.0, f64::max),
            mean_height: heights.sum::<f64>() / motions.len() as f64,
        })
    }
}

fn depths(model: &Model, motions: &[Motion]) -> Result<Vec<f64>> {
    let shapes = model
        .pieces
        .par_iter()
        .map(|piece| parry_shape(&piece.shape));
    let shapes: Vec<SharedShape> = shapes.collect::<Result<_>>()?;
    let pose = |body: usize| {
        let Motion {
            position, rotation, ..
        } = motions[body];
        Pose::from_parts(position.as_vec3(), rotation.as_quat().normalize())
    };
    let bounds: Vec<Aabb> = (0..shapes.len())
        .map(|body| shapes[body].compute_aabb(&pose(body)))
        .collect();
    let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &bounds);
    let depth = |a: usize, b: usize| {
        let contact = query::contact(&pose(a), &*shapes[a], &pose(b), &*shapes[b], 0.0);
        Some(-contact.ok()??.dist)
    };
    let of_body = |body: usize| {
        let near = tree.intersect_aabb(&bounds[body]).map(|id| id as usize);
        let in_others = near
            .filter(move |&other| other > body)
            .filter_map(move |other| depth(body, other));
        let in_ground = model.ground.map(|_| -bounds[body].mins.y);
        in_others
            .chain(in_ground)
            .filter(|&depth| depth > 0.0)
            .map(f64::from)
    };
    Ok((0..shapes.len())
        .into_par_iter()
        .flat_map_iter(of_body)
        .collect())
}

/// Of a benchmark's body, which is convex.
pub fn parry_shape(shape: &Shape) -> Result<SharedShape> {
    match shape {
        Shape::Sphere { radius } => Ok(SharedShape::ball(*radius)),
        _ => {
            let points: Vec<Vector> = shape.parts().flatten().copied().collect();
            SharedShape::convex_hull(&points).ok_or_else(|| Error::failure("parry refused a hull"))
        }
    }
}
