//! Breaks and impacts, as two frames in a row show them.

use glam::{DVec3, Vec3};

use crate::{
    base::math::EARTH_GRAVITY,
    mesh::{Bounds, BoxTree, Surface},
    model::{
        PieceId, Shot,
        frame::{Break, Frame, PieceImpulse},
    },
};

/// A contact that changes a piece's velocity by this many metres a second is an impact.
const MIN_JOLT: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Cause {
    Bond,
    Joint,
    Impact,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub cause: Cause,
    /// Of the bond, joint or piece.
    pub index: u32,
    pub piece: PieceId,
    pub other: Option<PieceId>,
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
    /// Of a broken face, or the way that an impact pushes.
    pub normal: DVec3,
    pub area: f64,
    pub impulse: PieceImpulse,
    /// What an impact took, in joules.
    pub energy: f64,
}

pub struct Watcher<'a> {
    shot: &'a Shot,
    surfaces: &'a [Surface],
}

impl Cause {
    pub fn name(self) -> &'static str {
        ["bond", "joint", "impact"][self as usize]
    }
}

impl<'a> Watcher<'a> {
    pub fn new(shot: &'a Shot, surfaces: &'a [Surface]) -> Self {
        Self { shot, surfaces }
    }

    /// `span` has the simulated times of the two.
    pub fn events(&self, earlier: &Frame, later: &Frame, span: [f64; 2]) -> Vec<Event> {
        let mut events =
            Vec::from_iter(later.breaks.iter().map(|event| self.of_bond(event, later)));
        let has_snapped = |&id: &usize| later.joints[id].broken && !earlier.joints[id].broken;
        events.extend(
            (0..later.joints.len())
                .filter(has_snapped)
                .map(|id| self.of_joint(id, later, span[1])),
        );
        let pieces = 0..self.shot.pieces.len() as PieceId;
        let touched =
            pieces.filter(|&id| later.impulses[id as usize].total > 0.0 && earlier.is_present(id));
        let mut impacts = Vec::from_iter(
            touched
                .clone()
                .filter_map(|id| self.of_impact(id, earlier, later, span)),
        );
        if !impacts.is_empty() {
            let is_still = |&id: &PieceId| {
                !later.clusters[later.cluster_of[id as usize] as usize]
                    .motion
                    .is_moving()
            };
            self.find_struck(
                &mut impacts,
                &Vec::from_iter(touched.filter(is_still)),
                later,
            );
        }
        events.append(&mut impacts);
        events
    }

    fn of_bond(&self, event: &Break, frame: &Frame) -> Event {
        let bond = &self.shot.bonds[event.bond as usize];
        Event {
            cause: Cause::Bond,
            index: event.bond,
            piece: bond.piece,
            other: bond.other,
            time: event.time,
            position: event.position,
            velocity: event.velocity.as_dvec3(),
            normal: frame.piece_motion(bond.piece, bond.centre).rotation * bond.normal.as_dvec3(),
            area: bond.area.into(),
            impulse: PieceImpulse::default(),
            energy: 0.0,
        }
    }

    fn of_joint(&self, id: usize, frame: &Frame, time: f64) -> Event {
        let joint = &self.shot.joints[id];
        let motion = frame.piece_motion(joint.piece, joint.anchors[0]);
        Event {
            cause: Cause::Joint,
            index: id as u32,
            piece: joint.piece,
            other: joint.other,
            time,
            position: motion.position,
            velocity: motion.velocity,
            normal: DVec3::Y,
            area: 0.0,
            impulse: PieceImpulse::default(),
            energy: 0.0,
        }
    }

    fn of_impact(
        &self,
        id: PieceId,
        earlier: &Frame,
        later: &Frame,
        span: [f64; 2],
    ) -> Option<Event> {
        let (piece, impulse) = (&self.shot.pieces[id as usize], later.impulses[id as usize]);
        let [before, now] = [earlier, later].map(|frame| frame.piece_motion(id, piece.rest_centre));
        let fall = self
            .shot
            .header
            .staging
            .gravity
            .unwrap_or(DVec3::Y * -EARTH_GRAVITY)
            * (span[1] - span[0]);
        let (normal, jolt) = (now.velocity - before.velocity - fall).normalize_and_length();
        if jolt.min(now.velocity.distance(before.velocity)) < MIN_JOLT {
            return None;
        }
        let inward = (now.rotation.inverse() * normal).as_vec3();
        let reach = self.surfaces[id as usize]
            .positions
            .iter()
            .fold(0.0, |most: f32, at: &Vec3| most.max(-at.dot(inward)));
        Some(Event {
            cause: Cause::Impact,
            index: id,
            piece: id,
            other: None,
            time: span[1],
            position: now.position - normal * f64::from(reach),
            velocity: now.velocity,
            normal,
            area: 0.0,
            impulse,
            energy: 0.5 * f64::from(impulse.total) * jolt,
        })
    }

    /// What stands still shows no jolt, but it has an impulse too.
    fn find_struck(&self, impacts: &mut [Event], still: &[PieceId], frame: &Frame) {
        let bounds = |&id: &PieceId| {
            let motion = frame.piece_motion(id, self.shot.pieces[id as usize].rest_centre);
            Bounds::of(
                self.surfaces[id as usize]
                    .positions
                    .iter()
                    .map(|at| motion.of_part(at.as_dvec3()).position),
            )
        };
        if still.is_empty() {
            return;
        }
        let tree = BoxTree::new(still.iter().map(bounds));
        for impact in impacts {
            let around = Bounds::of([impact.position])
                .grown(self.surfaces[impact.piece as usize].radius().into());
            let near = tree
                .meeting(&around)
                .into_iter()
                .map(|index| still[index as usize]);
            let struck = near.filter(|&id| {
                frame.cluster_of[id as usize] != frame.cluster_of[impact.piece as usize]
            });
            impact.other =
                struck.max_by_key(|&id| (frame.impulses[id as usize].total.to_bits(), id));
        }
    }
}
