//! A model in motion, frame by frame.

mod pending;
mod restart;
mod shattering;

use std::borrow::Cow;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Processor, RigidSolver, Settings, SolverOptions,
    backend::{Backend, Wait},
    collide::overlaps,
    direct::{Director, Replay, StepInputs, schedule::ZoneSchedule},
    impact::{ImpactSolver, ImpactState},
    rigid::Profile,
    shatter::{ShatterState, Shatterer},
    solve::{joints::Joints, settings::substeps_for_joints},
    split::{breakage::Breakage, clusters::Clusters, collision_filter::FilterExpiry},
    step::Step,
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
        frame::{Break, Frame},
    },
};
pub use pending::PendingFrame;

pub struct Simulation<'m> {
    modelled: &'m Model,
    /// The model with its spares and cuts, if it has any.
    pub(super) model: Cow<'m, Model>,
    shatterer: Option<Shatterer<'m>>,
    /// The last frame with its number, if the shatterer has yet to see it.
    unseen: Option<(u32, shattering::SharedFrame<'m>)>,
    fps: f64,
    object_names: &'m [String],
    impact_solver: ImpactSolver,
    filter_expiry: FilterExpiry,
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

/// The state that changes outside the rigid solver.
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
}

impl<'m> Simulation<'m> {
    /// `object_names`, indexed by `Piece::object`, are for messages.
    pub fn new(
        model: &'m Model,
        object_names: &'m [String],
        options: &SolverOptions,
        processor: &Processor,
    ) -> Result<Self> {
        Self::with_model(
            model,
            Cow::Borrowed(model),
            object_names,
            (options, processor),
        )
    }

    fn with_model(
        modelled: &'m Model,
        own: Cow<'m, Model>,
        object_names: &'m [String],
        (options, processor): (&SolverOptions, &Processor),
    ) -> Result<Self> {
        let model = &*own;
        let (mut clusters, schedule) = initial_clusters(model);
        let mut settings = options.settings(modelled);
        if options.substeps.is_none() {
            settings.substeps = settings.substeps.max(substeps_for_joints(model, &clusters));
        }
        let mut backend = processor.backend(model, settings)?;
        let rigid = backend.rigid_solver();
        let bodies: Vec<_> = (clusters.ids().into_iter())
            .map(|id| {
                (
                    clusters.initial_body(id, model),
                    &clusters.get(id).pieces[..],
                )
            })
            .collect();
        rigid.set_bodies(&bodies)?;
        let mut joints = Joints::new(model);
        joints.sync_rigid_solver([0.0, settings.step], model, &mut clusters, rigid)?;
        Ok(Self {
            modelled,
            shatterer: None,
            unseen: None,
            fps: options.fps,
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
                clusters,
                schedule,
                stress: StressSolver::new(model, &settings),
                joints,
                watched: Vec::new(),
                impacts: ImpactState::default(),
                breaks: Vec::new(),
            },
            clock: Clock::default(),
            model: own,
        })
    }

    /// What the user should know before the first step, such as objects that overlap.
    pub fn warnings(&mut self) -> Result<Vec<String>> {
        let clusters = &self.state.clusters;
        overlaps::warnings(
            &self.model,
            self.object_names,
            clusters,
            self.backend.rigid_solver(),
        )
    }

    /// Gives the simulation the coming frame of the layer before, with this model's ids. The first
    /// call gives frame 0.
    pub fn follow(&mut self, frame: Frame) -> Result<()> {
        let time = self.time_of_next_frame();
        let frame = self.with_fragments(frame, time);
        if let Some(replay) = &mut self.replay {
            replay.push(frame, time);
            return Ok(());
        }
        let replay = Replay::new(frame, 0.0);
        let (mut step, backend) = self.parts();
        replay.break_bonds(&mut step.breakage, backend.rigid_solver())?;
        replay.take_over(&mut step.breakage, backend.rigid_solver())?;
        self.replay = Some(replay);
        Ok(())
    }

    pub(super) fn parts(&mut self) -> (Step<'_, 'm>, &mut dyn Backend) {
        let (model, time, state) = (&*self.model, self.time(), &mut self.state);
        let since_frame_0 = state.steps.checked_sub(self.preroll_steps);
        let step = Step {
            model,
            modelled: self.modelled,
            inputs: StepInputs {
                model,
                replay: self.replay.as_ref(),
                time,
                dt: self.settings.step,
            },
            breakage: Breakage {
                model,
                clusters: &mut state.clusters,
                breaks: &mut state.breaks,
                time,
            },
            impact_solver: &self.impact_solver,
            filter_expiry: &self.filter_expiry,
            solves_impacts: self.solves_impacts,
            starts_frame: since_frame_0
                .is_some_and(|steps| steps.is_multiple_of(self.steps_per_frame.into())),
            steps: &mut state.steps,
            preroll_steps: self.preroll_steps,
            director: &mut state.director,
            schedule: &mut state.schedule,
            stress: &mut state.stress,
            joints: &mut state.joints,
            watched: &mut state.watched,
            impacts: &mut state.impacts,
            clock: &mut self.clock,
        };
        (step, &mut *self.backend)
    }

    pub(super) fn rigid_solver(&mut self) -> &mut dyn RigidSolver {
        self.backend.rigid_solver()
    }

    /// Advances by `Settings::step`.
    pub fn step(&mut self) -> Result<()> {
        let (mut step, backend) = self.parts();
        backend.advance(&mut step)
    }

    /// Simulates the pre-roll, and gives frame 0.
    pub fn begin(&mut self) -> Result<PendingFrame<'m>> {
        for _ in 0..self.preroll_steps {
            self.step()?;
        }
        if self.preroll_steps > 0 {
            // The pre-roll's impulses belong to no frame.
            self.rigid_solver().forget_impulses()?;
            self.state.impacts.impulses.clear();
        }
        self.end_frame()?;
        let frame = self.frame();
        self.shatter_after(frame)
    }

    /// Simulates to the next frame.
    pub fn advance(&mut self) -> Result<PendingFrame<'m>> {
        self.take_steps_of_frame()?;
        let frame = self.frame();
        self.shatter_after(frame)
    }

    /// Like `advance`, but the device may still be at work when it returns. No thread can finish waiting for the
    /// frame until the next has been taken, or `save` or `wait_for_device` has returned.
    pub fn advance_ahead(&mut self) -> Result<PendingFrame<'m>> {
        self.take_steps_of_frame()?;
        let frame = self.report(Wait::AFrameLate);
        self.shatter_after(frame)
    }

    fn take_steps_of_frame(&mut self) -> Result<()> {
        for _ in 0..self.steps_per_frame {
            self.step()?;
        }
        self.end_frame()
    }

    fn end_frame(&mut self) -> Result<()> {
        let (mut step, backend) = self.parts();
        backend.end_frame(&mut step)
    }

    /// Returns the time spent so far. The host's stages include waiting for the device.
    pub fn profile(&mut self) -> Profile {
        let mut profile = self.rigid_solver().profile();
        profile.host_stages = self.clock.stages.clone();
        profile
    }

    /// Returns once the device has done all that it was given.
    pub fn wait_for_device(&mut self) -> Result<()> {
        self.rigid_solver().finish()
    }

    /// The present state, with the impulses and breaks since the previous call.
    pub fn frame(&mut self) -> PendingFrame<'m> {
        self.report(Wait::AtOnce)
    }

    fn report(&mut self, wait: Wait) -> PendingFrame<'m> {
        let (mut step, backend) = self.parts();
        PendingFrame {
            report: backend.report(&mut step, wait),
            model: self.modelled,
            object_names: self.object_names,
            number: (self.state.steps.saturating_sub(self.preroll_steps))
                .div_ceil(self.steps_per_frame.into()),
        }
    }

    /// Counts the dynamic bodies that are awake.
    pub fn awake_bodies(&mut self) -> Result<usize> {
        self.rigid_solver().awake_bodies()
    }

    /// Gives a piece that has never had a bond a new velocity.
    pub fn throw(&mut self, piece: PieceId, velocity: DVec3) -> Result<()> {
        let id = self.state.clusters.id_of(piece);
        let motion = Motion {
            velocity,
            ..self.rigid_solver().states(&[id])?[0].motion
        };
        let body = self.state.clusters.body(id, motion);
        self.rigid_solver().update_bodies(&[body])
    }

    /// The whole state between two frames. Only the build that wrote it can read it.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        if self.unseen.is_some() {
            self.wait_for_device()?;
            self.look_at_unseen()?;
        }
        let cuts = self.shatterer.as_ref().map(|own| &own.state);
        let saved = postcard::to_stdvec(&(&self.state, cuts)).map_err(Error::failure)?;
        self.rigid_solver().save(saved)
    }

    /// Restores a saved state. On a simulation made alike, later frames repeat bit for bit.
    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let ((mut state, cuts), rigid): ((State, Option<ShatterState>), _) = super::decode(saved)?;
        if state.clusters.cluster_of.len() != self.model.pieces.len() {
            return Err(Error::failure("the saved state belongs to another model"));
        }
        self.restore_cuts(cuts.unwrap_or_default())?;
        state.clusters.graph = std::mem::take(&mut self.state.clusters.graph);
        self.state = state;
        self.rigid_solver().restore(rigid)
    }

    /// Takes the place of `begin`, with what `save` gave after a frame beyond 0. `earlier` is the
    /// same frame of the layer before.
    pub fn resume(&mut self, saved: &[u8], earlier: Option<Frame>) -> Result<()> {
        self.restore(saved)?;
        self.state.steps -= u64::from(self.steps_per_frame);
        let time = self.time_of_next_frame();
        self.replay = earlier.map(|frame| Replay::new(self.with_fragments(frame, time), time));
        self.state.steps += u64::from(self.steps_per_frame);
        Ok(())
    }

    fn time_of_next_frame(&self) -> f64 {
        self.time() + self.seconds_per_frame()
    }

    fn seconds_per_frame(&self) -> f64 {
        f64::from(self.steps_per_frame) * self.settings.step
    }

    pub fn time(&self) -> f64 {
        (self.state.steps as f64 - self.preroll_steps as f64) * self.settings.step
    }
}

/// The clusters before the first step, with the materials that the zones give their bonds.
fn initial_clusters(model: &Model) -> (Clusters, ZoneSchedule) {
    let mut clusters = Clusters::new(model);
    let schedule = ZoneSchedule::new(model, &mut clusters);
    (clusters, schedule)
}
