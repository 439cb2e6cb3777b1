//! Builds a model from a scene's data, in two stages.
//!
//! Reading resolves names, finds files, expands scatters and refuses keys that rule each other out.
//! This stage is quick, and gives a `Scene`. `Scene::build` then cuts the objects (`cut`), puts their
//! pieces into a model (`assemble`), and applies all other tables in the order of `direction`.

mod accelerogram;
mod animation;
mod assemble;
mod bars;
mod bonds;
mod building;
mod camera;
mod cut;
mod debris;
mod deforming;
mod dependencies;
mod direction;
mod files;
mod fissure;
mod forces;
mod fracture_settings;
mod fragments;
mod ground_cutouts;
mod instancing;
mod joints;
mod keyframes;
mod layers;
mod library;
mod materials;
mod members;
mod mesh_options;
mod motion;
mod object;
mod part_rules;
mod points;
mod polyline;
mod region;
mod rigging;
mod rigs;
mod scatter;
mod selection;
mod shape;
mod single_mesh;
mod spawns;
mod supports;
#[cfg(test)]
mod tests;
mod values;
mod zones;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use glam::DVec3;

use super::{data, deserialize, document, validate};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
    },
    fracture::MAX_PIECES,
    mesh::is_mesh_file,
    model::Anchor,
    sim::{Damping, SolverOptions, timeline::Timeline},
};
pub use assemble::BuiltScene;
use direction::Directing;
use document::{Node, Value};
use files::SceneFiles;
pub use fragments::CutLayer;
use library::ElementLibrary;
pub use library::ElementSource;
use materials::Materials;
pub use mesh_options::UNITS;
use object::Object;
pub use points::write_tables;
use rigging::Rigging;
use shape::SHAPE_KEYS;
pub use single_mesh::SingleMeshScene;

const MAX_STEPS_PER_FRAME: f64 = 1e4;
/// The most fragments that default budgets add up to, since each takes memory whether it is made or not.
const MAX_DEFAULT_FRAGMENTS: usize = 40_000;
/// The load that `strengthen = true` leaves on a bond, as a share of its strength. It leaves room
/// for the unevenness of resting contacts.
const STRENGTHENED_LOAD: f32 = 0.8;

/// A scene file, checked as far as it can be without building its objects.
#[derive(Debug)]
pub struct Scene {
    pub frames: u32,
    pub solver: SolverOptions,
    pub timeline: Timeline,
    /// The load to which bonds are strengthened where they would bear more.
    pub strengthen: Option<f32>,
    pub warnings: Vec<String>,
    pub library: ElementLibrary,
    pub path: PathBuf,
    /// The scene's values as text, by their dotted keys.
    pub settings: BTreeMap<String, String>,
    /// The files that the scene names, by their paths as written.
    pub files: BTreeMap<String, PathBuf>,
    /// Images are copied only from under these, and from under each model's own folder.
    texture_folders: Vec<PathBuf>,
    start_frame: i64,
    pub seed: u64,
    gravity: DVec3,
    /// The ground's index in `materials`.
    ground: Option<u32>,
    materials: Vec<(String, Material)>,
    /// The objects are sorted by name, so that their order in the file changes nothing.
    objects: Vec<Object>,
    rigging: Rigging,
    directing: Directing,
}

/// What the tables that refer to objects need to know.
struct Context<'a> {
    objects: &'a [Object],
    materials: &'a Materials,
    library: &'a ElementLibrary,
    seed: u64,
    files: &'a SceneFiles,
}

impl Scene {
    /// Each override is `KEY=VALUE`.
    pub fn read(path: &Path, overrides: &[String]) -> Result<Self> {
        if is_mesh_file(path) {
            let advice = "this is a mesh; bake a TOML scene that names it, as in [object.statue] mesh = \"FILE\"";
            return Err(Error::in_file(path, advice));
        }
        Self::parse(path, &document::read_text(path)?, overrides)
    }

    /// `path` is for messages, and for finding meshes.
    pub fn parse(path: &Path, text: &str, overrides: &[String]) -> Result<Self> {
        Self::from_document(path, &document::parse(path, text, overrides)?)
    }

    /// Takes a scene that was made in code, and checks it as it would a file at `path`.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "the library does not export it yet")
    )]
    pub fn from_data(path: &Path, scene: &data::Scene) -> Result<Self> {
        Self::from_document(path, &document::from_data(path, scene)?)
    }

    fn from_document(path: &Path, root: &Node) -> Result<Self> {
        // The version comes first, since a newer scene would otherwise be blamed for its new keys.
        root.get("version").map_or(Ok(()), check_version)?;
        let varied = || deserialize::read_scene(&scatter::with_varied_values(root)?);
        let keys = deserialize::read_scene(root).or_else(|fault| varied().map_err(|_| fault))?;
        let scene = Self::resolve(path, &keys, root)?;
        if scene.objects.is_empty() && scene.library.names.is_empty() {
            let advice =
                "the scene is empty; add a table such as [object.wall] with box = [4, 2, 0.2]";
            return Err(root.place.error(advice));
        }
        scene.check_names()?;
        scene.check_piece_count()?;
        scene.check_anchors_have_ground()?;
        scene
            .objects
            .iter()
            .try_for_each(|object| scene.host_of(object).map(drop))?;
        Ok(scene)
    }

    fn resolve(path: &Path, keys: &data::Scene, root: &Node) -> Result<Self> {
        let files = SceneFiles::beside(path);
        let materials = Materials::read(&keys.material, root.at("material"))?;
        let ground = match &keys.ground {
            data::Toggle::Flag(is_present) => is_present.then(|| materials.default_index()),
            data::Toggle::Value(name) => Some(materials.find(name, root.at("ground"))?),
        };
        let objects = read_objects(keys, root.at("object"), &files, &materials)?;
        let library = ElementLibrary::read(keys, root, &files)?;
        let context = Context {
            library: &library,
            objects: &objects,
            materials: &materials,
            seed: keys.seed,
            files: &files,
        };
        let rigging = Rigging::read(keys, root, &context)?;
        let direction = Directing::read(keys, root, &context)?;
        let used = objects.iter().flat_map(Object::materials);
        let used: Vec<u32> = used.chain(ground).chain(rigging.materials()).collect();
        let solver = solver_options(keys, root.at("solver"))?;
        let time_scale = keys
            .time_scale
            .as_ref()
            .map(|scale| keyframes::curve(scale, root.at("time_scale")));
        Ok(Self {
            frames: keys.frames,
            solver,
            timeline: Timeline::new(keys.frames, &solver, time_scale.transpose()?.as_ref()),
            directing: direction,
            warnings: materials.check_used(&keys.material, root.at("material"), &used)?,
            start_frame: keys.start_frame,
            seed: keys.seed,
            rigging,
            strengthen: match keys.strengthen {
                data::Toggle::Flag(is_on) => is_on.then_some(STRENGTHENED_LOAD),
                data::Toggle::Value(load) => Some(load as f32),
            },
            gravity: keys.gravity.into(),
            ground,
            materials: materials.into_list(),
            objects,
            library,
            path: path.to_owned(),
            texture_folders: files
                .texture_folders(&keys.texture_folders, root.at("texture_folders"))?,
            settings: root.settings(),
            files: files.into_named(),
        })
    }

    /// Makes every object refuse a mesh that needs repairs.
    pub fn forbid_repairs(&mut self) {
        for mesh_options in self
            .objects
            .iter_mut()
            .map(|object| &mut object.mesh_options)
        {
            mesh_options.repair.strict = true;
            mesh_options
                .rules
                .iter_mut()
                .for_each(|rule| rule.repair.strict = true);
        }
    }

    /// Whether one of the scene's objects or placed elements has this name.
    pub fn has_object(&self, name: &str) -> bool {
        let found = self
            .objects
            .binary_search_by(|object| object.name.as_str().cmp(name));
        found.is_ok()
            || self
                .library
                .names
                .iter()
                .any(|table| selection::is_copy_of(name, &table.0))
    }

    /// The first object whose mesh is a file.
    fn object_from(&self, path: &Path) -> Option<&Object> {
        self.objects.iter().find(|object| object.comes_from(path))
    }

    pub fn pieces_asked_for(&self) -> u64 {
        self.objects.iter().map(Object::pieces_asked_for).sum()
    }

    /// Refuses a name that two things would share. Copies and tiles are named `TABLE.INDEX`.
    fn check_names(&self) -> Result<()> {
        let advice =
            |name: &str| format!("two things would be named `{name}`; rename one of the tables");
        if let Some(pair) = self
            .objects
            .windows(2)
            .find(|pair| pair[0].name == pair[1].name)
        {
            return Err(pair[1].place("").error(advice(&pair[0].name)));
        }
        for (index, (name, place)) in self.library.names.iter().enumerate() {
            let others = self.library.names[..index]
                .iter()
                .map(|other| &other.0)
                .chain(self.objects.iter().map(|object| &object.name));
            if let Some(taken) = others
                .into_iter()
                .find(|other| selection::is_copy_of(other, name))
            {
                return Err(place.error(advice(taken)));
            }
        }
        Ok(())
    }

    fn check_piece_count(&self) -> Result<()> {
        let mut total = 0u64;
        for object in &self.objects {
            total = total.saturating_add(object.pieces_asked_for());
            if total > MAX_PIECES as u64 {
                return Err(object.place("fracture").error(format!(
                    "this brings the scene to {total} pieces; ask for at most {MAX_PIECES} in all"
                )));
            }
        }
        for object in self
            .objects
            .iter()
            .filter(|object| object.is_budget_given())
        {
            total += object.fragment_budget as u64;
            if total > MAX_PIECES as u64 {
                return Err(object.place("shatter").error(format!(
                    "this may bring the scene to {total} pieces; ask for at most {MAX_PIECES} in all"
                )));
            }
        }
        Ok(())
    }

    /// The most pieces that shattering may add to each object. Default budgets shrink so that the scene stays within
    /// its limit, and within `MAX_DEFAULT_FRAGMENTS`.
    fn fragment_budgets(&self) -> Vec<u32> {
        let sum = |is_given: bool| -> usize {
            let objects = self
                .objects
                .iter()
                .filter(|own| own.is_budget_given() == is_given);
            objects.map(|object| object.fragment_budget).sum()
        };
        let room =
            (MAX_PIECES - self.pieces_asked_for() as usize - sum(true)).min(MAX_DEFAULT_FRAGMENTS);
        let wanted = sum(false).max(room).max(1);
        let budget = |object: &Object| match object.is_budget_given() {
            true => object.fragment_budget,
            false => object.fragment_budget * room / wanted,
        };
        self.objects
            .iter()
            .map(|object| budget(object) as u32)
            .collect()
    }

    fn check_anchors_have_ground(&self) -> Result<()> {
        let on_ground = |object: &&Object| object.behaviour.anchor == Some(Anchor::Ground);
        match self.objects.iter().find(on_ground) {
            Some(object) if self.ground.is_none() => Err(object.place("anchor").error(
                "the scene has ground = false; give it a ground, or anchor this with a box",
            )),
            _ => Ok(()),
        }
    }
}

fn check_version(node: &Node) -> Result<()> {
    const VERSION: u32 = data::VERSION;
    let version = match node.value {
        Value::Integer(whole) => whole as f64,
        Value::Float(number) if number.fract() == 0.0 => number,
        _ => 0.0,
    };
    if version > f64::from(VERSION) {
        Err(node.place.error(format!(
            "this spalt reads scenes of version {VERSION}; update it to read version {version}"
        )))
    } else if version < f64::from(VERSION) {
        Err(node.expected(&VERSION.to_string()))
    } else {
        Ok(())
    }
}

fn read_objects(
    scene: &data::Scene,
    tables: &Node,
    files: &SceneFiles,
    materials: &Materials,
) -> Result<Vec<Object>> {
    let copies = values::read_each(&scene.object, tables, |name, keys, table| {
        if name.is_empty() || name.contains(char::is_control) {
            return Err(table.place.error("give the object a name on one line"));
        }
        // `--set` may add an object, but without a shape it has misspelt one.
        let has_shape = SHAPE_KEYS.iter().any(|key| table.has(key));
        if table.place.from_command_line && !has_shape && scene.object.len() > 1 {
            let others = scene
                .object
                .keys()
                .map(String::as_str)
                .filter(|&other| other != name);
            return Err(table.place.unknown("object", name, others));
        }
        let original = scatter::Instance::original(name, keys, table);
        original.scattered(&keys.scatter, scene.seed, files, |copy| {
            Object::read(copy, None, files, materials)
        })
    })?;
    let mut objects = Vec::from_iter(copies.into_iter().flatten());
    objects.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(objects)
}

fn solver_options(scene: &data::Scene, table: &Node) -> Result<SolverOptions> {
    let data::Solver {
        step_rate,
        substeps,
        sleep,
        linear_damping,
        angular_damping,
    } = scene.solver;
    if let Some(rate) = step_rate {
        table
            .at("step_rate")
            .check_range(rate, &(1.0..=scene.fps * MAX_STEPS_PER_FRAME))?;
    }
    Ok(SolverOptions {
        fps: scene.fps,
        step_rate,
        substeps,
        sleep,
        damping: Damping {
            linear: linear_damping,
            angular: angular_damping,
        },
    })
}
