//! Linear blend skinning, which bends the meshes of trees, of ductile pieces and of deforming colliders.

mod ductile;
mod patches;
mod trees;

use std::collections::BTreeMap;

use glam::Vec3;

use super::cracks::Cracks;
use crate::{
    mesh::Surface,
    model::{PieceId, Shot, frame::Frame},
};
use trees::Trees;

/// The pieces that a vertex follows, with skin weights that add up to 1.
pub type Influences = [(PieceId, f32); 4];

#[derive(Default)]
pub struct Skinning {
    /// The influences on each vertex of each skinned piece.
    pub influences: BTreeMap<PieceId, Vec<Influences>>,
    trees: Trees,
    /// The pieces that have yielded, and the patches of deforming meshes, each in order.
    bent: Vec<PieceId>,
    patches: Vec<PieceId>,
}

/// The skin in one frame.
pub struct PosedSkin<'a> {
    skinning: &'a Skinning,
    shot: &'a Shot,
    frame: &'a Frame,
    /// A label for each cluster, which is the same for all that plastic hinges join.
    linkages: Vec<u32>,
}

impl Skinning {
    /// Divides the surfaces of the ductile pieces that bend.
    pub fn new(shot: &Shot, surfaces: &mut [Surface], cracks: &Cracks) -> Self {
        let (trees, mut influences) = Trees::bind(shot, surfaces);
        let of_patches = patches::bind(shot, surfaces);
        let patches = of_patches.keys().copied().collect();
        influences.extend(of_patches);
        let of_ductile = ductile::bind(shot, surfaces, cracks, |id| influences.contains_key(&id));
        let bent = of_ductile.keys().copied().collect();
        influences.extend(of_ductile);
        Self {
            influences,
            trees,
            bent,
            patches,
        }
    }

    /// Whether a piece is skinned because it has yielded.
    pub fn is_bent(&self, piece: PieceId) -> bool {
        self.bent.binary_search(&piece).is_ok()
    }

    pub fn is_patch(&self, piece: PieceId) -> bool {
        self.patches.binary_search(&piece).is_ok()
    }

    pub fn posed<'a>(&'a self, shot: &'a Shot, frame: &'a Frame) -> PosedSkin<'a> {
        let linkages = (!self.bent.is_empty()).then(|| ductile::linkages(shot, frame));
        PosedSkin {
            skinning: self,
            shot,
            frame,
            linkages: linkages.unwrap_or_default(),
        }
    }
}

impl PosedSkin<'_> {
    /// The piece whose motion the vertices of `owner` follow in place of that of `other`, which differs only if a break
    /// lies between the two.
    pub fn stand_in(&self, owner: PieceId, other: PieceId) -> PieceId {
        if owner == other || self.skinning.is_patch(owner) {
            other
        } else if !self.skinning.is_bent(owner) {
            self.skinning.trees.stand_in(owner, other, self.frame)
        } else if ductile::are_joined([owner, other], self.shot, self.frame, &self.linkages) {
            other
        } else {
            owner
        }
    }

    /// A piece's deformed surface in its own axes. `None` if the piece is rigid.
    pub fn deform(&self, piece: PieceId, surface: &Surface) -> Option<Surface> {
        let (influences, centre) = (
            self.skinning.influences.get(&piece)?,
            self.shot.pieces[piece].rest_centre,
        );
        let (own, mut bones) = (self.frame.piece_motion(piece, centre), BTreeMap::new());
        let mut bent = surface.clone();
        for ((at, normal), influences) in bent
            .positions
            .iter_mut()
            .zip(&mut bent.normals)
            .zip(influences)
        {
            let (mut displacement, mut normal_change) = (Vec3::ZERO, Vec3::ZERO);
            for &(other, weight) in influences {
                let (rotation, offset) = *bones.entry(other).or_insert_with(|| {
                    let motion = self.frame.piece_motion(self.stand_in(piece, other), centre);
                    let to_local = own.rotation.inverse();
                    (
                        (to_local * motion.rotation).as_quat(),
                        (to_local * (motion.position - own.position)).as_vec3(),
                    )
                });
                displacement += (rotation * *at - *at + offset) * weight;
                normal_change += (rotation * *normal - *normal) * weight;
            }
            (*at, *normal) = (
                *at + displacement,
                (*normal + normal_change).normalize_or(*normal),
            );
        }
        Some(bent)
    }
}

/// The four greatest of some weights. `owner` fills in where there are fewer.
fn strongest_four(mut blend: Vec<(PieceId, f32)>, owner: PieceId) -> Influences {
    blend.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    // Subtracting the fifth weight makes a piece fade out before another takes its place.
    let floor = blend.get(4).map_or(0.0, |fifth| fifth.1);
    let four: Influences = std::array::from_fn(|rank| {
        blend
            .get(rank)
            .map_or((owner, 0.0), |&(id, weight)| (id, weight - floor))
    });
    match four.iter().map(|entry| entry.1).sum::<f32>() {
        sum if sum > 1e-9 => four.map(|(id, weight)| (id, weight / sum)),
        _ => [1.0, 0.0, 0.0, 0.0].map(|weight| (owner, weight)),
    }
}
