//! The spring lattice's stiffnesses and stable time steps, worked out once for a model.

use glam::{DMat3, DQuat, Vec3A};
use rayon::prelude::*;

use crate::{
    base::math::{median, outer},
    model::{BondId, BondMaterial, Model, PieceId},
    sim::{
        split::{clusters::Clusters, graph::BondGraph},
        stress::bond_law::BondLaw,
    },
};

/// A bond has this share of its elastic stiffness in an impact. Real surfaces crush and craze where
/// they meet, so an impact lasts longer than elastic theory says.
const STIFFNESS_SHARE: f32 = 0.1;
/// An overloaded bond weakens steadily, and parts at this many times its elastic stretch.
pub const DUCTILITY: f32 = 3.0;
/// A bond's viscosity, in time steps. It calms the ringing of single pieces and leaves long waves.
pub const DAMPING: f32 = 0.5;

pub struct LatticeParameters {
    /// Each piece's critical time step: the longest at which it is stable on its bonds.
    stable_step: Vec<f32>,
    /// Each object's median critical time step.
    object_step: Vec<f32>,
    /// Each bond's work of breaking, over the square of its strength.
    compliance: Vec<f32>,
    /// The median over pieces of the work of breaking one free.
    pub typical_toughness: f64,
}

impl LatticeParameters {
    pub fn new(model: &Model, clusters: &Clusters) -> Self {
        let pieces = PieceId::all(model.pieces.len());
        let bonded = || pieces.clone().filter(|&id| clusters.was_bonded(id));
        let compliance = |bond: BondId| {
            let law = law(model, bond, clusters.bond_material(bond), DQuat::IDENTITY);
            0.5 * DUCTILITY * law.area / law.stiffness
        };
        let mut parameters = Self {
            stable_step: (pieces.indices().into_par_iter())
                .map(|index| stable_step(model, &clusters.graph, PieceId::new(index)))
                .collect(),
            object_step: Vec::new(),
            compliance: (0..model.bonds.len())
                .into_par_iter()
                .map(|index| compliance(BondId::new(index)))
                .collect(),
            typical_toughness: 0.0,
        };
        let whole = |piece| {
            parameters.toughness(
                clusters.graph.around(piece).iter().map(|entry| entry.0),
                clusters,
            )
        };
        parameters.typical_toughness = median(bonded().map(whole)).unwrap_or(f64::INFINITY);
        let objects = model.pieces.iter().map(|piece| piece.object + 1).max();
        let mut steps = vec![Vec::new(); objects.unwrap_or(0) as usize];
        for piece in bonded() {
            steps[model.pieces[piece].object as usize]
                .push(f64::from(parameters.stable_step[piece]));
        }
        let middle = |steps| median(steps).unwrap_or(f64::INFINITY) as f32;
        parameters.object_step = steps.into_iter().map(middle).collect();
        parameters
    }

    pub fn time_step(&self, object: u32) -> f32 {
        self.object_step[object as usize]
    }

    /// The share of their stiffness that a piece's bonds may keep at this time step. Softening
    /// the bonds of slivers is far cheaper than stepping at their pace.
    pub fn stable_share(&self, piece: PieceId, step: f32) -> f32 {
        (self.stable_step[piece] / step).min(1.0).powi(2)
    }

    /// The work of pulling or shearing these bonds apart.
    pub fn toughness(&self, bonds: impl Iterator<Item = BondId>, clusters: &Clusters) -> f64 {
        let work = |bond: BondId| {
            f64::from(self.compliance[bond])
                * f64::from(clusters.bond_material(bond).weakest()).powi(2)
        };
        bonds.map(work).sum()
    }
}

/// A bond's law in an impact. The stiffness comes from its pieces, whatever the bond material: a
/// soft bond would be as tough as rubber.
pub fn law(model: &Model, bond: BondId, bond_material: BondMaterial, rotation: DQuat) -> BondLaw {
    let bond = &model.bonds[bond];
    let [a, b] = [bond.piece, bond.other.unwrap_or(bond.piece)].map(|id| model.material_of(id));
    let young = STIFFNESS_SHARE * BondMaterial::between(a, b).young;
    BondLaw::new(
        model,
        bond,
        BondMaterial {
            young,
            ..bond_material
        },
        rotation,
    )
}

/// The change of speed whose wave brings a piece's bonds to failing, by their harmonic mean.
pub fn breaking_speed(model: &Model, clusters: &Clusters, piece: PieceId) -> f64 {
    let (material, bonds) = (model.material_of(piece), clusters.graph.around(piece));
    let impedance = (material.density * material.young * f64::from(STIFFNESS_SHARE)).sqrt();
    let frailty: f32 = bonds
        .iter()
        .map(|entry| clusters.bond_material(entry.0).weakest().recip())
        .sum();
    bonds.len() as f64 / f64::from(frailty) / impedance
}

/// No mode is more than `sqrt(2)` times as fast as the fastest piece with its neighbours held,
/// and a mode of frequency `ω` is stable while `(ω · step)² (1 + 2 · DAMPING) < 4`.
fn stable_step(model: &Model, graph: &BondGraph, piece: PieceId) -> f32 {
    let mass = &model.pieces[piece].mass;
    let (mut translational, mut rotational) = (0.0, DMat3::ZERO);
    for &(bond, _) in graph.around(piece) {
        let law = law(model, bond, model.bonds[bond].material, DQuat::IDENTITY);
        let stiffness = f64::from(law.stiffness * law.area);
        let arm = model.bonds[bond].centre - mass.centre;
        let [x, y, z] = Vec3A::AXES.map(|axis| law.moment(axis).as_dvec3());
        let lever = DMat3::IDENTITY * arm.length_squared() - outer(arm, arm);
        translational += stiffness;
        rotational += (lever + DMat3::from_cols(x, y, z)) * stiffness;
    }
    // The fourth root of the trace of its fourth power is just above its largest eigenvalue.
    let rates = mass.inertia.inverse() * rotational;
    let squared = rates * rates;
    let fastest_rotational = (squared * squared).diagonal().element_sum().powf(0.25);
    let frequency_squared = 2.0 * (translational / mass.mass + fastest_rotational);
    (4.0 / (frequency_squared * f64::from(1.0 + 2.0 * DAMPING))).sqrt() as f32
}
