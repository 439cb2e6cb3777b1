//! Boxes and spheres, centred on the origin, and prisms.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DVec2, DVec3, Vec2};

use super::{
    Bounds, Solid, area_normal,
    soup::{Mesh, Vertex},
    triangulate::{Corner, projection_along, sides, triangulate},
};

/// A sphere with this many meridians lacks 0.4% of its volume.
const MERIDIANS: u32 = 64;
const BANDS: u32 = MERIDIANS / 2;

impl Solid {
    /// A box, with the whole UV square on each side.
    pub fn cuboid(size: DVec3) -> Self {
        let mut mesh = Mesh::unnamed();
        mesh.positions
            .extend(Bounds::of([DVec3::ZERO]).grown(0.5).corners());
        for side in Bounds::SIDES {
            let uvs = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
            let vertex = |corner: usize| Vertex {
                position: side[corner],
                uv: uvs[corner],
                ..Vertex::default()
            };
            mesh.add_polygon(&[0, 1, 2, 3].map(vertex), 0, 0);
        }
        scaled(mesh, size)
    }

    /// A flat shape between two planes: `ends` gives both ends of the edge through each corner.
    /// The outline comes first and runs anticlockwise; holes run clockwise. UVs are lengths.
    /// `None` where the shape is not sound.
    pub fn prism(rings: &[Vec<DVec2>], ends: impl Fn(DVec2) -> [DVec3; 2]) -> Option<Self> {
        let (mut mesh, mut loops) = (Mesh::unnamed(), Vec::new());
        for ring in rings {
            let ids = (mesh.positions.len() as u32..).step_by(2);
            loops.push(Vec::from_iter(
                ids.zip(ring).map(|(id, &at)| Corner { id, at }),
            ));
            mesh.positions.extend(ring.iter().flat_map(|&at| ends(at)));
        }
        let positions = mesh.positions.clone();
        let mut add_face = |corners: &[u32]| {
            let at = |corner: u32| positions[corner as usize];
            let flatten = projection_along(area_normal([0, 1, 2].map(|index| at(corners[index]))));
            let vertex = |&position: &u32| Vertex {
                position,
                uv: flatten(at(position)).as_vec2(),
                ..Vertex::default()
            };
            mesh.add_polygon(&Vec::from_iter(corners.iter().map(vertex)), 0, 0);
        };
        let holes: Vec<&[Corner]> = loops.iter().skip(1).map(Vec::as_slice).collect();
        triangulate(loops.first()?, &holes, |[a, b, c]| {
            add_face(&[c, b, a]);
            add_face(&[a + 1, b + 1, c + 1]);
        });
        for [from, to] in loops.iter().flat_map(|ring| sides(ring)) {
            add_face(&[from.id, to.id, to.id + 1, from.id + 1]);
        }
        Self::new(mesh).ok()
    }

    /// A sphere with its poles on the Y axis, and longitude and latitude as UVs.
    pub fn sphere(radius: f64) -> Self {
        let mut mesh = Mesh::unnamed();
        for band in 0..=BANDS {
            let (ring, depth) = (PI * f64::from(band) / f64::from(BANDS)).sin_cos();
            for meridian in 0..MERIDIANS {
                let (x, z) = (TAU * f64::from(meridian) / f64::from(MERIDIANS)).sin_cos();
                mesh.positions.push(DVec3::new(x * ring, -depth, z * ring));
            }
        }
        let positions = mesh.positions.clone();
        let vertex = |(meridian, band): (u32, u32)| {
            let is_pole = band % BANDS == 0;
            let position = band * MERIDIANS + if is_pole { 0 } else { meridian % MERIDIANS };
            Vertex {
                position,
                normal: positions[position as usize].as_vec3(),
                uv: Vec2::new(
                    meridian as f32 / MERIDIANS as f32,
                    band as f32 / BANDS as f32,
                ),
            }
        };
        for (u, v) in (0..BANDS).flat_map(|v| (0..MERIDIANS).map(move |u| (u, v))) {
            let mut polygon = [(u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1)]
                .map(vertex)
                .to_vec();
            polygon.dedup_by_key(|vertex| vertex.position);
            mesh.add_polygon(&polygon, 0, 0);
        }
        scaled(mesh, DVec3::splat(radius))
    }
}

fn scaled(unit: Mesh, scale: DVec3) -> Solid {
    let solid = Solid::new(unit).expect("the unit shapes are closed");
    solid.transformed(&DAffine3::from_scale(scale))
}
