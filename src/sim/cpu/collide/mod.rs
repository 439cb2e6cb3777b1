//! The collide stage (`shaders/collide`): keeps the pairs and contacts up to date with the bodies.
//!
//! Hulls are grouped in fixed blocks, and a pair belongs to the block of its earlier hull. A block
//! is one thread's task, and is edited in place. A pass visits only the blocks that something moved
//! has touched, so what sleeps costs nothing, and a second pass after an edit costs little.

mod bvh;
mod clipping;
mod contact;
mod gjk;
mod hull_pair;
mod internal_edges;
mod manifold;
mod pairs;
mod poses;
mod reduction;
mod refresh;
mod simplex;

use glam::DVec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{bodies::Bodies, hulls::Hulls, lanes::vectorised};
use crate::{
    base::clock::Clock,
    model::BodyId,
    sim::{
        rules::{FAR, NONE, World},
        solve::joint_table::JointTable,
    },
};
pub use bvh::{Bvh, Wanted, spatial_order};
pub use contact::{Block, Contact, Impulses, Manifold};
pub use pairs::collide;
pub use poses::{HullPose, Proxy};
#[cfg(test)]
pub use refresh::aabbs_overlap;

pub const HULLS_PER_BLOCK: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Collisions {
    pub poses: Vec<HullPose>,
    proxies: Vec<Proxy>,
    pub blocks: Vec<Block>,
    /// A flag for each block: whether any of its hulls moves.
    pub moving_blocks: Vec<bool>,
    /// Any tree finds the same pairs, so it need not be saved.
    #[serde(skip)]
    bvh: Bvh,
}

/// What a pass reads.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub world: &'a World,
    pub origin: DVec3,
    pub hulls: &'a Hulls,
    pub bodies: &'a Bodies,
    pub joints: &'a JointTable,
}

impl Collisions {
    pub fn new(hulls: usize) -> Self {
        let blocks = hulls.div_ceil(HULLS_PER_BLOCK);
        Self {
            poses: vec![HullPose::default(); hulls],
            proxies: vec![Proxy::EMPTY; hulls],
            blocks: vec![Block::default(); blocks],
            moving_blocks: vec![false; blocks],
            bvh: Bvh::default(),
        }
    }

    /// Runs one pass over the stale blocks. Returns the sleeping bodies that something moving has
    /// touched, or that have lost a contact.
    pub fn update(&mut self, scene: Scene, clock: &mut Clock) -> Vec<BodyId> {
        let escaped = self.update_poses(scene);
        self.bvh.update(&self.proxies, &escaped, scene.world);
        let found = self.find_pairs(scene, &escaped);
        clock.lap("broadphase");

        let (poses, stale) = (&self.poses, &scene.bodies.stale_blocks);
        let blocks = self.blocks.par_iter_mut().zip(found).enumerate();
        let disturbed = blocks.flat_map_iter(|(index, (block, found))| {
            let mut disturbed = Vec::new();
            if !found.is_empty() || block.reaches(index, stale) {
                block.replace_pairs(found, scene, poses, &mut disturbed);
                vectorised!(simd => block.update_contacts(simd, scene, poses, &mut disturbed));
            }
            disturbed
        });
        let disturbed = disturbed.collect();
        clock.lap("narrowphase");
        disturbed
    }

    /// Makes the BVH of a state that has just been loaded.
    pub fn build_bvh(&mut self, world: &World) {
        self.bvh.update(&self.proxies, &[], world);
    }

    /// Makes the manifolds of some sorted hulls start afresh, as they name vertices that those no longer have.
    pub fn forget_shapes(&mut self, hulls: &[u32]) {
        let is_listed = |hull: &u32| hulls.binary_search(hull).is_ok();
        self.blocks.par_iter_mut().for_each(|block| {
            let contacts = block.contacts.iter().zip(&mut block.manifolds);
            for (_, manifold) in contacts.filter(|entry| entry.0.hulls.iter().any(is_listed)) {
                (manifold.drift, manifold.simplex) = (FAR, NONE);
            }
        });
    }

    /// The blocks that may have a pair with a hull in one of the marked blocks, in order.
    pub fn blocks_reaching(&mut self, marked: &[bool]) -> Vec<&mut Block> {
        reaching(&mut self.blocks, marked)
    }

    /// The blocks that may have a contact with a moving body, with the poses and the BVH.
    pub fn split_for_solve(&mut self) -> (Vec<&mut Block>, &[HullPose], &Bvh) {
        let blocks = reaching(&mut self.blocks, &self.moving_blocks);
        (blocks, &self.poses, &self.bvh)
    }
}

fn reaching<'a>(blocks: &'a mut [Block], marked: &[bool]) -> Vec<&'a mut Block> {
    let blocks = blocks.par_iter_mut().enumerate().with_min_len(256);
    blocks
        .filter_map(|(index, block)| {
            (!block.contacts.is_empty() && block.reaches(index, marked)).then_some(block)
        })
        .collect()
}
