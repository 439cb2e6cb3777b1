//! The default body mesh of a vehicle that has no model. It faces +X, and stands on the origin.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{
    Vehicle, VehicleKind,
    modelling::{add_hull, flat_materials},
};
use crate::{base::math::Random, mesh::soup::Mesh};

const PAINTS: [[f32; 3]; 7] = [
    [0.55, 0.03, 0.02],
    [0.03, 0.12, 0.45],
    [0.75, 0.75, 0.72],
    [0.8, 0.5, 0.03],
    [0.04, 0.25, 0.12],
    [0.3, 0.33, 0.37],
    [0.05, 0.35, 0.45],
];

#[derive(Clone, Copy)]
enum MaterialSlot {
    Paint,
    Window,
    Rubber,
    Metal,
    Lamp,
}

struct BodyBuilder {
    mesh: Mesh,
    size: DVec3,
}

impl BodyBuilder {
    fn part(&mut self, name: &str) {
        self.mesh.parts.push(name.into());
    }

    /// Extrudes a side profile between two planes. All coordinates are fractions of the vehicle's
    /// size.
    fn extrude_profile(&mut self, outline: &[[f64; 2]], sides: [f64; 2], slot: MaterialSlot) {
        let points = outline
            .iter()
            .flat_map(|&[x, y]| sides.map(|z| DVec3::new(x, y, z) * self.size));
        let points = Vec::from_iter(points);
        add_hull(&mut self.mesh, &points, slot as u32);
    }

    fn block(
        &mut self,
        [back, front]: [f64; 2],
        [low, high]: [f64; 2],
        sides: [f64; 2],
        slot: MaterialSlot,
    ) {
        self.extrude_profile(
            &[[back, low], [front, low], [front, high], [back, high]],
            sides,
            slot,
        );
    }

    fn wheel(&mut self, name: &str, hub: DVec3, radius: f64) {
        self.part(name);
        for (corners, fraction, width, slot) in [
            (16, 1.0, 0.7, MaterialSlot::Rubber),
            (5, 0.62, 0.74, MaterialSlot::Metal),
        ] {
            let corner = |index: u32| {
                let (x, y) = (TAU * f64::from(index / 2) / f64::from(corners)).sin_cos();
                hub + DVec3::new(
                    x * fraction,
                    y * fraction,
                    width * (f64::from(index % 2) - 0.5),
                ) * radius
            };
            add_hull(
                &mut self.mesh,
                &Vec::from_iter((0..2 * corners).map(corner)),
                slot as u32,
            );
        }
    }

    /// Adds the parts that never detach. `sill` is the height of the underside.
    fn shell(&mut self, kind: VehicleKind, sill: f64) {
        use MaterialSlot::*;
        let (full, glazed) = ([-0.48, 0.48], [-0.485, 0.485]);
        match kind {
            VehicleKind::Car => {
                self.extrude_profile(
                    &[
                        [-0.48, sill],
                        [0.48, sill],
                        [0.48, 0.5],
                        [0.22, 0.62],
                        [-0.46, 0.63],
                        [-0.48, 0.55],
                    ],
                    full,
                    Paint,
                );
                self.extrude_profile(
                    &[[-0.36, 0.62], [0.22, 0.62], [0.06, 0.97], [-0.24, 0.97]],
                    [-0.42, 0.42],
                    Window,
                );
                self.block([-0.245, 0.065], [0.96, 1.0], [-0.43, 0.43], Paint);
                self.block([-0.09, -0.07], [0.62, 0.96], [-0.425, 0.425], Paint);
            }
            VehicleKind::Van => {
                self.extrude_profile(
                    &[
                        [-0.48, sill],
                        [0.48, sill],
                        [0.48, 0.42],
                        [0.37, 0.53],
                        [0.24, 1.0],
                        [-0.48, 1.0],
                    ],
                    full,
                    Paint,
                );
                self.extrude_profile(
                    &[[0.1, 0.57], [0.364, 0.57], [0.284, 0.86], [0.1, 0.86]],
                    glazed,
                    Window,
                );
            }
            VehicleKind::Truck => {
                self.extrude_profile(
                    &[
                        [0.24, sill],
                        [0.48, sill],
                        [0.48, 0.5],
                        [0.45, 0.78],
                        [0.24, 0.78],
                    ],
                    full,
                    Paint,
                );
                self.extrude_profile(
                    &[[0.3, 0.52], [0.482, 0.52], [0.46, 0.72], [0.3, 0.72]],
                    glazed,
                    Window,
                );
                self.block([-0.48, 0.24], [sill, 0.32], [-0.25, 0.25], Rubber);
                self.block([-0.48, 0.22], [0.32, 1.0], [-0.5, 0.5], Metal);
            }
            VehicleKind::Bus => {
                self.extrude_profile(
                    &[
                        [-0.48, sill],
                        [0.48, sill],
                        [0.48, 0.93],
                        [0.46, 1.0],
                        [-0.47, 1.0],
                        [-0.48, 0.95],
                    ],
                    full,
                    Paint,
                );
                for pane in (0..8).map(f64::from) {
                    let back = -0.482 + pane * 0.1218;
                    self.block([back, back + 0.1114], [0.52, 0.85], glazed, Window);
                }
            }
        }
        for sides in [[-0.44, -0.26], [0.26, 0.44]] {
            self.block(
                [0.47, 0.483],
                [sill + 0.3 / self.size.y, sill + 0.42 / self.size.y],
                sides,
                Lamp,
            );
        }
    }

    fn panels(&mut self, kind: VehicleKind, sill: f64) {
        let (door, top) = match kind {
            VehicleKind::Car => ([-0.08, 0.18], 0.6),
            VehicleKind::Van => ([0.02, 0.2], 0.55),
            VehicleKind::Truck => ([0.38, 0.46], 0.5),
            VehicleKind::Bus => ([0.32, 0.44], 0.5),
        };
        for (name, sides) in [("door_left", [-0.5, -0.482]), ("door_right", [0.482, 0.5])] {
            self.part(name);
            self.block(door, [sill + 0.03, top], sides, MaterialSlot::Paint);
        }
        for (name, ends) in [
            ("bumper_front", [0.481, 0.5]),
            ("bumper_rear", [-0.5, -0.481]),
        ] {
            self.part(name);
            self.block(
                ends,
                [sill + 0.01, sill + 0.25 / self.size.y],
                [-0.48, 0.48],
                MaterialSlot::Rubber,
            );
        }
        if kind == VehicleKind::Car {
            self.part("bonnet");
            self.extrude_profile(
                &[[0.23, 0.617], [0.47, 0.507], [0.47, 0.522], [0.23, 0.632]],
                [-0.42, 0.42],
                MaterialSlot::Paint,
            );
        }
    }
}

impl Vehicle {
    pub fn bodywork(&self, mut random: Random) -> Mesh {
        let paint = self
            .colour
            .unwrap_or(PAINTS[(random.unit() * PAINTS.len() as f64) as usize]);
        let materials = flat_materials(&[
            ("paint", paint),
            ("window", [0.02, 0.04, 0.06]),
            ("rubber", [0.02; 3]),
            ("metal", [0.6; 3]),
            ("lamp", [0.9, 0.85, 0.6]),
        ]);
        let mut body = BodyBuilder {
            mesh: Mesh {
                materials,
                ..Mesh::default()
            },
            size: self.size,
        };
        let (radius, sill) = (self.wheel_radius, 0.7 * self.wheel_radius / self.size.y);
        body.part("body");
        body.shell(self.kind, sill);
        for (axle, x) in [("front", 0.5), ("rear", -0.5)] {
            for (side, z) in [("left", -1.0), ("right", 1.0)] {
                let hub = DVec3::new(
                    x * self.wheelbase,
                    radius,
                    z * (self.size.z / 2.0 - 0.37 * radius),
                );
                body.wheel(&format!("wheel_{axle}_{side}"), hub, radius);
            }
        }
        body.panels(self.kind, sill);
        body.mesh
    }
}
