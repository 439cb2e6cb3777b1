//! Scene files to models. `docs/scene.md` is the reference.

mod animation;
mod bonds;
mod build;
mod building;
mod camera;
mod cut;
mod debris;
mod dependencies;
mod direction;
mod document;
mod files;
mod fissure;
mod forces;
mod form;
mod holding;
mod intake;
mod joints;
mod layers;
mod library;
mod line;
mod lone;
mod materials;
mod members;
mod motion;
mod object;
mod pits;
mod placing;
mod points;
mod recipe;
mod record;
mod region;
mod rigging;
mod rigs;
mod rules;
mod scatter;
mod schema;
mod selection;
mod spawns;
#[cfg(test)]
mod tests;
mod values;
mod varying;
mod zones;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use glam::DVec3;

use crate::{
    base::{
        error::{Error, Result},
        input::read_input_within,
        material::Material,
        math::EARTH_GRAVITY,
        text,
    },
    fracture::MAX_PIECES,
    mesh::is_mesh_file,
    model::Anchor,
    sim::{SolverOptions, timeline::Timeline},
};
pub use build::Built;
use direction::Direction;
use document::{Node, Table, Value};
use files::SceneFiles;
use form::SHAPE_KEYS;
pub use intake::UNITS;
pub use library::{Library, Source};
pub use lone::LoneMesh;
use materials::Materials;
use object::Object;
pub use points::write_tables;
use rigging::Rigging;
pub use schema::schema;
use values::{Keys, Range};

const VERSION: u32 = 1;
const MAX_SCENE_BYTES: u64 = 256 << 20;
const MAX_STEPS_A_FRAME: f64 = 1e4;
/// It leaves room for the unevenness of resting contacts.
const STRENGTHENED_LOAD: f32 = 0.8;
const POSITION: Range = -1e7..=1e7;
const ANGLE: Range = -1e6..=1e6;
/// A length in metres.
const SIZE: Range = 1e-5..=1e5;

/// A scene file, checked as far as it can be without building its objects.
#[derive(Debug)]
pub struct Scene {
    pub frames: u32,
    pub solver: SolverOptions,
    pub timeline: Timeline,
    /// The load to which bonds are strengthened where they would bear more.
    pub strengthen: Option<f32>,
    pub warnings: Vec<String>,
    pub library: Library,
    pub path: PathBuf,
    /// As written, by their dotted keys.
    pub settings: BTreeMap<String, String>,
    /// The files that it names, by their paths as written.
    pub files: BTreeMap<String, PathBuf>,
    /// Images are copied only from under these, and from under each model's own folder.
    texture_folders: Vec<PathBuf>,
    start_frame: i64,
    seed: u64,
    gravity: DVec3,
    /// In `materials`.
    ground: Option<u32>,
    materials: Vec<(String, Material)>,
    /// By name, so that their order in the file changes nothing.
    objects: Vec<Object>,
    rigging: Rigging,
    direction: Direction,
}

/// What the tables that refer to objects need to know.
struct Context<'a> {
    objects: &'a [Object],
    materials: &'a Materials,
    library: &'a Library,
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
        Self::parse(path, &read_text(path)?, overrides)
    }

    /// `path` is for messages, and for finding meshes.
    pub fn parse(path: &Path, text: &str, overrides: &[String]) -> Result<Self> {
        let root = document::parse(path, text, overrides)?;
        let files = SceneFiles::beside(path);
        let scene = Self {
            path: path.to_owned(),
            settings: root.settings(),
            ..root.table(|keys| Self::from_keys(keys, &files))?
        };
        let scene = Self {
            files: files.into_named(),
            ..scene
        };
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

    fn from_keys(keys: &mut Keys, files: &SceneFiles) -> Result<Self> {
        // First, since a newer scene would otherwise be blamed for its new keys.
        keys.read("version", check_version)?;
        let none = Table::new();
        let material_tables =
            keys.read("material", |node| node.named_tables("[material.plaster]"))?;
        let material_tables = material_tables.unwrap_or(&none);
        let object_tables = keys.read("object", |node| node.named_tables("[object.wall]"))?;
        let materials = Materials::read(material_tables)?;
        let ground = ground(keys.node("ground"), &materials)?;
        let seed = keys
            .read("seed", |node| node.whole(0..=u64::MAX))?
            .unwrap_or(1);
        let objects = read_objects(object_tables.unwrap_or(&none), files, &materials, seed)?;
        let library = Library::read(keys, files, seed)?;
        let context = Context {
            library: &library,
            objects: &objects,
            materials: &materials,
            seed,
            files,
        };
        let (rigging, direction) = (
            Rigging::read(keys, &context)?,
            Direction::read(keys, &context)?,
        );
        let used = objects.iter().flat_map(Object::materials);
        let used: Vec<u32> = used.chain(ground).chain(rigging.materials()).collect();
        let start_frame = keys.read("start_frame", |node| node.whole(-1_000_000..=10_000_000))?;
        let frames = keys
            .read("frames", |node| node.whole(0..=1_000_000))?
            .unwrap_or(96);
        let (solver, scale) = (
            solver(keys)?,
            keys.read("time_scale", |node| node.keyed(0.0..=100.0))?,
        );
        Ok(Self {
            frames,
            solver,
            timeline: Timeline::new(frames, &solver, scale.as_ref()),
            direction,
            warnings: materials.check_used(material_tables, &used)?,
            start_frame: start_frame.unwrap_or(0),
            seed,
            rigging,
            strengthen: keys.read("strengthen", strengthen)?.flatten(),
            gravity: keys.vector("gravity", -1e4..=1e4)?.unwrap_or(DVec3::new(
                0.0,
                -EARTH_GRAVITY,
                0.0,
            )),
            ground,
            materials: materials.into_list(),
            objects,
            library,
            path: PathBuf::new(),
            texture_folders: files.texture_folders(keys.node("texture_folders"))?,
            settings: BTreeMap::new(),
            files: BTreeMap::new(),
        })
    }

    /// Makes every object refuse a mesh that needs repairs.
    pub fn forbid_repairs(&mut self) {
        for intake in self.objects.iter_mut().map(|object| &mut object.intake) {
            intake.mending.strict = true;
            intake
                .rules
                .iter_mut()
                .for_each(|rule| rule.mending.strict = true);
        }
    }

    /// Whether one of its objects or placed elements has this name.
    pub fn has_object(&self, name: &str) -> bool {
        let found = self
            .objects
            .binary_search_by(|object| object.name.as_str().cmp(name));
        found.is_ok()
            || self
                .library
                .names
                .iter()
                .any(|table| selection::is_of(name, &table.0))
    }

    pub fn pieces_asked_for(&self) -> u64 {
        self.objects.iter().map(Object::pieces_asked_for).sum()
    }

    /// Copies and tiles are named `TABLE.INDEX`.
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
                .find(|other| selection::is_of(other, name))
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
        Ok(())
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

/// UTF-8, or the UTF-16 that Windows PowerShell and Notepad write.
fn read_text(path: &Path) -> Result<String> {
    let bytes = read_input_within(path, MAX_SCENE_BYTES)?;
    match bytes[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Ok(text::decode(&bytes).into_owned()),
        _ => String::from_utf8(bytes).map_err(|cause| {
            let valid = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            let path = path.display();
            Error::input(format!(
                "{path}:{line}: this is not UTF-8 text; save the scene as UTF-8"
            ))
        }),
    }
}

fn check_version(node: &Node) -> Result<()> {
    match node.whole(1..=u32::MAX) {
        Ok(VERSION) => Ok(()),
        Ok(newer) => Err(node.place.error(format!(
            "this spalt reads scenes of version {VERSION}; update it to read version {newer}"
        ))),
        Err(_) => Err(node.expected(&VERSION.to_string())),
    }
}

fn read_objects(
    tables: &Table,
    files: &SceneFiles,
    materials: &Materials,
    seed: u64,
) -> Result<Vec<Object>> {
    let read = |(name, table): (&String, &Node)| {
        if name.is_empty() || name.contains(char::is_control) {
            return Err(table.place.error("give the object a name on one line"));
        }
        // `--set` may add an object, but without a shape it has misspelt one.
        let has_shape = SHAPE_KEYS.iter().any(|key| table.get(key).is_some());
        if table.place.from_command_line && !has_shape && tables.len() > 1 {
            let others = tables
                .keys()
                .map(String::as_str)
                .filter(|other| other != name);
            return Err(table.unknown("object", name, others));
        }
        let copies = scatter::copies(name, table, seed, files)?.into_iter();
        copies
            .map(|copy| Object::read(&copy.name, &copy.table, None, copy.spot, files, materials))
            .collect()
    };
    let families: Vec<Vec<Object>> = tables.iter().map(read).collect::<Result<_>>()?;
    let mut objects = Vec::from_iter(families.into_iter().flatten());
    objects.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(objects)
}

fn ground(node: Option<&Node>, materials: &Materials) -> Result<Option<u32>> {
    let Some(node) = node else {
        return Ok(Some(materials.default_index()));
    };
    match node.value {
        Value::Boolean(present) => Ok(present.then(|| materials.default_index())),
        Value::Text(_) => materials.named_by(node).map(Some),
        _ => Err(node.expected("a material's name in quotes, or false")),
    }
}

fn strengthen(node: &Node) -> Result<Option<f32>> {
    match node.value {
        Value::Boolean(wanted) => Ok(wanted.then_some(STRENGTHENED_LOAD)),
        _ => Ok(Some(node.number(0.01..=0.99)? as f32)),
    }
}

fn solver(top: &mut Keys) -> Result<SolverOptions> {
    let defaults = SolverOptions {
        fps: top.number("fps", 0.01..=1e6)?.unwrap_or(24.0),
        step_rate: None,
        substeps: None,
        sleep: true,
    };
    let read = |keys: &mut Keys| {
        Ok(SolverOptions {
            step_rate: keys.number("step_rate", 1.0..=defaults.fps * MAX_STEPS_A_FRAME)?,
            substeps: keys.read("substeps", |node| node.whole(1..=1000))?,
            sleep: keys.read("sleep", Node::boolean)?.unwrap_or(defaults.sleep),
            ..defaults
        })
    };
    Ok(top
        .read("solver", |table| table.table(read))?
        .unwrap_or(defaults))
}
