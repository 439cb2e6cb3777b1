//! Cuts a scene's objects, and gathers them into a model and a description of the shot.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering},
};

use glam::DVec3;
use rayon::prelude::*;

use super::{
    Scene,
    cut::{Cut, Geometry, MaterialGroup},
    object::Object,
};
use crate::{
    base::{error::Result, math::Random},
    cache::{Cache, Store, StoreKey},
    debris::Emitter,
    fracture::{Detail, Fracture},
    mesh::{PbrMaterial, Surface, SurfaceMaterial, read_mesh_with_textures},
    model::{
        AddedObject, Header, HeaderExtras, Model, PieceId, RenderMaterial, Shot, ShotPiece, Wind,
    },
    playback::render_geometry,
    procedural::{rig::Multibody, structure::infill_joint},
};

pub struct BuiltScene {
    pub model: Model,
    /// The description of the shot. Its header does not yet name a back end.
    pub shot: Shot,
    /// The render surface of each piece.
    pub surfaces: Vec<Surface>,
    pub warnings: Vec<String>,
    /// The first layer that each piece takes part in, if only as a rider.
    pub first_layers: Vec<u32>,
    /// The emitters of particles.
    pub emitters: Vec<Emitter>,
    /// The emitters of rigid bodies, each with its layer.
    pub spawners: Vec<(u32, Emitter)>,
    /// The winds that particles feel.
    pub winds: Vec<Wind>,
    /// The keys under which the store has the scene's cuts.
    pub cuts: Vec<StoreKey>,
    /// The rest of each rig once its pieces are in the model, with its object's index.
    pub(super) rigs: Vec<(u32, Multibody)>,
}

impl Scene {
    /// Builds the scene without the elements that it places. `progress` is told how many of
    /// `pieces_asked_for` are cut.
    pub fn build(&self, progress: &(dyn Fn(u64) + Sync)) -> Result<BuiltScene> {
        if let ([], [(_, place), ..]) = (&self.objects[..], &self.library.names[..]) {
            return Err(place.error("the scene only places elements; run this on their own scenes"));
        }
        self.build_with(None, &[], progress)
    }

    pub fn build_with(
        &self,
        store: Option<&Store>,
        elements: &[Cache],
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<BuiltScene> {
        let meshes = self.read_meshes()?;
        let keys = Vec::from_iter(
            self.objects
                .iter()
                .map(|object| store.and_then(|_| self.cut_key(object, &meshes))),
        );
        let all_done = AtomicU64::new(0);
        let cut_one = |(object, key): (&Object, &Option<StoreKey>)| {
            let done = AtomicU64::new(0);
            let cut = || {
                self.cut(object, &meshes, &|fraction| {
                    let now = (fraction * object.pieces_asked_for() as f64) as u64;
                    let more = now.saturating_sub(done.fetch_max(now, Ordering::Relaxed));
                    progress(all_done.fetch_add(more, Ordering::Relaxed) + more);
                })
            };
            store
                .zip(*key)
                .map_or_else(cut, |(store, key)| store.fracture_or_reuse(key, cut))
        };
        // All results are collected first, so that the error reported does not depend on the
        // threads.
        let cuts: Vec<Result<Cut>> = self.objects.par_iter().zip(&keys).map(cut_one).collect();
        let mut builder = ModelBuilder::new(self);
        for (object, cut) in self.objects.iter().zip(cuts) {
            builder.add(object, cut?)?;
        }
        builder.built.cuts = keys.into_iter().flatten().collect();
        self.rig_and_direct(
            &mut builder.built,
            store
                .filter(|_| !elements.is_empty())
                .map(|store| (elements, store)),
        )?;
        for (object, number) in self.objects.iter().zip(0..) {
            builder.swap_geometry(object, number)?;
        }
        let mut built = builder.built;
        self.check_detail(&built)?;
        let finishes = built.shot.header.materials.iter().map(|look| &look.pbr);
        built
            .warnings
            .extend(PbrMaterial::reference_warnings(finishes));
        Ok(built)
    }

    /// Detail is made only when a shot is drawn, which is too late to refuse it.
    fn check_detail(&self, BuiltScene { shot, surfaces, .. }: &BuiltScene) -> Result<()> {
        let mut inner_areas = BTreeMap::new();
        for (piece, surface) in shot.pieces.iter().zip(surfaces) {
            if let Some(detail) = piece.detail {
                *inner_areas.entry((piece.object, detail)).or_default() += surface.inner_area();
            }
        }
        for ((object, detail), area) in inner_areas {
            // The objects beyond the scene's own are placed elements, which have been checked.
            if let Some(object) = self.objects.get(object as usize) {
                let checked = shot.header.details[detail as usize].check_resolution(area);
                checked.map_err(|cause| object.place("detail").blame(cause))?;
            }
        }
        Ok(())
    }
}

struct ModelBuilder<'s> {
    scene: &'s Scene,
    built: BuiltScene,
    part_indices: BTreeMap<String, u32>,
    /// The index of each render material, by its debug text, so that equal ones are shared.
    render_materials: BTreeMap<String, u32>,
}

impl<'s> ModelBuilder<'s> {
    fn new(scene: &'s Scene) -> Self {
        let materials = scene.materials.iter().map(|(_, material)| *material);
        let model = Model::new(materials.collect(), scene.gravity, scene.ground);
        let shot = Shot {
            header: header(scene),
            pieces: Vec::new(),
            bonds: Vec::new(),
            joints: Vec::new(),
            attributes: Vec::new(),
        };
        let built = BuiltScene {
            model,
            shot,
            surfaces: Vec::new(),
            warnings: scene.warnings.clone(),
            first_layers: Vec::new(),
            emitters: Vec::new(),
            spawners: Vec::new(),
            winds: Vec::new(),
            cuts: Vec::new(),
            rigs: Vec::new(),
        };
        Self {
            scene,
            built,
            part_indices: BTreeMap::new(),
            render_materials: BTreeMap::new(),
        }
    }

    fn add(&mut self, object: &Object, cut: Cut) -> Result<()> {
        let (model, behaviour) = (&mut self.built.model, &object.behaviour);
        let added = match cut.geometry {
            Geometry::Sphere { radius } => model.add_sphere(object.position, radius, behaviour),
            Geometry::Sheet(sheet) => Ok(model.add_sheet(sheet, behaviour.material)),
            Geometry::Kit(mut kit, placement) => {
                let (number, added) = (model.next_object(), kit.add_to(model, behaviour));
                self.built.shot.header.placements[number as usize] = placement;
                self.built.rigs.push((number, *kit));
                Ok(added)
            }
            Geometry::Fragments(pieces, infill_joints) => {
                self.add_fragments(object, pieces, &infill_joints, &cut.material_groups)
            }
        };
        let added = added.map_err(|cause| object.place("anchor").blame(cause))?;
        self.warn(object, "mesh", cut.repairs);
        self.warn(object, "anchor", added.warning);
        self.warn(object, "velocity", ignored_velocity(object));
        let parts: Vec<u32> = cut
            .parts
            .iter()
            .map(|name| self.part(object, name))
            .collect();
        let details = Vec::from_iter(
            cut.material_groups
                .iter()
                .map(|material_group| Some(self.detail(material_group.detail?))),
        );
        let mut looks = vec![vec![None; cut.materials.len()]; cut.material_groups.len()];
        for (index, (part, group, mut surface)) in (0..).zip(added.surfaces) {
            for triangle in &mut surface.triangles {
                let (source, physical) = (
                    triangle.material as usize,
                    cut.material_groups[group as usize].material,
                );
                let look = &mut looks[group as usize][source];
                triangle.material = *look
                    .get_or_insert_with(|| self.render_material(physical, &cut.materials[source]));
            }
            let built = &mut self.built;
            let piece = &built.model.pieces[built.surfaces.len()];
            built.shot.pieces.push(ShotPiece {
                object: piece.object,
                index,
                part: parts[part as usize],
                layer: 0,
                detail: details[group as usize],
                mass: piece.mass.mass,
                rest_centre: piece.mass.centre,
            });
            built.surfaces.push(surface);
        }
        Ok(())
    }

    fn add_fragments(
        &mut self,
        object: &Object,
        pieces: Fracture,
        infill_joints: &[bool],
        material_groups: &[MaterialGroup],
    ) -> Result<AddedObject> {
        let model = &mut self.built.model;
        let (first_piece, faces) = (model.pieces.len() as PieceId, pieces.faces.len());
        let added = model.add_assembly(pieces, &object.behaviour, |group| {
            material_groups[group as usize].material
        })?;
        if object.behaviour.bonded {
            let bonds = model.bonds.len() - faces..model.bonds.len();
            if let Some(chunks) = object.chunks {
                let random = Random::named(!self.scene.seed, &object.name);
                chunks.apply(
                    model,
                    first_piece..model.pieces.len() as PieceId,
                    bonds.clone(),
                    random,
                );
            }
            let infill_joints = model.bonds[bonds]
                .iter_mut()
                .zip(infill_joints)
                .filter(|(_, is_joint)| **is_joint);
            infill_joints.for_each(|(bond, _)| bond.material = infill_joint(bond.material));
        }
        Ok(added)
    }

    /// Puts in an object's `render_mesh`. This follows the search for bonds, so that it changes
    /// only what is drawn.
    fn swap_geometry(&mut self, object: &Object, number: u32) -> Result<()> {
        let Some((path, matching)) = &object.mesh_options.render_mesh else {
            return Ok(());
        };
        let BuiltScene { shot, surfaces, .. } = &mut self.built;
        let warning = read_mesh_with_textures(path, &self.scene.texture_folders).and_then(|mesh| {
            render_geometry::swap_geometry(shot, surfaces, number, mesh, *matching)
        });
        self.warn(
            object,
            "render_mesh",
            warning.map_err(|cause| object.place("render_mesh").blame(cause))?,
        );
        Ok(())
    }

    fn detail(&mut self, detail: Detail) -> u32 {
        let details = &mut self.built.shot.header.details;
        details.push(detail);
        details.len() as u32 - 1
    }

    fn warn(&mut self, object: &Object, key: &str, messages: impl IntoIterator<Item = String>) {
        let placed = |message| format!("{}: {message}", object.place(key));
        self.built.warnings.extend(messages.into_iter().map(placed));
    }

    /// Finds or adds a part. One with no name in its file takes its object's.
    fn part(&mut self, object: &Object, name: &str) -> u32 {
        let name = if name.is_empty() { &object.name } else { name };
        let parts = &mut self.built.shot.header.parts;
        *self.part_indices.entry(name.into()).or_insert_with(|| {
            parts.push(name.into());
            parts.len() as u32 - 1
        })
    }

    /// Finds or adds a render material. The physical material fills in what the mesh file leaves
    /// out.
    fn render_material(&mut self, physical: u32, source: &SurfaceMaterial) -> u32 {
        let (physical_name, physical) = &self.scene.materials[physical as usize];
        let (look, looks) = (
            RenderMaterial::of(source, physical_name, physical.colour),
            &mut self.built.shot.header.materials,
        );
        *self
            .render_materials
            .entry(format!("{look:?}"))
            .or_insert_with(|| {
                looks.push(look);
                looks.len() as u32 - 1
            })
    }
}

fn header(scene: &Scene) -> Header {
    Header {
        fps: scene.solver.fps,
        frames: scene.frames,
        start_frame: scene.start_frame,
        camera: None,
        ground: scene.ground.is_some(),
        backend: String::new(),
        adapter: String::new(),
        materials: Vec::new(),
        objects: scene.objects.iter().map(|o| o.name.clone()).collect(),
        parts: Vec::new(),
        joints: Vec::new(),
        details: Vec::new(),
        blueprints: scene.objects.iter().filter_map(Object::blueprint).collect(),
        placements: scene.objects.iter().map(Object::placement).collect(),
        layers: Vec::new(),
        library: Default::default(),
        extras: HeaderExtras {
            gravity: Some(scene.gravity),
            times: scene.timeline.times.clone(),
            ..HeaderExtras::default()
        },
    }
}

fn ignored_velocity(object: &Object) -> Option<String> {
    let behaviour = &object.behaviour;
    let held = behaviour.is_static || (behaviour.anchor.is_some() && behaviour.bonded);
    let moves = behaviour.velocity != DVec3::ZERO || behaviour.angular_velocity != DVec3::ZERO;
    (held && moves).then(|| "the object is fixed, keyed or anchored, so this is ignored".into())
}
