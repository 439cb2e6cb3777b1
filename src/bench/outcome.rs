//! How an engine left a benchmark's bodies and joints, and the figures that follow from that alone.

use std::{collections::HashSet, path::Path};

use serde::Deserialize;

use super::{
    Metrics,
    joints::BallJoint,
    metrics::{KeyPrefix, OURS},
    quality::Quality,
};
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
    },
    model::Model,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// Each body's final motion.
    pub motions: Vec<Motion>,
    /// Whether each joint has broken.
    #[serde(default)]
    pub broken: Vec<bool>,
}

impl Outcome {
    pub fn measure(
        &self,
        model: &Model,
        joints: &[BallJoint],
        prefix: KeyPrefix,
        metrics: &mut Metrics,
    ) -> Result<()> {
        let states = joints.iter().zip(&self.broken);
        let intact =
            Vec::from_iter(states.filter_map(|(joint, broken)| (!broken).then_some(joint)));
        let jointed: HashSet<[u32; 2]> = (intact.iter())
            .filter_map(|joint| Some([joint.base?.0, joint.body.0]))
            .collect();
        let quality = Quality::of_pairs(model, &self.motions, |a, b| {
            a < b && !jointed.contains(&[a.0, b.0])
        })?;
        metrics.set_quality(prefix, &quality);
        if !joints.is_empty() {
            let separation = |joint: &&BallJoint| joint.separation(model, &self.motions);
            let mean = intact.iter().map(separation).sum::<f64>() / intact.len() as f64;
            metrics.set_prefixed(prefix, "joints", joints.len());
            metrics.set_prefixed(prefix, "broken_joints", joints.len() - intact.len());
            metrics.set_prefixed(prefix, "mean_joint_separation", mean);
        }
        Ok(())
    }
}

/// Measures the outcome that another engine has written as JSON.
pub fn measure_outcome(model: &Model, joints: &[BallJoint], path: &Path) -> Result<Metrics> {
    let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
    let outcome: Outcome =
        serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(path, cause))?;
    for (key, found, needed) in [
        ("motions", outcome.motions.len(), model.pieces.len()),
        ("broken", outcome.broken.len(), joints.len()),
    ] {
        if found != needed {
            let fault = format!(
                "`{key}` has length {found}, not {needed}; give the benchmark and --bodies that the engine ran"
            );
            return Err(Error::in_file(path, fault));
        }
    }
    let mut metrics = Metrics(serde_json::Map::new());
    outcome.measure(model, joints, OURS, &mut metrics)?;
    Ok(metrics)
}
