//! The cached pieces as convex sets of planes, in a bounding volume hierarchy over the boxes that
//! they sweep between two frames.
//!
//! `mesh::BoxTree` would not do, since the shader traverses these same nodes, in f32 and without a
//! stack.

use bytemuck::Zeroable;
use glam::{DVec3, Mat3A, Quat, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::records::{BvhNode, Convex, NONE, PieceSweep};
use crate::{
    mesh::Bounds,
    model::{Bond, Model, PieceId, Shape, frame::Frame},
};

const PLANES_PER_SPHERE: u32 = 96;
const FAR: f32 = 1e18;
const ITEMS_PER_TASK: usize = 4096;

/// Coordinates are relative to `origin`. The ground counts as one more piece, the last.
pub struct Obstacles {
    pub origin: DVec3,
    /// Planes are relative to their piece's centre: a point is outside where `xyz · point > w`.
    pub planes: Vec<Vec4>,
    pub convexes: Vec<Convex>,
    /// Each piece's motion between the two frames.
    pub sweeps: Vec<PieceSweep>,
    /// The tree in depth-first order, with skip links. The last node is the ground's.
    pub nodes: Vec<BvhNode>,
    /// The ground's height at the later frame.
    pub floor: f32,
    centres: Vec<DVec3>,
    /// The centre and half extents of each convex's local bounding box.
    boxes: Vec<[Vec3; 2]>,
    has_ground: bool,
}

impl Obstacles {
    pub fn new(model: &Model) -> Self {
        let centres = Vec::from_iter(model.pieces.iter().map(|piece| piece.mass.centre));
        let mut all = Self {
            // The origin snaps to a coarse grid, so that adding a piece rarely changes how others
            // round.
            origin: (Bounds::of(centres.iter().copied()).centre() / 64.0).round() * 64.0,
            planes: Vec::new(),
            convexes: Vec::new(),
            sweeps: Vec::new(),
            nodes: Vec::new(),
            floor: -FAR,
            centres,
            boxes: Vec::new(),
            has_ground: model.ground.is_some(),
        };
        PieceId::enumerate(&model.pieces).for_each(|(id, piece)| all.add_shape(id, &piece.shape));
        all.add(PieceId::new(model.pieces.len()), &[Vec3::ZERO], [Vec4::Y]);
        let mut is_bonded = vec![false; model.pieces.len() + 1];
        for piece in model
            .bonds
            .iter()
            .flat_map(Bond::pieces)
            .filter(|&id| !model.piece(id).is_static)
        {
            is_bonded[piece] = true;
        }
        all.convexes
            .iter_mut()
            .for_each(|convex| convex.bonded = is_bonded[convex.piece as usize].into());
        all
    }

    fn add_shape(&mut self, piece: PieceId, shape: &Shape) {
        let through = |normal: Vec3, point: Vec3| normal.extend(normal.dot(point));
        match shape {
            &Shape::Sphere { radius } => {
                let plane = |index: u32| {
                    let height = 1.0 - (2 * index + 1) as f32 / PLANES_PER_SPHERE as f32;
                    let around = glam::Vec2::from_angle(2.399_963 * index as f32)
                        * (1.0 - height * height).sqrt();
                    Vec4::new(around.x, height, around.y, radius)
                };
                self.add(
                    piece,
                    &[Vec3::splat(-radius), Vec3::splat(radius)],
                    (0..PLANES_PER_SPHERE).map(plane),
                );
            }
            Shape::Hulls(hulls) => {
                for hull in hulls {
                    let plane = |face: &[u8]| {
                        let normal = hull.face_area(face).try_normalize()?;
                        Some(through(
                            normal.as_vec3(),
                            hull.vertices()[usize::from(face[0])],
                        ))
                    };
                    self.add(piece, hull.vertices(), hull.faces().filter_map(plane));
                }
            }
            Shape::Facets(facets) => {
                for facet in facets {
                    let (normal, at) = (facet.normal(), facet.corners);
                    let sides = [0, 1, 2].map(|edge| {
                        through(
                            (at[(edge + 1) % 3] - at[edge])
                                .cross(normal)
                                .normalize_or(normal),
                            at[edge],
                        )
                    });
                    self.add(
                        piece,
                        &at,
                        sides
                            .into_iter()
                            .chain([through(normal, at[0]), through(-normal, at[0])]),
                    );
                }
            }
        }
    }

    fn add(&mut self, piece: PieceId, corners: &[Vec3], planes: impl IntoIterator<Item = Vec4>) {
        let first_plane = self.planes.len() as u32;
        self.planes.extend(planes);
        self.convexes.push(Convex {
            first_plane,
            planes: self.planes.len() as u32 - first_plane,
            piece: piece.0,
            bonded: 0,
        });
        let bounds = Bounds::of(corners.iter().map(|corner| corner.as_dvec3()));
        self.boxes
            .push([bounds.centre().as_vec3(), bounds.size().as_vec3() / 2.0]);
    }

    /// Sets the pieces' motion between two frames, and rebuilds the tree.
    pub fn set_motion(&mut self, earlier: &Frame, later: &Frame) {
        let sweep = |(id, &centre): (usize, &DVec3)| {
            let [from, to] =
                [earlier, later].map(|frame| frame.piece_motion(PieceId::new(id), centre));
            let is_here = [earlier, later]
                .iter()
                .all(|frame| frame.is_present(PieceId::new(id)));
            self.sweep(
                [from.position, to.position],
                [from.rotation.as_quat(), to.rotation.as_quat()],
                is_here,
            )
        };
        let mut passages: Vec<PieceSweep> = self
            .centres
            .par_iter()
            .enumerate()
            .with_min_len(ITEMS_PER_TASK)
            .map(sweep)
            .collect();
        let ground = self.sweep(
            [earlier.ground, later.ground],
            [Quat::IDENTITY; 2],
            self.has_ground,
        );
        passages.push(ground);
        self.sweeps = passages;
        let solids = self.convexes.len() as u32 - 1;
        let mut leaves: Vec<BvhNode> = (0..solids)
            .into_par_iter()
            .with_min_len(ITEMS_PER_TASK)
            .filter_map(|id| self.leaf(id))
            .collect();
        self.nodes.clear();
        self.nodes
            .resize((2 * leaves.len()).saturating_sub(1), BvhNode::zeroed());
        build(&mut leaves, &mut self.nodes, 0);
        let top = if self.has_ground {
            ground.start.y.max(ground.end.y)
        } else {
            -FAR
        };
        self.floor = if self.has_ground { ground.end.y } else { -FAR };
        let next = self.nodes.len() as u32 + 1;
        self.nodes.push(BvhNode {
            low: Vec3::splat(-FAR),
            next,
            high: Vec3::new(FAR, top, FAR),
            convex: solids,
        });
    }

    fn sweep(
        &self,
        places: [DVec3; 2],
        [start_rotation, end_rotation]: [Quat; 2],
        is_here: bool,
    ) -> PieceSweep {
        let [start, end] = places.map(|place| (place - self.origin).as_vec3());
        PieceSweep {
            start,
            present: is_here.into(),
            end,
            moves: (start != end || start_rotation != end_rotation).into(),
            start_rotation: start_rotation.to_array(),
            end_rotation: (end_rotation * end_rotation.dot(start_rotation).signum()).to_array(),
        }
    }

    fn leaf(&self, convex: u32) -> Option<BvhNode> {
        let sweep = Some(&self.sweeps[self.convexes[convex as usize].piece as usize])
            .filter(|sweep| sweep.present != 0)?;
        let [middle, half] = self.boxes[convex as usize].map(Vec3A::from);
        let [first, second] = [
            (sweep.start, sweep.start_rotation),
            (sweep.end, sweep.end_rotation),
        ]
        .map(|(place, rotation)| {
            let rotation = Mat3A::from_quat(Quat::from_array(rotation));
            let (centre, reach) = (
                Vec3A::from(place) + rotation * middle,
                rotation.abs() * half,
            );
            [centre - reach, centre + reach]
        });
        Some(BvhNode {
            low: first[0].min(second[0]).into(),
            next: 0,
            high: first[1].max(second[1]).into(),
            convex,
        })
    }

    /// Calls `visit` for each convex whose swept box overlaps the given box.
    #[inline]
    pub fn for_each_overlap(&self, [low, high]: [Vec3A; 2], mut visit: impl FnMut(&Convex)) {
        let mut at = 0;
        while let Some(node) = self.nodes.get(at) {
            let meets = (Vec3A::from(node.low).cmple(high) & low.cmple(node.high.into())).all();
            if meets && node.convex != NONE {
                visit(&self.convexes[node.convex as usize]);
            }
            at = if meets { at + 1 } else { node.next as usize };
        }
    }

    pub fn planes_of(&self, convex: &Convex) -> &[Vec4] {
        &self.planes[convex.first_plane as usize..][..convex.planes as usize]
    }

    /// Whether a sphere in world coordinates touches nothing at the later frame.
    pub fn is_clear(&self, centre: DVec3, radius: f32) -> bool {
        let (centre, mut is_clear) = ((centre - self.origin).as_vec3a(), true);
        self.for_each_overlap([centre - radius, centre + radius], |convex| {
            let local = self.sweeps[convex.piece as usize].to_local(centre, 1.0);
            is_clear &= self
                .planes_of(convex)
                .iter()
                .any(|plane| Vec3A::from_vec4(*plane).dot(local) - plane.w > radius);
        });
        is_clear
    }
}

impl PieceSweep {
    /// The pose at `fraction` of the way from the earlier frame to the later.
    #[inline]
    pub fn pose(&self, fraction: f32) -> (Vec3A, Quat) {
        let [from, to] = [self.start_rotation, self.end_rotation].map(Vec4::from_array);
        let rotation = if fraction == 0.0 || self.moves == 0 {
            from
        } else if fraction == 1.0 {
            to
        } else {
            from.lerp(to, fraction).normalize()
        };
        let start = Vec3A::from(self.start);
        (
            start + (Vec3A::from(self.end) - start) * fraction,
            Quat::from_vec4(rotation),
        )
    }

    #[inline]
    pub fn to_local(self, point: Vec3A, fraction: f32) -> Vec3A {
        let (place, rotation) = self.pose(fraction);
        rotation.inverse() * (point - place)
    }

    /// The displacement, over the whole interval, of the piece's point that is at `point` at
    /// `fraction`.
    pub fn displacement(&self, point: Vec3A, fraction: f32) -> Vec3A {
        if self.moves == 0 {
            return Vec3A::ZERO;
        }
        let local = self.to_local(point, fraction);
        Vec3A::from(self.end - self.start) + (self.pose(1.0).1 * local - self.pose(0.0).1 * local)
    }
}

/// Builds a subtree by median splits. `nodes` starts at index `first` of the whole tree, and has
/// room for exactly these leaves.
fn build(leaves: &mut [BvhNode], nodes: &mut [BvhNode], first: u32) {
    let next = first + nodes.len() as u32;
    let Some((root, below)) = nodes.split_first_mut() else {
        return;
    };
    if let [leaf] = leaves {
        *root = BvhNode { next, ..*leaf };
        return;
    }
    let centre = |leaf: &BvhNode| leaf.low + leaf.high;
    let (low, high) = leaves
        .iter()
        .map(centre)
        .fold((Vec3::MAX, Vec3::MIN), |(low, high), at| {
            (low.min(at), high.max(at))
        });
    let (axis, middle) = ((high - low).max_position(), leaves.len() / 2);
    leaves.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    let (some, others) = leaves.split_at_mut(middle);
    let (left, right) = below.split_at_mut(2 * middle - 1);
    let second = first + 2 * middle as u32;
    if middle > ITEMS_PER_TASK {
        rayon::join(
            || build(some, left, first + 1),
            || build(others, right, second),
        );
    } else {
        build(some, left, first + 1);
        build(others, right, second);
    }
    *root = BvhNode {
        low: left[0].low.min(right[0].low),
        next,
        high: left[0].high.max(right[0].high),
        convex: NONE,
    };
}
