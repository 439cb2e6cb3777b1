//! Intersects every cell with the solid, touching only the triangles near it.
//!
//! A cell that the surface does not reach is a piece as it is. The others are halved into groups
//! again and again, and each group gets the solid clipped to the box around it.

use std::{
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering},
};

use glam::DVec3;
use rayon::prelude::*;

use super::{
    Progress,
    cells::Cells,
    collision,
    convex::ConvexCell,
    island::Island,
    piece::Piece,
    polyhedron::{Knife, Origin, Plane, Polyhedron},
    stock::Stock,
};
use crate::mesh::{Bounds, Tracer, halve};

/// Clipping to a box costs more than it saves for a group this small.
const SMALLEST_GROUP: usize = 3;

pub struct Cutter<'a> {
    pub stock: &'a Stock<'a>,
    pub cells: &'a Cells,
    tolerance: f64,
    done: AtomicUsize,
    progress: Progress<'a>,
}

/// One thread's buffers.
pub struct Tools {
    pub convex: ConvexCell,
    pub knife: Knife,
    pub tracer: Tracer,
}

impl Tools {
    pub fn new(tolerance: f64) -> Self {
        Self {
            convex: ConvexCell::new(tolerance),
            knife: Knife::new(tolerance),
            tracer: Tracer::default(),
        }
    }
}

/// A cell that the surface may pass through.
struct BorderCell {
    cell: u32,
    neighbours: Vec<u32>,
    /// Around the solid within the cell.
    bounds: Bounds,
    pieces: Vec<Piece>,
}

enum Survey {
    Done(Vec<Piece>),
    Border(BorderCell),
}

/// What is left of a body.
type Remnant = (u32, Polyhedron);

impl<'a> Cutter<'a> {
    pub fn new(stock: &'a Stock, cells: &'a Cells, progress: Progress<'a>) -> Self {
        let tolerance = cells.tolerance(stock.bounds.size());
        Self {
            stock,
            cells,
            tolerance,
            done: AtomicUsize::new(0),
            progress,
        }
    }

    /// In the order of their cells.
    pub fn cut(&self) -> Vec<Piece> {
        let around = self.stock.around();
        let cells = (0..self.cells.count() as u32).into_par_iter();
        let survey = |tools: &mut Tools, cell| self.survey(cell, around, tools);
        let mut surveys: Vec<Survey> = cells.map_init(|| self.tools(), survey).collect();
        let border = surveys.iter_mut().filter_map(|survey| match survey {
            Survey::Border(cell) => Some(cell),
            Survey::Done(_) => None,
        });
        let remnants = (0..).zip(self.stock.polyhedra()).collect();
        self.descend(remnants, &mut border.collect::<Vec<_>>(), &mut self.tools());
        let pieces = surveys.into_iter().flat_map(|survey| match survey {
            Survey::Done(pieces) | Survey::Border(BorderCell { pieces, .. }) => pieces,
        });
        pieces.collect()
    }

    fn tools(&self) -> Tools {
        Tools::new(self.tolerance)
    }

    fn survey(&self, cell: u32, around: Bounds, tools: &mut Tools) -> Survey {
        let shape = self.cells.carve(cell, around, tools);
        let Some(mut bounds) = self.surface_within(&shape) else {
            let corner = shape.points.first();
            let bodies = corner
                .map(|&at| self.stock.bodies_at(at))
                .unwrap_or_default();
            let remnants = bodies.into_iter().map(|body| (body, &shape));
            return Survey::Done(self.finish(cell, remnants, tools));
        };
        for &corner in &shape.points {
            if !bounds.contains(corner) && !self.stock.bodies_at(corner).is_empty() {
                bounds = bounds.with(corner);
            }
        }
        let bounds = bounds.intersection(shape.bounds());
        Survey::Border(BorderCell {
            cell,
            neighbours: shape.walls().collect(),
            bounds: bounds.grown(0.01 * bounds.diagonal() + 100.0 * self.tolerance),
            pieces: Vec::new(),
        })
    }

    /// A box around the triangles that may reach a convex cell, if any do.
    fn surface_within(&self, cell: &Polyhedron) -> Option<Bounds> {
        let margin = 10.0 * self.tolerance;
        let reach = cell.bounds().grown(margin);
        let planes = || cell.faces.iter().map(|face| cell.plane_of(face));
        let found = Cell::new(Bounds::EMPTY);
        let wanted = |bounds: &Bounds| {
            let lowest =
                |normal: DVec3| DVec3::select(normal.cmpgt(DVec3::ZERO), bounds.min, bounds.max);
            let is_news = || found.get().union(bounds.intersection(reach)) != found.get();
            bounds.overlaps(&reach)
                && is_news()
                && planes().all(|plane| plane.height_of(lowest(plane.normal)) <= margin)
        };
        self.stock.probe.tree.search(wanted, |triangle| {
            let corners = self.stock.probe.triangles[triangle as usize];
            if planes().all(|plane| corners.iter().any(|&at| plane.height_of(at) <= margin)) {
                found.set(found.get().union(Bounds::of(corners)));
            }
        });
        (found.get() != Bounds::EMPTY).then(|| found.get().grown(margin))
    }

    fn descend(
        &self,
        mut remnants: Vec<Remnant>,
        group: &mut [&mut BorderCell],
        tools: &mut Tools,
    ) {
        if group.len() <= SMALLEST_GROUP {
            return group
                .iter_mut()
                .for_each(|cell| self.cut_border(cell, &remnants, tools));
        }
        let is_large = group.len() > 32 || remnants.iter().any(|r| r.1.faces.len() > 2000);
        let (low, high) = halve(group, group.len() / 2, |cell| cell.bounds.centre());
        let copy = remnants.clone();
        let mut halves = [(copy, low), (std::mem::take(&mut remnants), high)];
        let run = |(remnants, group): &mut (Vec<Remnant>, &mut [&mut BorderCell]),
                   tools: &mut Tools| {
            let bounds = group
                .iter()
                .map(|cell| cell.bounds)
                .fold(Bounds::EMPTY, Bounds::union);
            let walls = Plane::sides_of(bounds).map(|plane| (plane, Origin::Scaffold));
            clip_all(remnants, walls, &mut tools.knife);
            self.descend(std::mem::take(remnants), group, tools);
        };
        if is_large {
            halves
                .par_iter_mut()
                .for_each(|half| run(half, &mut self.tools()));
        } else {
            halves.iter_mut().for_each(|half| run(half, tools));
        }
    }

    fn cut_border(&self, border: &mut BorderCell, remnants: &[Remnant], tools: &mut Tools) {
        let mut remnants = remnants.to_vec();
        let wall = |&other: &u32| (self.cells.wall(border.cell, other), Origin::Wall(other));
        clip_all(
            &mut remnants,
            border.neighbours.iter().map(wall),
            &mut tools.knife,
        );
        let remnants = remnants.iter().map(|(body, shape)| (*body, shape));
        border.pieces = self.finish(border.cell, remnants, tools);
    }

    /// Makes the pieces of one cell.
    fn finish<'b>(
        &self,
        cell: u32,
        remnants: impl Iterator<Item = (u32, &'b Polyhedron)>,
        tools: &mut Tools,
    ) -> Vec<Piece> {
        let mut pieces = Vec::with_capacity(1);
        for (body, shape) in remnants {
            for island in Island::all_of(shape, &mut tools.tracer) {
                let moments = island.moments();
                if moments.measure > 0.0 {
                    let mass = moments.mass_properties(1.0);
                    let hulls = collision::hulls(self, body, &island, &moments, tools);
                    pieces.push(Piece::new(self.stock, cell, body, island, mass, hulls));
                }
            }
        }
        if self.cells.count() > 1 {
            super::separate::separate(&mut pieces);
        }
        let (done, total) = (
            self.done.fetch_add(1, Ordering::Relaxed),
            self.cells.count(),
        );
        if done % total.div_ceil(256) == 0 {
            (self.progress)(done as f64 / total as f64);
        }
        pieces
    }
}

fn clip_all(
    remnants: &mut Vec<Remnant>,
    walls: impl Iterator<Item = (Plane, Origin)>,
    knife: &mut Knife,
) {
    for (plane, origin) in walls {
        remnants.retain_mut(|(_, shape)| {
            knife.clip(shape, plane, origin);
            !shape.is_empty()
        });
    }
}
