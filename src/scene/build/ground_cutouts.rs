//! Opens the ground where placed elements lie in it.

use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};

use super::{BuiltScene, Scene, library::Placement};
use crate::{
    mesh::{
        Bounds, TriangleCollider,
        soup::{Mesh, Triangle},
        triangulate::{Corner, sides, triangulate},
    },
    model::{Piece, RenderMaterial},
    procedural::structure::{area, plan, subtract},
};

/// The distance in metres that an opened ground reaches beyond all that stands on it.
const GROUND_MARGIN: f64 = 300.0;
const GROUND: &str = "ground.opened";

impl Scene {
    /// Replaces the endless floor with a wide static mesh that has a cut-out where each tile lies.
    pub(super) fn open_ground(
        &self,
        placements: &[Placement],
        bounds: &[Bounds],
        built: &mut BuiltScene,
    ) {
        let opening = placements.iter().filter(|placement| placement.opens_ground);
        let boxes = Vec::from_iter(opening.map(|placement| {
            bounds[placement.source]
                .corners()
                .map(|at| placement.warp.point(at))
        }));
        let Some(material) = built.model.ground.filter(|_| !boxes.is_empty()) else {
            return;
        };
        let hole = |corners: &[DVec3; 8]| {
            let mut ring = [2, 3, 7, 6].map(|corner| corners[corner].xz()).to_vec();
            if area(&ring) < 0.0 {
                ring.reverse();
            }
            ring
        };
        let cutouts = Bounds::of(boxes.iter().flatten().copied());
        let all = built
            .model
            .pieces
            .iter()
            .map(Piece::bounds)
            .fold(cutouts, Bounds::union)
            .grown(GROUND_MARGIN);
        let Some(mut collider) = TriangleCollider::new(&ground_mesh(
            &all,
            &cutouts,
            &Vec::from_iter(boxes.iter().map(hole)),
        )) else {
            return;
        };
        let (BuiltScene { model, shot, .. }, (name, physical)) =
            (built, &self.materials[material as usize]);
        let header = &mut shot.header;
        for triangle in &mut collider.surface.triangles {
            (triangle.inner, triangle.material) =
                (triangle.material == 1, header.materials.len() as u32);
        }
        model.add_collider(collider, material).label.part = header.parts.len() as u32;
        header.materials.push(RenderMaterial {
            inner_colour: [0.2, 0.16, 0.12],
            ..RenderMaterial::new(name, physical.colour)
        });
        header.objects.push(GROUND.into());
        header.parts.push("ground".into());
        header.placements.push(DAffine3::IDENTITY);
        (model.ground, header.ground) = (None, false);
    }
}

/// The mesh of an opened ground. Its top has material 0, and the cut-outs' walls and floor have 1.
fn ground_mesh(all: &Bounds, cutouts: &Bounds, holes: &[Vec<DVec2>]) -> Mesh {
    let rectangle = |bounds: &Bounds| plan::rectangle(bounds.min.xz(), bounds.max.xz());
    let (mut mesh, depth) = (Mesh::unnamed(), cutouts.min.y.min(0.0) - 0.01);
    let like = |material| Triangle {
        vertices: [0; 3],
        normals: Default::default(),
        uvs: Default::default(),
        material,
        part: 0,
    };
    // Each corner has a position at the top, and then one at the bottom.
    let add_ring = |mesh: &mut Mesh, ring: &Vec<DVec2>| {
        let corners = Vec::from_iter(
            (mesh.positions.len() as u32..)
                .step_by(2)
                .zip(ring)
                .map(|(id, &at)| Corner { id, at }),
        );
        mesh.positions.extend(
            ring.iter()
                .flat_map(|at| [0.0, depth].map(|y| DVec3::new(at.x, y, at.y))),
        );
        corners
    };
    for region in subtract(&[rectangle(all)], holes) {
        let rings = Vec::from_iter(region.iter().map(|ring| add_ring(&mut mesh, ring)));
        triangulate(
            &rings[0],
            &Vec::from_iter(rings[1..].iter().map(Vec::as_slice)),
            |[a, b, c]| mesh.add_patch([c, b, a], &like(0)),
        );
        let is_rim = |ring: &&Vec<Corner>| {
            cutouts
                .grown(1.0)
                .contains(cutouts.centre().with_x(ring[0].at.x).with_z(ring[0].at.y))
        };
        for [from, to] in rings.iter().filter(is_rim).flat_map(|ring| sides(ring)) {
            mesh.add_patch([from.id, to.id, to.id + 1], &like(1));
            mesh.add_patch([from.id, to.id + 1, from.id + 1], &like(1));
        }
    }
    let floor = add_ring(&mut mesh, &rectangle(&cutouts.grown(1.0)));
    triangulate(&floor, &[], |[a, b, c]| {
        mesh.add_patch([c + 1, b + 1, a + 1], &like(1))
    });
    mesh
}
