//! A model in motion, frame by frame.

use super::SolverOptions;
use crate::{error::Result, frame::Frame, model::Model};

/// What a simulation runs on.
#[derive(Clone)]
pub enum Processor {
    Cpu,
}

pub struct Simulation<'m> {
    model: &'m Model,
}

impl<'m> Simulation<'m> {
    /// `object_names`, indexed by `Piece::object`, are for messages.
    pub fn new(
        model: &'m Model,
        object_names: &'m [String],
        options: &SolverOptions,
        processor: &Processor,
    ) -> Result<Self> {
        todo!()
    }

    /// What the user should know before the first step, such as objects that overlap.
    pub fn warnings(&mut self) -> Result<Vec<String>> {
        todo!()
    }

    /// The present state, with the impulses and breaks since the previous call.
    pub fn frame(&mut self) -> Result<Frame> {
        todo!()
    }

    /// Simulates to the next frame.
    pub fn advance(&mut self) -> Result<Frame> {
        todo!()
    }

    /// The whole state between two frames. Only the build that wrote it can read it.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        todo!()
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        todo!()
    }
}
