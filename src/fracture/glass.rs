//! The glass pattern: radial cracks from an impact, and rings between them that widen outward.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{blocks::Block, polyhedron::Plane};
use crate::{base::math::Random, mesh::Bounds};

/// The first ring, as a fraction of the distance to the farthest corner. With few shards it is at least this number
/// over their count, so that they are not spent on specks.
const FIRST_RING: [f64; 2] = [0.035, 3.0];
/// Rays per ring. Shards are longer than they are wide.
const RAYS_PER_RING: f64 = 4.0;
/// The fraction of a ring's chords that are missing.
const GAPS: f64 = 0.2;
/// The largest ratio of a pane's length to its width.
const MAX_PANE_ASPECT: f64 = 3.0;

/// A band of glazing as several panes, each with the walls that part it from the others. Struck once,
/// it would give shards half as long as itself. `shards` is for all together.
pub fn panes(band: Bounds, normal: DVec3, shards: usize) -> Vec<(Bounds, Vec<Plane>)> {
    let (size, axis) = (band.size(), band.size().max_position());
    let along = DVec3::AXES[axis];
    let across = along.cross(normal).normalize_or(along);
    let count = ((size[axis] / size.dot(across.abs()) / MAX_PANE_ASPECT).ceil() as usize)
        .clamp(1, (shards / 3).max(1));
    let step = along * (size[axis] / count as f64);
    let pane = |index: usize| {
        let min = band.min + step * index as f64;
        let max = band.max - step * (count - 1 - index) as f64;
        let walls = [
            (index > 0).then(|| Plane::through(min, -along)),
            (index + 1 < count).then(|| Plane::through(max, along)),
        ];
        (Bounds { min, max }, walls.into_iter().flatten().collect())
    };
    (0..count).map(pane).collect()
}

/// Makes about `count` shards over a disc that covers the box. There are at least three.
pub fn shards(
    count: usize,
    impact: DVec3,
    normal: DVec3,
    around: Bounds,
    mut random: Random,
) -> Vec<Block> {
    let rays = ((RAYS_PER_RING * count as f64).sqrt() as usize)
        .min(count)
        .max(3);
    let rings = (count as f64 / rays as f64 - 1.0) / (1.0 - GAPS);
    let distances = around
        .corners()
        .map(|corner| (corner - impact).reject_from_normalized(normal).length());
    let reach = distances.into_iter().fold(0.0, f64::max);
    let ((u, v), start) = (normal.any_orthonormal_pair(), random.unit());
    let mut jitter = |amount: f64| amount * (2.0 * random.unit() - 1.0);
    // No wedge may open to a straight angle.
    let unevenness = if rays < 5 { 0.2 } else { 0.4 };
    let directions = Vec::from_iter((0..rays).map(|ray| {
        let (sine, cosine) =
            (TAU * (start + (ray as f64 + jitter(unevenness)) / rays as f64)).sin_cos();
        u * cosine + v * sine
    }));
    let first_ring = (FIRST_RING[1] / count as f64).clamp(FIRST_RING[0], 0.3);
    let radius = |ring: f64| reach * first_ring.powf(1.0 - ring / (rings + 0.5));
    let mut blocks = Vec::new();
    for (ray, &first) in directions.iter().enumerate() {
        let second = directions[(ray + 1) % rays];
        let sides =
            [first.cross(normal), normal.cross(second)].map(|side| Plane::through(impact, side));
        let mut rest = Block {
            walls: sides.to_vec(),
            family: 0,
        };
        let last = (rings + 0.5 + jitter(0.5)) as usize;
        for ring in 0..last {
            let (place, is_missing) = (ring as f64 + jitter(0.2), jitter(0.5) + 0.5 < GAPS);
            let [from, to] =
                [first, second].map(|along| impact + along * radius(place + jitter(0.12)));
            if !is_missing {
                let chord = Plane::through(from, (to - from).cross(normal).normalize());
                blocks.push(rest.with([chord]));
                rest.walls.truncate(2);
                rest.walls.push(chord.flipped());
            }
        }
        blocks.push(rest);
    }
    blocks
}
