//! The directions in which joints are rigid, each as a frictionless contact, so that the impact
//! solver can follow a blow through a joint.

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Coordinate, JointParameters, RowLaw, UNBOUNDED},
    joints::Joints,
    tethers::{Anchor, JointEnd, Tether, find_tethers},
};
use crate::{
    base::{error::Result, math::Motion},
    mesh::DisjointSets,
    model::{BondId, JointId, JointParameter, Model, PieceId, frame::Presence},
    sim::{
        cpu::joint_angle,
        momentum::rotated_tensor,
        rigid::{Contact, RigidSolver},
        rules::breaking::{LEVERAGE, LOAD_PERIOD, TAUT_FRACTION},
        split::clusters::{Clusters, Motions},
    },
};

/// The `StopId::index` of a tether's stop.
pub const TETHER: u8 = u8::MAX;

/// One side of a lock, of a limit or of a spring that counts as rigid, or the full length of a tether.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    pub id: StopId,
    /// The bit mask of the joint's rows that the stop stands for.
    pub rows: u16,
    /// The force at which a joint itself breaks, and which joint that is.
    pub strength: f32,
    pub weakest: JointId,
    /// The lever from the joint's anchor to the contact's point.
    pub arm: Vec3,
    /// `LEVERAGE` for a stop that passes a torque, and otherwise 1. Thresholds of speed scale with it.
    pub leverage: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StopId {
    pub joint: JointId,
    /// Twice the row's index, plus 1 for its lower side.
    pub index: u8,
}

/// The joints that could pass a blow to a bond: those that lead to a bonded piece, directly or not.
pub struct JointStops {
    pub joints: Vec<JointId>,
    /// The tethers among those joints, in order of their first joints.
    pub tethers: Vec<Tether>,
}

/// The scene at the start of a step.
struct Poses<'a> {
    model: &'a Model,
    clusters: &'a Clusters,
    motions: Motions,
    time: f64,
}

impl JointStops {
    pub fn new(model: &Model, clusters: &Clusters) -> Self {
        let mut sets = DisjointSets::new(model.pieces.len());
        for joint in &model.joints {
            let base = joint.base.unwrap_or(joint.piece);
            sets.join(clusters.id_of(joint.piece).0, clusters.id_of(base).0);
        }
        let mut is_bonded = vec![false; model.pieces.len()];
        (clusters.breakable()).for_each(|id| is_bonded[sets.root(id.0) as usize] = true);
        let joints = JointId::enumerate(&model.joints)
            .filter(|(_, joint)| is_bonded[sets.root(clusters.id_of(joint.piece).0) as usize]);
        let joints = Vec::from_iter(joints.map(|entry| entry.0));
        Self {
            tethers: find_tethers(&joints, model, clusters),
            joints,
        }
    }

    /// The joints that a stop's force passes through, each by the end that the contact's `piece` is at.
    pub fn joints_of(&self, StopId { joint, index }: StopId) -> Vec<JointEnd> {
        match (self.tethers).binary_search_by_key(&joint, |tether| tether.joints[0].joint) {
            Ok(found) if index == TETHER => self.tethers[found].joints.clone(),
            _ => vec![JointEnd {
                joint,
                is_base: false,
            }],
        }
    }

    /// Returns the stops of all unbroken joints, as contacts.
    pub fn contacts(
        &self,
        (joints, time): (&Joints, f64),
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Vec<Contact>> {
        let holding = || {
            self.joints
                .iter()
                .copied()
                .filter(|&id| joints.is_unbroken(id))
        };
        let pieces = holding().flat_map(|id| model.joints[id].pieces());
        let poses = Poses {
            model,
            clusters,
            motions: clusters.motions(pieces.map(|piece| clusters.id_of(piece)), rigid)?,
            time,
        };
        let mut stops = Vec::new();
        holding().for_each(|id| poses.add_joint(id, &mut stops));
        for tether in &self.tethers {
            if tether
                .joints
                .iter()
                .all(|end| joints.is_unbroken(end.joint))
            {
                stops.extend(poses.tether_stop(tether));
            }
        }
        Ok(stops)
    }
}

impl Poses<'_> {
    fn add_joint(&self, id: JointId, stops: &mut Vec<Contact>) {
        let (joint, parameters) = (
            &self.model.joints[id],
            JointParameters::of(self.model, id, self.time),
        );
        let pieces = (joint.piece, joint.base);
        if !self.can_move_apart(pieces) {
            return;
        }
        let ends = [false, true].map(|is_base| JointEnd { joint: id, is_base }.anchor(self.model));
        let [body, base] = ends.map(|end| self.motion_at(end));
        let [base_frame, frame] = parameters.frames();
        let (base_frame, frame) = (base.rotation * base_frame, body.rotation * frame);
        let (rows, offset) = (parameters.rows(), body.position - base.position);
        let [force, torque] = [JointParameter::BreakForce, JointParameter::BreakTorque]
            .map(|limit| parameters.get(limit, UNBOUNDED));

        for (&(coordinate, law), row) in rows.iter().zip(0..) {
            // A row's value changes by `scale` metres along `direction`, at `arm` from the anchor.
            let (value, scale, direction, arm, strength) = match coordinate {
                Coordinate::X | Coordinate::Y | Coordinate::Z => {
                    let axis = base_frame * DVec3::AXES[coordinate as usize];
                    (offset.dot(axis), 1.0, axis, DVec3::ZERO, force)
                }
                Coordinate::Distance => {
                    let (direction, length) = offset.normalize_and_length();
                    (length, 1.0, direction, DVec3::ZERO, force)
                }
                _ => {
                    let (angle, axis) = joint_angle(base_frame.inverse() * frame, coordinate);
                    let across = match coordinate {
                        Coordinate::Swing => DVec3::X,
                        Coordinate::SwingY => DVec3::Z,
                        _ => DVec3::Y,
                    };
                    let direction = across.reject_from_normalized(axis).normalize_or_zero();
                    let (axis, direction) = (base_frame * axis, base_frame * direction);
                    let lever =
                        f64::from(LEVERAGE) * self.radius_of_gyration(pieces, body.position, axis);
                    let arm = direction.cross(axis) * lever;
                    (angle, lever, direction, arm, torque / lever)
                }
            };
            let leverage = if arm == DVec3::ZERO { 1.0 } else { LEVERAGE };
            let gaps = match law {
                RowLaw::Lock => [0.0; 2],
                RowLaw::Limit { lower, upper } => [upper - value, value - lower],
                RowLaw::Spring {
                    stiffness, damping, ..
                } if !parameters.is_wheel_or_limb() => {
                    let point = body.position + arm;
                    let speed = (body.velocity_at(point) - base.velocity_at(point)).dot(direction);
                    let [stiffness, damping] =
                        [stiffness, damping].map(|law| law * (f64::from(leverage) / scale).powi(2));
                    if !self.spring_tears(
                        pieces,
                        [stiffness, damping],
                        speed.abs() / f64::from(leverage),
                    ) {
                        continue;
                    }
                    [0.0; 2]
                }
                _ => continue,
            };
            for ((gap, normal), index) in
                gaps.into_iter().zip([direction, -direction]).zip(2 * row..)
            {
                let stop = Stop {
                    id: StopId { joint: id, index },
                    strength: strength as f32,
                    rows: 1 << row,
                    leverage,
                    weakest: id,
                    arm: arm.as_vec3(),
                };
                if gap < 0.5 * UNBOUNDED {
                    let place = (body.position + arm, normal, gap * scale);
                    stops.push(contact(stop, pieces, [body, base], place));
                }
            }
        }
    }

    /// A tether's ends can be no farther apart than its length.
    fn tether_stop(&self, tether: &Tether) -> Option<Contact> {
        let pieces = (tether.ends[0].0?, tether.ends[1].0);
        let [first, last] = tether.ends.map(|end| self.motion_at(end));
        let (direction, distance) = (first.position - last.position).normalize_and_length();
        let is_free = |end: &JointEnd| {
            let cluster = end
                .anchor(self.model)
                .0
                .map(|piece| self.clusters.of_piece(piece));
            cluster.is_some_and(|cluster| !cluster.immovable)
        };
        let parameters = |end: &JointEnd| JointParameters::of(self.model, end.joint, self.time);
        let ropes: f64 = tether
            .joints
            .iter()
            .map(|end| parameters(end).rope_length())
            .sum();
        let strength = |end: &JointEnd| {
            (
                parameters(end).get(JointParameter::BreakForce, UNBOUNDED),
                end.joint,
            )
        };
        let (strength, weakest) =
            (tether.joints.iter().map(strength)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let stop = Stop {
            id: StopId {
                joint: tether.joints[0].joint,
                index: TETHER,
            },
            // A ball joint's first three rows are its locks, and a rope has only one.
            rows: 0b111,
            strength: strength as f32,
            weakest,
            arm: Vec3::ZERO,
            leverage: 1.0,
        };
        let gap = TAUT_FRACTION * tether.rigid_length + ropes - distance;
        (self.can_move_apart(pieces) && tether.joints[1..].iter().all(is_free)).then(|| {
            contact(
                stop,
                pieces,
                [first, last],
                (first.position, direction, gap),
            )
        })
    }

    /// Whether a spring that is stretched at this speed would tear a piece out, sooner than a
    /// sustained load is answered. Such a spring counts as rigid.
    fn spring_tears(
        &self,
        (piece, other): (PieceId, Option<PieceId>),
        [stiffness, damping]: [f64; 2],
        speed: f64,
    ) -> bool {
        let (model, clusters) = (self.model, self.clusters);
        let pieces = || std::iter::once(piece).chain(other);
        let free = pieces()
            .map(|piece| clusters.of_piece(piece))
            .filter(|cluster| !cluster.immovable);
        let inverse_mass: f64 = free.map(|cluster| cluster.mass.mass.recip()).sum();
        let seconds = (stiffness * inverse_mass).sqrt().recip().min(LOAD_PERIOD);
        let hold = |bond: BondId| {
            f64::from(clusters.bond_material(bond).weakest()) * model.bonds[bond].area
        };
        let strengths =
            pieces().filter_map(|piece| clusters.intact_bonds(piece).map(hold).reduce(f64::max));
        (stiffness * seconds + damping) * speed > strengths.fold(f64::INFINITY, f64::min)
    }

    fn can_move_apart(&self, (piece, other): (PieceId, Option<PieceId>)) -> bool {
        let is_here = |piece| self.clusters.of_piece(piece).presence == Presence::Here;
        other.is_none_or(|other| self.clusters.id_of(other) != self.clusters.id_of(piece))
            && is_here(piece)
            && other.is_none_or(is_here)
    }

    fn motion_at(&self, (piece, anchor): Anchor) -> Motion {
        let Some(id) = piece.map(|piece| self.clusters.id_of(piece)) else {
            return Motion::default().of_part(anchor);
        };
        self.motions[&id].of_part(anchor - self.clusters.get(id).mass.centre)
    }

    /// The radius of gyration about an axis, of the body that is easier to turn. All its mass
    /// at that radius would have its kinetic energy.
    fn radius_of_gyration(
        &self,
        (piece, other): (PieceId, Option<PieceId>),
        point: DVec3,
        axis: DVec3,
    ) -> f64 {
        let moment_and_mass = |piece: PieceId| {
            let id = self.clusters.id_of(piece);
            let (cluster, motion) = (self.clusters.get(id), &self.motions[&id]);
            let own = axis.dot(rotated_tensor(cluster.mass.inertia, motion.rotation) * axis);
            let offset = (motion.position - point).cross(axis).length_squared();
            (!cluster.immovable).then_some((own + cluster.mass.mass * offset, cluster.mass.mass))
        };
        let bodies = std::iter::once(piece)
            .chain(other)
            .filter_map(moment_and_mass);
        (bodies.min_by(|a, b| a.0.total_cmp(&b.0)))
            .map_or(self.model.size_of(piece), |(moment, mass)| {
                (moment / mass).sqrt()
            })
    }
}

fn contact(
    stop: Stop,
    (piece, other): (PieceId, Option<PieceId>),
    [own, base]: [Motion; 2],
    (point, normal, gap): (DVec3, DVec3, f64),
) -> Contact {
    Contact {
        piece,
        other,
        point,
        advance: DVec3::ZERO,
        normal,
        touching_points: 1,
        touching_area: 0.0,
        gap,
        closing_speed: (own.velocity_at(point) - base.velocity_at(point)).dot(normal),
        impulse: 0.0,
        stop: Some(stop),
    }
}
