//! From an object's keys to its geometry, in its place in the world.

use std::{collections::BTreeMap, path::Path};

use glam::{DAffine3, DVec3};

use super::{
    Scene,
    building::Design,
    object::{Form, Object, SIZE},
};
use crate::{
    error::{Error, Result},
    fracture::{Fracture, Progress, fracture},
    math::Random,
    mesh::{Sheet, Solid, SurfaceMaterial, read_mesh},
    structure::Role,
};

pub struct Cut {
    pub geometry: Geometry,
    pub parts: Vec<String>,
    pub materials: Vec<SurfaceMaterial>,
    /// What was mended in its mesh, and what is doubtful.
    pub remarks: Vec<String>,
}

pub enum Geometry {
    Sphere {
        radius: f64,
    },
    Sheet(Sheet),
    /// With, for a building, whether each face is a soft seam.
    Fragments(Fracture, Vec<bool>),
}

pub type Meshes<'a> = BTreeMap<&'a Path, Solid>;

impl Scene {
    /// Each file once, however many objects use it.
    pub(super) fn read_solids(&self) -> Result<Meshes<'_>> {
        let mut meshes = Meshes::new();
        for object in self.objects.iter().filter(|object| !object.is_sheet()) {
            if let Form::Mesh(path) = &object.form
                && !meshes.contains_key(path.as_path())
            {
                let solid = Solid::read(path).map_err(|cause| object.place("mesh").blame(cause))?;
                meshes.insert(path, solid);
            }
        }
        Ok(meshes)
    }

    pub(super) fn cut(&self, object: &Object, meshes: &Meshes, progress: Progress) -> Result<Cut> {
        let random = Random::named(self.seed, &object.name);
        let solid = match &object.form {
            Form::Box(size) => Solid::cuboid(*size),
            Form::Sphere(radius) => Solid::sphere(*radius),
            Form::Mesh(path) if object.is_sheet() => return sheet(object, path),
            Form::Mesh(path) => meshes[path.as_path()].clone(),
            Form::Building(design) => return self.building(object, design, random, progress),
        };
        check_size(object, solid.bounds().size() * object.scale.abs())?;
        let solid = solid.transformed(&DAffine3::from_scale(object.scale));
        let geometry = if let Some(radius) = object.exact_radius() {
            Geometry::Sphere { radius }
        } else {
            let mut pieces = fracture(&solid, object.pattern, random, progress)
                .map_err(|cause| object.place("fracture").blame(cause))?;
            pieces.place(object.rotation, object.position);
            Geometry::Fragments(pieces, Vec::new())
        };
        Ok(Cut {
            geometry,
            parts: solid.parts().to_vec(),
            materials: solid.materials().to_vec(),
            remarks: [solid.repairs(), solid.warnings()].concat(),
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
        let blueprint = design.blueprint(object.behaviour.material, &self.materials);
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
        Ok(Cut {
            geometry: Geometry::Fragments(pieces, seams),
            parts: Role::ALL.map(|role| role.name().to_owned()).to_vec(),
            materials: vec![SurfaceMaterial::default(); Role::ALL.len()],
            remarks: Vec::new(),
        })
    }
}

fn sheet(object: &Object, path: &Path) -> Result<Cut> {
    let blame = |cause| object.place("mesh").blame(cause);
    let mut mesh = read_mesh(path).map_err(blame)?;
    check_size(
        object,
        DVec3::splat((mesh.bounds().size() * object.scale.abs()).max_element()),
    )?;
    let placing =
        DAffine3::from_scale_rotation_translation(object.scale, object.rotation, object.position);
    mesh.transform_from(0, 0, &placing);
    let sheet = Sheet::new(&mesh)
        .ok_or_else(|| blame(Error::in_file(path, "none of its faces has any area")))?;
    Ok(Cut {
        geometry: Geometry::Sheet(sheet),
        parts: mesh.parts,
        materials: mesh.materials,
        remarks: Vec::new(),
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
