//! The rigid motion that best fits some points.

use glam::{DMat3, DMat4, DQuat, DVec3, DVec4};

use crate::base::math::outer;

/// Each squaring doubles the steps of the power iteration.
const SQUARINGS: usize = 32;

/// Points at rest, to which poses are fitted.
pub struct RigidFit {
    pub centre: DVec3,
    arms: Vec<DVec3>,
}

fn mean(points: impl ExactSizeIterator<Item = DVec3>) -> DVec3 {
    let count = points.len() as f64;
    points.sum::<DVec3>() / count
}

impl RigidFit {
    pub fn new(rest: impl ExactSizeIterator<Item = DVec3> + Clone) -> Self {
        let centre = mean(rest.clone());
        let arms = rest.map(|at| at - centre).collect();
        Self { centre, arms }
    }

    /// The position of the centre and the rotation, by least squares (Horn 1987).
    pub fn pose(&self, moved: impl ExactSizeIterator<Item = DVec3> + Clone) -> (DVec3, DQuat) {
        let (centre, mut covariance, mut twist) = (mean(moved.clone()), DMat3::ZERO, DVec3::ZERO);
        for (&arm, at) in self.arms.iter().zip(moved) {
            covariance += outer(arm, at - centre);
            twist += arm.cross(at - centre);
        }
        let trace = covariance.diagonal().element_sum();
        let block = covariance + covariance.transpose() - DMat3::IDENTITY * trace;
        let [x, y, z] = [0, 1, 2].map(|axis| block.col(axis).extend(twist[axis]));
        let matrix = DMat4::from_cols(x, y, z, twist.extend(trace));
        (centre, DQuat::from_vec4(greatest_eigenvector(matrix)))
    }

    /// How far the worst point lies from where a pose puts it.
    pub fn error(
        &self,
        (centre, rotation): (DVec3, DQuat),
        moved: impl Iterator<Item = DVec3>,
    ) -> f64 {
        let misses = self
            .arms
            .iter()
            .zip(moved)
            .map(|(&arm, at)| at.distance(centre + rotation * arm));
        misses.fold(0.0, f64::max)
    }
}

/// That of a symmetric matrix. The shift makes every eigenvalue positive.
fn greatest_eigenvector(matrix: DMat4) -> DVec4 {
    let norm = |own: &DMat4| {
        own.to_cols_array()
            .map(f64::abs)
            .iter()
            .sum::<f64>()
            .max(f64::MIN_POSITIVE)
    };
    let mut power = matrix / norm(&matrix) + DMat4::IDENTITY;
    for _ in 0..SQUARINGS {
        power = power * power;
        power /= norm(&power);
    }
    power
        .col(power.diagonal().max_position())
        .normalize_or(DVec4::W)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::math::Random;

    #[test]
    fn a_triangle_gives_its_motion_however_far_it_turns() {
        let mut random = Random::new(1);
        for angle in [0.0, 1e-3, 1.0, 3.0, std::f64::consts::PI] {
            let rest = [DVec3::ZERO, DVec3::X, DVec3::new(0.5, 0.02, 0.0)];
            let turn = DQuat::from_axis_angle(random.direction(), angle);
            let moved = rest.map(|at| turn * at + 7.0).into_iter();
            let fit = RigidFit::new(rest.into_iter());
            let pose = fit.pose(moved.clone());
            assert!(
                fit.error(pose, moved) < 1e-7 && pose.1.angle_between(turn) < 1e-4,
                "{angle}"
            );
        }
    }
}
