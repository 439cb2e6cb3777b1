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
    mesh::{PbrMaterial, SurfaceMaterial, read_mesh_with_textures},
    model::{Cage, Header, HeaderExtras, Model, RenderMaterial, Shot, Wind},
    playback::swapping,
    procedural::{rig::Multibody, structure::infill_joint},
};

/// Rusty steel, in linear RGB.
const BAR_COLOUR: [f32; 3] = [0.09, 0.045, 0.03];

pub struct BuiltScene {
    pub model: Model,
    /// The description of the shot. Its header does not yet name a back end. Its pieces are derived
    /// from the model's, and there are none while tables are being applied.
    pub shot: Shot,
    pub warnings: Vec<String>,
    /// The emitters of particles.
    pub emitters: Vec<Emitter>,
    /// The emitters of rigid bodies, each with its layer.
    pub spawners: Vec<(u32, Emitter)>,
    /// The winds that particles feel.
    pub winds: Vec<Wind>,
    /// The keys under which the store has the scene's cuts.
    pub cuts: Vec<StoreKey>,
    /// The most pieces that shattering may add to each of the scene's own objects.
    pub fragment_budgets: Vec<u32>,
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
        builder.built.shot.pieces = builder.built.model.shot_pieces();
        for (object, number) in self.objects.iter().zip(0..) {
            builder.swap_geometry(object, number)?;
        }
        let mut built = builder.built;
        self.check_detail(&built)?;
        let materials = &built.shot.header.materials;
        built.warnings.extend(PbrMaterial::reference_warnings(
            materials.iter().map(|material| &material.pbr),
        ));
        Ok(built)
    }

    /// Detail is made only when a shot is drawn, which is too late to refuse it.
    fn check_detail(&self, BuiltScene { model, shot, .. }: &BuiltScene) -> Result<()> {
        let mut inner_areas = BTreeMap::new();
        for piece in &model.pieces {
            if let Some(detail) = piece.label.detail {
                *inner_areas.entry((piece.object, detail)).or_default() +=
                    piece.surface.inner_area();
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
            bonds: Default::default(),
            joints: Vec::new(),
            attributes: Vec::new(),
        };
        let built = BuiltScene {
            model,
            shot,
            warnings: scene.warnings.clone(),
            fragment_budgets: scene.fragment_budgets(),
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
        let first = model.next_piece();
        // Only fragments have material groups. All other pieces are in the first.
        let mut groups = Vec::new();
        let added = match cut.geometry {
            Geometry::Sphere { radius } => model.add_sphere(object.position, radius, behaviour),
            Geometry::Collider(collider) => {
                model.add_collider(collider, behaviour.material);
                Ok(None)
            }
            Geometry::Patches(patches) => {
                model.add_patches(patches, behaviour.material, self.scene.solver.fps);
                Ok(None)
            }
            Geometry::Rig(mut rig, placement) => {
                let number = model.next_object();
                rig.add_to(model, behaviour);
                self.built.shot.header.placements[number as usize] = placement;
                self.built.rigs.push((number, *rig));
                Ok(None)
            }
            Geometry::Fragments(pieces, infill_joints) => {
                groups.extend(pieces.fragments.iter().map(|fragment| fragment.group));
                self.add_fragments(object, pieces, &infill_joints, &cut.material_groups)
            }
        };
        let warning = added.map_err(|cause| object.place("anchor").blame(cause))?;
        self.warn(object, "mesh", cut.repairs);
        self.warn(object, "anchor", warning);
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
        let mut render_materials = vec![vec![None; cut.materials.len()]; cut.material_groups.len()];
        for (index, id) in self.built.model.pieces_from(first).enumerate() {
            let group = groups.get(index).map_or(0, |&group| group as usize);
            let mut surface = std::mem::take(&mut self.built.model.pieces[id].surface);
            for triangle in &mut surface.triangles {
                let (source, physical) = (
                    triangle.material as usize,
                    cut.material_groups[group].material,
                );
                triangle.material = *render_materials[group][source]
                    .get_or_insert_with(|| self.render_material(physical, &cut.materials[source]));
            }
            let piece = &mut self.built.model.pieces[id];
            piece.label.part = parts[piece.label.part as usize];
            piece.label.detail = details[group];
            piece.surface = surface;
        }
        self.add_cage(object, self.built.model.next_object() - 1)
    }

    fn add_cage(&mut self, object: &Object, number: u32) -> Result<()> {
        let cage = object
            .bars
            .as_ref()
            .map(|table| table.cage(object, number, &self.built.model));
        if let Some(cage) = cage.transpose()?.flatten() {
            let material = self.find_or_add(RenderMaterial::new("bars", BAR_COLOUR));
            self.built
                .shot
                .header
                .extras
                .cages
                .push(Cage { material, ..cage });
        }
        Ok(())
    }

    /// Returns a warning about the anchor, if there is one.
    fn add_fragments(
        &mut self,
        object: &Object,
        pieces: Fracture,
        infill_joints: &[bool],
        material_groups: &[MaterialGroup],
    ) -> Result<Option<String>> {
        let model = &mut self.built.model;
        let (first_piece, faces) = (model.next_piece(), pieces.faces.len());
        let warning = model.add_assembly(pieces, &object.behaviour, |group| {
            material_groups[group as usize].material
        })?;
        if object.behaviour.bonded {
            let bonds = model.bonds.len() - faces..model.bonds.len();
            if let Some(chunks) = object.chunks {
                let random = Random::named(!self.scene.seed, &object.name);
                chunks.apply(model, model.pieces_from(first_piece), bonds.clone(), random);
            }
            let infill_joints = model.bonds[bonds]
                .iter_mut()
                .zip(infill_joints)
                .filter(|(_, is_joint)| **is_joint);
            infill_joints.for_each(|(bond, _)| bond.material = infill_joint(bond.material));
        }
        Ok(warning)
    }

    /// Puts in an object's `render_mesh`. This follows the search for bonds, so that it changes
    /// only what is drawn.
    fn swap_geometry(&mut self, object: &Object, number: u32) -> Result<()> {
        let Some((path, matching)) = &object.mesh_options.render_mesh else {
            return Ok(());
        };
        let BuiltScene { model, shot, .. } = &mut self.built;
        let mut surfaces = model.take_surfaces();
        let warning = read_mesh_with_textures(path, &self.scene.texture_folders)
            .and_then(|mesh| swapping::swap_geometry(shot, &mut surfaces, number, mesh, *matching));
        model.put_surfaces(surfaces);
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
        let material = RenderMaterial::of(source, physical_name, physical.colour);
        self.find_or_add(material.with_transmission(physical.transmission))
    }

    fn find_or_add(&mut self, material: RenderMaterial) -> u32 {
        let materials = &mut self.built.shot.header.materials;
        *self
            .render_materials
            .entry(format!("{material:?}"))
            .or_insert_with(|| {
                materials.push(material);
                materials.len() as u32 - 1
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
