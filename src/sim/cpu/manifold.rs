//! Up to four contact points between two convex shapes. `pose` places the second in the frame of
//! the first, and `reach` is the widest gap of interest.

use rapier3d::{
    parry::{
        query::{
            DefaultQueryDispatcher, PersistentQueryDispatcher, TrackedContact,
            details::contact_support_map_support_map_with_params,
            gjk::{GJKResult, VoronoiSimplex},
        },
        shape::{PackedFeatureId, SupportMap},
    },
    prelude::{ContactManifold, ConvexPolyhedron, Pose, Shape, Vector},
};
use smallvec::SmallVec;

use super::facets::{self, Bends};

/// The cosine within which the closest direction is taken to be a face's normal.
const FLUSH: f32 = 0.9998;
/// How much farther than `reach` points are kept, since a body may turn as well as move.
pub const SPARE_REACH: f32 = 0.25;
/// How far a point may have moved and still be warm started.
const SAME_POINT: f32 = 0.1;

/// On the second shape, in the frame of the first.
#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vector,
    pub gap: f32,
}

pub type Points = SmallVec<[Point; 16]>;
type Polygon = SmallVec<[Vector; 16]>;

pub fn update(
    pose: &Pose,
    [a, b]: [&dyn Shape; 2],
    reach: f32,
    bends: &Bends,
    out: &mut ContactManifold,
) {
    let on_scenery = |pose: &Pose, scenery: &dyn Shape, shape: &dyn Shape| match (
        scenery.as_cuboid(),
        scenery.as_triangle(),
    ) {
        (Some(ground), _) => Some((
            Vector::Y,
            on_ground(pose, ground.half_extents.y, shape, reach),
        )),
        (_, Some(triangle)) => Some(
            facets::contact(&bends.facet(triangle), pose, shape, reach)
                .unwrap_or((Vector::Y, Points::new())),
        ),
        _ => None,
    };
    let is_scenery =
        |shape: &dyn Shape| shape.as_cuboid().is_some() || shape.as_triangle().is_some();
    if let Some((normal, points)) = on_scenery(pose, a, b) {
        store(pose, normal, points, out);
    } else if let Some((normal, mut points)) = is_scenery(b)
        .then(|| on_scenery(&pose.inverse(), b, a))
        .flatten()
    {
        for point in &mut points {
            point.position = pose * (point.position - normal * point.gap);
        }
        store(pose, pose.rotation * -normal, points, out);
    } else if let (Some(a), Some(b)) = (a.as_convex_polyhedron(), b.as_convex_polyhedron()) {
        between_hulls(pose, a, b, reach, out);
    } else if (DefaultQueryDispatcher)
        .contact_manifold_convex_convex(pose, a, b, None, None, reach, out)
        .is_err()
    {
        out.clear();
    }
}

fn on_ground(pose: &Pose, height: f32, shape: &dyn Shape, reach: f32) -> Points {
    let above = |position: Vector| Point {
        position,
        gap: position.y - height,
    };
    let mut points = Points::new();
    if let Some(ball) = shape.as_ball() {
        points.push(above(pose.translation - Vector::Y * ball.radius));
    } else if let Some(hull) = shape.as_convex_polyhedron() {
        points.extend(hull.points().iter().map(|&point| above(pose * point)));
    }
    points.retain(|point| point.gap <= reach + SPARE_REACH);
    points
}

fn between_hulls(
    pose: &Pose,
    a: &ConvexPolyhedron,
    b: &ConvexPolyhedron,
    reach: f32,
    out: &mut ContactManifold,
) {
    if out.try_update_contacts_eps(pose, FLUSH, 1e-6) {
        return;
    }
    let (guess, simplex) = (out.local_n1.try_normalize(), &mut VoronoiSimplex::new());
    match contact_support_map_support_map_with_params(pose, a, b, reach, simplex, guess) {
        GJKResult::ClosestPoints(on_a, position, direction) => {
            let gap = (position - on_a).dot(direction);
            let direction = if gap > 1e-3 {
                direction
            } else {
                checked(pose, a, b, direction, gap)
            };
            let faces = [
                Face::towards(a, &Pose::IDENTITY, direction),
                Face::towards(b, pose, -direction),
            ];
            let (normal, mut points) = overlap_of_faces(&faces, direction);
            points.retain(|point| point.gap <= reach + SPARE_REACH);
            if points.iter().all(|point| point.gap > gap + 1e-3) {
                points.push(Point { position, gap });
            }
            store(pose, normal, points, out);
        }
        other => {
            out.clear();
            out.local_n1 = match other {
                GJKResult::NoIntersection(direction) => direction,
                _ => Vector::ZERO,
            };
        }
    }
}

/// GJK can lose its direction where hulls touch exactly. A face's normal then separates better.
fn checked(
    pose: &Pose,
    a: &ConvexPolyhedron,
    b: &ConvexPolyhedron,
    found: Vector,
    gap: f32,
) -> Vector {
    let separation =
        |axis: &Vector| (b.support_point(pose, -axis) - a.local_support_point(*axis)).dot(*axis);
    if separation(&found) > gap - 1e-2 {
        return found;
    }
    let axes: Vec<Vector> = (a.faces().iter().map(|face| face.normal))
        .chain(b.faces().iter().map(|face| pose.rotation * -face.normal))
        .filter(|normal| normal.is_normalized())
        .chain([found])
        .collect();
    axes[best(&axes, separation)]
}

pub struct Face {
    pub normal: Vector,
    pub corners: Polygon,
}

impl Face {
    pub fn towards(hull: &ConvexPolyhedron, pose: &Pose, direction: Vector) -> Self {
        let local = pose.rotation.inverse() * direction;
        let face = &hull.faces()[best(hull.faces(), |face| face.normal.dot(local))];
        let first = face.first_vertex_or_edge as usize;
        let corners = &hull.vertices_adj_to_face()[first..][..face.num_vertices_or_edges as usize];
        Self {
            normal: pose.rotation * face.normal,
            corners: (corners.iter())
                .map(|&corner| pose * hull.points()[corner as usize])
                .collect(),
        }
    }

    /// The part of `other` that lies over this face, seen along `outward`.
    fn clip(&self, other: &Self, outward: Vector) -> Polygon {
        let mut polygon = other.corners.clone();
        for (from, to) in edges(&self.corners) {
            let inward = outward.cross(to - from);
            let depth = |point: Vector| (point - from).dot(inward);
            let mut inside = Polygon::new();
            for (p, q) in edges(&polygon) {
                let (depth_p, depth_q) = (depth(p), depth(q));
                if depth_p >= 0.0 {
                    inside.push(p);
                }
                if (depth_p >= 0.0) != (depth_q >= 0.0) {
                    inside.push(p.lerp(q, depth_p / (depth_p - depth_q)));
                }
            }
            polygon = inside;
        }
        polygon
    }

    /// How far `point` lies above this face along `outward`.
    fn height(&self, point: Vector, outward: Vector) -> f32 {
        (point - self.corners[0]).dot(self.normal) / outward.dot(self.normal)
    }
}

/// The contact normal, and the corners of the area that the two faces share along it.
pub fn overlap_of_faces([a, b]: &[Face; 2], direction: Vector) -> (Vector, Points) {
    let (facing_a, facing_b) = (a.normal.dot(direction), -b.normal.dot(direction));
    // The margin keeps two flush faces from trading roles.
    let from_a = facing_a + 1e-5 >= facing_b;
    let (reference, incident, facing, sign) = match from_a {
        true => (a, b, facing_a, 1.0),
        false => (b, a, facing_b, -1.0),
    };
    if facing < 0.7 {
        return (direction, Points::new());
    }
    let outward = match facing > FLUSH {
        true => reference.normal,
        false => direction * sign,
    };
    let point = |corner: Vector| {
        let gap = reference.height(corner, outward);
        let position = if from_a {
            corner
        } else {
            corner - outward * gap
        };
        Point { position, gap }
    };
    let corners = reference.clip(incident, outward);
    (outward * sign, corners.into_iter().map(point).collect())
}

fn edges(polygon: &[Vector]) -> impl Iterator<Item = (Vector, Vector)> {
    (0..polygon.len()).map(|i| (polygon[i], polygon[(i + 1) % polygon.len()]))
}

/// The deepest point and three that span a wide area, leaning to the deep ones.
fn reduce(mut points: Points, normal: Vector) -> Points {
    if points.len() <= 4 {
        return points;
    }
    let deepest = points.swap_remove(best(&points, |point| -point.gap));
    let offset = |point: &Point| (point.position - deepest.position).reject_from_normalized(normal);
    let nearness = |point: &Point| (1.0 + 100.0 * (point.gap - deepest.gap)).recip();
    let mut take = |score: &dyn Fn(&Point) -> f32| {
        points.swap_remove(best(&points, |point| score(point) * nearness(point)))
    };
    let far = take(&|point| offset(point).length());
    let side = normal.cross(offset(&far));
    let left = take(&|point| offset(point).dot(side).abs());
    // Distance outside the triangle so far, as an area.
    let triangle = [Vector::ZERO, offset(&far), offset(&left)];
    let up = normal * triangle[2].dot(side).signum();
    let right = take(&|point| {
        let outside =
            |(from, to): (Vector, Vector)| (offset(point) - from).cross(to - from).dot(up);
        edges(&triangle).map(outside).fold(0.0, f32::max)
    });
    Points::from_slice(&[deepest, far, left, right])
}

fn best<T>(items: &[T], score: impl Fn(&T) -> f32) -> usize {
    let mut best = (0, f32::MIN);
    for (index, score) in items.iter().map(score).enumerate() {
        if score > best.1 {
            best = (index, score);
        }
    }
    best.0
}

/// Replaces the manifold's points. Each takes over the impulses of an old one nearby.
fn store(pose: &Pose, normal: Vector, points: Points, out: &mut ContactManifold) {
    let old: SmallVec<[_; 4]> = out.points.drain(..).collect();
    out.local_n1 = normal;
    out.local_n2 = pose.rotation.inverse() * -normal;
    out.points
        .extend(reduce(points, normal).iter().map(|point| {
            let on_a = point.position - normal * point.gap;
            let on_b = pose.inverse_transform_point(point.position);
            let unknown = PackedFeatureId::UNKNOWN;
            TrackedContact::new(on_a, on_b, unknown, unknown, point.gap)
        }));
    let mut taken = [false; 4];
    for was in old {
        // A sliding point stays put on one of the two shapes.
        let moved = |index: usize| {
            let now = &out.points[index];
            (now.local_p1.distance(was.local_p1)).min(now.local_p2.distance(was.local_p2))
        };
        let free = (0..out.points.len()).filter(|&index| !taken[index]);
        let nearest = free.min_by(|&a, &b| moved(a).total_cmp(&moved(b)));
        if let Some(index) = nearest.filter(|&index| moved(index) < SAME_POINT) {
            taken[index] = true;
            out.points[index].data = was.data;
        }
    }
}
