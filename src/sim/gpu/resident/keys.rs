//! Keys, hand-over and sinks (`direct/keys.wgsl` and `direct/strikes.wgsl`).

use glam::{DVec3, Vec3};

use super::{
    edits::put,
    layout::{
        KeyedPose, KeyedVelocity, PieceControl, Region, buffers,
        kernels::{cuts, keys, strikes},
    },
};
use crate::{
    base::error::Result,
    gpu::Compute,
    model::{Model, PieceId, RegionPose},
    sim::{
        direct::{AffineMotion, Cues, OpenSinks, keyed_tracks},
        gpu::{
            GpuSolver,
            convert::{columns, locate, padded},
            impact::layout::{DRIVEN_PIECE, buffers::body_marks},
        },
        rules::{FAR, NONE},
    },
};

/// A step's `Cues`.
pub struct CueRecords {
    poses: Vec<KeyedPose>,
    due: Vec<u32>,
    regions: RegionRecords,
}

pub struct SinkRecords {
    regions: RegionRecords,
    have_changed: bool,
}

#[derive(Default)]
struct RegionRecords {
    list: Vec<Region>,
    corners: Vec<[f32; 4]>,
}

impl CueRecords {
    pub fn new(cues: &Cues, model: &Model, origin: DVec3) -> Self {
        let velocity = |own: AffineMotion| KeyedVelocity {
            linear: padded(own.motion.velocity),
            angular: padded(own.motion.angular_velocity),
            gradient: columns(own.velocity_gradient),
        };
        let poses = cues.poses.iter().map(|pose| {
            let AffineMotion {
                motion,
                position_gradient,
                ..
            } = pose.motions[0];
            let ((pivot_cell, pivot), (cell, position)) =
                (locate(pose.pivot, origin), locate(motion.position, origin));
            KeyedPose {
                pivot,
                is_active: pose.is_active.into(),
                pivot_cell,
                has_jumped: pose.has_jumped.into(),
                position: position.extend(0.0).into(),
                cell: cell.extend(0).into(),
                rotation: motion.rotation.as_quat().into(),
                position_gradient: columns(position_gradient),
                velocities: pose.motions.map(velocity),
            }
        });
        let due = |&piece: &PieceId| 2 * piece.0 + u32::from(model.control_of(piece).spawns_later);
        Self {
            poses: poses.collect(),
            due: cues.due.iter().map(due).collect(),
            regions: RegionRecords::new(&cues.regions, origin),
        }
    }

    pub fn may_release(&self) -> bool {
        !self.due.is_empty() || !self.regions.list.is_empty()
    }

    pub fn moves_bodies(&self) -> bool {
        self.poses.iter().any(|pose| pose.is_active != 0)
    }
}

impl SinkRecords {
    pub fn new(sinks: &OpenSinks, model: &Model, origin: DVec3) -> Self {
        let mut regions = RegionRecords::new(sinks.regions.iter().map(|own| &own.1), origin);
        for (record, (index, _)) in regions.list.iter_mut().zip(&sinks.regions) {
            record.selection = (model.direction.burst_selections.len() + index) as u32;
            record.is_outside = model.direction.sinks[*index].outside.into();
        }
        Self {
            regions,
            have_changed: sinks.have_changed,
        }
    }
}

impl RegionRecords {
    fn new<'a>(poses: impl IntoIterator<Item = &'a RegionPose>, origin: DVec3) -> Self {
        let mut own = Self::default();
        for pose in poses {
            own.list
                .push(region_record(pose, origin, own.corners.len() as u32));
            (own.corners).extend(
                pose.triangles
                    .iter()
                    .flatten()
                    .map(|at| at.extend(0.0).to_array()),
            );
        }
        own
    }

    fn write(&self, compute: &mut Compute) -> Result<()> {
        compute.write(buffers::region_corners, &self.corners)?;
        compute.write(buffers::regions, &self.list)
    }
}

fn region_record(pose: &RegionPose, origin: DVec3, first_corner: u32) -> Region {
    let (cell, position) = locate(pose.position, origin);
    let [low, high] = pose
        .bounds
        .map_or([-FAR, FAR].map(Vec3::splat), |own| own.map(DVec3::as_vec3));
    Region {
        position,
        radius: pose.radius.map_or(FAR, |radius| radius as f32),
        rotation: pose.rotation.as_quat().into(),
        low,
        selection: 0,
        high,
        is_outside: 0,
        cell,
        first_corner,
        end_corner: first_corner + 3 * pose.triangles.len() as u32,
        padding: [0; 3],
    }
}

impl GpuSolver {
    pub(super) fn write_controls(&mut self, model: &Model) -> Result<()> {
        let tracks = keyed_tracks(model);
        let record = |id: PieceId| {
            let (piece, control) = (model.piece(id), model.control_of(id));
            let track = control
                .track
                .and_then(|track| tracks.binary_search_by_key(&track, |own| own.0).ok());
            // A replayed piece leaves with the velocity that the layer before gives it.
            let share = f64::from(u8::from(!control.replayed));
            PieceControl {
                velocity: (piece.velocity * share).as_vec3(),
                track: track.map_or(NONE, |index| index as u32),
                spin: (piece.angular_velocity * share).as_vec3(),
                region: control.region.unwrap_or(NONE),
                impulse: control.impulse.map_or(FAR, |impulse| impulse as f32),
                padding: [0; 3],
            }
        };
        let controlled = PieceId::all(model.direction.controls.len());
        (self.compute).write(
            buffers::piece_controls,
            &Vec::from_iter(controlled.map(record)),
        )
    }

    /// Marks each body with its lowest piece that has some flags.
    pub(super) fn find_first_pieces(&mut self, flags: u32) {
        self.compute.clear(body_marks);
        (self.compute).run_with(
            keys::find_first_pieces,
            self.counts.ground_body,
            [flags, 0, 0],
        );
    }

    pub(super) fn record_cues(&mut self, cues: &CueRecords) -> Result<()> {
        if cues.moves_bodies() {
            self.outdate_contacts();
        }
        self.compute.stage("keys");
        self.compute.write(buffers::keyed_poses, &cues.poses)?;
        self.move_kinematic_bodies();
        if !cues.may_release() {
            return Ok(());
        }
        self.resident().state.may_be_cut = true;
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        put(compute, (buffers::due_pieces, keys::release_due), &cues.due)?;
        cues.regions.write(compute)?;
        compute.run(
            keys::release_in_regions,
            pieces * u32::from(!cues.regions.list.is_empty()),
        );
        compute.run(keys::keep_arrival_velocities, pieces);
        compute.run(cuts::open_cut_bodies, pieces);
        Ok(())
    }

    /// Uses the poses of the last cues.
    pub(super) fn move_kinematic_bodies(&mut self) {
        self.compute.stage("keys");
        self.find_first_pieces(DRIVEN_PIECE);
        (self.compute).run(keys::move_kinematic_bodies, self.counts.ground_body);
    }

    pub(super) fn record_strikes(&mut self) {
        if self.is_at_rest() {
            return;
        }
        self.resident().state.may_be_cut = true;
        let (counts, compute) = (self.counts, &mut self.compute);
        compute.stage("keys");
        compute.clear(body_marks);
        compute.clear(buffers::struck_riders);
        compute.run(strikes::find_struck_bodies, counts.contact_capacity);
        compute.run(keys::release_struck, counts.ground_body);
        compute.run(cuts::open_cut_bodies, counts.ground_body);
    }

    pub(super) fn expect_removals(&mut self) {
        let state = &mut self.resident().state;
        (state.may_be_altered, state.may_be_remade) = (true, true);
        self.outdate_contacts();
    }

    pub(super) fn record_sinks(&mut self, sinks: &SinkRecords) -> Result<()> {
        let (steps, state) = (self.state.steps, &mut self.resident().state);
        if state.sunk_at.replace(steps) == Some(steps) && !sinks.have_changed {
            return Ok(());
        }
        self.expect_removals();
        self.compute.stage("keys");
        sinks.regions.write(&mut self.compute)?;
        self.find_first_pieces(0);
        let (pieces, count) = (self.counts.ground_body, sinks.regions.list.len() as u32);
        self.compute
            .run_with(keys::sink_bodies, pieces, [count, 0, 0]);
        self.compute.run(keys::sink_pieces, pieces);
        Ok(())
    }
}
