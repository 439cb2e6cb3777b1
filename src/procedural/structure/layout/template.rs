//! What the floors of each use are filled with.

use std::{collections::BTreeMap, path::Path};

use glam::DVec2;
use serde::Deserialize;

use crate::{
    base::{
        error::{Error, Result},
        input::read_input,
        math::Random,
        text,
    },
    procedural::structure::drawing::{COURTYARD, Usage, within},
};

pub struct Templates(BTreeMap<Usage, Template>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub storey_height: f64,
    /// The hallway's width in metres, or 0 for none.
    pub hallway: f64,
    pub door: DVec2,
    pub entrance: DVec2,
    pub window: DVec2,
    pub sill: f64,
    pub window_pitch: f64,
    /// The distance between the columns of large rooms, in metres.
    pub bay: Option<f64>,
    #[serde(rename = "room")]
    pub rooms: BTreeMap<String, RoomKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoomKind {
    pub area: f64,
    pub share: f64,
    #[serde(default)]
    pub open_to: Vec<String>,
    pub windows: Option<bool>,
}

impl Default for Templates {
    fn default() -> Self {
        Self::parse(include_str!("../../../../scenes/town/templates.toml"))
            .expect("the built-in templates are sound")
    }
}

impl Templates {
    /// The uses that the file leaves out are as built in.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_input(path)?;
        let mut all = Self::default();
        all.0.extend(
            text::decode_toml(&bytes)
                .and_then(|text| Self::parse(&text))
                .map_err(|fault| Error::in_file(path, fault))?
                .0,
        );
        Ok(all)
    }

    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let all: BTreeMap<Usage, Template> =
            toml::from_str(text).map_err(|cause| cause.to_string())?;
        for (usage, template) in &all {
            template
                .check()
                .map_err(|fault| format!("[{}]: {fault}", format!("{usage:?}").to_lowercase()))?;
        }
        Ok(Self(all))
    }

    pub fn of(&self, usage: Usage) -> &Template {
        &self.0[&usage]
    }
}

impl Template {
    fn check(&self) -> std::result::Result<(), String> {
        within("storey_height", self.storey_height, [2.0, 50.0])?;
        if self.hallway != 0.0 {
            within("hallway", self.hallway, [1.0, 20.0])?;
        }
        for (name, size) in [
            ("door", self.door),
            ("entrance", self.entrance),
            ("window", self.window),
        ] {
            size.to_array()
                .into_iter()
                .try_for_each(|length| within(name, length, [0.6, 50.0]))?;
        }
        within("sill", self.sill, [0.0, 50.0])?;
        within("window_pitch", self.window_pitch, [1.0, 100.0])?;
        within("bay", self.bay.unwrap_or(5.0), [3.0, 100.0])?;
        within(
            "the number of kinds of room",
            self.rooms.len() as f64,
            [1.0, 1000.0],
        )?;
        for (name, room) in &self.rooms {
            within(&format!("the area of {name}"), room.area, [4.0, 1e6])?;
            within(&format!("the share of {name}"), room.share, [1e-6, 1e6])?;
            if let Some(unknown) = room
                .open_to
                .iter()
                .find(|other| *other != super::HALLWAY && !self.rooms.contains_key(*other))
            {
                return Err(format!(
                    "{name} is open to {}, which is no room here",
                    text::quoted(unknown)
                ));
            }
            if [COURTYARD, super::STAIRWELL, super::PASSAGE].contains(&name.as_str()) {
                return Err(format!(
                    "`{name}` has a meaning of its own; give the room another name"
                ));
            }
        }
        Ok(())
    }

    /// The area of a kind of room, drawn at random by the rooms' shares.
    pub fn some_area(&self, random: &mut Random) -> f64 {
        let mut rest = random.unit() * self.rooms.values().map(|room| room.share).sum::<f64>();
        let drawn = self.rooms.values().find(|room| {
            rest -= room.share;
            rest <= 0.0
        });
        drawn.map_or_else(|| self.mean_area(), |room| room.area)
    }

    pub fn mean_area(&self) -> f64 {
        self.rooms
            .values()
            .map(|room| room.area * room.share)
            .sum::<f64>()
            / self.rooms.values().map(|room| room.share).sum::<f64>()
    }

    /// A kind of room of about this area.
    pub fn purpose_for(&self, area: f64, random: &mut Random) -> &str {
        let misfits = self
            .rooms
            .iter()
            .map(|(name, room)| (name, (area / room.area).ln().abs() + 0.5 * random.unit()));
        misfits
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map_or("room", |best| best.0)
    }

    pub fn are_open(&self, a: &str, b: &str) -> bool {
        let opens = |own: &str, other: &str| {
            self.rooms
                .get(own)
                .is_some_and(|room| room.open_to.iter().any(|name| name == other))
        };
        opens(a, b) || opens(b, a) || [a, b] == [super::HALLWAY; 2]
    }
}
