//! The channels of one frame.

use std::ops::BitXor;

use bytemuck::Pod;
use glam::{DVec3, Vec3};

use super::{
    channels::{ChannelReader, ChannelWriter, Corruption, Decoded, ensure},
    pose::{MAX_BITS, QuantisedPose, rest_centres, unzigzag, zigzag},
};
use crate::{
    base::math::Motion,
    model::{
        BodyId, BondId, PieceCut, Shot,
        frame::{Break, Cluster, Frame, JointLoad, PieceImpulse, Presence, Tie},
    },
};

/// The part of a frame that is delta-coded against a keyframe.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct QuantisedFrame {
    pub cluster_of: Vec<BodyId>,
    pub poses: Vec<QuantisedPose>,
    /// Each piece's load, in steps of `1 / LOAD_STEPS`.
    pub loads: Vec<u16>,
    /// The bits of each cluster's rest centre, in a layer with spares. Its pieces change, and so cannot give those.
    pub centres: Vec<u64>,
}

const LOAD_STEPS: f32 = 2048.0;

pub fn quantise_load(load: f32) -> u16 {
    (load * LOAD_STEPS).round() as u16
}

impl QuantisedFrame {
    pub fn pose(&self, cluster: usize) -> QuantisedPose {
        self.poses.get(cluster).copied().unwrap_or_default()
    }

    pub fn cluster(&self, piece: usize) -> BodyId {
        self.cluster_of.get(piece).copied().unwrap_or_default()
    }

    pub fn load(&self, piece: usize) -> u16 {
        self.loads.get(piece).copied().unwrap_or_default()
    }

    pub fn put(&self, file: &mut ChannelWriter, keyframe: &Self) {
        file.put("clusters", [self.poses.len() as u32]);
        let clusters: &[u32] = bytemuck::cast_slice(&self.cluster_of);
        put_deltas(file, "piece.cluster", clusters, |id| keyframe.cluster(id).0);
        put_deltas(file, "piece.load", &self.loads, |id| keyframe.load(id));
        let centre_word = |index: usize| keyframe.centres.get(index).copied().unwrap_or_default();
        put_deltas(file, "cluster.centre", &self.centres, centre_word);
        let poses = self.poses.iter().enumerate();
        let poses = poses.map(|(cluster, &pose)| (pose != keyframe.pose(cluster)).then_some(pose));
        let poses = put_mask(file, "pose.mask", poses);
        file.put(
            "pose.shift",
            poses.iter().map(|pose| zigzag(pose.translation)),
        );
        file.put("pose.turn", poses.iter().map(|pose| zigzag(pose.rodrigues)));
        file.put("pose.bits", poses.iter().map(|pose| pose.rotation_bits));
    }

    /// Applies a frame's deltas to its keyframe.
    pub fn apply(&mut self, file: &ChannelReader, shot: &Shot) -> Decoded<()> {
        let pieces = shot.pieces.len();
        let clusters = file.one::<u32>("clusters")? as usize;
        ensure(clusters <= pieces, "it has more clusters than pieces")?;
        self.cluster_of.resize(pieces, BodyId(0));
        apply_deltas::<u32>(
            file,
            "piece.cluster",
            bytemuck::cast_slice_mut(&mut self.cluster_of),
        )?;
        let known = self.cluster_of.iter().all(|&c| c.index() < clusters);
        ensure(known, "a piece is in no cluster")?;

        self.loads.resize(pieces, 0);
        apply_deltas(file, "piece.load", &mut self.loads)?;

        self.centres
            .resize(if shot.has_spares() { 3 * clusters } else { 0 }, 0);
        apply_deltas(file, "cluster.centre", &mut self.centres)?;

        self.poses.resize(clusters, QuantisedPose::default());
        let moved = get_mask(file, "pose.mask", clusters)?;
        let translations = file.exactly("pose.shift", moved.len())?;
        let rotations = file.exactly("pose.turn", moved.len())?;
        let bits = file.exactly::<u8>("pose.bits", moved.len())?;
        ensure(bits.iter().all(|&b| b <= MAX_BITS), "a pose is too fine")?;
        for (row, cluster) in moved.into_iter().enumerate() {
            self.poses[cluster] = QuantisedPose {
                translation: unzigzag(translations[row]),
                rodrigues: unzigzag(rotations[row]),
                rotation_bits: bits[row],
            };
        }
        Ok(())
    }

    /// Decodes the rest of the frame's channels, and joins them with these.
    pub fn into_frame(
        self,
        file: &ChannelReader,
        shot: &Shot,
        position_bits: u8,
    ) -> Decoded<Frame> {
        let centres = match shot.has_spares() {
            true => bytemuck::cast_slice(&self.centres).to_vec(),
            false => rest_centres(&shot.pieces, &self.cluster_of, self.poses.len()),
        };
        let cluster = |(pose, rest_centre): (&QuantisedPose, DVec3)| Cluster {
            rest_centre,
            motion: Motion {
                position: rest_centre + pose.translation(position_bits),
                rotation: pose.rotation(),
                ..Motion::default()
            },
            presence: Presence::Here,
        };
        let mut clusters: Vec<Cluster> = self.poses.iter().zip(centres).map(cluster).collect();
        get_velocities(file, &mut clusters)?;
        get_presences(file, &mut clusters)?;
        Ok(Frame {
            cluster_of: self.cluster_of,
            clusters,
            impulses: get_impulses(file, shot.pieces.len())?,
            breaks: get_breaks(file, shot.bonds.len())?,
            utilisations: self
                .loads
                .iter()
                .map(|&load| f32::from(load) / LOAD_STEPS)
                .collect(),
            joints: get_joints(file, shot.joints.len())?,
            ties: get_ties(file, shot.bonds.len())?,
            ground: get_ground(file)?,
            cuts: get_cuts(file)?,
        })
    }
}

/// Stores the XOR of each value with the keyframe's, unless all are equal.
fn put_deltas<T: Pod + PartialEq + BitXor<Output = T>>(
    file: &mut ChannelWriter,
    name: &str,
    values: &[T],
    in_keyframe: impl Fn(usize) -> T,
) {
    let changes = values
        .iter()
        .enumerate()
        .map(|(id, &now)| now ^ in_keyframe(id));
    if changes.clone().any(|change| change != T::zeroed()) {
        file.put(name, changes);
    }
}

fn apply_deltas<T: Pod + BitXor<Output = T>>(
    file: &ChannelReader,
    name: &str,
    values: &mut [T],
) -> Decoded<()> {
    if file.width(name).is_some() {
        let changes = file.exactly::<T>(name, values.len())?;
        for (value, change) in values.iter_mut().zip(changes) {
            *value = *value ^ change;
        }
    }
    Ok(())
}

/// Stores a mask of the rows that are present, and returns those rows.
fn put_mask<T>(
    file: &mut ChannelWriter,
    name: &str,
    rows: impl Iterator<Item = Option<T>> + Clone,
) -> Vec<T> {
    let present: Vec<T> = rows.clone().flatten().collect();
    if !present.is_empty() {
        file.put(name, rows.map(|row| u8::from(row.is_some())));
    }
    present
}

/// The indices of the rows that are present.
fn get_mask(file: &ChannelReader, name: &str, count: usize) -> Decoded<Vec<usize>> {
    if file.width(name).is_none() {
        return Ok(Vec::new());
    }
    let mask = file.exactly::<u8>(name, count)?;
    Ok((0..count).filter(|&row| mask[row] != 0).collect())
}

pub fn put_velocities(file: &mut ChannelWriter, motions: &[Motion], exact: bool) {
    let rates = motions
        .iter()
        .map(|motion| [motion.velocity, motion.angular_velocity]);
    let rates = rates.map(|pair| (pair != [DVec3::ZERO; 2]).then_some(pair));
    let rates = put_mask(file, "velocity.mask", rates);
    for (name, which) in [("velocity.linear", 0), ("velocity.angular", 1)] {
        let vectors = rates.iter().map(|pair| pair[which]);
        if exact {
            file.put(name, vectors);
        } else {
            file.put(name, vectors.map(|vector| vector.as_vec3()));
        }
    }
}

fn get_velocities(file: &ChannelReader, clusters: &mut [Cluster]) -> Decoded<()> {
    let moving = get_mask(file, "velocity.mask", clusters.len())?;
    let vectors = |name| -> Decoded<Vec<DVec3>> {
        if file.width(name) == Some(size_of::<DVec3>()) {
            return file.exactly(name, moving.len());
        }
        let rows = file.exactly::<Vec3>(name, moving.len())?;
        Ok(rows.into_iter().map(DVec3::from).collect())
    };
    let (linear, angular) = (vectors("velocity.linear")?, vectors("velocity.angular")?);
    for (row, &cluster) in moving.iter().enumerate() {
        clusters[cluster].motion.velocity = linear[row];
        clusters[cluster].motion.angular_velocity = angular[row];
    }
    Ok(())
}

pub fn put_presence_and_ground(file: &mut ChannelWriter, frame: &Frame) {
    if frame
        .clusters
        .iter()
        .any(|cluster| cluster.presence != Presence::Here)
    {
        file.put(
            "absent",
            frame.clusters.iter().map(|cluster| cluster.presence as u8),
        );
    }
    file.put(
        "ground",
        Some(frame.ground).filter(|translation| *translation != DVec3::ZERO),
    );
}

pub fn get_ground(file: &ChannelReader) -> Decoded<DVec3> {
    Ok(file.get("ground")?.first().copied().unwrap_or_default())
}

fn get_presences(file: &ChannelReader, clusters: &mut [Cluster]) -> Decoded<()> {
    for (cluster, code) in clusters.iter_mut().zip(file.get::<u8>("absent")?) {
        cluster.presence = match code {
            0 => Presence::Here,
            2 => Presence::HandedOn,
            _ => Presence::Gone,
        };
    }
    Ok(())
}

pub fn put_impulses(file: &mut ChannelWriter, impulses: &[PieceImpulse]) {
    let rows = impulses.iter().map(|i| [i.max, i.total]);
    let rows = rows.map(|row| (row != [0.0; 2]).then_some(row));
    let rows = put_mask(file, "impulse.mask", rows);
    file.put("impulse", rows);
}

fn get_impulses(file: &ChannelReader, pieces: usize) -> Decoded<Vec<PieceImpulse>> {
    let touched = get_mask(file, "impulse.mask", pieces)?;
    let rows = file.exactly::<[f32; 2]>("impulse", touched.len())?;
    let mut impulses = vec![PieceImpulse::default(); pieces];
    for (piece, [max, total]) in touched.into_iter().zip(rows) {
        impulses[piece] = PieceImpulse { max, total };
    }
    Ok(impulses)
}

pub fn put_breaks(file: &mut ChannelWriter, breaks: &[Break]) {
    file.put("break.bond", breaks.iter().map(|event| event.bond));
    file.put("break.time", breaks.iter().map(|event| event.time));
    file.put("break.position", breaks.iter().map(|event| event.position));
    file.put("break.velocity", breaks.iter().map(|event| event.velocity));
}

pub fn get_broken(file: &ChannelReader, bond_count: usize) -> Decoded<Vec<BondId>> {
    let bonds = file.get::<BondId>("break.bond")?;
    let known = bonds.iter().all(|&bond| bond.index() < bond_count);
    ensure(known, "an unknown bond breaks").map(|()| bonds)
}

fn get_breaks(file: &ChannelReader, bond_count: usize) -> Decoded<Vec<Break>> {
    let bonds = get_broken(file, bond_count)?;
    let times = file.exactly("break.time", bonds.len())?;
    let positions = file.exactly("break.position", bonds.len())?;
    let velocities = file.exactly("break.velocity", bonds.len())?;
    let event = |row: usize| Break {
        bond: bonds[row],
        time: times[row],
        position: positions[row],
        velocity: velocities[row],
    };
    Ok((0..bonds.len()).map(event).collect())
}

pub fn put_joints(file: &mut ChannelWriter, joints: &[JointLoad], ties: &[Tie]) {
    file.put(
        "joint.broken",
        joints.iter().map(|joint| u8::from(joint.broken)),
    );
    file.put("joint.force", joints.iter().map(|joint| joint.force));
    file.put("joint.torque", joints.iter().map(|joint| joint.torque));
    file.put("tie.bond", ties.iter().map(|tie| tie.bond));
    file.put("tie.force", ties.iter().map(|tie| tie.force));
}

fn get_joints(file: &ChannelReader, count: usize) -> Decoded<Vec<JointLoad>> {
    let broken = file.exactly::<u8>("joint.broken", count)?;
    let (forces, torques) = (
        file.exactly("joint.force", count)?,
        file.exactly("joint.torque", count)?,
    );
    Ok((0..count)
        .map(|row| JointLoad {
            broken: broken[row] != 0,
            force: forces[row],
            torque: torques[row],
        })
        .collect())
}

fn get_ties(file: &ChannelReader, bond_count: usize) -> Decoded<Vec<Tie>> {
    let bonds = file.get::<BondId>("tie.bond")?;
    ensure(
        bonds.iter().all(|&bond| bond.index() < bond_count),
        "an unknown bond is tied",
    )?;
    let forces = file.exactly("tie.force", bonds.len())?;
    Ok(bonds
        .into_iter()
        .zip(forces)
        .map(|(bond, force)| Tie { bond, force })
        .collect())
}

pub fn put_cuts(file: &mut ChannelWriter, cuts: &[PieceCut]) {
    if !cuts.is_empty() {
        file.put(
            "cuts",
            postcard::to_stdvec(cuts).expect("they are plain data"),
        );
    }
}

pub fn get_cuts(file: &ChannelReader) -> Decoded<Vec<PieceCut>> {
    match &file.get("cuts")?[..] {
        [] => Ok(Vec::new()),
        bytes => {
            postcard::from_bytes(bytes).map_err(|_| Corruption("its cuts cannot be read".into()))
        }
    }
}
