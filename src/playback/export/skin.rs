//! Pieces as one skinned glTF mesh, which takes one draw call per material.

use std::{collections::BTreeMap, path::Path};

use glam::Mat4;

use super::{
    Playback,
    glb::{Glb, SkinWeights},
};
use crate::{
    base::error::{Error, Result},
    mesh::Surface,
    model::PieceId,
    playback::render_geometry::{Part, RenderGeometry},
};

/// glTF's joint indices have 16 bits.
const MAX_BONES: usize = 1 << 16;

pub struct Skin<'a> {
    playback: &'a Playback<'a>,
    geometry: &'a RenderGeometry,
    pieces: Vec<PieceId>,
    /// Each bone is a pair `[owner, other]`: piece `other`, as the vertices of `owner` follow it.
    /// The two differ only where a joint between them breaks.
    pub bones: Vec<[PieceId; 2]>,
    bone_of: BTreeMap<[PieceId; 2], u16>,
}

impl<'a> Skin<'a> {
    /// The pieces come with the number of their parts that will have bones of their own.
    pub fn new(
        playback: &'a Playback,
        geometry: &'a RenderGeometry,
        (pieces, later_parts): (Vec<PieceId>, usize),
        path: &Path,
    ) -> Result<Self> {
        let mut bones = Vec::from_iter(pieces.iter().map(|&id| [id; 2]));
        let mut bone_of = BTreeMap::from_iter(bones.iter().copied().zip(0..));
        // A broken joint stays broken, so the last frame shows all of them.
        let last = playback.frame(playback.last_frame())?;
        let last = geometry.skinning.posed(&playback.shot, &last);
        for (&owner, influences) in geometry
            .skinning
            .influences
            .iter()
            .filter(|entry| playback.has(*entry.0))
        {
            for &(other, _) in influences.as_flattened() {
                if !bone_of.contains_key(&[owner, other]) {
                    let shared = bone_of
                        .get(&[other; 2])
                        .copied()
                        .filter(|_| last.stand_in(owner, other) == other);
                    bone_of.insert([owner, other], shared.unwrap_or(bones.len()));
                    bones.extend(shared.is_none().then_some([owner, other]));
                }
            }
        }
        if bones.len() + later_parts > MAX_BONES {
            let advice = format!(
                "a glTF skin holds {MAX_BONES} bones, and this needs {}; export a .usdc with --layout rest, or choose fewer --layers",
                bones.len() + later_parts
            );
            return Err(Error::in_file(path, advice));
        }
        Ok(Self {
            playback,
            geometry,
            pieces,
            bones,
            bone_of: bone_of
                .into_iter()
                .map(|(pair, bone)| (pair, bone as u16))
                .collect(),
        })
    }

    /// Adds the mesh and its skin. `joints` are the nodes of the bones. Each later part comes with its own node.
    pub fn add_to(&self, glb: &mut Glb, joints: Vec<usize>, later_parts: &[(usize, Part)]) {
        let (mut whole, mut skin_weights) = (Surface::default(), Vec::new());
        let centre = |id: PieceId| self.playback.shot.pieces[id].rest_centre.as_vec3();
        let rigid = |bone: u16| SkinWeights {
            joints: [bone, 0, 0, 0],
            weights: [1.0, 0.0, 0.0, 0.0],
        };
        for &id in &self.pieces {
            whole.append(
                &self.geometry.parts(&self.playback.shot, id)[0].surface,
                centre(id),
            );
            match self.geometry.skinning.influences.get(&id) {
                Some(influences) => {
                    skin_weights.extend(influences.iter().map(|four| SkinWeights {
                        joints: four.map(|(other, weight)| {
                            if weight > 0.0 {
                                self.bone_of[&[id, other]]
                            } else {
                                0
                            }
                        }),
                        weights: four.map(|influence| influence.1),
                    }))
                }
                None => skin_weights.resize(whole.positions.len(), rigid(self.bone_of[&[id; 2]])),
            }
        }
        for (bone, (_, part)) in (self.bones.len()..).zip(later_parts) {
            whole.append(&part.surface, centre(part.piece));
            skin_weights.resize(whole.positions.len(), rigid(bone as u16));
        }
        let carriers = (self.bones.iter().map(|bone| bone[1]))
            .chain(later_parts.iter().map(|own| own.1.piece));
        let inverse_bind = Vec::from_iter(carriers.map(|id| Mat4::from_translation(-centre(id))));
        let children = later_parts.iter().map(|own| own.0).collect();
        glb.add_skin(&whole, &skin_weights, [joints, children], &inverse_bind);
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;
    use crate::{
        cache::samples::Sample,
        playback::export::{ExportOptions, Space, write_animation},
    };

    #[test]
    fn a_skin_holds_65_536_bones_and_one_more_is_refused() {
        let mut sample = Sample::cubes(1.0, &[&vec![DVec3::ZERO; 65_537]]);
        sample.surfaces.fill(Surface::default());
        let folder = tempfile::tempdir().unwrap();
        let cache = sample.bake(&folder.path().join("cache"), &[sample.still()]);
        let options = ExportOptions {
            frames: vec![0],
            layers: Vec::new(),
            without: Vec::new(),
            space: Space {
                metres_per_unit: 1.0,
                is_z_up: false,
            },
        };
        let playback = Playback::new(&cache, options, &|| ()).unwrap();
        let path = folder.path().join("skin.glb");

        let geometry = RenderGeometry::of(&cache).unwrap();
        let refusal = write_animation(&playback, &geometry, true, &path).unwrap_err();
        assert!(matches!(refusal, Error::Input(_)));
        assert!(
            refusal
                .to_string()
                .contains("holds 65536 bones, and this needs 65537")
        );
        assert!(!path.exists());

        let full = Skin::new(
            &playback,
            &geometry,
            (PieceId::all(65_536).collect(), 0),
            &path,
        )
        .unwrap();
        assert_eq!(full.bone_of[&[PieceId(65_535); 2]], u16::MAX);
    }
}
