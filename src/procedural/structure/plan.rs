//! Polygons in the plane of a floor plan, and operations on them.

use glam::DVec2;
use i_overlay::{
    core::{fill_rule::FillRule, overlay_rule::OverlayRule},
    float::{simplify::SimplifyShape, single::SingleFloatOverlay},
    mesh::float::{
        outline::offset::OutlineOffset,
        style::{LineJoin, OutlineStyle},
    },
};

/// A closed loop, anticlockwise around a shape and clockwise around a hole.
pub type Ring = Vec<DVec2>;
/// A polygon: its exterior ring, and then its holes.
pub type Region = Vec<Ring>;

/// Shorter sides and thinner shapes than this many metres are rounding error.
const TOLERANCE: f64 = 2e-3;

/// A side of a ring, with the shape on its left.
#[derive(Clone, Copy)]
pub struct Edge {
    pub start: DVec2,
    pub along: DVec2,
    pub length: f64,
    /// The angles in radians by which the ring turns left at the edge's start and end.
    pub turning_angles: [f64; 2],
}

impl Edge {
    /// An edge that is part of no ring.
    pub fn between([from, to]: [DVec2; 2]) -> Self {
        let (along, length) = (to - from).normalize_and_length();
        Self {
            start: from,
            along,
            length,
            turning_angles: [0.0; 2],
        }
    }

    /// The inverse of `at`.
    pub fn local(&self, point: DVec2) -> DVec2 {
        DVec2::new((point - self.start).dot(self.along), self.depth_of(point))
    }

    /// The point at a distance along the edge, and a depth into the shape.
    pub fn at(&self, along: f64, depth: f64) -> DVec2 {
        self.start + self.along * along + self.along.perp() * depth
    }

    pub fn depth_of(&self, point: DVec2) -> f64 {
        self.along.perp_dot(point - self.start)
    }

    pub fn rectangle(&self, [from, to]: [f64; 2], [outer, inner]: [f64; 2]) -> Ring {
        vec![
            self.at(from, outer),
            self.at(to, outer),
            self.at(to, inner),
            self.at(from, inner),
        ]
    }

    /// How far along the edge the mitre of a band of this depth reaches, at each end. It is
    /// negative at a reflex corner.
    pub fn mitres(&self, depth: f64) -> [f64; 2] {
        self.turning_angles.map(|turn| depth * (turn / 2.0).tan())
    }

    /// The strip behind the edge, mitred to its neighbours' at reflex corners.
    pub fn band(&self, depth: f64) -> Ring {
        let [before, after] = self.mitres(depth).map(|mitre| (-mitre).clamp(0.0, depth));
        self.rectangle([-before, self.length + after], [-TOLERANCE, depth])
    }

    pub fn distance_to(&self, point: DVec2) -> f64 {
        point.distance(self.at(
            (point - self.start).dot(self.along).clamp(0.0, self.length),
            0.0,
        ))
    }
}

pub fn edges(ring: &[DVec2]) -> Vec<Edge> {
    let side = |index: usize| ring[(index + 1) % ring.len()] - ring[index % ring.len()];
    let edge = |index: usize| Edge {
        start: ring[index],
        along: side(index).normalize(),
        length: side(index).length(),
        turning_angles: [
            side(index + ring.len() - 1).angle_to(side(index)),
            side(index).angle_to(side(index + 1)),
        ],
    };
    (0..ring.len()).map(edge).collect()
}

pub fn area(ring: &[DVec2]) -> f64 {
    ring.windows(2)
        .map(|side| (side[0] - ring[0]).perp_dot(side[1] - ring[0]) / 2.0)
        .sum()
}

/// The signed distance from a point to these edges: positive inside by the even-odd rule, and
/// negative outside.
pub fn inside_distance(edges: &[Edge], point: DVec2) -> f64 {
    let crosses = |edge: &&Edge| {
        let end = edge.at(edge.length, 0.0);
        (edge.start.y > point.y) != (end.y > point.y)
            && (edge.depth_of(point) > 0.0) == (edge.along.y > 0.0)
    };
    let distance = edges
        .iter()
        .map(|edge| edge.distance_to(point))
        .fold(f64::MAX, f64::min);
    if edges.iter().filter(crosses).count() % 2 == 1 {
        distance
    } else {
        -distance
    }
}

/// An anticlockwise ring from corners in either order, with or without the first repeated. Returns
/// `None` if they cross themselves or enclose nothing.
pub fn simple_outline(corners: &[DVec2]) -> Option<Ring> {
    let mut ring = cleaned(corners.to_vec())?;
    if area(&ring) < 0.0 {
        ring.reverse();
    }
    let regions = regions(arrays(std::slice::from_ref(&ring)).simplify_shape(FillRule::EvenOdd));
    let is_same =
        |region: &Region| region.len() == 1 && (area(&region[0]) / area(&ring) - 1.0).abs() < 1e-4;
    (regions.len() == 1 && is_same(&regions[0])).then_some(ring)
}

pub fn intersect(a: &[Ring], b: &[Ring]) -> Vec<Region> {
    regions(arrays(a).overlay(&arrays(b), OverlayRule::Intersect, FillRule::NonZero))
}

pub fn subtract(a: &[Ring], b: &[Ring]) -> Vec<Region> {
    regions(arrays(a).overlay(&arrays(b), OverlayRule::Difference, FillRule::NonZero))
}

pub fn union(a: &[Ring], b: &[Ring]) -> Vec<Region> {
    regions(arrays(a).overlay(&arrays(b), OverlayRule::Union, FillRule::NonZero))
}

pub fn rectangle(min: DVec2, max: DVec2) -> Ring {
    vec![min, DVec2::new(max.x, min.y), max, DVec2::new(min.x, max.y)]
}

pub fn region_area(region: &[Ring]) -> f64 {
    region.iter().map(|ring| area(ring)).sum()
}

pub fn region_edges(region: &[Ring]) -> Vec<Edge> {
    region.iter().flat_map(|ring| edges(ring)).collect()
}

/// The total length of a region's rings, including its holes.
pub fn perimeter(region: &[Ring]) -> f64 {
    region_edges(region).iter().map(|edge| edge.length).sum()
}

pub fn contains(region: &[Ring], point: DVec2) -> bool {
    inside_distance(&region_edges(region), point) > 0.0
}

/// The bounding box, as its minimum and maximum.
pub fn extent(points: impl IntoIterator<Item = DVec2>) -> [DVec2; 2] {
    points
        .into_iter()
        .fold([DVec2::MAX, DVec2::MIN], |[min, max], at| {
            [min.min(at), max.max(at)]
        })
}

pub fn extents_overlap(a: [DVec2; 2], b: [DVec2; 2]) -> bool {
    (a[0].cmple(b[1]) & b[0].cmple(a[1])).all()
}

/// The shapes offset by `distance`, with mitred corners.
fn offset_regions(rings: &[Ring], distance: f64) -> Vec<Region> {
    let style = OutlineStyle::new(distance).line_join(LineJoin::Miter(0.5));
    regions(
        arrays(rings)
            .simplify_shape(FillRule::NonZero)
            .outline(&style),
    )
}

/// All rings of the offset shapes.
pub fn offset_rings(rings: &[Ring], distance: f64) -> Vec<Ring> {
    offset_regions(rings, distance).concat()
}

/// The exterior rings of the offset shapes.
pub fn offset_outlines(rings: &[Ring], distance: f64) -> Vec<Ring> {
    let regions = offset_regions(rings, distance).into_iter();
    regions
        .filter_map(|region| region.into_iter().next())
        .collect()
}

/// Drops corners until each that is left lies over `tolerance` off the line of its neighbours.
pub fn simplified(mut ring: Ring, tolerance: f64) -> Ring {
    let offset = |ring: &Ring, index: usize| {
        let [a, b, c] = corner(ring, index);
        (b - a).perp_dot(c - a).abs() / a.distance(c)
    };
    while ring.len() > 4
        && let Some(index) = (0..ring.len()).min_by_key(|&index| offset(&ring, index).to_bits())
        && offset(&ring, index) < tolerance
    {
        ring.remove(index);
    }
    ring
}

/// The part of a convex ring where a linear measure is at most zero (Sutherland and Hodgman 1974).
pub fn clip(ring: &[DVec2], measure: impl Fn(DVec2) -> f64) -> Ring {
    let mut inside = Ring::new();
    for (&from, &to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        let (start, end) = (measure(from), measure(to));
        inside.extend((start <= 0.0).then_some(from));
        inside
            .extend(((start <= 0.0) != (end <= 0.0)).then(|| from.lerp(to, start / (start - end))));
    }
    inside
}

/// Whether two convex rings overlap, by the separating axis test.
pub fn overlap(a: &[DVec2], b: &[DVec2]) -> bool {
    let parts = |own: &[DVec2], other: &[DVec2]| {
        edges(own)
            .iter()
            .any(|edge| other.iter().all(|&at| edge.depth_of(at) < 2.0 * TOLERANCE))
    };
    !parts(a, b) && !parts(b, a)
}

/// A corner, between the ones before and after it.
fn corner(ring: &[DVec2], index: usize) -> [DVec2; 3] {
    [0, 1, 2].map(|step| ring[(index + ring.len() + step - 1) % ring.len()])
}

fn arrays(rings: &[Ring]) -> Vec<Vec<[f64; 2]>> {
    rings
        .iter()
        .map(|ring| ring.iter().map(DVec2::to_array).collect())
        .collect()
}

fn regions(shapes: Vec<Vec<Vec<[f64; 2]>>>) -> Vec<Region> {
    let region = |rings: Vec<Vec<[f64; 2]>>| {
        let mut rings = rings
            .into_iter()
            .map(|ring| cleaned(ring.into_iter().map(DVec2::from).collect()));
        Some(
            std::iter::once(rings.next()??)
                .chain(rings.flatten())
                .collect(),
        )
    };
    shapes.into_iter().filter_map(region).collect()
}

/// Drops collinear corners and spikes with no width. Returns `None` if only a sliver is left.
pub fn cleaned(mut ring: Ring) -> Option<Ring> {
    let is_degenerate = |ring: &Ring, index: usize| {
        let [a, b, c] = corner(ring, index);
        let longest = a.distance(b).max(b.distance(c)).max(a.distance(c));
        (b - a).perp_dot(c - a).abs() <= 0.1 * TOLERANCE * longest
    };
    while let Some(index) = (0..ring.len()).find(|&index| is_degenerate(&ring, index)) {
        ring.remove(index);
    }
    let length: f64 = ring.windows(2).map(|side| side[0].distance(side[1])).sum();
    (ring.len() >= 3 && area(&ring).abs() > TOLERANCE * length).then_some(ring)
}
