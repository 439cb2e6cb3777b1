//! Solving several clusters at once.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use rayon::prelude::*;

use super::{
    MAX_CRACK_ITERATIONS, StressSolver,
    bond_law::FailureMode,
    convergence::Accuracy,
    failure_set::FailureSet,
    network::by_node,
    structure::{ClusterView, CrackState, Solution, Structure},
};
use crate::{
    model::{BodyId, BondId, IdRange, Model, PieceId, UnitLoadWrenches},
    sim::{
        spatial::{DSpatialVector, SpatialVector},
        split::clusters::Clusters,
    },
};

pub struct Solved {
    /// The pieces that are not pinned.
    pub pieces: Vec<PieceId>,
    pub displacements: Vec<SpatialVector>,
    pub piece_utilisations: Vec<f32>,
    pub failure_set: FailureSet,
}

/// All clusters under their present loads.
#[derive(Default)]
pub struct Survey {
    pub utilisations: Vec<(BondId, f32, FailureMode)>,
    /// The force that bonds to the ground and to pinned pieces bear.
    pub reaction: DVec3,
    /// The most iterations that any cluster took.
    pub iterations: usize,
}

/// The wrenches that unit accelerations cause in an anchored structure's bonds, on their first
/// pieces.
pub fn load_path(model: &Model, pieces: IdRange<PieceId>) -> BTreeMap<BondId, UnitLoadWrenches> {
    let (clusters, crack_states) = (
        Clusters::new(model),
        vec![CrackState::CLOSED; model.bonds.len()],
    );
    let ids = BTreeSet::from_iter(pieces.map(|piece| clusters.id_of(piece)));
    let mut wrenches: BTreeMap<BondId, UnitLoadWrenches> = BTreeMap::new();
    for id in clusters.anchored().filter(|id| ids.contains(id)) {
        let view = ClusterView {
            id,
            model,
            clusters: &clusters,
            crack_states: &crack_states,
        };
        let structure = Structure::new(view);
        for (case, axis) in DVec3::AXES.into_iter().enumerate() {
            let loads = view.loads(&structure.pieces, -axis, DVec3::ZERO, |_| {
                DSpatialVector::ZERO
            });
            let guess = vec![SpatialVector::ZERO; structure.pieces.len()];
            let solution = structure.solve(loads, guess, Accuracy::ForReporting);
            for (bond, wrench) in structure.wrenches(&solution.displacements) {
                wrenches.entry(bond).or_default()[case] = wrench;
            }
        }
    }
    wrenches
}

impl StressSolver {
    /// Solves every cluster closely, and breaks nothing.
    pub fn survey(&mut self, model: &Model, clusters: &mut Clusters) -> Survey {
        self.note_changes(clusters);
        let (mut survey, mut open) = (Survey::default(), Vec::from_iter(clusters.breakable()));
        for iteration in 0..=4 * MAX_CRACK_ITERATIONS {
            let solve = |&id: &BodyId| {
                let (structure, solution) =
                    self.solve(self.view(id, model, clusters), Accuracy::ForReporting);
                let own = Survey {
                    utilisations: structure.bond_utilisations(&solution.displacements),
                    reaction: structure.reaction(&solution.displacements),
                    iterations: solution.iterations,
                };
                (Solved::new(model, &structure, solution), own)
            };
            let all: Vec<_> = open.par_iter().map(solve).collect();
            for (id, (mut solved, own)) in std::mem::take(&mut open).into_iter().zip(all) {
                (solved.failure_set.crack_states).retain(|&(bond, _)| !clusters.is_intact(bond));
                let failure_set = self.store_solution(id, solved);
                if failure_set.cracks_moved && iteration < 4 * MAX_CRACK_ITERATIONS {
                    open.push(id);
                } else {
                    survey.utilisations.extend(own.utilisations);
                    survey.reaction += own.reaction;
                    survey.iterations = survey.iterations.max(own.iterations);
                }
                if failure_set.peak > 1.0 {
                    self.pending.insert(id);
                }
            }
        }
        survey
    }

    /// The highest utilisation in a cluster. One that is failing has no equilibrium, and so none.
    pub fn standing_peak(&self, id: BodyId) -> Option<f32> {
        (self.records.get(&id).map(|record| record.peak)).filter(|&peak| peak <= 1.0)
    }

    /// How far the second side of an intact bond in a standing cluster has moved against the first,
    /// at its centre and in the axes of frame 0.
    pub fn relative_displacement(
        &self,
        id: BondId,
        model: &Model,
        clusters: &Clusters,
    ) -> Option<SpatialVector> {
        let bond = &model.bonds[id];
        let at_bond = |piece: Option<PieceId>| match piece {
            Some(piece) if !clusters.is_pinned(piece) => {
                self.standing_peak(clusters.id_of(piece))?;
                let own = self.solved_displacement(piece)?.as_f64();
                Some(own.at(bond.centre - model.piece(piece).mass.centre))
            }
            _ => Some(DSpatialVector::ZERO),
        };
        if !clusters.is_intact(id) {
            return None;
        }
        Some((at_bond(bond.other)? - at_bond(Some(bond.piece))?).as_f32())
    }

    /// The displacement of a piece that has been solved. It counts only in a standing cluster.
    pub fn solved_displacement(&self, piece: PieceId) -> Option<SpatialVector> {
        (self.piece_utilisations[piece] > 0.0).then(|| self.displacements[piece])
    }

    pub(super) fn view<'a>(
        &'a self,
        id: BodyId,
        model: &'a Model,
        clusters: &'a Clusters,
    ) -> ClusterView<'a> {
        ClusterView {
            id,
            model,
            clusters,
            crack_states: &self.crack_states,
        }
    }

    /// The loads on some pieces, and a guess at their displacements.
    fn problem(&self, view: ClusterView, pieces: &[PieceId]) -> [Vec<SpatialVector>; 2] {
        let record = self.records.get(&view.id).copied().unwrap_or_default();
        let external = |piece: PieceId| self.forces.get(piece.index()).copied().unwrap_or_default();
        let applied =
            |piece| self.load_on(piece) + DSpatialVector::new(external(piece), DVec3::ZERO);
        [
            view.loads(
                pieces,
                view.model.gravity + record.extra_gravity,
                record.angular_velocity,
                applied,
            ),
            by_node(pieces.len(), |node| self.displacements[pieces[node]]),
        ]
    }

    pub(super) fn solve(&self, view: ClusterView, accuracy: Accuracy) -> (Structure, Solution) {
        let structure = Structure::new(view);
        let [loads, guess] = self.problem(view, &structure.pieces);
        let solution = structure.solve(loads, guess, accuracy);
        (structure, solution)
    }

    pub(super) fn solve_all(
        &self,
        ids: &[BodyId],
        model: &Model,
        clusters: &Clusters,
    ) -> Vec<Solved> {
        let solve = |&id: &BodyId| {
            let (structure, solution) =
                self.solve(self.view(id, model, clusters), Accuracy::ForBreaking);
            Solved::new(model, &structure, solution)
        };
        ids.par_iter().map(solve).collect()
    }
}

impl Solved {
    pub fn new(model: &Model, structure: &Structure, solution: Solution) -> Self {
        let stresses = structure.stresses(&solution);
        // The next solve starts from these, and must not inherit a swing.
        let kept = |own: DSpatialVector| match stresses.is_mechanism {
            true => SpatialVector::ZERO,
            false => own.as_f32(),
        };
        Self {
            displacements: solution.displacements.into_iter().map(kept).collect(),
            failure_set: FailureSet::new(model, structure, &stresses),
            pieces: structure.pieces.clone(),
            piece_utilisations: stresses.node_utilisations,
        }
    }
}
