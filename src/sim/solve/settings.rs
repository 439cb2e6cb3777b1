//! The solver's settings, and their defaults for a scene's scale.

use crate::{
    base::math::median,
    mesh::{Bounds, DisjointSets},
    model::{Model, Piece, PieceId},
    sim::{Damping, Settings, split::clusters::Clusters},
};

/// Pieces of at least this size, in metres, get 60 steps per second and 4 substeps.
const REFERENCE_SIZE: f64 = 0.1;

const MAX_SUBSTEPS_FOR_JOINTS: f64 = 32.0;
/// Storey springs need this many substeps, and so does a row of plastic hinges, to pass on its whole moment.
const SUBSTEPS_FOR_STIFF_LINKS: f64 = 8.0;

/// The solver options of a scene. Those left out are chosen to suit the size of its pieces.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct SolverOptions {
    pub fps: f64,
    /// A frame is `ceil(step_rate / fps)` equal steps.
    pub step_rate: Option<f64>,
    pub substeps: Option<u32>,
    pub sleep: bool,
    pub damping: Damping,
}

impl SolverOptions {
    pub fn settings(&self, model: &Model) -> Settings {
        let length = typical_size(model);
        // Small things happen faster: a fall through its own size takes `sqrt(size / g)`.
        let speed_up = (REFERENCE_SIZE / length).sqrt().clamp(1.0, 10.0);
        let step_rate = self.step_rate.unwrap_or(60.0 * speed_up);
        // Rounding must not turn 60 / 30 into three steps.
        let steps = (step_rate / self.fps - 1e-6).ceil().max(1.0);
        let step = 1.0 / (self.fps * steps);
        let gravity = model.gravity.length();
        Settings {
            step,
            substeps: (self.substeps)
                .unwrap_or((4.0 * speed_up * speed_up).min(16.0).round() as u32),
            length_scale: length,
            impact_speed: (0.5 / speed_up).max(2.0 * gravity * step),
            origin: Bounds::of(moving_pieces(model).map(|piece| piece.mass.centre)).centre(),
            // Without gravity a slow body is drifting, not resting.
            sleep: self.sleep && gravity > 0.0,
            damping: self.damping,
        }
    }
}

/// A link stretches with the mass that hangs from it, and with the square of the substep. So a
/// heavy load on light links needs more of them.
pub fn substeps_for_joints(model: &Model, clusters: &Clusters) -> u32 {
    let mut sets = DisjointSets::new(clusters.list.len());
    for joint in &model.joints {
        let [a, b] =
            [joint.piece, joint.base.unwrap_or(joint.piece)].map(|piece| clusters.id_of(piece));
        if !clusters.get(a).immovable && !clusters.get(b).immovable {
            sets.join(a.0, b.0);
        }
    }
    let (set_of, count) = sets.into_labels();
    let mut masses = vec![Vec::new(); count];
    set_of
        .iter()
        .zip(&clusters.list)
        .for_each(|(&set, cluster)| masses[set as usize].push(cluster.mass.mass));
    let ratio = |masses: &Vec<f64>| {
        2.0 * masses.iter().sum::<f64>() / median(masses.iter().copied()).unwrap_or(1.0)
    };
    let has_stiff_links = model.live_storey_springs().next().is_some() || model.has_ductile_bonds();
    masses
        .iter()
        .map(ratio)
        .fold(0.0, f64::max)
        .sqrt()
        .max(SUBSTEPS_FOR_STIFF_LINKS * f64::from(has_stiff_links))
        .min(MAX_SUBSTEPS_FOR_JOINTS)
        .ceil() as u32
}

/// The median edge of a cube of a piece's volume.
fn typical_size(model: &Model) -> f64 {
    let volume = |piece: &Piece| piece.mass.mass / model.materials[piece.material as usize].density;
    median(moving_pieces(model).map(volume)).map_or(1.0, f64::cbrt)
}

pub fn typical_mass(model: &Model) -> f64 {
    median(moving_pieces(model).map(|piece| piece.mass.mass)).unwrap_or(1.0)
}

/// The pieces that this layer moves, or all pieces where there are none.
fn moving_pieces(model: &Model) -> impl Iterator<Item = &Piece> {
    let moves = |id: &PieceId| !model.piece(*id).is_static && !model.control_of(*id).in_later_layer;
    let ids = PieceId::all(model.pieces.len());
    let any_moves = ids.clone().any(|id| moves(&id));
    ids.filter(move |id| !any_moves || moves(id))
        .map(|id| model.piece(id))
}
