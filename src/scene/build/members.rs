//! Makes the solids that are cut from an object's mesh: divided by its rules, repaired, and with
//! its interior.

use std::sync::Arc;

use rayon::prelude::*;

use super::{
    cut::MaterialGroup,
    mesh_options::DEFAULT_WALL,
    object::Object,
    part_rules::{PartRule, assign_rules},
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
    },
    fracture::{
        FractureSettings, Kind,
        assembly::{GroupBodies, Member, trim},
    },
    mesh::{
        Solid, SurfaceMaterial, VertexColours,
        repair::{Contact, RepairAction, RepairLog, RepairSettings, Repairer},
        soup::Mesh,
    },
    procedural::structure::{self, Interior, Role},
};

pub struct Members {
    pub members: Vec<Member>,
    pub settings: Vec<FractureSettings>,
    /// The material groups, indexed by a member's `group`.
    pub material_groups: Vec<MaterialGroup>,
    pub repairs: Vec<String>,
    /// Whether some members were too tangled to unite.
    pub has_overlaps: bool,
}

/// Triangles that are treated alike.
struct TriangleGroup {
    material_group: MaterialGroup,
    settings: usize,
    repair: RepairSettings,
}

impl Object {
    /// The object's own fracture settings, and then those of its rules.
    pub(super) fn fracture_settings(&self, mesh: &Mesh) -> Result<Vec<FractureSettings>> {
        let of_rules = self
            .mesh_options
            .rules
            .iter()
            .filter_map(|rule| rule.fracture.as_ref());
        let mut settings = Vec::from_iter([&self.fracture].into_iter().chain(of_rules).cloned());
        let mut paint = None;
        for painted in settings
            .iter_mut()
            .filter_map(|settings| settings.density.painted.as_mut())
        {
            paint = paint.or_else(|| VertexColours::of(mesh).map(Arc::new));
            let advice = "`colour` needs a mesh with vertex colours, and this has none";
            painted.paint = Some(
                paint
                    .clone()
                    .ok_or_else(|| self.place("fracture").error(advice))?,
            );
        }
        Ok(settings)
    }

    /// The interior's parts and material are added to the mesh's names.
    pub(super) fn members(
        &self,
        mesh: &mut Mesh,
        materials: &[(String, Material)],
    ) -> Result<Members> {
        let (settings, size, mut log) = (
            self.fracture_settings(mesh)?,
            mesh.bounds().diagonal(),
            RepairLog::default(),
        );
        let (mut groups, group_of_rule) = self.groups(materials);
        let assigned = assign_rules(&self.mesh_options.rules, mesh)?;
        let meshes = mesh.divided(groups.len(), |triangle| {
            assigned[triangle].map_or(Some(0), |rule| group_of_rule[rule])
        });
        let mut layers = Vec::new();
        for (group, mut own) in groups.iter().zip(meshes) {
            own.parts.clone_from(&mesh.parts);
            let repairer = Repairer {
                settings: group.repair,
                size,
            };
            let bodies = bodies(own, &repairer, &settings[group.settings].kind, &mut log);
            layers.push(GroupBodies {
                bodies: bodies.map_err(|cause| self.blame_mesh(cause))?,
                is_fitted: false,
                is_ductile: materials[group.material_group.material as usize]
                    .1
                    .elongation
                    > 0.0,
            });
        }
        if layers.iter().all(|layer| layer.bodies.is_empty()) {
            return Err(self
                .place("rule")
                .error("the rules leave out all of the mesh"));
        }
        if let Some((interior, material)) = self.mesh_options.interior {
            layers.push(self.fit_interior(
                interior,
                &layers,
                mesh,
                &materials[material as usize].1,
            )?);
            groups.push(TriangleGroup {
                material_group: MaterialGroup {
                    material,
                    ..groups[0].material_group
                },
                ..groups[0]
            });
        }
        let repairs = log.lines();
        trim(&mut layers, size, &mut log).map_err(|cause| self.blame_mesh(cause))?;
        if self.mesh_options.repair.strict && log.lines() != repairs {
            return Err(self.blame_mesh(Error::input(
                "parts of different rules overlap, and `strict` forbids trimming them",
            )));
        }
        let bodies =
            Vec::from_iter(layers.into_iter().zip(0..).flat_map(|(layer, group)| {
                layer.bodies.into_iter().map(move |body| (body, group))
            }));
        let member = |(body, group): (Mesh, u32)| {
            Some(Member {
                solid: Solid::from_closed(body)?,
                group,
                settings: groups[group as usize].settings,
            })
        };
        Ok(Members {
            members: bodies.into_par_iter().filter_map(member).collect(),
            settings,
            material_groups: groups.iter().map(|group| group.material_group).collect(),
            repairs: log.lines(),
            has_overlaps: log.has(RepairAction::LeftOverlapping),
        })
    }

    /// Returns the groups, with the object's own first, and the group of each rule that is not left
    /// out.
    fn groups(&self, materials: &[(String, Material)]) -> (Vec<TriangleGroup>, Vec<Option<u32>>) {
        let own = self.material_group();
        let (mut groups, mut own_fractures) = (
            vec![TriangleGroup {
                material_group: own,
                settings: 0,
                repair: self.mesh_options.repair,
            }],
            0,
        );
        let group_of = |rule: &PartRule| {
            own_fractures += usize::from(rule.fracture.is_some());
            let material = rule.material.unwrap_or(own.material);
            let is_glass = materials[material as usize].0 == "glass" && material != own.material;
            let material_group = MaterialGroup {
                material,
                detail: rule.detail.unwrap_or(own.detail.filter(|_| !is_glass)),
                infill: rule.infill.unwrap_or(is_glass),
            };
            let group = TriangleGroup {
                material_group,
                settings: if rule.fracture.is_some() {
                    own_fractures
                } else {
                    0
                },
                repair: rule.repair,
            };
            let is_same = |other: &TriangleGroup| {
                (other.material_group, other.settings, other.repair)
                    == (material_group, group.settings, group.repair)
            };
            let known = groups.iter().position(is_same);
            (!rule.leave_out).then(|| {
                known.unwrap_or_else(|| {
                    groups.push(group);
                    groups.len() - 1
                }) as u32
            })
        };
        let group_of_rule = self.mesh_options.rules.iter().map(group_of).collect();
        (groups, group_of_rule)
    }

    fn fit_interior(
        &self,
        interior: Interior,
        layers: &[GroupBodies],
        mesh: &mut Mesh,
        material: &Material,
    ) -> Result<GroupBodies> {
        let skin = Vec::from_iter(layers.iter().flat_map(|layer| &layer.bodies));
        let wall = self
            .mesh_options
            .repair
            .hollow
            .or(self.mesh_options.repair.thickness)
            .unwrap_or(DEFAULT_WALL);
        let materials = structure::Materials {
            frame: material,
            slabs: material,
            walls: material,
        };
        let members = interior.members(&skin, wall, &materials);
        let (first_part, material) = (mesh.parts.len() as u32, mesh.materials.len() as u32);
        mesh.parts.extend(
            Role::ALL[..=Role::Slab as usize]
                .iter()
                .map(|role| role.name().to_owned()),
        );
        mesh.materials.push(SurfaceMaterial::default());
        let named = |(role, mut body): (Role, Mesh)| {
            (body.triangles.iter_mut()).for_each(|triangle| {
                (triangle.part, triangle.material) = (first_part + role as u32, material)
            });
            body
        };
        let members = members.map_err(|cause| self.place("interior").blame(cause))?;
        Ok(GroupBodies {
            bodies: members.into_iter().map(named).collect(),
            is_fitted: true,
            is_ductile: false,
        })
    }
}

/// Repairs a mesh into closed bodies. The pieces of a mesh that is already fractured are never
/// united.
fn bodies(mesh: Mesh, repairer: &Repairer, kind: &Kind, log: &mut RepairLog) -> Result<Vec<Mesh>> {
    let parts = match kind {
        _ if mesh.triangles.is_empty() => return Ok(Vec::new()),
        Kind::Parts => mesh.divided(mesh.parts.len(), |triangle| {
            Some(mesh.triangles[triangle].part)
        }),
        Kind::Shells => return repairer.bodies(mesh, None, log),
        _ => return repairer.bodies(mesh, Some(Contact::Overlapping), log),
    };
    let repair = |(part, name): (Mesh, &String)| {
        let mut log = RepairLog::default();
        let bodies = repairer.bodies(part, Some(Contact::Overlapping), &mut log);
        bodies
            .map(|bodies| (Mesh::joined(&bodies), log))
            .map_err(|cause| Error::input(format!("part {name:?}: {cause}")))
    };
    let repaired: Vec<_> = parts
        .into_par_iter()
        .zip(&mesh.parts)
        .filter(|(part, _)| part.area() > 0.0)
        .map(repair)
        .collect();
    let note = |repaired: Result<(Mesh, RepairLog)>| {
        repaired.map(|(body, own)| {
            log.absorb(own);
            body
        })
    };
    repaired.into_iter().map(note).collect()
}
