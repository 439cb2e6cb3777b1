//! A body's flags and principal inertia, as both back ends hold them.

use glam::{DMat3, DQuat, DVec3};

use crate::sim::{
    Body,
    rigid::CrushStrength,
    rules::{
        ABSENT, BACKGROUND, BREAKABLE, CRUSHABLE, KINEMATIC, MIN_MOMENT_RATIO, REPORTS_IMPACTS,
        STATIC, YIELDING,
    },
};

/// The ground is static, and no background body collides with it.
pub const GROUND_FLAGS: u32 = STATIC | BACKGROUND;

pub fn flags_of(body: &Body) -> u32 {
    let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
    let moves = body.motion.is_moving() || body.has_jumped;
    flag(body.immovable, STATIC)
        | flag(body.immovable && moves, KINEMATIC)
        | flag(body.reports_impacts, REPORTS_IMPACTS)
        | flag(body.is_breakable, BREAKABLE)
        | flag(body.is_yielding, YIELDING)
        | flag(body.crush_strength.is_some(), CRUSHABLE)
        | flag(body.absent, ABSENT)
        | flag(body.is_background, BACKGROUND)
}

pub fn crush_strength_of(body: &Body) -> [f32; 4] {
    let packed = |own: CrushStrength| {
        let under_blow = if own.is_crushed {
            own.residual
        } else {
            own.peak
        };
        [own.peak, under_blow, own.size, 0.0]
    };
    body.crush_strength.map(packed).unwrap_or_default()
}

/// Diagonalises an inertia tensor by the cyclic Jacobi method, which stays accurate when moments
/// are equal, as closed forms do not. The moments come in rising order.
pub fn principal_axes(inertia: DMat3) -> (DQuat, DVec3) {
    let mut axes = DMat3::IDENTITY;
    let mut moments = inertia;
    for iteration in 0..18 {
        let (p, q) = (iteration % 3, (iteration + 1) % 3);
        let (product, difference) = (moments.col(p)[q], moments.col(p)[p] - moments.col(q)[q]);
        if product.abs() > 1e-10 * (moments.col(p)[p] + moments.col(q)[q]) {
            let angle = 0.5 * (2.0 * product / difference).atan();
            let rotation = DMat3::from_axis_angle(DVec3::AXES[(iteration + 2) % 3], angle);
            moments = rotation.transpose() * moments * rotation;
            axes *= rotation;
        }
    }
    let mut order = [0, 1, 2];
    order.sort_by(|&p, &q| moments.col(p)[p].total_cmp(&moments.col(q)[q]));
    let [x, y, _] = order.map(|axis| axes.col(axis));
    let sorted = DVec3::from(order.map(|axis| moments.col(axis)[axis]));
    (
        DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))).normalize(),
        sorted.max(DVec3::splat(f64::from(MIN_MOMENT_RATIO) * sorted.z)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::math::Random;

    #[test]
    fn principal_axes_rebuild_the_inertia() {
        let mut random = Random::new(3);
        let turned = |axes, moments| {
            let axes = DMat3::from_quat(axes);
            axes * DMat3::from_diagonal(moments) * axes.transpose()
        };
        for moments in [
            [1.0, 1.0, 1.0],
            [1.0, 1.0, 2.0],
            [1e-4, 1.0, 1.0],
            [5.0, 10.0, 13.0],
        ] {
            for _ in 0..200 {
                let axes = DQuat::from_axis_angle(random.direction(), 6.0 * random.unit());
                let inertia = turned(axes, DVec3::from(moments));
                let (axes, found) = principal_axes(inertia);
                assert!(turned(axes, found).abs_diff_eq(inertia, 1e-8));
                assert!(found.abs_diff_eq(moments.into(), 1e-8));
            }
        }
    }
}
