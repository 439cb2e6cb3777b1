//! Contacts with the triangles of a fixed mesh.

use std::collections::HashMap;

use rapier3d::{
    parry::{
        query::{
            PointQuery,
            details::contact_support_map_support_map_with_params,
            gjk::{GJKResult, VoronoiSimplex},
        },
        shape::Triangle,
    },
    prelude::{Pose, Shape, Vector},
};

use super::manifold::{Face, Point, Points, SPARE_REACH, overlap_of_faces};
use crate::mesh::ColliderTriangle;

/// rapier's triangles have no room for how their neighbours lie, so that is looked up by their
/// corners.
#[derive(Default)]
pub struct Bends(HashMap<[[u32; 3]; 3], [f32; 3]>);

impl Bends {
    pub fn add(&mut self, facet: &ColliderTriangle) {
        self.0.insert(key(facet.corners), facet.bends);
    }

    pub fn facet(&self, triangle: &Triangle) -> ColliderTriangle {
        let corners = [triangle.a, triangle.b, triangle.c];
        let bends = self.0.get(&key(corners)).copied();
        ColliderTriangle {
            corners,
            bends: bends.unwrap_or([ColliderTriangle::FREE_EDGE; 3]),
        }
    }
}

fn key(corners: [Vector; 3]) -> [[u32; 3]; 3] {
    corners.map(|corner| corner.to_array().map(f32::to_bits))
}

/// The normal and the points on `shape`, which `pose` places in the facet's frame.
pub fn contact(
    facet: &ColliderTriangle,
    pose: &Pose,
    shape: &dyn Shape,
    reach: f32,
) -> Option<(Vector, Points)> {
    let ([a, b, c], normal) = (facet.corners, facet.normal());
    let (direction, closest) = match shape.as_ball() {
        Some(ball) => {
            let nearest = Triangle::new(a, b, c)
                .project_local_point(pose.translation, false)
                .point;
            let (direction, distance) = (pose.translation - nearest).normalize_and_length();
            (
                direction,
                Point {
                    position: pose.translation - direction * ball.radius,
                    gap: distance - ball.radius,
                },
            )
        }
        None => {
            let (triangle, simplex) = (Triangle::new(a, b, c), &mut VoronoiSimplex::new());
            let found = contact_support_map_support_map_with_params(
                pose,
                &triangle,
                shape.as_support_map()?,
                reach,
                simplex,
                None,
            );
            let GJKResult::ClosestPoints(on_facet, position, direction) = found else {
                return None;
            };
            (
                direction,
                Point {
                    position,
                    gap: (position - on_facet).dot(direction),
                },
            )
        }
    };
    if closest.gap > reach {
        return None;
    }
    let is_own = facet.owns(direction);
    let side = if is_own {
        direction
    } else {
        shape.compute_bounding_sphere(pose).center - a
    };
    let front = normal * side.dot(normal).signum();
    let direction = if is_own { direction } else { front };
    let mut points = Points::new();
    if let Some(hull) = shape.as_convex_polyhedron() {
        let corners = if front == normal {
            [a, b, c]
        } else {
            [c, b, a]
        };
        let faces = [
            Face {
                normal: front,
                corners: corners.into_iter().collect(),
            },
            Face::towards(hull, pose, -direction),
        ];
        points = overlap_of_faces(&faces, direction).1;
        points.retain(|point| point.gap <= reach + SPARE_REACH);
    }
    if is_own && points.iter().all(|point| point.gap > closest.gap + 1e-3) {
        points.push(closest);
    }
    Some((direction, points))
}
