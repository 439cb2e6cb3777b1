//! Quickhull (Barber et al. 1996). The hull grows farthest point first, so that it can stop at any
//! size.
//!
//! Points lie on an integer grid, where "can this point see that face" has an exact answer.

use glam::{DVec3, I64Vec3};

/// Coordinates must stay within this of zero, so that face normals fit in 64 bits.
pub const GRID_RADIUS: f64 = (1 << 29) as f64;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Facet {
    /// Indices of points, anticlockwise from outside.
    pub corners: [u32; 3],
    /// The facet across the edge that starts at each corner.
    pub neighbours: [u32; 3],
    pub normal: DVec3,
    pub double_area: f64,
    offset: f64,
    exact_normal: I64Vec3,
    /// The head of the facet's outside set, which is the highest point above it.
    outside: u32,
    height: f64,
    pub alive: bool,
}

impl Facet {
    pub fn height_of(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }
}

/// Four points far apart, the last one below the triangle of the others, and its depth there.
pub fn widest_tetrahedron(points: &[DVec3]) -> ([u32; 4], f64) {
    fn farthest(points: &[DVec3], distance: impl Fn(DVec3) -> f64) -> usize {
        let distances = points.iter().map(|&point| distance(point)).enumerate();
        let best = distances.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
        best.0
    }
    let a = farthest(points, DVec3::length_squared);
    let origin = points[a];
    let b = farthest(points, |p| p.distance_squared(origin));
    let edge = points[b] - origin;
    let c = farthest(points, |p| edge.cross(p - origin).length_squared());
    let normal = edge.cross(points[c] - origin).normalize_or_zero();
    let d = farthest(points, |p| normal.dot(p - origin).abs());
    let height = normal.dot(points[d] - origin);
    let corners = if height > 0.0 {
        [b, a, c, d]
    } else {
        [a, b, c, d]
    };
    (corners.map(|index| index as u32), height.abs())
}

/// Grows the hull. Facets that are not `alive` are leftovers. Points within `tolerance` of the hull
/// are left out.
pub fn grow(points: &[DVec3], start: [u32; 4], tolerance: f64, max_vertices: usize) -> Vec<Facet> {
    let mut hull = Growth {
        points,
        tolerance,
        facets: Vec::with_capacity(5 * points.len().min(max_vertices)),
        next_outside: vec![NONE; points.len()],
        fan_at: vec![NONE; points.len()],
        pending: Vec::with_capacity(64),
        removed: Vec::with_capacity(16),
    };
    let [a, b, c, d] = start;
    hull.add_facet([a, b, c], [1, 2, 3]);
    hull.add_facet([b, a, d], [0, 3, 2]);
    hull.add_facet([c, b, d], [0, 1, 3]);
    hull.add_facet([a, c, d], [0, 2, 1]);
    for point in 0..points.len() as u32 {
        hull.assign_to_outside_set(point, 0);
    }
    for _ in 4..max_vertices {
        let Some(facet) = hull.facet_under_highest_point() else {
            break;
        };
        hull.add_apex(facet);
    }
    hull.facets
}

struct Growth<'a> {
    points: &'a [DVec3],
    tolerance: f64,
    facets: Vec<Facet>,
    next_outside: Vec<u32>,
    /// The new facet whose base starts at each point of the horizon.
    fan_at: Vec<u32>,
    /// Facets with points above them.
    pending: Vec<u32>,
    removed: Vec<u32>,
}

impl Growth<'_> {
    fn add_facet(&mut self, corners: [u32; 3], neighbours: [u32; 3]) {
        let [a, b, c] = corners.map(|corner| self.points[corner as usize]);
        let exact_normal = (b - a).as_i64vec3().cross((c - a).as_i64vec3());
        let double_area = exact_normal.as_dvec3().length();
        let normal = exact_normal.as_dvec3() * double_area.recip();
        self.facets.push(Facet {
            corners,
            neighbours,
            normal,
            double_area,
            offset: normal.dot(a),
            exact_normal,
            outside: NONE,
            height: 0.0,
            alive: true,
        });
    }

    /// Puts the point into the outside set of the first facet from `first` on that it lies above.
    fn assign_to_outside_set(&mut self, point: u32, first: usize) {
        let position = self.points[point as usize];
        for (index, facet) in self.facets.iter_mut().enumerate().skip(first) {
            let height = facet.height_of(position);
            if height <= self.tolerance {
                continue;
            }
            if facet.outside == NONE {
                self.pending.push(index as u32);
            }
            let link = if height > facet.height {
                facet.height = height;
                &mut facet.outside
            } else {
                &mut self.next_outside[facet.outside as usize]
            };
            self.next_outside[point as usize] = std::mem::replace(link, point);
            return;
        }
    }

    fn facet_under_highest_point(&mut self) -> Option<u32> {
        let facets = &self.facets;
        self.pending.retain(|&facet| facets[facet as usize].alive);
        let height = |facet: &u32| facets[*facet as usize].height;
        let pending = self.pending.iter().copied();
        pending.max_by(|a, b| height(a).total_cmp(&height(b)))
    }

    fn sees(&self, point: u32, facet: &Facet) -> bool {
        let position = self.points[point as usize];
        let height = facet.height_of(position);
        if height.abs() > 1e-3 {
            return height > 0.0;
        }
        let arm = (position - self.points[facet.corners[0] as usize]).as_i64vec3();
        let term = |axis: usize| i128::from(arm[axis]) * i128::from(facet.exact_normal[axis]);
        term(0) + term(1) + term(2) > 0
    }

    /// Replaces all that the facet's highest point sees by a fan from that point.
    fn add_apex(&mut self, facet: u32) {
        let apex = self.facets[facet as usize].outside;
        let first_new = self.facets.len();
        self.facets[facet as usize].alive = false;
        self.removed.clear();
        self.removed.push(facet);
        let mut visited = 0;
        while let Some(&removed) = self.removed.get(visited) {
            visited += 1;
            (0..3).for_each(|edge| self.cross_edge(removed, edge, apex));
        }
        for new in first_new..self.facets.len() {
            let next = self.fan_at[self.facets[new].corners[1] as usize];
            self.facets[new].neighbours[1] = next;
            self.facets[next as usize].neighbours[2] = new as u32;
        }
        for index in 0..self.removed.len() {
            let mut point = self.facets[self.removed[index] as usize].outside;
            while point != NONE {
                let next = self.next_outside[point as usize];
                if point != apex {
                    self.assign_to_outside_set(point, first_new);
                }
                point = next;
            }
        }
    }

    fn cross_edge(&mut self, removed: u32, edge: usize, apex: u32) {
        let facet = &self.facets[removed as usize];
        let (from, to) = (facet.corners[edge], facet.corners[(edge + 1) % 3]);
        let beyond = facet.neighbours[edge];
        let neighbour = &self.facets[beyond as usize];
        if !neighbour.alive {
            return;
        }
        if self.sees(apex, neighbour) {
            self.facets[beyond as usize].alive = false;
            self.removed.push(beyond);
            return;
        }
        let new = self.facets.len() as u32;
        for link in &mut self.facets[beyond as usize].neighbours {
            if *link == removed {
                *link = new;
            }
        }
        self.fan_at[from as usize] = new;
        self.add_facet([from, to, apex], [beyond, NONE, NONE]);
    }
}
