//! The attributes of joints, and the joints that a table adds.

use glam::DVec3;

use super::{Access, Cell, Change, Column, Editor, axis};
use crate::{
    base::curve::Varying,
    model::{Joint, JointGroup, JointId, JointKind, JointParameter, JointSet, PieceId, PointKind},
    scene::{
        build::{joints::parameters_of, rigging::shot_joint},
        data::limits::POSITION,
    },
};

pub fn columns() -> Vec<Column> {
    let mut columns = Vec::from(
        ["name", "type", "piece", "other", "piece_id", "other_id"]
            .map(|name| (name, Access::ReadOnly)),
    );
    let vectors = [
        "x", "y", "z", "other_x", "other_y", "other_z", "axis_x", "axis_y", "axis_z",
    ];
    columns.extend(vectors.map(|name| (name, Access::Number(POSITION))));
    for (name, ..) in JointKind::NAMED
        .into_iter()
        .flat_map(|kind| parameters_of(kind.1))
    {
        if columns.iter().all(|column| column.0 != name) {
            // A parameter's range depends on the joint's type, so `set_joint` checks it.
            columns.push((name, Access::Number(-1e18..=1e18)));
        }
    }
    columns.extend(["collide", "removed"].map(|name| (name, Access::Number(0.0..=1.0))));
    columns
}

impl Editor<'_> {
    pub(super) fn joint_cell(&self, id: JointId, name: &str) -> Cell {
        let (model, shot) = (&self.built.model, &self.built.shot);
        let (joint, set) = (
            &model.joints[id],
            &model.joint_sets[model.joints[id].set as usize],
        );
        let parameter = || {
            let (_, parameter, _, unit) = parameters_of(set.kind)
                .into_iter()
                .find(|entry| entry.0 == name)?;
            Some(
                set.get(parameter)?
                    .at(0.0, joint.anchors[0], joint.length())
                    / unit,
            )
        };
        match name {
            "name" => Cell::Text(shot.joint_name(&shot.joints[id])),
            "type" => Cell::of(set.kind.name()),
            "collide" => Cell::Number(set.collide.into()),
            "axis_x" | "axis_y" | "axis_z" => Cell::Number(joint.axis[axis(name)]),
            "other_x" | "other_y" | "other_z" if set.kind.has_length() => {
                Cell::Number(joint.anchors[1][axis(name)])
            }
            _ => parameter().map_or(Cell::Empty, Cell::Number),
        }
    }

    pub(super) fn set_joint(&mut self, id: JointId, name: &str, number: f64) -> Change {
        let kind = self.built.model.joint_sets[self.built.model.joints[id].set as usize].kind;
        let joint = &mut self.built.model.joints[id];
        match name {
            "removed" => self.removed_joints.extend((number != 0.0).then_some(id)),
            "x" | "y" | "z" => joint.anchors[..if kind.has_length() { 1 } else { 2 }]
                .iter_mut()
                .for_each(|anchor| anchor[axis(name)] = number),
            "other_x" | "other_y" | "other_z" if kind.has_length() => {
                joint.anchors[1][axis(name)] = number
            }
            "other_x" | "other_y" | "other_z" => {}
            "axis_x" | "axis_y" | "axis_z" => joint.axis[axis(name)] = number,
            "collide" => self.own_set(id).collide = number != 0.0,
            _ => {
                let found = parameters_of(kind)
                    .into_iter()
                    .find(|entry| entry.0 == name);
                let (_, parameter, range, unit) = found
                    .ok_or_else(|| format!("a joint of type {} has no `{name}`", kind.name()))?;
                if !range.contains(&number) {
                    return Err(format!(
                        "`{name}` must be from {:e} to {:e}, and not {number}",
                        range.start(),
                        range.end()
                    ));
                }
                let parameters = &mut self.own_set(id).parameters;
                parameters.retain(|entry| entry.0 != parameter);
                parameters.push((parameter, Varying::constant(number * unit)));
            }
        }
        Ok(())
    }

    /// Checks a joint after all changes to it, and normalises its axis.
    pub(super) fn check_joint(&mut self, id: JointId) -> Change {
        let model = &mut self.built.model;
        let joint = &mut model.joints[id];
        if (joint.axis.length() - 1.0).abs() > 1e-12 {
            joint.axis = joint.axis.try_normalize().ok_or("its axis is zero")?;
        }
        self.built.shot.joints[id].anchors = joint.anchors;
        let set = &model.joint_sets[joint.set as usize];
        let is_slack = set.kind == JointKind::Spring
            && set
                .get(JointParameter::Stiffness)
                .or(set.get(JointParameter::Damping))
                .is_none();
        if is_slack {
            Err("give the spring a `stiffness` in newtons a metre".into())
        } else {
            Ok(())
        }
    }

    /// Returns a set that only this joint uses. The first sets may be shared, and so are copied.
    fn own_set(&mut self, id: JointId) -> &mut JointSet {
        let model = &mut self.built.model;
        if (model.joints[id].set as usize) < self.shared_sets {
            model
                .joint_sets
                .push(model.joint_sets[model.joints[id].set as usize].clone());
            model.joints[id].set = model.joint_sets.len() as u32 - 1;
        }
        &mut model.joint_sets[model.joints[id].set as usize]
    }

    /// Adds a joint between the pieces' centres, named `GROUP/INDEX` with the next index. Returns
    /// its id.
    pub(super) fn add_joint(
        &mut self,
        group: &str,
        kind: JointKind,
        piece: PieceId,
        base: Option<PieceId>,
    ) -> JointId {
        let (model, shot) = (&mut self.built.model, &mut self.built.shot);
        let centres = [piece, base.unwrap_or(piece)].map(|id| model.piece(id).mass.centre);
        let anchors = if kind.has_length() {
            centres
        } else {
            [centres[0].midpoint(centres[1]); 2]
        };
        let joint = Joint {
            set: model.joint_sets.len() as u32,
            piece,
            base,
            anchors,
            axis: DVec3::Y,
        };
        model.joints.push(joint);
        model.joint_sets.push(JointSet {
            kind,
            parameters: Vec::new(),
            collide: true,
        });
        let (named, groups) = (
            JointGroup {
                name: group.to_owned(),
                kind: kind.name().into(),
            },
            &mut shot.header.joints,
        );
        let number = groups
            .iter()
            .position(|known| *known == named)
            .unwrap_or_else(|| {
                groups.push(named);
                groups.len() - 1
            });
        let last = shot
            .joints
            .iter()
            .rfind(|joint| groups[joint.group as usize].name == group);
        let index = last.map_or(0, |joint| joint.index + 1);
        shot.joints.push(shot_joint(number as u32, index, &joint));
        JointId::new(shot.joints.len() - 1)
    }

    pub(super) fn drop_removed_joints(&mut self) {
        fn drop_from<T>(list: &mut Vec<T>, removed: &std::collections::BTreeSet<JointId>) {
            let mut ids = JointId::all(list.len());
            list.retain(|_| ids.next().is_some_and(|id| !removed.contains(&id)));
        }
        drop_from(&mut self.built.model.joints, &self.removed_joints);
        drop_from(&mut self.built.shot.joints, &self.removed_joints);
        for attribute in self
            .built
            .shot
            .attributes
            .iter_mut()
            .filter(|attribute| attribute.of == PointKind::Joints)
        {
            drop_from(&mut attribute.values, &self.removed_joints);
        }
    }
}
