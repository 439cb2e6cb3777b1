//! A model in motion, frame by frame.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Backend, Settings, SolverOptions, clusters::Clusters, cpu::CpuBackend, gpu::GpuBackend,
    impact::Breaker, overlaps,
};
use crate::{
    error::{Error, Result},
    frame::{self, Break, Frame},
    gpu::Device,
    math::Motion,
    model::{Model, PieceId},
};

/// What a simulation runs on.
#[derive(Clone)]
pub enum Processor {
    Cpu,
    Gpu(Device),
}

impl Processor {
    pub fn backend(&self, model: &Model, settings: Settings) -> Result<Box<dyn Backend>> {
        Ok(match self {
            Self::Cpu => Box::new(CpuBackend::new(model, settings)),
            Self::Gpu(device) => Box::new(GpuBackend::new(device, model, settings)?),
        })
    }
}

pub struct Simulation<'m> {
    model: &'m Model,
    object_names: &'m [String],
    breaker: Breaker<'m>,
    /// How many impacts have been solved for stress.
    pub solved_impacts: usize,
    settings: Settings,
    steps_a_frame: u32,
    backend: Box<dyn Backend>,
    state: State,
}

/// What changes outside the back end.
#[derive(Serialize, Deserialize)]
struct State {
    steps: u64,
    clusters: Clusters,
    /// Since the last frame was taken, which is before any save.
    #[serde(skip)]
    breaks: Vec<Break>,
}

impl<'m> Simulation<'m> {
    /// `object_names`, indexed by `Piece::object`, are for messages.
    pub fn new(
        model: &'m Model,
        object_names: &'m [String],
        options: &SolverOptions,
        processor: &Processor,
    ) -> Result<Self> {
        let settings = options.settings(model);
        let breaker = Breaker::new(model, settings);
        let clusters = Clusters::new(model, &breaker.graph);
        let mut backend = processor.backend(model, settings)?;
        let bodies: Vec<_> = (clusters.ids().into_iter())
            .map(|id| (clusters.first_body(id, model), &clusters.get(id).pieces[..]))
            .collect();
        backend.set_bodies(&bodies)?;
        Ok(Self {
            model,
            object_names,
            breaker,
            solved_impacts: 0,
            settings,
            steps_a_frame: (settings.step * options.fps).recip().round() as u32,
            backend,
            state: State {
                steps: 0,
                clusters,
                breaks: Vec::new(),
            },
        })
    }

    /// What the user should know before the first step, such as objects that overlap.
    pub fn warnings(&mut self) -> Result<Vec<String>> {
        let clusters = &self.state.clusters;
        overlaps::warnings(self.model, self.object_names, clusters, &mut *self.backend)
    }

    /// Simulates to the next frame.
    pub fn advance(&mut self) -> Result<Frame> {
        for _ in 0..self.steps_a_frame {
            let (time, backend) = (self.time(), &mut *self.backend);
            let State {
                clusters, breaks, ..
            } = &mut self.state;
            self.solved_impacts += self.breaker.before_step(time, clusters, backend, breaks)?;
            backend.step()?;
            self.state.steps += 1;
        }
        self.frame()
    }

    /// The present state, with the impulses and breaks since the previous call.
    pub fn frame(&mut self) -> Result<Frame> {
        let clusters = &self.state.clusters;
        let motions: Vec<Motion> = match self.state.steps {
            // Exactly as the model has them, and not rounded by the back end.
            0 => (clusters.ids().into_iter())
                .map(|id| clusters.first_body(id, self.model).motion)
                .collect(),
            _ => (self.backend.states(&clusters.ids())?.iter())
                .map(|state| state.motion)
                .collect(),
        };
        if let Some(lost) = motions.iter().position(|motion| !is_finite(motion)) {
            return Err(self.lost(clusters.list[lost].pieces[0]));
        }
        Ok(Frame {
            cluster_of: clusters.cluster_of.clone(),
            clusters: (clusters.list.iter().zip(motions))
                .map(|(cluster, motion)| frame::Cluster {
                    rest_centre: cluster.mass.centre,
                    motion,
                })
                .collect(),
            impulses: self.backend.take_impulses()?,
            breaks: std::mem::take(&mut self.state.breaks),
        })
    }

    /// How many bodies are neither fixed nor asleep.
    pub fn awake_bodies(&mut self) -> Result<usize> {
        let clusters = &self.state.clusters;
        let states = self.backend.states(&clusters.ids())?;
        let bodies = states.iter().zip(&clusters.list);
        Ok(bodies
            .filter(|(state, cluster)| !state.asleep && !cluster.fixed)
            .count())
    }

    /// Gives the cluster of a piece a new velocity.
    pub fn throw(&mut self, piece: PieceId, velocity: DVec3) -> Result<()> {
        let id = self.state.clusters.id_of(piece);
        let motion = Motion {
            velocity,
            ..self.backend.states(&[id])?[0].motion
        };
        (self.backend).update_bodies(&[self.state.clusters.body(id, motion)])
    }

    /// The whole state between two frames. Only the build that wrote it can read it.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&(&self.state, self.backend.save()?)).map_err(Error::failure)
    }

    /// On a simulation made alike, later frames repeat bit for bit.
    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (state, backend): (State, &[u8]) = super::decode(saved)?;
        if state.clusters.cluster_of.len() != self.model.pieces.len() {
            return Err(Error::failure("the saved state belongs to another model"));
        }
        self.state = state;
        self.backend.restore(backend)
    }

    fn time(&self) -> f64 {
        self.state.steps as f64 * self.settings.step
    }

    fn lost(&self, piece: PieceId) -> Error {
        let object = self.model.pieces[piece as usize].object;
        let earlier = &self.model.pieces[..piece as usize];
        let index = earlier
            .iter()
            .filter(|piece| piece.object == object)
            .count();
        Error::failure(format!(
            "the motion of piece `{}/{index}` is no longer a finite number at {:.3} s; look for \
             an extreme size, speed or density, or raise `solver.step_rate`",
            self.object_names[object as usize],
            self.time()
        ))
    }
}

fn is_finite(motion: &Motion) -> bool {
    (motion.position + motion.velocity + motion.spin).is_finite() && motion.rotation.is_finite()
}
