//! What a pattern needs to know of a solid's proportions.

use glam::{DMat3, DVec3};

use crate::mesh::{Moments, Solid};

/// A plate's thickness, or a compact solid's width.
pub fn thickness(solid: &Solid) -> f64 {
    let (volume, area) = (solid.volume(), solid.mesh().area());
    let roundness = (36.0 * std::f64::consts::PI * volume * volume).cbrt() / area;
    (2.0 + 6.0 * roundness * roundness) * volume / area
}

/// A function from the width of a piece to how many the solid gives.
pub fn pieces_of_size(solid: &Solid) -> impl Fn(f64) -> f64 + use<> {
    let (volume, thickness, length) = (
        solid.volume(),
        thickness(solid),
        solid.bounds().size().max_element(),
    );
    move |width| {
        (volume / (width * width * width.min(thickness)))
            .max(length / width)
            .max(1.0)
    }
}

fn spread(solid: &Solid) -> DMat3 {
    let mut moments = Moments::about(solid.bounds().centre());
    solid
        .mesh()
        .all_corners()
        .for_each(|corners| moments.add_tetrahedron(corners));
    let spread = moments.second_moment();
    spread / spread.diagonal().max_element()
}

pub fn longest_axis(solid: &Solid) -> DVec3 {
    main_axis(spread(solid))
}

pub fn thinnest_axis(solid: &Solid) -> DVec3 {
    main_axis((spread(solid) + DMat3::IDENTITY * 1e-9).inverse())
}

/// The dominant eigenvector, by power iteration. Among equals, Y comes first.
fn main_axis(matrix: DMat3) -> DVec3 {
    let settle = |start: DVec3| (0..100).fold(start, |axis, _| (matrix * axis).normalize_or(axis));
    let axes = [DVec3::Y, DVec3::X, DVec3::Z].map(settle);
    let value = |axis: DVec3| axis.dot(matrix * axis);
    axes.into_iter().fold(axes[0], |best, axis| {
        if value(axis) > 1.01 * value(best) {
            axis
        } else {
            best
        }
    })
}
