//! The faces along which separate things touch.

use glam::DVec3;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Fragment, SharedFace};
use crate::mesh::{AabbTree, Bounds, Moments, Surface, area_normal};

/// When two faces count as touching.
#[derive(Clone, Copy)]
pub struct TouchTolerance {
    pub distance: f64,
    /// The cosine of the widest angle between them.
    pub facing: f64,
    /// An area under this fraction of the smaller surface is rounding along an edge.
    pub min_area: f64,
}

/// A surface, and where its origin lies.
pub type Placed<'a> = (DVec3, &'a Surface);

type Polygon = SmallVec<[DVec3; 8]>;

impl Fragment {
    pub fn placed(&self) -> Placed<'_> {
        (self.mass.centre, &self.surface)
    }
}

/// The faces where the outsides of two `wanted` surfaces lie within `distance` of each other.
pub fn touching_faces(
    surfaces: &[Placed],
    distance: f64,
    wanted: impl Fn(u32, u32) -> bool + Sync,
) -> Vec<SharedFace> {
    let triangles = |index: u32| outer_triangles(&surfaces[index as usize]);
    // Separately modelled faces are parallel within 10°.
    let fit = TouchTolerance {
        distance,
        facing: 0.985,
        min_area: 1e-5,
    };
    faces_between(surfaces.len(), triangles, fit, wanted)
}

/// Like `touching_faces`, for `count` things with any triangles.
pub fn faces_between<T: Iterator<Item = [DVec3; 3]>>(
    count: usize,
    triangles: impl Fn(u32) -> T + Sync,
    fit: TouchTolerance,
    wanted: impl Fn(u32, u32) -> bool + Sync,
) -> Vec<SharedFace> {
    let bounds = |index: u32| Bounds::of(triangles(index).flatten()).grown(fit.distance);
    let boxes: Vec<Bounds> = (0..count as u32).into_par_iter().map(bounds).collect();
    let exposed =
        Vec::from_iter((0..boxes.len() as u32).filter(|&i| boxes[i as usize].min.is_finite()));
    let tree = AabbTree::new(exposed.iter().map(|&index| boxes[index as usize]));
    let faces_of = |&first: &u32| {
        let (own, mut others) = (boxes[first as usize], Vec::new());
        tree.search(
            |bounds| bounds.overlaps(&own),
            |found| others.push(exposed[found as usize]),
        );
        others.retain(|&second| first < second && wanted(first, second));
        others.sort_unstable();
        let faces = others.into_iter().flat_map(|second| {
            let pair = [first, second].map(|index| (triangles(index), boxes[index as usize]));
            let smaller = pair[0].1.diagonal().min(pair[1].1.diagonal());
            let patches = patches(pair, fit).into_iter();
            let patches =
                patches.filter(move |patch| patch.1.measure > fit.min_area * smaller * smaller);
            patches.map(move |(normal, moments)| SharedFace {
                fragments: [first, second],
                area: moments.measure,
                centre: moments.centre(),
                normal,
                section: moments.second_moment(),
                strength: 1.0,
            })
        });
        faces.collect::<Vec<_>>()
    };
    exposed.par_iter().flat_map_iter(faces_of).collect()
}

fn outer_triangles<'a>(
    &(origin, surface): &Placed<'a>,
) -> impl Iterator<Item = [DVec3; 3]> + use<'a> {
    let at = move |vertex: u32| origin + surface.positions[vertex as usize].as_dvec3();
    let outer = surface.triangles.iter().filter(|triangle| !triangle.inner);
    outer.map(move |triangle| triangle.vertices.map(at))
}

/// One contact patch for each direction in which two things touch, with its normal out of the
/// first.
fn patches<T: Iterator<Item = [DVec3; 3]>>(
    [first, second]: [(T, Bounds); 2],
    fit: TouchTolerance,
) -> Vec<(DVec3, Moments)> {
    let near = |triangles: T, bounds: Bounds| {
        let near = triangles.filter(|&corners| Bounds::of(corners).overlaps(&bounds));
        Vec::from_iter(near.map(|corners| (corners, area_normal(corners).normalize_or_zero())))
    };
    let (own, other) = (near(first.0, second.1), near(second.0, first.1));
    let tree = AabbTree::new(other.iter().map(|triangle| Bounds::of(triangle.0)));
    let mut patches: Vec<(DVec3, Moments)> = Vec::new();
    for (corners, normal) in own.into_iter().filter(|own| own.1 != DVec3::ZERO) {
        let reach = Bounds::of(corners).grown(fit.distance);
        let add = |index: u32| {
            let (across, facing) = other[index as usize];
            if facing.dot(normal) > -fit.facing {
                return;
            }
            let polygon = overlap(corners, normal, across, fit.distance);
            for side in polygon.windows(2).skip(1) {
                let known = patches
                    .iter()
                    .position(|patch| patch.0.dot(normal) > fit.facing);
                let patch = match known {
                    Some(known) => &mut patches[known],
                    None => patches.push_mut((normal, Moments::about(polygon[0]))),
                };
                patch
                    .1
                    .add_triangle([polygon[0], side[0], side[1]], -normal);
            }
        };
        tree.search(|bounds| bounds.overlaps(&reach), add);
    }
    patches
}

/// The part of `across` that lies over a triangle, and within `distance` of its plane, by polygon
/// clipping (Sutherland and Hodgman 1974).
fn overlap(corners: [DVec3; 3], normal: DVec3, across: [DVec3; 3], distance: f64) -> Polygon {
    let slab = [normal, -normal].map(|side| (corners[0] + side * distance, side));
    let sides = (0..3).map(|edge| {
        (
            corners[edge],
            (corners[(edge + 1) % 3] - corners[edge]).cross(normal),
        )
    });
    (slab.into_iter().chain(sides)).fold(
        Polygon::from_slice(&across),
        |polygon, (point, outward)| {
            let mut inside = Polygon::new();
            for (index, &from) in polygon.iter().enumerate() {
                let to = polygon[(index + 1) % polygon.len()];
                let [start, end] = [from, to].map(|at| (at - point).dot(outward));
                inside.extend((start <= 0.0).then_some(from));
                inside.extend(
                    ((start <= 0.0) != (end <= 0.0)).then(|| from.lerp(to, start / (start - end))),
                );
            }
            inside
        },
    )
}
