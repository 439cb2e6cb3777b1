//! The map from an element's own coordinates to those of the shot that it is placed in.

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::{
    base::math::Motion,
    mesh::{Bounds, Surface},
};

/// A bilinear map: `transform · p + twist · (p.x - centre.x) · (p.z - centre.y)`. The last term
/// fits a rectangle to any four corners, and leaves its sides straight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    pub transform: DAffine3,
    pub twist: DVec3,
    pub centre: DVec2,
}

impl Warp {
    pub fn rigid(transform: DAffine3) -> Self {
        Self {
            transform,
            twist: DVec3::ZERO,
            centre: DVec2::ZERO,
        }
    }

    /// Takes the top of a box to four corners, which are listed by X and then by Z.
    pub fn onto(bounds: &Bounds, [[a, b], [c, d]]: [[DVec3; 2]; 2]) -> Self {
        let (size, top) = (bounds.size(), bounds.centre().with_y(bounds.max.y));
        let axes = DMat3::from_cols(
            (c + d - a - b) / (2.0 * size.x),
            DVec3::Y,
            (b + d - a - c) / (2.0 * size.z),
        );
        Self {
            transform: DAffine3::from_mat3_translation(axes, (a + b + c + d) / 4.0 - axes * top),
            twist: (a + d - b - c) / (size.x * size.z),
            centre: top.xz(),
        }
    }

    pub fn point(&self, at: DVec3) -> DVec3 {
        self.transform.transform_point3(at) + self.twist * (at.xz() - self.centre).element_product()
    }

    /// The rotation or reflection that is nearest to the map.
    pub fn axes(&self) -> DMat3 {
        let matrix = self.transform.matrix3;
        let y = matrix.y_axis.normalize();
        let x = matrix.x_axis.reject_from_normalized(y).normalize();
        DMat3::from_cols(x, y, x.cross(y) * matrix.determinant().signum())
    }

    pub fn is_rigid(&self) -> bool {
        self.twist.length() < 1e-12 && self.axes().abs_diff_eq(self.transform.matrix3, 1e-12)
    }

    /// Maps a motion. `pace` is a factor on velocities.
    pub fn motion(&self, motion: &Motion, axes: &DMat3, pace: f64) -> Motion {
        // An axis of rotation is mirrored, and its sense too.
        let about = |axis: DVec3| *axes * axis * axes.determinant().signum();
        let (offset, velocity) = (motion.position.xz() - self.centre, motion.velocity);
        Motion {
            position: self.point(motion.position),
            rotation: DQuat::from_vec4(about(motion.rotation.xyz()).extend(motion.rotation.w)),
            velocity: (self.transform.matrix3 * velocity + self.twist * offset.dot(velocity.zx()))
                * pace,
            angular_velocity: about(motion.angular_velocity) * pace,
        }
    }

    /// Maps the surface of a piece whose centre lies at `centre`.
    pub fn surface(&self, surface: &Surface, centre: DVec3) -> Surface {
        let (axes, origin, mut surface) =
            (self.axes().as_mat3(), self.point(centre), surface.clone());
        surface
            .positions
            .iter_mut()
            .for_each(|at| *at = (self.point(centre + at.as_dvec3()) - origin).as_vec3());
        surface
            .normals
            .iter_mut()
            .for_each(|normal| *normal = axes * *normal);
        if axes.determinant() < 0.0 {
            surface
                .triangles
                .iter_mut()
                .for_each(|triangle| triangle.vertices.swap(1, 2));
        }
        surface
    }
}
