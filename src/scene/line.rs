//! A curve that the artist draws.

use glam::{DVec3, Vec3Swizzles};

use super::{
    POSITION,
    document::{Node, Value},
    files::SceneFiles,
};
use crate::{base::error::Result, mesh::read_polyline};

/// In metres, seen from above. Nearer points are one.
const SAME_POINT: f64 = 1e-6;

#[derive(Debug)]
pub struct Line {
    pub points: Vec<DVec3>,
    /// To each point, seen from above.
    distances: Vec<f64>,
}

/// `[x, y, z]`, or `[x, z]` on the ground.
pub fn point(node: &Node) -> Result<DVec3> {
    match &node.value {
        Value::List(items) if items.len() == 2 => Ok(DVec3::new(
            items[0].number(POSITION)?,
            0.0,
            items[1].number(POSITION)?,
        )),
        _ => node.vector(POSITION),
    }
}

impl Line {
    pub fn read(node: &Node, files: &SceneFiles) -> Result<Self> {
        let mut points = match node.value {
            Value::Text(_) => {
                read_polyline(&files.file(node)?).map_err(|cause| node.place.blame(cause))?
            }
            _ => node
                .list("a list of points, or a file's name")?
                .iter()
                .map(point)
                .collect::<Result<_>>()?,
        };
        points.dedup_by(|a, b| a.xz().distance(b.xz()) < SAME_POINT);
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
        self.points[0].distance(self.points[self.points.len() - 1]) < SAME_POINT
    }

    /// The point so far along it, and its level direction there.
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
