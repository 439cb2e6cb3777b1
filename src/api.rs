//! The library's public types. Units are metres, kilograms and seconds, and Y is up.

use std::{fmt, path::Path};

use crate::{
    base::error,
    gpu::Device,
    model::{PieceId, ShotPiece, frame::Frame},
    pipeline::check::prepare,
    scene::{BuiltScene, Scene},
    sim::{self, Processor},
};

/// Why a model could not be built or simulated. Its text names the cause.
#[derive(Debug)]
pub struct Error(error::Error);

/// A scene whose objects are cut into pieces and bonded, as at frame 0.
pub struct Model {
    scene: Scene,
    built: BuiltScene,
}

/// What a [`Simulation`] runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// CPU threads.
    Cpu,
    /// Compute shaders on the best graphics adapter, which may be a software driver.
    Gpu,
}

/// A [`Model`] in motion. The same model on the same back end always moves the same way.
pub struct Simulation<'m> {
    model: &'m Model,
    simulation: sim::Simulation<'m>,
    frame: Frame,
}

/// Where a piece is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// The position of the piece's centre of mass.
    pub position: [f64; 3],
    /// The rotation since frame 0, as a quaternion `[x, y, z, w]`.
    pub rotation: [f64; 4],
    /// False once a sink has removed the piece.
    pub is_present: bool,
}

impl Error {
    /// Whether the scene or one of its files is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.0, error::Error::Input(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}

impl Model {
    /// Builds the scene in a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Scene::read(path.as_ref(), &[])
            .and_then(Self::new)
            .map_err(Error)
    }

    /// Builds a scene from its TOML text. Its paths are relative to the working folder.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Scene::parse(Path::new("scene"), text, &[])
            .and_then(Self::new)
            .map_err(Error)
    }

    fn new(scene: Scene) -> error::Result<Self> {
        let built = scene.build(&|_| ())?;
        if built.shot.header.layers.len() > 1
            || !scene.library.sources.is_empty()
            || !scene.timeline.is_real_time()
        {
            return Err(error::Error::input(
                "layers, placed elements and time_scale need a cache; use `spalt bake`",
            ));
        }
        Ok(Self { scene, built })
    }

    /// Each piece's name, such as `wall/12`, in the order of [`Simulation::poses`].
    pub fn piece_names(&self) -> Vec<String> {
        self.built
            .shot
            .pieces
            .iter()
            .map(|piece| self.built.shot.piece_name(piece))
            .collect()
    }
}

impl<'m> Simulation<'m> {
    /// Starts a simulation of the model at frame 0.
    pub fn new(model: &'m Model, backend: Backend) -> Result<Self, Error> {
        let start = || {
            let processor = if backend == Backend::Gpu {
                Processor::Gpu(Device::open(None)?)
            } else {
                Processor::Cpu
            };
            let (Model { scene, built }, objects) = (model, &model.built.shot.header.objects);
            let mut simulation =
                sim::Simulation::new(&built.model, objects, &scene.solver, &processor)?;
            prepare(scene, &built.model, &built.shot, &mut simulation)?;
            Ok(Self {
                model,
                frame: simulation.begin()?.wait()?,
                simulation,
            })
        };
        start().map_err(Error)
    }

    /// Simulates one frame, which lasts `1 / fps` seconds. A simulation may go on past the scene's
    /// `frames`.
    pub fn step(&mut self) -> Result<(), Error> {
        self.frame = self
            .simulation
            .advance()
            .and_then(|frame| frame.wait())
            .map_err(Error)?;
        Ok(())
    }

    /// The seconds since frame 0.
    pub fn time(&self) -> f64 {
        self.simulation.time()
    }

    /// Each piece's pose in the current frame.
    pub fn poses(&self) -> Vec<Pose> {
        let pose = |(id, piece): (PieceId, &ShotPiece)| {
            let motion = self.frame.piece_motion(id, piece.rest_centre);
            Pose {
                position: motion.position.into(),
                rotation: motion.rotation.into(),
                is_present: self.frame.is_present(id),
            }
        };
        PieceId::enumerate(&self.model.built.shot.pieces)
            .map(pose)
            .collect()
    }
}
