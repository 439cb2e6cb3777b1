//! Queries on a set of triangles: nearest points, and rays along an axis. The rays are watertight,
//! by exact orientation predicates (Shewchuk 1997).

use glam::DVec3;
use robust::{Coord, orient2d};
use smallvec::SmallVec;

use super::{AabbTree, Bounds, area_normal, edges::edges_of};

pub struct TriangleBvh {
    pub triangles: Vec<[DVec3; 3]>,
    pub tree: AabbTree,
}

impl TriangleBvh {
    pub fn new(triangles: Vec<[DVec3; 3]>) -> Self {
        let tree = AabbTree::new(triangles.iter().map(|&corners| Bounds::of(corners)));
        Self { triangles, tree }
    }

    /// Visits each triangle that the ray crosses, with its distance and whether the ray leaves.
    pub fn cast(&self, from: DVec3, axis: usize, sign: f64, mut visit: impl FnMut(u32, f64, bool)) {
        let mut end = from;
        end[axis] = sign * f64::MAX;
        let ray = Bounds::of([from, end]);
        let crossed = |triangle: u32| {
            if let Some((depth, faces_up)) = pierce(self.triangles[triangle as usize], from, axis) {
                let distance = (depth - from[axis]) * sign;
                if distance > 0.0 {
                    visit(triangle, distance, faces_up == (sign > 0.0));
                }
            }
        };
        self.tree.search(|bounds| bounds.overlaps(&ray), crossed);
    }

    /// The closed groups of triangles that have the point inside them, in rising order.
    pub fn groups_around(&self, point: DVec3, group_of: &[u32]) -> SmallVec<[u32; 8]> {
        let mut groups = SmallVec::<[u32; 8]>::new();
        self.cast(point, 0, 1.0, |triangle, _, _| {
            let group = group_of[triangle as usize];
            match groups.binary_search(&group) {
                Ok(place) => drop(groups.remove(place)),
                Err(place) => groups.insert(place, group),
            }
        });
        groups
    }

    /// The winding number of a closed surface about the point.
    pub fn winding(&self, point: DVec3) -> i32 {
        let mut winding = 0;
        self.cast(point, 0, 1.0, |_, _, leaves| {
            winding += if leaves { 1 } else { -1 };
        });
        winding
    }

    /// The nearest `wanted` triangle within `reach`, and its nearest point.
    pub fn nearest(
        &self,
        point: DVec3,
        reach: f64,
        wanted: impl Fn(u32) -> bool,
    ) -> Option<(u32, DVec3)> {
        let on = |triangle: u32| nearest_on_triangle(self.triangles[triangle as usize], point);
        let found = self.tree.nearest(point, reach, |triangle| {
            wanted(triangle).then(|| on(triangle).distance_squared(point))
        });
        found.map(|(triangle, _)| (triangle, on(triangle)))
    }
}

pub fn nearest_on_segment([from, to]: [DVec3; 2], point: DVec3) -> DVec3 {
    let along = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
    from.lerp(to, along.clamp(0.0, 1.0))
}

fn nearest_on_triangle(corners: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = area_normal(corners);
    let is_beyond = |&[from, to]: &[DVec3; 2]| (to - from).cross(point - from).dot(normal) <= 0.0;
    let on_sides = (edges_of(corners).into_iter().filter(is_beyond))
        .map(|side| nearest_on_segment(side, point));
    on_sides
        .min_by_key(|at| at.distance_squared(point).to_bits())
        .unwrap_or_else(|| point - (point - corners[0]).project_onto(normal))
}

/// Where the line through `point` along `axis` meets the triangle, and whether that faces up it.
fn pierce(corners: [DVec3; 3], point: DVec3, axis: usize) -> Option<(f64, bool)> {
    let flatten = |point: DVec3| Coord {
        x: point[(axis + 1) % 3],
        y: point[(axis + 2) % 3],
    };
    let ([a, b, c], point) = (corners.map(flatten), flatten(point));
    let side = |from: Coord<f64>, to: Coord<f64>| {
        let area = orient2d(from, to, point);
        // A line through an edge is perturbed off it symbolically, the same way for both of the
        // edge's triangles.
        let on_left = (area, from.y - to.y, to.x - from.x) > (0.0, 0.0, 0.0);
        (area, on_left)
    };
    let [(u, up), (v, v_up), (w, w_up)] = [side(b, c), side(c, a), side(a, b)];
    let [a, b, c] = corners.map(|corner| corner[axis]);
    (up == v_up && up == w_up && u + v + w != 0.0)
        .then(|| ((a * u + b * v + c * w) / (u + v + w), up))
}
