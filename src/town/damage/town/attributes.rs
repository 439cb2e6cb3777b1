//! Derives a structure's attributes from its tags, with defaults where they are missing.

use crate::{
    procedural::structure::{
        BuildingSpec, Roof, Templates, Usage,
        plan::{Region, inside_distance, region_area, region_edges},
        span::interior_point,
    },
    town::{
        damage::{
            route::{Clearance, OPEN_SKY},
            site::Kind,
            way::WayClass,
        },
        map::Tags,
    },
};

const LANE_WIDTH: f64 = 3.25;
const MIN_STOREY_HEIGHT: f64 = 2.3;
const MAX_FLOORS: f64 = 200.0;
const HOMES: [&str; 9] = [
    "house",
    "detached",
    "semidetached_house",
    "terrace",
    "bungalow",
    "farm",
    "cabin",
    "chalet",
    "villa",
];
const SHEDS: [&str; 11] = [
    "shed", "hut", "garage", "garages", "kiosk", "carport", "roof", "service", "utility",
    "toilets", "pavilion",
];
const INDUSTRIAL: [&str; 11] = [
    "industrial",
    "warehouse",
    "factory",
    "hangar",
    "manufacture",
    "barn",
    "storage",
    "depot",
    "greenhouse",
    "glasshouse",
    "farm_auxiliary",
];
const BUSINESSES: [&str; 19] = [
    "commercial",
    "office",
    "retail",
    "shop",
    "supermarket",
    "public",
    "civic",
    "government",
    "school",
    "university",
    "college",
    "hospital",
    "museum",
    "church",
    "cathedral",
    "train_station",
    "transportation",
    "parking",
    "atrium",
];
const FOOTWAYS: [&str; 8] = [
    "footway",
    "path",
    "steps",
    "cycleway",
    "corridor",
    "bridleway",
    "platform",
    "elevator",
];

pub fn material(tags: &Tags) -> Option<&'static str> {
    let word = tags.word(&[
        "building:material",
        "material",
        "bridge:material",
        "building:structure",
    ])?;
    let kinds: [(&str, &[&str]); 7] = [
        ("reinforced_concrete", &["reinforced", "prestressed"]),
        ("concrete", &["concrete", "cement", "panel"]),
        (
            "brick",
            &["brick", "plaster", "masonry", "clay", "adobe", "mud"],
        ),
        ("stone", &["stone", "granite", "marble", "rock"]),
        ("wood", &["wood", "timber", "log", "bamboo"]),
        ("steel", &["steel", "metal", "iron", "alumin", "tin"]),
        ("glass", &["glass", "mirror"]),
    ];
    kinds
        .into_iter()
        .find(|(_, parts)| parts.iter().any(|part| word.contains(part)))
        .map(|kind| kind.0)
}

/// A building's spec, with no neighbours or passages yet, and how far it is raised off the ground.
pub fn building(tags: &Tags, footprint: Region, templates: &Templates) -> (BuildingSpec, f64) {
    let words = ["building", "building:use", "type", "use"]
        .map(|key| tags.word(&[key]).unwrap_or_default());
    let is = |kinds: &[&str]| words.iter().any(|word| kinds.contains(&word.as_str()));
    let area = region_area(&footprint);
    let usage = match () {
        () if is(&INDUSTRIAL) => Usage::Industrial,
        () if is(&BUSINESSES)
            || (tags.is_set("shop") || tags.is_set("office"))
                && !is(&["apartments", "residential"]) =>
        {
            Usage::Commercial
        }
        () => Usage::Residential,
    };
    let (is_shed, storey) = (is(&SHEDS) || area < 25.0, templates.of(usage).storey_height);
    let is_home = usage == Usage::Residential && (is(&HOMES) || area < 160.0);
    let lowest_level = tags
        .number(&["building:min_level", "min_level"], [0.0, MAX_FLOORS])
        .unwrap_or(0.0);
    let is_canopy = is(&["roof", "carport", "canopy"]);
    let raised = tags
        .number(&["min_height"], [0.0, 900.0])
        .unwrap_or(lowest_level * storey)
        * f64::from(!is_canopy);
    let levels = tags
        .number(
            &["building:levels", "levels", "floors", "storeys"],
            [0.5, MAX_FLOORS],
        )
        .map(|levels| (levels - lowest_level).ceil().max(1.0));
    let roof = roof(tags).unwrap_or(
        if is_home && !is_canopy && levels.is_none_or(|levels| levels <= 3.0) {
            Roof::Gabled
        } else {
            Roof::Flat
        },
    );
    let rise = if roof == Roof::Flat {
        0.7
    } else {
        0.18 + 0.6 * inside_distance(&region_edges(&footprint), interior_point(&footprint))
    };
    let walls = tags
        .number(&["height", "building:height"], [raised + 1.5, 1000.0])
        .map(|top| (top - raised - rise).max(0.6 * (top - raised)));
    let usual = if is_shed || usage == Usage::Industrial {
        1.0
    } else if is_home {
        2.0
    } else {
        4.0
    };
    let floors = levels
        .or(walls.map(|walls| (walls / storey).round()))
        .unwrap_or(usual)
        .clamp(1.0, if is_canopy { 1.0 } else { MAX_FLOORS });
    let height = walls
        .map_or(if is_canopy { 4.5 } else { storey }, |walls| {
            (walls / floors * 1e3).round() / 1e3
        })
        .clamp(MIN_STOREY_HEIGHT, 100.0);
    let material = material(tags).unwrap_or(match usage {
        _ if floors >= 7.0 => "reinforced_concrete",
        _ if is_canopy => "steel",
        _ if is_shed || is(&["cabin", "chalet", "barn"]) => "wood",
        Usage::Industrial => "steel",
        Usage::Commercial => "concrete",
        Usage::Residential => "brick",
    });
    (
        BuildingSpec {
            footprint,
            neighbours: Vec::new(),
            passages: Vec::new(),
            floors: floors as u32,
            heights: [height; 2],
            usage,
            material,
            roof,
            is_canopy,
        },
        raised,
    )
}

/// The supported roof type that is nearest to the tagged shape.
fn roof(tags: &Tags) -> Option<Roof> {
    match tags.word(&["roof:shape", "roof"])?.as_str() {
        "flat" | "skillion" => Some(Roof::Flat),
        "gabled" | "gable" | "pitched" | "gambrel" | "saltbox" | "round" => Some(Roof::Gabled),
        "hipped" | "hip" | "half_hipped" | "pyramidal" | "mansard" | "dome" | "onion" | "cone" => {
            Some(Roof::Hipped)
        }
        _ => None,
    }
}

pub fn way_class(tags: &Tags) -> WayClass {
    let (highway, typed) = (
        tags.word(&["highway"]).unwrap_or_default(),
        tags.word(&["type", "kind"]).unwrap_or_default(),
    );
    let is_passage = tags.word(&["tunnel"]).as_deref() == Some("building_passage");
    let kind = [Kind::Bridge, Kind::Tunnel]
        .into_iter()
        .find(|kind| !is_passage && (tags.is_set(kind.name()) || typed == kind.name()))
        .unwrap_or(Kind::Road);
    let (is_footway, is_oneway) = (FOOTWAYS.contains(&highway.as_str()), tags.is_set("oneway"));
    let usual = match highway.as_str() {
        _ if is_footway => 2.0,
        "service" | "track" | "living_street" => 3.5,
        _ if is_oneway => 4.0,
        "motorway" | "trunk" | "primary" => 8.0,
        _ => 6.0,
    };
    let width = tags
        .number(&["width", "est_width"], [0.7, 80.0])
        .or(tags
            .number(&["lanes"], [1.0, 20.0])
            .map(|lanes| lanes * LANE_WIDTH))
        .unwrap_or(usual);
    let height = tags
        .number(&["maxheight:physical", "maxheight"], [1.0, 30.0])
        .unwrap_or(match kind {
            Kind::Tunnel if is_footway => 2.8,
            Kind::Tunnel => 4.5,
            _ => OPEN_SKY,
        });
    let usual_layer = f64::from(i8::from(kind == Kind::Bridge) - i8::from(kind == Kind::Tunnel));
    let layer = tags.number(&["layer"], [-5.0, 5.0]).unwrap_or(usual_layer) as i32;
    WayClass {
        kind,
        layer,
        clearance: Clearance {
            width,
            height,
            is_drivable: !is_footway,
        },
        is_oneway,
        is_passage,
    }
}

/// A barrier's material, and then its thickness and height.
pub fn barrier(tags: &Tags) -> (&'static str, [f64; 2]) {
    let (usual, thickness, height) =
        match tags.word(&["barrier", "type"]).unwrap_or_default().as_str() {
            "fence" | "hedge" => ("wood", 0.08, 1.5),
            "city_wall" => ("stone", 1.5, 6.0),
            "guard_rail" | "jersey_barrier" | "kerb" | "handrail" => ("concrete", 0.3, 0.8),
            _ => ("brick", 0.3, 2.0),
        };
    (
        material(tags).unwrap_or(usual),
        [
            tags.number(&["width", "thickness"], [0.05, 10.0])
                .unwrap_or(thickness),
            tags.number(&["height"], [0.3, 50.0]).unwrap_or(height),
        ],
    )
}

pub fn pole_height(tags: &Tags) -> f64 {
    tags.number(&["height"], [1.0, 400.0]).unwrap_or(
        if tags.word(&["power"]).as_deref() == Some("tower") {
            25.0
        } else {
            8.0
        },
    )
}
