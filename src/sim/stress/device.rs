//! The large clusters, whose iterations and break tests run in compute shaders. The host
//! aggregates their pieces, and judges the few bonds and cracks that the device lists.

use std::collections::BTreeMap;

use super::{
    coarse_levels::coarse_levels,
    failure_set::Stresses,
    iteration,
    resident::{ResidentCluster, Topology},
    solving::Solved,
    structure::ClusterView,
    upload::{lengths, upload},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, BufferSet, Compute, Device, Shader, Usage, wgsl},
    model::{BodyId, PieceId},
    sim::{rules, spatial::SpatialVector, split::clusters::Clusters},
};

/// Smaller clusters are solved sooner by the host's threads, all at once.
const MIN_PIECES: usize = 10_000;

pub const SHADERS: [Shader; 3] = [
    Shader {
        name: "coarsen",
        parts: &[
            wgsl!("shared/bond_stress"),
            wgsl!("stress/network"),
            wgsl!("stress/coarsen"),
        ],
    },
    Shader {
        name: "cycle",
        parts: &[
            rules::breaking::WGSL,
            wgsl!("shared/bond_stress"),
            wgsl!("stress/network"),
            wgsl!("stress/cycle"),
        ],
    },
    Shader {
        name: "faces",
        parts: &[
            rules::breaking::WGSL,
            wgsl!("shared/bond_stress"),
            wgsl!("stress/network"),
            wgsl!("stress/faces"),
        ],
    },
];

pub(super) mod buffers {
    use glam::Vec3A;

    use super::super::{
        network::Link,
        spring::{Compliance, Symmetric},
        upload::{Assessment, CriticalFace, Face, FaceStrength, Level, Merge, SpringPart, Swing},
    };
    use crate::sim::spatial::SpatialVector;

    crate::gpu::buffer_handles! {
        levels: Level,
        centres: Vec3A,
        link_starts: u32,
        node_links: Link,
        spring_arms: SpringPart,
        translational_stiffnesses: SpringPart,
        rotational_stiffnesses: SpringPart,
        compliances: Compliance,

        // Coarsening
        aggregate_of: u32,
        aggregate_members: u32,
        member_starts: u32,
        merges: Merge,
        merge_parts: [u32; 2],
        inverse_factor: f32,
        exact_scratch: f32,

        // Conjugate gradients
        residuals: SpatialVector,
        presmoothed: SpatialVector,
        corrections: SpatialVector,
        correction_forces: SpatialVector,
        directions: SpatialVector,
        direction_forces: SpatialVector,
        displacements: SpatialVector,
        partial_sums: [f32; 4],
        cg_steps: [f32; 3],
        swing: Swing,

        // Failure
        faces: Face,
        face_strengths: FaceStrength,
        face_moments: Symmetric,
        face_stresses: SpatialVector,
        face_rates: SpatialVector,
        face_utilisations: f32,
        node_utilisations: f32,
        assessment: Assessment,
        critical_faces: CriticalFace,
    }
}

pub(super) mod kernels {
    crate::gpu::kernel_handles! {
        coarsen { merge_springs, find_compliances }
        cycle {
            find_residuals, restrict_residuals, find_and_restrict,
            solve_diagonal, begin_exact, end_exact,
            prolong, postsmooth, prolong_and_postsmooth,
            apply_stiffness, choose_cg_step, take_cg_step, choose_and_take_cg_step,
        }
        faces { update_stresses, assess_faces, list_critical }
    }
}

pub type SavedClusters = Vec<(BodyId, Topology)>;

pub struct DeviceSolver {
    compute: Compute,
    slots: BTreeMap<BodyId, ClusterSlot>,
}

enum ClusterSlot {
    Uploaded(Box<ResidentCluster>, BufferSet),
    /// A restored cluster is not uploaded until its first solve.
    Saved(Topology),
}

impl DeviceSolver {
    pub fn is_worthwhile(pieces: usize) -> bool {
        pieces >= MIN_PIECES
    }

    /// The buffers' lengths for clusters of this total size. The coarse levels add about a third.
    pub fn likely_lengths(pieces: usize, bonds: usize) -> Vec<(AnyBuffer, usize)> {
        lengths(
            [pieces, bonds, 2 * bonds].map(|count| count + count / 3),
            bonds,
        )
    }

    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            compute: Compute::new(device, &SHADERS)?,
            slots: BTreeMap::new(),
        })
    }

    /// `problem` gives some pieces' loads, and a guess at their displacements. Returns `None`
    /// where the cluster does not fit the device's bindings.
    pub(super) fn solve(
        &mut self,
        view: ClusterView,
        problem: impl FnOnce(&[PieceId]) -> [Vec<SpatialVector>; 2],
    ) -> Result<Option<Solved>> {
        let (old, buffer_set) = match self.slots.remove(&view.id) {
            Some(ClusterSlot::Uploaded(resident, buffer_set)) => {
                (Some(*resident), Some(buffer_set))
            }
            Some(ClusterSlot::Saved(topology)) => {
                (Some(ResidentCluster::from_topology(topology, view)), None)
            }
            None => (None, None),
        };
        let (resident, stale, buffer_set) =
            match old.and_then(|mut old| Some((old.update(view)?, old))) {
                Some((stale, resident)) => (resident, stale, buffer_set),
                None => (ResidentCluster::new(view), Vec::new(), None),
            };
        let mut buffer_set = buffer_set.unwrap_or_else(|| self.compute.blank_buffers());
        self.compute.swap_all(&mut buffer_set);
        let solved = self.solve_resident(&resident, &stale, problem);
        self.compute.swap_all(&mut buffer_set);
        Ok(solved?.map(|(displacements, stresses)| {
            let solved = Solved::new(view.model, &resident.structure, displacements, stresses);
            self.slots.insert(
                view.id,
                ClusterSlot::Uploaded(Box::new(resident), buffer_set),
            );
            solved
        }))
    }

    fn solve_resident(
        &mut self,
        resident: &ResidentCluster,
        stale: &[u32],
        problem: impl FnOnce(&[PieceId]) -> [Vec<SpatialVector>; 2],
    ) -> Result<Option<(Vec<SpatialVector>, Stresses)>> {
        let coarse = coarse_levels(&resident.network);
        self.compute.stage("stress");
        if !upload(&mut self.compute, resident, stale, &coarse)? {
            return Ok(None);
        }
        let [loads, guess] = problem(&resident.structure.pieces);
        iteration::solve(&mut self.compute, resident, &coarse, &loads, &guess).map(Some)
    }

    /// Frees what belonged to clusters that will not come here again.
    pub(super) fn evict(&mut self, clusters: &Clusters) {
        self.slots.retain(|&id, _| {
            clusters.get(id).breakable && Self::is_worthwhile(clusters.get(id).pieces.len())
        });
    }

    pub fn save(&self) -> SavedClusters {
        let topology = |(&id, slot): (&BodyId, &ClusterSlot)| match slot {
            ClusterSlot::Uploaded(resident, _) => (id, resident.topology()),
            ClusterSlot::Saved(topology) => (id, topology.clone()),
        };
        self.slots.iter().map(topology).collect()
    }

    pub fn restore(&mut self, saved: SavedClusters) {
        let slot = |(id, topology)| (id, ClusterSlot::Saved(topology));
        self.slots = saved.into_iter().map(slot).collect();
    }

    pub fn usage(&mut self) -> Usage {
        let mut usage = self.compute.usage();
        for slot in self.slots.values() {
            if let ClusterSlot::Uploaded(_, buffer_set) = slot {
                usage.device_bytes += buffer_set.bytes();
            }
        }
        usage
    }
}

#[test]
fn handles_match_the_shaders() {
    crate::gpu::assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
}
