//! A rigid wedge shoots a piece out like a pip, where real rubble crumbles. So no loose body
//! leaves a step much faster than a collision could have made it.

use std::collections::BTreeMap;

use super::{CpuBackend, id_of, units};
use crate::model::BodyId;

/// The factor by which a body may speed up in a step with no cause.
const MAX_GAIN: f32 = 1.1;
/// A glancing blow can be this much faster than a straight one.
const GLANCING: f32 = 1.25;

impl CpuBackend {
    /// Before a step: the awake bodies, each with the most speed that it may have after it.
    pub(super) fn speed_limits(&self) -> Vec<(BodyId, f32)> {
        let state = &self.state;
        if state.bearing_down.is_empty() && state.pinched.is_empty() {
            return Vec::new();
        }
        let class = |id: BodyId| match &state.slots[id].body {
            body if body.immovable => 60,
            body => (body.mass.mass / self.units.mass).log2().round() as i32,
        };
        let speed = |id: BodyId| {
            let body = state.rigid_body(id);
            body.linvel().length() + body.angvel().length() * body.mass_properties().max_extent()
        };
        let (mut awake, mut fastest) = (state.awake_bodies(), BTreeMap::new());
        for &id in &awake {
            let top: &mut f32 = fastest.entry(class(id)).or_default();
            *top = top.max(speed(id));
        }
        let bounce = GLANCING * (1.0 + self.shapes.restitution);
        let struck = |own: i32| {
            fastest
                .iter()
                .map(|(&other, top)| bounce * top / (1.0 + ((own - other) as f32).exp2()))
                .fold(0.0, f32::max)
        };
        let by_class = BTreeMap::from_iter(fastest.keys().map(|&own| (own, struck(own))));
        let (squeezed, least) = (self.squeezed_bodies(), units::natural_speed(&self.settings));
        awake.retain(|&id| {
            state
                .world
                .impulse_joints
                .attached_joints(state.slots[id].handle)
                .next()
                .is_none()
        });
        let limit = |id: BodyId| {
            let struck = if squeezed.binary_search(&id).is_ok() {
                0.0
            } else {
                by_class[&class(id)]
            };
            (id, (MAX_GAIN * speed(id).max(least)).max(struck))
        };
        awake.into_iter().map(limit).collect()
    }

    /// The pinched bodies, which are held, and the lighter ones that touch them. In order.
    fn squeezed_bodies(&self) -> Vec<BodyId> {
        let (state, mut squeezed) = (&self.state, Vec::new());
        for &id in state
            .pinched
            .iter()
            .filter(|&&id| !state.rigid_body(id).is_sleeping())
        {
            let ends = self
                .pairs_of(id)
                .flat_map(|(_, pair)| [pair.collider1, pair.collider2]);
            let ends = ends.filter_map(|collider| id_of(state.world.colliders.get(collider)?));
            squeezed.extend(
                ends.filter(|&other| state.rigid_body(other).mass() <= state.rigid_body(id).mass()),
            );
        }
        squeezed.sort_unstable();
        squeezed
    }

    pub(super) fn curb_ejections(&mut self, limits: &[(BodyId, f32)]) {
        for &(id, limit) in limits {
            let share = limit / self.state.rigid_body(id).linvel().length();
            if share < 1.0 {
                let body = &mut self.state.world.bodies[self.state.slots[id].handle];
                body.set_linvel(body.linvel() * share, false);
                body.set_angvel(body.angvel() * share, false);
            }
        }
    }
}
