//! Reads OSM XML.

use std::collections::{HashMap, HashSet};

use encoding_rs::{Encoding, UTF_8};
use glam::DVec2;
use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};

use super::{Feature, FeatureClass, Shape, Skipped, Source, Tags};
use crate::procedural::structure::plan::{edges, inside_distance};

const CREDIT: &str = "© OpenStreetMap contributors, ODbL 1.0";

/// A node, a way or a relation.
#[derive(Default)]
struct Element {
    id: String,
    tags: Vec<(String, String)>,
    /// A way's nodes, or a relation's outer ways. A node has itself.
    members: Vec<i64>,
    inner: Vec<i64>,
}

#[derive(Default)]
struct Document {
    nodes: HashMap<i64, DVec2>,
    ways: HashMap<i64, Vec<i64>>,
    /// The elements that are to be built.
    tagged: Vec<(Element, Tags)>,
}

/// The encoding that an XML declaration names, unless that is a Unicode one.
pub fn declared_encoding(text: &str) -> Option<&'static Encoding> {
    let mut reader = Reader::from_str(text);
    let Event::Decl(declaration) = reader.read_event().ok()? else {
        return None;
    };
    let encoding = Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?;
    (encoding.output_encoding() != UTF_8).then_some(encoding)
}

pub fn parse(text: &str) -> Result<Source, String> {
    let mut reader = Reader::from_str(text);
    let (mut document, mut open) = (Document::default(), None::<(i64, Element)>);
    let (mut has_begun, mut has_ended) = (false, false);
    loop {
        let event = reader.read_event().map_err(|cause| {
            let line = text
                .bytes()
                .take(reader.error_position() as usize)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            format!("line {line}: this is not valid XML: {cause}")
        })?;
        match &event {
            Event::Start(start) | Event::Empty(start) => match (start.name().as_ref(), &mut open) {
                ("osm", _) => (has_begun, has_ended) = (true, matches!(event, Event::Empty(_))),
                (kind @ ("node" | "way" | "relation"), _) => {
                    document.close(open.take());
                    open = document.open(kind, start);
                }
                (kind, Some((_, element))) => element.add(kind, start, &mut document.nodes),
                _ => {}
            },
            Event::End(end) => has_ended |= end.name().as_ref() == "osm",
            Event::Eof if !has_begun => return Err("this XML has no <osm> element".into()),
            Event::Eof if !has_ended => {
                return Err("the file ends before </osm>; fetch it again".into());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    document.close(open);
    Ok(document.into_source())
}

fn attribute(start: &BytesStart, name: &str) -> Option<String> {
    Some(
        start
            .try_get_attribute(name)
            .ok()??
            .normalized_value(XmlVersion::Implicit1_0)
            .ok()?
            .into_owned(),
    )
}

fn number<T: std::str::FromStr>(start: &BytesStart, name: &str) -> Option<T> {
    attribute(start, name)?.trim().parse().ok()
}

fn position(start: &BytesStart) -> Option<DVec2> {
    Some(DVec2::new(number(start, "lon")?, number(start, "lat")?)).filter(|at| at.is_finite())
}

impl Element {
    fn add(&mut self, kind: &str, start: &BytesStart, nodes: &mut HashMap<i64, DVec2>) {
        let reference = || number(start, "ref").unwrap_or(i64::MIN);
        match kind {
            "tag" => self
                .tags
                .extend(attribute(start, "k").zip(attribute(start, "v"))),
            "nd" if self.id.starts_with("way") => {
                // Overpass can put the positions here.
                nodes.extend(position(start).map(|at| (reference(), at)));
                self.members.push(reference());
            }
            "member" if attribute(start, "type").as_deref() == Some("way") => {
                match attribute(start, "role").as_deref() {
                    Some("inner") => self.inner.push(reference()),
                    _ => self.members.push(reference()),
                }
            }
            _ => {}
        }
    }
}

impl Document {
    fn open(&mut self, kind: &str, start: &BytesStart) -> Option<(i64, Element)> {
        let is_deleted = attribute(start, "action").as_deref() == Some("delete")
            || attribute(start, "visible").as_deref() == Some("false");
        let id = number(start, "id").filter(|_| !is_deleted)?;
        let mut element = Element {
            id: format!("{kind}/{id}"),
            ..Element::default()
        };
        if kind == "node" {
            self.nodes.extend(position(start).map(|at| (id, at)));
            element.members.push(id);
        }
        Some((id, element))
    }

    fn close(&mut self, open: Option<(i64, Element)>) {
        let Some((id, mut element)) = open else {
            return;
        };
        let tags = Tags::new(std::mem::take(&mut element.tags));
        let is_wanted = match element.id.as_bytes()[0] {
            b'n' => tags.class() == Some(FeatureClass::Pole),
            b'w' => {
                self.ways.insert(id, element.members.clone());
                tags.class().is_some()
            }
            _ => {
                tags.class() == Some(FeatureClass::Building)
                    && tags.word(&["type"]).as_deref() == Some("multipolygon")
            }
        };
        self.tagged.extend(is_wanted.then_some((element, tags)));
    }

    fn into_source(mut self) -> Source {
        let mut source = Source {
            crs: Some("EPSG:4326".into()),
            credit: Some(CREDIT.into()),
            ..Source::default()
        };
        // Merged extracts repeat what they share.
        let mut seen = HashSet::new();
        for (element, tags) in std::mem::take(&mut self.tagged)
            .into_iter()
            .filter(|entry| seen.insert(entry.0.id.clone()))
        {
            let shapes = match element.id.as_bytes()[0] {
                b'n' => self
                    .line(&element.members)
                    .map(|line| vec![Shape::Point(line[0])]),
                b'w' => self
                    .line(&element.members)
                    .map(|line| vec![Shape::Line(line)]),
                _ => self.areas(&element),
            };
            match shapes {
                Ok(shapes) => source.features.push(Feature {
                    id: element.id,
                    tags,
                    shapes,
                }),
                Err(reason) => source.skipped.push(Skipped::new(&element.id, reason)),
            }
        }
        source
    }

    fn line(&self, nodes: &[i64]) -> Result<Vec<DVec2>, String> {
        nodes
            .iter()
            .map(|id| {
                self.nodes
                    .get(id)
                    .copied()
                    .ok_or_else(|| format!("its node {id} is missing from the file"))
            })
            .collect()
    }

    fn areas(&self, relation: &Element) -> Result<Vec<Shape>, String> {
        let holes = self.rings(&relation.inner)?;
        let area = |outline: Vec<DVec2>| {
            let sides = edges(&outline[1..]);
            let own = holes
                .iter()
                .filter(|hole| hole.iter().any(|&at| inside_distance(&sides, at) > 0.0))
                .cloned();
            Shape::Area(std::iter::once(outline).chain(own).collect())
        };
        let areas = Vec::from_iter(self.rings(&relation.members)?.into_iter().map(area));
        if areas.is_empty() {
            Err("it has no outer way".into())
        } else {
            Ok(areas)
        }
    }

    /// Joins ways end to end.
    fn rings(&self, ways: &[i64]) -> Result<Vec<Vec<DVec2>>, String> {
        let way = |id: &i64| {
            self.ways
                .get(id)
                .filter(|nodes| nodes.len() > 1)
                .cloned()
                .ok_or_else(|| format!("its way {id} is missing from the file"))
        };
        let mut loose: Vec<Vec<i64>> = ways.iter().map(way).collect::<Result<_, _>>()?;
        let mut rings = Vec::new();
        while let Some(mut ring) = loose.pop() {
            while ring.first() != ring.last() {
                let found = loose
                    .iter()
                    .position(|way| [way.first(), way.last()].contains(&ring.last()));
                let mut next = loose.swap_remove(found.ok_or("its ways do not close")?);
                if next.first() != ring.last() {
                    next.reverse();
                }
                ring.extend(&next[1..]);
            }
            ring.dedup();
            if ring.len() > 3 {
                rings.push(self.line(&ring)?);
            }
        }
        Ok(rings)
    }
}
