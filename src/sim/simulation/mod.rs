//! A model in motion, frame by frame.

mod pending;
mod resident;
mod restart;
mod step;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Backend, Processor, Settings, SolverOptions,
    backend::{PendingSnapshot, Profile},
    collide::overlaps,
    direct::{Director, Replay, StepInputs, schedule::ZoneSchedule},
    impact::{ImpactSolver, ImpactState},
    solve::{joints::Joints, settings::substeps_for_joints},
    split::{
        breakage::Breakage,
        clusters::{Cluster, Clusters, Motions},
        collision_filter::FilterExpiry,
    },
    stress::StressSolver,
};
use crate::{
    base::{
        clock::Clock,
        error::{Error, Result},
        math::Motion,
    },
    model::{
        BodyId, Model, PieceId,
        frame::{self, Break, Frame},
    },
};
pub use pending::PendingFrame;

pub struct Simulation<'m> {
    pub(super) model: &'m Model,
    object_names: &'m [String],
    impact_solver: ImpactSolver<'m>,
    filter_expiry: FilterExpiry<'m>,
    pub(super) settings: Settings,
    pub(super) steps_per_frame: u32,
    /// The number of steps that are simulated before frame 0.
    pub(super) preroll_steps: u64,
    /// Whether any impact can break or free anything.
    solves_impacts: bool,
    pub(super) replay: Option<Replay>,
    pub(super) backend: Box<dyn Backend>,
    pub(super) state: State,
    clock: Clock,
}

/// The state that changes outside the back end.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub steps: u64,
    pub director: Director,
    pub clusters: Clusters,
    pub schedule: ZoneSchedule,
    pub stress: StressSolver,
    pub joints: Joints,
    /// The last step's `Report::watched`. The host looks at no other dynamic bodies.
    watched: Vec<BodyId>,
    impacts: ImpactState,
    /// The breaks since the last frame was taken. A save always follows a frame, so there are none
    /// to save.
    #[serde(skip)]
    pub breaks: Vec<Break>,
    #[serde(skip)]
    handed_on: Motions,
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
        let schedule = ZoneSchedule::new(model, &mut clusters);
        let mut backend = processor.backend(model, settings)?;
        let bodies: Vec<_> = (clusters.ids().into_iter())
            .map(|id| {
                (
                    clusters.initial_body(id, model),
                    &clusters.get(id).pieces[..],
                )
            })
            .collect();
        backend.set_bodies(&bodies)?;
        let mut joints = Joints::new(model);
        joints.leaves_ties = backend.resident_stages().is_some();
        joints.sync_backend([0.0, settings.step], model, &mut clusters, &mut *backend)?;
        Ok(Self {
            model,
            object_names,
            impact_solver: ImpactSolver::new(model, &clusters, settings),
            filter_expiry: FilterExpiry::new(model, settings.step),
            settings,
            steps_per_frame: (settings.step * options.fps).recip().round() as u32,
            preroll_steps: (model.direction.preroll / settings.step).ceil() as u64,
            solves_impacts: !model.bonds.is_empty()
                || model.wheels().next().is_some()
                || model
                    .direction
                    .controls
                    .iter()
                    .any(|control| control.impulse.is_some() || control.replayed),
            replay: None,
            backend,
            state: State {
                steps: 0,
                director: Director::new(model),
                handed_on: Motions::new(),
                clusters,
                schedule,
                stress: StressSolver::new(model, &settings),
                joints,
                watched: Vec::new(),
                impacts: ImpactState::default(),
                breaks: Vec::new(),
            },
            clock: Clock::default(),
        })
    }

    /// What the user should know before the first step, such as objects that overlap.
    pub fn warnings(&mut self) -> Result<Vec<String>> {
        let clusters = &self.state.clusters;
        overlaps::warnings(self.model, self.object_names, clusters, &mut *self.backend)
    }

    /// Gives the simulation the coming frame of the layer before, with this model's ids. The first
    /// call gives frame 0.
    pub fn follow(&mut self, frame: Frame) -> Result<()> {
        let time = self.time_of_next_frame();
        let is_first = self.replay.is_none();
        match &mut self.replay {
            Some(replay) => replay.push(frame, time),
            None => self.replay = Some(Replay::new(frame, 0.0)),
        }
        let (mut breakage, replay, backend) = self.parts();
        let replay = replay.expect("it has just been set");
        replay.break_bonds(&mut breakage, backend)?;
        if is_first {
            replay.take_over(&mut breakage, backend)
        } else {
            Ok(())
        }
    }

    pub(super) fn parts(&mut self) -> (Breakage<'_>, Option<&Replay>, &mut dyn Backend) {
        let (model, time, state) = (self.model, self.time(), &mut self.state);
        let breakage = Breakage {
            model,
            clusters: &mut state.clusters,
            breaks: &mut state.breaks,
            time,
        };
        (breakage, self.replay.as_ref(), &mut *self.backend)
    }

    /// Simulates the pre-roll, and gives frame 0.
    pub fn begin(&mut self) -> Result<PendingFrame<'m>> {
        for _ in 0..self.preroll_steps {
            self.step()?;
        }
        if self.preroll_steps > 0 {
            // The pre-roll's impulses belong to no frame.
            self.backend.forget_impulses()?;
            self.state.impacts.impulses.clear();
        }
        self.end_frame()?;
        Ok(self.frame())
    }

    /// Simulates to the next frame.
    pub fn advance(&mut self) -> Result<PendingFrame<'m>> {
        self.take_steps_of_frame()?;
        Ok(self.frame())
    }

    /// Like `advance`, but the device may still be at work when it returns. No thread can finish waiting for the
    /// frame until the next has been taken, or `save` or `wait_for_device` has returned.
    pub fn advance_ahead(&mut self) -> Result<PendingFrame<'m>> {
        self.take_steps_of_frame()?;
        let snapshot = self.backend.late_snapshot();
        Ok(self.frame_of(snapshot))
    }

    fn take_steps_of_frame(&mut self) -> Result<()> {
        for _ in 0..self.steps_per_frame {
            self.step()?;
        }
        if let (mut breakage, Some(replay), backend) = self.parts() {
            replay.take_over(&mut breakage, backend)?;
        }
        self.end_frame()
    }

    fn end_frame(&mut self) -> Result<()> {
        let time = self.time();
        if let Some(stages) = self
            .backend
            .resident_stages()
            .filter(|own| own.is_ahead_of_host())
        {
            return stages.sink(
                &self.state.director.open_sinks(self.model, time),
                self.model,
            );
        }
        let (mut breakage, _, backend) = self.parts();
        self.state.handed_on = Director::remove_leaving(&mut breakage, backend)?;
        Ok(())
    }

    /// Returns the time spent so far. The host's stages include waiting for the device.
    pub fn profile(&mut self) -> Profile {
        let mut profile = self.backend.profile();
        profile.host_stages = self.clock.stages.clone();
        profile
    }

    /// Returns once the device has done all that it was given.
    pub fn wait_for_device(&mut self) -> Result<()> {
        self.backend.finish()
    }

    /// The present state, with the impulses and breaks since the previous call.
    pub fn frame(&mut self) -> PendingFrame<'m> {
        let snapshot = self.backend.snapshot();
        self.frame_of(snapshot)
    }

    fn frame_of(&mut self, snapshot: PendingSnapshot) -> PendingFrame<'m> {
        let mut pending = PendingFrame {
            inputs: StepInputs {
                model: self.model,
                replay: None,
                time: self.time(),
                dt: self.settings.step,
            },
            object_names: self.object_names,
            number: (self.state.steps.saturating_sub(self.preroll_steps))
                .div_ceil(self.steps_per_frame.into()),
            first_time: -(self.preroll_steps as f64) * self.settings.step,
            snapshot,
            blows: std::mem::take(&mut self.state.impacts.impulses),
            exact_motions: Vec::new(),
            frame: Frame::default(),
        };
        if !(self.backend.resident_stages()).is_some_and(|stages| stages.is_ahead_of_host()) {
            self.add_host_state(&mut pending);
        }
        pending
    }

    fn add_host_state(&mut self, pending: &mut PendingFrame) {
        let (model, time, state) = (self.model, self.time(), &mut self.state);
        let clusters = &state.clusters;
        let inputs = StepInputs {
            model,
            replay: self.replay.as_ref(),
            time,
            dt: self.settings.step,
        };
        let handed_on = std::mem::take(&mut state.handed_on);
        let exact_motion = |id: BodyId| {
            let (cluster, is_first) = (clusters.get(id), state.steps == 0);
            let is_modelled = is_first && !model.control_of(cluster.pieces[0]).replayed;
            let first = || is_modelled.then(|| clusters.initial_body(id, model).motion);
            Some((
                id,
                handed_on
                    .get(&id)
                    .copied()
                    .or(inputs.motion(cluster))
                    .or_else(first)
                    .or(cluster.is_static().then(|| cluster.at_rest()))?,
            ))
        };
        let unmoved = |cluster: &Cluster| frame::Cluster {
            rest_centre: cluster.mass.centre,
            motion: Motion::default(),
            presence: cluster.presence,
        };
        pending.exact_motions = clusters
            .ids()
            .into_iter()
            .filter_map(exact_motion)
            .collect();
        pending.frame = Frame {
            cluster_of: clusters.cluster_of.clone(),
            clusters: clusters.list.iter().map(unmoved).collect(),
            breaks: std::mem::take(&mut state.breaks),
            utilisations: state.stress.piece_utilisations.clone(),
            joints: state.joints.loads(),
            ties: state.joints.ties(),
            ..Frame::default()
        };
    }

    /// Counts the dynamic bodies that are awake.
    pub fn awake_bodies(&mut self) -> Result<usize> {
        let clusters = &self.state.clusters;
        let states = self.backend.states(&clusters.ids())?;
        let bodies = states.iter().zip(&clusters.list);
        Ok(bodies
            .filter(|(state, cluster)| !state.asleep && !cluster.immovable)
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
        let saved = postcard::to_stdvec(&self.state).map_err(Error::failure)?;
        self.backend.save(saved)
    }

    /// Restores a saved state. On a simulation made alike, later frames repeat bit for bit.
    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (mut state, backend): (State, _) = super::decode(saved)?;
        if state.clusters.cluster_of.len() != self.model.pieces.len() {
            return Err(Error::failure("the saved state belongs to another model"));
        }
        state.clusters.graph = std::mem::take(&mut self.state.clusters.graph);
        self.state = state;
        self.backend.restore(backend)
    }

    /// Takes the place of `begin`, with what `save` gave after a frame beyond 0. `earlier` is the
    /// same frame of the layer before.
    pub fn resume(&mut self, saved: &[u8], earlier: Option<Frame>) -> Result<()> {
        self.restore(saved)?;
        self.state.steps -= u64::from(self.steps_per_frame);
        self.replay = earlier.map(|frame| Replay::new(frame, self.time_of_next_frame()));
        self.state.steps += u64::from(self.steps_per_frame);
        Ok(())
    }

    fn time_of_next_frame(&self) -> f64 {
        self.time() + f64::from(self.steps_per_frame) * self.settings.step
    }

    pub fn time(&self) -> f64 {
        (self.state.steps as f64 - self.preroll_steps as f64) * self.settings.step
    }
}
