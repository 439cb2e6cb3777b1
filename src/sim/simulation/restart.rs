//! Going on from a cached frame, with a model whose direction and bonds may have changed.

use std::collections::BTreeSet;

use crate::{
    base::{error::Result, math::Motion},
    model::{
        BondId, PieceId,
        frame::{Frame, Presence},
    },
    sim::{
        Simulation,
        direct::{Keys, Replay},
        split::clusters::Pin,
    },
};

/// Two poses of a piece are the same within this many metres, well above a cache's rounding.
const SAME_PLACE: f64 = 1e-3;

impl Simulation<'_> {
    /// In place of `begin`. `broken` are the bonds that broke up to that frame, and `earlier` is
    /// the same frame of the layer before. All have this model's ids.
    pub fn take_up(
        &mut self,
        number: u32,
        frame: &Frame,
        broken: &BTreeSet<BondId>,
        earlier: Option<Frame>,
    ) -> Result<()> {
        self.state.steps = self.preroll_steps + u64::from(number) * u64::from(self.steps_a_frame);
        let (model, time, step) = (self.model, self.time(), self.settings.step);
        self.replay = earlier.map(|frame| Replay::new(frame, time));
        let (keys, state) = (
            Keys {
                model,
                replay: self.replay.as_ref(),
                time,
                step,
            },
            &mut self.state,
        );
        for (id, bond) in (0..).zip(&model.bonds) {
            let place = |piece| frame.piece_motion(piece, bond.centre).position;
            // A new bond cannot join what has already come apart.
            let gap = place(bond.piece).distance(bond.other.map_or(bond.centre, place));
            if broken.contains(&id) || gap > SAME_PLACE {
                state.clusters.sever(model, id);
            }
        }
        for piece in 0..model.pieces.len() as PieceId {
            let first = Pin::at_first(model, piece);
            let pin = match (frame.presence(piece), first) {
                (Presence::Here, Pin::Held) if is_on_its_keys(piece, frame, keys) => Pin::Held,
                (Presence::Here, Pin::Held | Pin::Away(_)) => Pin::Free,
                (Presence::Here, _) => first,
                (away, _) => Pin::Away(away),
            };
            state.clusters.set_pin(piece, pin);
        }
        state.clusters.regroup(model, &frame.cluster_of);
        state.joints.take_up(&frame.joints);
        state.joints.seams.forget(broken, model);
        state.director.skip_to(time - 0.5 * step, model);
        state.breaks.clear();
        let (mut damage, _, backend) = self.parts();
        let (clusters, ids) = (&*damage.clusters, damage.clusters.ids());
        let body = |&id| {
            let cluster = clusters.get(id);
            let cached = frame.piece_motion(cluster.pieces[0], cluster.mass.centre);
            let motion = match (cluster.is_still(), cluster.fixed) {
                (true, _) => cluster.at_rest(),
                (_, true) => cached.stopped(),
                _ => cached,
            };
            (clusters.body(id, motion), true)
        };
        damage.send(ids.iter().map(body), backend)?;
        damage.let_out_of_overlaps(&ids, backend)
    }
}

/// A cache does not say what has been handed over, but that shows in where it is.
fn is_on_its_keys(piece: PieceId, frame: &Frame, keys: Keys) -> bool {
    let (model, is_replayed) = (keys.model, keys.model.cue(piece).replayed);
    let centre = model.piece(piece).mass.centre;
    let keyed = keys.motion_of(piece, centre).unwrap_or(Motion {
        position: centre,
        ..Motion::default()
    });
    let cached = frame.piece_motion(piece, centre);
    let is_handed_on = keys
        .replay
        .is_some_and(|replay| is_replayed && replay.later.presence(piece) == Presence::HandedOn);
    !is_handed_on
        && keyed.position.distance(cached.position) < SAME_PLACE
        && (is_replayed || keyed.velocity.distance(cached.velocity) * keys.step < SAME_PLACE)
}
