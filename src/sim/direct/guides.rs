//! Guides, which pull loose clusters toward a track.

use std::collections::BTreeMap;

use glam::DVec3;

use super::{Director, Keys};
use crate::{
    base::math::{Motion, turn_between},
    sim::{
        backend::{BodyId, Drive},
        momentum::turned,
        split::clusters::Clusters,
    },
};

/// At full strength a guide is a critically damped spring of this many radians a second.
const STIFFEST: f64 = 40.0;

impl Director {
    /// `loose` has the motion of each loose cluster, in order of id.
    pub(super) fn guide(&mut self, keys: Keys, loose: &mut [(Drive, Motion)], clusters: &Clusters) {
        let Keys {
            model, time, step, ..
        } = keys;
        for (guide, pieces) in model.direction.guides.iter().zip(&mut self.guided) {
            let strength = guide.strength.at(time);
            let rate = STIFFEST * strength * step;
            // It is implicit, so that no step is too long for it.
            let pull = |offset: DVec3, speed: DVec3| {
                (offset * (rate * rate / step) + speed * (rate * (2.0 + rate)))
                    / ((1.0 + rate).powi(2) * step)
            };
            let mut holds: BTreeMap<BodyId, bool> = BTreeMap::new();
            pieces.retain(|&(piece, track)| {
                let id = clusters.id_of(piece);
                let found = loose.binary_search_by_key(&id, |entry| entry.0.id);
                let Some(index) = found.ok().filter(|_| strength > 0.0) else {
                    return true;
                };
                *holds.entry(id).or_insert_with(|| {
                    let ((drive, motion), mass) = (&mut loose[index], &clusters.get(id).mass);
                    let target =
                        model.direction.tracks[track as usize].motion(mass.centre, time, step);
                    let offset = target.position - motion.position;
                    if offset.length() > guide.limit {
                        return false;
                    }
                    let turn = turn_between(motion.rotation, target.rotation).to_scaled_axis();
                    let shifting = pull(offset, target.velocity - motion.velocity);
                    drive.force += (shifting - model.gravity * strength) * mass.mass;
                    drive.torque += turned(mass.inertia, motion.rotation)
                        * pull(turn, target.spin - motion.spin);
                    drive.wakes = true;
                    true
                })
            });
        }
    }
}
