//! Solving several clusters, each on the host or on the device.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use glam::DVec3;
use rayon::prelude::*;

use super::{
    DeviceSolver, MAX_REFITS, Statics,
    bond_law::Mode,
    convergence::Accuracy,
    failure_set::{Findings, Verdict},
    network::by_node,
    structure::{Grip, Solution, Structure, Subject},
};
use crate::{
    base::error::Result,
    model::{BondId, Borne, Model, PieceId},
    sim::{
        backend::BodyId,
        spatial::{DSpatialVector, SpatialVector},
        split::clusters::Clusters,
    },
};

pub struct Solved {
    /// Some may have left the cluster, and what follows means nothing for them.
    pub pieces: Vec<PieceId>,
    pub displacements: Vec<SpatialVector>,
    pub piece_loads: Vec<f32>,
    pub verdict: Verdict,
}

/// All clusters under their present loads.
#[derive(Default)]
pub struct Survey {
    pub loads: Vec<(BondId, f32, Mode)>,
    /// What bonds to the ground and to fixed pieces bear.
    pub reaction: DVec3,
    /// The most that any cluster took.
    pub iterations: usize,
}

/// What the bonds of an anchored structure bear, on their first pieces.
pub fn load_path(model: &Model, pieces: Range<PieceId>) -> BTreeMap<BondId, Borne> {
    let (clusters, grips) = (Clusters::new(model), vec![Grip::FULL; model.bonds.len()]);
    let ids = BTreeSet::from_iter(pieces.map(|piece| clusters.id_of(piece)));
    let mut borne: BTreeMap<BondId, Borne> = BTreeMap::new();
    for id in clusters.standing().filter(|id| ids.contains(id)) {
        let subject = Subject {
            id,
            model,
            clusters: &clusters,
            grips: &grips,
        };
        let structure = Structure::new(subject);
        for (case, axis) in DVec3::AXES.into_iter().enumerate() {
            let loads = subject.loads(&structure.pieces, -axis, DVec3::ZERO, |_| {
                DSpatialVector::ZERO
            });
            let guess = vec![SpatialVector::ZERO; structure.pieces.len()];
            let solution = structure.solve(loads, guess, Accuracy::ForReporting);
            for (bond, wrench) in structure.wrenches(&solution.displacements) {
                borne.entry(bond).or_default()[case] = wrench;
            }
        }
    }
    borne
}

impl Statics {
    /// Solves every cluster closely, and breaks nothing.
    pub fn survey(&mut self, model: &Model, clusters: &mut Clusters) -> Survey {
        self.note_changes(clusters);
        let (mut survey, mut open) = (Survey::default(), Vec::from_iter(clusters.breakable()));
        for refits in 0..=4 * MAX_REFITS {
            let solve = |&id: &BodyId| {
                let (structure, solution) =
                    self.solve_on_host(self.subject(id, model, clusters), Accuracy::ForReporting);
                let own = Survey {
                    loads: structure.bond_loads(&solution.displacements),
                    reaction: structure.reaction(&solution.displacements),
                    iterations: solution.iterations,
                };
                (
                    Solved::on_host(model, &structure, solution.displacements),
                    own,
                )
            };
            let all: Vec<_> = open.par_iter().map(solve).collect();
            for (id, (mut solved, own)) in std::mem::take(&mut open).into_iter().zip(all) {
                (solved.verdict.grips).retain(|&(bond, _)| !clusters.holds(bond));
                let verdict = self.keep(id, solved, clusters);
                if verdict.cracks_moved && refits < 4 * MAX_REFITS {
                    open.push(id);
                } else {
                    survey.loads.extend(own.loads);
                    survey.reaction += own.reaction;
                    survey.iterations = survey.iterations.max(own.iterations);
                }
                if verdict.peak > 1.0 {
                    self.pending.insert(id);
                }
            }
        }
        survey
    }

    fn subject<'a>(&'a self, id: BodyId, model: &'a Model, clusters: &'a Clusters) -> Subject<'a> {
        Subject {
            id,
            model,
            clusters,
            grips: &self.grips,
        }
    }

    /// The loads on some pieces, and a guess at their displacements.
    fn problem(&self, subject: Subject, pieces: &[PieceId]) -> [Vec<SpatialVector>; 2] {
        let record = self.records.get(&subject.id).copied().unwrap_or_default();
        let blown = |piece: PieceId| self.forces.get(piece as usize).copied().unwrap_or_default();
        let pushed = |piece| self.load_on(piece) + DSpatialVector::new(blown(piece), DVec3::ZERO);
        [
            subject.loads(
                pieces,
                subject.model.gravity + record.lurch,
                record.spin,
                pushed,
            ),
            by_node(pieces.len(), |node| {
                self.displacements[pieces[node] as usize]
            }),
        ]
    }

    fn solve_on_host(&self, subject: Subject, accuracy: Accuracy) -> (Structure, Solution) {
        let structure = Structure::new(subject);
        let [loads, guess] = self.problem(subject, &structure.pieces);
        let solution = structure.solve(loads, guess, accuracy);
        (structure, solution)
    }

    pub(super) fn solve_all(
        &self,
        ids: &[BodyId],
        model: &Model,
        clusters: &Clusters,
        mut device: Option<&mut DeviceSolver>,
    ) -> Result<Vec<Solved>> {
        let mut on_device = |&id: &BodyId| {
            let is_worth = DeviceSolver::is_worth(clusters.get(id).pieces.len());
            let Some(device) = device.as_mut().filter(|_| is_worth) else {
                return Ok(None);
            };
            let subject = self.subject(id, model, clusters);
            device.solve(subject, |pieces| self.problem(subject, pieces))
        };
        let solved: Vec<_> = ids.iter().map(&mut on_device).collect::<Result<_>>()?;
        let on_host = |id: BodyId| {
            let (structure, solution) =
                self.solve_on_host(self.subject(id, model, clusters), Accuracy::ForBreaking);
            Solved::on_host(model, &structure, solution.displacements)
        };
        let all = solved.into_par_iter().zip(ids);
        Ok(all
            .map(|(solved, &id)| solved.unwrap_or_else(|| on_host(id)))
            .collect())
    }
}

impl Solved {
    pub fn new(
        model: &Model,
        structure: &Structure,
        displacements: Vec<SpatialVector>,
        findings: Findings,
    ) -> Self {
        Self {
            verdict: Verdict::new(model, structure, &findings),
            pieces: structure.pieces.clone(),
            displacements,
            piece_loads: findings.node_loads,
        }
    }

    pub fn on_host(
        model: &Model,
        structure: &Structure,
        displacements: Vec<DSpatialVector>,
    ) -> Self {
        let findings = structure.findings(&displacements);
        let displacements = displacements
            .into_iter()
            .map(DSpatialVector::as_f32)
            .collect();
        Self::new(model, structure, displacements, findings)
    }
}
