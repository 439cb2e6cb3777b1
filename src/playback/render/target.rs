//! Finds what the automatic camera should frame, and the space that its action takes.

use glam::{DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::evenly_spaced;
use crate::{
    base::{error::Result, math::Motion},
    cache::Cache,
    mesh::{Bounds, Surface},
    model::{BodyId, PieceId, frame::Frame},
};

const SAMPLED_FRAMES: usize = 16;
const SAMPLED_PIECES: usize = 4000;
/// The fraction of the target's moving pieces that stays in view. The rest are outliers.
const INLIER_FRACTION: f64 = 0.8;
/// How far debris may widen the view, in radii of the target.
const MAX_DEBRIS_RADII: f64 = 2.6;

pub struct FramingTarget {
    /// The corners of the pieces' bounding boxes as the action starts.
    pub initial_corners: Vec<DVec3>,
    /// The same corners in later frames, without the outliers.
    pub later_corners: Vec<DVec3>,
    /// The velocity of the cluster with the most kinetic energy as the action starts.
    pub impact_velocity: DVec3,
}

#[derive(Clone, Copy, Default)]
struct Behaviour {
    pieces: usize,
    splits: bool,
    moves: bool,
    starts_moving: bool,
}

/// A sample of the pieces, and their motions in a sample of the frames.
struct MotionSamples<'a> {
    cache: &'a Cache,
    surfaces: &'a [Surface],
    pieces: Vec<PieceId>,
    radii: Vec<f64>,
    /// Motion and cluster, indexed by frame and then by row of `pieces`.
    motions: Vec<Vec<(Motion, BodyId)>>,
}

impl FramingTarget {
    /// A target that never moves.
    pub fn still(initial_corners: Vec<DVec3>) -> Self {
        Self {
            initial_corners,
            later_corners: Vec::new(),
            impact_velocity: DVec3::ZERO,
        }
    }

    /// The action starts with the first break, so a long fall or flight before it is left out.
    pub fn find(cache: &Cache, surfaces: &[Surface]) -> Result<Self> {
        let first_break = cache.first_break()?;
        let start = first_break.map_or(0, |frame| frame.saturating_sub(1));
        let action = evenly_spaced(&Vec::from_iter(start..=cache.last_frame), SAMPLED_FRAMES);
        let samples = MotionSamples::new(cache, surfaces, &action)?;
        let behaviours = samples.behaviours()?;
        let framed = samples.framed(&behaviours);

        let corners = |frame: usize, row: usize| samples.corners(frame, row);
        let initial_corners: Vec<DVec3> = framed.iter().flat_map(|&row| corners(0, row)).collect();
        let bounds = Bounds::of(initial_corners.iter().copied());
        // An object that only flies or falls is followed all the way.
        let is_struck = first_break.is_some()
            || framed
                .iter()
                .any(|&row| !samples.behaviour(&behaviours, row).starts_moving);
        let mut later_corners = Vec::new();
        for frame in 1..action.len() {
            for row in samples.inliers(frame, &framed) {
                let position = samples.motions[frame][row].0.position;
                if !is_struck || is_near(&bounds, position, cache.shot.header.ground) {
                    later_corners.extend(corners(frame, row));
                }
            }
        }
        Ok(Self {
            initial_corners,
            later_corners,
            impact_velocity: impact_velocity(cache, &cache.frame(start)?),
        })
    }
}

/// Whether a point is close enough to keep in view. Any height down to the ground is, since that is
/// where debris ends up.
fn is_near(target: &Bounds, point: DVec3, has_ground: bool) -> bool {
    let (offset, reach) = (
        point - target.centre(),
        MAX_DEBRIS_RADII * target.diagonal() / 2.0,
    );
    offset.xz().length() < reach && offset.y < reach && (has_ground || offset.y > -reach)
}

fn impact_velocity(cache: &Cache, frame: &Frame) -> DVec3 {
    let mut energies = vec![0.0; frame.clusters.len()];
    for (piece, &cluster) in cache.shot.pieces.iter().zip(&frame.cluster_of) {
        let velocity = frame.clusters[cluster].motion.velocity;
        energies[cluster] += piece.mass * velocity.length_squared();
    }
    let clusters = frame.clusters.iter().zip(energies);
    let strongest = clusters.max_by(|a, b| a.1.total_cmp(&b.1));
    strongest.map_or(DVec3::ZERO, |(cluster, _)| cluster.motion.velocity)
}

impl<'a> MotionSamples<'a> {
    fn new(cache: &'a Cache, surfaces: &'a [Surface], frames: &[u32]) -> Result<Self> {
        // The stride is the golden ratio, since a regular one may pick one edge of a grid of
        // pieces.
        let fraction = SAMPLED_PIECES as f64 / surfaces.len() as f64;
        let is_sampled =
            |&id: &PieceId| (f64::from(id.0) * 0.618_033_988_749_895).fract() < fraction;
        let pieces = Vec::from_iter(PieceId::all(surfaces.len()).filter(is_sampled));
        let radius = |&id: &PieceId| f64::from(surfaces[id].radius());
        let mut samples = Self {
            cache,
            surfaces,
            radii: pieces.iter().map(radius).collect(),
            pieces,
            motions: Vec::new(),
        };
        let motions: Vec<_> = frames.par_iter().map(|&f| samples.read(f)).collect();
        samples.motions = motions.into_iter().collect::<Result<_>>()?;
        Ok(samples)
    }

    /// The motion and cluster of each sampled piece.
    fn read(&self, number: u32) -> Result<Vec<(Motion, BodyId)>> {
        let frame = self.cache.frame(number)?;
        let state = |&id: &PieceId| {
            let motion = frame.piece_motion(id, self.cache.shot.pieces[id].rest_centre);
            (motion, frame.cluster_of[id])
        };
        Ok(self.pieces.iter().map(state).collect())
    }

    fn behaviour(&self, behaviours: &[Behaviour], row: usize) -> Behaviour {
        behaviours[self.cache.shot.pieces[self.pieces[row]].object as usize]
    }

    /// How each object behaves over the shot.
    fn behaviours(&self) -> Result<Vec<Behaviour>> {
        let shot = &self.cache.shot;
        let mut behaviours = vec![Behaviour::default(); shot.header.objects.len()];
        for piece in &shot.pieces {
            behaviours[piece.object as usize].pieces += 1;
        }
        let second_frame = self.read(self.cache.last_frame.min(1))?;
        // Half the speed that one frame of falling gives; a stack that settles is slower.
        let min_speed = 5.0 / shot.header.fps;
        for (row, &id) in self.pieces.iter().enumerate() {
            let behaviour = &mut behaviours[shot.pieces[id].object as usize];
            for (frame, states) in self.motions.iter().enumerate() {
                behaviour.splits |= states[row].1 != self.motions[0][row].1;
                behaviour.moves |= self.has_moved(frame, row);
            }
            behaviour.starts_moving |= second_frame[row].0.velocity.length() > min_speed;
        }
        Ok(behaviours)
    }

    /// The rows of the objects to frame: the first of these kinds that the shot has. That leaves
    /// out projectiles and scenery wherever there is something better to look at.
    fn framed(&self, behaviours: &[Behaviour]) -> Vec<usize> {
        let kinds: [fn(Behaviour) -> bool; 4] = [
            |behaviour| behaviour.splits || behaviour.moves && !behaviour.starts_moving,
            |behaviour| behaviour.pieces > 1,
            |behaviour| behaviour.moves,
            |_| true,
        ];
        let rows_of = |kind: fn(Behaviour) -> bool| {
            Vec::from_iter(
                (0..self.pieces.len()).filter(|&row| kind(self.behaviour(behaviours, row))),
            )
        };
        let mut candidates = kinds.into_iter().map(rows_of);
        candidates.find(|rows| !rows.is_empty()).unwrap_or_default()
    }

    /// The rows among `framed` that have moved by this frame, less those furthest from their median
    /// position.
    fn inliers(&self, frame: usize, framed: &[usize]) -> Vec<usize> {
        let position = |row: usize| self.motions[frame][row].0.position;
        let has_moved = |&row: &usize| self.has_moved(frame, row);
        let mut rows = Vec::from_iter(framed.iter().copied().filter(has_moved));
        let median = |axis: usize| {
            let mut places = Vec::from_iter(rows.iter().map(|&row| position(row)[axis]));
            places.sort_unstable_by(f64::total_cmp);
            places.get(places.len() / 2).copied().unwrap_or_default()
        };
        let middle = DVec3::from([0, 1, 2].map(median));
        rows.sort_by(|&a, &b| {
            position(a)
                .distance(middle)
                .total_cmp(&position(b).distance(middle))
        });
        rows.truncate((rows.len() as f64 * INLIER_FRACTION).ceil() as usize);
        rows
    }

    fn has_moved(&self, frame: usize, row: usize) -> bool {
        let id = self.pieces[row];
        let position = self.motions[frame][row].0.position;
        position.distance(self.cache.shot.pieces[id].rest_centre) > self.radii[row] / 4.0
    }

    fn corners(&self, frame: usize, row: usize) -> [DVec3; 8] {
        let points = &self.surfaces[self.pieces[row]].positions;
        let motion = self.motions[frame][row].0;
        let points = points
            .iter()
            .map(|point| motion.rotation * point.as_dvec3());
        let corners = Bounds::of(points.chain([DVec3::ZERO])).corners();
        corners.map(|corner| motion.position + corner)
    }
}
