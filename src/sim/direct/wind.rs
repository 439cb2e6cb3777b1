//! Which winds each body feels, and over what area. The back ends work out the drag.

use std::collections::BTreeSet;

use glam::DMat3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::StepInputs;
use crate::{
    base::math::outer,
    model::{BodyId, Model, PieceId, PieceOrigin, WindField},
    sim::{
        rules::breaking::{WAKING_SHARE, WAKING_SHARE_OF_JOINTED},
        solve::ambient::{Air, Exposure},
        split::clusters::Clusters,
    },
};

#[derive(Serialize, Deserialize)]
pub struct Exposures {
    /// Each set of winds that some piece feels, as indices in `Direction::winds`.
    wind_sets: Vec<Vec<usize>>,
    /// Each piece's set. It is empty where the scene has no wind.
    set_of: Vec<Option<u32>>,
    /// How many pieces each dynamic cluster had when the rigid solver got its exposure.
    sent_sizes: Vec<usize>,
}

impl Exposures {
    pub fn new(model: &Model) -> Self {
        let (winds, mut wind_sets) = (&model.direction.winds, Vec::new());
        let set_of = |piece: PieceId| {
            let is_felt = |&wind: &usize| winds[wind].pieces.binary_search(&piece).is_ok();
            let felt = Vec::from_iter((0..winds.len()).filter(is_felt));
            (!felt.is_empty()).then(|| {
                let known = wind_sets.iter().rposition(|set| *set == felt);
                wind_sets.extend(known.is_none().then_some(felt));
                known.unwrap_or(wind_sets.len() - 1) as u32
            })
        };
        let pieces = if winds.is_empty() {
            0
        } else {
            model.pieces.len()
        };
        Self {
            set_of: PieceId::all(pieces).map(set_of).collect(),
            wind_sets,
            sent_sizes: Vec::new(),
        }
    }

    pub fn inherit(&mut self, fragment: &PieceOrigin) {
        if !self.set_of.is_empty() {
            self.set_of[fragment.id] = self.set_of[fragment.parent];
        }
    }

    /// The index in `airs` of the air around a piece, if it feels any wind.
    pub fn air_of(&self, piece: PieceId) -> Option<u32> {
        *self.set_of.get(piece.index())?
    }

    pub fn airs(&self, inputs: StepInputs) -> Vec<Air> {
        let winds = &inputs.model.direction.winds;
        let fields = Vec::from_iter(winds.iter().map(|wind| wind.field_at(inputs.time)));
        let air = |set: &Vec<usize>| Air {
            field: WindField(
                set.iter()
                    .flat_map(|&wind| &fields[wind].0)
                    .copied()
                    .collect(),
            ),
            drag_coefficient: set.iter().map(|&wind| winds[wind].drag).fold(0.0, f64::max),
        };
        self.wind_sets.iter().map(air).collect()
    }

    /// The exposures of the dynamic clusters that are new, or have lost pieces, since the last call.
    pub fn take_changed(
        &mut self,
        model: &Model,
        clusters: &Clusters,
    ) -> Vec<(BodyId, Option<Exposure>)> {
        if self.wind_sets.is_empty() {
            return Vec::new();
        }
        self.sent_sizes.resize(clusters.list.len(), 0);
        let mut changed = Vec::new();
        for ((id, cluster), sent) in BodyId::enumerate(&clusters.list).zip(&mut self.sent_sizes) {
            let size = cluster.pieces.len();
            changed.extend(
                (!cluster.immovable && std::mem::replace(sent, size) != size).then_some(id),
            );
        }
        if changed.is_empty() {
            return Vec::new();
        }
        let jointed =
            BTreeSet::from_iter(model.jointed_pieces().map(|piece| clusters.id_of(piece)));
        let exposure = |id: BodyId| {
            let cluster = clusters.get(id);
            let share = match jointed.contains(&id) {
                true => WAKING_SHARE_OF_JOINTED,
                false => WAKING_SHARE,
            };
            let areas = cluster.pieces.iter();
            Some(Exposure {
                air: self.air_of(cluster.pieces[0])?,
                area_tensor: areas
                    .map(|&piece| exposed_area_tensor(model, clusters, piece))
                    .sum(),
                waking_force: share * cluster.mass.mass * model.gravity.length(),
            })
        };
        changed
            .into_par_iter()
            .map(|id| (id, exposure(id)))
            .collect()
    }
}

/// The integral of `n nᵀ` over the part of a piece's surface that no intact bond covers.
pub fn exposed_area_tensor(model: &Model, clusters: &Clusters, piece: PieceId) -> DMat3 {
    let bonds = clusters.intact_bonds(piece).map(|id| &model.bonds[id]);
    let covered: DMat3 = bonds
        .map(|bond| outer(bond.normal, bond.normal) * bond.area)
        .sum();
    model.direction.area_tensors[piece].as_dmat3() - covered
}
