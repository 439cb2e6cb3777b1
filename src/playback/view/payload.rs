//! What the page is sent. `viewer/shot.js` reads these layouts.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, PoisonError},
};

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Quat, Vec3};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{
    base::{digest::Digest, error::Result},
    cache::Cache,
    mesh::Surface,
    model::{Camera, ParticleKind, PieceId, PointKind, RenderMaterial},
    playback::{
        render::{ColourMap, Colouring, default_camera},
        render_geometry::{DetailChoice, RenderGeometry},
        skinning::Skinning,
    },
};

/// The most pieces that are drawn with their rough detail.
const MAX_DETAILED_PIECES: usize = 20_000;

pub struct OpenShot {
    pub cache: Cache,
    /// The identity of the take, by which the page notices a new bake.
    pub take: Digest,
    surfaces: Vec<Surface>,
    skinning: Skinning,
    /// Each material's outer and inner colour.
    colours: Vec<[[u8; 4]; 2]>,
    /// The camera. Positions are sent relative to its look-at point, where f32 is precise enough.
    camera: Camera,
    /// The frame in which each bond broke, and how many frames have been scanned.
    breaks: Mutex<(Vec<u32>, u32)>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Vertex {
    /// The offset from the piece's centre.
    position: Vec3,
    piece: PieceId,
    colour: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PieceState {
    position: Vec3,
    /// The index of the piece's layer, or -1 if the piece is absent.
    layer: f32,
    rotation: Quat,
    /// Cluster, speed, impulse and load.
    values: [f32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ParticleSprite {
    position: Vec3,
    size: f32,
    colour: [u8; 4],
}

/// Concatenates arrays, after a header of their lengths in bytes.
fn packed<const N: usize>(parts: [&[u8]; N]) -> Vec<u8> {
    let lengths = parts.map(|part| part.len() as u32);
    [&[bytemuck::cast_slice(&lengths)], &parts[..]]
        .concat()
        .concat()
}

impl OpenShot {
    pub fn open(path: &Path) -> Result<Self> {
        let cache = Cache::open(path)?;
        let take = cache.identity();
        let surfaces = cache.surfaces()?;
        let camera = default_camera(&cache, &surfaces)?;
        let detail = match surfaces.len() <= MAX_DETAILED_PIECES {
            true => DetailChoice::AsInScene,
            false => DetailChoice::Off,
        };
        let RenderGeometry {
            surfaces, skinning, ..
        } = RenderGeometry::new(&cache, surfaces, detail)?;
        let breaks = Mutex::new((vec![u32::MAX; cache.shot.bonds.len()], 0));
        let sides = |material| [false, true].map(|inner| colour(material, inner, 1.0));
        Ok(Self {
            skinning,
            colours: cache.shot.header.materials.iter().map(sides).collect(),
            cache,
            take,
            surfaces,
            camera,
            breaks,
        })
    }

    pub fn description(&self) -> Value {
        let (shot, header) = (&self.cache.shot, &self.cache.shot.header);
        let scale_max = |colouring| {
            ColourMap::new(colouring, None, &self.cache)
                .ok()
                .and_then(|colour_map| colour_map.scale_max)
                .unwrap_or(1.0)
        };
        json!({

            "fps": header.fps,
            "planned": header.frames,
            "pieces": shot.pieces.len(),
            "bonds": shot.bonds.len(),
            "layers": header.layers,
            "hasDebris": !header.extras.emitters.is_empty(),
            "eye": self.camera.position - self.camera.look_at,
            "fieldOfView": self.camera.field_of_view,
            "floor": header.ground.then_some(-self.camera.look_at.y),
            "tops": { "speed": scale_max(Colouring::Speed), "impulse": scale_max(Colouring::Impulse), "load": 1 },
        })
    }

    /// The page computes normals itself, so corners with one colour and position are one vertex.
    fn rigid_piece(&self, id: PieceId) -> (Vec<Vertex>, Vec<u32>) {
        let surface = &self.surfaces[id];
        let (mut vertices, mut numbers, mut indices) = (Vec::new(), HashMap::new(), Vec::new());
        for triangle in &surface.triangles {
            let colour = self.colours[triangle.material as usize][usize::from(triangle.inner)];
            for vertex in triangle.vertices {
                let position = surface.positions[vertex as usize];
                let bits = position.to_array().map(f32::to_bits);
                let entry = numbers.entry((bits, triangle.material, triangle.inner));
                indices.push(*entry.or_insert_with(|| {
                    vertices.push(Vertex {
                        position,
                        piece: id,
                        colour,
                    });
                    vertices.len() as u32 - 1
                }));
            }
        }
        (vertices, indices)
    }

    fn skinned_vertices(&self, id: PieceId, surface: &Surface) -> Vec<Vertex> {
        let mut vertices = Vec::from_iter(surface.positions.iter().map(|&position| Vertex {
            position,
            piece: id,
            colour: [0; 4],
        }));
        for triangle in &surface.triangles {
            let colour = self.colours[triangle.material as usize][usize::from(triangle.inner)];
            for vertex in triangle.vertices {
                vertices[vertex as usize].colour = colour;
            }
        }
        vertices
    }

    /// Vertices and indices. Skinned vertices come first, and each frame replaces them.
    pub fn geometry(&self) -> Vec<u8> {
        let is_skinned = |id: &PieceId| self.skinning.influences.contains_key(id);
        let skinned = self.skinning.influences.keys().map(|&id| {
            let surface = &self.surfaces[id];
            (
                self.skinned_vertices(id, surface),
                surface
                    .triangles
                    .iter()
                    .flat_map(|triangle| triangle.vertices)
                    .collect(),
            )
        });
        let rigid: Vec<_> = (0..self.surfaces.len())
            .into_par_iter()
            .map(PieceId::new)
            .filter(|id| !is_skinned(id))
            .map(|id| self.rigid_piece(id))
            .collect();
        let (mut vertices, mut indices) = (Vec::new(), Vec::new());
        for (own_vertices, own_indices) in skinned.chain(rigid) {
            indices.extend(
                own_indices
                    .iter()
                    .map(|index: &u32| index + vertices.len() as u32),
            );
            vertices.extend(own_vertices);
        }
        packed([
            bytemuck::cast_slice(&vertices),
            bytemuck::cast_slice(&indices),
        ])
    }

    /// The pieces' states, the skinned vertices, solid debris, and dust.
    pub fn frame(&self, number: u32) -> Result<Vec<u8>> {
        let (shot, frame, origin) = (
            &self.cache.shot,
            self.cache.frame(number)?,
            self.camera.look_at,
        );
        let state = |index: usize| {
            let id = PieceId::new(index);
            let (piece, motion) = (
                &shot.pieces[id],
                frame.piece_motion(id, shot.pieces[id].rest_centre),
            );
            PieceState {
                position: (motion.position - origin).as_vec3(),
                layer: if frame.is_present(id) {
                    piece.layer as f32
                } else {
                    -1.0
                },
                rotation: motion.rotation.as_quat(),
                values: [
                    frame.cluster_of[id].0 as f32,
                    motion.velocity.length() as f32,
                    frame.impulses[id].total,
                    frame.utilisations[id],
                ],
            }
        };
        let states: Vec<PieceState> = (0..shot.pieces.len())
            .into_par_iter()
            .with_min_len(1024)
            .map(state)
            .collect();
        let skin = self.skinning.posed(shot, &frame);
        let deform =
            |&id: &PieceId| Some(self.skinned_vertices(id, &skin.deform(id, &self.surfaces[id])?));
        let skinned = Vec::from_iter(self.skinning.influences.keys().filter_map(deform).flatten());
        let (particles, emitters, mut sprites) = (
            self.cache.particles(number)?,
            &shot.header.extras.emitters,
            [Vec::new(), Vec::new()],
        );
        let colours = Vec::from_iter(emitters.iter().map(|emitter| {
            colour(
                &RenderMaterial::new("", emitter.colour),
                false,
                emitter.opacity,
            )
        }));
        for particle in &particles.list {
            let (is_dust, mut colour) = (
                emitters[particle.emitter()].kind == ParticleKind::Dust,
                colours[particle.emitter()],
            );
            colour[3] = (u32::from(colour[3]) * u32::from(255 - particle.age) / 255) as u8;
            sprites[usize::from(is_dust)].push(ParticleSprite {
                position: (particles.origin - origin).as_vec3() + particle.position,
                size: particle.size,
                colour,
            });
        }
        Ok(packed([
            bytemuck::cast_slice(&states),
            bytemuck::cast_slice(&skinned),
            bytemuck::cast_slice(&sprites[0]),
            bytemuck::cast_slice(&sprites[1]),
        ]))
    }

    /// Both ends of each bond between two pieces, each as its piece and the frame in which the bond
    /// breaks.
    pub fn bonds(&self, last: u32) -> Result<Vec<u8>> {
        let (frames, seen) = &mut *self.breaks.lock().unwrap_or_else(PoisonError::into_inner);
        for number in *seen..=last {
            self.cache
                .breaks(number)?
                .into_iter()
                .for_each(|bond| frames[bond] = number);
            *seen = number + 1;
        }
        let ends = self
            .cache
            .shot
            .bonds
            .iter()
            .zip(frames)
            .filter_map(|(bond, &mut frame)| Some([bond.piece.0, frame, bond.other?.0, frame]));
        Ok(packed([bytemuck::cast_slice(&Vec::from_iter(ends))]))
    }

    /// A piece's properties, as pairs of a label and a text.
    pub fn piece(&self, number: u32, id: PieceId) -> Result<Value> {
        let (shot, frame) = (&self.cache.shot, self.cache.frame(number)?);
        let (piece, vector) = (&shot.pieces[id], |at: DVec3| {
            format!("{:.3}, {:.3}, {:.3}", at.x, at.y, at.z)
        });
        let motion = frame.piece_motion(id, piece.rest_centre);
        let own = [
            ("name", shot.piece_name(piece)),
            ("id", id.to_string()),
            ("part", shot.header.parts[piece.part as usize].clone()),
            ("layer", shot.header.layers[piece.layer as usize].clone()),
            ("mass", format!("{:.3} kg", piece.mass)),
            ("position", vector(motion.position) + " m"),
            ("velocity", vector(motion.velocity) + " m/s"),
            ("spin", vector(motion.angular_velocity) + " rad/s"),
            ("cluster", frame.cluster_of[id].to_string()),
            ("impulse", format!("{:.1} N s", frame.impulses[id].total)),
            ("load", format!("{:.3}", frame.utilisations[id])),
        ];
        let users = shot.attributes_of(PointKind::Pieces).map(|attribute| {
            (
                attribute.name.as_str(),
                attribute.value(id.index()).to_owned(),
            )
        });
        Ok(json!(Vec::from_iter(
            own.into_iter().chain(users).filter(|row| !row.1.is_empty())
        )))
    }
}

fn colour(material: &RenderMaterial, inner: bool, opacity: f32) -> [u8; 4] {
    let [red, green, blue] = material.srgb(inner);
    [red, green, blue, (255.0 * opacity) as u8]
}
