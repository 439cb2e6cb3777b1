//! Breaking under blows, for both back ends. `docs/breaking.md` explains the method.
//!
//! `islands` finds the bodies that the coming step's blows involve. A lattice follows the stress waves
//! through them for the length of that step: `lattice` on CPU threads, or `device` in shaders.
//! `write_back` gives the parts their momentum.

mod blows;
mod contact_law;
mod contact_table;
mod crushing;
mod device;
mod domains;
mod islands;
mod lattice;
mod links;
mod network;
mod nodes;
mod outcome;
mod parameters;
mod parts;
mod places;
mod posed;
mod preload;
mod state;
mod write_back;

use rayon::prelude::*;

use self::{
    device::Running, islands::Island, outcome::Outcome, parameters::LatticeParameters,
    places::Places, posed::PosedIsland, write_back::WriteBack,
};
use super::{
    Backend, Settings,
    direct::activate_struck,
    solve::{joints::Joints, stops::JointStops},
    split::{breakage::Breakage, clusters::Clusters},
    stress::StressSolver,
};
use crate::{base::error::Result, model::Model};
pub use device::{DeviceLattice, SHADERS};
pub use state::ImpactState;

/// Work on fewer pieces, bonds or contacts is not worth a thread.
const ITEMS_PER_TASK: usize = 512;

pub struct ImpactSolver<'m> {
    model: &'m Model,
    parameters: LatticeParameters,
    places: Places,
    stops: JointStops,
    settings: Settings,
}

/// All that a solve reads.
#[derive(Clone, Copy)]
struct ImpactContext<'a> {
    model: &'a Model,
    parameters: &'a LatticeParameters,
    settings: &'a Settings,
    clusters: &'a Clusters,
    state: &'a ImpactState,
    sustained: &'a StressSolver,
}

impl<'m> ImpactSolver<'m> {
    pub fn new(model: &'m Model, clusters: &Clusters, settings: Settings) -> Self {
        Self {
            model,
            parameters: LatticeParameters::new(model, clusters),
            places: Places::new(model),
            stops: JointStops::new(model, clusters),
            settings,
        }
    }

    /// Takes the coming step's blows on clusters, and breaks what cannot bear them.
    pub fn break_on_impact(
        &self,
        state: &mut ImpactState,
        sustained: &StressSolver,
        joints: &mut Joints,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
        device: Option<&mut DeviceLattice>,
    ) -> Result<()> {
        let (mut blows, mut stops) = (Vec::new(), Vec::new());
        if let Some(found) = backend.blows()? {
            blows = found;
            let impacts = (blows.iter().copied())
                .filter(|blow| blow.closing_speed > self.settings.impact_speed);
            if activate_struck(impacts, breakage, backend)? {
                blows = backend.blows()?.unwrap_or_default();
            }
            stops = (self.stops).contacts(
                (joints, breakage.time),
                self.model,
                breakage.clusters,
                backend,
            )?;
        }
        let context = self.context(state, sustained, breakage.clusters);
        let islands = context.islands(blows, stops, backend)?;
        let solved = self.solve(&context, islands, device)?;
        let mut write_back = WriteBack::new(state, breakage, self);
        if !solved.is_empty() {
            // The write-back has many short parallel loops, so it runs inside the pool too.
            let all = solved.iter();
            rayon::scope(|_| all.for_each(|(island, outcome)| write_back.add(island, outcome)));
        }
        write_back.finish(joints, backend)
    }

    fn context<'a>(
        &'a self,
        state: &'a ImpactState,
        sustained: &'a StressSolver,
        clusters: &'a Clusters,
    ) -> ImpactContext<'a> {
        ImpactContext {
            model: self.model,
            parameters: &self.parameters,
            settings: &self.settings,
            clusters,
            state,
            sustained,
        }
    }

    /// The device takes the large islands as one lattice, while threads solve the others.
    fn solve(
        &self,
        context: &ImpactContext,
        islands: Vec<Island>,
        device: Option<&mut DeviceLattice>,
    ) -> Result<Vec<(Island, Outcome)>> {
        let (large, small) = islands.into_iter().partition(|island| {
            (device.as_ref()).is_some_and(|device| device.is_worthwhile(context, island))
        });
        let (Some(device), Some(large)) = (device, Island::merged(large)) else {
            return Ok(self.solve_on_threads(context, small));
        };
        let running = device.start(PosedIsland::new(context, &self.places, &large))?;
        let mut solved = self.solve_on_threads(context, small);
        match running.map(Running::finish).transpose()? {
            Some(outcome) => solved.push((large, outcome)),
            None => solved.extend(self.solve_on_threads(context, vec![large])),
        }
        Ok(solved)
    }

    fn solve_on_threads(
        &self,
        context: &ImpactContext,
        islands: Vec<Island>,
    ) -> Vec<(Island, Outcome)> {
        let solve = |island| {
            let outcome = lattice::solve(context, &self.places, &island);
            (island, outcome)
        };
        // From outside the pool, each time step would have to wake a worker and sleep until it is done.
        match islands.is_empty() {
            true => Vec::new(),
            false => rayon::scope(|_| islands.into_par_iter().with_max_len(1).map(solve).collect()),
        }
    }
}

/// `f` of each item, in order, on as many threads as that is worth.
fn mapped<T: Sync, U: Send>(items: &[T], f: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    items
        .par_iter()
        .with_min_len(ITEMS_PER_TASK)
        .map(f)
        .collect()
}

/// `Vec::retain`, with the tests in parallel.
fn retain<T: Sync>(items: &mut Vec<T>, is_kept: impl Fn(&T) -> bool + Sync + Send) {
    let mut kept = mapped(items, is_kept).into_iter();
    items.retain(|_| kept.next() == Some(true));
}
