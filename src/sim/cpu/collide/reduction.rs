//! Contact reduction (`reduction.wgsl`): collects candidate points, and keeps at most four of them.

use glam::{Mat4, Vec3A, Vec4};

use crate::sim::{
    cpu::quad::{Quad, position_of},
    rules::{
        FAR, HEIGHT_PENALTY, MAX_CANDIDATES, MIN_AREA_GAIN, MIN_POINT_SPACING, TIE_BREAK_X,
        TIE_BREAK_Y, TIE_BREAK_Z,
    },
};

const UNUSED: Vec4 = Vec4::new(0.0, 0.0, 0.0, FAR);
const TILT: Vec3A = Vec3A::new(TIE_BREAK_X, TIE_BREAK_Y, TIE_BREAK_Z);

pub struct Candidates {
    /// Each is a point on `a` and its gap. The spare slot lets `add` write without a branch.
    list: [Vec4; MAX_CANDIDATES as usize + 1],
    pub count: usize,
}

/// The points chosen so far, relative to the deepest one.
struct Polygon {
    /// The sides' outward normals, each as long as its side. A single point has none.
    sides: Option<[Vec3A; 3]>,
    /// Twice the area. That is also the offset of the second side, which alone misses the deepest
    /// point.
    area: f32,
}

impl Candidates {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            list: [Vec4::ZERO; _],
            count: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, point: Vec3A, gap: f32, max_gap: f32) {
        self.list[self.count] = point.extend(gap);
        self.count += usize::from((gap <= max_gap) & (self.count < MAX_CANDIDATES as usize));
    }

    /// The deepest candidate, and those that span the most area with it, as points and gaps.
    #[inline(always)]
    pub fn reduce(&self, normal: Vec3A, size: f32) -> (Quad, Vec4) {
        let mut chosen = [self.deepest(), UNUSED, UNUSED, UNUSED];
        let mut polygon = Polygon {
            sides: None,
            area: 0.0,
        };
        for slot in 1..self.count.min(4) {
            chosen[slot] = self.best_for_area(&polygon, chosen[0], normal, size);
            if chosen[slot].w == FAR {
                break;
            }
            let side =
                |from: usize, to: usize| normal.cross(Vec3A::from_vec4(chosen[to] - chosen[from]));
            let left = side(0, 1);
            let area = left.dot(Vec3A::from_vec4(chosen[2] - chosen[0]));
            let outward = -area.signum();
            polygon = match slot {
                1 => Polygon {
                    sides: Some([left, -left, left]),
                    area: 0.0,
                },
                _ => Polygon {
                    sides: Some([left * outward, side(1, 2) * outward, side(2, 0) * outward]),
                    area: area.abs(),
                },
            };
        }
        by_axis(chosen)
    }

    /// Four candidates from `first`, relative to `origin`. The last one repeats.
    #[inline(always)]
    fn four_from(&self, first: usize, origin: Vec4) -> (Quad, Vec4) {
        let at = |offset: usize| self.list[(first + offset).min(self.count - 1)] - origin;
        by_axis([at(0), at(1), at(2), at(3)])
    }

    #[inline(always)]
    fn deepest(&self) -> Vec4 {
        let mut deepest = 0;
        for first in (0..self.count).step_by(4) {
            let (offsets, gaps) = self.four_from(first, self.list[deepest]);
            let heights = offsets.dot(TILT) + gaps;
            let lowest = first + position_of(heights.min_element(), heights);
            deepest = if heights.min_element() < 0.0 {
                lowest
            } else {
                deepest
            };
        }
        self.list[deepest]
    }

    /// The candidate that adds the most area, if any adds enough. Height counts against a point:
    /// a body that stood on a wider but raised one would rock onto the one left out.
    #[inline(always)]
    fn best_for_area(&self, polygon: &Polygon, deepest: Vec4, normal: Vec3A, size: f32) -> Vec4 {
        let (mut best, mut best_score) = (UNUSED, 0.0);
        for first in (0..self.count).step_by(4) {
            let (offsets, heights) = self.four_from(first, deepest);
            let (gains, min_gain) = match polygon.sides {
                None => (
                    offsets.cross(normal).length_squared().sqrt() * size,
                    MIN_POINT_SPACING,
                ),
                Some([a, b, c]) => {
                    let beyond_b = offsets.dot(b) - polygon.area;
                    (
                        offsets.dot(a).max(beyond_b).max(offsets.dot(c)),
                        MIN_AREA_GAIN,
                    )
                }
            };
            let is_enough = gains.cmpgt(Vec4::splat(min_gain * size * size));
            let scores = gains / (heights.max(Vec4::ZERO) + HEIGHT_PENALTY * size);
            let scores = Vec4::select(is_enough, scores, Vec4::ZERO);
            let top = scores.max_element();
            if top > best_score {
                (best, best_score) = (self.list[first + position_of(top, scores)], top);
            }
        }
        best
    }
}

#[inline(always)]
fn by_axis([a, b, c, d]: [Vec4; 4]) -> (Quad, Vec4) {
    let turned = Mat4::from_cols(a, b, c, d).transpose();
    let (x, y, z) = (turned.x_axis, turned.y_axis, turned.z_axis);
    (Quad { x, y, z }, turned.w_axis)
}
