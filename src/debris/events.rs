//! Detects breaks and impacts by comparing consecutive frames.

use glam::{DVec3, Vec3};

use crate::{
    base::math::EARTH_GRAVITY,
    mesh::{AabbTree, Bounds, Surface},
    model::{
        JointId, PieceId, Shot,
        frame::{Break, Frame, PieceImpulse},
    },
};

/// A contact that changes a piece's velocity by this many metres per second is an impact.
const MIN_IMPACT_DELTA_V: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Cause {
    Bond,
    Joint,
    Impact,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub cause: Cause,
    /// The id of the bond, joint or piece, depending on `cause`.
    pub index: u32,
    pub piece: PieceId,
    pub other: Option<PieceId>,
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
    /// The normal of a broken face, or the direction in which an impact pushes.
    pub normal: DVec3,
    pub area: f64,
    pub impulse: PieceImpulse,
    /// The energy that an impact dissipated, in joules.
    pub energy: f64,
}

pub struct EventDetector<'a> {
    shot: &'a Shot,
    surfaces: &'a [Surface],
}

impl Cause {
    pub fn name(self) -> &'static str {
        ["bond", "joint", "impact"][self as usize]
    }
}

impl<'a> EventDetector<'a> {
    pub fn new(shot: &'a Shot, surfaces: &'a [Surface]) -> Self {
        Self { shot, surfaces }
    }

    /// The events between two frames, whose simulated times are `span`.
    pub fn events(&self, earlier: &Frame, later: &Frame, span: [f64; 2]) -> Vec<Event> {
        let mut events = Vec::from_iter(
            later
                .breaks
                .iter()
                .map(|event| self.bond_event(event, later)),
        );
        let has_snapped = |&id: &JointId| later.joints[id].broken && !earlier.joints[id].broken;
        events.extend(
            JointId::all(later.joints.len())
                .filter(has_snapped)
                .map(|id| self.joint_event(id, later, span[1])),
        );
        let pieces = PieceId::all(self.shot.pieces.len());
        let touched = pieces.filter(|&id| later.impulses[id].total > 0.0 && earlier.is_present(id));
        let mut impacts = Vec::from_iter(
            touched
                .clone()
                .filter_map(|id| self.impact_event(id, earlier, later, span)),
        );
        if !impacts.is_empty() {
            let is_still = |&id: &PieceId| !later.clusters[later.cluster_of[id]].motion.is_moving();
            self.find_struck(
                &mut impacts,
                &Vec::from_iter(touched.filter(is_still)),
                later,
            );
        }
        events.append(&mut impacts);
        events
    }

    fn bond_event(&self, event: &Break, frame: &Frame) -> Event {
        let bond = &self.shot.bonds[event.bond];
        Event {
            cause: Cause::Bond,
            index: event.bond.0,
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

    fn joint_event(&self, id: JointId, frame: &Frame, time: f64) -> Event {
        let joint = &self.shot.joints[id];
        let motion = frame.piece_motion(joint.piece, joint.anchors[0]);
        Event {
            cause: Cause::Joint,
            index: id.0,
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

    fn impact_event(
        &self,
        id: PieceId,
        earlier: &Frame,
        later: &Frame,
        span: [f64; 2],
    ) -> Option<Event> {
        let (piece, impulse) = (&self.shot.pieces[id], later.impulses[id]);
        let [before, now] = [earlier, later].map(|frame| frame.piece_motion(id, piece.rest_centre));
        let fall = self
            .shot
            .header
            .extras
            .gravity
            .unwrap_or(DVec3::Y * -EARTH_GRAVITY)
            * (span[1] - span[0]);
        let (normal, delta_v) = (now.velocity - before.velocity - fall).normalize_and_length();
        if delta_v.min(now.velocity.distance(before.velocity)) < MIN_IMPACT_DELTA_V {
            return None;
        }
        let inward = (now.rotation.inverse() * normal).as_vec3();
        let reach = self.surfaces[id]
            .positions
            .iter()
            .fold(0.0, |most: f32, at: &Vec3| most.max(-at.dot(inward)));
        Some(Event {
            cause: Cause::Impact,
            index: id.0,
            piece: id,
            other: None,
            time: span[1],
            position: now.position - normal * f64::from(reach),
            velocity: now.velocity,
            normal,
            area: 0.0,
            impulse,
            energy: 0.5 * f64::from(impulse.total) * delta_v,
        })
    }

    /// Finds the piece at rest that each impact struck. Such a piece shows no change of velocity,
    /// but has a contact impulse too.
    fn find_struck(&self, impacts: &mut [Event], still: &[PieceId], frame: &Frame) {
        let bounds = |&id: &PieceId| {
            let motion = frame.piece_motion(id, self.shot.pieces[id].rest_centre);
            Bounds::of(
                self.surfaces[id]
                    .positions
                    .iter()
                    .map(|at| motion.of_part(at.as_dvec3()).position),
            )
        };
        if still.is_empty() {
            return;
        }
        let tree = AabbTree::new(still.iter().map(bounds));
        for impact in impacts {
            let around =
                Bounds::of([impact.position]).grown(self.surfaces[impact.piece].radius().into());
            let near = tree
                .overlapping(&around)
                .into_iter()
                .map(|index| still[index as usize]);
            let struck = near.filter(|&id| frame.cluster_of[id] != frame.cluster_of[impact.piece]);
            impact.other = struck.max_by_key(|&id| (frame.impulses[id].total.to_bits(), id));
        }
    }
}
