//! The convex cells that a pattern divides space into.

use glam::DVec3;
use rayon::prelude::*;

use super::{
    blocks::Block,
    convex::ConvexCell,
    cutter::Scratch,
    polyhedron::{Origin, Plane, Polyhedron},
};
use crate::mesh::{AabbTree, Bounds};

/// Sites nearer to each other than this fraction of the solid's size are one site.
const SAME_SITE: f64 = 1e-6;

pub enum Cells {
    Voronoi {
        sites: Vec<DVec3>,
        tree: AabbTree,
    },
    Grid {
        bounds: Bounds,
        counts: [usize; 3],
    },
    /// Cells that need not meet face to face.
    Blocks {
        blocks: Vec<Block>,
        interlock: bool,
    },
}

impl Cells {
    pub fn voronoi(sites: &[DVec3], size: f64) -> Self {
        let tree_of = |sites: &[DVec3]| AabbTree::new(sites.iter().map(|&site| Bounds::of([site])));
        let tree = tree_of(sites);
        let is_first_there = |&site: &u32| {
            let near = Bounds::of([sites[site as usize]]).grown(SAME_SITE * size);
            let mut first = site;
            tree.search(
                |bounds| bounds.overlaps(&near),
                |other| first = first.min(other),
            );
            first == site
        };
        // Neighbours get nearby numbers, which suits the caches here and in the simulator.
        let order: Vec<u32> = tree.order().collect();
        let distinct = order.into_par_iter().filter(is_first_there);
        let sites: Vec<DVec3> = distinct.map(|site| sites[site as usize]).collect();
        let tree = tree_of(&sites);
        Self::Voronoi { sites, tree }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Voronoi { sites, .. } => sites.len(),
            Self::Grid { counts, .. } => counts.iter().product(),
            Self::Blocks { blocks, .. } => blocks.len(),
        }
    }

    /// Whether the pieces would jam unless their hulls were set back. Other cells are square, and
    /// their walls are meant to lie on the solid's faces.
    pub fn interlock(&self) -> bool {
        match self {
            Self::Voronoi { .. } => true,
            Self::Grid { .. } => false,
            Self::Blocks { interlock, .. } => *interlock,
        }
    }

    /// The distance within which a point lies on a wall.
    pub fn tolerance(&self, size: DVec3) -> f64 {
        match self.interlock() {
            true => 1e-11 * size.length(),
            // Files round their faces to f32.
            false => (2e-7 * size.length()).min(1e-5 * size.min_element()),
        }
    }

    /// The plane between two neighbours, facing out of `cell`. Both get the same bits.
    #[inline]
    pub fn wall(&self, cell: u32, neighbour: u32) -> Plane {
        if neighbour < cell && !matches!(self, Self::Blocks { .. }) {
            return self.wall_to_later(neighbour, cell).flipped();
        }
        self.wall_to_later(cell, neighbour)
    }

    #[inline]
    fn wall_to_later(&self, cell: u32, neighbour: u32) -> Plane {
        match self {
            Self::Voronoi { sites, .. } => {
                let (a, b) = (sites[cell as usize], sites[neighbour as usize]);
                Plane::through(a.midpoint(b), (b - a).normalize())
            }
            Self::Grid { bounds, counts } => {
                let (low, high) = (place_in(*counts, cell), place_in(*counts, neighbour));
                let axis = (0..3).find(|&axis| low[axis] != high[axis]).unwrap_or(0);
                let fraction = high[axis] as f64 / counts[axis] as f64;
                Plane::through(bounds.min + bounds.size() * fraction, DVec3::AXES[axis])
            }
            Self::Blocks { blocks, .. } => blocks[cell as usize].walls[neighbour as usize],
        }
    }

    /// The part of the cell that lies within `around`.
    pub fn carve(&self, cell: u32, around: Bounds, scratch: &mut Scratch) -> Polyhedron {
        let wall = |neighbour: u32| (self.wall(cell, neighbour), Origin::Wall(neighbour));
        if let Self::Voronoi { sites, tree } = self {
            scratch.convex.reset(around);
            let clip = |shape: &mut ConvexCell, neighbour| {
                let (plane, origin) = wall(neighbour);
                shape.clip(plane, origin)
            };
            carve_voronoi(
                sites,
                tree,
                cell,
                &mut scratch.convex,
                |shape| &shape.points,
                clip,
            );
            if let Some(shape) = scratch.convex.polyhedron() {
                return shape;
            }
        }
        let mut carved = Polyhedron::cuboid(around);
        let mut clip = |shape: &mut Polyhedron, neighbour| {
            let (plane, origin) = wall(neighbour);
            scratch.clipper.clip(shape, plane, origin)
        };
        let shape = &mut carved;
        match self {
            Self::Voronoi { sites, tree } => {
                carve_voronoi(sites, tree, cell, shape, |shape| &shape.points, clip)
            }
            Self::Blocks { blocks, .. } => {
                for wall in 0..blocks[cell as usize].walls.len() as u32 {
                    clip(shape, wall);
                }
            }
            Self::Grid { counts, .. } => {
                let strides = [1, counts[0] as u32, (counts[0] * counts[1]) as u32];
                for (axis, place) in place_in(*counts, cell).into_iter().enumerate() {
                    if place > 0 {
                        clip(shape, cell - strides[axis]);
                    }
                    if place + 1 < counts[axis] {
                        clip(shape, cell + strides[axis]);
                    }
                }
            }
        }
        carved
    }
}

/// A cell's grid coordinates. X counts fastest, then Y, then Z.
fn place_in([x, y, _]: [usize; 3], cell: u32) -> [usize; 3] {
    let cell = cell as usize;
    [cell % x, cell / x % y, cell / (x * y)]
}

/// Clips a Voronoi cell by its nearest sites, out to the security radius (Lévy and Bonneel 2013). A
/// site cuts the cell only if it is nearer to one of its corners than the cell's own site is.
fn carve_voronoi<Shape>(
    sites: &[DVec3],
    tree: &AabbTree,
    cell: u32,
    shape: &mut Shape,
    points: impl Fn(&Shape) -> &[DVec3],
    mut clip: impl FnMut(&mut Shape, u32) -> bool,
) {
    let site = sites[cell as usize];
    let mut nearest = tree.nearest_first(site);
    let mut limit = f64::MAX;
    loop {
        let may_cut = |bounds: &Bounds| {
            let mut corners = points(shape).iter();
            corners.any(|&at| bounds.distance_squared(at) <= site.distance_squared(at))
        };
        let Some(neighbour) = nearest.next(limit, may_cut) else {
            return;
        };
        if neighbour != cell && clip(shape, neighbour) {
            let reach = points(shape).iter().map(|&at| site.distance_squared(at));
            limit = 4.0 * reach.fold(0.0, |a, b| if b > a { b } else { a });
        }
    }
}
