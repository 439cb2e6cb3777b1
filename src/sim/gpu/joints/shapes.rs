//! What never changes of a model's joints, stops, storey springs and wheels. It is sent once, and stays on the device.

use bytemuck::Zeroable;
use glam::{DMat3, DVec3};

use super::layout::{
    AGAINST_TETHER, EXCLUDES, IS_WHEEL, IS_WHEEL_OR_LIMB, JointShape, StopSource, StoreySpring,
    Wheel, buffers,
};
use crate::{
    base::error::Result,
    model::{self, JointId, JointKind, Model, PieceId},
    sim::{
        gpu::{
            GpuSolver,
            convert::{columns, flag_bits, locate},
        },
        impact::ImpactContext,
        rules::NONE,
        solve::{
            constraint::{JointParameters, RowLaw},
            stops::TETHER,
        },
        split::clusters::Clusters,
    },
};

/// The `StopId::index` of each stop that a joint can have.
pub fn stop_indices(model: &Model, id: JointId) -> impl Iterator<Item = u32> + use<> {
    let parameters = JointParameters::of(model, id, 0.0);
    let is_wheel_or_limb = parameters.is_wheel_or_limb();
    let can_be_rigid = move |law| match law {
        RowLaw::Lock | RowLaw::Limit { .. } => true,
        RowLaw::Spring { .. } => !is_wheel_or_limb,
        RowLaw::Motor { .. } | RowLaw::Friction { .. } => false,
    };
    let rows = (0..).zip(parameters.rows());
    (rows.filter(move |&(_, (_, law))| can_be_rigid(law)))
        .flat_map(|(row, _)| [2 * row, 2 * row + 1])
}

pub fn is_wheel(model: &Model, joint: &model::Joint) -> bool {
    matches!(
        model.joint_sets[joint.set as usize].kind,
        JointKind::Wheel(_)
    )
}

/// The model's indices of the springs on the device, which are in order of the two bodies that each joined at first.
pub fn spring_order(model: &Model, clusters: &Clusters) -> Vec<u32> {
    let springs = &model.direction.storey_springs;
    let mut order = Vec::from_iter(model.live_storey_springs().map(|entry| entry.0));
    order.sort_by_key(|&index| bodies_of(&springs[index as usize], clusters));
    order
}

fn bodies_of(spring: &model::StoreySpring, clusters: &Clusters) -> [u32; 2] {
    [spring.lower, spring.upper].map(|piece| clusters.id_of(piece).0)
}

impl GpuSolver {
    /// Returns the numbers of the joints' stops and of the tethers'.
    pub(in crate::sim::gpu) fn write_joint_shapes(
        &mut self,
        context: &ImpactContext,
    ) -> Result<[u32; 2]> {
        let model = context.model;
        let shape = |id| joint_shape(id, model, self.settings.origin);
        let mut shapes = Vec::from_iter(JointId::all(model.joints.len()).map(shape));
        let (mut sources, mut tether_ends) = (Vec::new(), Vec::new());
        for &id in &context.stops.joints {
            shapes[id].first_stop = sources.len() as u32;
            sources.extend(stop_indices(model, id).map(|index| StopSource {
                joint: id.0,
                index,
                ..Zeroable::zeroed()
            }));
            shapes[id].end_stop = sources.len() as u32;
        }
        let counts = [sources.len(), context.stops.tethers.len()].map(|count| count as u32);
        for tether in &context.stops.tethers {
            let first_end = tether_ends.len() as u32;
            for end in &tether.joints {
                shapes[end.joint].tether_stop = sources.len() as u32;
                shapes[end.joint].flags |= AGAINST_TETHER * u32::from(end.is_base);
                tether_ends.push(2 * end.joint.0 + u32::from(!end.is_base));
            }
            sources.push(StopSource {
                joint: tether.joints[0].joint.0,
                index: TETHER.into(),
                first_end,
                end_count: tether.joints.len() as u32,
                rigid_length: tether.rigid_length as f32,
            });
        }
        self.compute.write(buffers::joint_shapes, &shapes)?;
        self.compute.write(buffers::stop_sources, &sources)?;
        self.compute.write(buffers::tether_ends, &tether_ends)?;
        Ok(counts)
    }

    pub(in crate::sim::gpu) fn write_springs(
        &mut self,
        model: &Model,
        clusters: &Clusters,
    ) -> Result<()> {
        let spring = |index: u32| &model.direction.storey_springs[index as usize];
        let springs = Vec::from_iter(spring_order(model, clusters).into_iter().map(spring));
        let mut records = Vec::new();
        for storey in springs.chunk_by(|a, b| bodies_of(a, clusters) == bodies_of(b, clusters)) {
            let range = [records.len(), records.len() + storey.len()].map(|end| end as u32);
            records.extend(storey.iter().map(|spring| spring_record(spring, range)));
        }
        self.compute.write(buffers::storey_springs, &records)
    }

    pub(in crate::sim::gpu) fn write_wheels(
        &mut self,
        model: &Model,
        clusters: &Clusters,
    ) -> Result<()> {
        let (mut wheels, mut piece_chassis) = (Vec::new(), Vec::new());
        for (id, joint) in (0..)
            .zip(&model.joints)
            .filter(|own| is_wheel(model, own.1))
        {
            wheels.extend(self.proxied.get(&joint.piece).map(|hulls| Wheel {
                hull: hulls.own,
                joint: id,
                index: hulls.index as u32,
                padding: [0; 2],
            }));
            piece_chassis.resize(model.pieces.len(), NONE);
            let Some(chassis) = joint.base else { continue };
            for piece in model.pieces_of(model.piece(chassis).object) {
                if clusters.id_of(piece) == clusters.id_of(chassis) {
                    piece_chassis[piece] = chassis.0;
                }
            }
        }
        self.compute.write(buffers::wheels, &wheels)?;
        self.compute.write(buffers::piece_chassis, &piece_chassis)
    }
}

fn joint_shape(id: JointId, model: &Model, origin: DVec3) -> JointShape {
    let (joint, parameters) = (&model.joints[id], JointParameters::of(model, id, 0.0));
    let arm = |piece: PieceId, anchor: DVec3| (anchor - model.piece(piece).mass.centre).as_vec3();
    let (world_cell, arm_a) = match joint.base {
        Some(base) => (Zeroable::zeroed(), arm(base, joint.anchors[1])),
        None => locate(joint.anchors[1], origin),
    };
    let flags = [
        (!parameters.set.collide && joint.base.is_some(), EXCLUDES),
        (is_wheel(model, joint), IS_WHEEL),
        (parameters.is_wheel_or_limb(), IS_WHEEL_OR_LIMB),
    ];
    JointShape {
        arm_a,
        piece_a: joint.base.map_or(model.pieces.len() as u32, |base| base.0),
        arm_b: arm(joint.piece, joint.anchors[0]),
        piece_b: joint.piece.0,
        world_cell,
        length: joint.length() as f32,
        first_stop: 0,
        end_stop: 0,
        tether_stop: NONE,
        flags: flag_bits(flags),
    }
}

fn spring_record(spring: &model::StoreySpring, storey: [u32; 2]) -> StoreySpring {
    let [forces, torques] = [0, 1].map(|part| {
        let [x, y, z] = spring.unit_load_wrenches.map(|wrench| wrench[part]);
        columns(DMat3::from_cols(x, y, z))
    });
    StoreySpring {
        forces,
        torques,
        pieces: [spring.lower.0, spring.upper.0],
        storey,
        bond: spring.bond.0,
        share: spring.share as f32,
        stiffness: spring.stiffness as f32,
        damping: spring.damping as f32,
        max_drift: spring.max_drift as f32,
        padding: [0; 3],
    }
}
