//! Whether a scene stands: `spalt check`, and the warnings before a bake.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use glam::DVec3;
use serde::Serialize;

use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
        paths::folder_of,
        temporary::Temporary,
    },
    cache::{Cache, Store, WriteLock},
    mesh::Surface,
    model::{Header, Model, Shape, Shot, frame::Frame},
    playback::render::{Colouring, Renderer, Settings, round_up},
    scene::{BuiltScene, Scene},
    sim::{EquilibriumScope, Processor, Simulation, StaticEquilibrium},
};

const MAX_HOTSPOTS: usize = 5;
/// The least distance between two reported hotspots, in piece sizes.
const HOTSPOT_SPACING: f64 = 4.0;

#[derive(Serialize)]
pub struct Findings {
    pub stands: bool,
    pub pieces: usize,
    pub bonds: usize,
    pub joints: usize,
    pub weight: f64,
    pub ground_reaction: f64,
    pub peak_load: f32,
    /// The most loaded bonds, highest first.
    pub places: Vec<Hotspot>,
    /// How many loose parts of each object start at rest and do not stay so.
    pub falling: BTreeMap<String, usize>,
    pub strengthened_bonds: usize,
    pub iterations: usize,
}

#[derive(Serialize)]
pub struct Hotspot {
    pub load: f32,
    pub stress: &'static str,
    pub position: DVec3,
    /// The names of the bond's two pieces. The second is `None` for the ground.
    pub pieces: [Option<String>; 2],
    pub parts: [Option<String>; 2],
}

/// Solves a scene's static equilibrium, and draws the loads to `heat_map` if that is given.
/// `elements` are the caches that the scene instances.
pub fn check(
    scene: &Scene,
    elements: &[Cache],
    processor: &Processor,
    heat_map: Option<(&Path, Settings)>,
    monitor: &dyn Monitor,
) -> Result<Findings> {
    monitor.begin("cutting", Some(scene.pieces_asked_for()));
    let scratch = ScratchCache::new(elements)?;
    let store = Some(Store::of(&scratch.cache)).filter(|_| !elements.is_empty());
    let mut built = scene.build_with(store.as_ref(), elements, &|done| monitor.reach(done))?;
    let surfaces = built.model.take_surfaces();
    if !elements.is_empty() {
        let start = scratch
            .store_frame(
                &built.shot,
                &surfaces,
                &Frame::at_rest(built.shot.pieces.len()),
            )?
            .frame(0)?;
        pose_elements(&mut built, &start);
    }
    monitor.begin("solving", None);
    let mut simulation = Simulation::new(
        &built.model,
        &built.shot.header.objects,
        &scene.solver,
        processor,
    )?;
    built
        .warnings
        .iter()
        .chain(&simulation.warnings()?)
        .for_each(|warning| monitor.warn(warning));
    let findings = Findings::new(
        scene,
        &built.model,
        &built.shot,
        &mut simulation,
        EquilibriumScope::Everything,
    )?;
    if let Some((path, settings)) = heat_map {
        monitor.begin("drawing", None);
        let scale_max = Some(round_up(findings.peak_load.max(0.01)).min(1.0));
        let cache = scratch.store_frame(&built.shot, &surfaces, &simulation.frame().wait()?)?;
        let settings = Settings {
            colouring: Colouring::Load,
            scale_max,
            ..settings
        };
        Renderer::new(&cache, &settings)?
            .picture(0)?
            .write_png(path)?;
    }
    Ok(findings)
}

/// A temporary cache. Only a cache can instance elements or be rendered.
struct ScratchCache {
    cache: PathBuf,
    _folder: Temporary,
}

impl ScratchCache {
    fn new(elements: &[Cache]) -> Result<Self> {
        // A folder beside an element lets its files be linked rather than copied.
        let beside = elements
            .first()
            .and_then(|element| Temporary::folder_in(folder_of(element.folder())).ok());
        let folder = beside
            .map_or_else(|| Temporary::folder_in(&std::env::temp_dir()), Ok)
            .map_err(|cause| Error::failure(format!("cannot make a temporary folder: {cause}")))?;
        let cache = folder.path().join("check.spalt");
        WriteLock::new(&cache)?.keeps_store = true;
        Ok(Self {
            cache,
            _folder: folder,
        })
    }

    fn store_frame(&self, shot: &Shot, surfaces: &[Surface], frame: &Frame) -> Result<Cache> {
        let mut shot = shot.clone();
        shot.header.frames = 0;
        let mut writer = WriteLock::new(&self.cache)?.begin(&shot, surfaces)?;
        writer.append(frame)?;
        writer.finish()?;
        Cache::open(&self.cache)
    }
}

/// Moves the pieces of instances to where they are as the shot starts.
fn pose_elements(BuiltScene { model, shot, .. }: &mut BuiltScene, start: &Frame) {
    let objects = Vec::from_iter(
        shot.header
            .library
            .placed
            .iter()
            .map(|placed| model.pieces_of(placed.object)),
    );
    for id in objects.into_iter().flatten() {
        let piece = &mut model.pieces[id];
        let motion = start.piece_motion(id, piece.mass.centre);
        piece.mass.centre = motion.position;
        piece.shape.rotate(motion.rotation);
        if !start.is_present(id) {
            piece.shape = Shape::Sphere {
                radius: f32::EPSILON,
            };
        }
    }
}

impl Findings {
    /// Solves the static equilibrium. Also strengthens the bonds, if the scene asks for that.
    fn new(
        scene: &Scene,
        model: &Model,
        shot: &Shot,
        simulation: &mut Simulation,
        scope: EquilibriumScope,
    ) -> Result<Self> {
        let mut equilibrium = simulation.solve_equilibrium(scope)?;
        let strengthened_bonds = scene
            .strengthen
            .map_or(0, |target| simulation.strengthen(&mut equilibrium, target));
        // If only structures are checked, an object that is dropped is meant to fall.
        let mut is_anchored =
            vec![scope == EquilibriumScope::Everything; shot.header.objects.len()];
        let grounded = model
            .bonds
            .iter()
            .filter(|bond| bond.other.is_none())
            .map(|bond| model.piece(bond.piece));
        for piece in grounded.chain(model.pieces.iter().filter(|piece| piece.is_static)) {
            is_anchored[piece.object as usize] = true;
        }
        let mut falling = BTreeMap::new();
        for object in equilibrium
            .falling
            .iter()
            .map(|&piece| model.piece(piece).object as usize)
            .filter(|&object| is_anchored[object])
        {
            *falling
                .entry(shot.header.objects[object].clone())
                .or_default() += 1;
        }
        Ok(Self {
            stands: equilibrium.peak_utilisation() <= 1.0 && falling.is_empty(),
            pieces: shot.pieces.len(),
            bonds: shot.bonds.len(),
            joints: shot.joints.len(),
            weight: equilibrium.weight,
            ground_reaction: equilibrium.ground_reaction,
            peak_load: equilibrium.peak_utilisation(),
            places: hotspots(&equilibrium, model, &shot.header),
            falling,
            strengthened_bonds,
            iterations: equilibrium.iterations,
        })
    }

    /// Warnings about what will break or fall by itself.
    fn warnings(&self) -> Vec<String> {
        let overload = self.places.first().filter(|place| place.load > 1.0).map(|place| {
            format!(
                "the scene will break under its own weight: the load is {place}, where 1 is breaking. \
                 If it should stand, set `strengthen = true`; `spalt check` says more"
            )
        });
        let loose = self.falling.iter().map(|(object, &parts)| {
            let parts = crate::base::text::counted(parts, "part");
            format!("nothing holds {parts} of `{object}` up, which will fall at once; a [bond.NAME] table can join loose parts")
        });
        overload.into_iter().chain(loose).collect()
    }
}

fn hotspots(equilibrium: &StaticEquilibrium, model: &Model, header: &Header) -> Vec<Hotspot> {
    let mut places: Vec<Hotspot> = Vec::new();
    for &(bond, load, mode) in equilibrium
        .utilisations
        .iter()
        .take_while(|load| load.1 > 0.0)
    {
        let bond = &model.bonds[bond];
        let spacing = HOTSPOT_SPACING
            * bond
                .pieces()
                .map(|piece| model.size_of(piece))
                .fold(f64::MAX, f64::min);
        if places
            .iter()
            .all(|place| place.position.distance(bond.centre) > spacing)
        {
            let ends = [Some(bond.piece), bond.other].map(|id| id.map(|id| model.piece(id)));
            places.push(Hotspot {
                load,
                stress: mode.name(),
                position: bond.centre,
                pieces: ends.map(|piece| piece.map(|piece| header.piece_name(piece))),
                parts: ends.map(|piece| {
                    piece.map(|piece| header.parts[piece.label.part as usize].clone())
                }),
            });
        }
        if places.len() == MAX_HOTSPOTS {
            break;
        }
    }
    places
}

impl std::fmt::Display for Hotspot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [first, second] = [0, 1].map(|side| match (&self.pieces[side], &self.parts[side]) {
            (Some(piece), Some(part)) if !piece.starts_with(part.as_str()) => {
                format!("{piece} ({part})")
            }
            (piece, _) => piece.clone().unwrap_or("the ground".into()),
        });
        write!(
            out,
            "{:.3} in {} at {:.2}, between {first} and {second}",
            self.load, self.stress, self.position
        )
    }
}

/// Prepares a simulation: solves its static equilibrium, strengthens it if the scene asks for that,
/// and returns warnings for the user.
pub fn prepare(
    scene: &Scene,
    model: &Model,
    shot: &Shot,
    simulation: &mut Simulation,
) -> Result<Vec<String>> {
    let mut warnings = simulation.warnings()?;
    warnings.extend(
        Findings::new(scene, model, shot, simulation, EquilibriumScope::Structures)?.warnings(),
    );
    Ok(warnings)
}
