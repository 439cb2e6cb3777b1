//! Puts a scene's elements into its model, as pieces that the first layer only plays back.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{BuiltScene, Scene, data, layers::PLACED, library::Placement};
use crate::{
    base::{
        error::{Error, Result},
        math::MassProperties,
    },
    cache::{Cache, Store},
    fracture::MAX_PIECES,
    mesh::{
        Bounds, ColliderTriangle, Hull, Surface, TriangleCollider,
        soup::{Mesh, Triangle},
    },
    model::{Piece, PieceLabel, PlacedElement, Shape, ShotPiece},
};

/// A piece whose hull has more than this many times its volume collides as its triangles.
const MAX_HULL_VOLUME_RATIO: f64 = 2.0;

impl Scene {
    /// `elements` has one cache for each source of the library.
    pub(super) fn place_elements(
        &self,
        elements: &[Cache],
        store: &Store,
        built: &mut BuiltScene,
    ) -> Result<()> {
        if built
            .model
            .pieces
            .iter()
            .any(|piece| piece.label.layer == 0)
        {
            return Err(Error::input(format!(
                "the layer `{PLACED}` is only for placed elements; give those pieces another"
            )));
        }
        let originals: Vec<Vec<Surface>> = elements
            .iter()
            .map(Cache::surfaces)
            .collect::<Result<_>>()?;
        let bounds = Vec::from_iter(
            elements
                .iter()
                .zip(&originals)
                .map(|(element, surfaces)| extent(element, surfaces)),
        );
        let mut placements = self.library.placements.clone();
        for fissure in &self.library.fissures {
            placements.extend(fissure.tiles(&bounds)?);
        }
        let count = placements
            .iter()
            .map(|placement| originals[placement.source].len())
            .sum::<usize>()
            + built.model.pieces.len();
        if count > MAX_PIECES {
            return Err(self.library.names[0].1.error(format!(
                "the elements bring the scene to {count} pieces; place at most {MAX_PIECES} in all"
            )));
        }
        self.open_ground(&placements, &bounds, built);
        let (header, mut numbers) = (&mut built.shot.header, vec![None; elements.len()]);
        for &Placement {
            ref name,
            source,
            warp,
            start,
            rate,
            ..
        } in &placements
        {
            let element = match numbers[source] {
                Some(element) => element,
                None => {
                    let element = header.library.elements.len() as u32;
                    header.add_element(
                        &self.library.sources[source].element,
                        store.add_element(&elements[source])?.to_string(),
                        &elements[source].shot.header,
                    );
                    *numbers[source].insert(element)
                }
            };
            let object = header.objects.len() as u32;
            header.library.placed.push(PlacedElement {
                element,
                object,
                warp,
                start,
                rate,
            });
            header.objects.push(name.clone());
            header.placements.push(warp.transform);
        }
        let instances = store.instanced_caches(&header.library)?;
        let surfaces = instances.surfaces(&header.library)?;
        // The elements' bonds and joints are numbered after the pieces that the shot has.
        built.shot.pieces = built.model.shot_pieces();
        instances.add_to(&mut built.shot);
        let placed = std::mem::take(&mut built.shot.pieces).split_off(built.model.pieces.len());
        let hulls: Vec<Vec<_>> = originals
            .iter()
            .map(|surfaces| surfaces.par_iter().map(hull_corners).collect())
            .collect();
        let all = Vec::from_iter(placements.iter().flat_map(|placement| {
            let own = hulls[placement.source]
                .iter()
                .zip(&elements[placement.source].shot.pieces);
            own.map(|(hull_corners, piece)| (placement.warp, hull_corners, piece.rest_centre))
        }));
        let materials = &built.shot.header.materials;
        let pieces: Vec<Piece> = (all, placed, surfaces)
            .into_par_iter()
            .map(|((warp, hull_corners, centre), placed, surface)| {
                let corners = hull_corners
                    .iter()
                    .flatten()
                    .map(|at| warp.point(centre + at) - placed.rest_centre);
                let material_name = surface
                    .triangles
                    .first()
                    .map(|triangle| &materials[triangle.material as usize].name);
                let hull = Hull::from_points(&Vec::from_iter(corners));
                self.playback_piece(&placed, hull, surface, material_name)
            })
            .collect();
        built.model.pieces.extend(pieces);
        Ok(())
    }

    /// A cache has no physical materials, so a piece takes the scene material with the name of its
    /// render material.
    fn playback_piece(
        &self,
        piece: &ShotPiece,
        hull: Option<Hull>,
        surface: Surface,
        material_name: Option<&String>,
    ) -> Piece {
        let named = |name: &str| {
            self.materials
                .iter()
                .position(|material| material.0 == name)
        };
        let facets = || {
            let collider = TriangleCollider::new(&mesh_of(&surface))?;
            let translated = |facet: ColliderTriangle| ColliderTriangle {
                corners: facet.corners.map(|at| at + collider.mass.centre.as_vec3()),
                ..facet
            };
            Some(Shape::Facets(
                collider.facets.iter().copied().map(translated).collect(),
            ))
        };
        let inertia =
            DMat3::IDENTITY * (0.3 * piece.mass * f64::from(surface.radius().max(1e-3)).powi(2));
        Piece {
            object: piece.object,
            material: material_name
                .and_then(|name| named(name))
                .or(named(data::DEFAULT_MATERIAL))
                .unwrap_or(0) as u32,
            mass: MassProperties {
                mass: piece.mass,
                centre: piece.rest_centre,
                inertia,
            },
            shape: hull
                .map(|hull| Shape::Hulls(vec![hull]))
                .or_else(facets)
                .unwrap_or(Shape::Sphere { radius: 1e-3 }),
            is_static: true,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
            label: PieceLabel {
                index: piece.index,
                part: piece.part,
                layer: piece.layer,
                first_layer: piece.layer,
                detail: piece.detail,
                descent: None,
            },
            surface,
        }
    }
}

fn extent(element: &Cache, surfaces: &[Surface]) -> Bounds {
    let pieces = element.shot.pieces.iter().zip(surfaces);
    let exact = Bounds::of(pieces.flat_map(|(piece, surface)| {
        surface
            .positions
            .iter()
            .map(|at| piece.rest_centre + at.as_dvec3())
    }));
    // Vertices are f32, and a tile of 8 m should fit a curve of 80 without being stretched.
    let step = 10f64.powf((exact.diagonal().log10() - 6.0).ceil());
    let [min, max] = [exact.min, exact.max].map(|at| (at / step).round() * step);
    Bounds { min, max }
}

fn mesh_of(surface: &Surface) -> Mesh {
    let triangle = |vertices| Triangle {
        vertices,
        normals: Default::default(),
        uvs: Default::default(),
        material: 0,
        part: 0,
    };
    Mesh {
        positions: surface.positions.iter().map(|at| at.as_dvec3()).collect(),
        triangles: surface
            .triangles
            .iter()
            .map(|own| triangle(own.vertices))
            .collect(),
        ..Mesh::unnamed()
    }
}

/// The corners of a surface's convex hull. It is `None` if the surface is too concave for one.
fn hull_corners(surface: &Surface) -> Option<Vec<DVec3>> {
    let mesh = mesh_of(surface);
    let hull = Hull::from_points(&mesh.positions)
        .filter(|hull| hull.mass_properties(1.0).mass < MAX_HULL_VOLUME_RATIO * mesh.volume())?;
    Some(hull.vertices().iter().map(|at| at.as_dvec3()).collect())
}
