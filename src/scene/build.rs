//! Cuts a scene's objects, and gathers them into a model and a description of the shot.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{
    Scene,
    object::{Form, Object, SIZE},
};
use crate::{
    cache::{Header, Look, Shot, ShotBond, ShotPiece},
    error::Result,
    fracture::{Fracture, Progress, fracture},
    math::Random,
    mesh::{Solid, Surface, SurfaceMaterial},
    model::{Bond, Model},
};

pub struct Built {
    pub model: Model,
    /// Its header does not yet name a back end.
    pub shot: Shot,
    /// One a piece.
    pub surfaces: Vec<Surface>,
    pub warnings: Vec<String>,
}

/// An object in its place in the world.
struct Cut {
    geometry: Geometry,
    parts: Vec<String>,
    materials: Vec<SurfaceMaterial>,
    /// What was mended in its mesh, and what is doubtful.
    remarks: Vec<String>,
}

enum Geometry {
    Sphere { radius: f64 },
    Fragments(Fracture),
}

type Meshes<'a> = BTreeMap<&'a Path, Solid>;

impl Scene {
    /// `progress` is told how many of `pieces_asked_for` are cut.
    pub fn build(&self, progress: &(dyn Fn(u64) + Sync)) -> Result<Built> {
        let meshes = self.read_meshes()?;
        let all_done = AtomicU64::new(0);
        let cut_one = |object: &Object| {
            let done = AtomicU64::new(0);
            cut(object, self.seed, &meshes, &|fraction| {
                let now = (fraction * object.pieces_asked_for() as f64) as u64;
                let more = now.saturating_sub(done.fetch_max(now, Ordering::Relaxed));
                progress(all_done.fetch_add(more, Ordering::Relaxed) + more);
            })
        };
        // All are collected first, so that the error reported does not depend on the threads.
        let cuts: Vec<Result<Cut>> = self.objects.par_iter().map(cut_one).collect();
        let mut gatherer = Gatherer::new(self);
        for (object, cut) in self.objects.iter().zip(cuts) {
            gatherer.add(object, cut?)?;
        }
        Ok(gatherer.finish())
    }

    /// Each file once, however many objects use it.
    fn read_meshes(&self) -> Result<Meshes<'_>> {
        let mut meshes = Meshes::new();
        for object in &self.objects {
            if let Form::Mesh(path) = &object.form
                && !meshes.contains_key(path.as_path())
            {
                let solid = Solid::read(path).map_err(|cause| object.place("mesh").blame(cause))?;
                meshes.insert(path, solid);
            }
        }
        Ok(meshes)
    }
}

fn cut(object: &Object, seed: u64, meshes: &Meshes, progress: Progress) -> Result<Cut> {
    let solid = match &object.form {
        Form::Box(size) => Solid::cuboid(*size),
        Form::Sphere(radius) => Solid::sphere(*radius),
        Form::Mesh(path) => meshes[path.as_path()].clone(),
    };
    check_size(object, solid.bounds().size() * object.scale.abs())?;
    let solid = solid.transformed(&DAffine3::from_scale(object.scale));
    let geometry = if let Some(radius) = object.exact_radius() {
        Geometry::Sphere { radius }
    } else {
        let random = Random::named(seed, &object.name);
        let mut pieces = fracture(&solid, object.pattern, random, progress)
            .map_err(|cause| object.place("fracture").blame(cause))?;
        pieces.place(object.rotation, object.position);
        Geometry::Fragments(pieces)
    };
    Ok(Cut {
        geometry,
        parts: solid.parts().to_vec(),
        materials: solid.materials().to_vec(),
        remarks: [solid.repairs(), solid.warnings()].concat(),
    })
}

fn check_size(object: &Object, size: DVec3) -> Result<()> {
    let (least, most) = (SIZE.start(), SIZE.end());
    if size.max_element() <= 2.0 * most && size.min_element() >= 0.5 * least {
        return Ok(());
    }
    let [x, y, z] = size.to_array();
    Err(object.place("scale").error(format!(
        "the object would measure {x:.1e} by {y:.1e} by {z:.1e} m; \
         set `scale` so that each side is from {least:e} to {most:e} m"
    )))
}

struct Gatherer<'s> {
    scene: &'s Scene,
    built: Built,
    part_named: BTreeMap<String, u32>,
    /// By name and the bits of the colour.
    look_of: BTreeMap<(String, [u32; 3]), u32>,
}

impl<'s> Gatherer<'s> {
    fn new(scene: &'s Scene) -> Self {
        let materials = scene.materials.iter().map(|(_, material)| *material);
        let model = Model {
            pieces: Vec::new(),
            bonds: Vec::new(),
            materials: materials.collect(),
            gravity: scene.gravity,
            ground: scene.ground,
        };
        let shot = Shot {
            header: header(scene),
            pieces: Vec::new(),
            bonds: Vec::new(),
        };
        let built = Built {
            model,
            shot,
            surfaces: Vec::new(),
            warnings: scene.warnings.clone(),
        };
        Self {
            scene,
            built,
            part_named: BTreeMap::new(),
            look_of: BTreeMap::new(),
        }
    }

    fn add(&mut self, object: &Object, cut: Cut) -> Result<()> {
        let (model, behaviour) = (&mut self.built.model, &object.behaviour);
        let added = match cut.geometry {
            Geometry::Sphere { radius } => model.add_sphere(object.position, radius, behaviour),
            Geometry::Fragments(pieces) => model.add_object(pieces, behaviour),
        };
        let added = added.map_err(|cause| object.place("anchor").blame(cause))?;
        self.warn(object, "mesh", cut.remarks);
        self.warn(object, "anchor", added.warning);
        self.warn(object, "velocity", idle_velocity(object));
        let parts: Vec<u32> = cut
            .parts
            .iter()
            .map(|name| self.part(object, name))
            .collect();
        let looks: Vec<u32> = cut
            .materials
            .iter()
            .map(|source| self.look(object, source))
            .collect();
        let built = &mut self.built;
        for (index, (part, mut surface)) in (0..).zip(added.surfaces) {
            for triangle in &mut surface.triangles {
                triangle.material = looks[triangle.material as usize];
            }
            let piece = &built.model.pieces[built.surfaces.len()];
            built.shot.pieces.push(ShotPiece {
                object: piece.object,
                index,
                part: parts[part as usize],
                layer: 0,
                mass: piece.mass.mass,
                rest_centre: piece.mass.centre,
            });
            built.surfaces.push(surface);
        }
        Ok(())
    }

    fn warn(&mut self, object: &Object, key: &str, messages: impl IntoIterator<Item = String>) {
        let placed = |message| format!("{}: {message}", object.place(key));
        self.built.warnings.extend(messages.into_iter().map(placed));
    }

    /// What has no name in a file takes its object's.
    fn part(&mut self, object: &Object, name: &str) -> u32 {
        let name = if name.is_empty() { &object.name } else { name };
        let parts = &mut self.built.shot.header.parts;
        *self.part_named.entry(name.into()).or_insert_with(|| {
            parts.push(name.into());
            parts.len() as u32 - 1
        })
    }

    /// What the file leaves out comes from the physical material.
    fn look(&mut self, object: &Object, source: &SurfaceMaterial) -> u32 {
        let (physical_name, physical) = &self.scene.materials[object.behaviour.material as usize];
        let name = if source.name.is_empty() {
            physical_name
        } else {
            &source.name
        };
        let colour = source.colour.unwrap_or(physical.colour);
        let looks = &mut self.built.shot.header.materials;
        let key = (name.clone(), colour.map(f32::to_bits));
        *self.look_of.entry(key).or_insert_with(|| {
            looks.push(Look::new(name, colour));
            looks.len() as u32 - 1
        })
    }

    fn finish(mut self) -> Built {
        self.built.shot.bonds = self.built.model.bonds.iter().map(shot_bond).collect();
        self.built
    }
}

fn header(scene: &Scene) -> Header {
    Header {
        fps: scene.solver.fps,
        frames: scene.frames,
        start_frame: scene.start_frame,
        camera: scene.camera,
        ground: scene.ground.is_some(),
        backend: String::new(),
        adapter: String::new(),
        materials: Vec::new(),
        objects: scene.objects.iter().map(|o| o.name.clone()).collect(),
        parts: Vec::new(),
        layers: vec!["main".into()],
    }
}

fn shot_bond(bond: &Bond) -> ShotBond {
    ShotBond {
        piece: bond.piece,
        other: bond.other,
        centre: bond.centre,
        normal: bond.normal.as_vec3(),
        area: bond.area as f32,
    }
}

fn idle_velocity(object: &Object) -> Option<String> {
    let behaviour = &object.behaviour;
    let held = behaviour.fixed || (behaviour.anchor.is_some() && behaviour.bonded);
    let moves = behaviour.velocity != DVec3::ZERO || behaviour.spin != DVec3::ZERO;
    (held && moves).then(|| "the object is fixed or anchored, so it starts at rest".into())
}
