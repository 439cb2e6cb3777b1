//! Finds what a shot is about, and the space that its action takes.

use glam::{DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::spread;
use crate::{
    base::{error::Result, math::Motion},
    cache::Cache,
    mesh::{Bounds, Surface},
    model::frame::Frame,
};

const SAMPLED_FRAMES: usize = 16;
const SAMPLED_PIECES: usize = 4000;
/// The share of a subject's pieces that stays in view. The rest is far-flung.
const BULK: f64 = 0.8;
/// How far debris may widen the view, in radii of the subject.
const WIDEST: f64 = 2.6;

pub struct Subject {
    /// The corners of its pieces as the action starts.
    pub outline: Vec<DVec3>,
    /// The corners of the bulk of its pieces later on.
    pub aftermath: Vec<DVec3>,
    /// The velocity of what has the most energy as the action starts.
    pub blow: DVec3,
}

#[derive(Clone, Copy, Default)]
struct Role {
    pieces: usize,
    splits: bool,
    moves: bool,
    starts_moving: bool,
}

/// The pieces that are followed, and their motions in the frames that are sampled.
struct Survey<'a> {
    cache: &'a Cache,
    surfaces: &'a [Surface],
    pieces: Vec<u32>,
    radii: Vec<f64>,
    /// By frame, then as `pieces`.
    motions: Vec<Vec<(Motion, u32)>>,
}

impl Subject {
    /// One to which nothing happens.
    pub fn still(outline: Vec<DVec3>) -> Self {
        Self {
            outline,
            aftermath: Vec::new(),
            blow: DVec3::ZERO,
        }
    }

    /// The action starts with the first break, so a long fall or flight before it is left out.
    pub fn find(cache: &Cache, surfaces: &[Surface]) -> Result<Self> {
        let first_break = cache.first_break()?;
        let start = first_break.map_or(0, |frame| frame.saturating_sub(1));
        let action = spread(&Vec::from_iter(start..=cache.last_frame), SAMPLED_FRAMES);
        let survey = Survey::new(cache, surfaces, &action)?;
        let roles = survey.roles()?;
        let cast = survey.cast(&roles);

        let corners = |frame: usize, row: usize| survey.corners(frame, row);
        let outline: Vec<DVec3> = cast.iter().flat_map(|&row| corners(0, row)).collect();
        let bounds = Bounds::of(outline.iter().copied());
        // A thing that only flies or falls is followed all the way.
        let is_struck = first_break.is_some()
            || cast
                .iter()
                .any(|&row| !survey.role(&roles, row).starts_moving);
        let mut aftermath = Vec::new();
        for frame in 1..action.len() {
            for row in survey.bulk(frame, &cast) {
                let position = survey.motions[frame][row].0.position;
                if !is_struck || is_near(&bounds, position, cache.shot.header.ground) {
                    aftermath.extend(corners(frame, row));
                }
            }
        }
        Ok(Self {
            outline,
            aftermath,
            blow: blow(cache, &cache.frame(start)?),
        })
    }
}

/// Any height down to the ground is near, since that is where things end up.
fn is_near(subject: &Bounds, point: DVec3, has_ground: bool) -> bool {
    let (offset, reach) = (point - subject.centre(), WIDEST * subject.diagonal() / 2.0);
    offset.xz().length() < reach && offset.y < reach && (has_ground || offset.y > -reach)
}

fn blow(cache: &Cache, frame: &Frame) -> DVec3 {
    let mut energies = vec![0.0; frame.clusters.len()];
    for (piece, &cluster) in cache.shot.pieces.iter().zip(&frame.cluster_of) {
        let velocity = frame.clusters[cluster as usize].motion.velocity;
        energies[cluster as usize] += piece.mass * velocity.length_squared();
    }
    let clusters = frame.clusters.iter().zip(energies);
    let strongest = clusters.max_by(|a, b| a.1.total_cmp(&b.1));
    strongest.map_or(DVec3::ZERO, |(cluster, _)| cluster.motion.velocity)
}

impl<'a> Survey<'a> {
    fn new(cache: &'a Cache, surfaces: &'a [Surface], frames: &[u32]) -> Result<Self> {
        // An irregular stride, since a regular one may pick one edge of a grid of pieces.
        let share = SAMPLED_PIECES as f64 / surfaces.len() as f64;
        let is_followed = |&id: &u32| (f64::from(id) * 0.618_033_988_749_895).fract() < share;
        let pieces = Vec::from_iter((0..surfaces.len() as u32).filter(is_followed));
        let radius = |&id: &u32| f64::from(surfaces[id as usize].radius());
        let mut survey = Self {
            cache,
            surfaces,
            radii: pieces.iter().map(radius).collect(),
            pieces,
            motions: Vec::new(),
        };
        let motions: Vec<_> = frames.par_iter().map(|&f| survey.read(f)).collect();
        survey.motions = motions.into_iter().collect::<Result<_>>()?;
        Ok(survey)
    }

    /// The motion and cluster of each piece that is followed.
    fn read(&self, number: u32) -> Result<Vec<(Motion, u32)>> {
        let frame = self.cache.frame(number)?;
        let state = |&id: &u32| {
            let motion = frame.piece_motion(id, self.cache.shot.pieces[id as usize].rest_centre);
            (motion, frame.cluster_of[id as usize])
        };
        Ok(self.pieces.iter().map(state).collect())
    }

    fn role(&self, roles: &[Role], row: usize) -> Role {
        roles[self.cache.shot.pieces[self.pieces[row] as usize].object as usize]
    }

    /// For each object.
    fn roles(&self) -> Result<Vec<Role>> {
        let shot = &self.cache.shot;
        let mut roles = vec![Role::default(); shot.header.objects.len()];
        for piece in &shot.pieces {
            roles[piece.object as usize].pieces += 1;
        }
        let second_frame = self.read(self.cache.last_frame.min(1))?;
        // Half the speed that one frame of falling gives; a stack that settles is slower.
        let least_speed = 5.0 / shot.header.fps;
        for (row, &id) in self.pieces.iter().enumerate() {
            let role = &mut roles[shot.pieces[id as usize].object as usize];
            for (frame, states) in self.motions.iter().enumerate() {
                role.splits |= states[row].1 != self.motions[0][row].1;
                role.moves |= self.has_moved(frame, row);
            }
            role.starts_moving |= second_frame[row].0.velocity.length() > least_speed;
        }
        Ok(roles)
    }

    /// The rows of the objects to frame: the first of these kinds that the shot has. That leaves
    /// out projectiles and scenery wherever there is something better to look at.
    fn cast(&self, roles: &[Role]) -> Vec<usize> {
        let kinds: [fn(Role) -> bool; 4] = [
            |role| role.splits || role.moves && !role.starts_moving,
            |role| role.pieces > 1,
            |role| role.moves,
            |_| true,
        ];
        let rows_of = |kind: fn(Role) -> bool| {
            Vec::from_iter((0..self.pieces.len()).filter(|&row| kind(self.role(roles, row))))
        };
        let mut casts = kinds.into_iter().map(rows_of);
        casts.find(|rows| !rows.is_empty()).unwrap_or_default()
    }

    /// Of the pieces in `cast` that have moved by this frame, those nearest to their middle.
    fn bulk(&self, frame: usize, cast: &[usize]) -> Vec<usize> {
        let position = |row: usize| self.motions[frame][row].0.position;
        let has_moved = |&row: &usize| self.has_moved(frame, row);
        let mut rows = Vec::from_iter(cast.iter().copied().filter(has_moved));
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
        rows.truncate((rows.len() as f64 * BULK).ceil() as usize);
        rows
    }

    fn has_moved(&self, frame: usize, row: usize) -> bool {
        let id = self.pieces[row] as usize;
        let position = self.motions[frame][row].0.position;
        position.distance(self.cache.shot.pieces[id].rest_centre) > self.radii[row] / 4.0
    }

    fn corners(&self, frame: usize, row: usize) -> [DVec3; 8] {
        let points = &self.surfaces[self.pieces[row] as usize].positions;
        let motion = self.motions[frame][row].0;
        let points = points
            .iter()
            .map(|point| motion.rotation * point.as_dvec3());
        let corners = Bounds::of(points.chain([DVec3::ZERO])).corners();
        corners.map(|corner| motion.position + corner)
    }
}
