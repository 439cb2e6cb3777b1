//! What the host sends the impact stage in each step: its edits of pieces and bonds, and the joints' stops.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use glam::DVec3;

use super::layout::{
    self, ABSENT_PIECE, BASE_PIECE, BondMaterial, CRUSHED_PIECE, DRIVEN_PIECE, PINNED_PIECE,
    PieceState, REPLAYED_PIECE, WAITING_PIECE, buffers, kernels::bond_edits,
};
use crate::{
    base::error::Result,
    gpu::{Buffer, Compute, Kernel},
    mesh::DisjointSets,
    model::{BondId, PieceId},
    sim::{
        backend::Contact,
        gpu::GpuBackend,
        impact::{Edits, ImpactContext},
        rules::{FAR, breaking::MAX_BONDS_PER_PIECE},
        split::clusters::{Motions, Pin},
    },
};

/// The first step sends everything, and its buffers of edits would stay that large.
const MAX_EDITS_PER_DISPATCH: usize = 1 << 15;

impl GpuBackend {
    pub(super) fn write_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()> {
        let compute = &mut self.compute;
        compute.stage("edits");
        let pieces = (buffers::piece_edits, bond_edits::put_pieces);
        put(compute, pieces, &edits.pieces, |id| {
            [id.0, piece_flags(id, context)]
        })?;
        let bonds = (buffers::bond_edits, bond_edits::put_bonds);
        put(compute, bonds, &edits.bonds, |id| {
            bond_material(id, context)
        })
    }

    pub(super) fn write_stops(&mut self, stops: &[Contact], context: &ImpactContext) -> Result<()> {
        let bodies = stops.iter().flat_map(Contact::pieces);
        let motions =
            (context.clusters).motions(bodies.map(|piece| context.clusters.id_of(piece)), self)?;
        let (mut groups, mut first_stops) = (DisjointSets::new(stops.len()), BTreeMap::new());
        for (index, stop) in (0..).zip(stops) {
            for body in context.members(stop) {
                groups.join(index, *first_stops.entry(body).or_insert(index));
            }
        }
        let record = |(index, stop)| stop_record(stop, groups.root(index), &motions, context);
        let records = Vec::from_iter((0..).zip(stops).filter_map(record));
        self.compute.reserve(buffers::group_marks, stops.len())?;
        self.compute.reserve(buffers::stop_reports, stops.len())?;
        self.compute.write(buffers::stops, &records)
    }
}

fn put<Id: Copy, T: Pod>(
    compute: &mut Compute,
    (buffer, kernel): (Buffer<T>, Kernel),
    ids: &[Id],
    record: impl Fn(Id) -> T,
) -> Result<()> {
    for ids in ids.chunks(MAX_EDITS_PER_DISPATCH) {
        compute.write(buffer, &Vec::from_iter(ids.iter().copied().map(&record)))?;
        compute.run(kernel, ids.len() as u32);
    }
    Ok(())
}

pub fn ground_state() -> PieceState {
    PieceState {
        flags: PINNED_PIECE,
        ..Zeroable::zeroed()
    }
}

fn piece_flags(id: PieceId, context: &ImpactContext) -> u32 {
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
    ];
    flags
        .map(|(is_set, flag)| u32::from(is_set) * flag)
        .iter()
        .sum()
}

fn bond_material(id: BondId, context: &ImpactContext) -> BondMaterial {
    let material = context.clusters.unnotched_material(id);
    BondMaterial {
        strengths: material.strengths(),
        young: material.young,
        fracture_energy: material.fracture_energy,
        bond: id.0,
        is_intact: context.clusters.is_intact(id).into(),
    }
}

fn stop_record(
    contact: &Contact,
    group: u32,
    motions: &Motions,
    context: &ImpactContext,
) -> Option<layout::Stop> {
    let (model, clusters, stop) = (context.model, context.clusters, contact.stop?);
    let node_centre = |piece: PieceId| {
        let (cluster, motion) = (clusters.of_piece(piece), motions[&clusters.id_of(piece)]);
        match cluster.breakable {
            true => (motion.of_part(model.piece(piece).mass.centre - cluster.mass.centre)).position,
            false => motion.position,
        }
    };
    let (pieces, points) = ([Some(contact.piece), contact.other], contact.points());
    let arm = |side: usize| pieces[side].map_or(DVec3::ZERO, |id| points[side] - node_centre(id));
    Some(layout::Stop {
        contact: layout::Contact {
            arm_a: arm(0).as_vec3(),
            piece_a: contact.piece.0,
            arm_b: arm(1).as_vec3(),
            piece_b: contact.other.map_or(model.pieces.len() as u32, |id| id.0),
            normal: contact.normal.as_vec3(),
            gap: contact.gap as f32,
            closing_speed: contact.closing_speed as f32,
            ..Zeroable::zeroed()
        },
        // No hull has so high a number as the first word.
        key: [!u32::from(stop.id.index), stop.id.joint.0],
        leverage: stop.leverage,
        strength: stop.strength.min(FAR),
        group,
        padding: [0; 3],
    })
}
