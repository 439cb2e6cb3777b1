//! Repairs the meshes that people have into solids. `docs/meshes.md` gives the rules.

mod boolean;
mod crossing;
mod csg;
mod facing;
mod holes;
mod mitres;
mod perturb;
mod report;
mod sides;
mod slivers;
mod stitch;
#[cfg(test)]
mod tests;
mod thicken;

use std::path::Path;

use rayon::prelude::*;

pub use crate::mesh::{RepairAction, RepairLog};
use crate::{
    base::error::{Error, Result},
    mesh::{Solid, inspection::Inspection, levelset, read_mesh, soup::Mesh},
};
pub use csg::{Contact, Csg};
pub use report::MeshReport;

/// The default weld distance, sheet thickness and voxel, as fractions of the whole mesh's size.
const DEFAULT_WELD: f64 = 1e-4;
const DEFAULT_THICKNESS: f64 = 0.005;
const DEFAULT_VOXEL: f64 = 1.0 / 160.0;
/// A small sheet is thickened by at most this fraction of its own size.
const MAX_SHEET_THICKNESS: f64 = 0.02;
/// The largest default thickness in metres, and the size up to which a mesh may be a building in
/// metres.
const MAX_WALL_THICKNESS: (f64, f64) = (0.25, 1000.0);
/// Sheets that are seen from both sides are trim, such as railings and awnings, if they have less than this
/// fraction of the mesh's area. Their backs show, so they get only a fraction of the default thickness.
const MAX_TRIM: f64 = 0.25;
const TRIM_THICKNESS: f64 = 0.2;
/// More sheets than this are a cloud of loose triangles.
const MAX_SLABS: usize = 10_000;

/// How a mesh is repaired. Lengths are in the mesh's units, and those left out suit its size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RepairSettings {
    pub strict: bool,
    pub weld: Option<f64>,
    pub holes: Holes,
    /// The thickness given to sheets.
    pub thickness: Option<f64>,
    /// The wall thickness that a closed shape is hollowed to.
    pub hollow: Option<f64>,
    /// The voxel of a level set that replaces the surface.
    pub remesh: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Holes {
    #[default]
    Auto,
    Fill,
    Keep,
}

pub struct Repairer {
    pub settings: RepairSettings,
    /// The diagonal of the whole mesh, of which the repairer may be given a part.
    pub size: f64,
}

/// Reads a mesh and makes a solid of it, with the default repairs.
pub fn read_solid(path: &Path) -> Result<Solid> {
    let mesh = read_mesh(path)?;
    (Repairer::of(&mesh, RepairSettings::default()).solid(mesh))
        .map_err(|cause| Error::in_file(path, cause))
}

impl Repairer {
    pub fn of(mesh: &Mesh, settings: RepairSettings) -> Self {
        let size = mesh.bounds().diagonal();
        Self { settings, size }
    }

    /// Whether a sound solid needs nothing more.
    pub fn accepts_unchanged(&self, solid: &Solid) -> bool {
        let RepairSettings {
            strict,
            hollow,
            remesh,
            ..
        } = self.settings;
        let csg = Csg::new(solid.bounds().diagonal());
        let needs_uniting = || match solid.body_count() {
            1 => csg.unite_with_itself(solid.mesh()).is_some(),
            _ => {
                let bodies = solid.bodies();
                csg.any_overlap(&bodies)
                    || bodies
                        .par_iter()
                        .any(|own| csg.unite_with_itself(own).is_some())
            }
        };
        hollow.is_none()
            && remesh.is_none()
            && (!strict || solid.repairs().is_empty())
            && !needs_uniting()
    }

    pub fn solid(&self, mesh: Mesh) -> Result<Solid> {
        match Solid::new(mesh.clone()) {
            Ok(solid) if self.accepts_unchanged(&solid) => Ok(solid),
            _ => self.repaired(mesh),
        }
    }

    /// Repairs a mesh, and unites even the shells that only touch.
    pub fn repaired(&self, mesh: Mesh) -> Result<Solid> {
        let mut log = RepairLog::default();
        let bodies = self.bodies(mesh, Some(Contact::Touching), &mut log)?;
        let solid = Solid::from_closed(Mesh::joined(&bodies)).ok_or_else(no_volume)?;
        Ok(solid.with_repairs(&log))
    }

    /// Repairs a mesh into closed bodies that are wound outward. There is at least one.
    pub fn bodies(
        &self,
        mesh: Mesh,
        uniting: Option<Contact>,
        log: &mut RepairLog,
    ) -> Result<Vec<Mesh>> {
        let (inspection, mut own) = (Inspection::new(mesh), RepairLog::default());
        let faults = inspection.faults();
        if self.settings.strict && !faults.is_empty() {
            return Err(refusal(format!("it has {}", faults.join(", and "))));
        }
        if inspection.mesh.area() <= 0.0 {
            return Err(no_volume());
        }
        let repaired = (self.settings.remesh.is_none())
            .then(|| self.close_and_unite(&inspection, uniting, &mut own))
            .flatten();
        if self.settings.strict && !own.lines().is_empty() {
            return Err(refusal(format!(
                "spalt would have {}",
                own.lines().join(", and ")
            )));
        }
        let bodies = match repaired {
            Some(bodies) => {
                log.absorb(own);
                bodies
            }
            None => self.remesh(&inspection, log)?,
        };
        let Some(wall) = self.settings.hollow else {
            return Ok(bodies);
        };
        let csg = Csg::new(self.size);
        let hollow = |body: Mesh| thicken::hollowed(body, wall, &csg);
        bodies.into_par_iter().map(hollow).collect()
    }

    /// Returns `None` where the surface is beyond repair.
    fn close_and_unite(
        &self,
        inspection: &Inspection,
        uniting: Option<Contact>,
        log: &mut RepairLog,
    ) -> Option<Vec<Mesh>> {
        let weld = self.settings.weld.unwrap_or(DEFAULT_WELD * self.size);
        let stitch::Sorted { mut bodies, open } = stitch::sort(inspection, weld, log);
        let closed = bodies.len();
        let occluders = (!open.is_empty()).then(|| sides::Occluders::new(&inspection.mesh));
        let fill = |shell: Mesh| {
            let judge = occluders
                .as_ref()
                .filter(|_| self.settings.holes == Holes::Auto);
            let is_tray =
                |own: &(Mesh, _)| judge.is_some_and(|judge| judge.is_tray(&shell, &own.0));
            (
                holes::filled(&shell, self.settings.holes).filter(|own| !is_tray(own)),
                shell,
            )
        };
        let mut sheets = Vec::new();
        for outcome in open.into_par_iter().map(fill).collect::<Vec<_>>() {
            match outcome {
                (Some((body, holes)), _) => {
                    log.add(RepairAction::Filled, holes);
                    bodies.push(stitch::Body::outward(body, log));
                }
                (None, sheet) => sheets.push(sheet),
            }
        }
        let mut bodies = stitch::adopt_cavities(bodies, closed);
        if sheets.len() > MAX_SLABS {
            return None;
        }
        let csg = Csg::new(self.size);
        let mended: Vec<_> = bodies
            .par_iter()
            .map(|body| csg.unite_with_itself(body))
            .collect();
        for (body, mended) in bodies
            .iter_mut()
            .zip(mended)
            .filter_map(|(body, own)| Some((body, own?)))
        {
            *body = mended;
            log.add(RepairAction::Untangled, 1);
        }
        if let Some(occluders) = &occluders {
            bodies.extend(self.slabs(sheets, occluders, log));
        }
        if let Some(contact) = uniting {
            bodies = csg.unite(bodies, contact, log)?;
        }
        (!bodies.is_empty()).then_some(bodies)
    }

    fn slabs(
        &self,
        sheets: Vec<Mesh>,
        occluders: &sides::Occluders,
        log: &mut RepairLog,
    ) -> Vec<Mesh> {
        let thickness = |sheet: &Mesh| self.thickness(sheet.bounds().diagonal());
        log.add(RepairAction::Thickened, sheets.len());
        log.note_thickness(sheets.iter().map(thickness));
        let parts = |sheet: Mesh| {
            let thickness = thickness(&sheet);
            (occluders.facing_the_view(sheet).into_iter()).map(move |part| (part, thickness))
        };
        let parts: Vec<_> = sheets.into_par_iter().flat_map_iter(parts).collect();
        let two_sided: f64 = parts
            .iter()
            .map(|own| own.0.area_seen_from_both_sides())
            .sum();
        let is_trim = self.settings.thickness.is_none() && two_sided < MAX_TRIM * occluders.area;
        let two_sided_share = if is_trim { TRIM_THICKNESS } else { 1.0 };
        let slab = |(sheet, thickness): &(_, f64)| {
            thicken::slab(sheet, *thickness, two_sided_share, occluders)
        };
        parts.par_iter().map(slab).collect()
    }

    fn thickness(&self, sheet_size: f64) -> f64 {
        let (wall, largest_building) = MAX_WALL_THICKNESS;
        let most = if self.size < largest_building {
            wall
        } else {
            f64::MAX
        };
        let usual = (DEFAULT_THICKNESS * self.size)
            .min(most)
            .min(MAX_SHEET_THICKNESS * sheet_size);
        self.settings.thickness.unwrap_or(usual)
    }

    fn remesh(&self, inspection: &Inspection, log: &mut RepairLog) -> Result<Vec<Mesh>> {
        let voxel = self.settings.remesh.unwrap_or(DEFAULT_VOXEL * self.size);
        let mesh = levelset::wrap(&inspection.welded_mesh(), voxel, self.thickness(self.size))?;
        log.add(RepairAction::Remeshed, 1);
        Ok(Solid::from_closed(mesh).ok_or_else(no_volume)?.bodies())
    }
}

fn no_volume() -> Error {
    Error::input("its faces enclose no volume, and have no area to thicken; export a surface")
}

fn refusal(reason: String) -> Error {
    Error::input(format!(
        "this is not a sound solid, and `strict` forbids repairs: {reason}. \
         `spalt info` lists the faults by part"
    ))
}
