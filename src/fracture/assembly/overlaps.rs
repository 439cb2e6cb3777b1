//! Bodies that overlap. Of two in different material groups, one is trimmed, and is left touching the other.

use crate::{
    base::error::{Error, Result},
    fracture::{Fracture, Fragment, SharedFace},
    mesh::{
        Bounds, Solid,
        repair::{Contact, Csg, RepairAction, RepairLog},
        soup::Mesh,
    },
};

/// The bodies of one material group. They do not overlap each other.
pub struct GroupBodies {
    pub bodies: Vec<Mesh>,
    /// Whether the group gives way to all that are not fitted. Among those, the thinner gives way.
    pub is_fitted: bool,
    /// Whether the group gives way only to others like it, as bars in concrete do.
    pub is_ductile: bool,
}

pub fn trim(layers: &mut [GroupBodies], size: f64, log: &mut RepairLog) -> Result<()> {
    let thickness = |layer: &GroupBodies| {
        layer.bodies.iter().map(Mesh::volume).sum::<f64>()
            / layer.bodies.iter().map(Mesh::area).sum::<f64>()
    };
    let mut order = Vec::from_iter(0..layers.len());
    order.sort_by_cached_key(|&index| {
        (
            layers[index].is_fitted,
            !layers[index].is_ductile,
            !thickness(&layers[index]).to_bits(),
        )
    });
    let csg = Csg::new(size);
    for (place, &index) in order.iter().enumerate().skip(1) {
        let own = std::mem::take(&mut layers[index].bodies);
        let stronger = order[..place]
            .iter()
            .map(|&other| &layers[other])
            .filter(|layer| !layer.is_fitted);
        let all = Vec::from_iter(own.iter().chain(stronger.flat_map(|layer| &layer.bodies)));
        let mut overlaps = vec![false; all.len()];
        for body in csg
            .pairs(&all, Contact::Overlapping, |a, b| {
                a < own.len() && b >= own.len()
            })
            .concat()
        {
            overlaps[body] = true;
        }
        let [kept, removed] = [0..own.len(), own.len()..all.len()].map(|range| {
            Vec::from_iter(range.filter(|&body| overlaps[body]).map(|body| all[body]))
        });
        let mut bodies = Vec::new();
        if !kept.is_empty() {
            let failure = || {
                Error::input(
                    "parts of different rules overlap in a way that cannot be trimmed; give them one rule, or `remesh` one",
                )
            };
            let rest = csg.subtract(&kept, &removed).ok_or_else(failure)?;
            bodies.extend(Solid::from_closed(rest).iter().flat_map(Solid::bodies));
            log.add(
                RepairAction::Trimmed,
                if layers[index].is_fitted {
                    0
                } else {
                    kept.len()
                },
            );
        }
        bodies.extend(
            own.into_iter()
                .zip(overlaps)
                .filter(|(_, overlaps)| !overlaps)
                .map(|(body, _)| body),
        );
        layers[index].bodies = bodies;
    }
    Ok(())
}

/// Bonds the fragments of shells that were too tangled to unite, wherever two overlap. A bond is a strip that is as wide
/// as the thinner fragment, and half as long as their overlap.
pub fn bond_overlaps(whole: &mut Fracture) {
    let placed = |own: &Fragment| own.surface.to_mesh(|at| own.mass.centre + at);
    let meshes = Vec::from_iter(whole.fragments.iter().map(placed));
    let bounds = Vec::from_iter(meshes.iter().map(Mesh::bounds));
    let size = bounds
        .iter()
        .copied()
        .fold(Bounds::EMPTY, Bounds::union)
        .diagonal();
    for [a, b] in Csg::new(size).pairs(&Vec::from_iter(&meshes), Contact::Overlapping, |_, _| true)
    {
        let shared = bounds[a].intersection(bounds[b]);
        let thickness = |own: usize| 2.0 * whole.fragments[own].mass.mass / meshes[own].area();
        let area = thickness(a).min(thickness(b)) * 0.5 * shared.diagonal();
        let normal = (whole.fragments[b].mass.centre - whole.fragments[a].mass.centre)
            .normalize_or(glam::DVec3::Y);
        whole.faces.push(SharedFace {
            fragments: [a as u32, b as u32],
            area,
            centre: shared.centre(),
            normal,
            section: crate::base::math::point_inertia(normal) * (area * area / 12.0),
            strength: 1.0,
        });
    }
}
