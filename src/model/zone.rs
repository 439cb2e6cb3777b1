//! Changes to some bonds, which may come at any time.

use std::{ops::Deref, sync::OnceLock};

use glam::DVec3;
use serde::Serialize;

use super::{BondId, BondParameter, PieceId};
use crate::base::curve::Varying;

/// A model's zones. Where several set one parameter of a bond, the last wins.
#[derive(Clone, Debug, Default)]
pub struct Zones {
    list: Vec<Zone>,
    /// The zones that set each bond's parameters. The index is built on first use after a change.
    by_bond: OnceLock<Vec<Vec<u32>>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Zone {
    /// The zone's bonds, in rising order.
    pub bonds: Vec<BondId>,
    pub parameters: Vec<(BondParameter, Varying)>,
    pub action: Option<ZoneAction>,
    /// The zone does nothing before this time.
    pub start: f64,
    pub sweep: Option<Sweep>,
}

#[derive(Clone, Debug, Serialize)]
pub enum ZoneAction {
    Remove,
    Crush(Vec<PieceId>),
}

/// A front that moves through a zone. The zone's clock runs late by the time that it takes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sweep {
    /// The point at which the front starts.
    pub origin: DVec3,
    pub velocity: DVec3,
    pub duration: f64,
}

impl Zones {
    pub fn list_mut(&mut self) -> &mut Vec<Zone> {
        self.by_bond.take();
        &mut self.list
    }

    /// The zones that set a parameter of this bond, in order.
    pub fn changing(&self, bond: BondId) -> impl Iterator<Item = &Zone> {
        let zones = self.by_bond.get_or_init(|| self.index()).get(bond.index());
        zones
            .into_iter()
            .flatten()
            .map(|&zone| &self.list[zone as usize])
    }

    fn index(&self) -> Vec<Vec<u32>> {
        let mut by_bond: Vec<Vec<u32>> = Vec::new();
        for (number, zone) in (0..).zip(&self.list) {
            for &bond in zone.bonds.iter().filter(|_| !zone.parameters.is_empty()) {
                by_bond.resize_with(by_bond.len().max(bond.index() + 1), Vec::new);
                by_bond[bond].push(number);
            }
        }
        by_bond
    }
}

impl Deref for Zones {
    type Target = [Zone];

    fn deref(&self) -> &[Zone] {
        &self.list
    }
}

impl FromIterator<Zone> for Zones {
    fn from_iter<I: IntoIterator<Item = Zone>>(zones: I) -> Self {
        Self {
            list: zones.into_iter().collect(),
            by_bond: OnceLock::new(),
        }
    }
}

impl Sweep {
    pub fn through(places: impl Iterator<Item = DVec3> + Clone, velocity: DVec3) -> Option<Self> {
        let origin = places
            .clone()
            .min_by(|a, b| a.dot(velocity).total_cmp(&b.dot(velocity)))?;
        let sweep = Self {
            origin,
            velocity,
            duration: 0.0,
        };
        let duration = places.map(|place| sweep.delay(place)).fold(0.0, f64::max);
        Some(Self { duration, ..sweep })
    }

    fn delay(&self, place: DVec3) -> f64 {
        (place - self.origin).dot(self.velocity) / self.velocity.length_squared()
    }
}

impl Zone {
    /// Whether the zone's bonds are gone before frame 0.
    pub fn removes_at_once(&self) -> bool {
        matches!(self.action, Some(ZoneAction::Remove)) && self.start == 0.0 && self.sweep.is_none()
    }

    /// The zone's own time at a place, once it has started there.
    pub fn local_time(&self, time: f64, place: DVec3) -> Option<f64> {
        let own = time - self.sweep.map_or(0.0, |sweep| sweep.delay(place));
        (own >= self.start).then_some(own)
    }

    /// Whether the zone may change anything after `earlier` and up to `time`.
    pub fn acts_within(&self, earlier: f64, time: f64) -> bool {
        let earlier = earlier - self.sweep.map_or(0.0, |sweep| sweep.duration);
        let is_animated = |(_, value): &(_, Varying)| value.changes_within(earlier, time);
        time >= self.start && (earlier < self.start || self.parameters.iter().any(is_animated))
    }
}
