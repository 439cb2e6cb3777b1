//! The hulls of a piece: set back from its cuts, and several where it is markedly concave.

use glam::{DVec2, DVec3};

use super::{
    cutter::{Cutter, Tools},
    island::Island,
    polyhedron::{Origin, Plane, Polyhedron},
};
use crate::mesh::{Hull, Moments, area_normal};

/// Voronoi pieces interlock unless each cut face moves in by this fraction of the piece's width.
const CLEARANCE: f64 = 0.01;

/// How far a hull may stray from the surface, as fractions of the size of the body and of a cut
/// piece. The larger one counts.
const ON_CURVES: [f64; 2] = [0.015, 0.16];
/// Things are put into sharp inside corners, and one cut usually makes those exact.
const IN_CORNERS: [f64; 2] = [0.001, 0.02];

/// The hulls that one body may have, and that any piece may have however many there are.
const MAX_HULLS: [usize; 2] = [256, 8];

/// Relative to the centre of mass. There are none where the piece is too flat for one.
pub fn hulls(
    cutter: &Cutter,
    body: u32,
    island: &Island,
    mass: &Moments,
    tools: &mut Tools,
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
        cutter.stock.bodies[body as usize].size,
        if was_cut {
            shape.bounds().diagonal()
        } else {
            0.0
        },
    ];
    let allowed = |[of_body, of_piece]: [f64; 2]| (of_body * sizes[0]).max(of_piece * sizes[1]);
    let fitter = Fitter {
        in_corner: cutter.stock.solid.in_corner(),
        on_curves: allowed(ON_CURVES),
        in_corners: allowed(IN_CORNERS),
        centre,
    };
    let pieces = if was_cut { cutter.cells.count() } else { 1 };
    let budget = (MAX_HULLS[0] / pieces).max(MAX_HULLS[1]);
    let mut shape = shape.clone();
    if interlocks {
        set_back(&mut shape, &island.shape, tools);
    }
    let hulls = fitter.fit(&shape, budget, tools);
    if hulls.is_empty() {
        return Vec::from_iter(hull_of(&island.shape.points, centre, 1.0));
    }
    hulls
}

fn hull_of(points: &[DVec3], centre: DVec3, scale: f64) -> Option<Hull> {
    let points: Vec<DVec3> = points.iter().map(|&at| (at - centre) * scale).collect();
    Hull::from_points(&points)
}

fn set_back(shape: &mut Polyhedron, original: &Polyhedron, tools: &mut Tools) {
    for face in &original.faces {
        if let Origin::Wall(_) = face.origin {
            let mut plane = original.plane_of(face);
            let heights = original.points.iter().map(|&at| plane.height_of(at));
            plane.offset += CLEARANCE * heights.fold(0.0, f64::min);
            tools.knife.clip(shape, plane, face.origin);
        }
    }
}

struct Fitter<'a> {
    in_corner: &'a [bool],
    on_curves: f64,
    in_corners: f64,
    centre: DVec3,
}

/// A connected part of a piece, with its hull.
struct Lump {
    island: Island,
    hull: Hull,
    misfit: Misfit,
}

/// How a hull strays from the surface. Gaps are in units of what is allowed.
#[derive(Clone, Copy, Default)]
struct Misfit {
    worst_gap: f64,
    worst_point: DVec3,
    worst_normal: DVec3,
    is_corner: bool,
    /// The integral of the squared gap over the surface, and of position times that.
    total: f64,
    weighted_points: DVec3,
}

impl Fitter<'_> {
    /// Splits the lump that fits worst until all fit.
    fn fit(&self, shape: &Polyhedron, budget: usize, tools: &mut Tools) -> Vec<Hull> {
        if !self.may_misfit(shape) {
            return Vec::from_iter(hull_of(&shape.points, self.centre, 1.0));
        }
        let mut lumps = self.lumps_of(shape, tools);
        for _ in 0..2 * budget {
            let worst = lumps
                .iter()
                .enumerate()
                .max_by_key(|l| l.1.misfit.worst_gap.to_bits());
            let worst =
                worst.filter(|(_, lump)| lump.misfit.worst_gap > 1.0 && lumps.len() < budget);
            let Some((index, lump)) = worst else { break };
            match self.split(lump, tools) {
                Some(halves) => drop(lumps.splice(index..=index, halves)),
                None => lumps[index].misfit.worst_gap = 0.0,
            }
        }
        lumps.into_iter().map(|lump| lump.hull).collect()
    }

    /// A small piece, or one that shows a single flat side of the solid, needs no measuring.
    fn may_misfit(&self, shape: &Polyhedron) -> bool {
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

    fn lumps_of(&self, shape: &Polyhedron, tools: &mut Tools) -> Vec<Lump> {
        let lump = |island: Island| {
            let hull = hull_of(&island.shape.points, self.centre, 1.0)?;
            let misfit = self.misfit(&island, &hull);
            Some(Lump {
                island,
                hull,
                misfit,
            })
        };
        let islands = Island::all_of(shape, &mut tools.tracer);
        islands.into_iter().filter_map(lump).collect()
    }

    /// Gaps are measured along the surface's normal: the distance to the hull's nearest face would
    /// miss a window in a thin wall.
    fn misfit(&self, island: &Island, hull: &Hull) -> Misfit {
        const MAX_SAMPLES: usize = 2000;
        let planes = planes_of(hull, self.centre);
        let mut misfit = Misfit::default();
        for tile in island
            .tiles
            .iter()
            .step_by(island.tiles.len().div_ceil(MAX_SAMPLES))
        {
            let face = &island.shape.faces[tile.face as usize];
            if !matches!(face.origin, Origin::Outer(_)) {
                continue;
            }
            let corners = tile.at(&island.shape.points);
            let point = corners.iter().sum::<DVec3>() / 3.0;
            let (gap, allowed) = match gap_to(&planes, point, face.normal) {
                hollow if hollow > 0.0 => (hollow, self.allowed(face.origin)),
                bulge => (-bulge, self.on_curves),
            };
            let gap = gap / allowed;
            let weight = gap * gap * area_normal(corners).length();
            misfit.total += weight;
            misfit.weighted_points += point * weight;
            if gap > misfit.worst_gap {
                misfit = Misfit {
                    worst_gap: gap,
                    worst_point: point,
                    worst_normal: face.normal,
                    is_corner: allowed < self.on_curves,
                    ..misfit
                };
            }
        }
        misfit
    }

    /// The best of a few cuts: along the worst face, or square to it through the hollow.
    fn split(&self, lump: &Lump, tools: &mut Tools) -> Option<Vec<Lump>> {
        let Misfit {
            worst_point,
            worst_normal,
            ..
        } = lump.misfit;
        let middle = lump.misfit.weighted_points / lump.misfit.total;
        let long = longest_across(&lump.island.moments(), worst_normal);
        let planes = [
            Plane::through(worst_point, worst_normal),
            Plane::through(middle, long),
            Plane::through(middle, worst_normal.cross(long)),
        ];
        let mut halves = planes
            .into_iter()
            .filter(|plane| plane.offset.is_finite())
            .filter_map(|plane| {
                let mut lumps = Vec::new();
                for plane in [plane, plane.flipped()] {
                    let mut half = lump.island.shape.clone();
                    tools.knife.clip(&mut half, plane, Origin::Scaffold);
                    lumps.extend(self.lumps_of(&half, tools));
                }
                (lumps.len() > 1).then_some(lumps)
            });
        if lump.misfit.is_corner {
            return halves.next();
        }
        let cost = |lumps: &Vec<Lump>| {
            let volumes = lumps.iter().map(|lump| lump.hull.mass_properties(1.0).mass);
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
    let ((u, v), spread) = (normal.any_orthonormal_pair(), volume.spread());
    let (uu, uv, vv) = (u.dot(spread * u), u.dot(spread * v), v.dot(spread * v));
    // Twice the angle of the main axis, halved with no trigonometry, which differs among systems.
    let doubled = DVec2::new(uu - vv, 2.0 * uv).normalize_or(DVec2::X);
    let axis = (doubled + DVec2::X).normalize_or(DVec2::Y);
    u * axis.x + v * axis.y
}
