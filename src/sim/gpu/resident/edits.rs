//! The zones' edits of bonds (`impact/edits.wgsl`).

use bytemuck::Pod;

use crate::{
    base::error::Result,
    gpu::{Buffer, Compute, Kernel},
    model::BondId,
    sim::{
        gpu::{
            GpuSolver,
            impact::layout::{BondEdit, BondMaterial, buffers, kernels::bond_edits},
        },
        rules::FAR,
        split::clusters::Clusters,
    },
};

/// A buffer of edits would stay as large as the most that one step has sent.
pub const MAX_EDITS_PER_DISPATCH: usize = 1 << 15;

/// The edits since the last call.
pub fn bond_edits(clusters: &mut Clusters) -> Vec<BondEdit> {
    let edited = clusters.edited_bonds.take();
    let edit = |id: BondId| BondEdit {
        material: bond_material(id, clusters),
        bond: id.0,
        padding: [0; 3],
    };
    edited.into_iter().map(edit).collect()
}

pub fn bond_material(id: BondId, clusters: &Clusters) -> BondMaterial {
    let material = clusters.unnotched_material(id);
    BondMaterial {
        strengths: material.strengths(),
        young: material.young,
        fracture_energy: material.fracture_energy,
        reinforcement: material.reinforcement.min(FAR),
        stretch: material.stretch.min(FAR),
    }
}

impl GpuSolver {
    pub(super) fn record_bond_edits(&mut self, edits: &[BondEdit]) -> Result<()> {
        self.resident().state.may_be_altered |= !edits.is_empty();
        self.compute.stage("edits");
        put(
            &mut self.compute,
            (buffers::bond_edits, bond_edits::put_bonds),
            edits,
        )
    }
}

/// Runs a kernel that has a thread for each of some records.
pub fn put<T: Pod>(
    compute: &mut Compute,
    (buffer, kernel): (Buffer<T>, Kernel),
    records: &[T],
) -> Result<()> {
    for records in records.chunks(MAX_EDITS_PER_DISPATCH) {
        compute.write(buffer, records)?;
        compute.run(kernel, records.len() as u32);
    }
    Ok(())
}
