//! Converts a map's features to sites.

mod attributes;
mod footprints;

use glam::DVec2;

use super::{
    site::{Design, Ground, Identity, Kind, Placement, Site},
    way::{Way, sections},
};
use crate::{
    playback::export::UniqueNames,
    procedural::structure::Templates,
    town::map::{Feature, FeatureClass, Shape, Skipped},
};
use footprints::{Footprint, FootprintIndex};

/// The longest section of a free-standing wall, in metres.
const MAX_WALL_SECTION: f64 = 30.0;
/// Points of a line that lie within this many metres of each other are merged.
const MERGE_DISTANCE: f64 = 0.02;

pub struct Town<'a> {
    pub sites: Vec<Site>,
    pub skipped: Vec<Skipped>,
    ground: &'a Ground<'a>,
    names: UniqueNames,
}

/// The features that can only be built once all are known.
#[derive(Default)]
struct Pending<'a> {
    footprints: Vec<(&'a Feature, usize, Footprint)>,
    ways: Vec<Way>,
    /// The feature that each way came from.
    owners: Vec<&'a Feature>,
}

impl<'a> Town<'a> {
    pub fn new(features: &[Feature], ground: &'a Ground, templates: &Templates) -> Self {
        let (mut town, mut pending) = (
            Self {
                sites: Vec::new(),
                skipped: Vec::new(),
                ground,
                names: UniqueNames::default(),
            },
            Pending::default(),
        );
        for feature in features {
            let first = town.sites.len();
            for (part, shape) in feature.shapes.iter().enumerate() {
                if let Err(reason) = town.add(feature, part, shape, first, &mut pending) {
                    town.skipped.push(Skipped::new(&feature.id, reason));
                }
            }
        }
        town.add_ways(&pending);
        let footprints =
            FootprintIndex::new(pending.footprints.iter().map(|entry| &entry.2), &town.sites);
        let designs =
            Vec::from_iter(
                pending.footprints.iter().enumerate().map(|(index, entry)| {
                    footprints.design(index, &entry.0.tags, ground, templates)
                }),
            );
        let others = std::mem::take(&mut town.sites);
        for ((feature, part, _), (place, material, design)) in
            pending.footprints.iter().zip(designs)
        {
            town.push(
                feature,
                (Kind::Building, *part, feature.shapes.len() > 1),
                place,
                material,
                design,
            );
        }
        town.sites.extend(others);
        town
    }

    /// The feature's sites start at `first`.
    fn add<'f>(
        &mut self,
        feature: &'f Feature,
        part: usize,
        shape: &Shape,
        first: usize,
        pending: &mut Pending<'f>,
    ) -> Result<(), String> {
        let (tags, lines) = (&feature.tags, shape.lines());
        if tags.is_other() {
            return Err("it is tagged as no building, road, barrier or pole".into());
        }
        if lines.is_empty() {
            return Err("its polygon has no rings".into());
        }
        match (tags.class(), shape) {
            (Some(FeatureClass::Pole), &Shape::Point(at)) => {
                let place = Placement::new(at, self.ground.height(at));
                self.push(
                    feature,
                    (
                        Kind::Pole,
                        self.sites.len() - first,
                        feature.shapes.len() > 1,
                    ),
                    place,
                    "wood",
                    Design::Pole {
                        height: attributes::pole_height(tags),
                    },
                );
            }
            (_, Shape::Point(_)) => return Err("it is a point, and not tagged as a pole".into()),
            (Some(FeatureClass::Pole), _) => return Err("a pole must be a point".into()),
            (Some(FeatureClass::Way), Shape::Area(_)) => {
                return Err("a road must be a line, and this is an area".into());
            }
            (Some(FeatureClass::Building), Shape::Line(line))
                if line.len() < 4 || line.first() != line.last() =>
            {
                return Err("its outline is not closed".into());
            }
            (Some(FeatureClass::Building), _) | (None, Shape::Area(_)) => pending
                .footprints
                .push((feature, part, Footprint::new(&lines)?)),
            (Some(FeatureClass::Barrier), _) => {
                for line in lines {
                    self.add_barrier(feature, &distinct_points(line)?, self.sites.len() - first);
                }
            }
            (Some(FeatureClass::Way) | None, Shape::Line(_)) if tags.is_set("area") => {
                return Err("a road must be a line, and this is an area".into());
            }
            (Some(FeatureClass::Way) | None, Shape::Line(line)) => {
                let mut line = distinct_points(line)?;
                if tags.text("oneway") == Some("-1") {
                    line.reverse();
                }
                pending.ways.push(Way {
                    line,
                    class: attributes::way_class(tags),
                });
                pending.owners.push(feature);
            }
        }
        Ok(())
    }

    fn push(
        &mut self,
        feature: &Feature,
        (kind, section, has_others): (Kind, usize, bool),
        place: Placement,
        material: &'static str,
        mut design: Design,
    ) {
        let id = kind.id(&feature.id, has_others.then_some(section), &mut self.names);
        if let Design::Way(way_section) = &mut design {
            way_section.route.id.clone_from(&id);
        }
        let identity = Identity {
            id,
            source_id: feature.id.clone(),
            section,
            kind,
            name: feature.tags.text("name").map(str::to_owned),
            place,
        };
        self.sites.push(Site {
            identity,
            material,
            design,
        });
    }

    fn add_ways(&mut self, pending: &Pending) {
        let (mut before, mut section) = (None, 0);
        for (&feature, way_sections) in pending
            .owners
            .iter()
            .zip(sections(&pending.ways, self.ground))
        {
            if !before
                .replace(feature)
                .is_some_and(|before| std::ptr::eq(before, feature))
            {
                section = 0;
            }
            let material = attributes::material(&feature.tags).unwrap_or("reinforced_concrete");
            for (place, way_section) in way_sections {
                self.push(
                    feature,
                    (way_section.class.kind, section, true),
                    place,
                    material,
                    Design::Way(way_section),
                );
                section += 1;
            }
        }
    }

    fn add_barrier(&mut self, feature: &Feature, line: &[DVec2], first: usize) {
        let (material, size) = attributes::barrier(&feature.tags);
        let (mut runs, mut length) = (vec![vec![line[0]]], 0.0);
        for &[from, to] in line.array_windows() {
            let steps = (from.distance(to) / MAX_WALL_SECTION).ceil();
            for step in (0..steps as u32).map(f64::from) {
                length += from.distance(to) / steps;
                if length > MAX_WALL_SECTION + 1e-6 {
                    runs.push(vec![from.lerp(to, step / steps)]);
                    length = from.distance(to) / steps;
                }
                runs.last_mut()
                    .into_iter()
                    .for_each(|run| run.push(from.lerp(to, (step + 1.0) / steps)));
            }
        }
        for (run, section) in runs.iter().zip(first..) {
            let middle = run[0].midpoint(run[run.len() - 1]);
            let place = Placement::new(middle, self.ground.height(middle));
            let corners = run
                .iter()
                .map(|&at| {
                    (
                        place.to_local(at),
                        self.ground.height(at) - place.position.y,
                    )
                })
                .collect();
            self.push(
                feature,
                (Kind::Wall, section, true),
                place,
                material,
                Design::Barrier(corners, size),
            );
        }
    }
}

fn distinct_points(line: &[DVec2]) -> Result<Vec<DVec2>, String> {
    let mut points = line.to_vec();
    points.dedup_by(|a, b| a.distance(*b) < MERGE_DISTANCE);
    if points.len() < 2 {
        Err("its line has no length".into())
    } else {
        Ok(points)
    }
}
