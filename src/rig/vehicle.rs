//! A vehicle's rig, fitted to a model that faces +X.

use std::f64::consts::TAU;

use glam::{DMat3, DVec3, Vec3Swizzles};

use super::kit::{Fastener, Kit, Member, joint_set};
use crate::{
    curve::{Curve, Varying},
    error::{Error, Result},
    math::MassProperties,
    mesh::{Bounds, soup::Mesh},
    model::{Joint, JointKind, JointParameter, JointSet, Wheel},
};

const GRAVITY: f64 = 9.81;
/// Of the body on its springs, in hertz, and its damping as a share of the critical.
const BOUNCE: [f64; 2] = [1.5, 0.35];
/// As shares of the body's mass.
const WHEEL_MASS: f64 = 0.02;
const PANEL_MASS: f64 = 0.012;
/// A full brake, and the drag of a wheel that rolls freely, as shares of the weight.
const BRAKING: f64 = 1.2;
const ROLLING: f64 = 0.02;
/// A wheel tears off under this many times the vehicle's weight.
const WHEEL_STRENGTH: f64 = 25.0;
/// A panel tears off when it is shaken by so many metres a second squared.
const PANEL_STRENGTH: f64 = 4000.0;
/// The chassis collides as so many hulls along its length.
const SLICES: usize = 4;

const WHEEL_WORDS: [&str; 3] = ["wheel", "tyre", "tire"];
const OTHER_WHEELS: [&str; 6] = ["steering", "spare", "arch", "well", "house", "fly"];
const PANEL_WORDS: [&str; 8] = [
    "door", "hood", "bonnet", "bumper", "trunk", "boot", "tailgate", "fender",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Make {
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
    pub make: Make,
    /// These four shape the generated body. The size is length, height and width.
    pub size: DVec3,
    pub wheelbase: f64,
    pub wheel_radius: f64,
    pub colour: Option<[f32; 3]>,
    /// Of all that the springs carry.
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
    /// In degrees to the left.
    pub steering: Curve,
    pub brake: Curve,
    /// Names in the model, where they are not to be guessed.
    pub wheels: Option<Vec<String>>,
    pub panels: Option<Vec<String>>,
    pub forward: Option<DVec3>,
}

/// Parts of the model that move as one.
struct Unit {
    part: u32,
    mesh: Mesh,
    bounds: Bounds,
}

/// The longer side of a model that does not say.
pub fn forward_of(mesh: &Mesh) -> DVec3 {
    let size = mesh.bounds().size();
    if size.z > size.x { DVec3::Z } else { DVec3::X }
}

impl Vehicle {
    pub fn preset(make: Make) -> Self {
        let ([length, height, width], wheelbase, wheel_radius, mass) = match make {
            Make::Car => ([4.4, 1.45, 1.8], 2.65, 0.32, 1300.0),
            Make::Van => ([5.4, 2.3, 2.0], 3.3, 0.35, 2300.0),
            Make::Truck => ([7.5, 3.3, 2.45], 4.4, 0.48, 7500.0),
            Make::Bus => ([12.0, 3.1, 2.55], 6.0, 0.5, 12000.0),
        };
        Self {
            make,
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

    /// The chassis comes first, then the wheels, and then the panels. The mesh gains a part for the first.
    pub fn rig(&self, mesh: &mut Mesh, gravity: f64) -> Result<Kit> {
        let (body, wheels, panels) = self.sort(mesh)?;
        let whole = mesh.bounds();
        let hub = wheels
            .iter()
            .map(|wheel| wheel.bounds.centre())
            .sum::<DVec3>()
            / wheels.len() as f64;
        // Every spring then bears the same.
        let centre = hub.with_y(hub.y + 0.2 * (whole.max.y - hub.y));
        let share = PANEL_MASS.min(0.2 / panels.len() as f64);
        let panel =
            |unit: &Unit| block(self.mass * share, unit.bounds.centre(), unit.bounds.size());
        let left = 1.0 - share * panels.len() as f64;
        let offset: DVec3 = panels
            .iter()
            .map(|unit| (unit.bounds.centre() - centre) * share)
            .sum();
        let chassis = block(self.mass * left, centre - offset / left, 0.9 * whole.size());
        mesh.parts.push("chassis".into());
        let mut kit = Kit {
            members: vec![Member::new(
                mesh.parts.len() as u32 - 1,
                chassis,
                &slices(&body),
                &body,
            )],
            velocity: DVec3::X * self.speed.as_ref().map_or(0.0, |speed| speed.at(0.0)),
            ..Kit::default()
        };
        for unit in &wheels {
            let joint = Joint {
                set: 0,
                piece: kit.members.len() as u32,
                base: Some(0),
                anchors: [unit.bounds.centre(); 2],
                axis: DVec3::NEG_Z,
            };
            kit.joints
                .push((joint, self.suspension(unit, &wheels, gravity)));
            kit.members.push(self.wheel(unit));
        }
        for unit in &panels {
            let (size, thinnest) = (unit.bounds.size(), unit.bounds.size().min_position());
            let side = (unit.bounds.centre() - centre)[thinnest].signum();
            kit.fasteners.push(Fastener {
                piece: kit.members.len() as u32,
                normal: DVec3::AXES[thinnest] * side,
                area: (size[(thinnest + 1) % 3] * size[(thinnest + 2) % 3])
                    .max(1e-4 * whole.size().x.powi(2)),
                strength: self.strength * PANEL_STRENGTH * panel(unit).mass,
            });
            kit.members.push(Member::new(
                unit.part,
                panel(unit),
                std::slice::from_ref(&unit.mesh.positions),
                &unit.mesh,
            ));
        }
        Ok(kit)
    }

    fn wheel(&self, unit: &Unit) -> Member {
        let (size, centre) = (unit.bounds.size(), unit.bounds.centre());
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
        Member {
            friction: Some(self.grip),
            ..Member::new(
                unit.part,
                mass,
                &[(0..32).map(corner).collect()],
                &unit.mesh,
            )
        }
    }

    fn suspension(&self, unit: &Unit, wheels: &[Unit], gravity: f64) -> JointSet {
        use JointParameter::*;
        let hubs = Bounds::of(wheels.iter().map(|wheel| wheel.bounds.centre()));
        let (wheelbase, radius) = (
            hubs.size().x.max(unit.bounds.size().y),
            unit.bounds.size().y / 2.0,
        );
        let ahead = |unit: &Unit| {
            Some((unit.bounds.centre().x - hubs.min.x) / wheelbase).filter(|share| *share > 0.5)
        };
        let is_driven = |unit: &&Unit| {
            self.drive == Drive::All || (self.drive == Drive::Front) == ahead(unit).is_some()
        };
        let load = self.mass / wheels.len() as f64;
        let stiffness = self.stiffness.unwrap_or(load * (TAU * BOUNCE[0]).powi(2));
        let sag = load * gravity / stiffness;
        let rest = if self.settled { -sag } else { 0.0 };
        let drive = self.speed.as_ref().filter(|_| is_driven(&unit));
        let force = match drive {
            Some(_) => {
                self.mass * self.acceleration / wheels.iter().filter(is_driven).count() as f64
            }
            None => ROLLING * load * GRAVITY,
        };
        let wheel = Wheel {
            up: DVec3::Y,
            radius,
            ahead: ahead(unit).unwrap_or(0.0),
            left: (hubs.centre().z - unit.bounds.centre().z) / wheelbase,
        };
        let mut set = joint_set(
            JointKind::Wheel(wheel),
            &[
                (Stiffness, stiffness),
                (
                    Damping,
                    self.damping
                        .unwrap_or(2.0 * BOUNCE[1] * (stiffness * load).sqrt()),
                ),
                (Rest, rest),
                (Lower, rest - 0.05 * radius),
                (Upper, rest + sag + self.travel),
                (MotorStrength, force * radius),
                (
                    BreakForce,
                    self.strength * WHEEL_STRENGTH * self.mass * GRAVITY,
                ),
            ],
        );
        let keyed = [
            (Steering, Some(&self.steering), 1f64.to_radians()),
            (Brake, Some(&self.brake), BRAKING * load * GRAVITY * radius),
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

    /// The body, the wheels and the panels.
    fn sort(&self, mesh: &mut Mesh) -> Result<(Mesh, Vec<Unit>, Vec<Unit>)> {
        let is_wheel = |name: &str| has_word(name, &WHEEL_WORDS) && !has_word(name, &OTHER_WHEELS);
        let wheel_of = matches(mesh, self.wheels.as_deref(), is_wheel)?;
        let mut panel_of = matches(mesh, self.panels.as_deref(), |name| {
            has_word(name, &PANEL_WORDS)
        })?;
        panel_of
            .iter_mut()
            .zip(&wheel_of)
            .for_each(|(panel, wheel)| _ = panel.take_if(|_| wheel.is_some()));
        let parts = mesh.divided(mesh.parts.len(), |triangle| {
            Some(mesh.triangles[triangle].part)
        });
        let is_body = |part: &usize| wheel_of[*part].is_none() && panel_of[*part].is_none();
        let body = Mesh::joined((0..parts.len()).filter(is_body).map(|part| &parts[part]));
        // A rim and its tyre are often two parts, and one node may hold all four wheels.
        let wheels = gather(mesh, &parts, &wheel_of, |a, _, b| a.bounds.overlaps(b));
        let panels = gather(mesh, &parts, &panel_of, |_, is_same_name, _| is_same_name);
        let is_round = |unit: &&Unit| {
            (0.7..1.4).contains(&(unit.bounds.size().x / unit.bounds.size().y))
                && unit.bounds.size().z < 2.0 * unit.bounds.size().y
        };
        let fault = if let Some(odd) = wheels.iter().find(|unit| !is_round(unit)) {
            let name = &mesh.parts[odd.part as usize];
            format!(
                "the part `{name}` is not one round wheel that rolls forward; check `forward` and `up`, or name the wheels in `wheels`"
            )
        } else if wheels.len() < 3 {
            let (count, names) = (wheels.len(), listing(mesh));
            format!(
                "the model has {count} parts that are named as wheels, and needs 3 or more; give `wheels` out of {names}"
            )
        } else if body.triangles.is_empty() {
            "no part of the model is left for the chassis; name fewer `wheels` or `panels`".into()
        } else {
            return Ok((body, wheels, panels));
        };
        Err(Error::input(fault))
    }
}

fn has_word(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

fn listing(mesh: &Mesh) -> String {
    Vec::from_iter(mesh.parts.iter().take(30).map(|name| format!("`{name}`"))).join(", ")
}

/// By part: the name that it is chosen by, which is its own or that of the nearest node above it.
fn matches(
    mesh: &Mesh,
    named: Option<&[String]>,
    guess: impl Fn(&str) -> bool,
) -> Result<Vec<Option<String>>> {
    let names = |part: usize| {
        std::iter::once(&mesh.parts[part])
            .chain(mesh.ancestors.get(part).into_iter().flatten().rev())
    };
    let is_known = |name: &&String| {
        (0..mesh.parts.len())
            .flat_map(names)
            .any(|own| own == *name)
    };
    if let Some(missing) = named.into_iter().flatten().find(|name| !is_known(name)) {
        return Err(Error::input(format!(
            "the model has no part `{missing}`; choose from {}",
            listing(mesh)
        )));
    }
    let is_chosen =
        |name: &&String| named.map_or_else(|| guess(name), |named| named.contains(name));
    Ok((0..mesh.parts.len())
        .map(|part| names(part).find(is_chosen).cloned())
        .collect())
}

/// `belongs` is asked with a unit, whether a part has its name, and that part's bounds.
fn gather(
    mesh: &mut Mesh,
    parts: &[Mesh],
    names: &[Option<String>],
    belongs: fn(&Unit, bool, &Bounds) -> bool,
) -> Vec<Unit> {
    let mut chosen = Vec::from_iter(
        parts
            .iter()
            .zip(names)
            .filter_map(|(part, name)| Some((part, name.as_ref()?))),
    );
    chosen.retain(|entry| !entry.0.triangles.is_empty());
    // The tyre must come before what lies inside it. Equal wheels keep their order.
    chosen.sort_by_cached_key(|entry| {
        -(entry.0.bounds().size().xy().length().log2() * 8.0).round() as i64
    });
    let mut units: Vec<Unit> = Vec::new();
    for (part, name) in chosen {
        let bounds = part.bounds();
        match units
            .iter_mut()
            .find(|unit| belongs(unit, mesh.parts[unit.part as usize] == *name, &bounds))
        {
            Some(unit) => {
                unit.mesh.append(part);
                unit.bounds = unit.bounds.union(bounds);
            }
            None => {
                units.push(Unit {
                    part: mesh.parts.len() as u32,
                    mesh: part.clone(),
                    bounds,
                });
                mesh.parts.push(name.clone());
            }
        }
    }
    units
}

fn block(mass: f64, centre: DVec3, size: DVec3) -> MassProperties {
    let squares = size.max(DVec3::splat(0.2 * size.max_element())).powf(2.0);
    let inertia = DMat3::from_diagonal((squares.yzx() + squares.zxy()) * (mass / 12.0));
    MassProperties {
        mass,
        centre,
        inertia,
    }
}

/// The corners of a body between planes across its length.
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
        for [a, b] in body
            .all_corners()
            .flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]])
        {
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
