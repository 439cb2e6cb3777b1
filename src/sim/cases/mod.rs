//! Physics cases with right answers. They are both the tests and `spalt doctor`.

mod chains;
mod concave;
mod flight;
mod jointed;
mod loaded;
#[cfg(test)]
mod random;
mod repeating;
mod resident;
mod resting;
mod scene;
mod spinning;
mod strength;
#[cfg(test)]
mod strikes;
mod terrain;

use std::{fmt, ops::RangeInclusive};

use super::Processor;
use crate::base::error::Result;
#[cfg(test)]
pub use scene::CaseScene;

pub struct Case {
    pub name: &'static str,
    pub run: fn(&Processor) -> Result<Vec<Check>>,
}

/// One measurement beside its right answer.
pub struct Check {
    pub what: String,
    pub measured: f64,
    pub right: RangeInclusive<f64>,
}

/// Lists the cases, and makes each a test on each back end.
macro_rules! cases {
    ($($module:ident::{$($name:ident),* $(,)?}),* $(,)?) => {
        pub const ALL: &[Case] = &[$($(Case { name: stringify!($name), run: $module::$name }),*),*];

        #[cfg(test)]
        mod cpu {
            use super::*;
            $($(#[test]
            fn $name() {
                assert_passes($module::$name(&Processor::Cpu));
            })*)*
        }

        #[cfg(test)]
        mod gpu {
            use super::*;
            $($(#[test]
            fn $name() {
                if let Some(device) = crate::gpu::test_device() {
                    assert_passes($module::$name(&Processor::Gpu(device)));
                }
            })*)*
        }
    };
}

cases! {
    flight::{
        free_fall, sliding_block, block_on_slope, rolling_sphere, bounce, tumbling_box,
        fast_shards, overlap_at_start, wide_scene,
    },
    spinning::{free_spins, thin_rods, rolling_friction, damping},
    resting::{
        stack, pyramid, scaled_stacks, thin_shard, sleeping_pile, slab_on_cubes,
        falling_slabs_on_cubes, block_on_rubble,
    },
    concave::{loose_concave_object, cube_in_notch},
    strength::{heavy_ball_and_wall, small_ball_and_wall, plug_in_wall, dropped_cube, momentum},
    loaded::{
        cantilever_of_blocks, voronoi_cantilever, toppled_chimney, hinged_chimney, weight_on_beam,
        spinning_rod, crushed_column, unanchored_tower, reinforced_beam,
    },
    jointed::{
        breaking_joint, keyed_joint, pendulum, hinge, slider, cone_twist, weld, spring, rope,
        jointed_cluster, keyed_ram,
    },
    chains::{heavy_chain, hanging_chain, long_swing},
    terrain::{sliding_over_triangles, rubble_in_valley},
    repeating::{thread_count, save_and_restore},
    resident::{stages_of_large_models},
}

impl Check {
    fn between(what: impl Into<String>, measured: f64, right: RangeInclusive<f64>) -> Self {
        Self {
            what: what.into(),
            measured,
            right,
        }
    }

    fn near(what: impl Into<String>, measured: f64, right: f64, percent: f64) -> Self {
        let spread = right.abs() * percent / 100.0;
        Self::between(what, measured, right - spread..=right + spread)
    }

    fn at_most(what: impl Into<String>, measured: f64, most: f64) -> Self {
        Self::between(what, measured, f64::NEG_INFINITY..=most)
    }

    fn at_least(what: impl Into<String>, measured: f64, least: f64) -> Self {
        Self::between(what, measured, least..=f64::INFINITY)
    }

    fn count(what: impl Into<String>, measured: usize, right: usize) -> Self {
        Self::between(what, measured as f64, right as f64..=right as f64)
    }

    pub fn passed(&self) -> bool {
        self.right.contains(&self.measured)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let short = |number: f64| crate::base::math::significant(number, 4);
        let (least, most) = (short(*self.right.start()), short(*self.right.end()));
        write!(out, "{}: {}, should be ", self.what, short(self.measured))?;
        match (least.is_finite(), most.is_finite()) {
            (false, _) => write!(out, "at most {most}"),
            (_, false) => write!(out, "at least {least}"),
            _ if least == most => write!(out, "{least}"),
            _ => write!(out, "{least} to {most}"),
        }
    }
}

#[cfg(test)]
fn assert_passes(checks: Result<Vec<Check>>) {
    let checks = checks.unwrap();
    for check in &checks {
        println!("{} {check}", if check.passed() { "ok" } else { "FAILED" });
    }
    assert!(!checks.is_empty() && checks.iter().all(Check::passed));
}
