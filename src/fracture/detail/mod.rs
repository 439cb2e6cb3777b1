//! Rough inner faces and jagged cracks, for drawing only.
//!
//! All pieces of a solid are moved by one field, and both sides of a cut are triangulated alike. So
//! the unbroken object shows no seam.

mod displace;
mod field;
#[cfg(test)]
mod tests;
mod triangulation;

use std::{
    collections::{BTreeMap, HashMap},
    str::FromStr,
};

use glam::DVec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        error::{Error, Result},
        math::median,
    },
    fracture::{Corners, Fracture},
    mesh::{AabbTree, Bounds, PrimvarSource, Surface, SurfaceTriangle, TriangleBvh, area_normal},
};
use field::DisplacementField;
pub use field::smoothstep;

/// The default bump size as a fraction of a piece's width. Depth and resolution are fractions of
/// that size, and `JAGGED` of the depth.
const SIZE: f64 = 0.55;
const DEPTH: f64 = 0.24;
const RESOLUTION: f64 = 0.15;
const JAGGED: f64 = 0.85;
/// Triangles on inner faces: what the default resolution is coarsened to, and the most allowed.
const TRIANGLE_BUDGET: [f64; 2] = [5e6, 5e7];
/// Triangles per square of the resolution.
const TRIANGLES_PER_SQUARE: f64 = 5.0;
/// Corners of different pieces are one within this fraction of a piece's width, from f64 and from
/// f32.
const SAME_CORNER: [f64; 2] = [1e-8, 1e-5];

/// Settings for rough inner faces. Lengths are in metres, and what is left out suits the pieces'
/// size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// How far a face moves in and out.
    pub depth: Option<f64>,
    /// The width of the largest bumps.
    pub size: Option<f64>,
    /// The fraction of `depth` that is left at the outer surface.
    pub jagged: Option<f64>,
    /// The longest edge.
    pub resolution: Option<f64>,
}

/// A piece, with its surface relative to `centre`.
struct PieceSurface<'a> {
    centre: DVec3,
    surface: &'a mut Surface,
    corners: &'a mut Corners,
}

impl Detail {
    /// Fails where inner faces of this area would get too many triangles.
    pub fn check_resolution(&self, cut_area: f64) -> Result<()> {
        let finest = resolution_for(cut_area, TRIANGLE_BUDGET[1]);
        match self.resolution {
            Some(resolution) if resolution < finest => Err(Error::input(format!(
                "a resolution of {resolution} would give over {} million triangles; make it at least {:.2e}",
                TRIANGLE_BUDGET[1] / 1e6,
                1.01 * finest
            ))),
            _ => Ok(()),
        }
    }
}

/// The edge length that divides an area into so many triangles.
fn resolution_for(area: f64, triangles: f64) -> f64 {
    (TRIANGLES_PER_SQUARE * area / triangles).sqrt()
}

impl FromStr for Detail {
    type Err = String;

    /// Parses settings such as `depth=0.02,jagged=1`.
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let mut detail = Self::default();
        for setting in text.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let (slot, range) = match key.trim() {
                "depth" => (&mut detail.depth, 0.0..=1e5),
                "size" => (&mut detail.size, 1e-6..=1e5),
                "resolution" => (&mut detail.resolution, 1e-6..=1e5),
                "jagged" => (&mut detail.jagged, 0.0..=1.0),
                other => {
                    return Err(format!(
                        "unknown key `{other}`; write on, off, or some of depth=, size=, jagged= and resolution=, with commas between"
                    ));
                }
            };
            let number = value
                .trim()
                .parse()
                .ok()
                .filter(|number| range.contains(number));
            *slot = Some(number.ok_or_else(|| {
                format!(
                    "{key} must be a number from {} to {}",
                    range.start(),
                    range.end()
                )
            })?);
        }
        Ok(detail)
    }
}

/// Roughens the fragments. `detail_of` is asked for each of their material groups.
pub fn roughen_fracture(
    cut: &mut Fracture,
    corners: &mut [Corners],
    detail_of: impl Fn(u32) -> Option<Detail>,
    seed: u64,
) -> Result<()> {
    let mut groups: BTreeMap<u32, Vec<PieceSurface>> = BTreeMap::new();
    for (fragment, corners) in cut.fragments.iter_mut().zip(corners) {
        let piece = PieceSurface {
            centre: fragment.mass.centre,
            surface: &mut fragment.surface,
            corners,
        };
        groups.entry(fragment.group).or_default().push(piece);
    }
    for (group, mut surfaces) in groups {
        detail_of(group).map_or(Ok(()), |detail| {
            roughen(&mut surfaces, (&detail, &|_| true), SAME_CORNER[0], seed)
        })?;
    }
    Ok(())
}

/// Whether an inner face is ever laid open.
pub type IsOpen<'a> = &'a (dyn Fn(&SurfaceTriangle) -> bool + Sync);

/// Roughens the open faces of surfaces, each of which comes with the position of its origin.
pub fn roughen_surfaces(
    pieces: Vec<(DVec3, &mut Surface)>,
    detail: (&Detail, IsOpen),
    seed: u64,
) -> Result<()> {
    let mut corners: Vec<Corners> = pieces
        .par_iter()
        .map(|(centre, surface)| corners_of(*centre, surface))
        .collect();
    let surfaces = pieces.into_iter().zip(&mut corners);
    let mut surfaces = Vec::from_iter(surfaces.map(|((centre, surface), corners)| PieceSurface {
        centre,
        surface,
        corners,
    }));
    let sources = Vec::from_iter(
        surfaces
            .iter()
            .map(|own| PrimvarSource::of_surface(own.surface)),
    );
    roughen(&mut surfaces, detail, SAME_CORNER[1], seed)?;
    (surfaces.par_iter_mut().zip(sources)).for_each(|(own, source)| {
        if let Some(source) = source.filter(|_| own.surface.primvars.is_empty()) {
            source
                .transfer()
                .onto(own.surface, glam::DAffine3::IDENTITY);
        }
    });
    Ok(())
}

fn corners_of(centre: DVec3, surface: &Surface) -> Corners {
    let (mut corners, mut known) = (Corners::default(), HashMap::new());
    for position in &surface.positions {
        let point = *known
            .entry(position.to_array().map(f32::to_bits))
            .or_insert_with(|| {
                corners.points.push(centre + position.as_dvec3());
                corners.points.len() as u32 - 1
            });
        corners.point_of.push(point);
    }
    corners
}

fn roughen(
    surfaces: &mut [PieceSurface],
    (detail, is_open): (&Detail, IsOpen),
    same_corner: f64,
    seed: u64,
) -> Result<()> {
    let open_faces = |piece: &PieceSurface| {
        let all = piece
            .surface
            .triangles
            .iter()
            .filter(|triangle| triangle.inner);
        let open = all
            .zip(piece.triangles(true))
            .filter(|entry| is_open(entry.0));
        Vec::from_iter(open.map(|entry| entry.1))
    };
    let open = TriangleBvh::new(surfaces.iter().flat_map(open_faces).collect());
    let cut_area: f64 = (open.triangles.iter())
        .map(|&corners| area_normal(corners).length())
        .sum();
    let Some(width) = median(surfaces.iter().map(PieceSurface::width))
        .filter(|&width| width > 0.0 && cut_area > 0.0)
    else {
        return Ok(());
    };
    let deep_enough = detail.depth.map_or(0.0, |depth| 0.5 * depth / DEPTH);
    let size = detail.size.unwrap_or((SIZE * width).max(deep_enough));
    detail.check_resolution(cut_area)?;
    let coarsened = resolution_for(cut_area, TRIANGLE_BUDGET[0]);
    let resolution = detail
        .resolution
        .unwrap_or((RESOLUTION * size).max(coarsened));
    let cracks = Cracks::weld(surfaces, same_corner * width);
    let outside = surfaces
        .iter()
        .flat_map(|piece| piece.triangles(false))
        .collect();
    let depth = detail.depth.unwrap_or(DEPTH * size);
    let field = DisplacementField::new(
        outside,
        [depth, size, resolution],
        detail.jagged.unwrap_or(JAGGED),
        seed,
    );
    let is_near = |piece: &&mut PieceSurface| {
        let reach = Bounds::of(piece.corners.points.iter().copied()).grown(field.slide_range());
        piece.points_of(true).next().is_some() && !open.tree.overlapping(&reach).is_empty()
    };
    (surfaces.par_iter_mut().filter(is_near)).for_each(|piece| {
        displace::roughen_piece(piece, (&cracks, &open, is_open), &field, resolution)
    });
    Ok(())
}

impl PieceSurface<'_> {
    fn points_of(&self, inner: bool) -> impl Iterator<Item = [u32; 3]> {
        let triangles = self
            .surface
            .triangles
            .iter()
            .filter(move |triangle| triangle.inner == inner);
        triangles.map(|triangle| {
            triangle
                .vertices
                .map(|vertex| self.corners.point_of[vertex as usize])
        })
    }

    fn triangles(&self, inner: bool) -> impl Iterator<Item = [DVec3; 3]> {
        self.points_of(inner)
            .map(|points| points.map(|point| self.corners.points[point as usize]))
    }

    fn width(&self) -> f64 {
        let cone = |corners: [DVec3; 3]| area_normal(corners).dot(corners[0] - self.centre) / 3.0;
        self.triangles(true)
            .chain(self.triangles(false))
            .map(cone)
            .sum::<f64>()
            .cbrt()
    }
}

/// The corners of all inner faces.
struct Cracks {
    points: Vec<DVec3>,
    tree: AabbTree,
    tolerance: f64,
}

impl Cracks {
    /// Gives a corner the very same coordinates in all pieces, so that they all decide alike.
    fn weld(surfaces: &mut [PieceSurface], tolerance: f64) -> Self {
        let own = |piece: &PieceSurface| {
            let mut points = Vec::from_iter(piece.points_of(true).flatten());
            points.sort_unstable();
            points.dedup();
            points
        };
        let used: Vec<Vec<u32>> = surfaces.par_iter().map(own).collect();
        let all = surfaces.iter().zip(&used).flat_map(|(piece, own)| {
            own.iter()
                .map(|&point| piece.corners.points[point as usize])
        });
        let all = Self::of(all.collect(), tolerance);
        let first_near = |at: DVec3| {
            all.tree
                .overlapping(&Bounds::of([at]).grown(tolerance))
                .into_iter()
                .min()
        };
        surfaces.par_iter_mut().zip(used).for_each(|(piece, own)| {
            for point in own {
                let at = &mut piece.corners.points[point as usize];
                *at = first_near(*at).map_or(*at, |first| all.points[first as usize]);
            }
        });
        let firsts = all
            .points
            .par_iter()
            .enumerate()
            .filter(|&(index, &at)| first_near(at) == Some(index as u32));
        Self::of(firsts.map(|(_, &at)| at).collect(), tolerance)
    }

    fn of(points: Vec<DVec3>, tolerance: f64) -> Self {
        let tree = AabbTree::new(points.iter().map(|&at| Bounds::of([at])));
        Self {
            points,
            tree,
            tolerance,
        }
    }

    /// The corners between the ends of an edge, in order. Bricks meet at such T-junctions.
    fn on(&self, ends: [DVec3; 2]) -> Vec<DVec3> {
        let near = self
            .tree
            .overlapping(&Bounds::of(ends).grown(self.tolerance))
            .into_iter();
        let mut on = Vec::from_iter(near.map(|index| self.points[index as usize]).filter(|&at| {
            crate::mesh::nearest_on_segment(ends, at).distance(at) < self.tolerance
                && ends
                    .iter()
                    .all(|end| end.distance(at) > 10.0 * self.tolerance)
        }));
        on.sort_by_key(|at| at.distance(ends[0]).to_bits());
        on
    }
}
