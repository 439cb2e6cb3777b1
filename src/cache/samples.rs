//! Small shots for tests, with motion that needs no simulator.

use std::path::Path;

use glam::{DVec3, Vec2, Vec3};

use super::{Cache, WriteLock, Writer};
use crate::{
    base::math::Motion,
    mesh::{Surface, SurfaceTriangle},
    model::{
        BodyId, BondId, Header, PieceId, RenderMaterial, Shot, ShotBond, ShotPiece,
        frame::{Break, Cluster, Frame, PieceImpulse},
    },
};

pub struct Sample {
    pub shot: Shot,
    pub surfaces: Vec<Surface>,
}

/// A grey cube, with a red inner face towards +X.
fn cube(side: f32) -> Surface {
    let mut surface = Surface::default();
    for normal in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let across = Vec3::new(normal.y, normal.z, normal.x);
        let first = surface.positions.len() as u32;
        for uv in [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y] {
            let on_face = across * (uv.x - 0.5) + normal.cross(across) * (uv.y - 0.5);
            surface.positions.push((normal * 0.5 + on_face) * side);
            surface.normals.push(normal);
            surface.uvs.push(uv);
        }
        let triangle = |corners: [u32; 3]| {
            SurfaceTriangle::new(corners.map(|corner| first + corner), 0, normal == Vec3::X)
        };
        surface
            .triangles
            .extend([[0, 1, 2], [0, 2, 3]].map(triangle));
    }
    surface
}

impl Sample {
    /// A shot with one object per list of centres. The first cube is bonded to the ground.
    pub fn cubes(side: f64, objects: &[&[DVec3]]) -> Self {
        let mut pieces = Vec::new();
        for (object, centres) in (0..).zip(objects) {
            pieces.extend((0..).zip(*centres).map(|(index, &rest_centre)| ShotPiece {
                object,
                index,
                part: 0,
                layer: 0,
                detail: None,
                descent: None,
                is_ductile: false,
                mass: 1.1 + f64::from(index % 3),
                rest_centre,
            }));
        }
        let header = Header {
            fps: 24.0,
            frames: 0,
            start_frame: 0,
            camera: None,
            ground: true,
            backend: "cpu".into(),
            adapter: "none".into(),
            materials: vec![RenderMaterial::new("grey", [0.5; 3])],
            objects: (0..objects.len()).map(|n| format!("object{n}")).collect(),
            parts: vec!["part".into()],
            details: Vec::new(),
            placements: Vec::new(),
            blueprints: Default::default(),
            joints: Vec::new(),
            layers: vec!["main".into()],
            library: Default::default(),
            extras: Default::default(),
        };
        let bonds = vec![ShotBond {
            piece: PieceId(0),
            other: None,
            centre: pieces[0].rest_centre,
            normal: Vec3::NEG_Y,
            area: 0.25,
        }];
        let surfaces = vec![cube(side as f32); pieces.len()];
        let shot = Shot {
            header,
            pieces,
            bonds: bonds.into(),
            attributes: Vec::new(),
            joints: Vec::new(),
        };
        Self { shot, surfaces }
    }

    /// A frame in which each piece is its own cluster. `change` gets its id and its motion at rest.
    pub fn loose(&self, mut change: impl FnMut(usize, &mut Motion)) -> Frame {
        let pieces = &self.shot.pieces;
        let cluster = |(id, piece): (usize, &ShotPiece)| {
            let mut cluster = Cluster::default();
            (cluster.rest_centre, cluster.motion.position) = (piece.rest_centre, piece.rest_centre);
            change(id, &mut cluster.motion);
            cluster
        };
        Frame {
            cluster_of: BodyId::all(pieces.len()).collect(),
            clusters: pieces.iter().enumerate().map(cluster).collect(),
            impulses: vec![PieceImpulse::default(); pieces.len()],
            utilisations: vec![0.0; pieces.len()],
            ..Frame::default()
        }
    }

    pub fn still(&self) -> Frame {
        self.loose(|_, _| ())
    }

    /// Writes the first frames of a bake that is planned to end at `last_frame`.
    pub fn start(&self, folder: &Path, last_frame: u32, frames: &[Frame]) -> Writer {
        let mut shot = self.shot.clone();
        shot.header.frames = last_frame;
        let write_lock = WriteLock::new(folder).unwrap();
        let mut writer = write_lock.begin(&shot, &self.surfaces).unwrap();
        frames.iter().for_each(|f| writer.append(f).unwrap());
        writer
    }

    pub fn bake(&self, folder: &Path, frames: &[Frame]) -> Cache {
        let writer = self.start(folder, frames.len() as u32 - 1, frames);
        writer.finish().unwrap();
        Cache::open(folder).unwrap()
    }
}

pub const BREAK: Break = Break {
    bond: BondId(0),
    time: 0.031,
    position: DVec3::new(0.1, 0.2, 1e4),
    velocity: Vec3::new(1.0, -2.0, 0.3),
};
