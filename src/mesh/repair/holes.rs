//! Tells a solid with holes from a sheet, and caps the holes.

use std::collections::{HashMap, HashSet};

use glam::DVec3;

use super::{Holes, crossing, facing::flat_regions};
use crate::mesh::{
    Bounds, LoopTracer, area_normal,
    edges::{Edge, boundary_of, edges_of, loop_edges, loops, undirected},
    soup::Mesh,
    triangulate::{Corner, projection_along, triangulate},
};

/// A shell whose caps exceed this fraction of its area is a sheet.
const MAX_CAPS: f64 = 0.85;
/// A shell with more than this fraction of its area in windows and doorways is a building's facade.
const MAX_OPENINGS: f64 = 0.004;
/// A shell whose caps pass through it, and exceed this fraction of its area, is a tangle of sheets.
const MAX_CROSSING_CAPS: f64 = 0.05;
/// The fraction of an opening's outline along which the wall goes on, or turns into a reveal.
const FRAMED: f64 = 0.6;
/// A loop that waves by up to this fraction of its size may get a skirt.
const MAX_SKIRT: f64 = 0.1;
/// A loop within this fraction of its size from a plane is flat.
const FLAT: f64 = 1e-4;
/// The minimum-area cap of a longer loop would take too long to find.
const MAX_NON_PLANAR_LOOP: usize = 300;

type Cap = [u32; 3];

/// The closed shell and how many holes it had, or `None` for a sheet.
pub fn filled(shell: &Mesh, holes: Holes) -> Option<(Mesh, usize)> {
    let mut rim = shell.boundary();
    if holes == Holes::Keep && !rim.is_empty() {
        return None;
    }
    rim.iter_mut().for_each(|edge| edge.reverse());
    let on_boundary: HashSet<u32> = rim.iter().map(|edge| edge[0]).collect();
    let mut face_at = HashMap::new();
    for (index, triangle) in shell.triangles.iter().enumerate() {
        let edges = edges_of(triangle.vertices).into_iter();
        let edges = edges.filter(|edge| edge.iter().all(|end| on_boundary.contains(end)));
        face_at.extend(edges.map(|edge| (undirected(edge), index)));
    }
    let (filler, rings) = (HoleFiller { shell, face_at }, loops(&rim));
    let caps = filler.caps(&rings);
    let mut closed = shell.clone();
    let mut like = &shell.triangles[0];
    for &cap in &caps {
        let beside = edges_of(cap)
            .into_iter()
            .find_map(|edge| filler.face_at.get(&undirected(edge)));
        like = beside.map_or(like, |&index| &shell.triangles[index]);
        closed.add_patch(cap, like);
    }
    let (area, capped) = (
        shell.area(),
        caps.iter()
            .map(|&cap| filler.normal(cap).length())
            .sum::<f64>(),
    );
    let is_facade =
        || filler.area_of_openings(&caps, closed.volume().signum()) >= MAX_OPENINGS * area;
    let has_volume = closed.volume().abs() > FLAT * area * shell.bounds().diagonal();
    if !has_volume || holes != Holes::Fill && (capped >= MAX_CAPS * area || is_facade()) {
        return None;
    }
    let crosses = |own: &Mesh| !crossing::crossing_triangles(own, shell.triangles.len()).is_empty();
    if capped >= MAX_CROSSING_CAPS * area && crosses(&closed) {
        let extended = filler.extended_to_planes(&rings, closed.volume().signum());
        let based = extended
            .and_then(|own| filled(&own, Holes::Fill))
            .map(|own| own.0);
        closed = based
            .filter(|own| !crosses(own))
            .or((holes == Holes::Fill).then_some(closed))?;
    }
    Some((closed, rings.len()))
}

struct HoleFiller<'a> {
    shell: &'a Mesh,
    /// The triangle at each edge that joins two points of the boundary.
    face_at: HashMap<Edge, usize>,
}

impl HoleFiller<'_> {
    fn at(&self, point: u32) -> DVec3 {
        self.shell.positions[point as usize]
    }

    fn normal(&self, cap: Cap) -> DVec3 {
        area_normal(cap.map(|point| self.at(point)))
    }

    fn area_normal_of(&self, ring: &[u32]) -> DVec3 {
        loop_edges(ring)
            .map(|[a, b]| self.normal([ring[0], a, b]))
            .sum()
    }

    /// The shell with a skirt from each wavy loop to the plane that lies just beyond it, as under a statue whose base is
    /// uneven. It is `None` where no loop is wavy, or one is far from any plane.
    fn extended_to_planes(&self, rings: &[Vec<u32>], winding: f64) -> Option<Mesh> {
        let mut mesh = self.shell.clone();
        for ring in rings {
            let outward = self.area_normal_of(ring).try_normalize()? * winding;
            let size = Bounds::of(ring.iter().map(|&point| self.at(point))).diagonal();
            let heights = ring.iter().map(|&point| self.at(point).dot(outward));
            let [low, high] =
                [f64::min, f64::max].map(|end| heights.clone().reduce(end).unwrap_or(0.0));
            if high - low > MAX_SKIRT * size {
                return None;
            } else if high - low < FLAT * size {
                continue;
            }
            let (first, count) = (mesh.positions.len() as u32, ring.len() as u32);
            let lowered = ring
                .iter()
                .zip(heights)
                .map(|(&point, own)| self.at(point) + outward * (high + 10.0 * FLAT * size - own));
            mesh.positions.extend(lowered);
            for (index, [a, b]) in (0..).zip(
                ring.iter()
                    .zip(ring.iter().cycle().skip(1))
                    .map(|(&a, &b)| [a, b]),
            ) {
                let like = self.shell.triangles[*self.face_at.get(&undirected([a, b]))?];
                let [below_a, below_b] = [index, (index + 1) % count].map(|own| first + own);
                mesh.add_patch([a, b, below_b], &like);
                mesh.add_patch([a, below_b, below_a], &like);
            }
        }
        (mesh.positions.len() > self.shell.positions.len()).then_some(mesh)
    }

    /// Flat loops in one plane are capped together, since one may be an island in another.
    fn caps(&self, rings: &[Vec<u32>]) -> Vec<Cap> {
        let mut by_size =
            Vec::from_iter(rings.iter().map(|ring| (self.area_normal_of(ring), ring)));
        by_size.sort_by(|a, b| b.0.length().total_cmp(&a.0.length()));
        let (mut caps, mut planes) = (Vec::new(), Vec::<(DVec3, Bounds, Vec<Edge>)>::new());
        for (normal, ring) in by_size {
            let bounds = Bounds::of(ring.iter().map(|&point| self.at(point)));
            let lies_in = |normal: DVec3, point: u32| {
                let height = |&other: &u32| (self.at(other) - self.at(point)).dot(normal).abs();
                ring.iter()
                    .all(|other| height(other) < FLAT * bounds.diagonal())
            };
            let around = planes.iter_mut().find(|(own, around, edges)| {
                around.contains(bounds.centre())
                    && own.dot(normal) < 0.0
                    && lies_in(*own, edges[0][0])
            });
            match (
                around,
                normal
                    .try_normalize()
                    .filter(|&normal| lies_in(normal, ring[0])),
            ) {
                (Some(plane), Some(_)) => plane.2.extend(loop_edges(ring)),
                (_, Some(normal)) => planes.push((
                    normal,
                    bounds.grown(FLAT * bounds.diagonal()),
                    loop_edges(ring).collect(),
                )),
                _ if ring.len() <= MAX_NON_PLANAR_LOOP => caps.extend(self.minimum_area_cap(ring)),
                _ => {
                    let corner = |&id: &u32| Corner {
                        id,
                        at: projection_along(normal)(self.at(id)),
                    };
                    triangulate(&Vec::from_iter(ring.iter().map(corner)), &[], |cap| {
                        caps.push(cap)
                    });
                }
            }
        }
        let mut tracer = LoopTracer::default();
        for (normal, _, edges) in planes {
            tracer.trace(&self.shell.positions, &edges, normal, |outline, holes| {
                triangulate(outline, holes, |cap| caps.push(cap));
            });
        }
        caps
    }

    /// The triangulation of least area, by dynamic programming (Barequet and Sharir 1995). It
    /// avoids slivers, and edges that the shell already has.
    fn minimum_area_cap(&self, ring: &[u32]) -> Vec<Cap> {
        let count = ring.len();
        let size = Bounds::of(ring.iter().map(|&point| self.at(point)))
            .diagonal()
            .powi(2);
        // Each part of the loop between two corners has a cost, and a third corner on that chord.
        let mut best = vec![vec![(0.0, 0); count]; count];
        for (from, to) in (2..count).flat_map(|span| (span..count).map(move |to| (to - span, to))) {
            let chord = self.at(ring[from]).distance_squared(self.at(ring[to]));
            let is_taken = self
                .face_at
                .contains_key(&undirected([ring[from], ring[to]]));
            let own = 0.01 * chord + if is_taken { size } else { 0.0 };
            let cost = |middle: usize| {
                let area = self.normal([ring[from], ring[middle], ring[to]]).length();
                let sliver = if area < 1e-6 * chord { chord } else { 0.0 };
                (
                    best[from][middle].0 + best[middle][to].0 + area + sliver + own,
                    middle,
                )
            };
            best[from][to] = (from + 1..to)
                .map(cost)
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or_default();
        }
        let (mut caps, mut chords) = (Vec::new(), vec![(0, count - 1)]);
        while let Some((from, to)) = chords.pop() {
            if to > from + 1 {
                let middle = best[from][to].1;
                caps.push([from, middle, to].map(|corner| ring[corner]));
                chords.extend([(from, middle), (middle, to)]);
            }
        }
        caps
    }

    /// The area of the upright, flat parts of the caps that lie in a wall, where a missing side
    /// would not.
    fn area_of_openings(&self, caps: &[Cap], winding: f64) -> f64 {
        let planes = flat_regions(&self.shell.positions, caps, 0.9999);
        let area = |region: &Vec<usize>| {
            let normal: DVec3 = region.iter().map(|&cap| self.normal(caps[cap])).sum();
            let (normal, area) = normal.normalize_and_length();
            let outline = boundary_of(region.iter().map(|&cap| caps[cap]));
            let length = |&[a, b]: &Edge| self.at(a).distance(self.at(b));
            let is_framed = |&&[a, b]: &&Edge| {
                self.face_at.get(&undirected([a, b])).is_some_and(|&face| {
                    let beside = self
                        .normal(self.shell.triangles[face].vertices)
                        .normalize_or_zero();
                    let inward = normal.cross(self.at(b) - self.at(a)).normalize_or_zero();
                    beside.dot(normal) > 0.999 || beside.dot(inward) * winding > 0.999
                })
            };
            let framed: f64 = outline.iter().filter(is_framed).map(length).sum();
            let is_opening = normal.y.abs() < 0.2
                && outline.len() > 3
                && framed > FRAMED * outline.iter().map(length).sum::<f64>();
            if is_opening { area } else { 0.0 }
        };
        planes.iter().map(area).sum()
    }
}
