//! Particles in a compute shader. Every frame of them is cached, so they live on the host.

use super::{
    obstacles::Obstacles,
    records::{Conditions, KindParameters, ParticleState, Wave},
};
use crate::{
    base::error::Result,
    gpu::{Compute, Device, Shader, wgsl},
};

pub const SHADERS: [Shader; 1] = [Shader {
    name: "debris",
    parts: &[wgsl!("shared/math"), wgsl!("debris/particles")],
}];

mod buffers {
    use crate::debris::records::{
        BvhNode, Conditions, Convex, KindParameters, ParticleState, PieceSweep, Wave,
    };

    crate::gpu::buffer_handles! {
        conditions: Conditions,
        kinds: KindParameters,
        waves: Wave,
        planes: glam::Vec4,
        convexes: Convex,
        piece_sweeps: PieceSweep,
        bvh_nodes: BvhNode,
        particles: ParticleState,
    }
}

mod kernels {
    crate::gpu::kernel_handles! { debris { integrate } }
}

/// This many particles fit the smallest binding, and a short submission.
const PARTICLES_PER_DISPATCH: usize = 1 << 20;

pub struct DeviceFlight(Compute);

impl DeviceFlight {
    pub fn new(device: &Device, obstacles: &Obstacles, kinds: &[KindParameters]) -> Result<Self> {
        let mut compute = Compute::new(device, &SHADERS)?;
        compute.write(buffers::kinds, kinds)?;
        compute.write(buffers::planes, &obstacles.planes)?;
        compute.write(buffers::convexes, &obstacles.convexes)?;
        Ok(Self(compute))
    }

    pub fn fly(
        &mut self,
        particles: &mut [ParticleState],
        conditions: &Conditions,
        waves: &[Wave],
        obstacles: &Obstacles,
    ) -> Result<()> {
        let compute = &mut self.0;
        compute.stage("debris");
        compute.write(buffers::conditions, &[*conditions])?;
        compute.write(buffers::waves, waves)?;
        compute.write(buffers::piece_sweeps, &obstacles.sweeps)?;
        compute.write(buffers::bvh_nodes, &obstacles.nodes)?;
        for batch in particles.chunks_mut(PARTICLES_PER_DISPATCH) {
            compute.write(buffers::particles, batch)?;
            compute.run(kernels::debris::integrate, batch.len() as u32);
            batch.copy_from_slice(&compute.read(buffers::particles, batch.len())?);
        }
        Ok(())
    }
}

#[test]
fn handles_match_the_shaders() {
    crate::gpu::assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
}
