//! A structure before it is built: what it is, and where.

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::Serialize;

use super::{block::at_height, route::Route, way::WaySection};
use crate::{
    playback::export::UniqueNames,
    procedural::structure::{BuildingSpec, Drawing, plan::Ring},
    town::map::{Elevation, Projection},
};

/// The most letters of a source id that go into an id, so that paths stay short.
const MAX_LETTERS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Building,
    Bridge,
    Tunnel,
    Wall,
    Pole,
    Road,
}

/// What the manifest says of a structure, apart from its states.
#[derive(Clone)]
pub struct Identity {
    pub id: String,
    pub source_id: String,
    pub section: usize,
    pub kind: Kind,
    pub name: Option<String>,
    pub place: Placement,
}

/// A structure's position and heading in the town.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    pub position: DVec3,
    /// The bearing of the structure's -Z axis, in degrees clockwise from north.
    pub heading: f64,
}

impl Placement {
    /// A placement that faces north, rounded to millimetres.
    pub fn new(at: DVec2, height: f64) -> Self {
        Self {
            position: (at_height(at, height) * 1e3).round() / 1e3 + 0.0,
            heading: 0.0,
        }
    }

    pub fn to_town(self, own: DVec2) -> DVec2 {
        self.position.xz() + DVec2::from_angle(self.heading.to_radians()).rotate(own)
    }

    pub fn to_local(self, to_town: DVec2) -> DVec2 {
        DVec2::from_angle(-self.heading.to_radians()).rotate(to_town - self.position.xz())
    }

    pub fn line_to_local(&self, to_town: &[DVec2]) -> Ring {
        to_town.iter().map(|&at| self.to_local(at)).collect()
    }
}

pub struct Site {
    pub identity: Identity,
    pub material: &'static str,
    pub design: Design,
}

/// A structure's shape, in its local coordinates.
pub enum Design {
    Building {
        spec: BuildingSpec,
        plinth: f64,
        passages: Vec<Route>,
    },
    Drawn(Drawing),
    Way(WaySection),
    /// The corners with their ground heights, and then the thickness and the height.
    Barrier(Vec<(DVec2, f64)>, [f64; 2]),
    Pole {
        height: f64,
    },
}

pub struct Ground<'a> {
    pub projection: &'a Projection,
    pub elevation: Option<&'a Elevation>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["building", "bridge", "tunnel", "wall", "pole", "road"][self as usize]
    }

    /// An id that is safe as a folder's name on any system, and that `names` has not given before.
    pub fn id(self, source_id: &str, section: Option<usize>, names: &mut UniqueNames) -> String {
        let plain = deunicode::deunicode(source_id).to_lowercase();
        let words = Vec::from_iter(
            plain
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty()),
        );
        let stem = String::from_iter(words.join("_").chars().take(MAX_LETTERS));
        names.distinct(format!(
            "{}_{stem}{}",
            self.name(),
            section.map_or(String::new(), |section| format!("_{section}"))
        ))
    }
}

impl Ground<'_> {
    pub fn is_flat(&self) -> bool {
        self.elevation.is_none()
    }

    pub fn height(&self, at: DVec2) -> f64 {
        self.elevation
            .map_or(0.0, |grid| grid.height(self.projection.on_map(at)))
    }
}
