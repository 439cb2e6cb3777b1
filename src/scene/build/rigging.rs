//! The tables that work on whole objects once they are cut: bonds, zones and joints.

use super::{
    BuiltScene, Context,
    bonds::BondTable,
    data,
    document::Node,
    joints::JointTable,
    values::read_each,
    zones::{ZoneIndex, ZoneTable},
};
use crate::{
    base::error::Result,
    model::{
        BondId, IdRange, Joint, JointGroup, Model, PointKind, Shot, ShotBond, ShotJoint, Zone,
    },
};

/// The bond, zone and joint tables, each in order of name.
#[derive(Debug)]
pub struct Rigging {
    bonds: Vec<BondTable>,
    zones: Vec<ZoneTable>,
    joints: Vec<JointTable>,
}

impl Rigging {
    pub fn read(scene: &data::Scene, root: &Node, context: &Context) -> Result<Self> {
        Ok(Self {
            bonds: read_each(&scene.bond, root.at("bond"), |_, keys, table| {
                BondTable::read(keys, table, context)
            })?,
            zones: read_each(&scene.zone, root.at("zone"), |_, keys, table| {
                ZoneTable::read(keys, table, context)
            })?,
            joints: read_each(&scene.joint, root.at("joint"), |name, keys, table| {
                JointTable::read(name, keys, table, context)
            })?,
        })
    }

    pub fn materials(&self) -> impl Iterator<Item = u32> {
        self.bonds.iter().filter_map(|table| table.material)
    }

    pub fn apply(
        &self,
        scene: &super::Scene,
        BuiltScene { model, shot, .. }: &mut BuiltScene,
    ) -> Result<()> {
        for table in &self.bonds {
            let first = BondId::new(model.bonds.len());
            model.bonds.extend(table.bonds(model, &shot.header)?);
            let bonds = IdRange::new(first, BondId::new(model.bonds.len())).collect();
            model.zones.list_mut().push(Zone {
                bonds,
                parameters: table.parameters.clone(),
                ..Zone::default()
            });
        }
        let mut index = None;
        for table in &self.zones {
            let index = index.get_or_insert_with(|| ZoneIndex::new(model));
            for mut zone in table.build(scene, model, &shot.header, index)? {
                if zone.removes_at_once() {
                    (zone.bonds.iter()).for_each(|&bond| model.bonds[bond].broken = true);
                    zone.action = None;
                }
                model.zones.list_mut().push(zone);
            }
        }
        for (set, table) in (0..).zip(&self.joints) {
            let joints = table.joints(set, model, &shot.header)?;
            shot.joints.extend(
                (0..)
                    .zip(&joints)
                    .map(|(index, joint)| shot_joint(set, index, joint)),
            );
            shot.header.joints.push(JointGroup {
                name: table.name.clone(),
                kind: table.set.kind.name().into(),
            });
            model.joints.extend(joints);
            model.joint_sets.push(table.set.clone());
        }
        Ok(())
    }
}

/// Gives the bonds their final ids. Call it once all are made, and the removed ones are known.
pub fn number_bonds(model: &mut Model, shot: &mut Shot) {
    let order = put_removed_bonds_last(model);
    let kept = model.bonds.iter().filter(|bond| !bond.broken);
    shot.bonds = Vec::from_iter(kept.map(ShotBond::of)).into();
    for attribute in shot
        .attributes
        .iter_mut()
        .filter(|attribute| attribute.of == PointKind::Bonds)
    {
        attribute.values = order[..shot.bonds.len()]
            .iter()
            .map(|&old| attribute.value(old.index()).to_owned())
            .collect();
    }
}

/// The simulator keeps removed bonds as cracks. Users never see them, so they get no id in a cache.
/// Returns the former ids.
fn put_removed_bonds_last(model: &mut Model) -> Vec<BondId> {
    let mut order = Vec::from_iter(BondId::all(model.bonds.len()));
    order.sort_by_key(|&old| model.bonds[old].broken);
    let mut new_id = vec![BondId(0); order.len()];
    BondId::enumerate(&order).for_each(|(new, &old)| new_id[old] = new);
    model.bonds.sort_by_key(|bond| bond.broken);
    for zone in model.zones.list_mut() {
        zone.bonds.iter_mut().for_each(|bond| *bond = new_id[*bond]);
        zone.bonds.sort_unstable();
    }
    let edits = std::mem::take(&mut model.bond_edits).into_iter();
    model.bond_edits = edits.map(|(old, edits)| (new_id[old], edits)).collect();
    order
}

pub fn shot_joint(group: u32, index: u32, joint: &Joint) -> ShotJoint {
    ShotJoint {
        group,
        index,
        piece: joint.piece,
        other: joint.base,
        anchors: joint.anchors,
    }
}
