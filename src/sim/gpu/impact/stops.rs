//! The joints' stops, which the host sends each lattice that follows blows.

use std::collections::BTreeMap;

use bytemuck::Zeroable;
use glam::DVec3;

use super::layout;
use crate::{
    base::error::Result,
    mesh::DisjointSets,
    model::PieceId,
    sim::{
        backend::Contact, gpu::GpuBackend, impact::ImpactContext, rules::FAR,
        split::clusters::Motions,
    },
};

impl GpuBackend {
    pub(in crate::sim::gpu) fn stop_records(
        &mut self,
        stops: &[Contact],
        context: &ImpactContext,
    ) -> Result<Vec<layout::Stop>> {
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
        Ok((0..).zip(stops).filter_map(record).collect())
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
