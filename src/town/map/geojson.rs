//! Reads GeoJSON one feature at a time, so that a bad one costs only itself.

use glam::DVec2;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Feature, Shape, Skipped, Source, Tags};
use crate::base::text::quoted;

#[derive(Deserialize)]
struct Collection<'a> {
    #[serde(borrow)]
    features: Option<Vec<&'a RawValue>>,
    #[serde(default)]
    crs: Value,
    #[serde(default)]
    copyright: Value,
    #[serde(default)]
    attribution: Value,
}

/// Reads a feature collection, or bare features in a list or one per line (RFC 7946 and RFC 8142).
pub fn parse(text: &str) -> Result<Source, String> {
    let invalid = |cause: serde_json::Error| format!("this is not valid GeoJSON: {cause}");
    let mut source = Source::default();
    for record in text.split('\u{1e}') {
        for document in serde_json::Deserializer::from_str(record).into_iter::<&RawValue>() {
            let document = document.map_err(invalid)?;
            let features = if document.get().starts_with('[') {
                serde_json::from_str(document.get()).map_err(invalid)?
            } else {
                let collection: Collection =
                    serde_json::from_str(document.get()).map_err(invalid)?;
                let text_of = |value: &Value| value.as_str().map(str::to_owned);
                source.crs = source
                    .crs
                    .or(text_of(&collection.crs["properties"]["name"]))
                    .or(text_of(&collection.crs));
                source.credit = source
                    .credit
                    .or(text_of(&collection.copyright))
                    .or(text_of(&collection.attribution));
                collection.features.unwrap_or(vec![document])
            };
            features
                .into_iter()
                .for_each(|feature| add(feature, &mut source));
        }
    }
    Ok(source)
}

fn add(raw: &RawValue, source: &mut Source) {
    let unnamed = format!("feature/{}", source.features.len() + source.skipped.len());
    let value: Value = match serde_json::from_str(raw.get()) {
        Ok(value) => value,
        Err(cause) => {
            return source
                .skipped
                .push(Skipped::new(&unnamed, cause.to_string()));
        }
    };
    let properties = &value["properties"];
    let ids = [
        &value["id"],
        &properties["@id"],
        &properties["id"],
        &properties["osm_id"],
        &properties["osm_way_id"],
    ];
    let id = ids
        .into_iter()
        .filter_map(as_text)
        .find(|id| !id.is_empty())
        .unwrap_or(unnamed);
    let pairs = [properties, &properties["tags"]]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten();
    let tags = Tags::new(pairs.filter_map(|(key, value)| Some((key.as_str(), as_text(value)?))));
    let is_bare = value
        .get("coordinates")
        .or(value.get("geometries"))
        .is_some();
    match shapes(if is_bare { &value } else { &value["geometry"] }) {
        Ok(shapes) if shapes.is_empty() => source
            .skipped
            .push(Skipped::new(&id, "its geometry is empty")),
        Ok(shapes) => source.features.push(Feature { id, tags, shapes }),
        Err(reason) => source.skipped.push(Skipped::new(&id, reason)),
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn shapes(geometry: &Value) -> Result<Vec<Shape>, String> {
    let line = |value: &Value| each(value, point);
    let area = |value: &Value| each(value, line).map(Shape::Area);
    let coordinates = &geometry["coordinates"];
    match geometry["type"].as_str().ok_or("it has no geometry")? {
        "Point" => Ok(vec![Shape::Point(point(coordinates)?)]),
        "LineString" => Ok(vec![Shape::Line(line(coordinates)?)]),
        "Polygon" => Ok(vec![area(coordinates)?]),
        "MultiPoint" => each(coordinates, |value| point(value).map(Shape::Point)),
        "MultiLineString" => each(coordinates, |value| line(value).map(Shape::Line)),
        "MultiPolygon" => each(coordinates, area),
        "GeometryCollection" => Ok(each(&geometry["geometries"], shapes)?
            .into_iter()
            .flatten()
            .collect()),
        other => Err(format!("{} is no kind of geometry", quoted(other))),
    }
}

fn each<T>(list: &Value, read: impl Fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    list.as_array()
        .ok_or("its coordinates are not nested as its type asks")?
        .iter()
        .map(read)
        .collect()
}

fn point(value: &Value) -> Result<DVec2, String> {
    let (x, y) = value[0]
        .as_f64()
        .zip(value[1].as_f64())
        .ok_or("one of its positions is not a pair of numbers")?;
    Ok(DVec2::new(x, y))
}
