//! The links of a lattice, eight at a time: bonds, cracks and contacts.
//!
//! A bond that has broken is a crack, which bears only pressure and friction. A contact is a crack
//! whose face is a point. `cohesion` has the law of the first, and `friction` that of the others.
//! `sweep` takes them through a time step.
//!
//! Velocities and impulses are spatial vectors about the lattice's origin (Featherstone 2008). So a
//! bond needs only the difference of its nodes' rows, and gives both the same row with opposite signs.

mod cohesion;
mod friction;
mod sweep;

use fearless_simd::prelude::*;
use glam::Vec3A;

use crate::{
    model::{BondId, BondMaterial},
    sim::{
        cpu::lanes::{LANES, Lanes, Lanes3, Mask, Wide, Wide3},
        stress::bond_law::{BondLaw, Stress},
    },
};
pub use sweep::{Activity, sweep};

/// What a link stands for.
#[derive(Clone, Copy)]
pub enum LinkSource {
    Bond(BondId),
    /// The index in `Island::contacts`.
    Contact(usize),
}

/// One link, as it joins a lattice.
pub struct Link {
    /// The face's centre on each side, from the origin. They differ only in a contact with a gap.
    pub points: [Vec3A; 2],
    pub law: BondLaw,
    /// The least stress that could break anything, by which the wave's arrival is judged.
    pub least_strength: f32,
    pub stress: Stress,
    /// The share of its strength that a bond has lost. It breaks at 1, and a plastic hinge tears at 2.
    pub softening: f32,
    /// How far the face has yielded when it bears most, in metres.
    pub peak_depth: f32,
    /// How far it has yielded so far, in peak depths. The sides of a crack fit at once, and start at 1.
    pub yielded: f32,
    /// The value of `yielded` at which the link gives way.
    pub max_yielded: f32,
    /// How far the sides may slide.
    pub max_slip: f32,
    pub is_ductile: bool,
}

/// What a bond needs in every time step. A large lattice runs as fast as memory can supply this. An
/// empty lane has no area.
#[derive(Clone, Default)]
pub struct LinkBatch {
    pub nodes: [[u32; LANES]; 2],
    /// Where each end's impulse is added, among the sums of the batch's task.
    pub slots: [[u16; LANES]; 2],
    /// The masks have one bit for each lane. A contact counts as cracked too, and shares its batch only
    /// with other contacts.
    pub used: u8,
    pub cracked: u8,
    pub contacts: u8,
    /// The bonds that yield, and those of them that have cracked in this lattice and still hold as plastic hinges.
    ductile: u8,
    hinges: u8,
    /// The links that have an end which the wave has yet to reach.
    pub frontier: u8,
    /// The links that have a lane, but have yet to be `set`.
    pub unset: u8,
    /// Whether a bond was so near failing in the last time step that `faces` had to be read.
    is_near_failing: bool,
    /// The viscous stress is the elastic stress that this many seconds would add.
    viscosity: f32,
    pub faces: Box<Faces>,
    point: Lanes3,
    stiffness: Lanes,
    area: Lanes,
    /// The gyration tensor: xx, yy and zz, and then yz, zx and xy.
    gyration: [Lanes3; 2],
    mean: Lanes3,
    gradient: Lanes3,
    /// One over the least of `Faces::strengths`.
    inverse_weakest: Lanes,
    pub softening: Lanes,
}

/// What a batch needs only where it is cracked, near failing or on the frontier. The fields that intact
/// bonds read come first, and those of contacts alone last, so that a prefetch can stop early.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Faces {
    /// One over `Link::least_strength`.
    pub inverse_least: Lanes,
    pub normal: Lanes3,
    /// In the order of `failure_criterion`.
    strengths: [Lanes; 4],
    /// `BondLaw::ductility`, which holds in tension.
    ductility: Lanes,
    pub max_slip: Lanes,
    pub inverse_peak_depth: Lanes,
    pub yielded: Lanes,
    pub max_yielded: Lanes,
    /// The normal impulse that a crack has passed.
    pub impulse: Lanes,
    second_point: Lanes3,
    /// The number in each link's `LinkSource`.
    sources: [u32; LANES],
}

/// What a time step did to a batch, with one bit for each lane.
#[derive(Clone, Copy, Default)]
pub struct LinkEvents {
    pub reached: u8,
    pub broken: u8,
    pub crushed: u8,
    /// Whether a contact pushes, or a bond is near enough to failing to matter.
    pub is_active: bool,
}

/// The traction `mean + gradient × r` in each lane.
#[derive(Clone, Copy)]
struct WideStress<S: Simd> {
    mean: Wide3<S>,
    gradient: Wide3<S>,
}

impl LinkEvents {
    pub fn any(&self) -> bool {
        self.reached | self.broken | self.crushed != 0
    }
}

impl<S: Simd> WideStress<S> {
    #[inline(always)]
    fn plus(self, rate: Self, seconds: Wide<S>) -> Self {
        Self {
            mean: rate.mean.mul_add(seconds, self.mean),
            gradient: rate.gradient.mul_add(seconds, self.gradient),
        }
    }

    #[inline(always)]
    fn select(mask: Mask<S>, if_set: Self, if_clear: Self) -> Self {
        Self {
            mean: Wide3::select(mask, if_set.mean, if_clear.mean),
            gradient: Wide3::select(mask, if_set.gradient, if_clear.gradient),
        }
    }
}

#[inline(always)]
fn bits<S: Simd>(mask: Mask<S>) -> u8 {
    mask.to_bitmask() as u8
}

pub fn set_bits(mask: u8) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

/// The factor that brings a length down to at most `limit`.
#[inline(always)]
fn share_within<S: Simd>(length: Wide<S>, limit: Wide<S>) -> Wide<S> {
    (limit / length.max(1e-18)).min(1.0)
}

impl LinkBatch {
    pub fn new(viscosity: f32) -> Self {
        let mut batch = Self {
            viscosity,
            area: Lanes([1e-30; LANES]),
            ..Self::default()
        };
        batch.faces.strengths = [Lanes([1.0; LANES]); 4];
        batch
    }

    /// Takes a lane for a link that has yet to be `set`. It starts on the frontier.
    pub fn occupy(&mut self, lane: usize, source: LinkSource, is_cracked: bool) {
        let bit = 1 << lane;
        (self.used, self.unset) = (self.used | bit, self.unset | bit);
        self.frontier |= bit;
        self.cracked |= u8::from(is_cracked) << lane;
        self.faces.sources[lane] = match source {
            LinkSource::Bond(bond) => bond.0,
            LinkSource::Contact(index) => {
                self.contacts |= bit;
                index as u32
            }
        };
    }

    pub fn source(&self, lane: usize) -> LinkSource {
        match (self.contacts, self.faces.sources[lane]) {
            (0, bond) => LinkSource::Bond(BondId(bond)),
            (_, index) => LinkSource::Contact(index as usize),
        }
    }

    /// Sets all of a lane but its nodes and masks.
    pub fn set(&mut self, lane: usize, link: &Link) {
        let law = &link.law;
        let [x, y, z] = [0, 1, 2].map(|axis| law.gyration.col(axis));
        self.set_strengths(lane, &law.material);
        let faces = &mut *self.faces;
        let [diagonal, off_diagonal] = &mut self.gyration;
        for (field, value) in [
            (diagonal, Vec3A::new(x.x, y.y, z.z)),
            (off_diagonal, Vec3A::new(y.z, z.x, x.y)),
            (&mut self.point, link.points[0]),
            (&mut self.mean, link.stress.mean),
            (&mut self.gradient, link.stress.gradient),
            (&mut faces.second_point, link.points[1]),
            (&mut faces.normal, law.normal),
        ] {
            field.set(lane, value);
        }
        self.ductile |= u8::from(link.is_ductile) << lane;
        self.stiffness.0[lane] = law.stiffness;
        self.area.0[lane] = law.area;
        self.softening.0[lane] = link.softening;
        faces.inverse_least.0[lane] = link.least_strength.recip();
        faces.ductility.0[lane] = law.ductility();
        faces.inverse_peak_depth.0[lane] = link.peak_depth.recip();
        faces.yielded.0[lane] = link.yielded;
        faces.max_yielded.0[lane] = link.max_yielded;
        faces.max_slip.0[lane] = link.max_slip;
    }

    pub fn set_strengths(&mut self, lane: usize, material: &BondMaterial) {
        let [tensile, compressive, shear, friction] = &mut self.faces.strengths;
        tensile.0[lane] = material.tensile;
        compressive.0[lane] = material.compressive;
        shear.0[lane] = material.shear;
        friction.0[lane] = material.friction;
        let weakest = material
            .tensile
            .min(material.compressive)
            .min(material.shear);
        self.inverse_weakest.0[lane] = weakest.recip();
    }

    pub fn crack(&mut self, lane: usize) {
        self.cracked |= 1 << lane;
    }

    pub fn points(&self, lane: usize) -> [Vec3A; 2] {
        [self.point.get(lane), self.faces.second_point.get(lane)]
    }

    pub fn stress(&self, lane: usize) -> Stress {
        Stress {
            mean: self.mean.get(lane),
            gradient: self.gradient.get(lane),
        }
    }

    #[inline(always)]
    fn load_stress<S: Simd>(&self, simd: S) -> WideStress<S> {
        WideStress {
            mean: self.mean.load(simd),
            gradient: self.gradient.load(simd),
        }
    }

    #[inline(always)]
    fn polar<S: Simd>(&self, simd: S) -> Wide<S> {
        let diagonal = self.gyration[0].load(simd);
        diagonal.x + diagonal.y + diagonal.z
    }
}
