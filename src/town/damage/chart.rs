//! A state as GeoJSON, in the coordinates of the map that it came from.

use std::{borrow::Borrow, io::Write, path::Path};

use glam::DVec2;
use i_overlay::{
    core::{fill_rule::FillRule, overlay::IntOverlayOptions, simplify::Simplify},
    i_float::int::point::IntPoint,
};
use serde_json::{Value, json};

use super::{
    site::Place,
    state::{Figure, Mark},
};
use crate::{
    base::{
        error::{Error, Result},
        output::write_whole,
    },
    procedural::structure::plan::{Region, Ring},
    town::map::{Projection, Units},
};

pub struct Chart<'a> {
    pub projection: &'a Projection,
    pub credit: Option<&'a str>,
    pub place: Place,
}

impl Chart<'_> {
    /// `members` is an object, whose keys the collection gets too.
    pub fn write(
        &self,
        members: &Value,
        marks: impl IntoIterator<Item: Borrow<Mark>>,
        path: &Path,
    ) -> Result<()> {
        let mut head = json!({ "type": "FeatureCollection" });
        if let (Some(name), Units::Metres) = (&self.projection.named, self.projection.units) {
            head["crs"] = json!({ "type": "name", "properties": { "name": format!("urn:ogc:def:crs:{}", name.replace(':', "::")) } });
        }
        self.credit
            .into_iter()
            .for_each(|credit| head["copyright"] = credit.into());
        members
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| head[key] = value.clone());
        let head = head.to_string();
        let write = |out: &mut dyn Write| {
            write!(out, "{},\"features\":[", &head[..head.len() - 1])?;
            for (number, mark) in marks.into_iter().enumerate() {
                let mark: &Mark = mark.borrow();
                let comma = if number > 0 { "," } else { "" };
                let feature = format!(
                    "{comma}\n{{\"type\":\"Feature\",\"properties\":{},\"geometry\":{}}}",
                    mark.properties,
                    self.geometry(&mark.figure)
                );
                out.write_all(feature.as_bytes())?;
            }
            out.write_all(b"\n]}\n")
        };
        write_whole(path, |out| {
            write(out).map_err(|cause| Error::writing(path, cause))
        })
    }

    fn geometry(&self, figure: &Figure) -> Value {
        let on_map = |&at: &DVec2| self.projection.on_map(self.place.in_town(at));
        match figure {
            Figure::Point(at) => json!({ "type": "Point", "coordinates": on_map(at) }),
            Figure::Line(line) => {
                json!({ "type": "LineString", "coordinates": Vec::from_iter(line.iter().map(on_map)) })
            }
            Figure::Area(rings) => {
                let rings = Vec::from_iter(
                    rings
                        .iter()
                        .map(|ring| Ring::from_iter(ring.iter().map(on_map))),
                );
                match &valid_polygons(&rings, self.projection.steps())[..] {
                    [only] => json!({ "type": "Polygon", "coordinates": only }),
                    several => json!({ "type": "MultiPolygon", "coordinates": several }),
                }
            }
        }
    }
}

/// Closed, wound and free of pinches as GIS programs ask, with corners on a grid of so many steps a unit.
fn valid_polygons(rings: &[Ring], steps: f64) -> Vec<Region> {
    let origin = (rings[0][0] * steps).round();
    let snapped = |at: &DVec2| {
        (*at * steps - origin)
            .round()
            .clamp_length_max(5e8)
            .as_ivec2()
    };
    let shape =
        Vec::from_iter(rings.iter().map(|ring| {
            Vec::from_iter(ring.iter().map(snapped).map(|at| IntPoint::new(at.x, at.y)))
        }));
    let closed = |ring: &Vec<IntPoint>| {
        ring.iter()
            .chain(ring.first())
            .map(|at| (origin + DVec2::new(at.x.into(), at.y.into())) / steps)
            .collect()
    };
    shape
        .simplify(FillRule::NonZero, IntOverlayOptions::ogc())
        .iter()
        .map(|polygon| polygon.iter().map(closed).collect())
        .collect()
}
