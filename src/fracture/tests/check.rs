//! What must hold for every cut.

use std::collections::BTreeMap;

use glam::DVec3;

use crate::{
    base::math::Random,
    fracture::{
        self, Corners, Fracture, FractureSettings, Fragment, Pattern, build_fragments,
        cells::Cells, cut_cells, input::CutterInput,
    },
    mesh::{Solid, area_normal},
};

#[track_caller]
pub fn cut(solid: &Solid, pattern: Pattern, seed: u64) -> Fracture {
    let (input, random) = (CutterInput::new(solid), Random::new(seed));
    let pieces = fracture::cut(&input, pattern, random, &|_| (), &mut Default::default());
    let (cut, corners) = build_fragments(&input, pieces.unwrap(), |corners| corners);
    check(solid, &cut, &corners, &format!("{pattern:?}, seed {seed}"));
    cut
}

#[track_caller]
pub fn by_recipe(solid: &Solid, recipe: &FractureSettings, seed: u64) -> Fracture {
    let (cut, corners) = unchecked(solid, recipe, seed);
    check(solid, &cut, &corners, &format!("{recipe:?}, seed {seed}"));
    cut
}

pub fn unchecked(solid: &Solid, recipe: &FractureSettings, seed: u64) -> (Fracture, Vec<Corners>) {
    (recipe.cut(solid, Random::new(seed), &|_| (), |corners| corners)).unwrap()
}

/// The total volume of pieces that must each be closed and wound outward.
#[track_caller]
pub fn closed_volume(cut: &Fracture, corners: &[Corners], case: &str) -> f64 {
    let volume = |(piece, corners)| measure(piece, corners, case).volume;
    let volumes = cut.fragments.iter().zip(corners).map(volume);
    volumes
        .inspect(|&volume| assert!(volume > 0.0, "{case}"))
        .sum()
}

#[track_caller]
pub fn voronoi(solid: &Solid, pieces: usize, seed: u64) -> Fracture {
    cut(solid, Pattern::Voronoi { pieces }, seed)
}

#[track_caller]
pub fn grid(solid: &Solid, cells: [usize; 3]) -> Fracture {
    cut(solid, Pattern::Grid { cells }, 0)
}

#[track_caller]
pub fn at_sites(solid: &Solid, sites: &[DVec3]) -> Fracture {
    let (cut, corners) = cut_at(solid, sites);
    check(solid, &cut, &corners, &format!("sites {sites:?}"));
    cut
}

/// Where a wall runs within rounding of a face of the solid, the film between them is neither
/// clearly cap nor clearly surface. Only closure and volume are defined.
#[track_caller]
pub fn at_grazing_sites(solid: &Solid, sites: &[DVec3]) {
    let ((cut, corners), case) = (cut_at(solid, sites), format!("sites {sites:?}"));
    let volume = closed_volume(&cut, &corners, &case);
    assert!((volume / solid.volume() - 1.0).abs() < 1e-6, "{case}");
}

fn cut_at(solid: &Solid, sites: &[DVec3]) -> (Fracture, Vec<Corners>) {
    let input = CutterInput::new(solid);
    let moved: Vec<DVec3> = sites.iter().map(|site| site - input.origin).collect();
    let pieces = cut_cells(
        &input,
        &Cells::voronoi(&moved, input.bounds.diagonal()),
        &|_| (),
        &mut Default::default(),
    );
    build_fragments(&input, pieces, |corners| corners)
}

#[derive(Default)]
struct Measures {
    volume: f64,
    outer: f64,
    inner: f64,
    inner_normal: DVec3,
}

/// Areas are summed unsigned, so a cap that bridges a hole or folds over shows as too much.
#[track_caller]
fn check(solid: &Solid, cut: &Fracture, corners: &[Corners], case: &str) {
    let mesh = solid.mesh();
    let area: f64 = mesh
        .triangles
        .iter()
        .map(|t| area_normal(mesh.corners(t)).length())
        .sum();
    let mut bonded = vec![(0.0, DVec3::ZERO); cut.fragments.len()];
    for face in &cut.faces {
        assert!(face.area > 0.0 && face.section.is_finite(), "{case}");
        for (fragment, sign) in face.fragments.into_iter().zip([1.0, -1.0]) {
            bonded[fragment as usize].0 += face.area;
            bonded[fragment as usize].1 += face.normal * face.area * sign;
        }
    }
    let (mut volume, mut outer) = (0.0, 0.0);
    for ((fragment, corners), (bond_area, bond_normal)) in
        cut.fragments.iter().zip(corners).zip(bonded)
    {
        let piece = measure(fragment, corners, case);
        let slack = 1e-6 * (piece.inner + piece.outer);
        assert!(piece.volume > 0.0 && !fragment.hulls.is_empty(), "{case}");
        assert!(
            (piece.volume / fragment.mass.mass - 1.0).abs() < 1e-6,
            "{case}: mass"
        );
        assert!(
            (piece.inner - bond_area).abs() < slack,
            "{case}: caps {}, bonds {bond_area}",
            piece.inner
        );
        assert!(
            piece.inner_normal.distance(bond_normal) < slack,
            "{case}: sides differ"
        );
        volume += piece.volume;
        outer += piece.outer;
    }
    assert!(
        (volume / solid.volume() - 1.0).abs() < 1e-6,
        "{case}: volume {volume} of {}",
        solid.volume()
    );
    assert!(
        (outer / area - 1.0).abs() < 1e-6,
        "{case}: outer area {outer} of {area}"
    );
}

#[track_caller]
fn measure(fragment: &Fragment, corners: &Corners, case: &str) -> Measures {
    let (mut measures, mut edges) = (Measures::default(), BTreeMap::new());
    for triangle in &fragment.surface.triangles {
        let points @ [a, b, c] = triangle
            .vertices
            .map(|vertex| corners.point_of[vertex as usize]);
        for edge in [(a, b), (b, c), (c, a)] {
            *edges.entry(edge).or_insert(0) += 1;
        }
        let points = points.map(|point| corners.points[point as usize] - fragment.mass.centre);
        let normal = area_normal(points);
        measures.volume += normal.dot(points[0]) / 3.0;
        if triangle.inner {
            measures.inner += normal.length();
            measures.inner_normal += normal;
        } else {
            measures.outer += normal.length();
        }
    }
    for (&(a, b), count) in &edges {
        assert_eq!(edges.get(&(b, a)), Some(count), "{case}: a crack");
    }
    assert!(
        fragment
            .surface
            .normals
            .iter()
            .all(|normal| normal.is_normalized()),
        "{case}"
    );
    measures
}
