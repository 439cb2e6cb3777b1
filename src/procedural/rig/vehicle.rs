//! A vehicle's rig, fitted to a model that faces +X.

use std::f64::consts::TAU;

use glam::{DMat3, DVec3, Vec3Swizzles};

use super::{
    components::Component,
    multibody::{Fastener, Multibody, RigPiece, joint_set},
};
use crate::{
    base::{
        curve::{Curve, Varying},
        error::Result,
        math::{EARTH_GRAVITY, MassProperties},
    },
    mesh::{Bounds, edges::edges_of, soup::Mesh},
    model::{Joint, JointKind, JointParameter, JointSet, PieceId, Wheel},
};

/// The ride frequency of the sprung mass in hertz, and its damping ratio.
const RIDE: [f64; 2] = [1.5, 0.35];
/// The masses of a wheel and of a panel, as fractions of the sprung mass.
const WHEEL_MASS: f64 = 0.02;
const PANEL_MASS: f64 = 0.012;
/// The full braking force and the rolling resistance, as fractions of the weight.
const BRAKE_COEFFICIENT: f64 = 1.2;
const ROLLING_RESISTANCE: f64 = 0.02;
/// A wheel tears off under this many times the vehicle's weight.
const WHEEL_STRENGTH: f64 = 25.0;
/// A panel tears off at this acceleration, in metres per second squared.
const PANEL_STRENGTH: f64 = 4000.0;
/// The number of hulls along the chassis's length.
const SLICES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VehicleKind {
    Car,
    Van,
    Truck,
    Bus,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    All,
    Front,
    Rear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vehicle {
    pub kind: VehicleKind,
    /// This field and the next three shape the generated body. The size is length, height and
    /// width.
    pub size: DVec3,
    pub wheelbase: f64,
    pub wheel_radius: f64,
    pub colour: Option<[f32; 3]>,
    /// The sprung mass, in kilograms.
    pub mass: f64,
    pub wheel_mass: Option<f64>,
    pub stiffness: Option<f64>,
    pub damping: Option<f64>,
    pub travel: f64,
    /// Whether the springs start out bearing the weight.
    pub settled: bool,
    pub grip: f64,
    pub strength: f64,
    pub drive: Drive,
    pub speed: Option<Curve>,
    pub acceleration: f64,
    /// The steering angle, in degrees to the left.
    pub steering: Curve,
    pub brake: Curve,
    /// The names of the wheel and panel parts in the model. `None` finds them by their usual names.
    pub wheels: Option<Vec<String>>,
    pub panels: Option<Vec<String>>,
    pub forward: Option<DVec3>,
}

/// The default forward axis of a model: its longer horizontal side.
pub fn default_forward(mesh: &Mesh) -> DVec3 {
    let size = mesh.bounds().size();
    if size.z > size.x { DVec3::Z } else { DVec3::X }
}

impl Vehicle {
    pub fn preset(kind: VehicleKind) -> Self {
        let ([length, height, width], wheelbase, wheel_radius, mass) = match kind {
            VehicleKind::Car => ([4.4, 1.45, 1.8], 2.65, 0.32, 1300.0),
            VehicleKind::Van => ([5.4, 2.3, 2.0], 3.3, 0.35, 2300.0),
            VehicleKind::Truck => ([7.5, 3.3, 2.45], 4.4, 0.48, 7500.0),
            VehicleKind::Bus => ([12.0, 3.1, 2.55], 6.0, 0.5, 12000.0),
        };
        Self {
            kind,
            size: DVec3::new(length, height, width),
            wheelbase,
            wheel_radius,
            colour: None,
            mass,
            wheel_mass: None,
            stiffness: None,
            damping: None,
            travel: 0.12,
            settled: true,
            grip: 1.2,
            strength: 1.0,
            drive: Drive::All,
            speed: None,
            acceleration: 3.0,
            steering: Curve::constant(0.0),
            brake: Curve::constant(1.0),
            wheels: None,
            panels: None,
            forward: None,
        }
    }

    /// The chassis comes first, then the wheels, and then the panels. The mesh gains a part for each.
    pub fn rig(&self, mesh: &mut Mesh, gravity: f64) -> Result<Multibody> {
        let (body, wheels, panels) = self.classify_parts(mesh)?;
        let whole = mesh.bounds();
        let hub = wheels
            .iter()
            .map(|wheel| wheel.bounds.centre())
            .sum::<DVec3>()
            / wheels.len() as f64;
        // The centre of mass lies over the mean of the hubs, so that every spring bears the same
        // load.
        let centre = hub.with_y(hub.y + 0.2 * (whole.max.y - hub.y));
        let fraction = PANEL_MASS.min(0.2 / panels.len() as f64);
        let panel = |component: &Component| {
            box_mass(
                self.mass * fraction,
                component.bounds.centre(),
                component.bounds.size(),
            )
        };
        let left = 1.0 - fraction * panels.len() as f64;
        let offset: DVec3 = panels
            .iter()
            .map(|component| (component.bounds.centre() - centre) * fraction)
            .sum();
        let chassis = box_mass(self.mass * left, centre - offset / left, 0.9 * whole.size());
        mesh.parts.push("chassis".into());
        let mut multibody = Multibody {
            pieces: vec![RigPiece::new(
                mesh.parts.len() as u32 - 1,
                chassis,
                &slices(&body),
                &body,
            )],
            velocity: DVec3::X * self.speed.as_ref().map_or(0.0, |speed| speed.at(0.0)),
            ..Multibody::default()
        };
        for component in &wheels {
            let joint = Joint {
                set: 0,
                piece: PieceId::new(multibody.pieces.len()),
                base: Some(PieceId(0)),
                anchors: [component.bounds.centre(); 2],
                axis: DVec3::NEG_Z,
            };
            multibody
                .joints
                .push((joint, self.suspension(component, &wheels, gravity)));
            multibody.pieces.push(self.wheel(component));
        }
        for component in &panels {
            let (size, thinnest) = (
                component.bounds.size(),
                component.bounds.size().min_position(),
            );
            let side = (component.bounds.centre() - centre)[thinnest].signum();
            multibody.fasteners.push(Fastener {
                piece: PieceId::new(multibody.pieces.len()),
                normal: DVec3::AXES[thinnest] * side,
                area: (size[(thinnest + 1) % 3] * size[(thinnest + 2) % 3])
                    .max(1e-4 * whole.size().x.powi(2)),
                strength: self.strength * PANEL_STRENGTH * panel(component).mass,
            });
            multibody.pieces.push(RigPiece::new(
                component.part,
                panel(component),
                std::slice::from_ref(&component.mesh.positions),
                &component.mesh,
            ));
        }
        Ok(multibody)
    }

    fn wheel(&self, component: &Component) -> RigPiece {
        let (size, centre) = (component.bounds.size(), component.bounds.centre());
        let (mass, radius) = (
            self.wheel_mass.unwrap_or(WHEEL_MASS * self.mass),
            size.y / 2.0,
        );
        let corner = |index: u32| {
            let (x, y) = (TAU * f64::from(index / 2) / 16.0).sin_cos();
            centre
                + DVec3::new(
                    x * radius,
                    y * radius,
                    size.z * (f64::from(index % 2) - 0.5),
                )
        };
        let inertia = DMat3::from_diagonal(DVec3::new(0.4, 0.4, 0.65) * mass * radius * radius);
        let mass = MassProperties {
            mass,
            centre,
            inertia,
        };
        RigPiece {
            friction: Some(self.grip),
            ..RigPiece::new(
                component.part,
                mass,
                &[(0..32).map(corner).collect()],
                &component.mesh,
            )
        }
    }

    fn suspension(&self, component: &Component, wheels: &[Component], gravity: f64) -> JointSet {
        use JointParameter::*;
        let hubs = Bounds::of(wheels.iter().map(|wheel| wheel.bounds.centre()));
        let (wheelbase, radius) = (
            hubs.size().x.max(component.bounds.size().y),
            component.bounds.size().y / 2.0,
        );
        let ahead = |component: &Component| {
            Some((component.bounds.centre().x - hubs.min.x) / wheelbase)
                .filter(|fraction| *fraction > 0.5)
        };
        let is_driven = |component: &&Component| {
            self.drive == Drive::All || (self.drive == Drive::Front) == ahead(component).is_some()
        };
        let load = self.mass / wheels.len() as f64;
        let stiffness = self.stiffness.unwrap_or(load * (TAU * RIDE[0]).powi(2));
        let sag = load * gravity / stiffness;
        let rest = if self.settled { -sag } else { 0.0 };
        let drive = self.speed.as_ref().filter(|_| is_driven(&component));
        let force = match drive {
            Some(_) => {
                self.mass * self.acceleration / wheels.iter().filter(is_driven).count() as f64
            }
            None => ROLLING_RESISTANCE * load * EARTH_GRAVITY,
        };
        let wheel = Wheel {
            up: DVec3::Y,
            radius,
            ahead: ahead(component).unwrap_or(0.0),
            left: (hubs.centre().z - component.bounds.centre().z) / wheelbase,
        };
        let mut set = joint_set(
            JointKind::Wheel(wheel),
            &[
                (Stiffness, stiffness),
                (
                    Damping,
                    self.damping
                        .unwrap_or(2.0 * RIDE[1] * (stiffness * load).sqrt()),
                ),
                (Rest, rest),
                (Lower, rest - 0.05 * radius),
                (Upper, rest + sag + self.travel),
                (MotorStrength, force * radius),
                (
                    BreakForce,
                    self.strength * WHEEL_STRENGTH * self.mass * EARTH_GRAVITY,
                ),
            ],
        );
        let keyed = [
            (Steering, Some(&self.steering), 1f64.to_radians()),
            (
                Brake,
                Some(&self.brake),
                BRAKE_COEFFICIENT * load * EARTH_GRAVITY * radius,
            ),
            (MotorSpeed, drive, radius.recip()),
        ];
        set.parameters
            .extend(keyed.into_iter().filter_map(|(parameter, curve, unit)| {
                let keys = curve?
                    .keys
                    .iter()
                    .map(|&[time, value]| [time, value * unit])
                    .collect();
                Some((
                    parameter,
                    Varying {
                        curve: Some(Curve { keys, ..*curve? }),
                        noise: None,
                    },
                ))
            }));
        set
    }
}

fn box_mass(mass: f64, centre: DVec3, size: DVec3) -> MassProperties {
    let squares = size.max(DVec3::splat(0.2 * size.max_element())).powf(2.0);
    let inertia = DMat3::from_diagonal((squares.yzx() + squares.zxy()) * (mass / 12.0));
    MassProperties {
        mass,
        centre,
        inertia,
    }
}

/// The body's points in each slice along its length.
fn slices(body: &Mesh) -> Vec<Vec<DVec3>> {
    let Bounds { min, max } = body.bounds();
    let slice = |index: usize| {
        let planes =
            [index, index + 1].map(|end| min.x + (max.x - min.x) * end as f64 / SLICES as f64);
        let mut points = Vec::from_iter(
            body.positions
                .iter()
                .copied()
                .filter(|at| (planes[0]..=planes[1]).contains(&at.x)),
        );
        for [a, b] in body.all_corners().flat_map(edges_of) {
            let crossed = planes.into_iter().filter(|x| (a.x - x) * (b.x - x) < 0.0);
            points.extend(crossed.map(|x| a.lerp(b, (x - a.x) / (b.x - a.x))));
        }
        points
    };
    (0..SLICES)
        .map(slice)
        .filter(|points| !points.is_empty())
        .collect()
}
