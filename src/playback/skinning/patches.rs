//! Skin weights that join the patches of a deforming mesh. A point follows all patches that share it.

use std::collections::{BTreeMap, HashMap};

use super::Influences;
use crate::{
    mesh::Surface,
    model::{PieceId, Shot},
};

pub fn bind(shot: &Shot, surfaces: &[Surface]) -> BTreeMap<PieceId, Vec<Influences>> {
    let patches = PieceId::enumerate(surfaces).filter(|own| !own.1.shared_points.is_empty());
    let patches = Vec::from_iter(patches);
    let mut owners = HashMap::<_, Vec<PieceId>>::new();
    for &(id, surface) in &patches {
        for &point in &surface.shared_points {
            let own = owners.entry((shot.pieces[id].object, point)).or_default();
            if own.last() != Some(&id) && own.len() < 4 {
                own.push(id);
            }
        }
    }
    let influences = |id: PieceId, point: u32| {
        let own = &owners[&(shot.pieces[id].object, point)];
        std::array::from_fn(|rank| {
            own.get(rank)
                .map_or((id, 0.0), |&other| (other, (own.len() as f32).recip()))
        })
    };
    let of_patch = |(id, surface): (PieceId, &Surface)| {
        (
            id,
            surface
                .shared_points
                .iter()
                .map(|&point| influences(id, point))
                .collect(),
        )
    };
    patches.into_iter().map(of_patch).collect()
}
