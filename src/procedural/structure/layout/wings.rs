//! Splits a concave footprint into wings, by extending walls from its reflex corners.

use glam::DVec2;

use crate::procedural::structure::plan::{
    Edge, Region, edges, inside_distance, region_edges, simplified,
};

/// Bays and notches of fewer metres than this make no wing.
const MIN_WING_SIZE: f64 = 1.5;
/// A wall that ends within this many metres of a corner snaps to it.
const CORNER_SNAP: f64 = 0.7;

pub fn walls_between_wings(footprint: &Region) -> Vec<[DVec2; 2]> {
    let border = region_edges(footprint);
    let (mut all, mut walls) = (border.clone(), Vec::<[DVec2; 2]>::new());
    for ring in footprint {
        let coarse = edges(&simplified(ring.clone(), MIN_WING_SIZE));
        for (before, after) in coarse.iter().zip(coarse.iter().cycle().skip(1)) {
            let corner = after.start;
            if after.turning_angles[0] > -0.5 || walls.iter().any(|wall| wall[1] == corner) {
                continue;
            }
            let is_clear = |wall: &Edge| {
                let is_apart = |at: DVec2| {
                    inside_distance(&border, at) > 0.0
                        && all
                            .iter()
                            .all(|other| other.distance_to(at) > (0.2 * wall.length).min(1.2))
                };
                wall.length > MIN_WING_SIZE
                    && inside_distance(&border, wall.at(0.05, 0.0)) > 0.0
                    && [0.3, 0.5, 0.7]
                        .into_iter()
                        .all(|fraction| is_apart(wall.at(fraction * wall.length, 0.0)))
            };
            let ends = [before.along, -after.along]
                .into_iter()
                .filter_map(|along| first_hit(&all, corner, along));
            if let Some(end) = ends
                .filter(|&end| is_clear(&Edge::between([corner, end])))
                .min_by_key(|end| end.distance(corner).to_bits())
            {
                all.push(Edge::between([corner, end]));
                walls.push([corner, end]);
            }
        }
    }
    walls
}

fn first_hit(walls: &[Edge], start: DVec2, along: DVec2) -> Option<DVec2> {
    let hit = |wall: &Edge| {
        let distance = -wall.depth_of(start) / wall.along.perp_dot(along);
        let place = wall.local(start + along * distance).x;
        let corner = [0.0, wall.length]
            .into_iter()
            .find(|end| (place - end).abs() < CORNER_SNAP);
        (distance > 0.05 && (-0.01..wall.length + 0.01).contains(&place))
            .then(|| (distance, wall.at(corner.unwrap_or(place), 0.0)))
    };
    walls
        .iter()
        .filter_map(hit)
        .min_by_key(|hit| hit.0.to_bits())
        .map(|hit| hit.1)
}
