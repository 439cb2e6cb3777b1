//! What never changes of a model's pieces and bonds. It is sent once, and stays on the device.

use bytemuck::Zeroable;
use glam::DVec3;
use rayon::prelude::*;

use super::layout::{BondShape, PieceShape, buffers};
use crate::{
    base::error::Result,
    model::{BondId, PieceId},
    sim::{
        gpu::{GpuSolver, convert::locate},
        impact::ImpactContext,
        momentum::tensor_halves,
        rules::{FAR, NONE, breaking::CRUSH_BAND_DEPTH},
        solve::ties::{max_chip_pieces, tearing_angle},
        split::notches::face_radius,
        stress::bond_law::crushed_piece,
    },
};

impl GpuSolver {
    pub(in crate::sim::gpu) fn write_shapes(&mut self, context: &ImpactContext) -> Result<()> {
        let (model, graph, compute) = (context.model, &context.clusters.graph, &mut self.compute);
        let ids = (0..model.pieces.len()).into_par_iter().map(PieceId::new);
        let pieces = ids.map(|id| piece_shape(id, self.core_hulls.of_piece(id), context));
        let pieces = Vec::from_par_iter(pieces.chain([ground_shape(context)]));
        compute.write(buffers::piece_shapes, &pieces)?;

        let ids = (0..model.bonds.len()).into_par_iter().map(BondId::new);
        let shapes = Vec::from_par_iter(ids.map(|id| bond_shape(id, context)));
        compute.write(buffers::bond_shapes, &shapes)?;
        let balls = model.bonds.iter().map(|bond| {
            let ball = (bond.centre - context.settings.origin).extend(face_radius(bond));
            ball.as_vec4().to_array()
        });
        let mut balls = Vec::from_iter(balls);
        // A storey spring counts as broken, but is no crack whose tip weakens its neighbours.
        (model.direction.storey_springs.iter()).for_each(|spring| balls[spring.bond][0] = FAR);
        compute.write(buffers::bond_balls, &balls)?;

        let (mut starts, mut bonds) = (vec![0], Vec::new());
        for piece in PieceId::all(model.pieces.len()) {
            bonds.extend(graph.around(piece).iter().map(|entry| entry.0));
            starts.push(bonds.len() as u32);
        }
        // The ground lists none of its bonds.
        starts.push(bonds.len() as u32);
        compute.write(buffers::piece_bond_starts, &starts)?;
        compute.write(buffers::piece_bonds, &bonds)
    }
}

fn piece_shape(id: PieceId, core_hull: u32, context: &ImpactContext) -> PieceShape {
    let (model, parameters) = (context.model, context.parameters);
    let (piece, loose) = (model.piece(id), parameters.crush_strengths[id]);
    let (cell, centre) = locate(piece.mass.centre, context.settings.origin);
    let material = model.material_of(id);
    let [moments, products] = tensor_halves(piece.mass.inertia);
    PieceShape {
        centre,
        mass: piece.mass.mass as f32,
        cell,
        core_hull,
        moments,
        size: loose.size,
        products,
        friction: material.friction as f32,
        peak_force: loose.peak.min(FAR),
        residual_force: loose.residual.min(FAR),
        impedance: parameters.impedances[id],
        stable_step: parameters.stable_steps[id].min(FAR),
        object_step: parameters.time_step(piece.object).min(FAR),
        support_toughness: (parameters.support_of(id, model).toughness as f32).min(FAR),
        material_impedance: (material.density * material.young).sqrt() as f32,
        max_chip_pieces: max_chip_pieces(id, model) as u32,
        hinge_inertia: context.clusters.hinge_inertias[id],
        padding: [0; 3],
    }
}

fn ground_shape(context: &ImpactContext) -> PieceShape {
    let model = context.model;
    PieceShape {
        size: FAR,
        friction: model.materials[model.ground.unwrap_or(0) as usize].friction as f32,
        ..Zeroable::zeroed()
    }
}

fn bond_shape(id: BondId, context: &ImpactContext) -> BondShape {
    let (model, parameters) = (context.model, context.parameters);
    let bond = &model.bonds[id];
    let ends = [Some(bond.piece), bond.other];
    let arm = |piece: PieceId| bond.centre - model.piece(piece).mass.centre;
    let [arm_a, arm_b] = ends.map(|end| end.map_or(DVec3::ZERO, arm).as_vec3());
    let [gyration, gyration_products] = tensor_halves(bond.second_moment / bond.area);
    BondShape {
        normal: bond.normal.as_vec3(),
        area: bond.area as f32,
        gyration,
        strained_length: parameters.lengths[id],
        gyration_products,
        max_young: parameters.max_youngs[id],
        arm_a,
        support_strength: parameters
            .support_of(bond.piece, model)
            .strength
            .min(f32::MAX),
        arm_b,
        peak_depth: context.peak_depth(bond.pieces(), CRUSH_BAND_DEPTH),
        pieces: ends.map(|end| end.map_or(model.pieces.len() as u32, |piece| piece.0)),
        crushed_end: crushed_piece(model, id).map_or(NONE, |piece| (piece != bond.piece).into()),
        tearing_angle: tearing_angle(model, bond).map_or(0.0, |angle| angle as f32),
    }
}
