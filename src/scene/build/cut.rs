//! Cuts an object, and puts its geometry in its place in the world.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Scene, building::BuildingDesign, data::limits::SIZE, members::Members, object::Object,
    rigs::Rig, shape::ObjectShape,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
        math::Random,
    },
    cache::StoreKey,
    fracture::{
        Corners, Detail, Fracture, Kind, Progress,
        assembly::{Member, bond_overlaps, cut_members},
    },
    mesh::{
        PrimvarSource, Solid, Surface, SurfaceMaterial, TriangleCollider, patches::Patch,
        read_mesh_with_textures, repair::Repairer, soup::Mesh,
    },
    procedural::{rig::Multibody, structure::Role},
};

#[derive(Serialize, Deserialize)]
pub struct Cut<G = Geometry> {
    pub geometry: G,
    pub parts: Vec<String>,
    pub materials: Vec<SurfaceMaterial>,
    /// The material groups, indexed by a fragment's `group`.
    pub material_groups: Vec<MaterialGroup>,
    pub repairs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaterialGroup {
    pub material: u32,
    pub detail: Option<Detail>,
    /// Whether the group meets other groups in soft infill joints.
    pub infill: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Geometry {
    Sphere {
        radius: f64,
    },
    Collider(TriangleCollider),
    /// The fragments, and for each face between them whether it is an infill joint.
    Fragments(Fracture, Vec<bool>),
    /// A rig, with the placement of its mesh. It is quickly made, and so never stored.
    #[serde(skip)]
    Rig(Box<Multibody>, DAffine3),
    /// The patches of a deforming mesh, which are not stored either.
    #[serde(skip)]
    Patches(Vec<Patch>),
}

impl<G> Cut<G> {
    pub fn with_geometry<H>(self, geometry: H) -> Cut<H> {
        Cut {
            geometry,
            parts: self.parts,
            materials: self.materials,
            material_groups: self.material_groups,
            repairs: self.repairs,
        }
    }
}

impl Geometry {
    /// `placement` takes the source to the world.
    pub(super) fn transfer_primvars(
        &mut self,
        source: Option<&PrimvarSource>,
        mut placement: DAffine3,
    ) {
        let Some(transfer) = source.map(PrimvarSource::transfer) else {
            return;
        };
        fn of(own: &mut TriangleCollider) -> (DVec3, &mut Surface) {
            (own.mass.centre, &mut own.surface)
        }
        let surfaces: Vec<_> = match self {
            Self::Sphere { .. } => Vec::new(),
            Self::Collider(own) => vec![of(own)],
            Self::Patches(all) => all.iter_mut().map(|own| of(&mut own.collider)).collect(),
            Self::Fragments(all, _) => (all.fragments.iter_mut())
                .map(|own| (own.mass.centre, &mut own.surface))
                .collect(),
            Self::Rig(rig, own) => {
                placement = *own;
                (rig.pieces.iter_mut())
                    .map(|own| (own.mass.centre, &mut own.surface))
                    .collect()
            }
        };
        surfaces.into_par_iter().for_each(|(centre, surface)| {
            transfer.onto(
                surface,
                placement.inverse() * DAffine3::from_translation(centre),
            );
        });
    }
}

/// A shape as its file has it, and as a solid if it is one.
pub struct SourceMesh {
    pub mesh: Mesh,
    solid: Option<Solid>,
}

pub type SourceMeshes<'a> = BTreeMap<&'a Path, SourceMesh>;

impl SourceMesh {
    pub fn read(path: &Path, texture_folders: &[PathBuf]) -> Result<Self> {
        let mesh = read_mesh_with_textures(path, texture_folders)?;
        let solid = Solid::new(mesh.clone()).ok();
        Ok(Self { mesh, solid })
    }

    fn of(solid: Solid) -> Self {
        Self {
            mesh: solid.mesh().clone(),
            solid: Some(solid),
        }
    }
}

impl Scene {
    /// Reads each mesh file once, however many objects use it.
    pub(super) fn read_meshes(&self) -> Result<SourceMeshes<'_>> {
        let mut sources = SourceMeshes::new();
        for object in self.objects.iter().filter(|object| !object.is_sheet()) {
            if let Some(path) = object.model()
                && !sources.contains_key(path)
            {
                let source = SourceMesh::read(path, &self.texture_folders)
                    .map_err(|cause| object.place("mesh").blame(cause))?;
                sources.insert(path, source);
            }
        }
        Ok(sources)
    }

    /// A hash of all that an object's cut depends on. It is `None` if the cut is not worth storing.
    pub(super) fn cut_key(&self, object: &Object, sources: &SourceMeshes) -> Option<StoreKey> {
        let (shape, mesh) = match &object.shape {
            _ if object.may_deform => return None,
            ObjectShape::Mesh(path) => (
                None,
                Some(
                    &sources
                        .get(path.as_path())
                        .filter(|_| !object.is_sheet())?
                        .mesh,
                ),
            ),
            ObjectShape::Box(_) | ObjectShape::Sphere(_) if object.fracture.kind == Kind::Whole => {
                return None;
            }
            ObjectShape::Rig(_) => return None,
            shape => (Some(shape), None),
        };
        let placement = (
            object.from_file,
            object.scale,
            object.rotation,
            object.position,
        );
        let keys = format!(
            "{:?}",
            (
                shape,
                &object.fracture,
                &object.mesh_options,
                object.behaviour.material
            )
        );
        Some(StoreKey::of(&(
            &object.name,
            self.seed,
            placement,
            keys,
            mesh,
            &self.materials,
        )))
    }

    pub(super) fn cut(
        &self,
        object: &Object,
        sources: &SourceMeshes,
        progress: Progress,
    ) -> Result<Cut> {
        if let (ObjectShape::Mesh(path), true) = (&object.shape, object.may_deform)
            && let Some(cut) = self
                .deforming_cut(object, path)
                .map_err(|cause| object.blame_mesh(cause))?
        {
            return Ok(cut);
        }
        let mut cut = self.rigid_cut(object, sources, progress)?;
        if let Some(source) = object
            .model()
            .and_then(|path| sources.get(path))
            .filter(|_| !object.is_sheet())
        {
            (cut.geometry).transfer_primvars(source.mesh.primvars.as_deref(), object.placement());
            cut.repairs.extend(source.mesh.notes.iter().cloned());
        }
        Ok(cut)
    }

    fn rigid_cut(
        &self,
        object: &Object,
        sources: &SourceMeshes,
        progress: Progress,
    ) -> Result<Cut> {
        let random = Random::named(self.seed, &object.name);
        let source = match &object.shape {
            ObjectShape::Box(size) => &SourceMesh::of(Solid::cuboid(*size)),
            ObjectShape::Sphere(radius) => &SourceMesh::of(Solid::sphere(*radius)),
            ObjectShape::Mesh(path) if object.is_sheet() => {
                return collider_cut(object, path, &self.texture_folders);
            }
            ObjectShape::Mesh(path) => &sources[path.as_path()],
            ObjectShape::Rig(rig) => return self.rig(object, rig, sources, random),
            ObjectShape::Building(design) => {
                return self.building(object, design, random, progress);
            }
        };
        let size = (object.from_file.matrix3 * source.mesh.bounds().size()).abs();
        check_size(
            object,
            if source.solid.is_some() {
                size
            } else {
                DVec3::splat(size.max_element())
            },
        )?;
        if let Some(radius) = object.exact_radius() {
            return Ok(object.plain_cut(Geometry::Sphere { radius }, &source.mesh));
        }
        let Cut {
            geometry: (mut pieces, _),
            parts,
            materials,
            material_groups,
            repairs,
        } = object.cut(source, &self.materials, random, progress, drop)?;
        let is_infill_joint = |fragments: [u32; 2]| {
            let [a, b] = fragments.map(|index| pieces.fragments[index as usize].group as usize);
            a != b && (material_groups[a].infill || material_groups[b].infill)
        };
        let infill_joints = pieces
            .faces
            .iter()
            .map(|face| is_infill_joint(face.fragments))
            .collect();
        pieces.place(object.rotation, object.position);
        Ok(Cut {
            geometry: Geometry::Fragments(pieces, infill_joints),
            parts,
            materials,
            material_groups,
            repairs,
        })
    }

    fn building(
        &self,
        object: &Object,
        design: &BuildingDesign,
        random: Random,
        progress: Progress,
    ) -> Result<Cut> {
        // A building's members measure from centimetres to hundreds of metres.
        check_size(object, object.scale.abs() * 0.01)
            .and(check_size(object, object.scale.abs() * 100.0))?;
        let blueprint = design.blueprint(object.behaviour.material, &self.materials)?;
        let cut = blueprint.cut(
            object.pieces_asked_for() as usize,
            object.scale,
            random,
            progress,
        );
        let mut pieces = cut.map_err(|cause| object.place("building").blame(cause))?;
        let infill_joints = pieces
            .faces
            .iter()
            .map(|face| blueprint.is_infill_joint(face, &pieces.fragments))
            .collect();
        pieces.place(object.rotation, object.position);
        let material_group = |role: Role| MaterialGroup {
            material: design.material(role, object.behaviour.material),
            detail: object.mesh_options.detail.filter(|_| role != Role::Glass),
            infill: false,
        };
        Ok(Cut {
            geometry: Geometry::Fragments(pieces, infill_joints),
            parts: design
                .roles()
                .iter()
                .map(|role| role.name().to_owned())
                .collect(),
            materials: vec![SurfaceMaterial::default(); design.roles().len()],
            material_groups: design.roles().iter().copied().map(material_group).collect(),
            repairs: Vec::new(),
        })
    }
}

impl Object {
    /// The file of the object's mesh, or of its rig's model.
    fn model(&self) -> Option<&Path> {
        match &self.shape {
            ObjectShape::Mesh(path) => Some(path),
            ObjectShape::Rig(Rig { model, .. }) => model.as_deref(),
            _ => None,
        }
    }

    /// The object's name, and the text of the blueprint that it is built from.
    pub(super) fn blueprint(&self) -> Option<(String, String)> {
        let ObjectShape::Building(design) = &self.shape else {
            return None;
        };
        Some((self.name.clone(), design.drawing()?.to_toml()))
    }

    pub(super) fn material_group(&self) -> MaterialGroup {
        MaterialGroup {
            material: self.behaviour.material,
            detail: self.mesh_options.detail,
            infill: false,
        }
    }

    pub(super) fn blame_mesh(&self, cause: Error) -> Error {
        self.place("mesh").blame(cause)
    }

    pub(super) fn plain_cut<G>(&self, geometry: G, mesh: &Mesh) -> Cut<G> {
        Cut {
            geometry,
            parts: mesh.parts.clone(),
            materials: mesh.materials.clone(),
            material_groups: vec![self.material_group()],
            repairs: Vec::new(),
        }
    }

    /// Cuts the object when it is scaled, but not yet rotated or moved. `keep` takes what the
    /// caller wants of the exact corners.
    pub(super) fn cut<T: Send>(
        &self,
        source: &SourceMesh,
        materials: &[(String, Material)],
        random: Random,
        progress: Progress,
        keep: fn(Corners) -> T,
    ) -> Result<Cut<(Fracture, Vec<T>)>> {
        let mut mesh = source.mesh.clone();
        mesh.transform_from(0, 0, &self.from_file);
        let blame = |cause| self.place("fracture").blame(cause);
        if self.is_assembled()
            || (self.fracture.kind == Kind::Shells
                && (source.solid.is_none() || self.mesh_options.repair != Default::default()))
        {
            let Members {
                members,
                settings,
                material_groups,
                repairs,
                has_overlaps,
            } = self.members(&mut mesh, materials)?;
            let mut cut =
                cut_members(&members, &settings, random, progress, keep).map_err(blame)?;
            if has_overlaps {
                bond_overlaps(&mut cut.0);
            }
            return Ok(Cut {
                material_groups,
                repairs,
                ..self.plain_cut(cut, &mesh)
            });
        }
        let (settings, names, repairer) = (
            self.fracture_settings(&mesh)?,
            self.plain_cut((), &mesh),
            Repairer::of(&mesh, self.mesh_options.repair),
        );
        let sound = source
            .solid
            .clone()
            .map(|solid| solid.transformed(&self.from_file));
        let solid = match sound
            .filter(|solid| self.fracture.kind == Kind::Shells || repairer.accepts_unchanged(solid))
        {
            Some(solid) => {
                drop(mesh);
                solid
            }
            None => repairer
                .repaired(mesh)
                .map_err(|cause| self.blame_mesh(cause))?,
        };
        let cut = if self.fracture.follows_bodies() && solid.body_count() > 1 {
            let member = |body| {
                Some(Member {
                    solid: Solid::from_closed(body)?,
                    group: 0,
                    settings: 0,
                })
            };
            cut_members(
                &Vec::from_iter(solid.bodies().into_iter().filter_map(member)),
                &settings,
                random,
                progress,
                keep,
            )
        } else {
            settings[0].cut(&solid, random, progress, keep)
        };
        let (mut fracture, kept) = cut.map_err(blame)?;
        if solid.has_overlaps() {
            bond_overlaps(&mut fracture);
        }
        Ok(Cut {
            repairs: solid.repairs().to_vec(),
            ..names.with_geometry((fracture, kept))
        })
    }
}

fn collider_cut(object: &Object, path: &Path, texture_folders: &[PathBuf]) -> Result<Cut> {
    let blame = |cause| object.blame_mesh(cause);
    let mut mesh = read_mesh_with_textures(path, texture_folders).map_err(blame)?;
    let size = (object.from_file.matrix3 * mesh.bounds().size()).abs();
    check_size(object, DVec3::splat(size.max_element()))?;
    mesh.transform_from(0, 0, &object.placement());
    let collider = TriangleCollider::new(&mesh)
        .ok_or_else(|| blame(Error::in_file(path, "none of its faces has any area")))?;
    let mut cut = object.plain_cut(Geometry::Collider(collider), &mesh);
    (cut.geometry).transfer_primvars(mesh.primvars.as_deref(), object.placement());
    cut.repairs = mesh.notes;
    Ok(cut)
}

pub(super) fn check_size(object: &Object, size: DVec3) -> Result<()> {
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
