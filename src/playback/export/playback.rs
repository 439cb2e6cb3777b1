//! The part of a cache that an export is asked for, converted to the export's units and axes.

use std::{borrow::Cow, sync::Arc};

use glam::{DAffine3, DMat3, DQuat, DVec3};
use rayon::prelude::*;

use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
    },
    cache::{Cache, Particles},
    model::{PieceId, Shot, Warp, frame::Frame},
    playback::{bars::BarCurve, render_geometry::RenderGeometry},
};

/// The unit and up axis of an export.
#[derive(Clone, Copy, PartialEq)]
pub struct Space {
    /// The length of one unit, as USD's `metersPerUnit`.
    pub metres_per_unit: f64,
    pub is_z_up: bool,
}

/// What an export may hold besides the pieces.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    Debris,
    Bonds,
    Joints,
    Camera,
    Bars,
}

pub struct ExportOptions {
    pub frames: Vec<u32>,
    /// The names of the layers and emitters to export. Empty for all.
    pub layers: Vec<String>,
    pub without: Vec<Extra>,
    pub space: Space,
}

pub struct Playback<'a> {
    /// The cache, which is in metres with Y up. All else here is converted.
    pub cache: &'a Cache,
    pub shot: Cow<'a, Shot>,
    /// The frames to export, at least one. They are sorted, as are `pieces` and `emitters`.
    pub frames: Vec<u32>,
    pub pieces: Vec<PieceId>,
    pub emitters: Vec<usize>,
    pub space: Space,
    without: Vec<Extra>,
    warp: Option<Warp>,
    /// A callback for writers to call after each frame.
    pub progress: &'a (dyn Fn() + Sync),
}

/// A camera in one frame.
pub struct CameraSample {
    pub pose: (DVec3, DQuat),
    /// The vertical field of view, in radians.
    pub field_of_view: f64,
    /// The film back's width and height in millimetres, if the camera came with one.
    pub film_back: Option<[f64; 2]>,
    pub zooms: bool,
    /// The distance to the look-at point.
    pub distance: f64,
}

impl Space {
    fn axes(self) -> DMat3 {
        if self.is_z_up {
            DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y)
        } else {
            DMat3::IDENTITY
        }
    }
}

impl<'a> Playback<'a> {
    pub fn new(
        cache: &'a Cache,
        ExportOptions {
            mut frames,
            layers,
            without,
            space,
        }: ExportOptions,
        progress: &'a (dyn Fn() + Sync),
    ) -> Result<Self> {
        let header = &cache.shot.header;
        let known = Vec::from_iter(
            header
                .layers
                .iter()
                .chain(header.extras.emitters.iter().map(|emitter| &emitter.name))
                .map(String::as_str),
        );
        if let Some(name) = layers.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::input(format!(
                "the cache has no layer or emitter `{name}`; choose from {}",
                known.join(", ")
            )));
        }
        let is_chosen = |name: &String| layers.is_empty() || layers.contains(name);
        let pieces = PieceId::enumerate(&cache.shot.pieces)
            .filter(|(_, piece)| is_chosen(&header.layers[piece.layer as usize]));
        let emitters = header
            .extras
            .emitters
            .iter()
            .enumerate()
            .filter(|(_, emitter)| is_chosen(&emitter.name) && !without.contains(&Extra::Debris));
        frames.sort_unstable();
        frames.dedup();
        let warp = (space.metres_per_unit != 1.0 || space.is_z_up)
            .then(|| Warp::rigid(DAffine3::from_mat3(space.axes() / space.metres_per_unit)));
        Ok(Self {
            cache,
            shot: warp.map_or(Cow::Borrowed(&cache.shot), |warp| {
                Cow::Owned(converted(&cache.shot, &warp))
            }),
            frames,
            pieces: pieces.map(|entry| entry.0).collect(),
            emitters: emitters.map(|entry| entry.0).collect(),
            space,
            without,
            warp,
            progress,
        })
    }

    pub fn wants(&self, extra: Extra) -> bool {
        !self.without.contains(&extra)
    }

    pub fn has(&self, piece: PieceId) -> bool {
        self.pieces.len() == self.shot.pieces.len() || self.pieces.binary_search(&piece).is_ok()
    }

    /// Converts a position or a velocity.
    pub fn vector(&self, vector: DVec3) -> DVec3 {
        self.warp.map_or(vector, |warp| warp.point(vector))
    }

    /// Converts a vector that does not scale with length, such as a force.
    pub fn direction(&self, vector: DVec3) -> DVec3 {
        self.warp.map_or(vector, |_| self.space.axes() * vector)
    }

    /// Converts the cache's geometry, and drops the bars that are not exported.
    pub fn geometry(&self, mut geometry: RenderGeometry) -> RenderGeometry {
        let is_chosen =
            |curve: &BarCurve| self.has(curve.host()) && curve.first_frame <= self.last_frame();
        (geometry.bars.curves).retain(|curve| self.wants(Extra::Bars) && is_chosen(curve));
        if let Some(warp) = self.warp {
            (geometry.surfaces.par_iter_mut())
                .for_each(|surface| *surface = warp.surface(surface, DVec3::ZERO));
            geometry
                .bars
                .convert(&warp, self.space.metres_per_unit.recip());
        }
        geometry
    }

    pub fn last_frame(&self) -> u32 {
        self.frames[self.frames.len() - 1]
    }

    /// Reads and converts a frame. Its breaks are left as the cache has them.
    pub fn frame(&self, number: u32) -> Result<Frame> {
        let mut frame = self.cache.frame(number)?;
        let Some(warp) = self.warp else {
            return Ok(frame);
        };
        let (axes, rotation) = (self.space.axes(), self.space.axes().as_mat3());
        for cluster in &mut frame.clusters {
            (cluster.rest_centre, cluster.motion) = (
                warp.point(cluster.rest_centre),
                warp.motion(&cluster.motion, &axes, 1.0),
            );
        }
        frame.joints.iter_mut().for_each(|load| {
            (load.force, load.torque) = (rotation * load.force, rotation * load.torque)
        });
        frame
            .ties
            .iter_mut()
            .for_each(|tie| tie.force = rotation * tie.force);
        frame.ground = warp.point(frame.ground);
        Ok(frame)
    }

    pub fn motion(&self, frame: &Frame, piece: PieceId) -> Motion {
        frame.piece_motion(piece, self.shot.pieces[piece].rest_centre)
    }

    /// The position of a joint's anchor, on a piece or else on the ground.
    pub fn anchor(frame: &Frame, piece: Option<PieceId>, at_rest: DVec3) -> DVec3 {
        piece.map_or(at_rest + frame.ground, |piece| {
            frame.piece_motion(piece, at_rest).position
        })
    }

    pub fn particles(&self, number: u32) -> Result<Particles> {
        if self.emitters.is_empty() {
            return Ok(Particles::default());
        }
        let mut particles = self.cache.particles(number)?;
        particles
            .list
            .retain(|particle| self.emitters.contains(&particle.emitter()));
        if self.warp.is_some() {
            particles.origin = self.vector(particles.origin);
            for particle in &mut particles.list {
                [particle.position, particle.velocity] = [particle.position, particle.velocity]
                    .map(|vector| self.vector(vector.as_dvec3()).as_vec3());
                particle.axis = self.direction(particle.axis.as_dvec3()).as_i8vec3();
                particle.size /= self.space.metres_per_unit as f32;
            }
        }
        Ok(particles)
    }

    pub fn camera_sample(&self, number: u32) -> Option<CameraSample> {
        let header = &self.cache.shot.header;
        let (camera, path) = (
            header.camera.filter(|_| self.wants(Extra::Camera))?,
            header.extras.camera_path.as_ref(),
        );
        let keyed = path.and_then(|path| {
            path.poses
                .get(number as usize)
                .or(path.poses.last())
                .copied()
        });
        let (position, rotation) = keyed.unwrap_or((camera.position, camera.rotation()));
        Some(CameraSample {
            pose: (
                self.vector(position),
                DQuat::from_mat3(&self.space.axes()) * rotation,
            ),
            field_of_view: path.map_or(camera.field_of_view, |path| path.field_of_view_at(number)),
            film_back: path.and_then(|path| path.film_back),
            zooms: path.is_some_and(|path| !path.zoom.is_empty()),
            distance: camera.position.distance(camera.look_at) / self.space.metres_per_unit,
        })
    }

    /// A frame's number in the exported file, which counts from the shot's start frame.
    pub fn frame_label(&self, number: u32) -> i64 {
        self.shot.header.start_frame.saturating_add(number.into())
    }

    /// Simulated seconds per second of the shot, around a frame.
    pub fn time_scale(&self, number: u32) -> f64 {
        let header = &self.shot.header;
        match header.extras.times.len() as u32 {
            0 | 1 => 1.0,
            count => {
                let [before, after] = [number.saturating_sub(1), (number + 1).min(count - 1)];
                (header.time_of(after) - header.time_of(before)) * header.fps
                    / f64::from(after.saturating_sub(before).max(1))
            }
        }
    }
}

fn converted(shot: &Shot, warp: &Warp) -> Shot {
    let mut shot = shot.clone();
    shot.pieces
        .iter_mut()
        .for_each(|piece| piece.rest_centre = warp.point(piece.rest_centre));
    Arc::make_mut(&mut shot.bonds)
        .iter_mut()
        .for_each(|bond| bond.centre = warp.point(bond.centre));
    let anchors = shot.joints.iter_mut().map(|joint| &mut joint.anchors);
    let segments = shot
        .header
        .extras
        .skeletons
        .iter_mut()
        .flat_map(|skeleton| &mut skeleton.segments);
    anchors
        .chain(segments)
        .for_each(|ends| *ends = ends.map(|at| warp.point(at)));
    shot
}
