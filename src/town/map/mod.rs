//! Maps: tagged footprints, lines and points, in metres east and south of an origin.

mod elevation;
mod geojson;
mod osm;
mod projection;
mod tags;
#[cfg(test)]
mod tests;

use std::path::Path;

use glam::DVec2;
use serde::Serialize;

use crate::base::{
    error::{Error, Result},
    input::read_input,
    text::{self, Parsed},
};
pub use elevation::Elevation;
pub use projection::{Projection, Units};
pub use tags::{FeatureClass, Tags};

pub struct Map {
    pub projection: Projection,
    pub features: Vec<Feature>,
    pub skipped: Vec<Skipped>,
    /// The data's attribution.
    pub credit: Option<String>,
}

pub struct Feature {
    pub id: String,
    pub tags: Tags,
    pub shapes: Vec<Shape>,
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    /// An outline and then its holes, as the file has them.
    Area(Vec<Vec<DVec2>>),
    Line(Vec<DVec2>),
    Point(DVec2),
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

/// A map in its file's own coordinates.
#[derive(Default)]
struct Source {
    features: Vec<Feature>,
    skipped: Vec<Skipped>,
    crs: Option<String>,
    credit: Option<String>,
}

impl Skipped {
    pub fn new(id: &str, reason: impl Into<String>) -> Self {
        Self {
            id: id.to_owned(),
            reason: reason.into(),
        }
    }
}

impl Shape {
    pub fn lines(&self) -> Vec<&[DVec2]> {
        match self {
            Self::Area(rings) => rings.iter().map(Vec::as_slice).collect(),
            Self::Line(line) => vec![line],
            Self::Point(point) => vec![std::slice::from_ref(point)],
        }
    }

    fn points_mut(&mut self) -> Vec<&mut DVec2> {
        match self {
            Self::Area(rings) => rings.iter_mut().flatten().collect(),
            Self::Line(line) => line.iter_mut().collect(),
            Self::Point(point) => vec![point],
        }
    }
}

impl Map {
    /// `units` and `origin` replace what the file suggests.
    pub fn read(path: &Path, units: Option<Units>, origin: Option<DVec2>) -> Result<Self> {
        let bytes = read_input(path)?;
        Self::from_bytes(&bytes, units, origin).map_err(|fault| Error::in_file(path, fault))
    }

    fn from_bytes(bytes: &[u8], units: Option<Units>, origin: Option<DVec2>) -> Parsed<Self> {
        let mut text = text::decode_checked(bytes)?;
        if let Some(encoding) = osm::declared_encoding(&text) {
            text = encoding.decode(bytes).0;
        }
        let map = Self::parse(&text, units, origin)?;
        let built = map
            .features
            .iter()
            .filter(|feature| !feature.tags.is_other());
        let values = built.flat_map(|feature| {
            feature
                .tags
                .names_and_lengths()
                .chain([feature.id.as_str()])
        });
        text::check_values(bytes, values.chain(map.credit.as_deref()))?;
        Ok(map)
    }

    pub fn parse(
        text: &str,
        units: Option<Units>,
        origin: Option<DVec2>,
    ) -> std::result::Result<Self, String> {
        let text = text.trim_start();
        let Source { mut features, mut skipped, crs, credit } = match text.chars().next() {
            Some('{' | '[' | '\u{1e}') => geojson::parse(text)?,
            Some('<') => osm::parse(text)?,
            None => return Err("the file is empty".into()),
            _ => return Err("this is neither GeoJSON nor OSM XML; convert it with ogr2ogr or osmium, or name a blueprint .toml".into()),
        };
        let lines = Vec::from_iter(
            features
                .iter()
                .flat_map(|feature| &feature.shapes)
                .flat_map(Shape::lines),
        );
        let projection = Projection::choose(&lines, crs, units, origin)?;
        features.retain_mut(|feature| {
            let mut points = feature.shapes.iter_mut().flat_map(Shape::points_mut);
            let placed = points
                .try_for_each(|point| projection.checked_local(*point).map(|local| *point = local));
            placed
                .map_err(|reason| skipped.push(Skipped::new(&feature.id, reason)))
                .is_ok()
        });
        Ok(Self {
            projection,
            features,
            skipped,
            credit,
        })
    }
}
