//! A model in motion, frame by frame.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Backend, Settings, SolverOptions,
    backend::{BodyId, Push},
    clusters::Clusters,
    cpu::CpuBackend,
    crushing,
    damage::Damage,
    gpu::GpuBackend,
    impact::Breaker,
    joints::Joints,
    overlaps,
    schedule::{Schedule, keyed_motion},
    settings::substeps_for_joints,
    statics::Statics,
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
    pub(super) model: &'m Model,
    object_names: &'m [String],
    breaker: Breaker<'m>,
    pub(super) settings: Settings,
    steps_a_frame: u32,
    pub(super) backend: Box<dyn Backend>,
    pub(super) state: State,
}

/// What changes outside the back end.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    steps: u64,
    pub clusters: Clusters,
    pub schedule: Schedule,
    pub statics: Statics,
    pub joints: Joints,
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
        let mut clusters = Clusters::new(model);
        let mut settings = options.settings(model);
        if options.substeps.is_none() {
            settings.substeps = settings.substeps.max(substeps_for_joints(model, &clusters));
        }
        let schedule = Schedule::new(model, &mut clusters);
        let mut backend = processor.backend(model, settings)?;
        let bodies: Vec<_> = (clusters.ids().into_iter())
            .map(|id| (clusters.first_body(id, model), &clusters.get(id).pieces[..]))
            .collect();
        backend.set_bodies(&bodies)?;
        let mut joints = Joints::new(model);
        joints.before_step([0.0, settings.step], model, &mut clusters, &mut *backend)?;
        Ok(Self {
            model,
            object_names,
            breaker: Breaker::new(model, &clusters, settings),
            settings,
            steps_a_frame: (settings.step * options.fps).recip().round() as u32,
            backend,
            state: State {
                steps: 0,
                clusters,
                schedule,
                statics: Statics::new(model, &settings),
                joints,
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
            self.step()?;
        }
        self.frame()
    }

    fn step(&mut self) -> Result<()> {
        let (model, time, step) = (self.model, self.time(), self.settings.step);
        let State {
            steps,
            clusters,
            schedule,
            statics,
            joints,
            breaks,
        } = &mut self.state;
        let (backend, damage) = (
            &mut *self.backend,
            &mut Damage {
                model,
                clusters,
                breaks,
                time,
            },
        );
        schedule.before_step(step, damage, backend)?;
        if !model.bonds.is_empty() {
            statics.before_step(*steps, damage, backend)?;
            self.breaker.before_step(damage, backend)?;
        }
        joints.before_step([time, step], model, clusters, backend)?;
        let heavy = clusters.motions(clusters.heavy(), backend)?;
        backend.step()?;
        *steps += 1;
        joints.after_step(time + step, model, clusters, backend)?;
        if statics.wants_sample(*steps) {
            self.sample_loads()?;
        }
        let State {
            clusters, breaks, ..
        } = &mut self.state;
        let damage = &mut Damage {
            model,
            clusters,
            breaks,
            time: time + step,
        };
        crushing::after_step(step, &heavy, damage, &mut *self.backend)
    }

    pub(super) fn sample_loads(&mut self) -> Result<()> {
        let pushes = self.pushes(&Vec::from_iter(self.state.clusters.breakable()))?;
        let State {
            clusters, statics, ..
        } = &mut self.state;
        statics.sample(&pushes, self.model, clusters, &mut *self.backend)
    }

    /// The resting contacts of these bodies, and all joints.
    pub(super) fn pushes(&mut self, bodies: &[BodyId]) -> Result<Vec<Push>> {
        let mut pushes = self.state.joints.pushes(self.model);
        if !bodies.is_empty() {
            pushes.extend(self.backend.pushes(bodies)?);
        }
        Ok(pushes)
    }

    /// The present state, with the impulses and breaks since the previous call.
    pub fn frame(&mut self) -> Result<Frame> {
        let clusters = &self.state.clusters;
        let mut motions: Vec<Motion> = match self.state.steps {
            // Exactly as the model has them, and not rounded by the back end.
            0 => (clusters.ids().into_iter())
                .map(|id| clusters.first_body(id, self.model).motion)
                .collect(),
            _ => (self.backend.states(&clusters.ids())?.iter())
                .map(|state| state.motion)
                .collect(),
        };
        for (id, motion) in (0..).zip(&mut motions) {
            *motion = keyed_motion(self.model, clusters, id, self.time(), self.settings.step)
                .unwrap_or(*motion);
        }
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
            loads: self.state.statics.piece_loads.clone(),
            joints: self.state.joints.loads(),
            ties: self.state.joints.ties(),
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
        let (mut state, backend): (State, &[u8]) = super::decode(saved)?;
        if state.clusters.cluster_of.len() != self.model.pieces.len() {
            return Err(Error::failure("the saved state belongs to another model"));
        }
        state.clusters.graph = std::mem::take(&mut self.state.clusters.graph);
        self.state = state;
        self.backend.restore(backend)
    }

    fn time(&self) -> f64 {
        self.state.steps as f64 * self.settings.step
    }

    fn lost(&self, piece: PieceId) -> Error {
        let object = self.model.piece(piece).object;
        let index = piece - self.model.pieces_of(object).start;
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
