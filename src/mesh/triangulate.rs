//! Ear clipping for polygons with holes, which are first bridged to the outline (Eberly,
//! "Triangulation by Ear Clipping").
//!
//! Every boundary edge ends up in exactly one triangle, collinear corners included, whatever the
//! polygon looks like. So rounding can spoil a triangle, but it cannot open a crack.

use glam::{DVec2, DVec3};

/// Corners within this fraction of a polygon's size from a line count as on it.
const COLLINEAR: f64 = 1e-9;
/// Corners within this many times that distance of each other count as one.
const COINCIDENT: f64 = 30.0;

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub id: u32,
    pub at: DVec2,
}

/// Drops one coordinate, so that loops that are anticlockwise about `normal` stay so.
pub fn projection_along(normal: DVec3) -> impl Fn(DVec3) -> DVec2 + Copy {
    let axis = normal.abs().max_position();
    let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
    let (u, v) = if normal[axis] < 0.0 { (v, u) } else { (u, v) };
    move |point| DVec2::new(point[u], point[v])
}

pub fn sides(ring: &[Corner]) -> impl Iterator<Item = [Corner; 2]> {
    let next = ring.iter().skip(1).chain(ring.first());
    ring.iter().zip(next).map(|(&from, &to)| [from, to])
}

fn orientation(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    (b - a).perp_dot(c - a)
}

/// `outline` runs anticlockwise and the holes clockwise.
pub fn triangulate(outline: &[Corner], holes: &[&[Corner]], mut emit: impl FnMut([u32; 3])) {
    if outline.len() < 3 {
        return;
    }
    if !holes.is_empty() {
        return Ears::new(&bridge_holes(outline, holes)).clip_all(emit);
    }
    if outline.len() > 3 && !is_plainly_convex(outline) {
        return Ears::new(outline).clip_all(emit);
    }
    for side in outline[1..].windows(2) {
        emit([outline[0].id, side[0].id, side[1].id]);
    }
}

fn is_plainly_convex(ring: &[Corner]) -> bool {
    let (mut before, mut at) = (ring[ring.len() - 2].at, ring[ring.len() - 1].at);
    ring.iter().all(|next| {
        let convex = orientation(before, at, next.at) > 1e-7 * before.distance_squared(next.at);
        (before, at) = (at, next.at);
        convex
    })
}

/// One ring that visits each hole along a doubled edge.
fn bridge_holes(outline: &[Corner], holes: &[&[Corner]]) -> Vec<Corner> {
    let from_rightmost = |hole: &&[Corner]| {
        let mut hole = hole.to_vec();
        let rightmost = (0..hole.len()).max_by(|&a, &b| hole[a].at.x.total_cmp(&hole[b].at.x));
        hole.rotate_left(rightmost.unwrap_or(0));
        hole
    };
    let mut holes: Vec<Vec<Corner>> = holes.iter().map(from_rightmost).collect();
    // Bridges then lead to the right, where no unbridged hole is left to cross.
    holes.sort_by(|a, b| b[0].at.x.total_cmp(&a[0].at.x));
    let mut ring = outline.to_vec();
    for hole in holes {
        let (start, landing) = (hole[0], find_landing(&ring, hole[0].at));
        let detour = [ring[landing]].into_iter().chain(hole).chain([start]);
        ring.splice(landing..landing, detour);
    }
    ring
}

/// The nearest corner to the right that `point` can see.
fn find_landing(ring: &[Corner], point: DVec2) -> usize {
    let faces_point = |index: usize| {
        let [before, at, after] = [ring.len() - 1, 0, 1].map(|k| ring[(index + k) % ring.len()].at);
        let (left_of_first, left_of_second) = (
            orientation(before, at, point),
            orientation(at, after, point),
        );
        if orientation(before, at, after) > 0.0 {
            left_of_first > 0.0 && left_of_second > 0.0
        } else {
            left_of_first > 0.0 || left_of_second > 0.0
        }
    };
    let is_clear = |target: DVec2| {
        let slack = COLLINEAR * point.distance_squared(target);
        sides(ring).all(|[a, b]| {
            let (side_a, side_b) = (
                orientation(point, target, a.at),
                orientation(point, target, b.at),
            );
            a.at == target
                || b.at == target
                || side_a.min(side_b) > slack
                || side_a.max(side_b) < -slack
                || (a.at - point)
                    .dot(target - point)
                    .max((b.at - point).dot(target - point))
                    < 0.0
                || (a.at - target)
                    .dot(point - target)
                    .max((b.at - target).dot(point - target))
                    < 0.0
                || orientation(a.at, b.at, point) * orientation(a.at, b.at, target) > 0.0
        })
    };
    let mut candidates: Vec<usize> = (0..ring.len()).collect();
    candidates.sort_by_cached_key(|&index| {
        let at = ring[index].at;
        (at.x <= point.x, at.distance_squared(point).to_bits())
    });
    let mut visible = candidates.iter().filter(|&&index| faces_point(index));
    let landing = visible.find(|&&index| is_clear(ring[index].at));
    *landing.unwrap_or(&candidates[0])
}

struct Ears<'a> {
    ring: &'a [Corner],
    /// The corners before and after each one that is left.
    links: Vec<[usize; 2]>,
    /// The corners that are not convex. Only those can lie in an ear.
    blockers: Vec<usize>,
    slack: f64,
}

impl<'a> Ears<'a> {
    fn new(ring: &'a [Corner]) -> Self {
        let count = ring.len();
        let reach = ring.iter().map(|c| (c.at - ring[0].at).abs().max_element());
        let mut ears = Self {
            ring,
            links: (0..count)
                .map(|i| [(i + count - 1) % count, (i + 1) % count])
                .collect(),
            blockers: Vec::new(),
            slack: COLLINEAR * reach.fold(0.0, f64::max),
        };
        ears.blockers = (0..count)
            .filter(|&index| !ears.is_convex(index, ears.slack))
            .collect();
        ears
    }

    fn triangle(&self, index: usize) -> [Corner; 3] {
        let [before, after] = self.links[index];
        [before, index, after].map(|corner| self.ring[corner])
    }

    fn is_convex(&self, index: usize, slack: f64) -> bool {
        let [a, b, c] = self.triangle(index).map(|corner| corner.at);
        orientation(a, b, c) > slack * a.distance(c)
    }

    fn coincide(&self, a: DVec2, b: DVec2) -> bool {
        a.abs_diff_eq(b, COINCIDENT * self.slack)
    }

    /// Whether the corner is doubled, or the tip of a spike with no width. Either would mislead
    /// `is_ear`.
    fn is_needle(&self, index: usize) -> bool {
        let [a, b, c] = self.triangle(index).map(|corner| corner.at);
        let doubles_back = || {
            let length = a.distance_squared(b).max(c.distance_squared(b)).sqrt();
            (a - b).dot(c - b) > 0.0
                && orientation(a, b, c).abs() <= COINCIDENT * self.slack * length
        };
        self.coincide(a, b) || self.coincide(b, c) || doubles_back()
    }

    /// Whether the corner is convex, and no other corner comes within `margin` of its triangle.
    fn is_ear(&self, index: usize, margin: f64) -> bool {
        if !self.is_convex(index, margin.min(self.slack)) {
            return false;
        }
        let corners @ [a, b, c] = self.triangle(index).map(|corner| corner.at);
        let reach = margin.max(COINCIDENT * self.slack);
        let (low, high) = (a.min(b).min(c) - reach, a.max(b).max(c) + reach);
        let left_by = |margin: f64, side: usize, point: DVec2| {
            let (from, to) = (corners[side % 3], corners[(side + 1) % 3]);
            orientation(from, to, point) > margin * from.distance(to)
        };
        let blocks = |&blocker: &usize| {
            let point = self.ring[blocker].at;
            if !(low.cmple(point) & point.cmple(high)).all() || self.links[index].contains(&blocker)
            {
                return false;
            }
            let Some(touched) = corners
                .iter()
                .position(|&corner| self.coincide(corner, point))
            else {
                return (0..3).all(|side| left_by(-margin, side, point));
            };
            // The ring passes here twice, which matters if the other pass heads into the triangle.
            let enters = |end: usize| {
                [touched, touched + 2]
                    .iter()
                    .all(|&side| left_by(reach, side, self.ring[end].at))
            };
            self.links[blocker].into_iter().any(enters)
        };
        !self.blockers.iter().any(blocks)
    }

    /// The first sound ear from `start` on, or else the corner whose loss does the least harm.
    fn find_ear(&self, start: usize, left: usize) -> usize {
        let corners = || std::iter::successors(Some(start), |&i| Some(self.links[i][1])).take(left);
        let area = |&index: &usize| {
            let [a, b, c] = self.triangle(index);
            orientation(a.at, b.at, c.at).abs().to_bits()
        };
        let ear_within = |margin: f64| corners().find(|&i| self.is_ear(i, margin * self.slack));
        // Clipping needles moves edges a little, so a wide margin is tried first.
        [4.0 * COINCIDENT, 1.0, -1.0]
            .into_iter()
            .find_map(ear_within)
            .or_else(|| corners().min_by_key(area))
            .unwrap_or(start)
    }

    fn clip_all(mut self, mut emit: impl FnMut([u32; 3])) {
        let mut start = 0;
        let mut needles: Vec<usize> = (0..self.ring.len())
            .filter(|&i| self.is_needle(i))
            .collect();
        for left in (3..=self.ring.len()).rev() {
            let ear = match needles.pop() {
                Some(needle) => needle,
                None if left == 3 => start,
                None => self.find_ear(start, left),
            };
            let [a, b, c] = self.triangle(ear).map(|corner| corner.id);
            if a != b && b != c && c != a {
                emit([a, b, c]);
            }
            let [before, after] = self.links[ear];
            self.links[before][1] = after;
            self.links[after][0] = before;
            self.blockers
                .retain(|index| ![before, ear, after].contains(index));
            needles.retain(|index| ![before, after].contains(index));
            for neighbour in [before, after] {
                if self.is_needle(neighbour) {
                    needles.push(neighbour);
                }
                if !self.is_convex(neighbour, self.slack) {
                    self.blockers.push(neighbour);
                }
            }
            // Skipping a corner gives plumper triangles than a fan.
            start = self.links[after][1];
        }
    }
}
