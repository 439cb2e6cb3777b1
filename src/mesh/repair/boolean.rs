//! The union or difference of two closed surfaces in general position.
//!
//! Exact tests say where the edges of each pass through the faces of the other. All else follows
//! from those by counting, so the result is closed even where a surface crosses itself.

use std::collections::BTreeMap;

use glam::DVec3;
use rayon::prelude::*;

use super::{
    crossing::crossing,
    perturb::{Face, PerturbedMesh, Point, Sources},
};
use crate::mesh::{
    Bounds, LoopTracer, TriangleBvh, area_normal,
    edges::{Edge, edges_of, undirected},
    triangulate::triangulate,
};

/// A crossing is snapped onto its face's unperturbed plane from up to this many times `growth`
/// away.
const SNAPPING: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Union,
    Difference,
}

pub struct Boolean<'a> {
    pub sources: &'a Sources,
    pub growth: f64,
}

/// Where an edge, going from its lower point to its higher, passes through a face of the other
/// surface.
#[derive(Clone, Copy)]
struct Crossing {
    edge: Edge,
    along: f64,
    face: u32,
    /// The change in winding number: 1 where the edge enters the other solid, and -1 where it
    /// leaves.
    step: i32,
    point: u32,
}

/// One of the two surfaces.
struct Operand<'a> {
    perturbed: &'a PerturbedMesh,
    /// The index of the operand's first point in the result.
    first_point: u32,
    edges: Vec<Edge>,
    /// The crossings, sorted by edge and then along it.
    crossings: Vec<Crossing>,
    /// How often the result has the surface at each point. It is -1 for a flipped surface.
    copies: Vec<i32>,
}

impl Boolean<'_> {
    /// Returns `None` where the operands were not in general position after all.
    pub fn apply(
        &self,
        operation: Operation,
        a: &PerturbedMesh,
        b: &PerturbedMesh,
    ) -> Option<PerturbedMesh> {
        let bvhs = rayon::join(|| a.probe(), || b.probe());
        let mut points = [&a.points[..], &b.points].concat();
        let operands = [
            self.operand(a, (b, &bvhs.1), 0, 1, &mut points),
            self.operand(
                b,
                (a, &bvhs.0),
                a.points.len() as u32,
                i32::from(operation == Operation::Union),
                &mut points,
            ),
        ];
        let intersection_edges = intersection_edges(operands.each_ref())?;
        let places = Vec::from_iter(points.iter().map(|point| point.grown));
        let (mut faces, mut tracer) = (Vec::new(), LoopTracer::default());
        for (operand, intersection_edges) in operands.iter().zip(intersection_edges) {
            operand.add_faces(intersection_edges, &places, &mut tracer, &mut faces)?;
        }
        let mut perturbed = PerturbedMesh { points, faces };
        perturbed.drop_unused_points();
        Some(perturbed)
    }

    /// What a surface that crosses itself encloses, once. It is `None` where the surface folds through itself at a vertex,
    /// or where three of its layers overlap.
    pub fn unite_with_itself(&self, mesh: &PerturbedMesh) -> Option<PerturbedMesh> {
        let mut points = mesh.points.clone();
        let mut own = self.crossed(mesh, (mesh, &mesh.probe()), 0, &mut points);
        own.count_copies(|_| 0);
        // The outermost point lies within no other part.
        let height = |&point: &usize| points[point].grown.x;
        let outermost = (0..mesh.points.len()).max_by(|a, b| height(a).total_cmp(&height(b)))?;
        let shift = 1 - own.copies[outermost];
        own.copies.iter_mut().for_each(|count| *count += shift);
        if !own.copies.iter().all(|count| (0..=1).contains(count)) {
            return None;
        }
        let [edges, _] = intersection_edges([&own; 2])?;
        let (places, mut faces) = (
            Vec::from_iter(points.iter().map(|point| point.grown)),
            Vec::new(),
        );
        own.add_faces(edges, &places, &mut LoopTracer::default(), &mut faces)?;
        let mut united = PerturbedMesh { points, faces };
        united.drop_unused_points();
        Some(united)
    }

    /// `outside` is how often the result has the part of the surface that lies outside the other.
    fn operand<'h>(
        &self,
        perturbed: &'h PerturbedMesh,
        (other, bvh): (&PerturbedMesh, &TriangleBvh),
        first_point: u32,
        outside: i32,
        points: &mut Vec<Point>,
    ) -> Operand<'h> {
        let mut operand = self.crossed(perturbed, (other, bvh), first_point, points);
        operand.count_copies(|point| outside - bvh.winding(point));
        operand
    }

    /// An operand with its crossings, whose points are added to `points`. Its copies are not yet counted.
    fn crossed<'h>(
        &self,
        perturbed: &'h PerturbedMesh,
        (other, bvh): (&PerturbedMesh, &TriangleBvh),
        first_point: u32,
        points: &mut Vec<Point>,
    ) -> Operand<'h> {
        let mut edges = Vec::from_iter(
            perturbed
                .faces
                .iter()
                .flat_map(|face| edges_of(face.corners))
                .filter(|[a, b]| a < b),
        );
        edges.par_sort_unstable();
        edges.dedup();
        let crossings_of = |&edge: &Edge| {
            let ends = edge.map(|end| perturbed.points[end as usize].grown);
            let near = bvh.tree.overlapping(&Bounds::of(ends)).into_iter();
            let mut found = Vec::from_iter(near.filter_map(|face| {
                let (along, enters) = crossing(ends, bvh.triangles[face as usize])?;
                Some(Crossing {
                    edge,
                    along,
                    face,
                    step: if enters { 1 } else { -1 },
                    point: 0,
                })
            }));
            found.sort_by(|a, b| a.along.total_cmp(&b.along));
            found
        };
        let mut crossings: Vec<Crossing> = edges.par_iter().flat_map_iter(crossings_of).collect();
        for crossing in &mut crossings {
            crossing.point = points.len() as u32;
            points.push(self.point_of(crossing, perturbed, other));
        }
        Operand {
            perturbed,
            first_point,
            edges,
            crossings,
            copies: Vec::new(),
        }
    }

    fn point_of(
        &self,
        crossing: &Crossing,
        perturbed: &PerturbedMesh,
        other: &PerturbedMesh,
    ) -> Point {
        let [from, to] = crossing.edge.map(|end| perturbed.points[end as usize]);
        let plane = &self.sources.0[other.faces[crossing.face as usize].source as usize];
        let [start, end] = [from, to].map(|end| (end.original - plane.corner).dot(plane.normal));
        let exact = (start / (start - end)).clamp(0.0, 1.0);
        let is_near = (exact - crossing.along).abs() * from.original.distance(to.original)
            < SNAPPING * self.growth;
        Point {
            grown: from.grown.lerp(to.grown, crossing.along),
            original: from.original
                + (to.original - from.original) * if is_near { exact } else { crossing.along },
        }
    }
}

/// The intersection edges in each face of each operand.
fn intersection_edges(operands: [&Operand; 2]) -> Option<[BTreeMap<u32, Vec<Edge>>; 2]> {
    // Each entry has the two faces, whether the first one's intersection edge starts there, and the
    // point.
    let mut ends = Vec::new();
    for (side, operand) in operands.iter().enumerate() {
        for (face, own) in operand.perturbed.faces.iter().zip(0..) {
            for edge in edges_of(face.corners) {
                for crossing in operand.crossings_of(edge) {
                    let enters = (crossing.step > 0) == (edge[0] < edge[1]);
                    ends.push(match side {
                        0 => ([own, crossing.face], enters, crossing.point),
                        _ => ([crossing.face, own], !enters, crossing.point),
                    });
                }
            }
        }
    }
    ends.sort_unstable();
    let mut intersection_edges: [BTreeMap<u32, Vec<Edge>>; 2] = Default::default();
    for ends in ends.chunk_by(|a, b| a.0 == b.0) {
        let &[([first, second], false, end), (_, true, start)] = ends else {
            return None;
        };
        intersection_edges[0]
            .entry(first)
            .or_default()
            .push([start, end]);
        intersection_edges[1]
            .entry(second)
            .or_default()
            .push([end, start]);
    }
    Some(intersection_edges)
}

impl Operand<'_> {
    fn crossings_of(&self, edge: Edge) -> &[Crossing] {
        let rest = &self.crossings[self
            .crossings
            .partition_point(|c| c.edge < undirected(edge))..];
        &rest[..rest
            .iter()
            .take_while(|c| c.edge == undirected(edge))
            .count()]
    }

    /// `at` is asked once for each shell, and the crossings carry that along its edges.
    fn count_copies(&mut self, at: impl Fn(DVec3) -> i32) {
        let mut links = Vec::from_iter(self.edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
        links.par_sort_unstable();
        let mut copies = vec![None; self.perturbed.points.len()];
        for (seed, point) in self.perturbed.points.iter().enumerate() {
            let mut open = Vec::from_iter(
                copies[seed]
                    .is_none()
                    .then(|| (seed as u32, at(point.grown))),
            );
            while let Some((point, count)) = open.pop() {
                if copies[point as usize].is_some() {
                    continue;
                }
                copies[point as usize] = Some(count);
                let onward = links[links.partition_point(|link| link[0] < point)..].iter();
                for &[_, next] in onward
                    .take_while(|link| link[0] == point)
                    .filter(|link| copies[link[1] as usize].is_none())
                {
                    let entered: i32 = self
                        .crossings_of([point, next])
                        .iter()
                        .map(|c| c.step)
                        .sum();
                    open.push((next, count - if point < next { entered } else { -entered }));
                }
            }
        }
        self.copies = copies.into_iter().flatten().collect();
    }

    /// Adds what is kept of an edge: the nth place where that starts is joined to the nth where it
    /// ends.
    fn add_kept(&self, edge: Edge, kept: &mut Vec<Edge>) -> Option<()> {
        let [low, high] = undirected(edge);
        let changes = [(self.first_point + low, self.copies[low as usize])]
            .into_iter()
            .chain(self.crossings_of(edge).iter().map(|c| (c.point, -c.step)))
            .chain([(self.first_point + high, -self.copies[high as usize])]);
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for (point, change) in changes {
            let list = if (change > 0) == (edge[0] == low) {
                &mut starts
            } else {
                &mut ends
            };
            list.extend(std::iter::repeat_n(point, change.unsigned_abs() as usize));
        }
        (starts.len() == ends.len())
            .then(|| kept.extend(starts.into_iter().zip(ends).map(Edge::from)))
    }

    fn add_faces(
        &self,
        mut intersection_edges: BTreeMap<u32, Vec<Edge>>,
        places: &[DVec3],
        tracer: &mut LoopTracer,
        faces: &mut Vec<Face>,
    ) -> Option<()> {
        for (face, index) in self.perturbed.faces.iter().zip(0..) {
            let corners @ [a, b, c] = face.corners.map(|corner| self.first_point + corner);
            let Some(mut edges) = intersection_edges.remove(&index) else {
                let copies = self.copies[face.corners[0] as usize];
                let corners = if copies < 0 { [a, c, b] } else { corners };
                faces.extend(std::iter::repeat_n(
                    Face { corners, ..*face },
                    copies.unsigned_abs() as usize,
                ));
                continue;
            };
            edges_of(face.corners)
                .into_iter()
                .try_for_each(|edge| self.add_kept(edge, &mut edges))?;
            let at = |point: u32| places[point as usize];
            let normal = area_normal(corners.map(at));
            let area: f64 = edges
                .iter()
                .map(|&[from, to]| area_normal([a, from, to].map(at)).dot(normal))
                .sum();
            tracer.trace(places, &edges, normal * area.signum(), |outline, holes| {
                triangulate(outline, holes, |corners| {
                    faces.push(Face { corners, ..*face })
                });
            });
        }
        Some(())
    }
}
