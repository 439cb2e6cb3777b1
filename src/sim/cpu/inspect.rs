//! What tests see of the stages' results.

use std::collections::BTreeMap;

use super::{CpuSolver, collide::aabbs_overlap};
use crate::sim::{backend_tests::Inspect, rules::UNCOLOURED};

impl CpuSolver {
    fn numbers(&self, hulls: [u32; 2]) -> [u32; 2] {
        hulls.map(|hull| self.hulls.list[hull as usize].number)
    }
}

impl Inspect for CpuSolver {
    fn pairs(&mut self) -> Vec<[u32; 2]> {
        self.collide();
        let collisions = &self.state.collisions;
        let pairs = collisions.blocks.iter().flat_map(|block| block.pairs());
        let overlaps =
            |hulls: &[u32; 2]| aabbs_overlap(hulls.map(|hull| &collisions.poses[hull as usize]));
        pairs
            .filter(overlaps)
            .map(|hulls| self.numbers(hulls))
            .collect()
    }

    fn colours(&mut self) -> BTreeMap<[u32; 2], u32> {
        self.collide();
        let (solver, collisions) = (&mut self.solver, &mut self.state.collisions);
        solver.colour_only(collisions, &self.state.bodies);
        let contacts = self
            .state
            .collisions
            .blocks
            .iter()
            .flat_map(|block| &block.contacts);
        contacts
            .map(|contact| (self.numbers(contact.hulls), contact.colour.into()))
            .collect()
    }

    fn recolour(&mut self, colours: &BTreeMap<[u32; 2], u32>) {
        self.collide();
        let mut blocks = std::mem::take(&mut self.state.collisions.blocks);
        for contact in blocks.iter_mut().flat_map(|block| &mut block.contacts) {
            contact.colour = *colours
                .get(&self.numbers(contact.hulls))
                .unwrap_or(&UNCOLOURED) as u8;
        }
        self.state.collisions.blocks = blocks;
    }
}
