//! The `[joint.NAME]` tables.

use glam::DVec3;

use super::{
    Context, POSITION,
    bonds::{GAP, USUAL_GAP, read_neighbours},
    document::Node,
    selection::Selection,
    values::{Keys, Range},
};
use crate::{
    base::{curve::Varying, error::Result, math::MassProperties},
    model::{Joint, JointKind, JointParameter, JointSet, Model, PieceId, Shot},
    procedural::rig::{Neighbours, nearest_piece},
};

const DEGREE: f64 = std::f64::consts::PI / 180.0;
const AMOUNT: Range = 0.0..=1e18;

#[derive(Debug)]
pub struct JointTable {
    pub name: String,
    pub set: JointSet,
    selection: Selection,
    /// On the first object, and on the second or the world.
    anchors: [Option<DVec3>; 2],
    axis: Option<DVec3>,
    /// Where they are seeded.
    neighbours: Option<Neighbours>,
    table: Node,
}

/// Each key that a kind has, with its range and its unit.
pub fn parameters_of(kind: JointKind) -> Vec<(&'static str, JointParameter, Range, f64)> {
    use JointKind as Kind;
    use JointParameter::*;
    let (travel, unit) = if kind == Kind::Slider {
        (-1e7..=1e7, 1.0)
    } else {
        (-180.0..=180.0, DEGREE)
    };
    let has_axis = matches!(kind, Kind::Hinge | Kind::Slider | Kind::ConeTwist);
    let all = [
        (has_axis, ("lower", Lower, travel.clone(), unit)),
        (has_axis, ("upper", Upper, travel.clone(), unit)),
        (
            kind == Kind::ConeTwist,
            ("swing", Swing, 0.0..=180.0, DEGREE),
        ),
        (kind.has_length(), ("length", Length, 0.0..=1e7, 1.0)),
        (kind == Kind::Spring, ("max_length", Upper, 0.0..=1e7, 1.0)),
        (
            matches!(kind, Kind::Hinge | Kind::Slider),
            ("rest", Rest, travel, unit),
        ),
        (kind != Kind::Rope, ("stiffness", Stiffness, AMOUNT, 1.0)),
        (kind != Kind::Rope, ("damping", Damping, AMOUNT, 1.0)),
        (
            kind == Kind::Weld,
            ("angular_stiffness", AngularStiffness, AMOUNT, 1.0),
        ),
        (
            kind == Kind::Weld,
            ("angular_damping", AngularDamping, AMOUNT, 1.0),
        ),
        (has_axis, ("motor_speed", MotorSpeed, -1e5..=1e5, unit)),
        (has_axis, ("motor_strength", MotorStrength, AMOUNT, 1.0)),
        (true, ("break_force", BreakForce, AMOUNT, 1.0)),
        (true, ("break_torque", BreakTorque, AMOUNT, 1.0)),
        (true, ("break_distance", BreakDistance, 0.0..=1e7, 1.0)),
        (true, ("break_angle", BreakAngle, 0.0..=180.0, DEGREE)),
    ];
    all.into_iter()
        .filter_map(|(has, key)| has.then_some(key))
        .collect()
}

fn read_set(keys: &mut Keys, kind: JointKind, seed: u64) -> Result<JointSet> {
    let mut parameters = Vec::new();
    for (key, parameter, range, unit) in parameters_of(kind) {
        let read = |node: &Node| match node.varying(range, unit, seed)? {
            Varying { curve: None, .. } if parameter != JointParameter::Length => Err(node
                .place
                .error("give the `value` or `keys` that the noise varies")),
            value => Ok((parameter, value)),
        };
        parameters.extend(keys.read(key, read)?);
    }
    Ok(JointSet {
        kind,
        parameters,
        collide: keys.read("collide", Node::boolean)?.unwrap_or(true),
    })
}

impl JointTable {
    pub fn read(name: &str, table: &Node, context: &Context) -> Result<Self> {
        let names = JointKind::NAMED.map(|kind| kind.0).join(", ");
        let kind = table.get("type").ok_or_else(|| {
            table
                .place
                .error(format!("give this joint a `type`: one of {names}"))
        })?;
        let kind = kind.choice("type of joint", &JointKind::NAMED)?;
        let direction = |node: &Node| {
            node.vector(POSITION)?
                .try_normalize()
                .ok_or_else(|| node.expected("a direction that is not zero"))
        };
        let joint = table.table(|keys| {
            keys.node("type");
            let distance = keys.number("distance", GAP)?;
            let count = read_neighbours(keys)?.or(distance.map(|_| 100));
            Ok(Self {
                name: name.to_owned(),
                selection: Selection::read(keys, context)?,
                anchors: [
                    keys.vector("position", POSITION)?,
                    if kind.has_length() {
                        keys.vector("other_position", POSITION)?
                    } else {
                        None
                    },
                ],
                axis: keys.read("axis", direction)?,
                neighbours: count.map(|count| Neighbours {
                    count,
                    distance: distance.unwrap_or(USUAL_GAP),
                }),
                set: read_set(keys, kind, context.seed)?,
                table: table.clone(),
            })
        })?;
        joint
            .fault()
            .map_or(Ok(()), |(key, fault)| Err(table.place_of(key).error(fault)))?;
        Ok(joint)
    }

    fn fault(&self) -> Option<(&'static str, &'static str)> {
        let (set, count, is_seeded) = (
            &self.set,
            self.selection.objects.len(),
            self.neighbours.is_some(),
        );
        let first = |parameter| {
            set.get(parameter)
                .and_then(|value| value.curve.as_ref())
                .map(|curve| curve.at(0.0))
        };
        let faults = [
            (
                is_seeded && self.anchors != [None; 2],
                "position",
                "seeded joints find their own places; remove the position, or `neighbours` and `distance`",
            ),
            (
                !is_seeded && !(1..=2).contains(&count),
                "objects",
                "name the two objects that it joins, or one to join to the world; or set `neighbours` to seed joints among more",
            ),
            (
                !is_seeded && count == 1 && set.kind.has_length() && self.anchors[1].is_none(),
                "objects",
                "give `other_position`, the point in the world that it hangs from",
            ),
            (
                set.kind == JointKind::Spring
                    && first(JointParameter::Stiffness)
                        .or(first(JointParameter::Damping))
                        .is_none(),
                "type",
                "give the spring a `stiffness` in newtons a metre",
            ),
            (
                first(JointParameter::Lower)
                    .zip(first(JointParameter::Upper))
                    .is_some_and(|(lower, upper)| lower > upper),
                "lower",
                "this exceeds `upper`; swap the two",
            ),
        ];
        faults
            .into_iter()
            .find(|fault| fault.0)
            .map(|(_, key, fault)| (key, fault))
    }

    pub fn joints(&self, set: u32, model: &Model, shot: &Shot) -> Result<Vec<Joint>> {
        let Some(neighbours) = self.neighbours else {
            return Ok(vec![self.single(set, model, shot)?]);
        };
        let pairs = self
            .selection
            .company(model, shot)?
            .nearest_pairs(model, neighbours);
        if pairs.is_empty() {
            let distance = neighbours.distance;
            return Err(self.table.place.error(format!("this selects nothing: no two pieces lie within {distance} m of each other; raise `distance`")));
        }
        let joints = pairs.into_iter().map(|pair| Joint {
            set,
            piece: pair.pieces[1],
            base: Some(pair.pieces[0]),
            anchors: match self.set.kind.has_length() {
                true => [1, 0].map(|side| model.piece(pair.pieces[side]).mass.centre),
                false => [pair.middle; 2],
            },
            axis: self.axis.unwrap_or(pair.direction),
        });
        Ok(joints.collect())
    }

    fn single(&self, set: u32, model: &Model, shot: &Shot) -> Result<Joint> {
        let allowed = self.selection.some_pieces(&self.table, model, shot)?;
        let mut sides = Vec::new();
        for named in &self.selection.objects {
            let mut pieces = named.pieces(model)?;
            if pieces
                .iter()
                .any(|piece| allowed.binary_search(piece).is_ok())
            {
                pieces.retain(|piece| allowed.binary_search(piece).is_ok());
            }
            sides.push(pieces);
        }
        let centre = |pieces: &Vec<PieceId>| {
            MassProperties::combined(pieces.iter().map(|&id| model.piece(id).mass)).centre
        };
        let own = self.anchors[0].unwrap_or_else(|| centre(&sides[0]));
        let other = self.anchors[1]
            .or(sides
                .get(1)
                .filter(|_| self.set.kind.has_length())
                .map(centre))
            .unwrap_or(own);
        let piece = nearest_piece(model, &sides[0], own);
        let bases = sides
            .get(1)
            .map(|pieces| Vec::from_iter(pieces.iter().copied().filter(|&id| Some(id) != piece)));
        let base = bases.map(|pieces| nearest_piece(model, &pieces, other));
        match (piece, base) {
            (Some(piece), None | Some(Some(_))) => Ok(Joint {
                set,
                piece,
                base: base.flatten(),
                anchors: [own, other],
                axis: self.axis.unwrap_or(DVec3::Y),
            }),
            _ => Err(self
                .table
                .place_of("objects")
                .error("this selects nothing to join: both ends are one and the same piece")),
        }
    }
}
