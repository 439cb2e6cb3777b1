//! A state as GeoJSON, in the coordinates of the map that it came from.

use std::{borrow::Borrow, io::Write, path::Path};

use glam::DVec2;
use i_overlay::{
    core::{fill_rule::FillRule, overlay::IntOverlayOptions, simplify::Simplify},
    i_float::int::point::IntPoint,
};
use serde_json::{Value, json};

use super::{
    site::Placement,
    state::{Geometry, MapFeature},
};
use crate::{
    base::{
        error::{Error, Result},
        output::write_whole,
    },
    procedural::structure::plan::{Region, Ring},
    town::map::{Projection, Units},
};

pub struct GeoJsonWriter<'a> {
    pub projection: &'a Projection,
    pub credit: Option<&'a str>,
    pub place: Placement,
}

impl GeoJsonWriter<'_> {
    /// Writes a feature collection. The keys of the object `members` are added to it.
    pub fn write(
        &self,
        members: &Value,
        features: impl IntoIterator<Item: Borrow<MapFeature>>,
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
            for (number, feature) in features.into_iter().enumerate() {
                let feature: &MapFeature = feature.borrow();
                let comma = if number > 0 { "," } else { "" };
                let feature = format!(
                    "{comma}\n{{\"type\":\"Feature\",\"properties\":{},\"geometry\":{}}}",
                    feature.properties,
                    self.geometry(&feature.geometry)
                );
                out.write_all(feature.as_bytes())?;
            }
            out.write_all(b"\n]}\n")
        };
        write_whole(path, |out| {
            write(out).map_err(|cause| Error::writing(path, cause))
        })
    }

    fn geometry(&self, geometry: &Geometry) -> Value {
        let on_map = |&at: &DVec2| self.projection.on_map(self.place.to_town(at));
        match geometry {
            Geometry::Point(at) => json!({ "type": "Point", "coordinates": on_map(at) }),
            Geometry::Line(line) => {
                json!({ "type": "LineString", "coordinates": Vec::from_iter(line.iter().map(on_map)) })
            }
            Geometry::Area(rings) => {
                let rings = Vec::from_iter(
                    rings
                        .iter()
                        .map(|ring| Ring::from_iter(ring.iter().map(on_map))),
                );
                match &valid_polygons(&rings, self.projection.steps_per_unit())[..] {
                    [only] => json!({ "type": "Polygon", "coordinates": only }),
                    several => json!({ "type": "MultiPolygon", "coordinates": several }),
                }
            }
        }
    }
}

/// Polygons that are valid by the OGC Simple Features rules, snapped to a grid of `steps` per unit.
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
