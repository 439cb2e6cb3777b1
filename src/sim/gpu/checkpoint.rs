//! Saving and restoring all that one step leaves to the next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    GpuSolver, HostState, buffers,
    resident::{self, Colours, Resident, ResidentState},
};
use crate::{
    base::error::{Error, Result},
    gpu::AnyBuffer,
    model::PieceId,
    sim::solve::joint_table::JointTable,
};

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    state: HostState,
    resident: Option<(ResidentState, Colours)>,
    joints: JointTable,
    dropped_proxies: BTreeSet<PieceId>,
    contents: Vec<Vec<u8>>,
    colour_starts: Vec<u32>,
    /// A pass for the coming step is repeated on loading, since the next one starts from its contacts.
    has_pass: bool,
}

impl GpuSolver {
    /// The buffers that outlast a step, each with its number of live elements. Their order is the
    /// checkpoint's format.
    fn persistent_buffers(&self) -> Vec<(AnyBuffer, u32)> {
        let (bodies, hulls) = (self.counts.ground_body + 1, self.counts.ground_hull + 1);
        let HostState {
            old_pairs,
            old_contacts,
            ..
        } = self.state;
        let rigid = [
            (buffers::bodies.untyped(), bodies),
            (buffers::piece_bodies.untyped(), bodies),
            (buffers::piece_impulses.untyped(), bodies),
            (buffers::edited.untyped(), bodies),
            (buffers::woken_islands.untyped(), bodies),
            (buffers::exposures.untyped(), bodies),
            (
                buffers::guide_releases.untyped(),
                self.guides.pieces.len() as u32,
            ),
            (buffers::hull_poses.untyped(), hulls),
            (buffers::hull_aabbs.untyped(), hulls),
            (buffers::leaf_order.untyped(), hulls),
            (buffers::old_pair_ranges.untyped(), hulls),
            (buffers::old_pairs.untyped(), old_pairs),
            (buffers::old_contact_headers.untyped(), old_contacts),
            (buffers::old_manifolds.untyped(), old_contacts),
            (buffers::old_points.untyped(), old_contacts),
            (buffers::old_impulses.untyped(), old_contacts),
            (
                buffers::joint_states.untyped(),
                self.joints.slots.len() as u32,
            ),
            (
                buffers::joint_impulses.untyped(),
                self.joints.slots.len() as u32,
            ),
            (
                buffers::joint_stick_values.untyped(),
                self.joints.slots.len() as u32,
            ),
        ];
        let resident = (self.resident.iter()).flat_map(|own| own.persistent_buffers(&self.compute));
        rigid.into_iter().chain(resident).collect()
    }

    pub(super) fn write_checkpoint(&mut self, saved: Vec<u8>) -> Result<Vec<u8>> {
        self.settle()?;
        let contents = self.persistent_buffers().into_iter();
        let contents =
            contents.map(|(buffer, count)| self.compute.read_bytes(buffer, count as usize));
        let contents = contents.collect::<Result<_>>()?;
        // Until its first step, a restored solver has dropped only those that it was told of.
        if self.begun().is_some_and(Resident::has_constants) {
            self.dropped_proxies = self.read_dropped_proxies()?;
        }
        let checkpoint = Checkpoint {
            contents,
            state: self.state,
            resident: (self.resident.as_ref()).map(|own| (own.state, own.colours.clone())),
            colour_starts: self.forecast.colour_starts.to_vec(),
            has_pass: self.pass.is_some(),
            joints: self.joints.clone(),
            dropped_proxies: self.dropped_proxies.clone(),
        };
        postcard::to_extend(&checkpoint, saved).map_err(Error::failure)
    }

    pub(super) fn read_checkpoint(&mut self, saved: &[u8]) -> Result<()> {
        let (checkpoint, _): (Checkpoint, _) = crate::sim::decode(saved)?;
        (self.state, self.pass, self.mirror) = (checkpoint.state, None, None);
        self.joints = checkpoint.joints;
        self.drop_commands();
        (self.has_unread_pass, self.solved_step) = (false, None);
        if let Some(own) = &mut self.resident {
            (own.state, own.colours) = checkpoint.resident.unwrap_or_default();
            self.compute.clear(resident::layout::buffers::ties);
            self.begin_census()?;
        }
        (self.forecast.colour_starts).copy_from_slice(&checkpoint.colour_starts);
        self.dropped_proxies = checkpoint.dropped_proxies;
        for piece in Vec::from_iter(self.proxied.keys().copied()) {
            self.write_hull_of(piece);
        }
        self.make_room_for_joints()?;
        // A slot that the saved state never used must be blank.
        self.compute.clear(buffers::joints);
        self.compute.clear(buffers::joint_states);
        self.write_joints()?;
        for ((buffer, _), bytes) in self
            .persistent_buffers()
            .into_iter()
            .zip(checkpoint.contents)
        {
            self.compute.write_bytes(buffer, &bytes)?;
        }
        if self.begun().is_some() {
            self.make_room_for_scene_joints()?;
        }
        if checkpoint.has_pass {
            self.collide()?;
        }
        Ok(())
    }
}
