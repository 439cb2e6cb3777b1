//! What it takes to break one piece, and how finely a blow breaks it.

use glam::DVec3;

use crate::{
    base::material::FragmentShape,
    model::{Model, PieceId, Shape},
    sim::solve::bodies::principal_axes,
};

/// A compact piece bears its compressive strength, but splits at no more than this many times its tensile one.
const MAX_SPLITTING_RATIO: f64 = 10.0;
/// A blow breaks a compact piece with this many times the elastic energy of that stress. It is fitted to the speed at
/// which the lattice chips a dropped block.
const COMPACT_WORK_RATIO: f64 = 3.0;
/// No fragment is narrower than this many metres, or this share of its original piece's length.
const MIN_FRAGMENT_SIZE: [f64; 2] = [0.01, 0.02];
const MIN_BRICK_SIZE: f64 = 0.13;
/// Mortar joints open with this share of brickwork's fracture energy, most of which is their friction.
const MORTAR_SHARE: f64 = 0.05;
/// Splinters are so many times longer than other fragments of their energy, and narrower by the same factor.
const SPLINTER_FACTOR: f64 = 3.0;
/// A piece that is so many times as long as it is thick fails by bending, and gives fragments of at most this share of
/// its length however little energy that takes.
const SLENDERNESS: f64 = 4.0;
const MAX_SNAPPED_SHARE: f64 = 0.35;
/// A fragment is not cut again by the blow that made it, which is over in so many seconds.
const BLOW_SECONDS: f64 = 0.2;
/// The fewest fragments that are worth a cut, of an original piece and of a fragment. The second spares the large
/// fragments of one cut from being evened out by the next, unless they are planks of brickwork.
const MIN_FRAGMENTS: [f64; 2] = [2.0, 5.0];
const MAX_FRAGMENTS: f64 = 400.0;

#[derive(Clone, Copy)]
pub struct PieceStrength {
    /// The sides of the box that has its volume and proportions, the longest first.
    pub extents: DVec3,
    /// The length of the original piece.
    span: f64,
    /// The work of opening a crack and of snapping the bars across it, in J/m².
    toughness: f64,
    /// The energy that breaks the piece, in J/m³.
    pub breaking_energy: f64,
    /// The force at mid-span that snaps it, if it is slender.
    pub breaking_force: f64,
    shape: FragmentShape,
    /// The time at which it was cut, if it is a fragment.
    cut_at: Option<f64>,
}

impl PieceStrength {
    /// A fragment comes with its parent and the time. It is `None` for a piece that can never be cut.
    pub fn new(model: &Model, id: PieceId, parent: Option<(&Self, f64)>) -> Option<Self> {
        let (piece, material) = (model.piece(id), model.material_of(id));
        let is_cuttable = !piece.is_static
            && !model.control_of(id).in_later_layer
            && !matches!(piece.shape, Shape::Facets(_))
            && material.elongation == 0.0;
        if !is_cuttable {
            return None;
        }
        let moments = principal_axes(piece.mass.inertia).1 / piece.mass.mass;
        let squares = (6.0 * (moments.element_sum() - 2.0 * moments)).max(DVec3::splat(1e-14));
        let mut sides = squares.to_array().map(f64::sqrt);
        sides.sort_by(|a, b| b.total_cmp(a));
        let extents =
            DVec3::from(sides) * (model.size_of(id) / sides.iter().product::<f64>().cbrt());
        let [length, width, depth] = extents.to_array();

        let toughness = material.fracture_energy + material.reinforcement * material.stretch;
        let splitting = (material.compressive).min(MAX_SPLITTING_RATIO * material.tensile);
        let compact = COMPACT_WORK_RATIO * splitting.powi(2) / (2.0 * material.young);
        let bent = material.tensile.powi(2) / (18.0 * material.young);
        let own = Self {
            extents,
            span: parent.map_or(length, |parent| parent.0.span),
            toughness,
            breaking_energy: bent.max(compact * (depth / length).powi(2)) + toughness / length,
            breaking_force: match length > SLENDERNESS * depth {
                true => material.tensile * width * depth * depth / (1.5 * length),
                false => f64::INFINITY,
            },
            shape: material.fragments,
            cut_at: parent.map(|parent| parent.1),
        };
        (own.fragments_of_size(0.0) > 1.0).then_some(own)
    }

    pub fn is_ripe(&self, time: f64) -> bool {
        self.cut_at
            .is_none_or(|cut_at| time > cut_at + BLOW_SECONDS)
    }

    /// The size of the fragments that so many J/m³ give. It is that at which the kinetic energy of their expansion pays
    /// for their cracks (Grady 1982), with the strain rate of a blow that is spread over the original piece.
    pub fn fragment_size(&self, energy_density: f64) -> f64 {
        let share = match self.shape {
            FragmentShape::Bricks => MORTAR_SHARE,
            _ => 1.0,
        };
        (10.0 * share * self.toughness * self.span * self.span / energy_density).cbrt()
    }

    pub fn max_fragment_size(&self) -> f64 {
        match self.breaking_force.is_finite() && self.cut_at.is_none() {
            true => MAX_SNAPPED_SHARE * self.span,
            false => f64::MAX,
        }
    }

    /// How many fragments of a size the piece gives. It is 1 where that is not worth a cut.
    pub fn fragments_of_size(&self, size: f64) -> f64 {
        let size = (size.max(MIN_FRAGMENT_SIZE[0])).max(MIN_FRAGMENT_SIZE[1] * self.span);
        let sizes = match self.shape {
            FragmentShape::Bricks => DVec3::splat(size.max(MIN_BRICK_SIZE)).with_z(f64::MAX),
            FragmentShape::Splinters => DVec3::splat(size / SPLINTER_FACTOR.powi(2)).with_x(size),
            _ => DVec3::splat(size),
        };
        let count = (self.extents / sizes).max(DVec3::ONE).element_product();
        let is_plank =
            self.shape == FragmentShape::Bricks && self.extents.x >= MIN_FRAGMENTS[0] * sizes.x;
        let is_spared = self.cut_at.is_some() && !is_plank;
        match count >= MIN_FRAGMENTS[usize::from(is_spared)] {
            true => count.min(MAX_FRAGMENTS).floor(),
            false => 1.0,
        }
    }
}
