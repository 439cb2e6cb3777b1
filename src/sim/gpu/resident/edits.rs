//! The host's edits of pieces, bonds and clusters (`impact/edits.wgsl`).

use bytemuck::Pod;

use crate::{
    base::error::Result,
    gpu::{Buffer, Compute, Kernel},
    model::{BodyId, BondId, PieceId},
    sim::{
        gpu::{
            GpuBackend,
            impact::layout::{
                ABSENT_PIECE, BASE_PIECE, BondEdit, BondMaterial, CRUSHED_PIECE, ClusterEdit,
                DRIVEN_CLUSTER, DRIVEN_PIECE, HELD_PIECE, JOINTED_PIECE, PINNED_PIECE,
                REPLAYED_PIECE, SPLIT_OFF, WAITING_PIECE, buffers, kernels::bond_edits,
            },
        },
        impact::ImpactContext,
        resident::Edits,
        rules::{FAR, breaking::MAX_BONDS_PER_PIECE},
        split::clusters::Pin,
    },
};

/// The first step after a restore sends everything, and its buffers of edits would stay that large.
const MAX_EDITS_PER_DISPATCH: usize = 1 << 15;

#[derive(Default)]
pub struct Records {
    pub step: u32,
    pub pieces: Vec<[u32; 2]>,
    pub bonds: Vec<BondEdit>,
    pub clusters: Vec<ClusterEdit>,
}

impl Records {
    pub fn new(edits: &Edits, context: &ImpactContext) -> Self {
        let is_jointed = jointed_pieces(!edits.pieces.is_empty(), context);
        let piece = |&id: &PieceId| [id.0, piece_flags(id, is_jointed[id], context)];
        let bond = |&id: &BondId| BondEdit {
            material: bond_material(id, context),
            bond: id.0,
            is_intact: context.clusters.is_intact(id).into(),
            padding: [0; 2],
        };
        Self {
            step: edits.step as u32,
            pieces: edits.pieces.iter().map(piece).collect(),
            bonds: edits.bonds.iter().map(bond).collect(),
            clusters: (edits.clusters.iter())
                .map(|&id| cluster_edit(id, edits, context))
                .collect(),
        }
    }
}

impl GpuBackend {
    pub(super) fn record_edits(&mut self, records: &Records) -> Result<()> {
        let state = &mut self.resident().state;
        state.has_inputs &= std::mem::replace(&mut state.step, records.step) == records.step;
        state.may_be_altered |= !records.bonds.is_empty() || !records.clusters.is_empty();
        state.may_be_remade |= !records.clusters.is_empty();
        let compute = &mut self.compute;
        compute.stage("edits");
        put(
            compute,
            (buffers::piece_edits, bond_edits::put_pieces),
            &records.pieces,
        )?;
        put(
            compute,
            (buffers::bond_edits, bond_edits::put_bonds),
            &records.bonds,
        )?;
        put(
            compute,
            (buffers::cluster_edits, bond_edits::put_clusters),
            &records.clusters,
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

/// A flag for each piece, if they are needed.
pub fn jointed_pieces(are_needed: bool, context: &ImpactContext) -> Vec<bool> {
    let mut flags = Vec::new();
    if are_needed {
        flags.resize(context.model.pieces.len(), false);
        (context.model.jointed_pieces()).for_each(|piece| flags[piece] = true);
    }
    flags
}

pub fn piece_flags(id: PieceId, is_jointed: bool, context: &ImpactContext) -> u32 {
    let (model, clusters) = (context.model, context.clusters);
    let (pin, control, is_pinned) = (
        clusters.pin(id),
        model.control_of(id),
        clusters.is_pinned(id),
    );
    let is_base = is_pinned && clusters.graph.around(id).len() > MAX_BONDS_PER_PIECE;
    let flags = [
        (is_pinned, PINNED_PIECE),
        (clusters.is_crushed(id), CRUSHED_PIECE),
        (pin.drives(control), DRIVEN_PIECE),
        (pin.drives(control) && control.replayed, REPLAYED_PIECE),
        (pin.waits_for_impact(control), WAITING_PIECE),
        (is_base, BASE_PIECE),
        (matches!(pin, Pin::Absent(_)), ABSENT_PIECE),
        (is_jointed, JOINTED_PIECE),
        (pin == Pin::Held, HELD_PIECE),
    ];
    flags
        .map(|(is_set, flag)| u32::from(is_set) * flag)
        .iter()
        .sum()
}

pub fn bond_material(id: BondId, context: &ImpactContext) -> BondMaterial {
    let material = context.clusters.unnotched_material(id);
    BondMaterial {
        strengths: material.strengths(),
        young: material.young,
        fracture_energy: material.fracture_energy,
        reinforcement: material.reinforcement.min(FAR),
        stretch: material.stretch.min(FAR),
    }
}

pub fn cluster_edit(id: BodyId, edits: &Edits, context: &ImpactContext) -> ClusterEdit {
    let (clusters, cluster) = (context.clusters, context.clusters.get(id));
    let seconds = clusters
        .filter(id)
        .map_or(0.0, |filter| filter.until - edits.time);
    ClusterEdit {
        body: id.0,
        pieces: cluster.pieces.len() as u32,
        flags: (SPLIT_OFF * u32::from(clusters.is_new(id)))
            | (DRIVEN_CLUSTER * u32::from(cluster.is_kinematic())),
        filter_until: edits.step as u32 + (seconds / context.settings.step).ceil() as u32,
    }
}
