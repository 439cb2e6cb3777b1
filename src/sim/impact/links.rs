//! The nodes of an impact solve, and the bonds, cracks and contacts between them.

use glam::{Mat3A, Vec3A};

use super::parameters::{DAMPING, DUCTILITY};
use crate::{
    model::BondId,
    sim::{
        spatial::SpatialVector,
        stress::bond_law::{BondLaw, FailureMode, Stress},
    },
};

/// A crack bears nothing once its sides have slid or crushed by this share of its width.
const MAX_CRACK_SLIP_SHARE: f32 = 0.1;
/// Loads below this are too far from failing to keep a solve going.
const QUIET_UTILISATION: f32 = 0.3;

/// A piece of a cluster, or a whole rigid body.
#[derive(Clone, Copy)]
pub struct Node {
    pub velocity: SpatialVector,
    /// The wrench impulse that the node's links have given it in this time step.
    pub impulse: SpatialVector,
    pub inverse_inertia: Mat3A,
    pub inverse_mass: f32,
}

/// Two nodes, and a point that they have in common. Whatever acts there acts equally and
/// oppositely, so momentum is exact.
#[derive(Clone, Copy)]
pub struct NodePair {
    pub nodes: [u32; 2],
    pub arms: [Vec3A; 2],
}

/// An impulse on the first of two nodes, and its opposite on the second. It is complete, so that
/// the one thread that adds them all up reads nothing else.
#[derive(Clone, Copy)]
pub struct PairImpulse {
    nodes: [u32; 2],
    linear: Vec3A,
    /// The angular impulse about each node's centre.
    angular: [Vec3A; 2],
}

pub struct Link {
    pub ends: NodePair,
    pub bond: BondId,
    pub law: BondLaw,
    /// The share of the law's stiffness that the time step allows.
    stiffness_share: f32,
    stress: Stress,
    /// The share of its strength that the bond has lost (linear softening). It breaks at 1.
    softening: f32,
    /// The highest utilisation so far.
    peak_utilisation: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkState {
    Steady,
    Rising,
    Broken,
}

/// A broken bond, which still bears compression and friction.
pub struct Crack {
    ends: NodePair,
    normal: Vec3A,
    area: f32,
    stiffness: f32,
    friction: f32,
    /// The depth at which its faces crush.
    elastic_depth: f32,
    gap: f32,
    shear: Vec3A,
    /// The second side's displacement since the bond broke.
    travel: Vec3A,
    max_travel_squared: f32,
}

/// A contact between two bodies. It is rigid and does not bounce.
pub struct NodeContact {
    pub ends: NodePair,
    /// The normal points out of the first node.
    normal: Vec3A,
    effective_mass: f32,
    friction: f32,
    pub gap: f32,
    /// The normal impulse so far.
    pub impulse: f32,
}

impl Node {
    pub const IMMOVABLE: Self = Self {
        velocity: SpatialVector::ZERO,
        impulse: SpatialVector::ZERO,
        inverse_inertia: Mat3A::ZERO,
        inverse_mass: 0.0,
    };

    pub fn apply_accumulated(&mut self) {
        let impulse = std::mem::take(&mut self.impulse);
        self.apply_impulse(impulse.linear, impulse.angular);
    }

    fn apply_impulse(&mut self, linear: Vec3A, angular: Vec3A) {
        self.velocity.linear += linear * self.inverse_mass;
        self.velocity.angular += self.inverse_inertia * angular;
    }
}

impl NodePair {
    /// Each node's twist at the common point.
    pub fn velocities(&self, nodes: &[Node]) -> [SpatialVector; 2] {
        let at = |side: usize| {
            nodes[self.nodes[side] as usize]
                .velocity
                .at(self.arms[side])
        };
        [at(0), at(1)]
    }

    /// The second node's twist, relative to the first's.
    fn relative_velocity(&self, nodes: &[Node]) -> SpatialVector {
        let [first, second] = self.velocities(nodes);
        second - first
    }

    /// Takes a wrench impulse on the first node, at the common point, to both nodes' centres.
    #[inline]
    fn pair_impulse(&self, SpatialVector { linear, angular }: SpatialVector) -> PairImpulse {
        PairImpulse {
            nodes: self.nodes,
            linear,
            angular: [
                angular + self.arms[0].cross(linear),
                angular + self.arms[1].cross(linear),
            ],
        }
    }

    /// Gives the first node an impulse at once.
    fn apply_impulse(&self, nodes: &mut [Node], impulse: Vec3A) {
        nodes[self.nodes[0] as usize].apply_impulse(impulse, self.arms[0].cross(impulse));
        nodes[self.nodes[1] as usize].apply_impulse(-impulse, impulse.cross(self.arms[1]));
    }

    /// The impulse along a unit vector that changes the relative speed along it by 1.
    fn effective_mass(&self, nodes: &[Node], direction: Vec3A) -> f32 {
        let inverse_mass = |side: usize| {
            let (node, axis) = (
                &nodes[self.nodes[side] as usize],
                self.arms[side].cross(direction),
            );
            node.inverse_mass + axis.dot(node.inverse_inertia * axis)
        };
        let inverse_mass = inverse_mass(0) + inverse_mass(1);
        if inverse_mass > 0.0 {
            inverse_mass.recip()
        } else {
            0.0
        }
    }
}

impl PairImpulse {
    /// Accumulates the impulse, which takes effect when all links have acted.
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
    pub fn new(ends: NodePair, bond: BondId, law: BondLaw, share: f32) -> Self {
        Self {
            ends,
            bond,
            law,
            stiffness_share: share,
            stress: Stress::default(),
            softening: 0.0,
            peak_utilisation: QUIET_UTILISATION,
        }
    }

    #[inline]
    pub fn advance(&mut self, nodes: &[Node], step: f32) -> (LinkState, PairImpulse) {
        let velocity = self.ends.relative_velocity(nodes);
        let rate = self.law.stiffness * self.stiffness_share * step;
        let (mean, gradient) = (velocity.linear * rate, velocity.angular * rate);
        self.stress.mean += mean;
        self.stress.gradient += gradient;
        let state = self.soften();
        if state == LinkState::Broken {
            return (state, self.ends.pair_impulse(SpatialVector::ZERO));
        }
        let (damping, scale) = (DAMPING * (1.0 - self.softening), self.law.area * step);
        let impulse = SpatialVector {
            linear: (self.stress.mean + mean * damping) * scale,
            angular: self.law.moment(self.stress.gradient + gradient * damping) * scale,
        };
        (state, self.ends.pair_impulse(impulse))
    }

    /// Stress beyond the strength that is left softens the bond.
    #[inline]
    fn soften(&mut self) -> LinkState {
        let strength = 1.0 - self.softening;
        if self
            .law
            .is_well_under(&self.stress, strength.min(self.peak_utilisation))
        {
            return LinkState::Steady;
        }
        let load = self.law.utilisation(&self.stress);
        if load > strength {
            // Dividing by the share gives a softened bond the same toughness as any other.
            self.softening += (load - strength) / (self.stiffness_share * (DUCTILITY - 1.0));
            if self.softening >= 1.0 {
                return LinkState::Broken;
            }
            let relief = (1.0 - self.softening) / load;
            self.stress.mean *= relief;
            self.stress.gradient *= relief;
            LinkState::Rising
        } else if load > self.peak_utilisation {
            self.peak_utilisation = 1.05 * load;
            LinkState::Rising
        } else {
            LinkState::Steady
        }
    }

    pub fn is_crushed(&self) -> bool {
        self.law.worst(&self.stress).1 == FailureMode::Compression
    }

    pub fn cracked(&self) -> Crack {
        let stiffness = self.law.stiffness * self.stiffness_share;
        Crack {
            ends: self.ends,
            normal: self.law.normal,
            area: self.law.area,
            stiffness,
            friction: self.law.material.friction,
            elastic_depth: self.law.material.compressive / stiffness,
            gap: 0.0,
            shear: Vec3A::ZERO,
            travel: Vec3A::ZERO,
            max_travel_squared: MAX_CRACK_SLIP_SHARE.powi(2) * self.law.area,
        }
    }
}

impl Crack {
    /// Returns whether its sides still face each other.
    pub fn advance(&mut self, nodes: &mut [Node], step: f32) -> bool {
        let offset = self.ends.relative_velocity(nodes).linear * step;
        let opening = offset.dot(self.normal);
        self.travel += offset;
        self.gap = (self.gap + opening).max(-self.elastic_depth);
        if self.gap < 0.0 {
            let pressure = -self.stiffness * (self.gap + DAMPING * opening).min(0.0);
            let slid = self.shear + (offset - self.normal * opening) * self.stiffness;
            self.shear = slid.clamp_length_max(self.friction * pressure);
            let linear = (self.shear - self.normal * pressure) * (self.area * step);
            self.ends
                .pair_impulse(SpatialVector {
                    linear,
                    ..SpatialVector::ZERO
                })
                .add_to(nodes);
        } else {
            self.shear = Vec3A::ZERO;
        }
        self.travel.length_squared() < self.max_travel_squared
    }
}

impl NodeContact {
    pub fn new(ends: NodePair, nodes: &[Node], normal: Vec3A, gap: f32, friction: f32) -> Self {
        Self {
            ends,
            normal,
            effective_mass: ends.effective_mass(nodes, normal),
            friction,
            gap: gap.max(0.0),
            impulse: 0.0,
        }
    }

    pub fn closing_speed(&self, nodes: &[Node]) -> f32 {
        -self.ends.relative_velocity(nodes).linear.dot(self.normal)
    }

    /// Returns the speed that it took away.
    pub fn solve(&mut self, nodes: &mut [Node], step: f32) -> f32 {
        self.gap -= self.closing_speed(nodes) * step;
        if self.gap >= 0.0 {
            return 0.0;
        }
        let stopped = -self.gap / step;
        let push = stopped * self.effective_mass;
        self.gap = 0.0;
        self.impulse += push;
        self.ends.apply_impulse(nodes, self.normal * -push);
        let sliding = self.ends.relative_velocity(nodes).linear;
        let (direction, speed) = sliding
            .reject_from_normalized(self.normal)
            .normalize_and_length();
        let drag = (speed * self.ends.effective_mass(nodes, direction)).min(self.friction * push);
        self.ends.apply_impulse(nodes, direction * drag);
        stopped
    }
}
