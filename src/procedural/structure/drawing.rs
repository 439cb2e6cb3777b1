//! A blueprint as its file has it: lines and labels, from which the rooms follow.

use std::{fmt::Write, path::Path};

use glam::DVec2;
use serde::{Deserialize, Serialize};

use super::{
    blueprint::{Blueprint, Roof, Stairs},
    plan::Edge,
    resolve::ResolvedDrawing,
};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    material::BUILT_IN,
    text,
};

const VERSION: u32 = 1;
pub const MAX_FLOORS: u32 = 300;
pub const MAX_WALLS: usize = 5000;
const MAX_WALLS_IN_ALL: usize = 200_000;
const MAX_OPENINGS: usize = 1000;
/// The largest coordinate, in metres from the origin.
pub const MAX_COORDINATE: f64 = 2000.0;
pub const COURTYARD: &str = "courtyard";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drawing {
    #[serde(default = "one")]
    pub version: u32,
    #[serde(default, rename = "type")]
    pub usage: Usage,
    #[serde(default = "brick")]
    pub material: String,
    #[serde(default)]
    pub roof: Roof,
    #[serde(rename = "floor")]
    pub storeys: Vec<Storey>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Usage {
    #[default]
    Residential,
    Commercial,
    Industrial,
}

/// A floor plan that is repeated for `count` floors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storey {
    pub height: f64,
    pub count: u32,
    pub walls: Vec<Line>,
    pub rooms: Vec<Label>,
    pub stairs: Vec<Stairs>,
    pub columns: Vec<DVec2>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub from: DVec2,
    pub to: DVec2,
    #[serde(default, rename = "type", skip_serializing_if = "Kind::is_plain")]
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thickness: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doors: Vec<Door>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Wall,
    Party,
    Divider,
}

/// A door. `at` is the distance of its middle from the wall's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Door {
    pub at: f64,
    #[serde(default = "centimetres::<90>")]
    pub width: f64,
    #[serde(default = "centimetres::<205>")]
    pub height: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub at: f64,
    #[serde(default = "centimetres::<120>")]
    pub width: f64,
    #[serde(default = "centimetres::<130>")]
    pub height: f64,
    #[serde(default = "centimetres::<90>")]
    pub sill: f64,
}

/// A label that names the room it lies in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    #[serde(rename = "use")]
    pub purpose: String,
    pub at: DVec2,
}

fn one() -> u32 {
    1
}

fn brick() -> String {
    "brick".into()
}

fn centimetres<const N: u32>() -> f64 {
    f64::from(N) / 100.0
}

impl Default for Storey {
    fn default() -> Self {
        Self {
            height: 3.0,
            count: 1,
            walls: Vec::new(),
            rooms: Vec::new(),
            stairs: Vec::new(),
            columns: Vec::new(),
        }
    }
}

impl Kind {
    fn is_plain(&self) -> bool {
        *self == Self::Wall
    }
}

impl Line {
    pub fn new([from, to]: [DVec2; 2], kind: Kind) -> Self {
        Self {
            from,
            to,
            kind,
            thickness: None,
            doors: Vec::new(),
            windows: Vec::new(),
        }
    }

    pub fn edge(&self) -> Edge {
        Edge::between([self.from, self.to])
    }

    fn check_numbers(&self) -> std::result::Result<(), String> {
        within(
            "its length",
            self.from.distance(self.to),
            [0.02, 2.0 * MAX_COORDINATE],
        )?;
        self.thickness.map_or(Ok(()), |thickness| {
            within("thickness", thickness, [0.05, 3.0])
        })?;
        within(
            "the number of its doors and windows",
            (self.doors.len() + self.windows.len()) as f64,
            [0.0, MAX_OPENINGS as f64],
        )?;
        let doors = self
            .doors
            .iter()
            .map(|door| [door.at, door.width, door.height, 0.0]);
        let windows = self
            .windows
            .iter()
            .map(|window| [window.at, window.width, window.height, window.sill]);
        for [at, width, height, sill] in doors.chain(windows) {
            within(
                "an opening's `at`",
                at,
                [0.0, (self.edge().length * 1e3).round() / 1e3],
            )?;
            within("an opening's width", width, [0.1, 100.0])?;
            within("an opening's height", height, [0.1, 100.0])?;
            within("a sill", sill, [0.0, 100.0])?;
        }
        Ok(())
    }
}

pub fn within(name: &str, value: f64, [least, most]: [f64; 2]) -> std::result::Result<(), String> {
    match (least..=most).contains(&value) {
        true => Ok(()),
        false => Err(format!(
            "{name} is {value}, and must be from {least} to {most}"
        )),
    }
}

impl Storey {
    fn check_numbers(&self) -> std::result::Result<(), String> {
        within("height", self.height, [1.0, 200.0])?;
        within("count", self.count.into(), [1.0, MAX_FLOORS.into()])?;
        within(
            "the number of walls",
            self.walls.len() as f64,
            [3.0, MAX_WALLS as f64],
        )?;
        within(
            "the number of rooms, stairs and columns",
            (self.rooms.len() + self.stairs.len() + self.columns.len()) as f64,
            [0.0, MAX_WALLS as f64],
        )?;
        let ends = self
            .walls
            .iter()
            .map(|wall| [wall.from, wall.to])
            .chain(self.stairs.iter().map(|stairs| [stairs.from, stairs.to]));
        let points = ends
            .flatten()
            .chain(self.rooms.iter().map(|room| room.at))
            .chain(self.columns.iter().copied());
        points.flat_map(|at| at.to_array()).try_for_each(|value| {
            within("a coordinate", value, [-MAX_COORDINATE, MAX_COORDINATE])
        })?;
        for stairs in &self.stairs {
            within(
                "the length of the stairs",
                stairs.line().length,
                [0.8, 30.0],
            )?;
            within("the width of the stairs", stairs.width, [0.6, 20.0])?;
        }
        self.walls.iter().zip(1..).try_for_each(|(wall, number)| {
            wall.check_numbers()
                .map_err(|fault| format!("wall {number}: {fault}"))
        })
    }
}

impl Drawing {
    pub fn new(usage: Usage, material: &str, roof: Roof, storeys: Vec<Storey>) -> Self {
        Self {
            version: VERSION,
            usage,
            material: material.to_owned(),
            roof,
            storeys,
        }
    }

    /// Reads a drawing and checks its numbers, but not its plans.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_input(path)?;
        text::decode_toml(&bytes)
            .and_then(|text| Self::parse(&text))
            .map_err(|fault| Error::in_file(path, fault))
    }

    /// Reads a drawing, and checks and builds its plans.
    pub fn read_built(path: &Path) -> Result<(Self, Blueprint)> {
        let drawing = Self::read(path)?;
        let blueprint = drawing
            .blueprint()
            .map_err(|faults| Error::in_file(path, faults))?;
        Ok((drawing, blueprint))
    }

    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let table: toml::Table = toml::from_str(text).map_err(|cause| cause.to_string())?;
        // The version is checked first, since a newer file would otherwise be blamed for its new
        // keys.
        if let Some(newer) = table
            .get("version")
            .and_then(toml::Value::as_integer)
            .filter(|&version| version > VERSION.into())
        {
            return Err(format!(
                "this spalt reads blueprints of version {VERSION}; update it to read version {newer}"
            ));
        }
        if !table.contains_key("floor") {
            return Err("this is no blueprint, since it has no [[floor]]; bake a scene first, and name its cache".into());
        }
        let drawing: Self = toml::from_str(text).map_err(|cause| cause.to_string())?;
        drawing.check_numbers().map(|()| drawing)
    }

    pub fn check_numbers(&self) -> std::result::Result<(), String> {
        within("version", self.version.into(), [1.0, VERSION.into()])?;
        let materials = BUILT_IN.map(|entry| entry.0);
        if !materials.contains(&self.material.as_str()) {
            return Err(format!(
                "unknown material {}; choose from {}",
                text::quoted(&self.material),
                materials.join(", ")
            ));
        }
        for (storey, number) in self.storeys.iter().zip(1..) {
            storey
                .check_numbers()
                .map_err(|fault| format!("[[floor]] {number}: {fault}"))?;
        }
        let sum = |each: fn(&Storey) -> usize| {
            self.storeys
                .iter()
                .map(|storey| each(storey) as f64 * f64::from(storey.count))
                .sum()
        };
        within("the number of floors", sum(|_| 1), [1.0, MAX_FLOORS.into()])?;
        within(
            "the number of walls on all floors",
            sum(|storey| storey.walls.len()),
            [0.0, MAX_WALLS_IN_ALL as f64],
        )
    }

    /// Builds the blueprint, or fails with the first few faults of the plans.
    pub fn blueprint(&self) -> std::result::Result<Blueprint, String> {
        let resolved = ResolvedDrawing::new(self);
        let lines = Vec::from_iter(resolved.violations.iter().take(10).map(ToString::to_string));
        match lines.is_empty() {
            true => Ok(resolved.into_blueprint()),
            false => Err(lines.join("\n")),
        }
    }

    /// Writes the drawing with one line for each wall.
    pub fn to_toml(&self) -> String {
        fn inline(value: &impl Serialize) -> String {
            toml::Value::try_from(value)
                .map(|value| value.to_string())
                .expect("TOML holds all of a drawing")
        }
        fn list<T: Serialize>(key: &str, items: &[T]) -> String {
            let lines = String::from_iter(
                items
                    .iter()
                    .flat_map(|item| ["  ".into(), inline(item), ",\n".into()]),
            );
            if items.is_empty() {
                lines
            } else {
                format!("{key} = [\n{lines}]\n")
            }
        }
        let mut text = format!(
            "version = {VERSION}\ntype = {}\nmaterial = {}\nroof = {}\n",
            inline(&self.usage),
            inline(&self.material),
            inline(&self.roof)
        );
        for storey in &self.storeys {
            let lists = [
                list("walls", &storey.walls),
                list("rooms", &storey.rooms),
                list("stairs", &storey.stairs),
                list("columns", &storey.columns),
            ];
            let _ = write!(
                text,
                "\n[[floor]]\nheight = {:?}\ncount = {}\n{}",
                storey.height,
                storey.count,
                lists.concat()
            );
        }
        text
    }
}
