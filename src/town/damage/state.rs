//! One state of a structure, in the structure's own coordinates.

use glam::DVec2;
use serde_json::{Value, json};

use super::{appearance::Appearance, block::Block, model::StateModel};
use crate::{
    mesh::Surface,
    procedural::structure::plan::{Region, Ring, union},
};

#[derive(Default)]
pub struct State {
    pub standing: Vec<Block>,
    pub rubble: Vec<Block>,
    /// The blocks of the low-detail mesh.
    pub low_detail: Vec<Block>,
    pub features: Vec<MapFeature>,
}

/// A GeoJSON feature of a state's map.
pub struct MapFeature {
    pub geometry: Geometry,
    pub properties: Value,
}

pub enum Geometry {
    Point(DVec2),
    Line(Vec<DVec2>),
    Area(Region),
}

/// A structure whose damage is planned, and can be shown at any stage.
pub trait Damageable {
    /// `damage` is from 0 to 1, and rises from call to call.
    fn state(&mut self, damage: f64) -> State;

    /// The ground that the structure covers when intact.
    fn footprint(&self) -> Vec<Region>;
}

impl MapFeature {
    pub fn new(kind: &str, geometry: Geometry, more: Value) -> Self {
        let mut properties = json!({ "kind": kind });
        if let (Value::Object(own), Value::Object(more)) = (&mut properties, more) {
            own.extend(more);
        }
        Self {
            geometry,
            properties,
        }
    }

    /// One feature for each polygon in the union of these convex rings.
    pub fn areas(kind: &str, rings: &[Ring], properties: &Value) -> Vec<Self> {
        let feature = |region| Self::new(kind, Geometry::Area(region), properties.clone());
        union(rings, &[]).into_iter().map(feature).collect()
    }
}

/// The properties of an obstacle between two heights.
pub fn obstacle_between(bottom: f64, top: f64) -> Value {
    json!({ "obstacle": true, "bottom": rounded(bottom), "top": rounded(top) })
}

/// Rounds to three decimals, which is millimetres for a length.
pub fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3 + 0.0
}

/// A damage fraction, with its values in OGC CDB and in DIS (IEEE 1278.1).
pub fn damage_values(damage: f64) -> Value {
    let cdb = (100.0 * damage).round() as usize;
    let dis = (cdb / 25).min(3);
    let name = ["none", "slight", "moderate", "destroyed"][dis];
    json!({ "damage": damage, "cdb": cdb, "dis": name, "dis_code": dis })
}

impl State {
    /// Adds rubble that belongs to no wall. `level` is the ground's.
    pub fn add_heap(&mut self, blocks: Vec<Block>, level: f64) {
        let top = blocks.iter().map(Block::top).fold(level, f64::max);
        let rings = Vec::from_iter(blocks.iter().map(Block::footprint));
        self.features.extend(MapFeature::areas(
            "heap",
            &rings,
            &obstacle_between(level, top),
        ));
        self.rubble.extend(blocks);
    }

    pub fn standing_volume(&self) -> f64 {
        self.standing.iter().map(Block::volume).sum()
    }

    pub fn model(&self, appearance: &Appearance, damage: f64) -> StateModel {
        let all = || self.standing.iter().chain(&self.rubble);
        let [mut visible, mut low] = <[Surface; 2]>::default();
        all().for_each(|block| block.append_to(&mut visible));
        self.low_detail
            .iter()
            .for_each(|block| block.append_to(&mut low));
        StateModel {
            materials: appearance.materials(damage),
            visible,
            low_detail: low,
            colliders: all().map(Block::collider).collect(),
            standing: self.standing.len(),
        }
    }
}
