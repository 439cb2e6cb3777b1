//! Wind and shaking (`ambient.wgsl`). The host sends only the winds' Fourier modes.

use std::f64::consts::TAU;

use bytemuck::Zeroable;

use super::plan::Plan;
use crate::{
    base::error::Result,
    model::{BodyId, Wave},
    sim::{
        gpu::{GpuSolver, buffers, kernels, layout},
        momentum::tensor_halves,
        solve::ambient::{Air, Ambient, Exposure},
    },
};

impl GpuSolver {
    pub(in crate::sim::gpu) fn write_exposures(
        &mut self,
        exposures: &[(BodyId, Option<Exposure>)],
    ) -> Result<()> {
        let record = |exposure: Exposure| {
            let [areas, area_products] = tensor_halves(exposure.area_tensor);
            layout::Exposure {
                areas,
                air: exposure.air,
                area_products,
                waking_force: exposure.waking_force as f32,
            }
        };
        let (ids, records): (Vec<_>, Vec<_>) = (exposures.iter())
            .map(|(id, exposure)| (id.0, exposure.map_or(Zeroable::zeroed(), record)))
            .unzip();
        self.compute.stage("edits");
        self.compute.scatter(buffers::exposures, &ids, &records)
    }

    pub(in crate::sim::gpu) fn write_ambient(&mut self, ambient: &Ambient) -> Result<()> {
        if ambient.is_calm() {
            return Ok(());
        }
        self.write_targets(&ambient.targets)?;
        self.write_airs(&ambient.airs)
    }

    pub(in crate::sim::gpu) fn write_airs(&mut self, winds: &[Air]) -> Result<()> {
        let record = |wave: &Wave| layout::Wave {
            turns_per_metre: (wave.wave_vector / TAU).as_vec3(),
            phase: ((wave.phase + wave.wave_vector.dot(self.settings.origin)) / TAU).fract() as f32,
            amplitude: wave.amplitude.as_vec3(),
            ..Zeroable::zeroed()
        };
        let (mut airs, mut waves) = (Vec::new(), Vec::new());
        for air in winds {
            airs.push(layout::Air {
                first_wave: waves.len() as u32,
                wave_count: air.field.0.len() as u32,
                drag_coefficient: air.drag_coefficient as f32,
            });
            waves.extend(air.field.0.iter().map(record));
        }
        self.compute.write(buffers::airs, &airs)?;
        self.compute.write(buffers::waves, &waves)
    }

    /// Comes after `begin_step`, which wakes bodies.
    pub(super) fn find_external_forces(&mut self, ambient: &Ambient, plan: &Plan) {
        let bodies = plan.bodies;
        let args = ambient.acceleration.as_vec3().to_array().map(f32::to_bits);
        (self.compute).run_with(kernels::ambient::find_ambient_forces, bodies, args);
        if !ambient.targets.is_empty() {
            self.add_guide_forces(plan);
        }
    }

    /// Ends a step, whether or not anything has moved in it.
    pub(in crate::sim::gpu) fn wake_in(&mut self, ambient: &Ambient) {
        if ambient.can_wake() {
            self.outdate_contacts();
            self.mirror = None;
            self.compute.stage("finish");
            if !ambient.targets.is_empty() {
                self.wake_guided();
            }
            let (bodies, args) = (self.body_slots(), [ambient.wakes_all.into(), 0, 0]);
            (self.compute).run_with(kernels::ambient::wake_in_ambient, bodies, args);
        }
    }
}
