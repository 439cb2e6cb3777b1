//! The hulls of a piece: set back from its cuts, with an approximate convex decomposition where it
//! is markedly concave.

use glam::{DVec2, DVec3};

use super::{
    cutter::{Cutter, Scratch},
    island::Island,
    polyhedron::{Origin, Plane, Polyhedron},
};
use crate::mesh::{Hull, Moments, area_normal};

/// Voronoi pieces interlock unless each cut face moves in by this fraction of the piece's width.
const CLEARANCE: f64 = 0.01;

/// How far a hull may stray from the surface, as fractions of the size of the body and of a cut
/// piece. The larger one counts.
const MAX_GAP_ON_CURVES: [f64; 2] = [0.015, 0.16];
/// The same limits in sharp inside corners. Things are put into those, and one cut usually makes
/// them exact.
const MAX_GAP_IN_CORNERS: [f64; 2] = [0.001, 0.02];

/// The hulls that one body may have, and that any piece may have however many there are.
const MAX_HULLS: [usize; 2] = [256, 8];

/// A piece's hulls, relative to its centre of mass. There are none where it is too flat for one.
pub fn hulls(
    cutter: &Cutter,
    body: u32,
    island: &Island,
    mass: &Moments,
    scratch: &mut Scratch,
) -> Vec<Hull> {
    let (shape, centre) = (&island.shape, mass.centre());
    let is_cut = |origin: Origin| !matches!(origin, Origin::Outer(_));
    let interlocks = cutter.cells.interlock();
    if shape.faces.iter().all(|face| is_cut(face.origin)) {
        let scale = if interlocks {
            1.0 - 2.0 * CLEARANCE
        } else {
            1.0
        };
        let points = Vec::from_iter(shape.points.iter().map(|&at| (at - centre) * scale));
        let faces = shape.faces.iter().map(|face| shape.edges_of(face));
        return Vec::from_iter(
            Hull::from_convex(&points, faces).or_else(|| Hull::from_points(&points)),
        );
    }
    let was_cut = shape.faces.iter().any(|face| is_cut(face.origin));
    let sizes = [
        cutter.input.bodies[body as usize].size,
        if was_cut {
            shape.bounds().diagonal()
        } else {
            0.0
        },
    ];
    let allowed = |[of_body, of_piece]: [f64; 2]| (of_body * sizes[0]).max(of_piece * sizes[1]);
    let decomposer = Decomposer {
        in_corner: cutter.input.solid.in_corner(),
        on_curves: allowed(MAX_GAP_ON_CURVES),
        in_corners: allowed(MAX_GAP_IN_CORNERS),
        centre,
    };
    let pieces = if was_cut { cutter.cells.count() } else { 1 };
    let budget = (MAX_HULLS[0] / pieces).max(MAX_HULLS[1]);
    let mut shape = shape.clone();
    if interlocks {
        set_back(&mut shape, &island.shape, scratch);
    }
    let hulls = decomposer.fit(&shape, budget, scratch);
    if hulls.is_empty() {
        return Vec::from_iter(hull_of(&island.shape.points, centre, 1.0));
    }
    hulls
}

fn hull_of(points: &[DVec3], centre: DVec3, scale: f64) -> Option<Hull> {
    let points: Vec<DVec3> = points.iter().map(|&at| (at - centre) * scale).collect();
    Hull::from_points(&points)
}

fn set_back(shape: &mut Polyhedron, original: &Polyhedron, scratch: &mut Scratch) {
    for face in &original.faces {
        if let Origin::Wall(_) = face.origin {
            let mut plane = original.plane_of(face);
            let heights = original.points.iter().map(|&at| plane.height_of(at));
            plane.offset += CLEARANCE * heights.fold(0.0, f64::min);
            scratch.clipper.clip(shape, plane, face.origin);
        }
    }
}

struct Decomposer<'a> {
    in_corner: &'a [bool],
    on_curves: f64,
    in_corners: f64,
    centre: DVec3,
}

/// A connected part of a piece, with its hull.
struct ConvexPart {
    island: Island,
    hull: Hull,
    concavity: Concavity,
}

/// How far a hull strays from the surface. Gaps are in units of what is allowed.
#[derive(Clone, Copy, Default)]
struct Concavity {
    worst_gap: f64,
    worst_point: DVec3,
    worst_normal: DVec3,
    is_corner: bool,
    /// The integral of the squared gap over the surface, and of position times that.
    total: f64,
    weighted_points: DVec3,
}

impl Decomposer<'_> {
    /// Splits the part that fits worst until all fit.
    fn fit(&self, shape: &Polyhedron, budget: usize, scratch: &mut Scratch) -> Vec<Hull> {
        if !self.may_be_concave(shape) {
            return Vec::from_iter(hull_of(&shape.points, self.centre, 1.0));
        }
        let mut parts = self.parts_of(shape, scratch);
        for _ in 0..2 * budget {
            let worst = parts
                .iter()
                .enumerate()
                .max_by_key(|l| l.1.concavity.worst_gap.to_bits());
            let worst =
                worst.filter(|(_, part)| part.concavity.worst_gap > 1.0 && parts.len() < budget);
            let Some((index, part)) = worst else { break };
            match self.split(part, scratch) {
                Some(halves) => drop(parts.splice(index..=index, halves)),
                None => parts[index].concavity.worst_gap = 0.0,
            }
        }
        parts.into_iter().map(|part| part.hull).collect()
    }

    /// A small piece, or one that shows a single flat side of the solid, needs no measuring.
    fn may_be_concave(&self, shape: &Polyhedron) -> bool {
        let outer = shape
            .faces
            .iter()
            .filter(|face| matches!(face.origin, Origin::Outer(_)));
        let first = outer.clone().next().map_or(DVec3::ZERO, |face| face.normal);
        let bend = outer
            .clone()
            .map(|face| face.normal.distance_squared(first));
        let depth = bend.fold(0.0, f64::max).sqrt().min(1.0) * shape.bounds().diagonal();
        outer.clone().any(|face| depth > self.allowed(face.origin))
    }

    fn allowed(&self, origin: Origin) -> f64 {
        match origin {
            Origin::Outer(triangle) if self.in_corner[triangle as usize] => self.in_corners,
            _ => self.on_curves,
        }
    }

    fn parts_of(&self, shape: &Polyhedron, scratch: &mut Scratch) -> Vec<ConvexPart> {
        let part = |island: Island| {
            let hull = hull_of(&island.shape.points, self.centre, 1.0)?;
            let concavity = self.concavity(&island, &hull);
            Some(ConvexPart {
                island,
                hull,
                concavity,
            })
        };
        let islands = Island::all_of(shape, &mut scratch.tracer);
        islands.into_iter().filter_map(part).collect()
    }

    /// Gaps are measured along the surface's normal: the distance to the hull's nearest face would
    /// miss a window in a thin wall.
    fn concavity(&self, island: &Island, hull: &Hull) -> Concavity {
        const MAX_SAMPLES: usize = 2000;
        let planes = planes_of(hull, self.centre);
        let mut concavity = Concavity::default();
        for triangle in island
            .triangles
            .iter()
            .step_by(island.triangles.len().div_ceil(MAX_SAMPLES))
        {
            let face = &island.shape.faces[triangle.face as usize];
            if !matches!(face.origin, Origin::Outer(_)) {
                continue;
            }
            let corners = triangle.at(&island.shape.points);
            let point = corners.iter().sum::<DVec3>() / 3.0;
            let (gap, allowed) = match gap_to(&planes, point, face.normal) {
                hollow if hollow > 0.0 => (hollow, self.allowed(face.origin)),
                bulge => (-bulge, self.on_curves),
            };
            let gap = gap / allowed;
            let weight = gap * gap * area_normal(corners).length();
            concavity.total += weight;
            concavity.weighted_points += point * weight;
            if gap > concavity.worst_gap {
                concavity = Concavity {
                    worst_gap: gap,
                    worst_point: point,
                    worst_normal: face.normal,
                    is_corner: allowed < self.on_curves,
                    ..concavity
                };
            }
        }
        concavity
    }

    /// The best of a few cuts: along the worst face, or square to it through the hollow.
    fn split(&self, part: &ConvexPart, scratch: &mut Scratch) -> Option<Vec<ConvexPart>> {
        let Concavity {
            worst_point,
            worst_normal,
            ..
        } = part.concavity;
        let middle = part.concavity.weighted_points / part.concavity.total;
        let long = longest_across(&part.island.moments(), worst_normal);
        let planes = [
            Plane::through(worst_point, worst_normal),
            Plane::through(middle, long),
            Plane::through(middle, worst_normal.cross(long)),
        ];
        let mut halves = planes
            .into_iter()
            .filter(|plane| plane.offset.is_finite())
            .filter_map(|plane| {
                let mut parts = Vec::new();
                for plane in [plane, plane.flipped()] {
                    let mut half = part.island.shape.clone();
                    scratch.clipper.clip(&mut half, plane, Origin::Auxiliary);
                    parts.extend(self.parts_of(&half, scratch));
                }
                (parts.len() > 1).then_some(parts)
            });
        if part.concavity.is_corner {
            return halves.next();
        }
        let cost = |parts: &Vec<ConvexPart>| {
            let volumes = parts.iter().map(|part| part.hull.mass_properties(1.0).mass);
            volumes.sum::<f64>().to_bits()
        };
        halves.min_by_key(cost)
    }
}

pub fn planes_of(hull: &Hull, centre: DVec3) -> Vec<Plane> {
    let plane = |face: &[u8]| {
        let normal = hull.face_area(face);
        let corner = hull.vertices()[usize::from(face[0])].as_dvec3();
        Plane::through(centre + corner, normal.normalize_or_zero())
    };
    hull.faces().map(plane).collect()
}

/// How far the hull reaches beyond a point in a direction; negative where the point is outside.
fn gap_to(planes: &[Plane], point: DVec3, direction: DVec3) -> f64 {
    let (mut gap, mut height) = (f64::MAX, f64::MIN);
    for plane in planes {
        let (own_height, slope) = (plane.height_of(point), plane.normal.dot(direction));
        height = height.max(own_height);
        // A ray that runs along a face stays in the hull.
        if slope > 1e-3 {
            gap = gap.min(-own_height / slope);
        }
    }
    match gap {
        f64::MAX => 0.0,
        _ if gap > 100.0 * height.max(0.0) => gap,
        _ => -height.max(0.0),
    }
}

/// The direction square to `normal` in which a volume spreads most.
fn longest_across(volume: &Moments, normal: DVec3) -> DVec3 {
    let ((u, v), spread) = (normal.any_orthonormal_pair(), volume.second_moment());
    let (uu, uv, vv) = (u.dot(spread * u), u.dot(spread * v), v.dot(spread * v));
    // The main axis's doubled angle is halved with no trigonometry, which differs among systems.
    let doubled = DVec2::new(uu - vv, 2.0 * uv).normalize_or(DVec2::X);
    let axis = (doubled + DVec2::X).normalize_or(DVec2::Y);
    u * axis.x + v * axis.y
}
