//! The `[bond.NAME]` tables, which bond pieces that no cut has joined.

use std::collections::BTreeSet;

use super::{
    Context, data,
    data::{limits, limits::Range},
    document::Node,
    keyframes::varying,
    selection::Selection,
};
use crate::{
    base::{curve::Varying, error::Result},
    model::{Bond, BondMaterial, BondParameter, Header, Model, PieceId},
    procedural::rig::{Neighbours, PieceSelection},
};

/// The parameters of bonds, each with its key and its range.
pub const PARAMETERS: [(&str, BondParameter, Range); 8] = [
    ("strength", BondParameter::Strength, limits::STRENGTH_FACTOR),
    ("young", BondParameter::Young, limits::YOUNG),
    ("tensile", BondParameter::Tensile, limits::BOND_STRENGTH),
    ("shear", BondParameter::Shear, limits::BOND_STRENGTH),
    (
        "compressive",
        BondParameter::Compressive,
        limits::BOND_STRENGTH,
    ),
    ("friction", BondParameter::Friction, limits::FRICTION),
    (
        "reinforcement",
        BondParameter::Reinforcement,
        limits::REINFORCEMENT,
    ),
    ("stretch", BondParameter::Stretch, limits::STRETCH),
];

#[derive(Debug)]
pub struct BondTable {
    selection: Selection,
    distance: f64,
    /// The number of nearest pieces to bond to. `None` bonds pieces where their faces touch.
    neighbours: Option<usize>,
    pub material: Option<u32>,
    pub parameters: Vec<(BondParameter, Varying)>,
    table: Node,
}

pub fn read_parameters(
    keys: &data::BondParameters,
    table: &Node,
    seed: u64,
) -> Result<Vec<(BondParameter, Varying)>> {
    let mut parameters = Vec::new();
    for (key, parameter, range) in PARAMETERS {
        let value = match parameter {
            BondParameter::Strength => &keys.strength,
            BondParameter::Young => &keys.young,
            BondParameter::Tensile => &keys.tensile,
            BondParameter::Shear => &keys.shear,
            BondParameter::Compressive => &keys.compressive,
            BondParameter::Friction => &keys.friction,
            BondParameter::Reinforcement => &keys.reinforcement,
            BondParameter::Stretch => &keys.stretch,
        };
        if let Some(value) = value {
            parameters.push((parameter, varying(value, table.at(key), &range, 1.0, seed)?));
        }
    }
    Ok(parameters)
}

impl Selection {
    /// The pieces to join. A single object is joined to itself, and several only to each other.
    pub fn join_candidates(&self, model: &Model, header: &Header) -> Result<PieceSelection> {
        let pieces = self.pieces(model, header)?;
        let [first, last] = [pieces.first(), pieces.last()]
            .map(|piece| piece.map(|&piece| model.piece(piece).object));
        Ok(PieceSelection {
            pieces,
            within_objects: first == last,
        })
    }
}

impl BondTable {
    pub fn read(keys: &data::Bond, table: &Node, context: &Context) -> Result<Self> {
        Ok(Self {
            selection: Selection::read(&keys.selection, table, context)?,
            distance: keys.distance,
            neighbours: keys.neighbours,
            material: context
                .materials
                .find_optional(&keys.material, table.at("material"))?,
            parameters: read_parameters(&keys.parameters, table, context.seed)?,
            table: table.clone(),
        })
    }

    /// Makes bonds between the selected pieces that have none yet.
    pub fn bonds(&self, model: &Model, header: &Header) -> Result<Vec<Bond>> {
        let (mut candidates, distance) = (
            self.selection.join_candidates(model, header)?,
            self.distance,
        );
        let is_keyed = |piece: PieceId| model.control_of(piece).track.is_some();
        let objects = &self.selection.objects;
        if let Some(named) = objects
            .iter()
            .find(|named| objects.len() > 1 && model.pieces_of(named.object).all(is_keyed))
        {
            let name = &header.objects[named.object as usize];
            return Err(self.table.place_of("objects").error(format!(
                "`{name}` has a keyed pose, and nothing can be bonded to it here; give the other object anchor = {{ object = \"{name}\" }}"
            )));
        }
        candidates
            .pieces
            .retain(|&piece| candidates.within_objects || !is_keyed(piece));
        let mut bonds = match self.neighbours {
            Some(count) => candidates.bonds_to_nearest(model, Neighbours { count, distance }),
            // Faces that are flush still differ by rounding.
            None => candidates.bonds_on_faces(model, distance.max(1e-5)),
        };
        let pair = |bond: &Bond| {
            bond.other
                .map(|other| [bond.piece.min(other), bond.piece.max(other)])
        };
        let (known, found) = (
            BTreeSet::from_iter(model.bonds.iter().map(pair)),
            bonds.len(),
        );
        bonds.retain(|bond| !known.contains(&pair(bond)));
        if bonds.is_empty() {
            return Err(self.table.place.error(match (found, self.neighbours) {
                (1.., _) => "this selects nothing: all of those pieces are bonded already".into(),
                (_, Some(_)) => format!("this selects nothing: no two pieces lie within {distance} m of each other; raise `distance`"),
                (_, None) => format!(
                    "this selects nothing: no faces lie flat against each other within {distance} m; \
                     raise `distance`, or set `neighbours` to bond the nearest pieces whatever their faces"
                ),
            }));
        }
        for bond in &mut bonds {
            match self.material.map(|own| &model.materials[own as usize]) {
                Some(material) => bond.material = BondMaterial::between(material, material),
                None => anchor_bars(bond, model),
            }
        }
        Ok(bonds)
    }
}

/// A reinforced piece's bars go on into a static one, as they do into the ground.
fn anchor_bars(bond: &mut Bond, model: &Model) {
    let free = Vec::from_iter(bond.pieces().filter(|&id| !model.piece(id).is_static));
    if let [piece] = free[..]
        && let material = model.material_of(piece)
        && material.elongation == 0.0
    {
        bond.material.reinforcement = material.reinforcement as f32;
        bond.material.stretch = material.stretch as f32;
    }
}
