//! Stores the solved impulses in their contacts, for the next warm start, and adds them up by hull
//! (`store.wgsl`).

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Solver, contact::ContactBatch, prepare::Group};
use crate::{
    model::{PieceId, frame::PieceImpulse},
    sim::{
        cpu::{collide::Impulses, hulls::Hulls},
        rules::IMPULSE_UNITS,
    },
};

/// A hull's normal impulses. The total is in fixed point, so that it does not depend on the order
/// of the threads.
#[derive(Default, Serialize, Deserialize)]
pub struct ImpulseTotals {
    total: AtomicU64,
    /// The bits of the largest impulse, which order as positive floats do.
    largest: AtomicU32,
    units_per_impulse: f32,
}

impl ImpulseTotals {
    pub fn new(piece_mass: f32) -> Self {
        Self {
            units_per_impulse: IMPULSE_UNITS / piece_mass,
            ..Self::default()
        }
    }

    #[inline(always)]
    fn add(&self, impulse: f32) {
        self.total
            .fetch_add((impulse * self.units_per_impulse) as i64 as u64, Relaxed);
        if impulse.to_bits() > self.largest.load(Relaxed) {
            self.largest.fetch_max(impulse.to_bits(), Relaxed);
        }
    }

    /// Returns the impulses of a piece's hulls, and resets them.
    pub fn take(all: &[Self], piece: PieceId, hulls: &Hulls) -> PieceImpulse {
        let (mut total, mut max) = (0.0, 0.0_f32);
        for totals in hulls
            .of_piece(piece)
            .iter()
            .map(|&hull| &all[hull as usize])
        {
            total += totals.total.swap(0, Relaxed) as f32 / totals.units_per_impulse;
            max = max.max(f32::from_bits(totals.largest.swap(0, Relaxed)));
        }
        let total = max.max(total);
        PieceImpulse { max, total }
    }
}

impl Solver {
    pub(super) fn store_impulses(
        &self,
        groups: &mut [Group],
        totals: &[ImpulseTotals],
        hulls: &Hulls,
    ) {
        self.partitions
            .par_iter()
            .zip(groups)
            .for_each(|(partition, group)| {
                let contacts = group.iter_mut().flat_map(|block| &mut block.contacts);
                for (member, contact) in partition.members.iter().zip(contacts) {
                    if member.is_solved() {
                        let (batch, lane) = member.batch_and_lane();
                        let batch = &partition.batches[batch];
                        contact.impulses = batch.impulses(lane);
                        contact.last_impulse = batch.total_normal_impulse.0[lane];
                        for hull in contact.hulls {
                            if contact.last_impulse > 0.0 && hull != hulls.ground() {
                                totals[hull as usize].add(contact.last_impulse);
                            }
                        }
                    }
                }
            });
    }
}

impl ContactBatch {
    #[inline(always)]
    fn impulses(&self, lane: usize) -> Impulses {
        if self.impacts >> lane & 1 != 0 {
            return Impulses::default();
        }
        Impulses {
            normal: self.points.each_ref().map(|point| point.impulse.0[lane]),
            friction: self.friction_impulse.get(lane).into(),
            twist: self.twist_impulse.0[lane],
            rolling: self.rolling_impulse.get(lane).into(),
        }
    }
}
