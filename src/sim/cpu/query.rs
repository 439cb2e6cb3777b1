//! The contacts of the coming step. rapier finds them only as it takes the step, so they are
//! found here from its broad phase, whose boxes are swept by velocity.

use rapier3d::{
    parry::bounding_volume::BoundingVolume,
    prelude::{
        Aabb, Collider, ColliderHandle, ContactManifold, IntegrationParameters, Pose, QueryFilter,
        RigidBody, Shape, Vector,
    },
};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{CpuBackend, bodies::PassingThrough, id_of, manifold};
use crate::{model::BodyId, sim::backend::Contact};

/// Points that touch within this share of a step of the first count as touching together.
const TOGETHER: f32 = 0.01;

/// A contact that closes just as the step ends bounces in it, whatever rounding says.
const REACH: f32 = 1.0001;

type Parts = SmallVec<[u32; 16]>;

/// One collider of a pair.
struct Side<'w> {
    handle: ColliderHandle,
    collider: &'w Collider,
    is_ground: bool,
    /// Only of a compound.
    bounds: Option<Aabb>,
    centre: Vector,
    velocity: Vector,
    angular_velocity: Vector,
}

impl CpuBackend {
    pub(super) fn find_impacts(&self, among: Option<&[BodyId]>) -> Vec<Contact> {
        if self.state.reporting_bodies == 0 {
            return Vec::new();
        }
        let threshold = (self.settings.impact_speed / self.units.length) as f32;
        let reports_impacts = |id: BodyId| self.state.slots[id].body.reports_impacts;
        let fast = among.map_or_else(|| self.fast_bodies(threshold / 2.0), <[_]>::to_vec);
        let mut contacts = self.contacts_among(&fast, threshold, |id, other| {
            reports_impacts(id) || other.is_some_and(reports_impacts)
        });
        contacts.retain(|contact| {
            contact.closing_speed > self.settings.impact_speed
                && contact.closing_speed * self.settings.step * f64::from(REACH) > contact.gap
        });
        contacts
    }

    pub(super) fn find_contacts(&self, bodies: &[BodyId]) -> Vec<Contact> {
        let mut bodies = bodies.to_vec();
        bodies.sort_unstable();
        bodies.dedup();
        self.contacts_among(&bodies, 0.0, |_, _| true)
    }

    /// All bodies are looked at, since rapier lists a new or woken one only after a step.
    fn fast_bodies(&self, speed: f32) -> Vec<BodyId> {
        let is_fast = |id: &BodyId| {
            let body = self.state.rigid_body(*id);
            let reach = body.mass_properties().max_extent();
            body.linvel().length() + body.angvel().length() * reach > speed
        };
        let all = (0..self.state.slots.len()).into_par_iter().map(BodyId::new);
        all.with_min_len(4096).filter(is_fast).collect()
    }

    /// The contacts of `bodies`, which are sorted. Parts that move slower than `speed` relative
    /// to each other may be left out.
    pub(super) fn contacts_among(
        &self,
        bodies: &[BodyId],
        speed: f32,
        wanted: impl Fn(BodyId, Option<BodyId>) -> bool + Sync,
    ) -> Vec<Contact> {
        let slots = &self.state.slots;
        let collide = |id: BodyId, other: Option<BodyId>| {
            let given = |id: BodyId| &slots[id].body;
            let is_still = |id: BodyId| given(id).immovable && !given(id).motion.is_moving();
            let is_excluded = |other: BodyId| {
                self.state
                    .joints
                    .excluded
                    .get(&[id.min(other), id.max(other)])
                    > Some(&0)
            };
            let is_live = !given(id).replayed || other.is_some_and(|other| !given(other).replayed);
            // A pair of two listed bodies is found from the higher.
            other.is_none_or(|other| other < id || bodies.binary_search(&other).is_err())
                && (!is_still(id) || other.is_some_and(|other| !is_still(other)))
                && !other.is_some_and(is_excluded)
                && !PassingThrough(slots).applies(Some(id), other)
                && is_live
                && wanted(id, other)
        };
        let colliders: Vec<_> = (bodies.iter())
            .flat_map(|&id| {
                self.state
                    .rigid_body(id)
                    .colliders()
                    .iter()
                    .map(move |&c| (id, c))
            })
            .collect();
        let mut contacts: Vec<Contact> = (colliders.par_iter().with_min_len(8))
            .flat_map_iter(|&(id, handle)| {
                let (side, mut found) = (self.side(handle), Vec::new());
                for (handle, collider) in self.neighbours(&side) {
                    if collide(id, id_of(collider)) {
                        self.collide(&side, &self.side(handle), speed, &mut found);
                    }
                }
                found
            })
            .collect();
        // Hulls of the same two pieces need an order too, and the tree's must not show.
        contacts.sort_by(|a, b| {
            let by_pieces = (a.piece, a.other).cmp(&(b.piece, b.other));
            by_pieces.then(a.gap.total_cmp(&b.gap))
        });
        contacts
    }

    fn side(&self, handle: ColliderHandle) -> Side<'_> {
        let collider = &self.state.world.colliders[handle];
        let (pose, shape) = (collider.position(), collider.shape());
        let body = (collider.parent()).map(|parent| &self.state.world.bodies[parent]);
        Side {
            handle,
            collider,
            is_ground: body.is_none(),
            // A tight box would take a pass over all of its corners.
            bounds: (shape.as_compound()).map(|compound| compound.local_aabb().transform_by(pose)),
            centre: body.map_or(Vector::ZERO, RigidBody::center_of_mass),
            velocity: body.map_or(Vector::ZERO, RigidBody::linvel),
            angular_velocity: body.map_or(Vector::ZERO, RigidBody::angvel),
        }
    }

    fn neighbours(&self, side: &Side) -> Vec<(ColliderHandle, &Collider)> {
        let world = &self.state.world;
        let bounds =
            (side.collider).compute_broad_phase_aabb(&world.integration_parameters, &world.bodies);
        let (bodies, colliders) = (&world.bodies, &world.colliders);
        let query = (world.broad_phase).as_query_pipeline(
            &self.shapes.dispatcher,
            bodies,
            colliders,
            QueryFilter::new(),
        );
        (query.bvh.intersect_aabb(&bounds))
            .filter_map(|leaf| colliders.get_unknown_gen(leaf))
            .map(|(collider, handle)| (handle, collider))
            .collect()
    }

    fn collide(&self, a: &Side, b: &Side, speed: f32, found: &mut Vec<Contact>) {
        let parameters = &self.state.world.integration_parameters;
        let mut manifold = ContactManifold::new();
        // Its parts are searched, which is cheaper than taking each in turn.
        let (a, b, is_swapped) = match a.bounds.is_some() && b.bounds.is_none() && !b.is_ground {
            true => (b, a, true),
            false => (a, b, false),
        };
        for part_a in a.parts_near(b, parameters) {
            let (pose_a, shape_a) = a.part(part_a);
            let bounds = shape_a.compute_aabb(&pose_a);
            let velocity = a.velocity_at(bounds.center()) - b.velocity_at(bounds.center());
            let turning =
                (a.angular_velocity - b.angular_velocity).length() * bounds.half_extents().length();
            if velocity.length() + turning < speed {
                continue;
            }
            let margin = parameters.prediction_distance() + turning * parameters.dt;
            let travel = velocity * parameters.dt;
            let swept = (bounds.merged(&bounds.translated(travel))).loosened(margin);
            for part_b in b.parts_in(&swept) {
                let (pose_b, shape_b) = b.part(part_b);
                let (pose, reach) = (pose_a.inv_mul(&pose_b), margin + travel.length());
                manifold.clear();
                manifold::update(
                    &pose,
                    [shape_a, shape_b],
                    reach,
                    &self.shapes.dispatcher.0,
                    &mut manifold,
                );
                (manifold.subshape1, manifold.subshape2) = (part_a, part_b);
                let contact = self.contact(a, b, &pose_a, &manifold);
                found.extend(contact.and_then(|contact| {
                    if is_swapped {
                        reversed(contact)
                    } else {
                        Some(contact)
                    }
                }));
            }
        }
    }

    /// Sums up a manifold, unless it stays open through the step.
    fn contact(
        &self,
        a: &Side,
        b: &Side,
        pose: &Pose,
        manifold: &ContactManifold,
    ) -> Option<Contact> {
        let parameters = &self.state.world.integration_parameters;
        let normal = pose.rotation * manifold.local_n1;
        let closing = |point: Vector| (a.velocity_at(point) - b.velocity_at(point)).dot(normal);
        let points = || (manifold.points.iter()).map(|point| (pose * point.local_p1, point.dist));
        let gap = points().map(|(_, gap)| gap).reduce(f32::min)?;
        // In steps. Those that stay open come after all that close, the nearest first.
        let touch_time = |(point, gap): (Vector, f32)| {
            let travel = closing(point) * parameters.dt * REACH;
            match travel > gap.max(0.0) {
                true => gap.max(0.0) / travel,
                false => 1.0 + gap.max(0.0),
            }
        };
        let first = points().map(touch_time).reduce(f32::min)?;
        if first > 1.0 + parameters.prediction_distance() {
            return None;
        }
        let together = points().filter(|&point| touch_time(point) <= first + TOGETHER);
        let (sum, count) = together.fold((Vector::ZERO, 0.0), |(sum, count), (point, _)| {
            (sum + point, count + 1.0)
        });
        let point = sum / count;
        Some(Contact {
            piece: self.state.piece_of(a.handle, manifold.subshape1)?,
            other: self.state.piece_of(b.handle, manifold.subshape2),
            point: self.units.world_point(point),
            normal: normal.as_dvec3(),
            gap: f64::from(gap) * self.units.length,
            closing_speed: f64::from(closing(point)) * self.units.length,
            impulse: 0.0,
        })
    }
}

fn reversed(contact: Contact) -> Option<Contact> {
    Some(Contact {
        piece: contact.other?,
        other: Some(contact.piece),
        point: contact.point + contact.normal * contact.gap,
        normal: -contact.normal,
        ..contact
    })
}

impl Side<'_> {
    /// At least all those that can reach `other` within a step.
    fn parts_near(&self, other: &Side, parameters: &IntegrationParameters) -> Parts {
        let Some((own, bounds)) = self.bounds.zip(other.bounds) else {
            let compound = self.collider.shape().as_compound();
            return (0..compound.map_or(1, |compound| compound.shapes().len() as u32)).collect();
        };
        let centre = own.center();
        let speed = self.velocity_at(centre).distance(other.velocity_at(centre))
            + 2.0
                * self.angular_velocity.distance(other.angular_velocity)
                * own.half_extents().length();
        let mut parts = self
            .parts_in(&bounds.loosened(parameters.prediction_distance() + speed * parameters.dt));
        parts.sort_unstable();
        parts
    }

    fn part(&self, index: u32) -> (Pose, &dyn Shape) {
        let (pose, shape) = (self.collider.position(), self.collider.shape());
        shape.as_compound().map_or((*pose, shape), |compound| {
            let (offset, part) = &compound.shapes()[index as usize];
            (pose * offset, &**part)
        })
    }

    fn parts_in(&self, bounds: &Aabb) -> Parts {
        let (pose, shape) = (self.collider.position(), self.collider.shape());
        match shape.as_compound() {
            Some(compound) => {
                let local = bounds.transform_by(&pose.inverse());
                compound.bvh().intersect_aabb(&local).collect()
            }
            None => Parts::from_iter(shape.compute_aabb(pose).intersects(bounds).then_some(0)),
        }
    }

    fn velocity_at(&self, point: Vector) -> Vector {
        self.velocity + self.angular_velocity.cross(point - self.centre)
    }
}
