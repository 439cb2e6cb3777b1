//! Reinforcing bars as they are drawn. `docs/reinforcement.md` explains the method.
//!
//! The simulation has only ties. A bar is a row of nodes, each of which rides on its piece of concrete until that
//! falls away. From then on it is skinned to the pieces that still hold the bar on either side.

mod history;
mod rod;
mod tube;

use std::{borrow::Cow, collections::BTreeMap};

use glam::DVec3;
use smallvec::SmallVec;

use super::{cracks::Cracks, render_geometry::Part};
use crate::{
    base::error::Result,
    cache::Cache,
    mesh::Surface,
    model::{PieceId, Shot, Warp, frame::Frame},
};

#[derive(Default)]
pub struct Bars {
    /// The stretches of bar that are ever laid bare. Each ends inside the concrete, or where the bar snaps.
    pub curves: Vec<BarCurve>,
}

pub struct BarCurve {
    pub material: u32,
    pub radius: f64,
    /// The first frame in which any of it can be seen.
    pub first_frame: u32,
    nodes: Vec<Bindings>,
}

/// A node's bindings, in order of their frames. The first is to the piece that it starts in.
type Bindings = SmallVec<[Binding; 1]>;

/// From one frame on, a node is a blend of two points that two pieces carry.
#[derive(Clone, Copy)]
struct Binding {
    frame: u32,
    /// Each piece, with where its point would have lain at frame 0.
    anchors: [(PieceId, DVec3); 2],
    /// The second's share.
    weight: f64,
}

impl Bars {
    pub fn new(cache: &Cache, surfaces: &[Surface], cracks: &Cracks) -> Result<Self> {
        let curves = history::follow(cache, surfaces, cracks)?;
        Ok(Self { curves })
    }

    /// Changes their units and axes.
    pub fn convert(&mut self, warp: &Warp, scale: f64) {
        for curve in &mut self.curves {
            curve.radius *= scale;
            let anchors = (curve.nodes.iter_mut().flatten()).flat_map(|own| &mut own.anchors);
            anchors.for_each(|anchor| anchor.1 = warp.point(anchor.1));
        }
    }

    /// The tubes that can be seen in a frame, relative to `origin`.
    pub fn tubes(&self, number: u32, frame: &Frame, origin: DVec3) -> Surface {
        let mut surface = Surface::default();
        for curve in self.curves.iter().filter(|own| own.is_shown(number, frame)) {
            let points = Vec::from_iter(curve.points(number, frame).map(|at| at - origin));
            tube::add(&mut surface, &points, curve);
        }
        surface
    }

    /// The tubes in the shape that they have in a frame, each stretch fixed to the piece that it follows most.
    pub fn rigid_parts(&self, shot: &Shot, number: u32, frame: &Frame) -> Vec<Part<'static>> {
        let mut surfaces = BTreeMap::<_, Surface>::new();
        for curve in self.curves.iter().filter(|own| own.first_frame <= number) {
            let carriers = curve.bindings(number).map(|own| own.carrier());
            let (nodes, mut first) = (
                Vec::from_iter(carriers.zip(curve.points(number, frame))),
                0_usize,
            );
            for run in nodes.chunk_by(|a, b| a.0 == b.0) {
                let (piece, stretch) =
                    (run[0].0, &nodes[first.saturating_sub(1)..first + run.len()]);
                let local = |at| at_rest(frame, piece, at) - shot.pieces[piece].rest_centre;
                let points = Vec::from_iter(stretch.iter().map(|node| local(node.1)));
                tube::add(
                    surfaces.entry((piece, curve.first_frame)).or_default(),
                    &points,
                    curve,
                );
                first += run.len();
            }
        }
        let part = |((piece, first_frame), surface)| Part {
            piece,
            first_frame,
            surface: Cow::Owned(surface),
        };
        surfaces.into_iter().map(part).collect()
    }
}

impl BarCurve {
    /// The piece in which it starts.
    pub fn host(&self) -> PieceId {
        self.nodes[0][0].carrier()
    }

    pub fn point_count(&self) -> usize {
        self.nodes.len()
    }

    fn bindings(&self, number: u32) -> impl Iterator<Item = &Binding> {
        (self.nodes.iter()).map(move |own| &own[own.partition_point(|own| own.frame <= number) - 1])
    }

    pub fn is_shown(&self, number: u32, frame: &Frame) -> bool {
        number >= self.first_frame
            && self
                .bindings(number)
                .all(|own| frame.is_present(own.carrier()))
    }

    pub fn points(&self, number: u32, frame: &Frame) -> impl Iterator<Item = DVec3> {
        self.bindings(number).map(|own| own.position(frame))
    }
}

impl Binding {
    fn rigid(frame: u32, anchor: (PieceId, DVec3)) -> Self {
        Self {
            frame,
            anchors: [anchor; 2],
            weight: 0.0,
        }
    }

    fn carrier(&self) -> PieceId {
        self.anchors[usize::from(self.weight > 0.5)].0
    }

    fn position(&self, frame: &Frame) -> DVec3 {
        let [a, b] = (self.anchors).map(|(piece, at)| frame.piece_motion(piece, at).position);
        a.lerp(b, self.weight)
    }
}

/// Where a point would have lain at frame 0, had a piece carried it.
fn at_rest(frame: &Frame, piece: PieceId, point: DVec3) -> DVec3 {
    let cluster = &frame.clusters[frame.cluster_of[piece]];
    cluster.rest_centre + cluster.motion.rotation.inverse() * (point - cluster.motion.position)
}
