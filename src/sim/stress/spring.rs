//! A spring between two rigid nodes, in f32. Motions and loads are about each node's own centre,
//! which keeps the numbers small. `shaders/stress` reads these records as they are.

use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Vec3A, Vec3Swizzles};

use crate::sim::spatial::SpatialVector;

/// Turning that is freer than this share of a node's stiffness is lost in rounding.
const LOOSEST: f32 = 2e-6;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Symmetric {
    diagonal: Vec3A,
    /// yz, zx and xy.
    off_diagonal: Vec3A,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Spring {
    /// From the centre of each node.
    pub arms: [Vec3A; 2],
    pub shifting: Symmetric,
    pub turning: Symmetric,
}

/// How a node gives while its neighbours are held. As one matrix it would be too inexact in f32.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Compliance {
    shifting: Symmetric,
    turning: Symmetric,
    /// The shift that goes with a turn when there is no force.
    drift: Mat3A,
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

    #[inline(always)]
    pub fn times(self, vector: Vec3A) -> Vec3A {
        let off = self.off_diagonal;
        self.diagonal * vector + off.zxy() * vector.yzx() + off.yzx() * vector.zxy()
    }

    pub fn matrix(self) -> Mat3A {
        let ([xx, yy, zz], [yz, zx, xy]) = (self.diagonal.to_array(), self.off_diagonal.to_array());
        Mat3A::from_cols_array(&[xx, xy, zx, xy, yy, yz, zx, yz, zz])
    }

    /// In f64, as the determinant would overflow. What has no stiffness stays still.
    fn inverse(self) -> Self {
        let matrix = self.matrix().as_dmat3();
        match matrix.determinant() > 0.0 {
            true => Self::of(matrix.inverse().as_mat3().into()),
            false => Self::default(),
        }
    }
}

/// Against shifting, summed over the axes.
pub trait Stiffness: Sync {
    fn stiffness(&self) -> f32;
}

impl Stiffness for f32 {
    fn stiffness(&self) -> f32 {
        *self
    }
}

impl Stiffness for Spring {
    fn stiffness(&self) -> f32 {
        self.shifting.trace()
    }
}

impl Spring {
    /// The load on the node at `side`, where the other end has moved by `strain` against it.
    #[inline(always)]
    pub fn pull(&self, side: usize, strain: SpatialVector) -> SpatialVector {
        let load = SpatialVector {
            linear: self.shifting.times(strain.linear),
            angular: self.turning.times(strain.angular),
        };
        load.acting_at(self.arms[side])
    }

    /// Like is taken from like, so that a motion which the two share cancels exactly.
    #[inline(always)]
    pub fn strain(&self, side: usize, own: SpatialVector, other: SpatialVector) -> SpatialVector {
        let swing = other.angular.cross(self.arms[1 - side]) - own.angular.cross(self.arms[side]);
        SpatialVector {
            linear: (other.linear - own.linear) + swing,
            angular: other.angular - own.angular,
        }
    }
}

impl Compliance {
    /// Of a node on these springs, each with the side at which it lies.
    pub fn new<'a>(springs: impl Iterator<Item = (&'a Spring, usize)>) -> Self {
        let (mut shifting, mut coupling, mut turning) =
            (Symmetric::default(), Mat3A::ZERO, Mat3A::ZERO);
        for (spring, side) in springs {
            let [x, y, z] = spring.arms[side].to_array();
            let swing = Mat3A::from_cols_array(&[0.0, -z, y, z, 0.0, -x, -y, x, 0.0]);
            let force = spring.shifting.matrix() * swing;
            shifting += spring.shifting;
            coupling += force;
            turning += spring.turning.matrix() - swing * force;
        }
        let shifting = (shifting + Symmetric::uniform(LOOSEST * shifting.trace())).inverse();
        let drift = -(shifting.matrix() * coupling);
        let floor = Symmetric::uniform(LOOSEST * Symmetric::of(turning).trace());
        Self {
            shifting,
            turning: (Symmetric::of(turning + coupling.transpose() * drift) + floor).inverse(),
            drift,
        }
    }

    #[inline(always)]
    pub fn times(&self, load: SpatialVector) -> SpatialVector {
        let moment = load.angular + self.drift.transpose() * load.linear;
        let angular = self.turning.times(moment);
        SpatialVector {
            linear: self.shifting.times(load.linear) + self.drift * angular,
            angular,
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
