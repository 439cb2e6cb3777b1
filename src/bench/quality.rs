//! How well a solver left its bodies, judged by parry from their poses alone.

use rapier3d::parry::{
    bounding_volume::Aabb,
    math::Pose,
    partitioning::{Bvh, BvhBuildStrategy},
    query,
    shape::SharedShape,
};
use rayon::prelude::*;

use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
    },
    model::{BodyId, Model, Piece, PieceId, Shape},
};

/// Penetrations and heights are in metres. Penetration is taken over all overlapping pairs,
/// including those of a body and the ground.
#[derive(Debug)]
pub struct Quality {
    pub mean_penetration: f64,
    pub max_penetration: f64,
    /// The mean height of the centres of mass.
    pub mean_height: f64,
    /// The total, in joules.
    pub kinetic_energy: f64,
}

impl Quality {
    /// `motions` has one entry per piece. Pieces that `body_of` puts in one body do not collide.
    pub fn of(
        model: &Model,
        motions: &[Motion],
        body_of: impl Fn(PieceId) -> BodyId + Sync,
    ) -> Result<Self> {
        Self::of_pairs(model, motions, |a, b| body_of(a) < body_of(b))
    }

    /// `is_pair` is true of two pieces that collide, in just one of their two orders.
    pub fn of_pairs(
        model: &Model,
        motions: &[Motion],
        is_pair: impl Fn(PieceId, PieceId) -> bool + Sync,
    ) -> Result<Self> {
        if let Some(body) = motions
            .iter()
            .position(|m| !m.position.is_finite() || !m.rotation.is_finite())
        {
            return Err(Error::failure(format!(
                "body {body} ended with no valid pose"
            )));
        }
        let depths = depths(model, motions, is_pair);
        let energy = |(piece, motion): (&Piece, &Motion)| piece.mass.kinetic_energy(motion);
        let heights = motions.iter().map(|motion| motion.position.y);
        Ok(Self {
            mean_penetration: depths.iter().fold(0.0, |sum, depth| sum + depth)
                / depths.len().max(1) as f64,
            max_penetration: depths.iter().copied().fold(0.0, f64::max),
            mean_height: heights.sum::<f64>() / motions.len() as f64,
            kinetic_energy: model.pieces.iter().zip(motions).map(energy).sum(),
        })
    }
}

fn depths(
    model: &Model,
    motions: &[Motion],
    is_pair: impl Fn(PieceId, PieceId) -> bool + Sync,
) -> Vec<f64> {
    let parts_of = |(id, (piece, motion)): (usize, (&Piece, &Motion))| {
        let pose = Pose::from_parts(
            motion.position.as_vec3(),
            motion.rotation.as_quat().normalize(),
        );
        parry_parts(&piece.shape)
            .into_iter()
            .map(move |shape| (PieceId::new(id), pose, shape))
    };
    let pieces = model.pieces.par_iter().zip(motions).enumerate();
    let parts: Vec<(PieceId, Pose, SharedShape)> = pieces.flat_map_iter(parts_of).collect();
    let bounds = Vec::from_iter(
        parts
            .iter()
            .map(|(_, pose, shape)| shape.compute_aabb(pose)),
    );
    let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &bounds);
    let of_part = |((piece, pose, shape), bounds): (&(PieceId, Pose, SharedShape), &Aabb)| {
        let near = tree.intersect_aabb(bounds).map(|id| &parts[id as usize]);
        let in_others = near
            .filter(|other| is_pair(*piece, other.0))
            .filter_map(|other| {
                Some(
                    -query::contact(pose, &**shape, &other.1, &*other.2, 0.0)
                        .ok()??
                        .dist,
                )
            });
        let depths = in_others.chain(model.ground.map(|_| -bounds.mins.y));
        Vec::from_iter(depths.filter(|&depth| depth > 0.0).map(f64::from))
    };
    parts
        .par_iter()
        .zip(&bounds)
        .flat_map_iter(of_part)
        .collect()
}

/// A piece's hulls as parry shapes. A benchmark has no other kind of collider.
pub fn parry_parts(shape: &Shape) -> Vec<SharedShape> {
    shape.parts().filter_map(SharedShape::convex_hull).collect()
}
