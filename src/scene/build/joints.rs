//! The `[joint.NAME]` tables.

use glam::DVec3;

use super::{
    Context, data,
    data::limits::{
        JOINT_AMOUNT, JOINT_ANGLE, JOINT_LENGTH, MAX_NEIGHBOURS, MOTOR_SPEED, POSITION, Range,
    },
    document::Node,
    keyframes::varying,
    selection::Selection,
    validate::allow_only,
};
use crate::{
    base::{error::Result, math::MassProperties},
    model::{Header, Joint, JointKind, JointParameter, JointSet, Model, PieceId},
    procedural::rig::{Neighbours, nearest_piece},
};

const DEGREE: f64 = std::f64::consts::PI / 180.0;
/// The keys that every type of joint takes, apart from its parameters.
const COMMON_KEYS: [&str; 9] = [
    "type",
    "distance",
    "neighbours",
    "objects",
    "materials",
    "parts",
    "position",
    "axis",
    "collide",
];

#[derive(Debug)]
pub struct JointTable {
    pub name: String,
    pub set: JointSet,
    selection: Selection,
    /// The anchor on the first object, and the one on the second object or the world.
    anchors: [Option<DVec3>; 2],
    axis: Option<DVec3>,
    /// The search for pairs of pieces, if the table seeds many joints.
    neighbours: Option<Neighbours>,
    table: Node,
}

/// The parameters of a kind of joint: key, parameter, range, and the factor to SI units.
pub fn parameters_of(kind: JointKind) -> Vec<(&'static str, JointParameter, Range, f64)> {
    use JointKind as Kind;
    use JointParameter::*;
    let (travel, unit) = if kind == Kind::Slider {
        (POSITION, 1.0)
    } else {
        (-180.0..=180.0, DEGREE)
    };
    let has_axis = matches!(kind, Kind::Hinge | Kind::Slider | Kind::ConeTwist);
    let all = [
        (has_axis, ("lower", Lower, travel.clone(), unit)),
        (has_axis, ("upper", Upper, travel.clone(), unit)),
        (
            kind == Kind::ConeTwist,
            ("swing", Swing, JOINT_ANGLE, DEGREE),
        ),
        (kind.has_length(), ("length", Length, JOINT_LENGTH, 1.0)),
        (
            kind == Kind::Spring,
            ("max_length", Upper, JOINT_LENGTH, 1.0),
        ),
        (
            matches!(kind, Kind::Hinge | Kind::Slider),
            ("rest", Rest, travel, unit),
        ),
        (
            kind != Kind::Rope,
            ("stiffness", Stiffness, JOINT_AMOUNT, 1.0),
        ),
        (kind != Kind::Rope, ("damping", Damping, JOINT_AMOUNT, 1.0)),
        (
            kind == Kind::Weld,
            ("angular_stiffness", AngularStiffness, JOINT_AMOUNT, 1.0),
        ),
        (
            kind == Kind::Weld,
            ("angular_damping", AngularDamping, JOINT_AMOUNT, 1.0),
        ),
        (has_axis, ("motor_speed", MotorSpeed, MOTOR_SPEED, unit)),
        (
            has_axis,
            ("motor_strength", MotorStrength, JOINT_AMOUNT, 1.0),
        ),
        (true, ("break_force", BreakForce, JOINT_AMOUNT, 1.0)),
        (true, ("break_torque", BreakTorque, JOINT_AMOUNT, 1.0)),
        (true, ("break_distance", BreakDistance, JOINT_LENGTH, 1.0)),
        (true, ("break_angle", BreakAngle, JOINT_ANGLE, DEGREE)),
    ];
    all.into_iter()
        .filter_map(|(has, key)| has.then_some(key))
        .collect()
}

fn value_of<'a>(keys: &'a data::Joint, key: &str) -> Option<&'a data::Varying> {
    match key {
        "lower" => keys.lower.as_ref(),
        "upper" => keys.upper.as_ref(),
        "swing" => keys.swing.as_ref(),
        "length" => keys.length.as_ref(),
        "max_length" => keys.max_length.as_ref(),
        "rest" => keys.rest.as_ref(),
        "stiffness" => keys.stiffness.as_ref(),
        "damping" => keys.damping.as_ref(),
        "angular_stiffness" => keys.angular_stiffness.as_ref(),
        "angular_damping" => keys.angular_damping.as_ref(),
        "motor_speed" => keys.motor_speed.as_ref(),
        "motor_strength" => keys.motor_strength.as_ref(),
        "break_force" => keys.break_force.as_ref(),
        "break_torque" => keys.break_torque.as_ref(),
        "break_distance" => keys.break_distance.as_ref(),
        "break_angle" => keys.break_angle.as_ref(),
        _ => None,
    }
}

fn read_set(keys: &data::Joint, table: &Node, seed: u64) -> Result<JointSet> {
    let kind = match keys.r#type {
        data::JointType::Point => JointKind::Point,
        data::JointType::Hinge => JointKind::Hinge,
        data::JointType::Slider => JointKind::Slider,
        data::JointType::ConeTwist => JointKind::ConeTwist,
        data::JointType::Weld => JointKind::Weld,
        data::JointType::Spring => JointKind::Spring,
        data::JointType::Rope => JointKind::Rope,
    };
    let mut known = Vec::from(COMMON_KEYS);
    known.extend(kind.has_length().then_some("other_position"));
    let mut parameters = Vec::new();
    for (key, parameter, range, unit) in parameters_of(kind) {
        known.push(key);
        let Some(value) = value_of(keys, key) else {
            continue;
        };
        let value = varying(value, table.at(key), &range, unit, seed)?;
        if value.curve.is_none() && parameter != JointParameter::Length {
            return Err(table
                .place_of(key)
                .error("give the `value` or `keys` that the noise varies"));
        }
        parameters.push((parameter, value));
    }
    allow_only(table, &known)?;
    Ok(JointSet {
        kind,
        parameters,
        collide: keys.collide,
    })
}

impl JointTable {
    pub fn read(name: &str, keys: &data::Joint, table: &Node, context: &Context) -> Result<Self> {
        let direction = |axis| {
            DVec3::from(axis)
                .try_normalize()
                .ok_or_else(|| table.at("axis").expected("a direction that is not zero"))
        };
        let count = keys.neighbours.or(keys.distance.map(|_| MAX_NEIGHBOURS));
        let joint = Self {
            name: name.to_owned(),
            selection: Selection::read(&keys.selection, table, context)?,
            anchors: [keys.position, keys.other_position].map(|anchor| anchor.map(DVec3::from)),
            axis: keys.axis.map(direction).transpose()?,
            neighbours: count.map(|count| Neighbours {
                count,
                distance: keys.distance.unwrap_or(data::DEFAULT_GAP),
            }),
            set: read_set(keys, table, context.seed)?,
            table: table.clone(),
        };
        match joint.fault() {
            Some((key, fault)) => Err(table.place_of(key).error(fault)),
            None => Ok(joint),
        }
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

    pub fn joints(&self, set: u32, model: &Model, header: &Header) -> Result<Vec<Joint>> {
        let Some(neighbours) = self.neighbours else {
            return Ok(vec![self.single(set, model, header)?]);
        };
        let pairs = self
            .selection
            .join_candidates(model, header)?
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

    fn single(&self, set: u32, model: &Model, header: &Header) -> Result<Joint> {
        let allowed = self.selection.nonempty_pieces(&self.table, model, header)?;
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
