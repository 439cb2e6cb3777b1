//! The `[zone.NAME]` tables.

use glam::DVec3;

use super::{
    Context, Scene,
    bonds::read_parameters,
    data,
    document::Node,
    region::{RegionTable, static_region},
    selection::Selection,
};
use crate::{
    base::{
        curve::Varying,
        error::{Error, Result},
    },
    mesh::{AabbTree, Bounds},
    model::{BondId, BondParameter, Header, Model, PieceId, Sweep, Zone, ZoneAction},
};

#[derive(Debug)]
pub struct ZoneTable {
    selection: Selection,
    region: RegionTable,
    parameters: Vec<(BondParameter, Varying)>,
    remove: bool,
    crush: bool,
    start: f64,
    sweep: Option<DVec3>,
    table: Node,
}

/// Indexes a model's bonds and pieces, so that a zone costs no more than what it selects or covers.
pub struct ZoneIndex {
    bonds_of_piece: Vec<Vec<BondId>>,
    bond_centres: AabbTree,
    piece_centres: AabbTree,
}

impl ZoneIndex {
    pub fn new(model: &Model) -> Self {
        let mut bonds_of_piece = vec![Vec::new(); model.pieces.len()];
        for (id, bond) in BondId::enumerate(&model.bonds) {
            bond.pieces()
                .for_each(|piece| bonds_of_piece[piece].push(id));
        }
        let point = |at| Bounds::of([at]);
        Self {
            bonds_of_piece,
            bond_centres: AabbTree::new(model.bonds.iter().map(|bond| point(bond.centre))),
            piece_centres: AabbTree::new(model.pieces.iter().map(|piece| point(piece.mass.centre))),
        }
    }

    fn bonds_of(&self, pieces: &[PieceId]) -> Vec<BondId> {
        let bonds = pieces.iter().flat_map(|&piece| &self.bonds_of_piece[piece]);
        sorted_unique(bonds.copied().collect())
    }
}

fn sorted_unique<I: Ord>(mut ids: Vec<I>) -> Vec<I> {
    ids.sort_unstable();
    ids.dedup();
    ids
}

impl ZoneTable {
    pub fn read(keys: &data::Zone, table: &Node, context: &Context) -> Result<Self> {
        let zone = Self {
            selection: Selection::read(&keys.selection, table, context)?,
            region: RegionTable::new(
                static_region(&keys.region, table)?,
                [&keys.mesh, &keys.clip],
                table,
                context.files,
            )?,
            parameters: read_parameters(&keys.parameters, table, context.seed)?,
            remove: keys.remove.unwrap_or(data::Zone::DEFAULT_REMOVE),
            crush: keys.crush.unwrap_or(data::Zone::DEFAULT_CRUSH),
            start: keys.start,
            sweep: keys
                .sweep
                .map(DVec3::from)
                .filter(|velocity| velocity.length() > 1e-9),
            table: table.clone(),
        };
        let fault = if zone.parameters.is_empty() && keys.remove.or(keys.crush).is_none() {
            "this zone does nothing; give it `remove = true`, `crush = true`, or a parameter such as `strength = 0.5`"
        } else if zone.remove && zone.crush {
            "`crush` already removes the bonds of the pieces in the zone; keep only one of the two"
        } else if zone.region.has_mesh() && zone.sweep.is_some() {
            "a `mesh` acts wherever it comes, so it has no `sweep`; remove one of the two"
        } else {
            return Ok(zone);
        };
        Err(table.place.error(fault))
    }

    /// A mesh that moves gives a zone for each frame in which it reaches more.
    pub fn build(
        &self,
        scene: &Scene,
        model: &Model,
        header: &Header,
        index: &ZoneIndex,
    ) -> Result<Vec<Zone>> {
        let region = self.region.build(scene)?;
        let (mut bonds, mut pieces): (Vec<_>, Vec<_>) = if self.selection.is_everything() {
            let bounds = region.bounds_at(0.0);
            let within = |tree: &AabbTree| sorted_unique(tree.overlapping(&bounds)).into_iter();
            (
                within(&index.bond_centres).map(BondId).collect(),
                within(&index.piece_centres).map(PieceId).collect(),
            )
        } else {
            let pieces = self.selection.pieces(model, header)?;
            (index.bonds_of(&pieces), pieces)
        };
        let bond_place = |id: &BondId| model.bonds[*id].centre;
        let piece_place = |id: &PieceId| model.piece(*id).mass.centre;
        pieces.retain(|id| self.crush && !model.piece(*id).is_static);
        let frames = region
            .mesh
            .iter()
            .flat_map(|own| (1..own.samples.len()).map(|frame| frame as f64 / own.rate));
        let mut zones = Vec::new();
        for start in [self.start]
            .into_iter()
            .chain(frames.filter(|&time| time > self.start))
        {
            let contains = region.at(start);
            let bonds = Vec::from_iter(bonds.extract_if(.., |id| contains(bond_place(id))));
            let pieces = Vec::from_iter(pieces.extract_if(.., |id| contains(piece_place(id))));
            if !bonds.is_empty() || !pieces.is_empty() {
                let places = (bonds.iter().map(bond_place)).chain(pieces.iter().map(piece_place));
                let sweep = self
                    .sweep
                    .and_then(|velocity| Sweep::through(places, velocity));
                zones.push(Zone {
                    bonds,
                    parameters: self.parameters.clone(),
                    action: match self.crush {
                        true => Some(ZoneAction::Crush(pieces)),
                        false => self.remove.then_some(ZoneAction::Remove),
                    },
                    start,
                    sweep,
                });
            }
        }
        let crushes_nothing = |own: &Zone| matches!(&own.action, Some(ZoneAction::Crush(pieces)) if pieces.is_empty());
        // A mesh may come to the pieces only after a shot that has been shortened.
        if zones.iter().all(crushes_nothing)
            && region
                .mesh
                .as_ref()
                .is_none_or(|own| own.samples.len() <= 2)
        {
            let selected = self.selection.pieces(model, header)?;
            let movable = selected.iter().filter(|&&id| !model.piece(id).is_static);
            return Err(self.selects_nothing(if self.crush {
                Bounds::of(movable.map(piece_place))
            } else {
                Bounds::of(index.bonds_of(&selected).iter().map(bond_place))
            }));
        }
        Ok(zones)
    }

    fn selects_nothing(&self, Bounds { min, max }: Bounds) -> Error {
        let what = if self.crush {
            "piece that can move"
        } else {
            "bond"
        };
        self.table.place.error(match min.is_finite() {
            true => format!("this selects nothing: no {what} has its centre in the zone; those centres lie between {min:.3} and {max:.3}"),
            false => format!("this selects nothing: its objects have no {what}; give them a `fracture`"),
        })
    }
}
