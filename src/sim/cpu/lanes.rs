//! SIMD over eight items at once, with the instruction set chosen at run time.
//!
//! Code that is generic over `Simd` only gets those instructions where it is inlined into a
//! function marked `#[simd]`, or into `vectorised!`. So the small functions are `#[inline(always)]`,
//! and loops take the place of closures.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use fearless_simd::{Level, f32x8, mask32x8, prelude::*};
use glam::{Quat, Vec3A, Vec4};

pub const LANES: usize = 8;

pub type Wide<S> = f32x8<S>;
pub type Mask<S> = mask32x8<S>;

/// Evaluates an expression with the best instruction set. On x86 only AVX2 and the baseline are
/// compiled: more levels would add build time, and ways for two machines to differ.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {{
        use fearless_simd::{Level, Simd};
        #[cfg(target_arch = "x86_64")]
        let result = match (Level::new().as_avx2(), Level::baseline().as_sse2()) {
            (Some($simd), _) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            (None, Some($simd)) => $body,
            (None, None) => unreachable!("every x86-64 processor has SSE2"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(Level::new(), $simd => $body);
        result
    }};
}
pub(in crate::sim) use vectorised;

/// The name of the instruction set that `vectorised!` uses.
pub fn instruction_set() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    return Level::new().as_avx2().map_or("SSE2", |_| "AVX2");
    #[cfg(not(target_arch = "x86_64"))]
    return match cfg!(target_arch = "aarch64") && !Level::new().is_fallback() {
        true => "NEON",
        false => "portable",
    };
}

/// Eight numbers in memory: one for each lane, or a row of one item's fields.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Lanes(pub [f32; LANES]);

#[derive(Clone, Copy, Debug, Default)]
pub struct Lanes3(pub [Lanes; 3]);

#[derive(Clone, Copy, Debug, Default)]
pub struct LanesQuat(pub [Lanes; 4]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Wide<S> {
        Wide::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Wide<S>) {
        value.store_array(&mut self.0);
    }

    /// A row of two vectors, such as a linear and an angular velocity.
    #[inline(always)]
    pub fn of_vectors(first: Vec3A, second: Vec3A) -> Self {
        Self::of_halves(first.extend(0.0), second.extend(0.0))
    }

    #[inline(always)]
    pub fn of_halves(first: Vec4, second: Vec4) -> Self {
        Self(bytemuck::cast([first, second]))
    }

    #[inline(always)]
    pub fn halves(&self) -> [Vec4; 2] {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    pub fn vectors(&self) -> [Vec3A; 2] {
        let [first, second] = self.halves();
        [Vec3A::from_vec4(first), Vec3A::from_vec4(second)]
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        for lane in 0..LANES {
            self.0[lane] += other.0[lane];
        }
    }
}

impl Lanes3 {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Wide3<S> {
        let [x, y, z] = &self.0;
        Wide3::new(x.load(simd), y.load(simd), z.load(simd))
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Wide3<S>) {
        self.0[0].store(value.x);
        self.0[1].store(value.y);
        self.0[2].store(value.z);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3A {
        let [x, y, z] = &self.0;
        Vec3A::new(x.0[lane], y.0[lane], z.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: impl Into<Vec3A>) {
        let value: Vec3A = value.into();
        for axis in 0..3 {
            self.0[axis].0[lane] = value[axis];
        }
    }
}

impl LanesQuat {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> WideQuat<S> {
        let [x, y, z, w] = &self.0;
        WideQuat {
            xyz: Wide3::new(x.load(simd), y.load(simd), z.load(simd)),
            w: w.load(simd),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Quat) {
        for (axis, part) in value.to_array().into_iter().enumerate() {
            self.0[axis].0[lane] = part;
        }
    }
}

/// A vector in each lane.
#[derive(Clone, Copy)]
pub struct Wide3<S: Simd> {
    pub x: Wide<S>,
    pub y: Wide<S>,
    pub z: Wide<S>,
}

impl<S: Simd> Wide3<S> {
    #[inline(always)]
    pub fn new(x: Wide<S>, y: Wide<S>, z: Wide<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: Vec3A) -> Self {
        Self::new(
            Wide::splat(simd, value.x),
            Wide::splat(simd, value.y),
            Wide::splat(simd, value.z),
        )
    }

    #[inline(always)]
    pub fn axis(self, axis: usize) -> Wide<S> {
        [self.x, self.y, self.z][axis]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        self.dot_add(other, None)
    }

    /// The dot product, added to `sum` by fused multiplications.
    #[inline(always)]
    pub fn dot_add(self, other: Self, sum: Option<Wide<S>>) -> Wide<S> {
        let first = match sum {
            Some(sum) => self.x.mul_add(other.x, sum),
            None => self.x * other.x,
        };
        self.z.mul_add(other.z, self.y.mul_add(other.y, first))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y.mul_sub(other.z, self.z * other.y),
            self.z.mul_sub(other.x, self.x * other.z),
            self.x.mul_sub(other.y, self.y * other.x),
        )
    }

    /// The product with a symmetric matrix, given as its xx, yy and zz, and then its yz, zx and xy.
    #[inline(always)]
    pub fn symmetric_times([on, off]: &[Lanes3; 2], vector: Self) -> Self {
        let (on, off) = (on.load(vector.x.simd), off.load(vector.x.simd));
        Self::new(
            vector.dot(Self::new(on.x, off.z, off.y)),
            vector.dot(Self::new(off.z, on.y, off.x)),
            vector.dot(Self::new(off.y, off.x, on.z)),
        )
    }

    /// `self * factor + sum`
    #[inline(always)]
    pub fn mul_add(self, factor: Wide<S>, sum: Self) -> Self {
        Self::new(
            self.x.mul_add(factor, sum.x),
            self.y.mul_add(factor, sum.y),
            self.z.mul_add(factor, sum.z),
        )
    }

    #[inline(always)]
    pub fn length(self) -> Wide<S> {
        self.dot(self).sqrt()
    }

    /// The part that is at right angles to a unit vector.
    #[inline(always)]
    pub fn reject_from(self, unit: Self) -> Self {
        unit.mul_add(-self.dot(unit), self)
    }

    #[inline(always)]
    pub fn direction_or(self, fallback: Self) -> Self {
        let size = self.dot(self);
        let direction = self * size.max(1e-36).sqrt().recip();
        Self::select(size.simd_gt(1e-36), direction, fallback)
    }

    #[inline(always)]
    pub fn select(mask: Mask<S>, if_set: Self, if_clear: Self) -> Self {
        Self::new(
            mask.select(if_set.x, if_clear.x),
            mask.select(if_set.y, if_clear.y),
            mask.select(if_set.z, if_clear.z),
        )
    }
}

macro_rules! by_axis {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident;)+) => {$(
        impl<S: Simd> $trait for Wide3<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(self.x.$method(other.x), self.y.$method(other.y), self.z.$method(other.z))
            }
        }

        impl<S: Simd> $assign_trait for Wide3<S> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )+};
}

by_axis! {
    Add add AddAssign add_assign;
    Sub sub SubAssign sub_assign;
}

impl<S: Simd, Factor: SimdInto<Wide<S>, S>> Mul<Factor> for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Factor) -> Self {
        let factor: Wide<S> = factor.simd_into(self.x.simd);
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

impl<S: Simd> Neg for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

/// A unit quaternion in each lane.
#[derive(Clone, Copy)]
pub struct WideQuat<S: Simd> {
    pub xyz: Wide3<S>,
    pub w: Wide<S>,
}

impl<S: Simd> WideQuat<S> {
    #[inline(always)]
    pub fn rotate(self, vector: Wide3<S>) -> Wide3<S> {
        let half = self.xyz.cross(vector);
        let twice = half + half;
        twice.mul_add(self.w, vector) + self.xyz.cross(twice)
    }

    #[inline(always)]
    pub fn inverse(self) -> Self {
        Self {
            xyz: -self.xyz,
            w: self.w,
        }
    }

    /// The rotation `first`, followed by this one.
    #[inline(always)]
    pub fn after(self, first: Self) -> Self {
        let crossed = self.xyz.cross(first.xyz);
        Self {
            xyz: (first.xyz).mul_add(self.w, self.xyz.mul_add(first.w, crossed)),
            w: self.w.mul_sub(first.w, self.xyz.dot(first.xyz)),
        }
    }

    #[inline(always)]
    pub fn scaled(self, factor: Wide<S>) -> Self {
        Self {
            xyz: self.xyz * factor,
            w: self.w * factor,
        }
    }

    #[inline(always)]
    pub fn normalize(self) -> Self {
        let size = self.xyz.dot_add(self.xyz, Some(self.w * self.w));
        self.scaled(size.sqrt().recip())
    }

    #[inline(always)]
    pub fn select(mask: Mask<S>, if_set: Self, if_clear: Self) -> Self {
        Self {
            xyz: Wide3::select(mask, if_set.xyz, if_clear.xyz),
            w: mask.select(if_set.w, if_clear.w),
        }
    }
}

/// Eight rows, turned so that each field has a lane for each row.
#[derive(Clone, Copy)]
pub struct Columns<S: Simd>(pub [Wide<S>; LANES]);

impl<S: Simd> Columns<S> {
    /// Transposes the rows at `indices`.
    #[inline(always)]
    pub fn gather(simd: S, rows: &[Lanes], indices: &[u32; LANES]) -> Self {
        let mut loaded = [Wide::splat(simd, 0.0); LANES];
        for lane in 0..LANES {
            loaded[lane] = rows[indices[lane] as usize].load(simd);
        }
        Self::of_rows(loaded)
    }

    #[inline(always)]
    pub fn load(simd: S, rows: &[Lanes; LANES]) -> Self {
        Self::gather(simd, rows, &[0, 1, 2, 3, 4, 5, 6, 7])
    }

    #[inline(always)]
    pub fn store(self, rows: &mut [Lanes; LANES]) {
        let turned = self.rows();
        for lane in 0..LANES {
            rows[lane].store(turned[lane]);
        }
    }

    #[inline(always)]
    pub fn of_rows(rows: [Wide<S>; LANES]) -> Self {
        Self(transpose(rows))
    }

    #[inline(always)]
    pub fn rows(self) -> [Wide<S>; LANES] {
        transpose(self.0)
    }

    /// The columns of rows that `Lanes::of_vectors` would make.
    #[inline(always)]
    pub fn of_vectors(a: Wide3<S>, b: Wide3<S>) -> Self {
        let zero = Wide::splat(a.x.simd, 0.0);
        Self([a.x, a.y, a.z, zero, b.x, b.y, b.z, zero])
    }

    #[inline(always)]
    pub fn vectors(self) -> [Wide3<S>; 2] {
        let [a, b] = self.quats();
        [a.xyz, b.xyz]
    }

    #[inline(always)]
    pub fn of_quats(a: WideQuat<S>, b: WideQuat<S>) -> Self {
        let (u, v) = (a.xyz, b.xyz);
        Self([u.x, u.y, u.z, a.w, v.x, v.y, v.z, b.w])
    }

    #[inline(always)]
    pub fn quats(self) -> [WideQuat<S>; 2] {
        let c = self.0;
        let (u, v) = (Wide3::new(c[0], c[1], c[2]), Wide3::new(c[4], c[5], c[6]));
        [WideQuat { xyz: u, w: c[3] }, WideQuat { xyz: v, w: c[7] }]
    }
}

/// Transposes an 8 × 8 matrix as four blocks of 4 × 4.
#[inline(always)]
fn transpose<S: Simd>(rows: [Wide<S>; LANES]) -> [Wide<S>; LANES] {
    let mut turned = rows;
    for lane in 0..4 {
        let (upper, lower) = (rows[lane].split(), rows[lane + 4].split());
        turned[lane] = upper.0.combine(lower.0);
        turned[lane + 4] = upper.1.combine(lower.1);
    }
    for first in [0, 4] {
        let [even_low, even_high] = zip_within_halves(turned[first], turned[first + 2]);
        let [odd_low, odd_high] = zip_within_halves(turned[first + 1], turned[first + 3]);
        [turned[first], turned[first + 1]] = zip_within_halves(even_low, odd_low);
        [turned[first + 2], turned[first + 3]] = zip_within_halves(even_high, odd_high);
    }
    turned
}

/// Interleaves each half of `a` with the same half of `b`.
#[inline(always)]
fn zip_within_halves<S: Simd>(a: Wide<S>, b: Wide<S>) -> [Wide<S>; 2] {
    // AVX2 has an instruction for this, which the portable form does not compile to.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256, _mm256_unpackhi_ps, _mm256_unpacklo_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn unpack(avx2: Avx2, a: __m256, b: __m256) -> [__m256; 2] {
                [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)]
            }
        );
        let (first, second) = (bytemuck::cast(a.to_array()), bytemuck::cast(b.to_array()));
        let [low, high]: [[f32; LANES]; 2] = bytemuck::cast(unpack(avx2, first, second));
        return [low.simd_into(a.simd), high.simd_into(a.simd)];
    }
    let (a, b) = (a.split(), b.split());
    [
        a.0.zip_low(b.0).combine(a.1.zip_low(b.1)),
        a.0.zip_high(b.0).combine(a.1.zip_high(b.1)),
    ]
}

/// The angle of the point (`x`, `y`), for `x` > 0 (Abramowitz and Stegun, 4.4.49).
#[inline(always)]
pub fn atan2<S: Simd>(y: Wide<S>, x: Wide<S>) -> Wide<S> {
    #[rustfmt::skip]
    const SERIES: [f32; 8] = [
        -0.016_165_737, 0.042_909_615, -0.075_289_64, 0.106_562_64,
        -0.142_089, 0.199_935_51, -0.333_331_46, 1.0,
    ];
    let ratio = y.abs().min(x) / y.abs().max(x);
    let mut sum = Wide::splat(y.simd, 0.002_866_225_8);
    for coefficient in SERIES {
        sum = sum.mul_add(ratio * ratio, coefficient);
    }
    let shallow = sum * ratio;
    let steep = -shallow + std::f32::consts::FRAC_PI_2;
    y.abs().simd_gt(x).select(steep, shallow).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(always)]
    fn check<S: Simd>(simd: S) {
        let row = |row: usize| Lanes(std::array::from_fn(|field| (10 * row + field) as f32));
        let (rows, indices) = (Vec::from_iter((0..10).map(row)), [9, 0, 3, 3, 7, 1, 2, 5]);
        let columns = Columns::gather(simd, &rows, &indices);
        for (field, column) in (0..).zip(columns.0) {
            assert_eq!(
                column.to_array(),
                indices.map(|at| (10 * at + field) as f32)
            );
        }
        for step in -157..=157 {
            let (y, x) = (step as f32 / 100.0).sin_cos();
            let angle = atan2(Wide::splat(simd, y), Wide::splat(simd, x))[0];
            assert!((angle - y.atan2(x)).abs() < 4e-7, "{angle}");
        }
    }

    #[test]
    fn transposes_and_angles_are_right_in_every_instruction_set() {
        vectorised!(simd => check(simd));
        #[cfg(target_arch = "x86_64")]
        check(Level::baseline().as_sse2().unwrap());
    }
}
