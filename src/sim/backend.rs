//! What a simulation runs on: something that advances it, and reports what has happened.
//!
//! The CPU back end takes the stages of a step on the host (`host.rs`). The GPU's takes them in shaders
//! (`gpu/resident`), unless the model is too small to repay that.

use super::{rigid::RigidSolver, step::Step};
use crate::{
    base::error::Result,
    model::{
        Lineage,
        frame::{Break, Frame},
    },
};

pub trait Backend {
    /// Takes the stages of `take_step`, and need not wait for them.
    fn advance(&mut self, step: &mut Step) -> Result<()>;

    /// Adds and removes the pieces that come and go between two frames.
    fn end_frame(&mut self, step: &mut Step) -> Result<()>;

    /// The present state, with the impulses and breaks since the previous report.
    fn report<'m>(&mut self, step: &mut Step<'_, 'm>, wait: Wait) -> PendingReport<'m>;

    /// Whether waiting for a report before the next has been asked for would leave a device idle.
    fn reports_late(&self) -> bool;

    /// Makes bodies of the fragments that were cut at the end of a frame. The step's model and state have them already.
    fn inherit(&mut self, step: &mut Step, made: &Lineage) -> Result<()>;

    /// The solver of the bodies, for what happens between steps: setting up, saving and measuring.
    fn rigid_solver(&mut self) -> &mut dyn RigidSolver;
}

/// When a report can be waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    AtOnce,
    /// Once the next report has been asked for, or `RigidSolver::finish` or `RigidSolver::save` has returned. A device
    /// then always has work.
    AFrameLate,
}

/// A frame that another thread can wait for while the next steps are taken.
pub struct PendingReport<'m> {
    /// The frame without its breaks, which may come later.
    pub state: Pending<'m, Frame>,
    pub breaks: Pending<'m, Vec<Break>>,
}

pub type Pending<'m, T> = Box<dyn FnOnce() -> Result<T> + Send + 'm>;
