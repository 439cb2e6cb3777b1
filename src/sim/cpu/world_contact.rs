//! A contact in world space, with what the coming step will do to it (`world_contact.wgsl`).

use glam::{Mat3A, Vec3A, Vec4};

use super::{
    bodies::is_awake,
    collide::{HullPose, Manifold},
    quad::Quad,
};
use crate::sim::rules::{
    BLOW_SPEED_FRACTION, CREEP_SPEED_FRACTION, FALL_PER_STEP, IMPACT_TIME_TOLERANCE, TOUCH_MARGINS,
    World,
};

pub struct WorldContact {
    pub normal: Vec3A,
    /// The points, from the centre of mass of `a`.
    pub anchors: Quad,
    /// An anchor plus this offset is the anchor from the centre of mass of `b`.
    pub offset: Vec3A,
    pub closing_speeds: Vec4,
    /// Each point's share in the first touch. The weights sum to one.
    pub weights: Vec4,
    /// The anchor and the closing speed of the first touch, and the velocity of `b` relative to `a`
    /// there.
    pub centre: Vec3A,
    pub closing_speed: f32,
    pub velocity: Vec3A,
    /// The closing speed that gravity adds each second.
    pub closing_acceleration: f32,
    /// The smallest gap after a step without this contact.
    pub predicted_gap: f32,
}

impl WorldContact {
    #[inline(always)]
    pub fn new(manifold: &Manifold, [a, b]: [&HullPose; 2], world: &World) -> Self {
        let rotation = Mat3A::from_quat(a.rotation);
        let (arm_a, arm_b) = (Vec3A::from(a.arm), Vec3A::from(b.arm));
        let normal = rotation * Vec3A::from(manifold.normal);
        let anchors = manifold.points.transformed(&rotation) + arm_a;
        let a_to_b = (b.position - a.position).as_vec3a();
        let offset = arm_b - arm_a - a_to_b - rotation * Vec3A::from(manifold.b_advance);

        let (spin_a, spin_b) = (
            Vec3A::from(a.angular_velocity),
            Vec3A::from(b.angular_velocity),
        );
        let at_centre = Vec3A::from(b.velocity) + spin_b.cross(offset - arm_b)
            - (Vec3A::from(a.velocity) - spin_a.cross(arm_a));
        let closing_speeds = -anchors.dot(normal.cross(spin_b - spin_a)) - at_centre.dot(normal);
        let falls = f32::from(is_awake(a.flags)) - f32::from(is_awake(b.flags));
        let closing_acceleration = normal.dot(world.gravity.into()) * falls;

        let speeds = closing_speeds + FALL_PER_STEP * closing_acceleration * world.step;
        let predicted = manifold.gaps - speeds.max(Vec4::ZERO) * world.step;
        let predicted_gap = predicted.min_element();
        let nearness = 1.0 - (predicted - predicted_gap) / (TOUCH_MARGINS * world.margin);
        let nearness = nearness.max(Vec4::ZERO);
        let weights = nearness / nearness.element_sum();
        let centre = anchors.weighted_sum(weights);
        Self {
            normal,
            anchors,
            offset,
            closing_speeds,
            weights,
            centre,
            closing_speed: closing_speeds.dot(weights),
            velocity: at_centre + (spin_b - spin_a).cross(centre),
            closing_acceleration,
            predicted_gap,
        }
    }

    #[inline(always)]
    pub fn touching_points(&self) -> u32 {
        self.weights.cmpgt(Vec4::ZERO).bitmask().count_ones()
    }

    pub fn touching_area(&self) -> f32 {
        let is_touching = self.weights.cmpgt(Vec4::ZERO);
        let points = Quad::select(is_touching, self.anchors - self.centre, Vec3A::ZERO.into());
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| points.get(index));
        let corners = Quad::new([a, b, c, d]);
        let sides = [[b, c, d, a], [c, d, a, b]].map(|next| Quad::new(next) - corners);
        0.25 * sides[0]
            .cross(sides[1])
            .dot(self.normal)
            .abs()
            .element_sum()
    }

    #[inline(always)]
    pub fn is_impact(&self, world: &World) -> bool {
        self.closes_faster_than(world.impact_speed, world)
    }

    #[inline(always)]
    pub fn is_blow(&self, is_unstoppable: bool, world: &World) -> bool {
        let fraction = [BLOW_SPEED_FRACTION, CREEP_SPEED_FRACTION][usize::from(is_unstoppable)];
        self.closes_faster_than(fraction * world.impact_speed, world)
    }

    #[inline(always)]
    fn closes_faster_than(&self, speed: f32, world: &World) -> bool {
        (self.predicted_gap < IMPACT_TIME_TOLERANCE * self.closing_speed * world.step)
            & (self.closing_speed > speed)
    }
}
