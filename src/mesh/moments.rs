//! Integrals over volumes and faces, summed triangle by triangle.

use glam::{DMat3, DVec3};

use crate::base::math::{MassProperties, outer};

/// The measure of a region and its first and second moments about `origin`.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    origin: DVec3,
    pub measure: f64,
    first: DVec3,
    second: DMat3,
}

impl Moments {
    /// An origin near the region keeps rounding small.
    pub fn about(origin: DVec3) -> Self {
        Self {
            origin,
            measure: 0.0,
            first: DVec3::ZERO,
            second: DMat3::ZERO,
        }
    }

    /// Adds the signed tetrahedron between the origin and a triangle of the boundary.
    #[inline]
    pub fn add_tetrahedron(&mut self, [a, b, c]: [DVec3; 3]) {
        let [a, b, c] = [a - self.origin, b - self.origin, c - self.origin];
        self.add_simplex([a, b, c], a.dot(b.cross(c)) * (1.0 / 6.0), 4.0);
    }

    /// Adds a triangle's area, signed as seen against `normal`.
    #[inline]
    pub fn add_triangle(&mut self, [a, b, c]: [DVec3; 3], normal: DVec3) {
        let [a, b, c] = [a - self.origin, b - self.origin, c - self.origin];
        self.add_simplex([a, b, c], 0.5 * normal.dot((b - a).cross(c - a)), 3.0);
    }

    #[inline(always)]
    fn add_simplex(&mut self, [a, b, c]: [DVec3; 3], measure: f64, corners: f64) {
        let sum = a + b + c;
        let squares = outer(a, a) + outer(b, b) + outer(c, c) + outer(sum, sum);
        self.measure += measure;
        self.first += sum * (measure * corners.recip());
        self.second += squares * (measure * (corners * (corners + 1.0)).recip());
    }

    pub fn centre(&self) -> DVec3 {
        self.origin + self.first / self.measure
    }

    /// The integral of `r rᵀ`, with `r` measured from the centre.
    pub fn second_moment(&self) -> DMat3 {
        self.second - outer(self.first, self.first / self.measure)
    }

    pub fn mass_properties(&self, density: f64) -> MassProperties {
        let spread = self.second_moment() * density;
        let trace = spread.x_axis.x + spread.y_axis.y + spread.z_axis.z;
        MassProperties {
            mass: self.measure * density,
            centre: self.centre(),
            inertia: DMat3::IDENTITY * trace - spread,
        }
    }
}
