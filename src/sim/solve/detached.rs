//! Wheels and panels that have just come off a vehicle. They still lie inside its hull.

use std::collections::BTreeSet;

use crate::{
    base::error::Result,
    model::{BodyId, Model, PieceId},
    sim::{
        rigid::RigidSolver,
        split::{breakage::Breakage, clusters::Clusters},
    },
};

#[derive(Default)]
pub struct DetachedParts {
    /// The wheels that have come off, each with its chassis.
    pub wheels: Vec<[PieceId; 2]>,
    panels: BTreeSet<[PieceId; 2]>,
}

impl DetachedParts {
    pub fn note_panels(
        &mut self,
        chassis: PieceId,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
    ) {
        let has_left = |&piece: &PieceId| {
            let id = clusters.id_of(piece);
            remade.contains(&id) && id != clusters.id_of(chassis) && clusters.was_bonded(piece)
        };
        let own = model.pieces_of(model.piece(chassis).object);
        self.panels
            .extend(own.filter(has_left).map(|piece| [piece, chassis]));
    }

    /// Filters each part's collisions with its vehicle until it is clear, and gives a wheel its
    /// true shape.
    pub fn release(self, breakage: &mut Breakage, rigid: &mut dyn RigidSolver) -> Result<()> {
        if self.wheels.is_empty() && self.panels.is_empty() {
            return Ok(());
        }
        let clusters = &*breakage.clusters;
        self.wheels
            .iter()
            .for_each(|pair| rigid.drop_proxy(pair[0]));
        let wheels = clusters.motions(
            self.wheels.iter().map(|pair| clusters.id_of(pair[0])),
            rigid,
        )?;
        breakage.send(
            wheels
                .into_iter()
                .map(|(id, motion)| (clusters.body(id, motion), true)),
            rigid,
        )?;
        let pairs = self
            .wheels
            .iter()
            .chain(&self.panels)
            .map(|pair| pair.map(|piece| clusters.id_of(piece)));
        let loose = pairs.filter(|&[id, host]| id != host && !clusters.get(id).immovable);
        let hosts = loose.map(|[id, host]| (id, host)).collect();
        breakage.filter_pairs(hosts, rigid)
    }
}
