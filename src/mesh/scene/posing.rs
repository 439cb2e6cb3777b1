//! A scene in one pose, as one mesh: point caches, then morph targets, then linear blend skinning.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};

use super::{MAX_TRIANGLES, NodeKeys, SceneNode, SourceScene, SourceShape, too_many_triangles};
use crate::{
    base::text::{Parsed, quoted},
    mesh::{
        PrimvarSource, Primvars, area_normal,
        soup::{Mesh, Triangle, normal_matrix},
    },
};

/// A part keeps the names of this many ancestors, counted from the root.
const MAX_ANCESTORS: usize = 32;
/// Coordinates beyond this overflow the products that volumes and inertias are made of.
pub const MAX_COORDINATE: f64 = 1e15;
/// The names of collision shapes in Unreal and in Godot.
const COLLIDER_PREFIXES: [&str; 4] = ["UCX_", "UBX_", "USP_", "UCP_"];
const COLLIDER_SUFFIXES: [&str; 2] = ["-colonly", "-convcolonly"];

pub struct Pose<'a> {
    scene: &'a SourceScene,
    /// The keys that apply, and the file's time. There are none in the rest pose.
    keys: Option<(&'a BTreeMap<usize, NodeKeys>, f64)>,
    /// Each node's transform to metres with Y up.
    pub world: Vec<DAffine3>,
}

impl SourceScene {
    pub fn at_rest(&self) -> Pose<'_> {
        Pose::new(self, None)
    }

    /// The nodes whose shapes are drawn. A game's collision shapes are not, unless the file has nothing else.
    pub fn drawn(&self) -> Vec<(usize, &SceneNode, &SourceShape)> {
        let all = (self.nodes.iter().enumerate())
            .filter_map(|(index, node)| Some((index, node, &self.shapes[node.shape?])));
        let seen = Vec::from_iter(all.clone().filter(|own| !is_collider(&own.1.name)));
        if seen.is_empty() { all.collect() } else { seen }
    }

    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    pub fn curves(&self) -> Vec<Vec<DVec3>> {
        let placed = |(node, world): (&SceneNode, DAffine3)| {
            let line =
                |own: &Vec<DVec3>| own.iter().map(|&at| world.transform_point3(at)).collect();
            Vec::from_iter(node.curves.iter().map(line))
        };
        (self.nodes.iter().zip(self.at_rest().world).flat_map(placed)).collect()
    }
}

fn is_collider(name: &str) -> bool {
    COLLIDER_PREFIXES.iter().any(|own| name.starts_with(own))
        || COLLIDER_SUFFIXES.iter().any(|own| name.ends_with(own))
}

impl<'a> Pose<'a> {
    pub(super) fn new(
        scene: &'a SourceScene,
        keys: Option<(&'a BTreeMap<usize, NodeKeys>, f64)>,
    ) -> Self {
        let mut pose = Self {
            scene,
            keys,
            world: Vec::with_capacity(scene.nodes.len()),
        };
        for (index, node) in scene.nodes.iter().enumerate() {
            let keyed = pose.keys_of(index);
            let local = keyed.map_or(node.rest, |(keys, time)| {
                keys.transform_at(&node.rest, time)
            });
            let parent = node.parent.map_or(scene.convention, |own| pose.world[own]);
            pose.world.push(parent * local.affine());
        }
        pose
    }

    fn keys_of(&self, node: usize) -> Option<(&'a NodeKeys, f64)> {
        let (keys, time) = self.keys?;
        Some((keys.get(&node)?, time))
    }

    /// The positions of `mesh`, which are as many in every pose.
    pub fn positions(&self) -> Vec<DVec3> {
        let mut positions = Vec::new();
        for (index, _, shape) in self.scene.drawn() {
            let (local, transforms) = (self.morphed(index, shape), self.transforms(index, shape));
            let placed = local.iter().zip(transforms.iter().cycle());
            positions.extend(placed.map(|(&at, transform)| transform.transform_point3(at)));
        }
        positions
    }

    /// The mesh has at least one triangle, and finite coordinates.
    pub fn mesh(&self) -> Parsed<Mesh> {
        let (scene, drawn) = (self.scene, self.scene.drawn());
        // A small file can place a large mesh very many times.
        let size = |shape: &SourceShape| {
            shape
                .mesh
                .triangles
                .len()
                .max(shape.mesh.positions.len() / 3)
        };
        if drawn.iter().map(|own| size(own.2)).sum::<usize>() > MAX_TRIANGLES {
            return Err(too_many_triangles());
        }
        let mut mesh = Mesh {
            positions: self.positions(),
            materials: scene.materials.clone(),
            notes: scene.notes.iter().cloned().collect(),
            ..Mesh::default()
        };
        (mesh.triangles).reserve(drawn.iter().map(|own| own.2.mesh.triangles.len()).sum());
        let (mut first, mut primvars) = (0, Primvars::default());
        for &(index, _, shape) in &drawn {
            self.add_shape((index, shape), first, &mut mesh, &mut primvars);
            first += shape.mesh.positions.len();
        }
        let mut with_shapes = scene.nodes.iter().filter(|node| node.shape.is_some());
        if drawn.len() < with_shapes.clone().count() {
            let name = with_shapes.find(|node| is_collider(&node.name));
            let name = quoted(name.map_or("", |node| &node.name));
            (mesh.notes).push(format!("collision shapes such as {name} are left out"));
        }
        check(&mesh)?;
        mesh.primvars = (!primvars.is_empty()).then(|| {
            Arc::new(PrimvarSource {
                triangles: mesh.all_corners().collect(),
                values: primvars,
            })
        });
        mesh.drop_unused_names();
        Ok(mesh)
    }

    /// The shape's positions start at `first`.
    fn add_shape(
        &self,
        (node, shape): (usize, &SourceShape),
        first: usize,
        mesh: &mut Mesh,
        primvars: &mut Primvars,
    ) {
        let (own, part, corners) = (
            &shape.mesh,
            mesh.parts.len() as u32,
            3 * mesh.triangles.len(),
        );
        let names = self
            .scene
            .ancestry(node)
            .map(|own| &self.scene.nodes[own].name);
        let mut ancestors = Vec::from_iter(names.skip(1).filter(|name| !name.is_empty()));
        ancestors.reverse();
        match own.parts.is_empty() {
            true => mesh.parts.push(self.scene.nodes[node].name.clone()),
            false => mesh.parts.extend_from_slice(&own.parts),
        }
        let ancestors = Vec::from_iter(ancestors.into_iter().take(MAX_ANCESTORS).cloned());
        mesh.ancestors.resize(mesh.parts.len(), ancestors);
        if !own.colours.is_empty() {
            mesh.colours.resize(first, Vec3::ZERO);
            mesh.colours.extend(&own.colours);
        }
        primvars.append(corners, (&shape.primvars, 3 * own.triangles.len()));

        let transforms = self.transforms(node, shape);
        let is_mirrored = transforms
            .first()
            .is_some_and(|own| own.matrix3.determinant() < 0.0);
        let mut turns = Vec::from_iter(transforms.iter().map(|own| normal_matrix(own.matrix3)));
        if let Cow::Owned(morphed) = self.morphed(node, shape) {
            let [before, after] = [&own.positions, &morphed].map(|at| smooth_normals(own, at));
            let tilts = before
                .into_iter()
                .zip(after)
                .map(|(from, to)| DQuat::from_rotation_arc(from, to));
            let tilted = tilts.zip(turns.iter().cycle());
            turns = tilted
                .map(|(tilt, turn)| *turn * DMat3::from_quat(tilt))
                .collect();
        }
        mesh.triangles.extend(own.triangles.iter().map(|source| {
            let normal = |corner: usize| {
                let turn = turns[source.vertices[corner] as usize % turns.len()];
                (turn * source.normals[corner].as_dvec3())
                    .normalize_or_zero()
                    .as_vec3()
            };
            let mut triangle = Triangle {
                vertices: source.vertices.map(|vertex| first as u32 + vertex),
                normals: [0, 1, 2].map(normal),
                part: part + source.part,
                ..*source
            };
            if is_mirrored {
                triangle.flip();
            }
            triangle
        }));
        for column in primvars
            .0
            .iter_mut()
            .filter(|own| is_mirrored && !own.is_empty())
        {
            column[corners..]
                .chunks_mut(3)
                .for_each(|own| own.swap(1, 2));
        }
    }

    fn morphed<'s>(&self, node: usize, shape: &'s SourceShape) -> Cow<'s, [DVec3]> {
        let mut positions = Cow::Borrowed(&shape.mesh.positions[..]);
        let mut weights = self.scene.nodes[node].morph_weights.clone();
        weights.resize(shape.morphs.len(), 0.0);
        if let Some((keys, time)) = self.keys_of(node) {
            (keys.points.iter()).for_each(|cache| positions = cache.at(time).into());
            for (target, keys) in keys
                .morph_weights
                .iter()
                .filter(|own| own.0 < shape.morphs.len())
            {
                weights[*target] = keys.at(time).x;
            }
        }
        for (offsets, weight) in shape.morphs.iter().zip(weights).filter(|own| own.1 != 0.0) {
            let positions = positions.to_mut();
            for &(vertex, offset) in offsets {
                if let Some(at) = positions.get_mut(vertex as usize) {
                    *at += offset.as_dvec3() * weight;
                }
            }
        }
        positions
    }

    /// The transform of each position, or one for all.
    fn transforms(&self, node: usize, shape: &SourceShape) -> Vec<DAffine3> {
        let joints = &self.scene.nodes[node].joints;
        if joints.is_empty() || shape.weights.is_empty() {
            return vec![self.world[node]];
        }
        let joints = Vec::from_iter(
            joints
                .iter()
                .map(|own| self.world[own.node] * own.inverse_bind),
        );
        let blend = |vertex: usize| {
            let (mut sum, mut total) = (DAffine3::ZERO, 0.0);
            for &(joint, weight) in shape.weights.get(vertex).into_iter().flatten() {
                if let Some(joint) = joints.get(joint as usize) {
                    sum.matrix3 += joint.matrix3 * f64::from(weight);
                    sum.translation += joint.translation * f64::from(weight);
                    total += f64::from(weight);
                }
            }
            match total > 0.0 {
                true => {
                    DAffine3::from_mat3_translation(sum.matrix3 / total, sum.translation / total)
                }
                false => self.world[node],
            }
        };
        (0..shape.mesh.positions.len()).map(blend).collect()
    }
}

fn smooth_normals(mesh: &Mesh, positions: &[DVec3]) -> Vec<DVec3> {
    let mut sums = vec![DVec3::ZERO; positions.len()];
    for vertices in mesh
        .triangles
        .iter()
        .map(|own| own.vertices.map(|v| v as usize))
    {
        let normal = area_normal(vertices.map(|vertex| positions[vertex]));
        vertices.iter().for_each(|&vertex| sums[vertex] += normal);
    }
    sums.into_iter()
        .map(|sum| sum.normalize_or(DVec3::Y))
        .collect()
}

pub fn is_sound(at: DVec3) -> bool {
    at.is_finite() && at.abs().max_element() <= MAX_COORDINATE
}

fn check(mesh: &Mesh) -> Parsed<()> {
    if mesh.triangles.is_empty() {
        return Err("it has no faces; export a surface, not points or lines".into());
    }
    match mesh.all_corners().flatten().find(|&at| !is_sound(at)) {
        Some(DVec3 { x, y, z }) => Err(format!(
            "a vertex lies at [{x:?}, {y:?}, {z:?}]; coordinates must be finite and under {MAX_COORDINATE:e}"
        )),
        None => Ok(()),
    }
}
