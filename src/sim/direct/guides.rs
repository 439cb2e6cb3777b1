//! Guides, which pull dynamic clusters toward a track.

use std::collections::BTreeMap;

use glam::DVec3;

use super::{Director, StepInputs};
use crate::{
    base::math::{Motion, rotation_between},
    model::BodyId,
    sim::{backend::ExternalForce, momentum::rotated_tensor, split::clusters::Clusters},
};

/// A guide at full strength is a critically damped spring of this many radians per second.
const MAX_ANGULAR_FREQUENCY: f64 = 40.0;

impl Director {
    /// Adds the guides' pull to `dynamic`, which has each dynamic cluster's force and motion, in
    /// order of id.
    pub(super) fn add_guide_forces(
        &mut self,
        inputs: StepInputs,
        dynamic: &mut [(ExternalForce, Motion)],
        clusters: &Clusters,
    ) {
        let StepInputs {
            model,
            time,
            dt: step,
            ..
        } = inputs;
        for (guide, pieces) in model.direction.guides.iter().zip(&mut self.guided) {
            let strength = guide.strength.at(time);
            let rate = MAX_ANGULAR_FREQUENCY * strength * step;
            // The spring is integrated by implicit Euler, so that no step is too long for it.
            let pull = |offset: DVec3, speed: DVec3| {
                (offset * (rate * rate / step) + speed * (rate * (2.0 + rate)))
                    / ((1.0 + rate).powi(2) * step)
            };
            let mut holds: BTreeMap<BodyId, bool> = BTreeMap::new();
            pieces.retain(|&(piece, track)| {
                let id = clusters.id_of(piece);
                let found = dynamic.binary_search_by_key(&id, |entry| entry.0.id);
                let Some(index) = found.ok().filter(|_| strength > 0.0) else {
                    return true;
                };
                *holds.entry(id).or_insert_with(|| {
                    let ((external, motion), mass) = (&mut dynamic[index], &clusters.get(id).mass);
                    let target =
                        model.direction.tracks[track as usize].motion(mass.centre, time, step);
                    let offset = target.position - motion.position;
                    if offset.length() > guide.limit {
                        return false;
                    }
                    let rotation =
                        rotation_between(motion.rotation, target.rotation).to_scaled_axis();
                    let translational = pull(offset, target.velocity - motion.velocity);
                    external.force += (translational - model.gravity * strength) * mass.mass;
                    external.torque += rotated_tensor(mass.inertia, motion.rotation)
                        * pull(rotation, target.angular_velocity - motion.angular_velocity);
                    external.wakes = true;
                    true
                })
            });
        }
    }
}
