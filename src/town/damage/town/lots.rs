//! Footprints, and what stands against them or leads through them.

use glam::DVec2;

use super::reading;
use crate::{
    mesh::{Bounds, BoxTree},
    procedural::structure::{
        Brief, Templates,
        plan::{
            Edge, Region, Ring, area, edges, extent, region_area, simple_outline, simplified,
            subtract,
        },
        span::{self, parts_inside},
    },
    town::{
        damage::{
            block::lifted,
            route::Route,
            site::{Design, Ground, Place, Site},
        },
        map::Tags,
    },
};

const MIN_AREA: f64 = 1.0;
const LONGEST: f64 = 2000.0;
const MAX_CORNERS: usize = 2000;
/// Surveyed outlines wobble by less than this.
const WOBBLE: f64 = 0.04;

/// A footprint that is sound, in the town's coordinates.
pub struct Lot(Region);

pub struct Lots<'a> {
    lots: Vec<&'a Lot>,
    tree: BoxTree,
    /// In the town's coordinates.
    passages: Vec<Route>,
    passage_tree: BoxTree,
}

fn bounds(points: &[DVec2]) -> Bounds {
    Bounds::of(points.iter().map(|&at| lifted(at, 0.0))).grown(0.5)
}

impl Lot {
    pub fn new(rings: &[&[DVec2]]) -> Result<Self, String> {
        let points = || rings.iter().copied().flatten().copied();
        let [min, max] = extent(points());
        if points().count() > MAX_CORNERS || (max - min).max_element() > LONGEST {
            return Err(format!(
                "a building can be {LONGEST} m long and have {MAX_CORNERS} corners"
            ));
        }
        let sound = |ring: &&[DVec2]| {
            simple_outline(ring)
                .and_then(|ring| simple_outline(&simplified(ring.clone(), WOBBLE)).or(Some(ring)))
        };
        let rings: Option<Vec<Ring>> = rings.iter().map(sound).collect();
        let rings = rings
            .filter(|rings| !rings.is_empty())
            .ok_or("its outline crosses itself or encloses nothing")?;
        let largest = subtract(&rings[..1], &rings[1..])
            .into_iter()
            .max_by_key(|region| area(&region[0]).to_bits());
        largest
            .filter(|region| region_area(region) >= MIN_AREA)
            .map(Self)
            .ok_or_else(|| format!("its footprint is under {MIN_AREA} m²"))
    }

    /// In its middle, square to its longest side, and as high as the highest ground under it. With
    /// how far the ground falls from there.
    fn place(&self, ground: &Ground) -> (Place, f64) {
        let longest = edges(&self.0[0])
            .into_iter()
            .max_by_key(|edge| edge.length.to_bits());
        let heading = (longest.map_or(0.0, |edge| edge.along.to_angle().to_degrees()) * 1e3)
            .round()
            .rem_euclid(90e3)
            / 1e3;
        let turned = Place {
            heading,
            ..Place::default()
        };
        let [min, max] = extent(turned.own_line(&self.0[0]));
        let middle = turned.in_town(min.midpoint(max));
        let heights = self.0.iter().flatten().map(|&at| ground.height(at));
        let (lowest, highest) = (
            heights.clone().fold(f64::MAX, f64::min),
            heights.fold(f64::MIN, f64::max),
        );
        (
            Place {
                heading: heading + 0.0,
                ..Place::new(middle, highest)
            },
            highest - lowest,
        )
    }
}

impl<'a> Lots<'a> {
    pub fn new(lots: impl Iterator<Item = &'a Lot>, sites: &[Site]) -> Self {
        let lots = Vec::from_iter(lots);
        let passage = |site: &Site| match &site.design {
            Design::Way(strip) if strip.class.is_passage => {
                Some(strip.route.moved(|at| site.identity.place.in_town(at)))
            }
            _ => None,
        };
        let passages = Vec::from_iter(sites.iter().filter_map(passage));
        Self {
            tree: BoxTree::new(lots.iter().map(|lot| bounds(&lot.0[0]))),
            passage_tree: BoxTree::new(passages.iter().map(|route| bounds(&route.line))),
            lots,
            passages,
        }
    }

    /// With its material.
    pub fn design(
        &self,
        index: usize,
        tags: &Tags,
        ground: &Ground,
        templates: &Templates,
    ) -> (Place, &'static str, Design) {
        let (mut place, plinth) = self.lots[index].place(ground);
        let own = |lot: &Lot| Region::from_iter(lot.0.iter().map(|ring| place.own_line(ring)));
        let (footprint, around) = (own(self.lots[index]), bounds(&self.lots[index].0[0]));
        let sorted = |mut found: Vec<u32>| {
            found.sort_unstable();
            found.into_iter().map(|index| index as usize)
        };
        let neighbours = sorted(self.tree.meeting(&around))
            .filter(|&other| other != index)
            .map(|other| own(self.lots[other]))
            .collect();
        let near = sorted(self.passage_tree.meeting(&around))
            .map(|route| self.passages[route].moved(|at| place.own(at)));
        let (passages, strips): (Vec<_>, Vec<_>) = near
            .map(|route| (route.clone(), strips_through(&route, &footprint)))
            .filter(|entry| !entry.1.is_empty())
            .unzip();
        let (brief, raised) = reading::building(tags, footprint, templates);
        place.position.y += raised;
        // What is raised has no plinth, and ways lead under it.
        let (plinth, passages, strips) = if raised > 0.0 {
            (0.0, Vec::new(), Vec::new())
        } else {
            (plinth, passages, strips)
        };
        let brief = Brief {
            neighbours,
            passages: strips.concat(),
            ..brief
        };
        (
            place,
            brief.material,
            Design::Building {
                brief,
                plinth,
                passages,
            },
        )
    }
}

/// They reach on beyond the line's ends, which may lie on a wall that it meets at a slant.
fn strips_through(route: &Route, footprint: &Region) -> Vec<Ring> {
    let half = route.whole.width / 2.0;
    let legs = route.line.array_windows().map(|&ends| Edge::between(ends));
    let inside = legs.filter(|leg| {
        parts_inside(leg, footprint)
            .into_iter()
            .map(span::length)
            .sum::<f64>()
            > 0.3
    });
    inside
        .map(|leg| leg.rectangle([-half, leg.length + half], [-half - 0.15, half + 0.15]))
        .collect()
}
