//! Restarting from a cached frame, with a model whose direction and bonds may have changed.

use std::collections::BTreeSet;

use crate::{
    base::{error::Result, math::Motion},
    model::{
        BondId, PieceId,
        frame::{Frame, Presence},
    },
    sim::{
        Simulation,
        direct::{Replay, StepInputs},
        split::clusters::Pin,
        step::Step,
    },
};

/// Two poses of a piece are the same within this many metres, well above a cache's rounding.
const POSE_TOLERANCE: f64 = 1e-3;

impl Simulation<'_> {
    /// Takes the place of `begin`. `broken` are the bonds that broke up to that frame, and
    /// `earlier` is the same frame of the layer before. All have this model's ids.
    pub fn restart_from(
        &mut self,
        number: u32,
        frame: &Frame,
        broken: &BTreeSet<BondId>,
        earlier: Option<Frame>,
    ) -> Result<()> {
        let made = (self.shatterer.as_ref()).map(|own| own.lineage.clone());
        self.inherit(&made.unwrap_or_default())?;
        self.state.steps = self.preroll_steps + u64::from(number) * u64::from(self.steps_per_frame);
        let (model, time, step) = (&*self.model, self.time(), self.settings.step);
        self.replay = earlier.map(|frame| Replay::new(self.with_fragments(frame, time), time));
        let (inputs, state) = (
            StepInputs {
                model,
                replay: self.replay.as_ref(),
                time,
                dt: step,
            },
            &mut self.state,
        );
        for (id, bond) in BondId::enumerate(&model.bonds) {
            let place = |piece| frame.piece_motion(piece, bond.centre).position;
            // A new bond cannot join what has already come apart.
            let gap = place(bond.piece).distance(bond.other.map_or(bond.centre, place));
            let is_of_fragments = id.index() >= model.modelled_counts()[1];
            let has_parted = bond
                .other
                .is_some_and(|other| frame.cluster_of[other] != frame.cluster_of[bond.piece]);
            let is_broken =
                broken.contains(&id) || gap > POSE_TOLERANCE || is_of_fragments && has_parted;
            if is_broken && state.clusters.is_intact(id) {
                state.clusters.break_bond(model, id);
            }
        }
        for piece in PieceId::all(model.pieces.len()) {
            let first = Pin::initial(model, piece);
            let pin = match (frame.presence(piece), first) {
                (Presence::Here, Pin::Held) if is_on_its_track(piece, frame, inputs) => Pin::Held,
                (Presence::Here, Pin::Held | Pin::Absent(_)) => Pin::Free,
                (Presence::Here, _) => first,
                (away, _) => Pin::Absent(away),
            };
            state.clusters.set_pin(piece, pin);
        }
        state.clusters.regroup(model, &frame.cluster_of);
        state.joints.restart_from(&frame.joints);
        state.joints.storey_springs.drop_broken(broken, model);
        state.director.skip_to(time - 0.5 * step, model);
        state.breaks.clear();
        let (Step { mut breakage, .. }, backend) = self.parts();
        let rigid = backend.rigid_solver();
        let (clusters, ids) = (&*breakage.clusters, breakage.clusters.ids());
        let body = |&id| {
            let cluster = clusters.get(id);
            let cached = frame.piece_motion(cluster.pieces[0], cluster.mass.centre);
            let motion = match (cluster.is_static(), cluster.immovable) {
                (true, _) => cluster.at_rest(),
                (_, true) => cached.stopped(),
                _ => cached,
            };
            (clusters.body(id, motion), true)
        };
        breakage.send(ids.iter().map(body), rigid)?;
        breakage.filter_deep_overlaps(&ids, rigid)?;
        self.look_ahead(number, frame, 0);
        self.cut_due()
    }
}

/// A cache does not say whether a piece is still kinematic, but its pose and velocity show that.
fn is_on_its_track(piece: PieceId, frame: &Frame, inputs: StepInputs) -> bool {
    let (model, is_replayed) = (inputs.model, inputs.model.control_of(piece).replayed);
    let centre = model.piece(piece).mass.centre;
    let on_track = inputs.motion_of(piece, centre).unwrap_or(Motion {
        position: centre,
        ..Motion::default()
    });
    let cached = frame.piece_motion(piece, centre);
    let is_handed_on = inputs
        .replay
        .is_some_and(|replay| is_replayed && replay.later.presence(piece) == Presence::HandedOn);
    !is_handed_on
        && on_track.position.distance(cached.position) < POSE_TOLERANCE
        && (is_replayed || on_track.velocity.distance(cached.velocity) * inputs.dt < POSE_TOLERANCE)
}
