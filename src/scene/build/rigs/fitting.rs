//! Puts rigs into a model.

use glam::{DAffine3, DQuat, DVec3};

use super::{Rig, RigKind};
use crate::{
    base::{error::Result, math::Random},
    mesh::TriangleBvh,
    model::{Joint, JointGroup, JointId, JointKind, PieceId, TreeSkeleton},
    procedural::rig::{Multibody, default_forward},
    scene::build::{
        BuiltScene, Scene,
        cut::{Cut, Geometry, SourceMeshes},
        object::Object,
        rigging::shot_joint,
    },
};

/// The distance in metres from a tree's foot within which it finds a piece to root in.
const ROOT_REACH: f64 = 0.3;

impl Scene {
    pub(in crate::scene::build) fn rig(
        &self,
        object: &Object,
        rig: &Rig,
        sources: &SourceMeshes,
        random: Random,
    ) -> Result<Cut> {
        let blame = |cause| object.place(rig.kind.key()).blame(cause);
        let model = rig
            .model
            .as_ref()
            .map(|path| sources[path.as_path()].mesh.clone());
        let transformed = |mut mesh: crate::mesh::soup::Mesh, transform: DAffine3| {
            mesh.transform_from(0, 0, &transform);
            mesh
        };
        let mut alignment = DQuat::IDENTITY;
        let (mut multibody, mesh) = match &rig.kind {
            RigKind::Vehicle(vehicle) => {
                let is_own = model.is_some();
                let mesh = transformed(
                    model.unwrap_or_else(|| vehicle.bodywork(random)),
                    object.from_file,
                );
                let forward = vehicle.forward.map(|axis| object.from_file.matrix3 * axis);
                let forward = forward.unwrap_or(if is_own {
                    default_forward(&mesh)
                } else {
                    DVec3::X
                });
                if forward.y != 0.0 {
                    return Err(object.place("vehicle").error(
                        "`forward` is the axis that points up; choose another, or set `up`",
                    ));
                }
                alignment = DQuat::from_rotation_y(forward.z.atan2(forward.x));
                let mut mesh = transformed(mesh, DAffine3::from_quat(alignment));
                (
                    vehicle
                        .rig(&mut mesh, self.gravity.length())
                        .map_err(blame)?,
                    mesh,
                )
            }
            RigKind::Tree(tree) => {
                let material = &self.materials[object.behaviour.material as usize].1;
                let (model, gravity) = (
                    model.map(|mesh| transformed(mesh, object.from_file)),
                    object.rotation.inverse() * self.gravity,
                );
                tree.rig(model, &object.from_file, material, gravity, random)
                    .map_err(blame)?
            }
        };
        multibody.place(object.rotation, object.position);
        let placement =
            DAffine3::from_rotation_translation(object.rotation * alignment, object.position)
                * object.from_file;
        Ok(object.plain_cut(Geometry::Rig(multibody.into(), placement), &mesh))
    }
}

impl BuiltScene {
    /// Adds the rigs' joints after the scene's own, and names them `OBJECT.rig/INDEX`.
    pub(in crate::scene::build) fn join_rigs(&mut self) {
        let Self {
            model, shot, rigs, ..
        } = self;
        for (object, multibody) in rigs {
            let Some((_, first)) = multibody.joints.first() else {
                continue;
            };
            let (group, name) = (
                shot.header.joints.len() as u32,
                &shot.header.objects[*object as usize],
            );
            shot.header.joints.push(JointGroup {
                name: format!("{name}.rig"),
                kind: first.kind.name().into(),
            });
            for (index, (joint, set)) in (0..).zip(multibody.joints.drain(..)) {
                shot.joints.push(shot_joint(group, index, &joint));
                model.joints.push(Joint {
                    set: model.joint_sets.len() as u32,
                    ..joint
                });
                model.joint_sets.push(set);
            }
            let (first_piece, segments) = (
                model.pieces_of(*object).start(),
                std::mem::take(&mut multibody.segments),
            );
            shot.header
                .extras
                .skeletons
                .extend((!segments.is_empty()).then_some(TreeSkeleton {
                    first_piece,
                    segments,
                }));
        }
    }

    /// A rig goes whole to the layer of its chassis or its trunk.
    pub(in crate::scene::build) fn keep_rigs_together(&mut self) {
        for (object, _) in &self.rigs {
            let pieces = self.model.pieces_of(*object);
            let layer = self.model.piece(pieces.start()).label.layer;
            pieces.for_each(|id| self.model.pieces[id].label.layer = layer);
        }
    }

    pub(in crate::scene::build) fn set_wind_areas(&mut self) {
        for (object, Multibody { drag_areas, .. }) in &self.rigs {
            let first = self.model.pieces_of(*object).start().index();
            self.model.direction.area_tensors[first..][..drag_areas.len()]
                .copy_from_slice(drag_areas);
        }
    }

    /// A tree is rooted in the piece that it stands on, and goes where that goes.
    pub(in crate::scene::build) fn root_trees(&mut self) {
        let Self {
            model, shot, rigs, ..
        } = self;
        let is_root = |joint: &Joint| {
            joint.base.is_none()
                && matches!(
                    model.joint_sets[joint.set as usize].kind,
                    JointKind::Limb(_)
                )
        };
        let roots = Vec::from_iter(
            JointId::all(model.joints.len()).filter(|&id| is_root(&model.joints[id])),
        );
        if roots.is_empty() {
            return;
        }
        let is_ground = |id: &PieceId| {
            rigs.binary_search_by_key(&model.piece(*id).object, |entry| entry.0)
                .is_err()
        };
        let grounds = Vec::from_iter(
            PieceId::all(model.pieces.len())
                .filter(is_ground)
                .map(|id| (id, model.piece(id).bounds())),
        );
        for root in roots {
            let (foot, layer) = (
                model.joints[root].anchors[0],
                model.piece(model.joints[root].piece).label.layer,
            );
            let near = grounds.iter().filter(|(id, bounds)| {
                bounds.distance_squared(foot) < ROOT_REACH.powi(2)
                    && model.piece(*id).label.layer <= layer
            });
            let gap = |&(id, _): &(PieceId, _)| {
                let (surface, centre) = (&model.piece(id).surface, model.piece(id).mass.centre);
                let corners = surface.triangles.iter().map(|triangle| {
                    triangle
                        .vertices
                        .map(|vertex| centre + surface.positions[vertex as usize].as_dvec3())
                });
                Some((
                    TriangleBvh::new(corners.collect())
                        .nearest(foot, ROOT_REACH, |_| true)?
                        .1
                        .distance(foot),
                    id,
                ))
            };
            let on_floor = model.ground.map_or(f64::MAX, |_| foot.y.abs());
            let base = near
                .filter_map(gap)
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|nearest| nearest.0 < on_floor)
                .map(|nearest| nearest.1);
            (model.joints[root].base, shot.joints[root].other) = (base, base);
        }
    }
}
