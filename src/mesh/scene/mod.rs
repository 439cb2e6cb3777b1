//! The intermediate scene that every reader gives, so that nothing after the readers knows a file's format.

mod animation;
mod keys;
mod polygons;
mod posing;

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3, Vec3};
use smallvec::SmallVec;

pub use animation::{Animation, NodePath};
pub use keys::{Channel, Interpolation, NodeKeys, PointCache, Transform};
pub use polygons::{Polygons, Primvar, Scope};
pub use posing::{Pose, is_sound};

use super::{Primvars, SurfaceMaterial, soup::Mesh};
use crate::base::text::Parsed;

pub const MAX_TRIANGLES: usize = 50_000_000;
pub const MAX_NODES: usize = 1_000_000;
/// The most levels of a hierarchy that is read by recursion.
pub const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub struct SourceScene {
    /// Parents come before their children.
    pub nodes: Vec<SceneNode>,
    pub shapes: Vec<SourceShape>,
    /// What the shapes' triangles index. The first is that of faces to which the file gives none.
    pub materials: Vec<SurfaceMaterial>,
    pub clips: Vec<Clip>,
    /// The transform to metres with Y up, from the units and axes that the file states.
    pub convention: DAffine3,
    /// What the file has, and spalt does not carry.
    pub notes: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub struct SceneNode {
    pub name: String,
    pub parent: Option<usize>,
    /// The transform to the parent's coordinates, in the rest pose.
    pub rest: Transform,
    pub shape: Option<usize>,
    /// The joints that the shape's weights index. A skinned shape ignores its node's transform.
    pub joints: Vec<Joint>,
    pub morph_weights: Vec<f64>,
    pub lens: Option<Lens>,
    pub curves: Vec<Vec<DVec3>>,
}

#[derive(Clone, Copy)]
pub struct Joint {
    pub node: usize,
    /// The transform from the shape's coordinates to the joint's.
    pub inverse_bind: DAffine3,
}

/// A perspective camera, which looks along its -Z. Lengths are in millimetres.
#[derive(Clone, Copy)]
pub struct Lens {
    pub focal_length: f64,
    pub film_back: [f64; 2],
}

pub type SkinWeights = SmallVec<[(u32, f32); 4]>;

#[derive(Default)]
pub struct SourceShape {
    /// Unless it names parts of its own, it is one part with its node's name.
    pub mesh: Mesh,
    /// The values at the triangles' corners.
    pub primvars: Primvars,
    /// The joints of each position. The list is empty for a shape without a skin.
    pub weights: Vec<SkinWeights>,
    /// The positions that each morph target moves, with their offsets.
    pub morphs: Vec<Vec<(u32, Vec3)>>,
}

#[derive(Default)]
pub struct Clip {
    pub name: String,
    pub nodes: BTreeMap<usize, NodeKeys>,
}

impl SourceScene {
    pub fn new() -> Self {
        Self {
            materials: vec![SurfaceMaterial::default()],
            ..Self::default()
        }
    }

    /// A file without a hierarchy. Its vertex colours are in sRGB, by convention.
    pub fn of_mesh(mut mesh: Mesh) -> Self {
        let mut materials = std::mem::take(&mut mesh.materials);
        let mut primvars = Primvars::default();
        if !mesh.colours.is_empty() {
            let corners = mesh.triangles.iter().flat_map(|own| own.vertices);
            let colour = |vertex: u32| mesh.colours.get(vertex as usize).copied();
            let linear = |vertex| colour(vertex).map_or(Vec3::ONE, super::pbr::linear_of);
            primvars.0 = vec![corners.map(|vertex| linear(vertex).extend(1.0)).collect()];
            (materials.iter_mut()).for_each(|own| own.pbr.has_vertex_colours = true);
        }
        Self {
            nodes: vec![SceneNode {
                shape: Some(0),
                ..SceneNode::default()
            }],
            shapes: vec![SourceShape {
                mesh,
                primvars,
                ..SourceShape::default()
            }],
            materials,
            ..Self::default()
        }
    }

    pub fn add_node(&mut self, node: SceneNode) -> Parsed<usize> {
        if self.nodes.len() >= MAX_NODES {
            return Err(format!("it has over {MAX_NODES} nodes; export less of it"));
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub fn add_shape(&mut self, shape: SourceShape) -> usize {
        self.shapes.push(shape);
        self.shapes.len() - 1
    }

    pub fn add_material(&mut self, material: SurfaceMaterial) -> u32 {
        self.materials.push(material);
        self.materials.len() as u32 - 1
    }

    /// A node's keys, in a format that has one timeline.
    pub fn keys_of(&mut self, node: usize) -> &mut NodeKeys {
        self.clips.resize_with(1, Clip::default);
        self.clips[0].nodes.entry(node).or_default()
    }

    /// Artists name the transform, and their tools put its shape below it under a made-up name. So a shape or camera
    /// that is the only child of one of `transforms` swaps names with it.
    pub fn name_shapes_after(&mut self, transforms: &[usize]) {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            node.parent
                .iter()
                .for_each(|&own| children[own].push(index));
        }
        for &parent in transforms {
            if let [child] = children[parent][..]
                && let Ok([parent, child]) = self.nodes.get_disjoint_mut([parent, child])
                && (child.shape.is_some() || child.lens.is_some() || !child.curves.is_empty())
            {
                std::mem::swap(&mut parent.name, &mut child.name);
            }
        }
    }
}

impl SourceShape {
    /// Adds a shape whose morph targets are this one's.
    pub fn append(&mut self, other: Self) {
        if self.mesh.positions.is_empty() {
            *self = other;
            return;
        }
        let first = self.mesh.positions.len();
        let corners = [&self.mesh, &other.mesh].map(|mesh| 3 * mesh.triangles.len());
        (self.primvars).append(corners[0], (&other.primvars, corners[1]));
        if !(self.weights.is_empty() && other.weights.is_empty()) {
            self.weights.resize(first, SkinWeights::new());
            self.weights.extend(other.weights);
        }
        (self.morphs).resize(self.morphs.len().max(other.morphs.len()), Vec::new());
        for (own, added) in self.morphs.iter_mut().zip(other.morphs) {
            own.extend(added.into_iter().map(|(at, by)| (first as u32 + at, by)));
        }
        if !other.mesh.colours.is_empty() {
            self.mesh.colours.resize(first, Vec3::ZERO);
            self.mesh.colours.extend(&other.mesh.colours);
        }
        self.mesh.append(&other.mesh);
    }
}

impl Lens {
    /// `None` for numbers that no camera has.
    pub fn new(focal_length: f64, film_back: [f64; 2]) -> Option<Self> {
        let is_sound = |side: &f64| *side > 0.0 && (1e-4..100.0).contains(&(side / focal_length));
        film_back.iter().all(is_sound).then_some(Self {
            focal_length,
            film_back,
        })
    }
}

pub fn too_many_triangles() -> String {
    format!("it has over {MAX_TRIANGLES} triangles; export less of it")
}
