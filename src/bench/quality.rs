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
    let ground = model.ground.map(|_| SharedShape::halfspace(Vector::Y));
    let depth = |body: usize, other_pose: Pose, other: &SharedShape| {
        let contact = query::contact(&pose(body), &*shapes[body], &other_pose, &**other, 0.0);
        let depth = -f64::from(contact.ok()??.dist);
        (depth > 0.0).then_some(depth)
    };
    let of_body = |body: usize| {
        let near = tree
            .intersect_aabb(&bounds[body])
            .map(|other| other as usize);
        let others = near
            .filter(move |&other| other > body)
            .map(|other| (pose(other), &shapes[other]));
        let ground = ground.iter().map(|shape| (Pose::IDENTITY, shape));
        others
            .chain(ground)
            .filter_map(move |(pose, shape)| depth(body, pose, shape))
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
        Shape::Hulls(hulls) => {
            let points: Vec<Vector> = hulls
                .iter()
                .flat_map(|hull| hull.vertices())
                .copied()
                .collect();
            SharedShape::convex_hull(&points).ok_or_else(|| Error::failure("parry refused a hull"))
        }
    }
}
