//! From an object's keys to its geometry, in its place in the world.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use glam::{DAffine3, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    SIZE, Scene, building::Design, form::Form, members::Members, object::Object, rigs::Rig,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
        math::Random,
    },
    cache::Key,
    fracture::{
        Corners, Detail, Fracture, Kind, Progress,
        assembly::{Member, cut_members},
    },
    mesh::{Sheet, Solid, SurfaceMaterial, read_mesh_with_textures, repair::Mender, soup::Mesh},
    procedural::{rig::Kit, structure::Role},
};

#[derive(Serialize, Deserialize)]
pub struct Cut<G = Geometry> {
    pub geometry: G,
    pub parts: Vec<String>,
    pub materials: Vec<SurfaceMaterial>,
    /// By a fragment's group.
    pub stuffs: Vec<Stuff>,
    pub repairs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stuff {
    pub material: u32,
    pub detail: Option<Detail>,
    /// Whether it meets other stuff in soft seams.
    pub infill: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Geometry {
    Sphere {
        radius: f64,
    },
    Sheet(Sheet),
    /// With whether each face is a soft seam.
    Fragments(Fracture, Vec<bool>),
    /// With the placement of its model. It is quickly made, and never stored.
    #[serde(skip)]
    Kit(Box<Kit>, DAffine3),
}

/// A shape as its file has it, and as a solid if it is one.
pub struct Source {
    pub mesh: Mesh,
    solid: Option<Solid>,
}

pub type Sources<'a> = BTreeMap<&'a Path, Source>;

impl Source {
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
    /// Each file once, however many objects use it.
    pub(super) fn read_sources(&self) -> Result<Sources<'_>> {
        let mut sources = Sources::new();
        for object in self.objects.iter().filter(|object| !object.is_sheet()) {
            if let Form::Mesh(path)
            | Form::Rig(Rig {
                model: Some(path), ..
            }) = &object.form
                && !sources.contains_key(path.as_path())
            {
                let source = Source::read(path, &self.texture_folders)
                    .map_err(|cause| object.place("mesh").blame(cause))?;
                sources.insert(path, source);
            }
        }
        Ok(sources)
    }

    /// Of all that an object's cut depends on. `None` where it is not worth storing.
    pub(super) fn key_of_cut(&self, object: &Object, sources: &Sources) -> Option<Key> {
        let (form, mesh) = match &object.form {
            Form::Mesh(path) => (
                None,
                Some(
                    &sources
                        .get(path.as_path())
                        .filter(|_| !object.is_sheet())?
                        .mesh,
                ),
            ),
            Form::Box(_) | Form::Sphere(_) if object.recipe.kind == Kind::Whole => return None,
            Form::Rig(_) => return None,
            form => (Some(form), None),
        };
        let placing = (
            object.from_file,
            object.scale,
            object.rotation,
            object.position,
        );
        let keys = format!(
            "{:?}",
            (
                form,
                &object.recipe,
                &object.intake,
                object.behaviour.material
            )
        );
        Some(Key::of(&(
            &object.name,
            self.seed,
            placing,
            keys,
            mesh,
            &self.materials,
        )))
    }

    pub(super) fn cut(
        &self,
        object: &Object,
        sources: &Sources,
        progress: Progress,
    ) -> Result<Cut> {
        let random = Random::named(self.seed, &object.name);
        let source = match &object.form {
            Form::Box(size) => &Source::of(Solid::cuboid(*size)),
            Form::Sphere(radius) => &Source::of(Solid::sphere(*radius)),
            Form::Mesh(path) if object.is_sheet() => {
                return sheet(object, path, &self.texture_folders);
            }
            Form::Mesh(path) => &sources[path.as_path()],
            Form::Rig(rig) => return self.rig(object, rig, sources, random),
            Form::Building(design) => return self.building(object, design, random, progress),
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
            stuffs,
            repairs,
        } = object.cut(source, &self.materials, random, progress, drop)?;
        let is_seam = |fragments: [u32; 2]| {
            let [a, b] = fragments.map(|index| pieces.fragments[index as usize].group as usize);
            a != b && (stuffs[a].infill || stuffs[b].infill)
        };
        let seams = pieces
            .faces
            .iter()
            .map(|face| is_seam(face.fragments))
            .collect();
        pieces.place(object.rotation, object.position);
        Ok(Cut {
            geometry: Geometry::Fragments(pieces, seams),
            parts,
            materials,
            stuffs,
            repairs,
        })
    }

    fn building(
        &self,
        object: &Object,
        design: &Design,
        random: Random,
        progress: Progress,
    ) -> Result<Cut> {
        // Its members measure from centimetres to hundreds of metres.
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
        let seams = pieces
            .faces
            .iter()
            .map(|face| blueprint.is_seam(face, &pieces.fragments))
            .collect();
        pieces.place(object.rotation, object.position);
        let stuff = |role: Role| Stuff {
            material: design.material(role, object.behaviour.material),
            detail: object.intake.detail.filter(|_| role != Role::Glass),
            infill: false,
        };
        Ok(Cut {
            geometry: Geometry::Fragments(pieces, seams),
            parts: design
                .roles()
                .iter()
                .map(|role| role.name().to_owned())
                .collect(),
            materials: vec![SurfaceMaterial::default(); design.roles().len()],
            stuffs: design.roles().iter().copied().map(stuff).collect(),
            repairs: Vec::new(),
        })
    }
}

impl Object {
    /// Its name, and the text of the blueprint that it is built from.
    pub(super) fn blueprint(&self) -> Option<(String, String)> {
        let Form::Building(design) = &self.form else {
            return None;
        };
        Some((self.name.clone(), design.drawing()?.to_toml()))
    }

    pub(super) fn stuff(&self) -> Stuff {
        Stuff {
            material: self.behaviour.material,
            detail: self.intake.detail,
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
            stuffs: vec![self.stuff()],
            repairs: Vec::new(),
        }
    }

    /// Scaled, but not yet turned or moved. `keep` takes what it wants of the exact corners.
    pub(super) fn cut<T: Send>(
        &self,
        source: &Source,
        materials: &[(String, Material)],
        random: Random,
        progress: Progress,
        keep: fn(Corners) -> T,
    ) -> Result<Cut<(Fracture, Vec<T>)>> {
        let mut mesh = source.mesh.clone();
        mesh.transform_from(0, 0, &self.from_file);
        let blame = |cause| self.place("fracture").blame(cause);
        if self.is_assembled()
            || (self.recipe.kind == Kind::Shells
                && (source.solid.is_none() || self.intake.mending != Default::default()))
        {
            let Members {
                members,
                recipes,
                stuffs,
                repairs,
            } = self.members(&mut mesh, materials)?;
            let cut = cut_members(&members, &recipes, random, progress, keep).map_err(blame)?;
            return Ok(Cut {
                stuffs,
                repairs,
                ..self.plain_cut(cut, &mesh)
            });
        }
        let (recipes, names, mender) = (
            self.recipes(&mesh)?,
            self.plain_cut((), &mesh),
            Mender::of(&mesh, self.intake.mending),
        );
        let sound = source
            .solid
            .clone()
            .map(|solid| solid.transformed(&self.from_file));
        let solid = match sound
            .filter(|solid| self.recipe.kind == Kind::Shells || mender.leaves_alone(solid))
        {
            Some(solid) => {
                drop(mesh);
                solid
            }
            None => mender
                .mended(mesh)
                .map_err(|cause| self.blame_mesh(cause))?,
        };
        let cut = if self.recipe.follows_bodies() && solid.body_count() > 1 {
            let member = |body| {
                Some(Member {
                    solid: Solid::from_closed(body)?,
                    group: 0,
                    recipe: 0,
                })
            };
            cut_members(
                &Vec::from_iter(solid.bodies().into_iter().filter_map(member)),
                &recipes,
                random,
                progress,
                keep,
            )
        } else {
            recipes[0].cut(&solid, random, progress, keep)
        };
        let Cut {
            parts,
            materials,
            stuffs,
            ..
        } = names;
        Ok(Cut {
            geometry: cut.map_err(blame)?,
            parts,
            materials,
            stuffs,
            repairs: solid.repairs().to_vec(),
        })
    }
}

fn sheet(object: &Object, path: &Path, texture_folders: &[PathBuf]) -> Result<Cut> {
    let blame = |cause| object.blame_mesh(cause);
    let mut mesh = read_mesh_with_textures(path, texture_folders).map_err(blame)?;
    let size = (object.from_file.matrix3 * mesh.bounds().size()).abs();
    check_size(object, DVec3::splat(size.max_element()))?;
    mesh.transform_from(0, 0, &object.placement());
    let sheet = Sheet::new(&mesh)
        .ok_or_else(|| blame(Error::in_file(path, "none of its faces has any area")))?;
    Ok(object.plain_cut(Geometry::Sheet(sheet), &mesh))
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
