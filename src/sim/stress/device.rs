//! The large clusters, whose iterations and break tests run in compute shaders. The host groups
//! their pieces, and judges the few bonds and cracks that the device lists.

use std::collections::BTreeMap;

use super::{
    coarse_levels::tiers,
    failure_set::Findings,
    iteration,
    resident::{Resident, Skeleton},
    solving::Solved,
    structure::Subject,
    upload::upload,
};
use crate::{
    base::error::Result,
    gpu::{Arrays, Compute, Device, Shader, Usage, wgsl},
    model::PieceId,
    sim::{backend::BodyId, spatial::SpatialVector, split::clusters::Clusters},
};

/// Smaller clusters are solved sooner by the host's threads, all at once.
const MIN_PIECES: usize = 10_000;

pub const SHADERS: [Shader; 3] = [
    Shader {
        name: "coarsen",
        parts: &[wgsl!("stress/network"), wgsl!("stress/coarsen")],
    },
    Shader {
        name: "cycle",
        parts: &[wgsl!("stress/network"), wgsl!("stress/cycle")],
    },
    Shader {
        name: "faces",
        parts: &[wgsl!("stress/network"), wgsl!("stress/faces")],
    },
];

pub type Skeletons = Vec<(BodyId, Skeleton)>;

pub struct DeviceSolver {
    compute: Compute,
    lodgers: BTreeMap<BodyId, Lodger>,
}

enum Lodger {
    Uploaded(Box<Resident>, Arrays),
    /// Until its first solve after `restore`.
    Saved(Skeleton),
}

impl DeviceSolver {
    pub fn is_worth(pieces: usize) -> bool {
        pieces >= MIN_PIECES
    }

    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            compute: Compute::new(device, &SHADERS)?,
            lodgers: BTreeMap::new(),
        })
    }

    /// `problem` gives some pieces' loads, and a guess at their displacements. `None` where the
    /// cluster does not fit the device's bindings.
    pub(super) fn solve(
        &mut self,
        subject: Subject,
        problem: impl FnOnce(&[PieceId]) -> [Vec<SpatialVector>; 2],
    ) -> Result<Option<Solved>> {
        let (old, arrays) = match self.lodgers.remove(&subject.id) {
            Some(Lodger::Uploaded(resident, arrays)) => (Some(*resident), Some(arrays)),
            Some(Lodger::Saved(skeleton)) => (Some(Resident::on(skeleton, subject)), None),
            None => (None, None),
        };
        let (resident, stale, arrays) =
            match old.and_then(|mut old| Some((old.update(subject)?, old))) {
                Some((stale, resident)) => (resident, stale, arrays),
                None => (Resident::new(subject), Vec::new(), None),
            };
        let mut arrays = arrays.unwrap_or_else(|| self.compute.blank_arrays());
        self.compute.swap_all(&mut arrays);
        let solved = self.solve_resident(&resident, &stale, problem);
        self.compute.swap_all(&mut arrays);
        Ok(solved?.map(|(moved, findings)| {
            let solved = Solved::new(subject.model, &resident.structure, moved, findings);
            self.lodgers
                .insert(subject.id, Lodger::Uploaded(Box::new(resident), arrays));
            solved
        }))
    }

    fn solve_resident(
        &mut self,
        resident: &Resident,
        stale: &[u32],
        problem: impl FnOnce(&[PieceId]) -> [Vec<SpatialVector>; 2],
    ) -> Result<Option<(Vec<SpatialVector>, Findings)>> {
        let tiers = tiers(&resident.network);
        self.compute.stage("stress");
        if !upload(&mut self.compute, resident, stale, &tiers)? {
            return Ok(None);
        }
        let [loads, guess] = problem(&resident.structure.pieces);
        iteration::solve(&mut self.compute, resident, &tiers, &loads, &guess).map(Some)
    }

    /// Frees what belonged to clusters that will not come here again.
    pub(super) fn evict(&mut self, clusters: &Clusters) {
        self.lodgers.retain(|&id, _| {
            clusters.get(id).breakable && Self::is_worth(clusters.get(id).pieces.len())
        });
    }

    pub fn save(&self) -> Skeletons {
        let skeleton = |(&id, lodger): (&BodyId, &Lodger)| match lodger {
            Lodger::Uploaded(resident, _) => (id, resident.skeleton()),
            Lodger::Saved(skeleton) => (id, skeleton.clone()),
        };
        self.lodgers.iter().map(skeleton).collect()
    }

    pub fn restore(&mut self, saved: Skeletons) {
        let lodger = |(id, skeleton)| (id, Lodger::Saved(skeleton));
        self.lodgers = saved.into_iter().map(lodger).collect();
    }

    pub fn usage(&mut self) -> Usage {
        let mut usage = self.compute.usage();
        for lodger in self.lodgers.values() {
            if let Lodger::Uploaded(_, arrays) = lodger {
                usage.device_bytes += arrays.bytes();
            }
        }
        usage
    }
}
