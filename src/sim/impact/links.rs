//! The nodes of an impact solve, and the bonds, cracks and contacts between them.

use glam::{Mat3A, Vec3A};

use super::parameters::{DAMPING, DUCTILITY};
use crate::{
    model::BondId,
    sim::{
        spatial::SpatialVector,
        stress::bond_law::{BondLaw, Mode, Stress},
    },
};

/// A crack bears nothing once its sides have slid or crushed by this share of its width.
const CRACK_TRAVEL: f32 = 0.1;
/// Loads below this are too far from failing to keep a solve going.
const NOTABLE_LOAD: f32 = 0.3;

/// A piece of a cluster, or a whole rigid body.
#[derive(Clone, Copy)]
pub struct Node {
    pub velocity: SpatialVector,
    /// What its links gave it in this time step.
    pub impulse: SpatialVector,
    pub inverse_inertia: Mat3A,
    pub inverse_mass: f32,
}

/// Two nodes, and a point that they have in common. Whatever acts there acts equally and
/// oppositely, so momentum is exact.
#[derive(Clone, Copy)]
pub struct Ends {
    pub nodes: [u32; 2],
    pub arms: [Vec3A; 2],
}

/// An impulse on the first of two nodes, and its opposite on the second. It is complete, so that the
/// one thread that adds them all up reads nothing else.
#[derive(Clone, Copy)]
pub struct Pull {
    nodes: [u32; 2],
    linear: Vec3A,
    /// About each node.
    angular: [Vec3A; 2],
}

pub struct Link {
    pub ends: Ends,
    pub bond: BondId,
    pub law: BondLaw,
    /// The share of the law's stiffness that the time step allows.
    share: f32,
    stress: Stress,
    /// From 0 to 1, where it parts.
    damage: f32,
    /// The highest load so far.
    record: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strain {
    Calm,
    Rising,
    Parted,
}

/// A broken bond, which still bears compression and friction.
pub struct Crack {
    ends: Ends,
    normal: Vec3A,
    area: f32,
    stiffness: f32,
    friction: f32,
    /// The depth at which its faces crush.
    elastic_depth: f32,
    gap: f32,
    shear: Vec3A,
    /// Of the second side, since it parted.
    travel: Vec3A,
    longest_travel_squared: f32,
}

/// A contact between two bodies. It is rigid and does not bounce.
pub struct Touch {
    pub ends: Ends,
    /// Out of the first node.
    normal: Vec3A,
    mass: f32,
    friction: f32,
    pub gap: f32,
    /// Along the normal, so far.
    pub impulse: f32,
}

impl Node {
    pub const IMMOVABLE: Self = Self {
        velocity: SpatialVector::ZERO,
        impulse: SpatialVector::ZERO,
        inverse_inertia: Mat3A::ZERO,
        inverse_mass: 0.0,
    };

    pub fn take_impulse(&mut self) {
        let impulse = std::mem::take(&mut self.impulse);
        self.kick(impulse.linear, impulse.angular);
    }

    fn kick(&mut self, linear: Vec3A, angular: Vec3A) {
        self.velocity.linear += linear * self.inverse_mass;
        self.velocity.angular += self.inverse_inertia * angular;
    }
}

impl Ends {
    /// Of each node at the common point.
    pub fn velocities(&self, nodes: &[Node]) -> [SpatialVector; 2] {
        let at = |side: usize| {
            nodes[self.nodes[side] as usize]
                .velocity
                .at(self.arms[side])
        };
        [at(0), at(1)]
    }

    /// Of the second node, seen from the first.
    fn relative_velocity(&self, nodes: &[Node]) -> SpatialVector {
        let [first, second] = self.velocities(nodes);
        second - first
    }

    /// Of an impulse on the first node.
    #[inline]
    fn pull(&self, SpatialVector { linear, angular }: SpatialVector) -> Pull {
        Pull {
            nodes: self.nodes,
            linear,
            angular: [
                angular + self.arms[0].cross(linear),
                angular + self.arms[1].cross(linear),
            ],
        }
    }

    /// Gives the first node an impulse at once.
    fn kick(&self, nodes: &mut [Node], impulse: Vec3A) {
        nodes[self.nodes[0] as usize].kick(impulse, self.arms[0].cross(impulse));
        nodes[self.nodes[1] as usize].kick(-impulse, impulse.cross(self.arms[1]));
    }

    /// The impulse along a unit vector that changes the relative speed along it by 1.
    fn mass_along(&self, nodes: &[Node], direction: Vec3A) -> f32 {
        let mobility = |side: usize| {
            let (node, axis) = (
                &nodes[self.nodes[side] as usize],
                self.arms[side].cross(direction),
            );
            node.inverse_mass + axis.dot(node.inverse_inertia * axis)
        };
        let mobility = mobility(0) + mobility(1);
        if mobility > 0.0 {
            mobility.recip()
        } else {
            0.0
        }
    }
}

impl Pull {
    /// It takes effect when all links have acted.
    #[inline]
    pub fn add_to(&self, nodes: &mut [Node]) {
        let first = &mut nodes[self.nodes[0] as usize].impulse;
        first.linear += self.linear;
        first.angular += self.angular[0];
        let second = &mut nodes[self.nodes[1] as usize].impulse;
        second.linear -= self.linear;
        second.angular -= self.angular[1];
    }
}

impl Link {
    pub fn new(ends: Ends, bond: BondId, law: BondLaw, share: f32) -> Self {
        Self {
            ends,
            bond,
            law,
            share,
            stress: Stress::default(),
            damage: 0.0,
            record: NOTABLE_LOAD,
        }
    }

    #[inline]
    pub fn act(&mut self, nodes: &[Node], step: f32) -> (Strain, Pull) {
        let velocity = self.ends.relative_velocity(nodes);
        let rate = self.law.stiffness * self.share * step;
        let (mean, gradient) = (velocity.linear * rate, velocity.angular * rate);
        self.stress.mean += mean;
        self.stress.gradient += gradient;
        let strain = self.bear();
        if strain == Strain::Parted {
            return (strain, self.ends.pull(SpatialVector::ZERO));
        }
        let (damping, scale) = (DAMPING * (1.0 - self.damage), self.law.area * step);
        let impulse = SpatialVector {
            linear: (self.stress.mean + mean * damping) * scale,
            angular: self.law.moment(self.stress.gradient + gradient * damping) * scale,
        };
        (strain, self.ends.pull(impulse))
    }

    /// Stress beyond the strength that is left turns into damage.
    #[inline]
    fn bear(&mut self) -> Strain {
        let strength = 1.0 - self.damage;
        if self
            .law
            .is_well_under(&self.stress, strength.min(self.record))
        {
            return Strain::Calm;
        }
        let load = self.law.load(&self.stress);
        if load > strength {
            // Dividing by the share gives a softened bond the same toughness as any other.
            self.damage += (load - strength) / (self.share * (DUCTILITY - 1.0));
            if self.damage >= 1.0 {
                return Strain::Parted;
            }
            let relief = (1.0 - self.damage) / load;
            self.stress.mean *= relief;
            self.stress.gradient *= relief;
            Strain::Rising
        } else if load > self.record {
            self.record = 1.05 * load;
            Strain::Rising
        } else {
            Strain::Calm
        }
    }

    pub fn is_crushed(&self) -> bool {
        self.law.worst(&self.stress).1 == Mode::Compression
    }

    pub fn cracked(&self) -> Crack {
        let stiffness = self.law.stiffness * self.share;
        Crack {
            ends: self.ends,
            normal: self.law.normal,
            area: self.law.area,
            stiffness,
            friction: self.law.mortar.friction,
            elastic_depth: self.law.mortar.compressive / stiffness,
            gap: 0.0,
            shear: Vec3A::ZERO,
            travel: Vec3A::ZERO,
            longest_travel_squared: CRACK_TRAVEL.powi(2) * self.law.area,
        }
    }
}

impl Crack {
    /// Returns whether its sides still face each other.
    pub fn act(&mut self, nodes: &mut [Node], step: f32) -> bool {
        let shift = self.ends.relative_velocity(nodes).linear * step;
        let opening = shift.dot(self.normal);
        self.travel += shift;
        self.gap = (self.gap + opening).max(-self.elastic_depth);
        if self.gap < 0.0 {
            let pressure = -self.stiffness * (self.gap + DAMPING * opening).min(0.0);
            let slid = self.shear + (shift - self.normal * opening) * self.stiffness;
            self.shear = slid.clamp_length_max(self.friction * pressure);
            let linear = (self.shear - self.normal * pressure) * (self.area * step);
            self.ends
                .pull(SpatialVector {
                    linear,
                    ..SpatialVector::ZERO
                })
                .add_to(nodes);
        } else {
            self.shear = Vec3A::ZERO;
        }
        self.travel.length_squared() < self.longest_travel_squared
    }
}

impl Touch {
    pub fn new(ends: Ends, nodes: &[Node], normal: Vec3A, gap: f32, friction: f32) -> Self {
        Self {
            ends,
            normal,
            mass: ends.mass_along(nodes, normal),
            friction,
            gap: gap.max(0.0),
            impulse: 0.0,
        }
    }

    pub fn closing_speed(&self, nodes: &[Node]) -> f32 {
        -self.ends.relative_velocity(nodes).linear.dot(self.normal)
    }

    /// Returns the speed that it took away.
    pub fn act(&mut self, nodes: &mut [Node], step: f32) -> f32 {
        self.gap -= self.closing_speed(nodes) * step;
        if self.gap >= 0.0 {
            return 0.0;
        }
        let stopped = -self.gap / step;
        let push = stopped * self.mass;
        self.gap = 0.0;
        self.impulse += push;
        self.ends.kick(nodes, self.normal * -push);
        let sliding = self.ends.relative_velocity(nodes).linear;
        let (direction, speed) = sliding
            .reject_from_normalized(self.normal)
            .normalize_and_length();
        let drag = (speed * self.ends.mass_along(nodes, direction)).min(self.friction * push);
        self.ends.kick(nodes, direction * drag);
        stopped
    }
}
