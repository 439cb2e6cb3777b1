//! Particles in a compute shader. Every frame of them is cached, so they live on the host.

use super::{
    obstacles::Obstacles,
    records::{Conditions, Flyer, Kind, Wave},
};
use crate::{
    base::error::Result,
    gpu::{Compute, Device, Shader, wgsl},
};

pub const SHADERS: [Shader; 1] = [Shader {
    name: "debris",
    parts: &[wgsl!("shared/math"), wgsl!("debris")],
}];

/// So many fit the smallest binding, and a short submission.
const FLYERS_A_DISPATCH: usize = 1 << 20;

pub struct DeviceFlight(Compute);

impl DeviceFlight {
    pub fn new(device: &Device, obstacles: &Obstacles, kinds: &[Kind]) -> Result<Self> {
        let mut compute = Compute::new(device, &SHADERS)?;
        compute.write("kinds", kinds)?;
        compute.write("planes", &obstacles.planes)?;
        compute.write("convexes", &obstacles.convexes)?;
        Ok(Self(compute))
    }

    pub fn fly(
        &mut self,
        flyers: &mut [Flyer],
        conditions: &Conditions,
        waves: &[Wave],
        obstacles: &Obstacles,
    ) -> Result<()> {
        let compute = &mut self.0;
        compute.stage("debris");
        compute.write("conditions", &[*conditions])?;
        compute.write("waves", waves)?;
        compute.write("passages", &obstacles.passages)?;
        compute.write("branches", &obstacles.nodes)?;
        for some in flyers.chunks_mut(FLYERS_A_DISPATCH) {
            compute.write("flyers", some)?;
            compute.run("debris.fly", some.len() as u32);
            some.copy_from_slice(&compute.read("flyers", some.len())?);
        }
        Ok(())
    }
}
