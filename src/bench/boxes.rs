//! The `boxes` benchmark: cubes stacked as walls, each cube on the two below it.

use glam::{DVec3, dvec3};

use super::loose;
use crate::{mesh::Bounds, model::Model};

const COURSES: usize = 10;
/// The spacing of the 1 m cubes' centres in metres: along a wall, and from wall to wall.
const PITCH: [f64; 2] = [1.1, 2.0];

pub fn boxes(bodies: usize) -> Model {
    let corners = Bounds::of([DVec3::ZERO]).grown(0.5).corners();
    loose::model(positions(bodies), |_| corners)
}

/// The cubes' centres. Each course is one cube shorter than the one below, and the last wall may be
/// unfinished.
pub fn positions(bodies: usize) -> Vec<DVec3> {
    let [along, apart] = PITCH;
    let length = ((bodies / COURSES) as f64 * apart / along).sqrt() as usize + COURSES;
    let course = move |wall: usize, course: usize| {
        let (count, z) = (
            length - course,
            wall as f64 * apart - length as f64 * along / 2.0,
        );
        (0..count).map(move |cube| {
            dvec3(
                (cube as f64 - count as f64 / 2.0) * along,
                0.5 + course as f64,
                z,
            )
        })
    };
    let walls = (0..).flat_map(|wall| (0..COURSES).flat_map(move |index| course(wall, index)));
    walls.take(bodies).collect()
}
