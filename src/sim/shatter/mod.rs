//! Fracture at the moment of impact. `docs/shattering.md` explains the method.
//!
//! At the end of a frame, `forecast` finds the pieces that are about to be overloaded, and `budget` decides how finely
//! each is cut. `cutting` replaces it by fragments that are bonded to each other. The blow itself then parts them, in
//! the same stages as any other bonds, so this needs nothing of a back end but its frames.

mod budget;
mod cutting;
mod division;
mod forecast;
mod strength;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::strength::PieceStrength;
use crate::{
    base::error::{Error, Result},
    mesh::Surface,
    model::{Lineage, Model, PieceCut, PieceId, frame::Frame},
};

/// Cutting takes time for every piece of the model. So a frame earns the right to cut in a model of this many pieces,
/// and a larger model saves up for at most so many frames of cutting.
const PIECES_PER_FRAME: usize = 20_000;
const MAX_SAVED_CUTS: usize = 4;

/// What may shatter in a model.
#[derive(Clone)]
pub struct Shattering<'m> {
    /// The most fragments that each object may add. There is an entry for every object.
    pub budgets: Vec<u32>,
    /// The surface of each piece.
    pub surfaces: Vec<&'m Surface>,
    pub seed: u64,
}

pub struct Shatterer<'m> {
    /// What is left of the budgets.
    settings: Shattering<'m>,
    /// `None` for a piece that cannot be cut.
    strengths: Vec<Option<PieceStrength>>,
    /// The pieces that may be cut, by `PieceCut::name`.
    ids: BTreeMap<[u32; 3], PieceId>,
    pub lineage: Lineage,
    pub state: ShatterState,
}

/// With the model as it was built, this gives all the rest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ShatterState {
    pub done: Vec<PieceCut>,
    pub due: Vec<PieceCut>,
    /// In pieces, against `PIECES_PER_FRAME`.
    debt: usize,
}

/// A frame to forecast from.
pub struct Outlook<'a> {
    pub frame: &'a Frame,
    pub number: u32,
    pub time: f64,
    pub seconds_per_frame: f64,
    /// The frames that are simulated before anything can be cut.
    pub delay: u32,
}

impl Shattering<'_> {
    pub fn fragments(&self) -> usize {
        self.budgets.iter().map(|&count| count as usize).sum()
    }

    /// The model with its spares.
    pub fn with_spares(&self, model: &Model) -> Model {
        let mut model = model.clone();
        model.add_spares(self.fragments(), self.budgets.len() as u32);
        model
    }
}

impl<'m> Shatterer<'m> {
    /// The model has its spares, and nothing has been cut.
    pub fn new(model: &Model, settings: Shattering<'m>) -> Self {
        let has_budget =
            |id: PieceId| settings.budgets.get(model.piece(id).object as usize) > Some(&0);
        let strength = |id: PieceId| PieceStrength::new(model, id, None).filter(|_| has_budget(id));
        let mut strengths = Vec::from_iter(PieceId::all(model.pieces.len()).map(strength));
        let direction = &model.direction;
        let guided = direction.guides.iter().flat_map(|guide| &guide.pieces);
        let sprung = (direction.storey_springs.iter()).flat_map(|own| [own.upper, own.lower]);
        for piece in guided.map(|entry| entry.0).chain(sprung) {
            strengths[piece] = None;
        }
        let ids = PieceId::all(model.pieces.len()).filter(|&id| strengths[id].is_some());
        Self {
            ids: ids.map(|id| (name_of(model, id), id)).collect(),
            settings,
            strengths,
            lineage: Lineage::default(),
            state: ShatterState::default(),
        }
    }

    /// Chooses the next cuts.
    pub fn look_ahead(&mut self, model: &Model, outlook: &Outlook) {
        let cost = model.pieces.len();
        self.state.debt = self.state.debt.saturating_sub(PIECES_PER_FRAME);
        if self.state.debt >= MAX_SAVED_CUTS * cost {
            return;
        }
        let may_cut = |id: PieceId| {
            let has_budget = || self.settings.budgets[model.piece(id).object as usize] > 0;
            let strength = self.strengths[id].as_ref();
            strength.filter(|own| own.is_ripe(outlook.time) && has_budget())
        };
        let candidates = PieceId::all(model.pieces.len()).filter_map(|id| Some((id, may_cut(id)?)));
        let mut candidates = Vec::from_iter(candidates);
        let mut frame = outlook.frame.clone();
        self.lineage
            .complete(&mut frame, outlook.number, outlook.time);
        candidates.retain(|&(id, _)| frame.is_present(id));
        let outlook = Outlook {
            frame: &frame,
            ..*outlook
        };
        let blows = forecast::blows(model, &candidates, &outlook);
        let counts = budget::allot(model, &candidates, &blows, &frame, &self.settings.budgets);
        let cuts = blows.iter().zip(counts).filter(|entry| entry.1 > 1);
        let mut cuts = Vec::from_iter(cuts);
        cuts.sort_by(|a, b| b.0.energy_density.total_cmp(&a.0.energy_density));
        self.state.due = Vec::from_iter(cuts.into_iter().map(|(blow, fragments)| PieceCut {
            frame: outlook.number + outlook.delay,
            name: name_of(model, blow.piece),
            point: blow.point,
            fragments,
        }));
        self.state.debt += cost * usize::from(!self.state.due.is_empty());
    }

    /// Makes some cuts, which are in order of their frames. Returns what they have made.
    pub fn cut(&mut self, model: &mut Model, cuts: &[PieceCut], fps: f64) -> Result<Lineage> {
        let mut made = Lineage::default();
        for cuts in cuts.chunk_by(|a, b| a.frame == b.frame) {
            let id = |cut: &PieceCut| self.ids.get(&cut.name).copied();
            let ids: Vec<PieceId> = cuts.iter().map(id).collect::<Option<_>>().ok_or_else(|| {
                Error::input(
                    "a piece that shattered in the kept frames no longer can; keep its object's `shatter` and guides as they were",
                )
            })?;
            made.append(&self.cut_together(model, cuts, &ids, f64::from(cuts[0].frame) / fps));
        }
        self.lineage.append(&made);
        self.state.done.extend(cuts);
        Ok(made)
    }
}

fn name_of(model: &Model, id: PieceId) -> [u32; 3] {
    let piece = model.piece(id);
    let number = piece.label.descent.map_or(0, |descent| descent.number);
    [piece.object, piece.label.index, number]
}
