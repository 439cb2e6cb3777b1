//! The records of pairs and contacts. `shared/types.wgsl` explains the fields that it shares.

use glam::{Quat, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::HULLS_PER_BLOCK;
use crate::{
    model::BodyId,
    sim::{cpu::quad::Quad, rules::UNCOLOURED},
};

/// The pairs whose earlier hull is in one block.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Block {
    /// The pairs that have no contact.
    pub(super) separated: Vec<Pair>,
    pub contacts: Vec<Contact>,
    /// There is one for each contact. Most stages do not read them, so they are kept apart.
    pub manifolds: Vec<Manifold>,
    /// The blocks of the pairs' later hulls, once they have been listed.
    #[serde(skip)]
    pub(super) partner_blocks: Option<Vec<u32>>,
}

/// Two hulls whose proxies overlap. The first has the lower number, as in the shaders.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pair {
    pub hulls: [u32; 2],
    /// The best separating axis so far, in the frame of the first hull. It is zero at first.
    pub axis: Vec3,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Contact {
    pub hulls: [u32; 2],
    pub bodies: [BodyId; 2],
    /// Whether each body has infinite mass.
    pub is_static: [bool; 2],
    pub is_on_scenery: bool,
    pub colour: u8,
    pub point_count: u8,
    /// The normal impulse over the whole of the previous step.
    pub last_impulse: f32,
    pub impulses: Impulses,
}

/// The impulses on `b` in one substep.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Impulses {
    pub normal: [f32; 4],
    pub friction: Vec3,
    pub twist: f32,
    pub rolling: Vec3,
}

/// A contact manifold, in the frame of hull `a`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Manifold {
    /// The points lie on `a`. Unused ones come last, with a gap of `FAR`.
    pub points: Quad,
    pub gaps: Vec4,
    pub normal: Vec3,
    pub b_rotation: Quat,
    pub b_position: Vec3,
    pub drift: f32,
    pub b_advance: Vec3,
    pub simplex: u32,
    pub normal_of_b: bool,
    /// The pair's coefficients.
    pub friction: f32,
    pub restitution: f32,
    pub rolling_friction: f32,
    pub inner_radii: [f32; 2],
}

impl Contact {
    pub fn new(hulls: [u32; 2]) -> Self {
        Self {
            hulls,
            bodies: [BodyId(0); 2],
            is_static: [true; 2],
            is_on_scenery: false,
            colour: UNCOLOURED as u8,
            point_count: 0,
            last_impulse: 0.0,
            impulses: Impulses::default(),
        }
    }
}

impl Block {
    pub fn pairs(&self) -> impl Iterator<Item = [u32; 2]> {
        let touching = self.contacts.iter().map(|contact| contact.hulls);
        touching.chain(self.separated.iter().map(|pair| pair.hulls))
    }

    /// Whether any pair of this block, which has this index, may have a hull in a marked block.
    pub(super) fn reaches(&mut self, index: usize, marked: &[bool]) -> bool {
        let list = || {
            let mut blocks =
                Vec::from_iter(self.pairs().map(|[a, b]| a.max(b) / HULLS_PER_BLOCK as u32));
            blocks.sort_unstable();
            blocks.dedup();
            blocks.shrink_to_fit();
            blocks
        };
        if marked[index] {
            return true;
        }
        if self.partner_blocks.is_none() {
            self.partner_blocks = Some(list());
        }
        (self.partner_blocks.iter().flatten()).any(|&block| marked[block as usize])
    }

    pub(super) fn remove_contact(&mut self, index: usize) {
        self.contacts.swap_remove(index);
        self.manifolds.swap_remove(index);
    }
}
