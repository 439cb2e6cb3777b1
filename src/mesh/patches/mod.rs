//! A deforming mesh as patches that each move rigidly, so that the solvers see only kinematic bodies.
//!
//! The mesh is halved until no point strays from its patch's motion by more than a tolerance. `docs/directing.md` gives
//! the limits.

mod fit;
mod trajectories;

use glam::{DAffine3, DQuat, DVec3};
use rayon::prelude::*;

pub use fit::RigidFit;

use self::trajectories::Trajectories;
use super::{
    Animation, Bounds, TriangleCollider, area_normal,
    soup::{Mesh, Triangle},
};

/// As a share of the mesh's size. It is raised until `MAX_PATCHES` are enough.
pub const TOLERANCE: f64 = 0.003;
const MAX_PATCHES: usize = 4000;
/// An edge may stretch by this many tolerances, since each of its ends takes half.
const MAX_STRETCH: f64 = 1.7;

pub struct DeformingMesh {
    pub patches: Vec<Patch>,
    /// The farthest that a point strays from its patch, as a share of the mesh's size.
    pub tolerance: f64,
}

pub struct Patch {
    pub part: u32,
    pub collider: TriangleCollider,
    /// The pose of the collider's centre of mass at each sample.
    pub poses: Vec<(DVec3, DQuat)>,
}

/// Some triangles of one part, and their points in rising order.
struct Group {
    triangles: Vec<Triangle>,
    points: Vec<usize>,
}

impl DeformingMesh {
    /// `mesh` is the animation's at frame 0. There is a sample every `1 / fps` seconds, up to the last of `frames`.
    pub fn new(
        animation: &Animation,
        mut mesh: Mesh,
        placement: DAffine3,
        (fps, frames): (f64, usize),
    ) -> Self {
        let size = mesh.bounds().diagonal();
        let has_area =
            |own: &Triangle| area_normal(mesh.corners(own)).length() > 1e-12 * size * size;
        mesh.triangles = mesh.triangles.iter().copied().filter(has_area).collect();
        let whole = Trajectories::new(animation, mesh, fps);
        let paths = whole.paths.iter();
        let largest =
            |time: usize| Bounds::of(paths.clone().map(|own| own[time].as_dvec3())).diagonal();
        let size = (0..whole.paths[0].len()).map(largest).fold(size, f64::max);
        let mut tolerance = TOLERANCE;
        let (mut divided, groups) = loop {
            let divided = whole.divided(MAX_STRETCH * tolerance * size, 2 * MAX_PATCHES);
            if let Some(found) =
                divided.and_then(|own| groups(&own, tolerance * size).map(|groups| (own, groups)))
            {
                break found;
            }
            tolerance *= std::f64::consts::SQRT_2;
        };
        let is_mirrored = placement.matrix3.determinant() < 0.0;
        let mut placed = Mesh {
            positions: divided.mesh.positions.clone(),
            triangles: groups
                .iter()
                .flat_map(|own| own.triangles.iter().copied())
                .collect(),
            ..Mesh::default()
        };
        placed.transform_from(0, 0, &placement);
        let sizes = Vec::from_iter(groups.iter().map(|own| own.triangles.len()));
        let patch = |(collider, group): (TriangleCollider, &Group)| Patch {
            part: group.triangles[0].part,
            collider,
            poses: Vec::new(),
        };
        let colliders = TriangleCollider::patches(&placed, &sizes).into_iter();
        let mut patches = Vec::from_iter(colliders.zip(&groups).map(patch));
        divided.paths = Vec::new();
        let fits = Vec::from_iter(
            groups
                .iter()
                .map(|own| RigidFit::new(own.points.iter().map(|&at| placed.positions[at]))),
        );
        let mut widest = vec![0.0; groups.len()];
        for frame in 0..=frames {
            let mut positions = divided.completed(animation.pose(frame as f64 / fps).positions());
            (positions.iter_mut()).for_each(|at| *at = placement.transform_point3(*at));
            let all = (&mut patches, &groups, &fits, &mut widest).into_par_iter();
            all.for_each(|(patch, group, fit, widest)| {
                patch.follow(group, fit, (&positions, is_mirrored), widest)
            });
        }
        Self { patches, tolerance }
    }
}

impl Patch {
    /// Adds a pose. The patch collides in the shape in which it is `widest`, so that stretching opens no gaps.
    fn follow(
        &mut self,
        group: &Group,
        fit: &RigidFit,
        (positions, is_mirrored): (&[DVec3], bool),
        widest: &mut f64,
    ) {
        let (centre, mut rotation) = fit.pose(group.points.iter().map(|&point| positions[point]));
        if self.poses.is_empty() {
            rotation = DQuat::IDENTITY;
        }
        let position = centre + rotation * (self.collider.mass.centre - fit.centre);
        let corners = group.triangles.iter().map(|own| {
            let [a, b, c] = own.vertices.map(|vertex| positions[vertex as usize]);
            if is_mirrored { [a, c, b] } else { [a, b, c] }
        });
        let areas = corners.clone().map(|own| area_normal(own).length());
        let area = areas.clone().sum::<f64>();
        if area > 1.01 * *widest && areas.fold(area, f64::min) > 1e-9 * area {
            *widest = area;
            for (facet, corners) in self.collider.facets.iter_mut().zip(corners) {
                facet.corners = corners.map(|at| (rotation.inverse() * (at - position)).as_vec3());
            }
        }
        self.poses.push((position, rotation));
    }
}

/// `None` where more than `MAX_PATCHES` would be needed, beyond one for each part.
fn groups(all: &Trajectories, tolerance: f64) -> Option<Vec<Group>> {
    let mut triangles = all.mesh.triangles.clone();
    triangles.sort_by_key(|own| own.part);
    let mut open = Vec::from_iter(triangles.chunk_by(|a, b| a.part == b.part).map(Group::new));
    let (limit, mut done) = (MAX_PATCHES + open.len(), Vec::new());
    while !open.is_empty() {
        let (rigid, bent): (Vec<_>, Vec<_>) = open
            .into_par_iter()
            .partition(|own| own.is_rigid(all, tolerance));
        done.extend(rigid);
        open = bent
            .into_par_iter()
            .flat_map_iter(|own| own.halves(&all.mesh))
            .collect();
        if done.len() + open.len() > limit {
            return None;
        }
    }
    done.sort_by_key(|own| own.triangles[0].part);
    Some(done)
}

impl Group {
    fn new(triangles: &[Triangle]) -> Self {
        let mut points = Vec::from_iter(
            triangles
                .iter()
                .flat_map(|own| own.vertices.map(|v| v as usize)),
        );
        points.sort_unstable();
        points.dedup();
        let triangles = triangles.to_vec();
        Self { triangles, points }
    }

    fn is_rigid(&self, all: &Trajectories, tolerance: f64) -> bool {
        let at = |time: usize| {
            self.points
                .iter()
                .map(move |&point| all.paths[point][time].as_dvec3())
        };
        let fit = RigidFit::new(at(0));
        let strays = |time| fit.error(fit.pose(at(time)), at(time)) > tolerance;
        self.triangles.len() == 1 || !(1..all.paths[0].len()).rev().any(strays)
    }

    /// It is cut across the middle of its longest side, which tends to fall between limbs.
    fn halves(mut self, mesh: &Mesh) -> [Self; 2] {
        let middle = |own: &Triangle| mesh.corners(own).iter().sum::<DVec3>();
        let bounds = Bounds::of(self.triangles.iter().map(middle));
        let axis = bounds.size().max_position();
        (self.triangles).sort_by(|a, b| middle(a)[axis].total_cmp(&middle(b)[axis]));
        let count =
            (self.triangles).partition_point(|own| middle(own)[axis] < bounds.centre()[axis]);
        let (low, high) = self
            .triangles
            .split_at(count.clamp(1, self.triangles.len() - 1));
        [low, high].map(Self::new)
    }
}
