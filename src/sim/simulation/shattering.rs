//! A simulation whose pieces are cut between its frames.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use super::{PendingFrame, Simulation, initial_clusters};
use crate::{
    base::error::Result,
    model::{BondId, Lineage, Model, PieceCut, frame::Frame},
    sim::{
        Processor, SolverOptions,
        backend::Pending,
        impact::ImpactSolver,
        shatter::{Outlook, ShatterState, Shatterer, Shattering},
        split::collision_filter::FilterExpiry,
    },
};

/// A frame that both the forecast and the caller wait for.
pub type SharedFrame<'m> = Arc<LazyLock<Result<Frame>, Pending<'m, Frame>>>;

impl<'m> Simulation<'m> {
    /// Like `new`. Its frames have rows for the spares of `Shattering::with_spares`.
    pub fn shattering(
        model: &'m Model,
        object_names: &'m [String],
        (options, processor): (&SolverOptions, &Processor),
        shattering: Shattering<'m>,
    ) -> Result<Self> {
        let own = shattering.with_spares(model);
        Ok(Self {
            shatterer: Some(Shatterer::new(&own, shattering)),
            ..Self::with_model(model, Cow::Owned(own), object_names, (options, processor))?
        })
    }

    /// Cuts the pieces that the next frame will overload. A back end that reports late is not waited for: the forecast
    /// then starts from the frame before.
    pub(super) fn shatter_after(
        &mut self,
        mut pending: PendingFrame<'m>,
    ) -> Result<PendingFrame<'m>> {
        let (Some(shatterer), number) = (&self.shatterer, pending.number as u32) else {
            return Ok(pending);
        };
        let shared: SharedFrame = Arc::new(LazyLock::new(pending.report.state));
        let (for_caller, done) = (shared.clone(), &shatterer.state.done);
        let cuts = done[done.partition_point(|cut| cut.frame + 1 < number)..].to_vec();
        pending.report.state = Box::new(move || {
            Ok(Frame {
                cuts,
                ..(**for_caller).clone()?
            })
        });
        if self.backend.reports_late() {
            self.look_at_unseen()?;
            self.unseen = Some((number, shared));
        } else {
            self.look_ahead(number, (**shared).as_ref().map_err(Clone::clone)?, 0);
        }
        self.cut_due().map(|()| pending)
    }

    /// The frame must have been confirmed.
    pub(super) fn look_at_unseen(&mut self) -> Result<()> {
        if let Some((number, frame)) = self.unseen.take() {
            self.look_ahead(number, (**frame).as_ref().map_err(Clone::clone)?, 1);
        }
        Ok(())
    }

    pub(super) fn look_ahead(&mut self, number: u32, frame: &Frame, delay: u32) {
        let seconds_per_frame = self.seconds_per_frame();
        let outlook = Outlook {
            frame,
            number,
            time: f64::from(number) * seconds_per_frame,
            seconds_per_frame,
            delay,
        };
        if let Some(shatterer) = &mut self.shatterer {
            shatterer.look_ahead(&self.model, &outlook);
        }
    }

    pub(super) fn cut_due(&mut self) -> Result<()> {
        let due = (self.shatterer.as_mut()).map(|own| std::mem::take(&mut own.state.due));
        let made = self.cut(&due.unwrap_or_default())?;
        self.inherit(&made)
    }

    /// Changes only the model.
    fn cut(&mut self, cuts: &[PieceCut]) -> Result<Lineage> {
        let fps = self.fps;
        match &mut self.shatterer {
            Some(shatterer) => shatterer.cut(self.model.to_mut(), cuts, fps),
            None => Ok(Lineage::default()),
        }
    }

    /// Gives new fragments and bonds the state of their parents.
    pub(super) fn inherit(&mut self, made: &Lineage) -> Result<()> {
        if made.pieces.is_empty() {
            return Ok(());
        }
        self.rebuild_tables();
        let (model, state) = (&*self.model, &mut self.state);
        state.clusters.inherit(model, made);
        (self.impact_solver).weaken_soft_bonds(model, made, &mut state.clusters);
        state.director.inherit(made);
        state.schedule.inherit(made);
        state.stress.inherit(made);
        state.joints.inherit(made);
        state.impacts.inherit(made);
        self.replay
            .iter_mut()
            .for_each(|replay| replay.inherit(made));
        let (mut step, backend) = self.parts();
        backend.inherit(&mut step, made)
    }

    /// Works out again all that follows from the model alone.
    fn rebuild_tables(&mut self) {
        let (model, settings) = (&*self.model, self.settings);
        let (solver, expiry) = rayon::join(
            || {
                let clusters = initial_clusters(model).0;
                (
                    ImpactSolver::new(model, &clusters, settings),
                    clusters.graph,
                )
            },
            || FilterExpiry::new(model, settings.step),
        );
        (
            (self.impact_solver, self.state.clusters.graph),
            self.filter_expiry,
        ) = (solver, expiry);
    }

    /// Makes the cuts that a saved state had, so that the rest of it can be restored.
    pub(super) fn restore_cuts(&mut self, saved: ShatterState) -> Result<()> {
        let done = self
            .shatterer
            .as_ref()
            .map_or(0, |own| own.state.done.len());
        let made = self.cut(saved.done.get(done..).unwrap_or_default())?;
        if !made.pieces.is_empty() {
            self.rebuild_tables();
            (self.backend.rigid_solver()).reshape(&self.model, &made.reshaped())?;
        }
        self.shatterer
            .iter_mut()
            .for_each(|own| own.state = saved.clone());
        Ok(())
    }

    /// Takes in each cached frame before `restart_from`: makes its cuts, and adds its breaks to `broken`.
    pub fn retrace(&mut self, frame: &Frame, broken: &mut BTreeSet<BondId>) -> Result<()> {
        for own in self.cut(&frame.cuts)?.bonds {
            if own.parent.is_some_and(|parent| broken.contains(&parent)) {
                broken.insert(own.id);
            }
        }
        broken.extend(frame.breaks.iter().map(|event| event.bond));
        Ok(())
    }

    /// A frame of the layer before, which knows nothing of this layer's fragments.
    pub(super) fn with_fragments(&self, mut frame: Frame, time: f64) -> Frame {
        (self.shatterer.iter()).for_each(|own| own.lineage.complete(&mut frame, 0, time));
        frame
    }
}
