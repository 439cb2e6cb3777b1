//! Lays out the bars of a concrete member.
//!
//! The member is sectioned by planes across each of its three axes, and every outline, set in by the cover, is a bar.
//! That gives a column its main bars and stirrups, and a slab or a wall a mat under each face.

use std::collections::BTreeMap;

use glam::{DMat3, DVec2, DVec3};
use rayon::prelude::*;

use super::structure::plan::{Ring, intersect, offset_rings};
use crate::mesh::{Bounds, Surface, area_normal, soup::Mesh};

/// The pieces of a section grow by this many metres, so that their outlines merge.
const SEAM: f64 = 2e-3;

/// Lengths in metres. The cover is measured to a bar's axis.
#[derive(Clone, Copy)]
pub struct BarLayout {
    pub spacing: f64,
    pub cover: f64,
}

/// The closed bars of a member. Each of its pieces comes with the position of its surface's origin.
pub fn lay_bars(pieces: &[(DVec3, &Surface)], layout: BarLayout) -> Vec<Vec<DVec3>> {
    let (origin, [x, y, z]) = (pieces[0].0, member_axes(pieces));
    let (mut bars, mut has_corners) = (Vec::new(), false);
    // Sections lie across the second axis of each frame.
    let frames = [[y, z, x], [z, x, y], [x, y, z]].map(|[a, b, c]| DMat3::from_cols(a, b, c));
    let in_frame = |axes: DMat3| {
        let mesh = |&(centre, surface): &(DVec3, &Surface)| {
            surface.to_mesh(|at| axes.transpose() * (centre - origin + at))
        };
        Vec::from_iter(pieces.iter().map(mesh).map(|mesh| (mesh.bounds(), mesh)))
    };
    let mut views = frames.map(|axes| {
        let meshes = in_frame(axes);
        (
            meshes
                .iter()
                .map(|own| own.0)
                .fold(Bounds::EMPTY, Bounds::union),
            axes,
            meshes,
        )
    });
    views.sort_by(|a, b| b.0.size().y.total_cmp(&a.0.size().y));
    for (rank, (bounds, axes, meshes)) in views.into_iter().enumerate() {
        let width = bounds.size().y - 2.0 * layout.cover;
        let gaps = (width / layout.spacing).ceil().max(1.0) as u32;
        // The last planes would repeat the corner bars that those before have laid.
        let skipped = u32::from(has_corners);
        has_corners = rank == 1;
        let rings = (skipped..=gaps - skipped)
            .into_par_iter()
            .flat_map_iter(|plane| {
                let height =
                    bounds.min.y + layout.cover + width * f64::from(plane) / f64::from(gaps);
                let placed = move |at: &DVec2| origin + axes * DVec3::new(at.x, height, at.y);
                let rings = covered_outlines(&meshes, height, layout.cover).into_iter();
                rings.map(move |ring| Vec::from_iter(ring.iter().chain(ring.first()).map(placed)))
            });
        bars.par_extend(rings);
    }
    bars
}

/// The outlines of the part of a plane that has its cover on all sides.
fn covered_outlines(meshes: &[(Bounds, Mesh)], height: f64, cover: f64) -> Vec<Ring> {
    let [below, above] = [-0.95, 0.95].map(|side| {
        let height = height + side * cover;
        let crossed = meshes
            .iter()
            .filter(|own| (own.0.min.y..=own.0.max.y).contains(&height));
        offset_rings(
            &Vec::from_iter(crossed.flat_map(|own| own.1.section(height))),
            SEAM,
        )
    });
    offset_rings(&intersect(&below, &above).concat(), -cover - SEAM)
}

/// A right-handed frame from the direction with the most outer area, and the next that is square to it.
fn member_axes(pieces: &[(DVec3, &Surface)]) -> [DVec3; 3] {
    let mut areas = BTreeMap::<_, DVec3>::new();
    for (centre, surface) in pieces {
        for face in surface.triangles.iter().filter(|face| !face.inner) {
            let area = area_normal(surface.corners(face, *centre));
            *areas
                .entry(
                    (area.normalize_or_zero() * 50.0)
                        .round()
                        .as_ivec3()
                        .to_array(),
                )
                .or_default() += area;
        }
    }
    let largest = |apart_from: DVec3| {
        let square = areas
            .values()
            .filter(|area| area.normalize_or_zero().dot(apart_from).abs() < 0.1);
        square
            .max_by_key(|area| area.length().to_bits())?
            .reject_from_normalized(apart_from)
            .try_normalize()
    };
    let first = largest(DVec3::ZERO).unwrap_or(DVec3::X);
    let second = largest(first).unwrap_or(first.any_orthonormal_vector());
    [first, second, first.cross(second)]
}
