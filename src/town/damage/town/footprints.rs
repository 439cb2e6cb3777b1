//! Building footprints, with the neighbours that adjoin them and the passages that lead through
//! them.

use glam::DVec2;

use super::attributes;
use crate::{
    mesh::{AabbTree, Bounds},
    procedural::structure::{
        BuildingSpec, Templates,
        plan::{
            Edge, Region, Ring, area, edges, extent, region_area, simple_outline, simplified,
            subtract,
        },
        span::{self, parts_inside},
    },
    town::{
        damage::{
            block::at_height,
            route::Route,
            site::{Design, Ground, Placement, Site},
        },
        map::Tags,
    },
};

const MIN_AREA: f64 = 1.0;
const MAX_LENGTH: f64 = 2000.0;
const MAX_CORNERS: usize = 2000;
/// Surveyed outlines wobble by fewer metres than this.
const SURVEY_TOLERANCE: f64 = 0.04;

/// A valid footprint, in town coordinates.
pub struct Footprint(Region);

pub struct FootprintIndex<'a> {
    footprints: Vec<&'a Footprint>,
    tree: AabbTree,
    /// The routes through buildings, in town coordinates.
    passages: Vec<Route>,
    passage_tree: AabbTree,
}

fn bounds(points: &[DVec2]) -> Bounds {
    Bounds::of(points.iter().map(|&at| at_height(at, 0.0))).grown(0.5)
}

impl Footprint {
    pub fn new(rings: &[&[DVec2]]) -> Result<Self, String> {
        let points = || rings.iter().copied().flatten().copied();
        let [min, max] = extent(points());
        if points().count() > MAX_CORNERS || (max - min).max_element() > MAX_LENGTH {
            return Err(format!(
                "a building can be {MAX_LENGTH} m long and have {MAX_CORNERS} corners"
            ));
        }
        let valid = |ring: &&[DVec2]| {
            simple_outline(ring).and_then(|ring| {
                simple_outline(&simplified(ring.clone(), SURVEY_TOLERANCE)).or(Some(ring))
            })
        };
        let rings: Option<Vec<Ring>> = rings.iter().map(valid).collect();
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

    /// A placement in the footprint's middle, aligned with its longest side, and as high as the
    /// highest ground under it. Also returns how far the ground falls from there.
    fn place(&self, ground: &Ground) -> (Placement, f64) {
        let longest = edges(&self.0[0])
            .into_iter()
            .max_by_key(|edge| edge.length.to_bits());
        let heading = (longest.map_or(0.0, |edge| edge.along.to_angle().to_degrees()) * 1e3)
            .round()
            .rem_euclid(90e3)
            / 1e3;
        let turned = Placement {
            heading,
            ..Placement::default()
        };
        let [min, max] = extent(turned.line_to_local(&self.0[0]));
        let middle = turned.to_town(min.midpoint(max));
        let heights = self.0.iter().flatten().map(|&at| ground.height(at));
        let (lowest, highest) = (
            heights.clone().fold(f64::MAX, f64::min),
            heights.fold(f64::MIN, f64::max),
        );
        (
            Placement {
                heading: heading + 0.0,
                ..Placement::new(middle, highest)
            },
            highest - lowest,
        )
    }
}

impl<'a> FootprintIndex<'a> {
    pub fn new(footprints: impl Iterator<Item = &'a Footprint>, sites: &[Site]) -> Self {
        let footprints = Vec::from_iter(footprints);
        let passage = |site: &Site| match &site.design {
            Design::Way(strip) if strip.class.is_passage => Some(
                strip
                    .route
                    .transformed(|at| site.identity.place.to_town(at)),
            ),
            _ => None,
        };
        let passages = Vec::from_iter(sites.iter().filter_map(passage));
        Self {
            tree: AabbTree::new(footprints.iter().map(|footprint| bounds(&footprint.0[0]))),
            passage_tree: AabbTree::new(passages.iter().map(|route| bounds(&route.line))),
            footprints,
            passages,
        }
    }

    /// Returns a building's placement, material and design.
    pub fn design(
        &self,
        index: usize,
        tags: &Tags,
        ground: &Ground,
        templates: &Templates,
    ) -> (Placement, &'static str, Design) {
        let (mut place, plinth) = self.footprints[index].place(ground);
        let own = |footprint: &Footprint| {
            Region::from_iter(footprint.0.iter().map(|ring| place.line_to_local(ring)))
        };
        let (footprint, around) = (
            own(self.footprints[index]),
            bounds(&self.footprints[index].0[0]),
        );
        let sorted = |mut found: Vec<u32>| {
            found.sort_unstable();
            found.into_iter().map(|index| index as usize)
        };
        let neighbours = sorted(self.tree.overlapping(&around))
            .filter(|&other| other != index)
            .map(|other| own(self.footprints[other]))
            .collect();
        let near = sorted(self.passage_tree.overlapping(&around))
            .map(|route| self.passages[route].transformed(|at| place.to_local(at)));
        let (passages, strips): (Vec<_>, Vec<_>) = near
            .map(|route| (route.clone(), strips_through(&route, &footprint)))
            .filter(|entry| !entry.1.is_empty())
            .unzip();
        let (spec, raised) = attributes::building(tags, footprint, templates);
        place.position.y += raised;
        // A raised building has no plinth, and ways lead under it.
        let (plinth, passages, strips) = if raised > 0.0 {
            (0.0, Vec::new(), Vec::new())
        } else {
            (plinth, passages, strips)
        };
        let spec = BuildingSpec {
            neighbours,
            passages: strips.concat(),
            ..spec
        };
        (
            place,
            spec.material,
            Design::Building {
                spec,
                plinth,
                passages,
            },
        )
    }
}

/// The strips that a route needs through a footprint. They extend beyond the line's ends, which may
/// lie on a wall that it meets at a slant.
fn strips_through(route: &Route, footprint: &Region) -> Vec<Ring> {
    let half = route.intact.width / 2.0;
    let segments = route.line.array_windows().map(|&ends| Edge::between(ends));
    let inside = segments.filter(|segment| {
        parts_inside(segment, footprint)
            .into_iter()
            .map(span::length)
            .sum::<f64>()
            > 0.3
    });
    inside
        .map(|segment| {
            segment.rectangle([-half, segment.length + half], [-half - 0.15, half + 0.15])
        })
        .collect()
}
