//! A curve that the artist draws.

use glam::{DVec3, Vec3Swizzles};

use super::{data, document::Node, files::SceneFiles};
use crate::{base::error::Result, mesh::read_polyline};

/// Points that are nearer than this many metres, seen from above, are merged.
const MERGE_DISTANCE: f64 = 1e-6;

#[derive(Debug)]
pub struct Polyline {
    pub points: Vec<DVec3>,
    /// The distance along the curve to each point, seen from above.
    distances: Vec<f64>,
}

pub fn point(value: data::Point) -> DVec3 {
    match value {
        data::Point::OnGround([x, z]) => DVec3::new(x, 0.0, z),
        data::Point::InSpace(point) => point.into(),
    }
}

impl Polyline {
    pub fn read(value: &data::Polyline, node: &Node, files: &SceneFiles) -> Result<Self> {
        let mut points = match value {
            data::Polyline::File(name) => {
                read_polyline(&files.file(name, node)?).map_err(|cause| node.place.blame(cause))?
            }
            data::Polyline::Points(points) => points.iter().copied().map(point).collect(),
        };
        points.dedup_by(|a, b| a.xz().distance(b.xz()) < MERGE_DISTANCE);
        if points.len() < 2 {
            return Err(node.place.error("this curve has no length; give it two or more points that lie apart, seen from above"));
        }
        let mut distances = vec![0.0];
        points.windows(2).for_each(|pair| {
            distances.push(distances[distances.len() - 1] + pair[0].xz().distance(pair[1].xz()))
        });
        Ok(Self { points, distances })
    }

    pub fn length(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }

    pub fn is_closed(&self) -> bool {
        self.points[0].distance(self.points[self.points.len() - 1]) < MERGE_DISTANCE
    }

    /// The point at a distance along the curve, and the curve's horizontal direction there.
    pub fn at(&self, distance: f64) -> (DVec3, DVec3) {
        let next = self
            .distances
            .partition_point(|&own| own <= distance)
            .clamp(1, self.points.len() - 1);
        let (from, to, start) = (
            self.points[next - 1],
            self.points[next],
            self.distances[next - 1],
        );
        (
            from.lerp(to, (distance - start) / (self.distances[next] - start)),
            (to - from).with_y(0.0).normalize(),
        )
    }
}
