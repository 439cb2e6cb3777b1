//! Writes one structure's chain of states, and makes its entry in the manifest.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Output,
    folder::{SHEET, STRUCTURES},
    model::StateModel,
    site::{Identity, Kind},
    state::{Geometry, MapFeature, damage_values, rounded},
};
use crate::{
    base::error::Result, playback::render::ModelSheet, procedural::structure::plan::Region,
};

/// A contact sheet raises a road by this many metres, so that its craters show.
const DEEPEST_CRATER: f64 = 1.5;

pub struct Chain<'a> {
    output: &'a Output<'a>,
    identity: &'a Identity,
    footprint: Vec<Region>,
    sheet: Option<ModelSheet>,
    states: Vec<Value>,
    damage: f64,
}

/// A structure that has been written.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub listing: Value,
    pub states: usize,
    /// The footprint is in town coordinates.
    pub footprint: Vec<Region>,
}

impl<'a> Chain<'a> {
    pub fn new(
        output: &'a Output,
        identity: &'a Identity,
        footprint: Vec<Region>,
        states: usize,
    ) -> Self {
        Self {
            output,
            identity,
            footprint,
            sheet: output.has_sheets.then(|| {
                ModelSheet::new(
                    states,
                    if identity.kind == Kind::Road {
                        DEEPEST_CRATER
                    } else {
                        0.0
                    },
                )
            }),
            states: Vec::new(),
            damage: 0.0,
        }
    }

    fn path(&self, file: &str) -> String {
        format!("{STRUCTURES}/{}/{file}", self.identity.id)
    }

    /// Writes one state. A runtime shows it from halfway between the previous damage and its own.
    pub fn add(
        &mut self,
        damage: f64,
        standing_volume: f64,
        model: &StateModel,
        features: &[MapFeature],
    ) -> Result<()> {
        let Identity {
            id,
            source_id,
            kind,
            name,
            place,
            ..
        } = self.identity;
        let (output, number) = (self.output, self.states.len());
        let [model_path, map_path] =
            ["glb", "geojson"].map(|extension| self.path(&format!("state_{number}.{extension}")));
        model.write(id, output.engine, &output.folder.path.join(&model_path))?;
        let mut values = damage_values(damage);
        (values["structure"], values["state"]) = (id.as_str().into(), number.into());
        let mut properties = values.clone();
        (
            properties["source_id"],
            properties["type"],
            properties["name"],
        ) = (source_id.as_str().into(), json!(kind), json!(name));
        let outlines = Vec::from_iter(self.footprint.iter().map(|region| {
            MapFeature::new(
                "structure",
                Geometry::Area(region.clone()),
                properties.clone(),
            )
        }));
        output.geojson(*place).write(
            &values,
            outlines.iter().chain(features),
            &output.folder.path.join(&map_path),
        )?;
        if let Some(sheet) = &mut self.sheet {
            sheet.add(
                &model.visible,
                &model.materials,
                &format!("{number}   {damage:.2}"),
            );
        }
        let threshold =
            (damage.midpoint(std::mem::replace(&mut self.damage, damage)) * 1e4).round() / 1e4;
        self.states.push(json!({
            "damage": damage, "threshold": threshold, "cdb": values["cdb"], "dis": values["dis"],
            "standing_volume": rounded(standing_volume), "model": model_path, "map": map_path,
        }));
        Ok(())
    }

    /// `files` lists other files in the structure's folder, each with its key in the manifest.
    pub fn finish(self, files: &[(&str, &str)]) -> Result<Entry> {
        let Identity {
            id,
            source_id,
            section,
            kind,
            name,
            place,
        } = self.identity;
        let mut listing = json!({ "id": id, "source_id": source_id, "section": section, "kind": kind, "position": place.position, "heading": place.heading });
        name.iter()
            .for_each(|name| listing["name"] = name.as_str().into());
        files
            .iter()
            .for_each(|(key, file)| listing[key] = self.path(file).into());
        if let Some(sheet) = &self.sheet {
            sheet.write(&self.output.folder.of(id).join(SHEET))?;
            listing["sheet"] = self.path(SHEET).into();
        }
        let states = self.states.len();
        listing["states"] = self.states.into();
        let mut footprint = self.footprint;
        footprint
            .iter_mut()
            .flatten()
            .flatten()
            .for_each(|at| *at = place.to_town(*at));
        Ok(Entry {
            listing,
            states,
            footprint,
        })
    }
}
