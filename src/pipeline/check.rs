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
    cache::{Cache, Claim, Store},
    model::{Model, PieceId, Shape, Shot, frame::Frame},
    playback::render::{Colouring, Renderer, Settings, round_up},
    scene::{Built, Scene},
    sim::{Processor, Scope, Simulation, Standing},
};

const MAX_PLACES: usize = 5;
/// Places are at least this many pieces' sizes apart.
const PLACE_WIDTH: f64 = 4.0;

#[derive(Serialize)]
pub struct Findings {
    pub stands: bool,
    pub pieces: usize,
    pub bonds: usize,
    pub joints: usize,
    pub weight: f64,
    pub ground_reaction: f64,
    pub peak_load: f32,
    /// The highest first.
    pub places: Vec<Place>,
    /// By object: how many loose parts start at rest and do not stay so.
    pub falling: BTreeMap<String, usize>,
    pub strengthened_bonds: usize,
    pub iterations: usize,
}

#[derive(Serialize)]
pub struct Place {
    pub load: f32,
    pub stress: &'static str,
    pub position: DVec3,
    /// The second is `None` for the ground.
    pub pieces: [Option<String>; 2],
    pub parts: [Option<String>; 2],
}

/// Draws the loads to `heat_map`, where one is asked for. `elements` are the bakes that the scene places.
pub fn check(
    scene: &Scene,
    elements: &[Cache],
    processor: &Processor,
    heat_map: Option<(&Path, Settings)>,
    monitor: &dyn Monitor,
) -> Result<Findings> {
    monitor.begin("cutting", Some(scene.pieces_asked_for()));
    let scratch = Scratch::new(elements)?;
    let store = Some(Store::of(&scratch.cache)).filter(|_| !elements.is_empty());
    let mut built = scene.build_with(store.as_ref(), elements, &|done| monitor.reach(done))?;
    if !elements.is_empty() {
        let start = scratch
            .store_frame(&built, &Frame::still(built.shot.pieces.len()))?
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
        Scope::Everything,
    )?;
    if let Some((path, settings)) = heat_map {
        monitor.begin("drawing", None);
        let top = Some(round_up(findings.peak_load.max(0.01)).min(1.0));
        let cache = scratch.store_frame(&built, &simulation.frame().wait()?)?;
        let settings = Settings {
            colouring: Colouring::Load,
            top,
            ..settings
        };
        Renderer::new(&cache, &settings)?
            .picture(0)?
            .write_png(path)?;
    }
    Ok(findings)
}

/// A temporary cache. Only a cache can place elements or be rendered.
struct Scratch {
    cache: PathBuf,
    _folder: Temporary,
}

impl Scratch {
    fn new(elements: &[Cache]) -> Result<Self> {
        // Beside an element, its files can be linked and need not be copied.
        let beside = elements
            .first()
            .and_then(|element| Temporary::folder_in(folder_of(element.folder())).ok());
        let folder = beside
            .map_or_else(|| Temporary::folder_in(&std::env::temp_dir()), Ok)
            .map_err(|cause| Error::failure(format!("cannot make a temporary folder: {cause}")))?;
        let cache = folder.path().join("check.spalt");
        Claim::new(&cache)?.keeps_store = true;
        Ok(Self {
            cache,
            _folder: folder,
        })
    }

    fn store_frame(&self, built: &Built, frame: &Frame) -> Result<Cache> {
        let mut shot = built.shot.clone();
        shot.header.frames = 0;
        let mut writer = Claim::new(&self.cache)?.begin(&shot, &built.surfaces)?;
        writer.append(frame)?;
        writer.finish()?;
        Cache::open(&self.cache)
    }
}

/// Moves the pieces of placed elements to where they are as the shot starts.
fn pose_elements(Built { model, shot, .. }: &mut Built, start: &Frame) {
    let objects = Vec::from_iter(
        shot.header
            .library
            .placed
            .iter()
            .map(|placed| model.pieces_of(placed.object)),
    );
    for id in objects.into_iter().flatten() {
        let piece = &mut model.pieces[id as usize];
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
    /// Also strengthens the simulation's bonds, if the scene asks for that.
    fn new(
        scene: &Scene,
        model: &Model,
        shot: &Shot,
        simulation: &mut Simulation,
        scope: Scope,
    ) -> Result<Self> {
        let mut standing = simulation.stand(scope)?;
        let strengthened_bonds = scene
            .strengthen
            .map_or(0, |target| simulation.strengthen(&mut standing, target));
        // Where only structures matter, a thing that is dropped is meant to fall.
        let mut is_anchored = vec![scope == Scope::Everything; shot.header.objects.len()];
        let grounded = model
            .bonds
            .iter()
            .filter(|bond| bond.other.is_none())
            .map(|bond| model.piece(bond.piece));
        for piece in grounded.chain(model.pieces.iter().filter(|piece| piece.fixed)) {
            is_anchored[piece.object as usize] = true;
        }
        let mut falling = BTreeMap::new();
        for object in standing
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
            stands: standing.peak_load() <= 1.0 && falling.is_empty(),
            pieces: shot.pieces.len(),
            bonds: shot.bonds.len(),
            joints: shot.joints.len(),
            weight: standing.weight,
            ground_reaction: standing.ground_reaction,
            peak_load: standing.peak_load(),
            places: places(&standing, model, shot),
            falling,
            strengthened_bonds,
            iterations: standing.iterations,
        })
    }

    /// What will fall by itself.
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

fn places(standing: &Standing, model: &Model, shot: &Shot) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    for &(bond, load, mode) in standing.loads.iter().take_while(|load| load.1 > 0.0) {
        let bond = &model.bonds[bond as usize];
        let width = PLACE_WIDTH
            * bond
                .pieces()
                .map(|piece| model.size_of(piece))
                .fold(f64::MAX, f64::min);
        if places
            .iter()
            .all(|place| place.position.distance(bond.centre) > width)
        {
            let ends = [Some(bond.piece), bond.other]
                .map(|id| id.map(|id: PieceId| &shot.pieces[id as usize]));
            places.push(Place {
                load,
                stress: mode.name(),
                position: bond.centre,
                pieces: ends.map(|piece| piece.map(|piece| shot.piece_name(piece))),
                parts: ends
                    .map(|piece| piece.map(|piece| shot.header.parts[piece.part as usize].clone())),
            });
        }
        if places.len() == MAX_PLACES {
            break;
        }
    }
    places
}

impl std::fmt::Display for Place {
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

/// Before a simulation begins: solves its standing loads, strengthens it if the scene asks for
/// that, and returns what the user should know.
pub fn prepare(
    scene: &Scene,
    model: &Model,
    shot: &Shot,
    simulation: &mut Simulation,
) -> Result<Vec<String>> {
    let mut warnings = simulation.warnings()?;
    warnings.extend(Findings::new(scene, model, shot, simulation, Scope::Structures)?.warnings());
    Ok(warnings)
}
