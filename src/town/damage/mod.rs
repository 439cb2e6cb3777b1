//! Chains of damage states, each as a 3D model and as a map.
//!
//! A structure is a set of convex blocks. The model draws them and collides with them, and the
//! map's features are measured on them, so the two agree.

mod appearance;
mod baked;
mod barrier;
mod block;
mod building;
mod chain;
mod damaged_wall;
mod floor_features;
mod folder;
mod geojson;
mod manifest;
mod model;
mod noise;
mod overview;
mod parts;
mod pole;
mod ray_caster;
mod recipe;
mod route;
mod site;
mod state;
#[cfg(test)]
mod tests;
mod texture;
mod town;
mod way;

use std::{
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use glam::DVec2;

use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
        output::remove_output,
        text::quoted,
    },
    cache::Cache,
    playback::export::UniqueNames,
    procedural::structure::Drawing,
    town::map::{Elevation, Map, Projection, Skipped},
};
use chain::Entry;
pub use folder::MANIFEST;
use folder::{Folder, ROADS};
use geojson::GeoJsonWriter;
pub use manifest::Summary;
pub use model::Engine;
pub use parts::Sharding;
pub use recipe::DamageOptions;
pub use site::Kind;
use site::{Design, Ground, Identity, Placement, Site};
use town::Town;

pub struct Job<'a> {
    pub input: &'a Path,
    pub folder: &'a Path,
    /// The ids of the structures to make, or of their source features. An empty list means all.
    pub only: &'a [String],
    pub engine: Option<Engine>,
    pub has_sheets: bool,
    pub sharding: Sharding,
    pub monitor: &'a dyn Monitor,
}

/// The folder and the settings with which chains are written.
struct Output<'a> {
    folder: Folder,
    projection: &'a Projection,
    credit: Option<&'a str>,
    engine: Option<Engine>,
    has_sheets: bool,
}

impl Output<'_> {
    fn geojson(&self, place: Placement) -> GeoJsonWriter<'_> {
        GeoJsonWriter {
            projection: self.projection,
            credit: self.credit,
            place,
        }
    }
}

impl Job<'_> {
    pub fn run_map(
        &self,
        map: Map,
        elevation: Option<&Elevation>,
        recipe: &DamageOptions,
    ) -> Result<Summary> {
        let Map {
            projection,
            features,
            mut skipped,
            credit,
        } = map;
        let mut points = features
            .iter()
            .flat_map(|feature| &feature.shapes)
            .flat_map(|shape| shape.lines())
            .flatten();
        if elevation.is_some_and(|grid| !points.any(|&at| grid.covers(projection.on_map(at)))) {
            return Err(Error::in_file(
                self.input,
                format!(
                    "the elevation grid covers none of this map; give it the map's coordinates, {}",
                    projection.name()
                ),
            ));
        }
        let ground = Ground {
            projection: &projection,
            elevation,
        };
        let town = Town::new(&features, &ground, &recipe.templates);
        drop(features);
        skipped.extend(town.skipped);
        if town.sites.is_empty() {
            let reasons = String::from_iter(
                skipped
                    .iter()
                    .take(5)
                    .map(|skipped| format!("\n  {}: {}", quoted(&skipped.id), skipped.reason)),
            );
            return Err(Error::in_file(
                self.input,
                format!("it has no building, road, barrier or pole that can be used{reasons}"),
            ));
        }
        let centre = recipe
            .centre
            .map(|centre| {
                projection
                    .checked_local(centre)
                    .map_err(|fault| Error::input(format!("--centre: {fault}")))
            })
            .transpose()?;
        self.run_sites(
            &town.sites,
            skipped,
            (&projection, credit.as_deref()),
            recipe,
            centre,
        )
    }

    pub fn run_blueprint(&self, recipe: &DamageOptions) -> Result<Summary> {
        let (drawing, _) = Drawing::read_built(self.input)?;
        let source_id = self
            .input
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let id = Kind::Building.id(&source_id, None, &mut UniqueNames::default());
        let identity = Identity {
            id,
            source_id,
            section: 0,
            kind: Kind::Building,
            name: None,
            place: Placement::default(),
        };
        let site = Site {
            identity,
            material: "brick",
            design: Design::Drawn(drawing),
        };
        self.run_sites(
            &[site],
            Vec::new(),
            (&Projection::default(), None),
            recipe,
            recipe.centre,
        )
    }

    /// Makes a chain for each object of a bake. `frames` must ascend from 0.
    pub fn run_bake(&self, cache: &Cache, frames: &[u32], kind: Kind) -> Result<Summary> {
        let bake = baked::Bake::new(cache, frames, kind, self.monitor)?;
        let mut objects = bake.objects();
        self.choose(&mut objects, |object| &object.identity)?;
        if self.only.is_empty() && objects.iter().any(|object| object.breaks) {
            objects.retain(|object| object.breaks);
        }
        let (identities, projection) = (
            Vec::from_iter(objects.iter().map(|object| &object.identity)),
            Projection::default(),
        );
        let output = self.open(&identities, &projection, None)?;
        self.make(&output, &identities, Vec::new(), |index| {
            bake.chain(&objects[index], &output)
        })
    }

    fn run_sites(
        &self,
        all: &[Site],
        skipped: Vec<Skipped>,
        (projection, credit): (&Projection, Option<&str>),
        recipe: &DamageOptions,
        centre: Option<DVec2>,
    ) -> Result<Summary> {
        let mut sites = Vec::from_iter(all);
        self.choose(&mut sites, |site| &site.identity)?;
        let identities = Vec::from_iter(sites.iter().map(|site| &site.identity));
        let output = self.open(&identities, projection, credit)?;
        if !self.is_part() {
            write_roads(all, &output)?;
        }
        self.make(&output, &identities, skipped, |index| {
            recipe.chain(sites[index], centre, &output)
        })
    }

    fn is_part(&self) -> bool {
        matches!(self.sharding, Sharding::Part(..))
    }

    fn make(
        &self,
        output: &Output,
        identities: &[&Identity],
        skipped: Vec<Skipped>,
        chain: impl Fn(usize) -> Result<Entry> + Sync,
    ) -> Result<Summary> {
        let (done, parts) = (
            AtomicU64::new(0),
            if let Sharding::Part(_, count) = self.sharding {
                count
            } else {
                1
            },
        );
        self.monitor
            .begin("damaging", Some(identities.len().div_ceil(parts) as u64));
        self.sharding.run(output, identities, skipped, |index| {
            let outcome = manifest::attempt(output, identities[index], || chain(index));
            self.monitor.reach(done.fetch_add(1, Ordering::Relaxed) + 1);
            outcome
        })
    }

    fn choose<T>(&self, all: &mut Vec<T>, identity: impl Fn(&T) -> &Identity) -> Result<()> {
        let is_named = |item: &T, name: &String| {
            [&identity(item).id, &identity(item).source_id].contains(&name)
        };
        if let Some(unknown) = self
            .only
            .iter()
            .find(|name| !all.iter().any(|item| is_named(item, name)))
        {
            let example = all.first().map_or(String::new(), |item| {
                format!(", such as {}", quoted(&identity(item).source_id))
            });
            return Err(Error::in_file(
                self.input,
                format!(
                    "it has no structure {}; --only takes an id{example}",
                    quoted(unknown)
                ),
            ));
        }
        all.retain(|item| {
            self.only.is_empty() || self.only.iter().any(|name| is_named(item, name))
        });
        Ok(())
    }

    fn open<'a>(
        &self,
        identities: &[&Identity],
        projection: &'a Projection,
        credit: Option<&'a str>,
    ) -> Result<Output<'a>> {
        self.sharding.check(self.folder)?;
        let folder = Folder::claim(self.folder, self.is_part())?;
        let ids = identities
            .iter()
            .map(|identity| identity.id.as_str())
            .collect();
        folder.begin(&ids, self.only.is_empty() && !self.is_part())?;
        remove_output(&folder.path.join(ROADS));
        Ok(Output {
            folder,
            projection,
            credit,
            engine: self.engine,
            has_sheets: self.has_sheets,
        })
    }
}

/// Writes the whole road graph in its intact state.
fn write_roads(sites: &[Site], output: &Output) -> Result<()> {
    let edge = |site: &Site| match &site.design {
        Design::Way(section) => Some(
            section
                .route
                .transformed(|at| site.identity.place.to_town(at))
                .feature(section.route.intact),
        ),
        _ => None,
    };
    if !sites.iter().any(|site| edge(site).is_some()) {
        return Ok(());
    }
    output.geojson(Placement::default()).write(
        &serde_json::Value::Null,
        sites.iter().filter_map(edge),
        &output.folder.path.join(ROADS),
    )
}
