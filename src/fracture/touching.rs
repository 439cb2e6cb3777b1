//! The faces along which separate things touch.

use glam::DVec3;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Fragment, SharedFace};
use crate::mesh::{Bounds, BoxTree, Moments, Surface, area_normal};

/// Faces touch only if they are parallel within 10°.
const FACING: f64 = 0.985;
/// A smaller share of the smaller surface is rounding along an edge.
const LEAST_AREA: f64 = 1e-5;

/// A surface, and where its origin lies.
pub type Placed<'a> = (DVec3, &'a Surface);

type Polygon = SmallVec<[DVec3; 8]>;

impl Fragment {
    pub fn placed(&self) -> Placed<'_> {
        (self.mass.centre, &self.surface)
    }
}

/// Where outer faces of two `wanted` surfaces lie within `distance` of each other.
pub fn touching_faces(
    surfaces: &[Placed],
    distance: f64,
    wanted: impl Fn(u32, u32) -> bool + Sync,
) -> Vec<SharedFace> {
    let bounds = |surface: &Placed| Bounds::of(outer_triangles(surface).flatten()).grown(distance);
    let boxes: Vec<Bounds> = surfaces.par_iter().map(bounds).collect();
    let exposed =
        Vec::from_iter((0..boxes.len() as u32).filter(|&i| boxes[i as usize].min.is_finite()));
    let tree = BoxTree::new(exposed.iter().map(|&index| boxes[index as usize]));
    let faces_of = |&first: &u32| {
        let (own, mut others) = (boxes[first as usize], Vec::new());
        tree.search(
            |bounds| bounds.overlaps(&own),
            |found| others.push(exposed[found as usize]),
        );
        others.retain(|&second| first < second && wanted(first, second));
        others.sort_unstable();
        let faces = others.into_iter().flat_map(|second| {
            let pair =
                [first, second].map(|index| (&surfaces[index as usize], boxes[index as usize]));
            let smaller = pair[0].1.diagonal().min(pair[1].1.diagonal());
            let patches = patches(pair, distance).into_iter();
            let patches =
                patches.filter(move |patch| patch.1.measure > LEAST_AREA * smaller * smaller);
            patches.map(move |(normal, moments)| SharedFace {
                fragments: [first, second],
                area: moments.measure,
                centre: moments.centre(),
                normal,
                section: moments.spread(),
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

/// One for each direction in which the two touch, with its normal out of the first.
fn patches([first, second]: [(&Placed, Bounds); 2], distance: f64) -> Vec<(DVec3, Moments)> {
    let near = |surface: &Placed, bounds: Bounds| {
        let near =
            outer_triangles(surface).filter(|&corners| Bounds::of(corners).overlaps(&bounds));
        Vec::from_iter(near.map(|corners| (corners, area_normal(corners).normalize_or_zero())))
    };
    let (own, other) = (near(first.0, second.1), near(second.0, first.1));
    let tree = BoxTree::new(other.iter().map(|triangle| Bounds::of(triangle.0)));
    let mut patches: Vec<(DVec3, Moments)> = Vec::new();
    for (corners, normal) in own {
        let reach = Bounds::of(corners).grown(distance);
        let add = |index: u32| {
            let (across, facing) = other[index as usize];
            if facing.dot(normal) > -FACING {
                return;
            }
            let polygon = overlap(corners, normal, across, distance);
            for side in polygon.windows(2).skip(1) {
                let known = patches
                    .iter()
                    .position(|patch| patch.0.dot(normal) > FACING);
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

/// The part of `across` that lies over a triangle, and within `distance` of its plane.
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
