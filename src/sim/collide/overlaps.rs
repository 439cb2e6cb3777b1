//! Objects that start inside each other or the ground.

use std::collections::BTreeMap;

use glam::DVec3;
use rapier3d::parry::{math::Pose, query::details::contact_support_map_support_map};

use super::geometry::convex_parts;
use crate::{
    base::error::Result,
    mesh::{AabbTree, Bounds},
    model::{Model, PieceId},
    sim::{RigidSolver, split::clusters::Clusters},
};

/// An overlap under this share of the smaller piece's size counts as touching.
const TOUCHING_SHARE: f64 = 0.02;
const MAX_WARNINGS: usize = 10;

pub fn warnings(
    model: &Model,
    names: &[String],
    clusters: &Clusters,
    rigid: &mut dyn RigidSolver,
) -> Result<Vec<String>> {
    let depths = depths(model, clusters, rigid)?;
    let name = |object: u32| &names[object as usize];
    let mut warnings: Vec<String> = (depths.iter().take(MAX_WARNINGS))
        .map(|(&(object, other), depth)| match other {
            Some(other) => format!(
                "objects `{}` and `{}` overlap by {depth:.4} m at frame 0 and will be pushed \
                 apart; move one of them",
                name(object),
                name(other)
            ),
            None => format!(
                "object `{}` reaches {depth:.4} m into the ground at frame 0 and will be pushed \
                 out; raise its position by that much",
                name(object)
            ),
        })
        .collect();
    if depths.len() > MAX_WARNINGS {
        warnings.push(format!("and {} more overlaps", depths.len() - MAX_WARNINGS));
    }
    Ok(warnings)
}

/// The deepest overlap of each object with a later one, or with the ground.
fn depths(
    model: &Model,
    clusters: &Clusters,
    rigid: &mut dyn RigidSolver,
) -> Result<BTreeMap<(u32, Option<u32>), f64>> {
    let object = |id: PieceId| model.pieces[id].object;
    let size = |id: PieceId| model.size_of(id);
    let mut depths = BTreeMap::new();
    let mut note = |pair, depth: f64, size: f64| {
        if depth > TOUCHING_SHARE * size {
            let deepest = depths.entry(pair).or_insert(depth);
            *deepest = depth.max(*deepest);
        }
    };
    for (id, piece) in PieceId::enumerate(&model.pieces) {
        if model.ground.is_some() && !clusters.get(clusters.id_of(id)).immovable {
            let depth = piece.shape.support(DVec3::NEG_Y) - piece.mass.centre.y;
            note((piece.object, None), depth, size(id));
        }
    }
    if model.pieces.iter().any(|piece| piece.object > 0) {
        for contact in rigid.contacts(&clusters.ids())? {
            let (a, b) = (contact.piece, contact.other.unwrap_or(contact.piece));
            if object(a) != object(b) {
                let pair = (object(a).min(object(b)), Some(object(a).max(object(b))));
                note(pair, -contact.gap, size(a).min(size(b)));
            }
        }
    }
    for ([keyed, held], depth) in keyed_overlaps(model, clusters) {
        let (a, b) = (object(keyed), object(held));
        note((a.min(b), Some(a.max(b))), depth, size(held));
    }
    Ok(depths)
}

/// The keyed pieces that start inside an anchored structure, each with a piece of that and the depth. The solvers have
/// no contacts between the two while nothing moves.
fn keyed_overlaps(model: &Model, clusters: &Clusters) -> Vec<([PieceId; 2], f64)> {
    let ids = PieceId::all(model.pieces.len());
    let keyed = Vec::from_iter(
        ids.clone()
            .filter(|&id| model.control_of(id).track.is_some()),
    );
    let is_anchored = |&id: &PieceId| {
        let own = clusters.of_piece(id);
        !keyed.is_empty() && own.immovable && own.breakable && own.driver.is_none()
    };
    let held = Vec::from_iter(ids.filter(is_anchored));
    let (tree, mut found) = (
        AabbTree::new(held.iter().map(|&id| model.piece(id).bounds())),
        Vec::new(),
    );
    for &id in keyed.iter().filter(|_| !held.is_empty()) {
        let piece = model.piece(id);
        let track =
            &model.direction.tracks[model.control_of(id).track.unwrap_or_default() as usize];
        let (position, rotation) = track.motion(piece.mass.centre, 0.0, 1.0).pose();
        for part in convex_parts(&piece.shape) {
            let bounds = Bounds::of(part.0.iter().map(|at| position + rotation * at.as_dvec3()));
            for near in tree.overlapping(&bounds.grown(piece.shape.convex_radius().into())) {
                let other = model.piece(held[near as usize]);
                let pose =
                    Pose::from_parts((position - other.mass.centre).as_vec3(), rotation.as_quat());
                let contacts = convex_parts(&other.shape)
                    .filter_map(|own| contact_support_map_support_map(&pose, &own, &part, 0.0));
                let apart = contacts.filter(|_| other.object != piece.object);
                found.extend(apart.map(|own| ([id, held[near as usize]], -f64::from(own.dist))));
            }
        }
    }
    found
}
