//! Zones, bursts, wind and collision filters (`shaders/direct` and `split/filters.wgsl`).

use glam::{DVec3, Mat3};

use super::{
    edits::put,
    layout::{
        Burst, buffers,
        kernels::{cuts, external_loads, filters, pushes},
    },
};
use crate::{
    base::error::Result,
    gpu::Kernel,
    model::{Model, PieceId},
    sim::{
        direct::{Exposures, ExternalForces},
        gpu::{GpuSolver, impact, layout::Exposure},
        momentum::tensor_halves,
        rules::NONE,
        solve::ambient::Air,
        split::breakage::Failures,
    },
};

/// A step's winds and bursts.
pub struct Forces {
    airs: Vec<Air>,
    bursts: Vec<Burst>,
    burst_starts: Vec<u32>,
}

impl Forces {
    pub fn new(forces: &ExternalForces, origin: DVec3) -> Self {
        let model = forces.inputs.model;
        let mut active = forces.bursts.all().to_vec();
        active.sort_by_key(|own| own.0.selection);
        let selections =
            0..=(model.direction.burst_selections.len() + model.direction.sinks.len()) as u32;
        let start = |selection| active.partition_point(|own| own.0.selection < selection) as u32;
        let records = active.iter().map(|&(burst, share)| Burst {
            position: (burst.position - origin).as_vec3(),
            radius: burst.radius as f32,
            speed: burst.speed as f32,
            falloff: burst.falloff as f32,
            share: share as f32,
            is_starting: forces.inputs.is_starting(burst).into(),
        });
        Self {
            airs: forces.airs.clone(),
            bursts: records.collect(),
            burst_starts: selections.map(start).collect(),
        }
    }
}

impl GpuSolver {
    /// Says which winds, bursts and sinks each piece feels.
    pub(super) fn write_selections(&mut self, model: &Model) -> Result<()> {
        let winds = Exposures::new(model);
        let exposure = |(piece, tensor): (PieceId, &Mat3)| {
            let [areas, area_products] = tensor_halves(tensor.as_dmat3());
            Exposure {
                areas,
                air: winds.air_of(piece).unwrap_or(NONE),
                area_products,
                waking_force: 0.0,
            }
        };
        let exposures = PieceId::enumerate(&model.direction.area_tensors).map(exposure);
        (self.compute).write(buffers::piece_exposures, &Vec::from_iter(exposures))?;

        let of_sinks = model.direction.sinks.iter().map(|sink| &sink.pieces);
        let selections = (0..).zip(model.direction.burst_selections.iter().chain(of_sinks));
        let members = selections
            .flat_map(|(number, pieces)| pieces.iter().map(move |piece| [piece.0, number]));
        let mut members = Vec::from_iter(members);
        members.sort_unstable();
        let rows = model.pieces.len() as u32 + 1;
        let start = |piece: u32| rows + members.partition_point(|own| own[0] < piece) as u32;
        let words = (0..rows).map(start).chain(members.iter().map(|own| own[1]));
        (self.compute).write(buffers::piece_selections, &Vec::from_iter(words))
    }

    pub(super) fn expect_cuts(&mut self) {
        let resident = self.resident();
        resident.state.may_be_cut = true;
        resident.forecast.learn_cuts(resident.state.step);
    }

    pub(super) fn record_cuts(&mut self, failures: &Failures) -> Result<()> {
        if failures.is_empty() {
            return Ok(());
        }
        self.expect_cuts();
        let state = &mut self.resident().state;
        state.may_have_filters |= !failures.crushed.is_empty();
        let mut pieces = Vec::from_iter(failures.crushed.iter().map(|piece| piece.0));
        pieces.sort_unstable();
        pieces.dedup();
        let (bonds, compute) = (
            Vec::from_iter(failures.bonds.iter().map(|bond| bond.0)),
            &mut self.compute,
        );
        compute.stage("zones");
        put(compute, (buffers::cut_items, cuts::cut_bonds), &bonds)?;
        put(compute, (buffers::cut_items, cuts::crush_pieces), &pieces)?;
        compute.run(cuts::open_cut_bodies, self.counts.ground_body);
        Ok(())
    }

    pub(super) fn record_forces(&mut self, forces: &Forces) -> Result<()> {
        self.compute.stage("forces");
        self.write_airs(&forces.airs)?;
        self.compute
            .write(buffers::burst_starts, &forces.burst_starts)?;
        self.compute.write(buffers::bursts, &forces.bursts)
    }

    pub(super) fn record_burst_breaks(&mut self) {
        self.expect_cuts();
        let bonds = self.resident().constants().inputs.bonds;
        self.compute.stage("forces");
        self.compute.run(cuts::find_burst_breaks, bonds);
        self.compute.run(cuts::cut_burst_breaks, bonds);
    }

    /// Gives the pieces of clusters the loads of the last `Forces`.
    pub(in crate::sim::gpu) fn find_external_loads(&mut self) {
        let args = [self.resident().has_wind.into(), 0, 0];
        (self.compute).run_with(
            external_loads::find_external_loads,
            self.counts.ground_body,
            args,
        );
    }

    pub(super) fn record_bursts(&mut self) {
        self.outdate_contacts();
        self.compute.stage("forces");
        self.sum_over_pieces([pushes::sum_burst_impulses, pushes::apply_burst_impulses]);
    }

    pub(super) fn update_exposures(&mut self) {
        if self.resident().has_wind {
            self.sum_over_pieces([pushes::sum_exposures, pushes::store_exposures]);
        }
    }

    /// Runs a kernel that adds each piece to its body's sum, and then one that takes the sums.
    fn sum_over_pieces(&mut self, [add, take]: [Kernel; 2]) {
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        compute.clear(buffers::fixed_sums);
        for pass in [0, 1] {
            compute.run_with(add, pieces, [pass, 0, 0]);
        }
        compute.run(take, pieces);
    }

    pub(super) fn record_end_of_filters(&mut self) -> Result<()> {
        if !self.resident().state.may_have_filters || self.is_at_rest() {
            return Ok(());
        }
        self.write_step_inputs()?;
        self.compute.stage("filters");
        self.compute.clear(impact::layout::buffers::body_marks);
        self.compute
            .run(filters::find_overlaps, self.counts.pair_capacity);
        self.compute
            .run(filters::end_filters, self.counts.ground_body);
        Ok(())
    }
}
