//! The CPU back end, on rapier.

mod bodies;
mod dispatcher;
mod ejections;
mod facets;
mod gathering;
mod impulses;
mod joints;
mod manifold;
mod pinching;
mod query;
mod rows;
mod shapes;
mod units;

use std::collections::BTreeMap;

use glam::DVec3;
use rapier3d::prelude::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    backend::{
        Backend, Body, BodyState, Contact, ContactForce, ExternalForce, PendingSnapshot, Profile,
        Settings, Snapshot,
    },
    solve::constraint::{Constraint, JointState},
};
use crate::{
    base::{
        clock::Clock,
        error::{Error, Result},
    },
    model::{BodyId, JointId, JointParameter, Model, PieceId, frame::PieceImpulse},
};
use bodies::Slot;
use dispatcher::Dispatcher;
use shapes::Shapes;
use units::Units;

pub struct CpuBackend {
    settings: Settings,
    units: Units,
    shapes: Shapes,
    state: State,
    /// Whether each substep is a step of rapier's. It reports only a joint's last substep, which
    /// would miss most jerks, and springs and motors are solved between its steps.
    single_substeps: bool,
    clock: Clock,
}

/// All that changes.
#[derive(Serialize, Deserialize)]
struct State {
    world: PhysicsWorld,
    /// The slot of each body.
    slots: Vec<Slot>,
    /// The piece of each part of each collider, indexed by the collider's handle.
    parts: Vec<Vec<PieceId>>,
    body_of_piece: Vec<BodyId>,
    joints: joints::Joints,
    reporting_bodies: usize,
    /// Whether a body was edited since the last step. rapier lists a woken body as awake only after one.
    was_edited: bool,
    /// The largest and the summed impulse of each piece.
    impulses: Vec<[f32; 2]>,
    /// The bodies that lay on a much lighter one in the last step.
    bearing_down: Vec<BodyId>,
    /// The bodies whose solver mass is raised.
    pinched: Vec<BodyId>,
    /// The bodies that have a force for the coming step.
    driven: Vec<BodyId>,
    /// Heavy bodies that have just hit rubble: how fast, and for how many more steps it matters.
    landings: BTreeMap<BodyId, (f32, u32)>,
}

impl CpuBackend {
    pub fn new(model: &Model, settings: Settings) -> Self {
        let units = Units::new(model, &settings);
        let mut world = PhysicsWorld::new();
        world.gravity = units.vector(model.gravity);
        world.integration_parameters = parameters(&settings, world.gravity);
        let shapes = Shapes::new(model, &units);
        world
            .narrow_phase
            .set_query_dispatcher(shapes.dispatcher.clone());
        let mut state = State {
            world,
            slots: Vec::new(),
            parts: Vec::new(),
            body_of_piece: vec![BodyId(0); model.pieces.len()],
            joints: Default::default(),
            reporting_bodies: 0,
            was_edited: true,
            impulses: vec![[0.0; 2]; model.pieces.len()],
            bearing_down: Vec::new(),
            pinched: Vec::new(),
            driven: Vec::new(),
            landings: BTreeMap::new(),
        };
        if let Some(material) = model.ground {
            let height = units.point(DVec3::ZERO).y;
            let ground = shapes::ground(&model.materials[material as usize], height);
            let handle = state.world.colliders.insert(ground);
            state.publish_bounds(handle);
        }
        let limits = {
            use JointParameter::*;
            [
                BreakForce,
                BreakTorque,
                Stiffness,
                Damping,
                AngularStiffness,
                AngularDamping,
                MotorSpeed,
                MotorStrength,
            ]
        };
        Self {
            settings,
            shapes,
            units,
            state,
            clock: Clock::default(),
            single_substeps: model.has_live_storey_springs()
                || model
                    .joint_sets
                    .iter()
                    .any(|set| limits.iter().any(|&limit| set.get(limit).is_some())),
        }
    }

    /// Takes one step in `parts` calls to rapier.
    fn step_in_parts(&mut self, parts: u32) {
        let whole = self.state.world.integration_parameters;
        self.state.world.integration_parameters = IntegrationParameters {
            dt: whole.dt / parts as f32,
            num_solver_iterations: whole.num_solver_iterations / parts as usize,
            ..whole
        };
        for part in 0..parts {
            self.start_joints();
            let hooks = bodies::PassingThrough(&self.state.slots);
            self.state.world.step_with_events(&hooks, &());
            self.clock.lap("collide and solve");
            self.gather_impulses();
            self.finish_joints(part == 0, f64::from(parts).recip());
            self.clock.lap("finish");
        }
        self.state.world.integration_parameters = whole;
        if parts > 1 {
            // Queries need boxes that are swept over a whole step.
            let awake = self.state.awake_bodies().into_iter();
            let colliders = awake.flat_map(|id| self.state.rigid_body(id).colliders());
            Vec::from_iter(colliders.copied())
                .into_iter()
                .for_each(|collider| self.state.publish_bounds(collider));
        }
    }
}

fn parameters(settings: &Settings, gravity: Vector) -> IntegrationParameters {
    let dt = settings.step as f32;
    let substep_rate = settings.substeps as f32 / dt;
    let spring = |frequency| SpringCoefficients::new(frequency, 10.0);
    IntegrationParameters {
        dt,
        num_solver_iterations: settings.substeps as usize,
        // rapier's own 30 and 60 Hz at 240 substeps a second.
        contact_softness: spring(substep_rate / 8.0),
        static_contact_softness: spring(substep_rate / 4.0),
        // Enough for a step's fall from rest, which velocities do not foretell.
        normalized_prediction_distance: (gravity.length() * dt * dt).clamp(0.02, 0.2),
        normalized_max_corrective_velocity: units::natural_speed(settings),
        normalized_max_linear_velocity: f32::MAX,
        // Speculative contacts catch fast pairs that swept tests miss, at less cost.
        max_ccd_substeps: 0,
        // It would merge the impulses of different pieces.
        contact_clustering: false,
        warmstart_joints: true,
        ..IntegrationParameters::default()
    }
}

impl Backend for CpuBackend {
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()> {
        let mut in_order: Vec<_> = bodies.iter().collect();
        in_order.sort_by_key(|(body, _)| body.id);
        for (body, pieces) in in_order {
            self.set_body(body, pieces);
        }
        Ok(())
    }

    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()> {
        bodies.iter().for_each(|body| self.update_body(body));
        Ok(())
    }

    fn impacts(&mut self, among: Option<&[BodyId]>) -> Result<Vec<Contact>> {
        Ok(self.find_impacts(among))
    }

    fn contacts(&mut self, bodies: &[BodyId]) -> Result<Vec<Contact>> {
        Ok(self.find_contacts(bodies))
    }

    fn contact_forces(&mut self, bodies: &[BodyId]) -> Result<Vec<ContactForce>> {
        Ok(self.find_contact_forces(bodies))
    }

    fn contact_impulses(&mut self, bodies: &[BodyId], least: f64) -> Result<Vec<Contact>> {
        Ok(self.find_contact_impulses(bodies, least))
    }

    fn set_joints(&mut self, joints: &[(JointId, Option<Constraint>)]) -> Result<()> {
        joints
            .iter()
            .for_each(|(id, constraint)| self.set_joint(*id, constraint.as_ref()));
        Ok(())
    }

    fn stop_rolling(&mut self, wheel: PieceId) {
        self.shapes.torn.insert(wheel);
        self.keep_whole_colliders(self.state.body_of_piece[wheel], &[]);
    }

    fn joint_states(&mut self) -> Result<Vec<JointState>> {
        Ok(self.state.joints.states.clone())
    }

    fn is_at_rest(&mut self) -> Result<bool> {
        Ok(!self.state.was_edited && self.state.world.islands.active_bodies().next().is_none())
    }

    fn awake_watched_bodies(&mut self) -> Result<Vec<BodyId>> {
        let is_active = |&id: &BodyId| {
            let body = &self.state.slots[id].body;
            (body.reports_impacts || body.ignored_body.is_some())
                && !body.immovable
                && !self.state.rigid_body(id).is_sleeping()
        };
        let all = BodyId::all(self.state.slots.len());
        Ok(all.filter(is_active).collect())
    }

    fn apply_forces(&mut self, forces: &[ExternalForce]) -> Result<()> {
        self.clear_external_forces();
        forces
            .iter()
            .for_each(|force| self.add_external_force(force));
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        self.state.was_edited = false;
        self.clock.start();
        self.weigh_pinched_bodies();
        let limits = self.speed_limits();
        self.clock.lap("prepare");
        self.step_in_parts(if self.single_substeps {
            self.settings.substeps
        } else {
            1
        });
        self.clear_external_forces();
        self.curb_rebounds();
        self.curb_ejections(&limits);
        self.clock.lap("finish");
        Ok(())
    }

    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>> {
        Ok(bodies.iter().map(|&id| self.body_state(id)).collect())
    }

    fn snapshot(&mut self) -> PendingSnapshot {
        let bodies = (0..self.state.slots.len()).into_par_iter();
        let motions = bodies
            .with_min_len(4096)
            .map(|index| self.body_state(BodyId::new(index)).motion)
            .collect();
        let taken = self.state.impulses.iter_mut().map(std::mem::take);
        let impulses = taken
            .map(|[max, total]| PieceImpulse { max, total })
            .collect();
        Box::new(|| Ok(Snapshot { motions, impulses }))
    }

    fn profile(&mut self) -> Profile {
        let pairs = || self.state.world.narrow_phase.contact_pairs();
        let manifolds = pairs().flat_map(|pair| pair.manifolds());
        Profile {
            host_stages: self.clock.stages.clone(),
            pairs: pairs().count(),
            contacts: (manifolds.filter(|manifold| !manifold.data.solver_contacts.is_empty()))
                .count(),
            ..Profile::default()
        }
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&(&self.state, &self.shapes.torn)).map_err(Error::failure)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        (self.state, self.shapes.torn) = super::decode(saved)?;
        (self.state.world.narrow_phase).set_query_dispatcher(self.shapes.dispatcher.clone());
        Ok(())
    }
}

impl State {
    fn rigid_body(&self, id: BodyId) -> &RigidBody {
        &self.world.bodies[self.slots[id].handle]
    }

    /// `None` for the ground.
    fn body_of(&self, collider: ColliderHandle) -> Option<BodyId> {
        id_of(&self.world.colliders[collider])
    }

    fn piece_of(&self, collider: ColliderHandle, part: u32) -> Option<PieceId> {
        let parts = self.parts.get(collider.into_raw_parts().0 as usize)?;
        parts.get(part as usize).copied()
    }

    fn awake_bodies(&self) -> Vec<BodyId> {
        let handles = self.world.islands.active_bodies();
        let id = |handle: RigidBodyHandle| BodyId(self.world.bodies[handle].user_data as u32);
        handles.map(id).collect()
    }

    /// Lets queries find a new or changed collider before the next step.
    fn publish_bounds(&mut self, handle: ColliderHandle) {
        let world = &mut self.world;
        let parameters = &world.integration_parameters;
        let bounds = world.colliders[handle].compute_broad_phase_aabb(parameters, &world.bodies);
        if bounds.mins.is_finite() && bounds.maxs.is_finite() {
            world.broad_phase.set_aabb(parameters, handle, bounds);
        }
    }
}

fn id_of(collider: &Collider) -> Option<BodyId> {
    collider.parent().map(|_| BodyId(collider.user_data as u32))
}
