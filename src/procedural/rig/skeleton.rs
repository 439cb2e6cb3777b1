//! The skeleton of a tree or a pole: where its segments lie.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec3, Vec3Swizzles};

use super::{Tree, TreeKind};
use crate::{
    base::math::{Random, median},
    mesh::{Bounds, edges::edges_of, soup::Mesh},
};

/// The golden angle as a fraction of a revolution. Successive branches differ by it, so that none
/// lies over another.
const GOLDEN_FRACTION: f64 = 0.381_966;

/// One bone of a skeleton. A parent comes before its children.
#[derive(Clone, Copy)]
pub struct Segment {
    pub parent: Option<usize>,
    /// The joint to the parent is at the first end.
    pub ends: [DVec3; 2],
    pub radii: [f64; 2],
    /// The fraction of the length that lies inside the parent.
    pub embedded: f64,
    pub is_trunk: bool,
    /// The radius of the ball of leaves that the segment carries.
    pub leaves: f64,
}

/// The dimensions of a tree that stands on `foot`.
#[derive(Clone, Copy)]
pub struct Dimensions {
    pub foot: DVec3,
    pub height: f64,
    /// The width of the crown, or the reach of a lamp's arm.
    pub width: f64,
    pub radius: f64,
    /// The fraction of the height that has no branches.
    pub clear: f64,
}

impl Segment {
    pub fn length(&self) -> f64 {
        self.ends[0].distance(self.ends[1])
    }

    pub fn at(&self, fraction: f64) -> DVec3 {
        self.ends[0].lerp(self.ends[1], fraction)
    }

    pub fn transformed(self, transform: &DAffine3) -> Self {
        let scale = transform.matrix3.determinant().abs().cbrt();
        Self {
            ends: self.ends.map(|at| transform.transform_point3(at)),
            radii: self.radii.map(|radius| radius * scale),
            leaves: self.leaves * scale,
            ..self
        }
    }
}

impl Tree {
    /// Dimensions that the scene leaves out are measured on the model, if there is one.
    pub(super) fn dimensions(&self, model: Option<&Mesh>) -> Dimensions {
        let fitted = model.map(Dimensions::of);
        let is_tree = self.kind == TreeKind::Tree;
        let height = self
            .height
            .or(fitted.map(|fit| fit.height))
            .unwrap_or(if is_tree { 8.0 } else { 7.0 });
        Dimensions {
            foot: fitted.map_or(DVec3::ZERO, |fit| fit.foot),
            height,
            width: self
                .width
                .or(fitted.map(|fit| fit.width))
                .unwrap_or(height * if is_tree { 0.62 } else { 0.22 }),
            radius: self
                .radius
                .or(fitted.map(|fit| fit.radius))
                .unwrap_or(height / if is_tree { 42.0 } else { 70.0 }),
            clear: self.clear.or(fitted.map(|fit| fit.clear)).unwrap_or(0.35),
        }
    }

    pub(super) fn skeleton(
        &self,
        dimensions: &Dimensions,
        is_fitted: bool,
        random: &mut Random,
    ) -> Vec<Segment> {
        let is_tree = self.kind == TreeKind::Tree;
        let (top, taper, wander) = if is_tree {
            (0.92, 0.75, 0.12 * f64::from(!is_fitted))
        } else {
            (1.0, 0.4, 0.0)
        };
        let (count, mut at) = (self.segments as f64, dimensions.foot);
        let mut segments = Vec::new();
        for index in 0..self.segments {
            let lean = random.direction().with_y(0.0) * wander * f64::from(index > 0);
            let end = at + (DVec3::Y + lean) * (top * dimensions.height / count);
            segments.push(Segment {
                parent: index.checked_sub(1),
                ends: [std::mem::replace(&mut at, end), end],
                radii: [index, index + 1]
                    .map(|end| dimensions.radius * (1.0 - taper * end as f64 / count)),
                embedded: 0.0,
                is_trunk: true,
                leaves: if is_tree && index + 1 == self.segments {
                    0.2 * dimensions.width
                } else {
                    0.0
                },
            });
        }
        let phase = random.unit();
        for branch in (0..self.branches).filter(|_| is_tree) {
            let up = (branch as f64 + 0.5) / self.branches as f64;
            let azimuth = TAU * (phase + GOLDEN_FRACTION * branch as f64 + 0.06 * random.unit());
            self.add_branch(&mut segments, dimensions, [up, azimuth], random);
        }
        if self.kind == TreeKind::LampPost {
            let radius = segments[self.segments - 1].radii[1];
            segments.push(Segment {
                parent: Some(self.segments - 1),
                ends: [at, at + DVec3::new(1.0, 0.15, 0.0) * dimensions.width],
                radii: [radius, 0.8 * radius],
                embedded: (2.5 * radius / dimensions.width).min(0.5),
                is_trunk: false,
                leaves: 0.0,
            });
        }
        segments
    }

    /// `up` is the branch's height, as a fraction of the crown's.
    fn add_branch(
        &self,
        segments: &mut Vec<Segment>,
        dimensions: &Dimensions,
        [up, azimuth]: [f64; 2],
        random: &mut Random,
    ) {
        let place = (dimensions.clear + (0.93 - dimensions.clear) * up) * self.segments as f64;
        let (parent, trunk) = (place as usize, segments[place as usize]);
        let (start, girth) = (trunk.at(place.fract()), trunk.radii[0]);
        let bulge = (1.0 - (1.3 * up - 0.35).powi(2)).sqrt().max(0.45);
        let reach =
            (0.42 * dimensions.width * bulge * (0.85 + 0.3 * random.unit())).max(6.0 * girth);
        let (out, radius) = (DVec3::new(azimuth.cos(), 0.0, azimuth.sin()), 0.5 * girth);
        let elbow = start + (out + DVec3::Y * (0.3 + 0.4 * up)) * (0.55 * reach);
        let tip = elbow
            + (out + DVec3::Y * (0.45 + 0.5 * up) + random.direction() * 0.2) * (0.45 * reach);
        let inner = Segment {
            parent: Some(parent),
            ends: [start, elbow],
            radii: [radius, 0.7 * radius],
            embedded: (1.15 * girth + radius) / (0.55 * reach),
            is_trunk: false,
            leaves: 0.11 * dimensions.width,
        };
        let outer = Segment {
            parent: Some(segments.len()),
            ends: [elbow, tip],
            radii: [0.7 * radius, 0.35 * radius],
            embedded: 0.0,
            leaves: 0.17 * dimensions.width,
            ..inner
        };
        segments.extend([inner, outer]);
    }
}

impl Dimensions {
    fn of(model: &Mesh) -> Self {
        let bounds = model.bounds();
        let height = bounds.size().y;
        let level = |fraction: f64| {
            let y = bounds.min.y + fraction * height;
            let edges = model.all_corners().flat_map(edges_of);
            Bounds::of(
                edges
                    .filter(|[a, b]| (a.y < y) != (b.y < y))
                    .map(|[a, b]| a.lerp(b, (y - a.y) / (b.y - a.y))),
            )
        };
        let levels = Vec::from_iter((1..=14).map(|step| level(0.05 * f64::from(step))));
        let width = |bounds: &Bounds| bounds.size().xz().max_element().max(0.0);
        // The median of three levels is used, since roots flare and grass may stand around them.
        let girth = median(levels[..3].iter().map(width)).unwrap_or(0.0);
        let trunk = levels[..3]
            .iter()
            .find(|level| width(level) == girth && girth > 0.0)
            .unwrap_or(&bounds);
        let crown = levels
            .iter()
            .skip(2)
            .position(|level| width(level) > 3.0 * girth);
        Self {
            foot: trunk.centre().with_y(bounds.min.y),
            height,
            width: width(&bounds),
            radius: (girth / 2.0).clamp(height / 200.0, height / 15.0),
            clear: crown.map_or(0.7, |level| 0.05 * (level + 2) as f64),
        }
    }
}
