//! Trims the hulls of one cell's pieces where they overlap. Hulls of different cells cannot.

use glam::DVec3;

use super::{collision::planes_of, piece::Piece, polyhedron::Plane};
use crate::mesh::{AabbTree, Bounds, Hull};

pub fn separate(pieces: &mut [Piece]) {
    if pieces.len() < 2 {
        return;
    }
    let numbered = pieces.iter().enumerate();
    let hulls = numbered.flat_map(|(index, piece)| (0..piece.hulls.len()).map(move |h| (index, h)));
    let hulls: Vec<(usize, usize)> = hulls.collect();
    let placed = |pieces: &[Piece], (piece, hull): (usize, usize)| {
        Placed::new(&pieces[piece].hulls[hull], pieces[piece].mass.centre)
    };
    let boxes: Vec<Bounds> = hulls
        .iter()
        .map(|&h| Bounds::of(placed(pieces, h).points))
        .collect();
    let tree = AabbTree::new(boxes.iter().copied());
    for (&first, own) in hulls.iter().zip(&boxes) {
        let trim_pair = |second: u32| {
            let second = hulls[second as usize];
            if first.0 >= second.0 {
                return;
            }
            let (a, b) = (placed(pieces, first), placed(pieces, second));
            let Some(plane) = dividing_plane(&a, &b, 1e-6 * own.diagonal()) else {
                return;
            };
            for ((piece, hull), placed, plane) in [(first, a, plane), (second, b, plane.flipped())]
            {
                if let Some(trimmed) = placed.behind(plane, pieces[piece].mass.centre) {
                    pieces[piece].hulls[hull] = trimmed;
                }
            }
        };
        tree.search(|bounds| bounds.overlaps(own), trim_pair);
    }
}

struct Placed {
    points: Vec<DVec3>,
    planes: Vec<Plane>,
    edges: Vec<[DVec3; 2]>,
}

impl Placed {
    fn new(hull: &Hull, centre: DVec3) -> Self {
        let points: Vec<DVec3> = hull
            .vertices()
            .iter()
            .map(|at| centre + at.as_dvec3())
            .collect();
        let sides = hull
            .faces()
            .flat_map(|face| face.iter().zip(face.iter().cycle().skip(1)));
        let edges = sides
            .filter(|(a, b)| a < b)
            .map(|(&a, &b)| [a, b].map(|i| points[usize::from(i)]));
        Self {
            planes: planes_of(hull, centre),
            edges: edges.collect(),
            points,
        }
    }

    fn reach(&self, direction: DVec3) -> f64 {
        self.points
            .iter()
            .map(|at| at.dot(direction))
            .fold(f64::MIN, f64::max)
    }

    fn behind(&self, plane: Plane, centre: DVec3) -> Option<Hull> {
        let kept = self
            .points
            .iter()
            .copied()
            .filter(|&at| plane.height_of(at) <= 0.0);
        let crossings = self.edges.iter().filter_map(|&[a, b]| {
            let (from, to) = (plane.height_of(a), plane.height_of(b));
            (from * to < 0.0).then(|| a.lerp(b, from / (from - to)))
        });
        let points: Vec<DVec3> = kept.chain(crossings).map(|at| at - centre).collect();
        Hull::from_points(&points)
    }
}

/// The plane through the middle of the shallowest overlap, facing out of `a`, by the separating
/// axis test. Hulls that are apart have none.
fn dividing_plane(a: &Placed, b: &Placed, slack: f64) -> Option<Plane> {
    let of_a = a.planes.iter().map(|plane| plane.normal);
    let of_b = b.planes.iter().map(|plane| -plane.normal);
    let of_edges = a.edges.iter().flat_map(|[p, q]| {
        let crossed = b
            .edges
            .iter()
            .map(move |[r, s]| (q - p).cross(s - r).normalize_or_zero());
        crossed.flat_map(|normal| [normal, -normal])
    });
    let mut best = (f64::MAX, None);
    for normal in of_a
        .chain(of_b)
        .chain(of_edges)
        .filter(|&normal| normal != DVec3::ZERO)
    {
        let (high, low) = (a.reach(normal), -b.reach(-normal));
        if high - low <= slack {
            return None;
        }
        if high - low < best.0 {
            let offset = 0.5 * (high + low);
            best = (high - low, Some(Plane { normal, offset }));
        }
    }
    best.1
}
