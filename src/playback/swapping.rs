//! Draws the parts of a high-resolution mesh in place of the simulated pieces.

use std::collections::{BTreeMap, HashMap};

use glam::DVec3;
use rayon::prelude::*;

use crate::{
    base::{
        error::{Error, Result},
        text::counted,
    },
    mesh::{Surface, TriangleBvh, area_normal, inspection::Inspection, soup::Mesh},
    model::{PieceId, RenderMaterial, Shot},
};

/// Suffixes that are ignored, in either case, when a part's name is matched to a piece's.
const SUFFIXES: [&str; 8] = [
    "_highres", "_high", "_hi", "_render", "_lowres", "_low", "_lo", "_proxy",
];
/// Points sampled on a part to vote on which piece it belongs to.
const VOTE_SAMPLES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Matching {
    /// Match by name where one fits, and otherwise by position
    #[default]
    Auto,
    Name,
    Position,
}

/// Replaces the surfaces of an object's pieces with the parts of `mesh`, which is in the
/// coordinates of the object's own file. Returns warnings.
pub fn swap_geometry(
    shot: &mut Shot,
    surfaces: &mut [Surface],
    object: u32,
    mut mesh: Mesh,
    matching: Matching,
) -> Result<Vec<String>> {
    let placement = shot
        .header
        .placements
        .get(object as usize)
        .copied()
        .unwrap_or_default();
    mesh.transform_from(0, 0, &placement);
    let ids =
        Vec::from_iter(PieceId::all(surfaces.len()).filter(|&id| shot.pieces[id].object == object));
    let proxies = Proxies::new(shot, surfaces, &ids);
    let find = |(name, unit): (&str, Mesh)| {
        let named = proxies
            .by_name
            .get(&base_name(name))
            .copied()
            .flatten()
            .filter(|_| matching != Matching::Position);
        let id =
            named.or_else(|| (matching != Matching::Name).then(|| proxies.by_position(&unit))?);
        let advice = "name each part as one piece or its part is named, or match by position";
        Ok((
            id.ok_or_else(|| {
                Error::input(format!(
                    "no single piece goes by the name {name:?}; {advice}"
                ))
            })?,
            unit,
        ))
    };
    let found: Vec<Result<_>> = rigid_units(&mesh, matching)
        .into_par_iter()
        .map(find)
        .collect();
    let mut gathered: BTreeMap<PieceId, Mesh> = BTreeMap::new();
    for found in found {
        let (id, unit) = found?;
        gathered.entry(id).or_default().append(&unit);
    }
    let first_material = shot.header.materials.len() as u32;
    let fallback = ids
        .iter()
        .find_map(|&id| surfaces[id].triangles.first())
        .map_or(0, |triangle| triangle.material);
    let fallback = shot.header.materials[fallback as usize].clone();
    (shot.header.materials).extend(mesh.materials.iter().map(
        |material| match material.name.as_str() {
            "" if material.pbr.is_plain() => fallback.clone(),
            "" => RenderMaterial::of(material, &fallback.name, fallback.colour),
            name => RenderMaterial::of(material, name, fallback.colour),
        },
    ));
    let transfer = mesh.primvars.as_ref().map(|own| own.transfer());
    for (&id, own) in &gathered {
        let centre = shot.pieces[id].rest_centre;
        surfaces[id] = Surface::of_mesh(own, centre, first_material);
        if let Some(transfer) = &transfer {
            transfer.onto(
                &mut surfaces[id],
                placement.inverse() * glam::DAffine3::from_translation(centre),
            );
        }
    }
    let unmatched = ids.len() - gathered.len();
    let warning = (unmatched > 0).then(|| {
        format!(
            "no part of it falls to {} of {}, so those keep their own surface",
            counted(unmatched, "piece"),
            ids.len()
        )
    });
    Ok(mesh.notes.iter().cloned().chain(warning).collect())
}

/// Splits a mesh into named rigid units: its parts, or its shells if it has only one part.
fn rigid_units(mesh: &Mesh, matching: Matching) -> Vec<(&str, Mesh)> {
    if mesh.parts.len() > 1 || matching == Matching::Name {
        let parts = mesh.divided(mesh.parts.len(), |triangle| {
            Some(mesh.triangles[triangle].part)
        });
        return mesh.parts.iter().map(String::as_str).zip(parts).collect();
    }
    let Inspection { mesh, shells, .. } = Inspection::new(mesh.clone());
    let shells = mesh.divided(shells.shells.len(), |triangle| {
        Some(shells.shell_of[triangle])
    });
    shells.into_iter().map(|shell| ("", shell)).collect()
}

fn base_name(name: &str) -> String {
    let name = name.to_lowercase();
    SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name)
        .to_owned()
}

/// An object's simulated pieces, indexed for matching.
struct Proxies {
    /// The piece that has each name, or `None` if several share it.
    by_name: HashMap<String, Option<PieceId>>,
    bvh: TriangleBvh,
    /// The piece of each of the BVH's triangles, as the group numbers that it takes.
    piece_of: Vec<u32>,
}

impl Proxies {
    fn new(shot: &Shot, surfaces: &[Surface], ids: &[PieceId]) -> Self {
        let (mut by_name, mut triangles, mut piece_of) = (HashMap::new(), Vec::new(), Vec::new());
        for &id in ids {
            let (piece, surface) = (&shot.pieces[id], &surfaces[id]);
            for name in [
                &shot.piece_name(piece),
                &shot.header.parts[piece.part as usize],
            ] {
                by_name
                    .entry(base_name(name))
                    .and_modify(|only| *only = None)
                    .or_insert(Some(id));
            }
            let at =
                |vertex: u32| piece.rest_centre + surface.positions[vertex as usize].as_dvec3();
            triangles.extend(
                surface
                    .triangles
                    .iter()
                    .map(|triangle| triangle.vertices.map(at)),
            );
            piece_of.resize(triangles.len(), id.0);
        }
        Self {
            by_name,
            bvh: TriangleBvh::new(triangles),
            piece_of,
        }
    }

    /// The piece that contains, or is nearest to, most sample points just inside the unit.
    fn by_position(&self, unit: &Mesh) -> Option<PieceId> {
        let (centre, mut votes) = (unit.bounds().centre(), BTreeMap::<u32, f64>::new());
        for corners in unit
            .all_corners()
            .step_by(unit.triangles.len().div_ceil(VOTE_SAMPLES).max(1))
        {
            let point = (corners.iter().sum::<DVec3>() / 3.0).lerp(centre, 0.25);
            let nearest = || {
                Some(self.piece_of[self.bvh.nearest(point, f64::INFINITY, |_| true)?.0 as usize])
            };
            let piece = self
                .bvh
                .groups_around(point, &self.piece_of)
                .first()
                .copied()
                .or_else(nearest)?;
            *votes.entry(piece).or_default() += area_normal(corners).length();
        }
        votes
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|vote| PieceId(vote.0))
    }
}
