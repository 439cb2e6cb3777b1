//! A spring between two rigid nodes, in f32. Twists and wrenches are about each node's own centre,
//! which keeps the numbers small.

use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Vec3A, Vec3Swizzles};

/// This share of a node's stiffness is added to its diagonal, as any freer motion is lost in
/// rounding.
const REGULARISATION: f32 = 2e-6;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Symmetric {
    pub diagonal: Vec3A,
    /// The entries yz, zx and xy.
    pub off_diagonal: Vec3A,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Spring {
    /// The spring's offset from the centre of each node.
    pub arms: [Vec3A; 2],
    pub translational: Symmetric,
    pub rotational: Symmetric,
}

/// The inverse of a node's diagonal block: how it gives while its neighbours are held. It is kept
/// factorised by the Schur complement, since one matrix would be too inexact in f32.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Compliance {
    pub translational: Symmetric,
    pub rotational: Symmetric,
    /// The translation that goes with a rotation when there is no force.
    pub coupling: Mat3A,
}

impl Symmetric {
    pub fn uniform(value: f32) -> Self {
        Self {
            diagonal: Vec3A::splat(value),
            off_diagonal: Vec3A::ZERO,
        }
    }

    /// A vector's outer product with itself.
    pub fn square(vector: Vec3A) -> Self {
        Self {
            diagonal: vector * vector,
            off_diagonal: vector.yzx() * vector.zxy(),
        }
    }

    /// The symmetric part.
    pub fn of(
        Mat3A {
            x_axis: x,
            y_axis: y,
            z_axis: z,
        }: Mat3A,
    ) -> Self {
        Self {
            diagonal: Vec3A::new(x.x, y.y, z.z),
            off_diagonal: 0.5 * Vec3A::new(y.z + z.y, z.x + x.z, x.y + y.x),
        }
    }

    pub fn trace(self) -> f32 {
        self.diagonal.element_sum()
    }

    pub fn matrix(self) -> Mat3A {
        let ([xx, yy, zz], [yz, zx, xy]) = (self.diagonal.to_array(), self.off_diagonal.to_array());
        Mat3A::from_cols_array(&[xx, xy, zx, xy, yy, yz, zx, yz, zz])
    }

    /// Inverts in f64, as the determinant would overflow. What has no stiffness stays still.
    fn inverse(self) -> Self {
        let matrix = self.matrix().as_dmat3();
        match matrix.determinant() > 0.0 {
            true => Self::of(matrix.inverse().as_mat3().into()),
            false => Self::default(),
        }
    }
}

impl Spring {
    /// Translational stiffness, summed over the axes.
    pub fn stiffness(&self) -> f32 {
        self.translational.trace()
    }
}

impl Compliance {
    /// The compliance of a node on these springs, each given with the side at which the node lies.
    pub fn new<'a>(springs: impl Iterator<Item = (&'a Spring, usize)>) -> Self {
        let (mut translational, mut coupling, mut rotational) =
            (Symmetric::default(), Mat3A::ZERO, Mat3A::ZERO);
        for (spring, side) in springs {
            let [x, y, z] = spring.arms[side].to_array();
            let swing = Mat3A::from_cols_array(&[0.0, -z, y, z, 0.0, -x, -y, x, 0.0]);
            let force = spring.translational.matrix() * swing;
            translational += spring.translational;
            coupling += force;
            rotational += spring.rotational.matrix() - swing * force;
        }
        let translational =
            (translational + Symmetric::uniform(REGULARISATION * translational.trace())).inverse();
        let drift = -(translational.matrix() * coupling);
        let floor = Symmetric::uniform(REGULARISATION * Symmetric::of(rotational).trace());
        Self {
            translational,
            rotational: (Symmetric::of(rotational + coupling.transpose() * drift) + floor)
                .inverse(),
            coupling: drift,
        }
    }
}

impl Add for Symmetric {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            diagonal: self.diagonal + other.diagonal,
            off_diagonal: self.off_diagonal + other.off_diagonal,
        }
    }
}

impl Sub for Symmetric {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            diagonal: self.diagonal - other.diagonal,
            off_diagonal: self.off_diagonal - other.off_diagonal,
        }
    }
}

impl Mul<f32> for Symmetric {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        Self {
            diagonal: self.diagonal * factor,
            off_diagonal: self.off_diagonal * factor,
        }
    }
}

impl AddAssign for Symmetric {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
