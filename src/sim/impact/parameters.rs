//! What the lattice needs to know of each piece and bond, worked out once for a model.

use glam::{DMat3, DQuat, DVec3, Vec3A};
use rayon::prelude::*;

use super::preload::Preload;
use crate::{
    base::math::{median, point_inertia},
    model::{Bond, BondId, BondMaterial, Model, PieceId},
    sim::{
        rigid::CrushStrength,
        rules::breaking::{BOND_STABILITY, BOND_VISCOSITY, MAX_BONDS_PER_PIECE, MAX_WAVE_SPEED},
        spatial::SpatialVector,
        split::{clusters::Clusters, crushing::crush_strength, notches::notch_factor},
        stress::bond_law::{BondLaw, Stress, ductility, strained_length},
    },
};

#[derive(Default)]
pub struct LatticeParameters {
    /// Each piece's strength once it has no bonds.
    pub crush_strengths: Vec<CrushStrength>,
    /// Each piece's acoustic impedance: the stress of a wave that changes its speed by 1 m/s.
    pub impedances: Vec<f32>,
    /// Each piece's critical time step: the longest at which it is stable on its bonds.
    pub stable_steps: Vec<f32>,
    /// Each object's median critical time step.
    object_steps: Vec<f32>,
    /// What holds each object.
    supports: Vec<Support>,
    /// Each bond's `strained_length`.
    pub lengths: Vec<f32>,
    /// The modulus for which each bond's time step was found. A zone cannot make it stiffer later.
    pub max_youngs: Vec<f32>,
    /// The median over pieces of the work of breaking one free.
    pub typical_toughness: f64,
}

/// The bonds from an object to the ground, to static pieces and to other objects. A strong object may
/// stand on weak ones, so a blow that is nothing to its own bonds must still be followed.
#[derive(Clone, Copy)]
pub struct Support {
    /// The strength of the strongest, and the work of breaking all. Both are infinite if there are none.
    pub strength: f32,
    pub toughness: f64,
}

impl LatticeParameters {
    pub fn new(model: &Model, clusters: &Clusters) -> Self {
        let mut parameters = Self {
            typical_toughness: f64::INFINITY,
            ..Self::default()
        };
        if model.bonds.is_empty() {
            return parameters;
        }
        let pieces = || (0..model.pieces.len()).into_par_iter().map(PieceId::new);
        parameters.crush_strengths = pieces().map(|piece| crush_strength(model, piece)).collect();
        parameters.lengths = model
            .bonds
            .par_iter()
            .map(|bond| strained_length(model, bond))
            .collect();
        let max_young = |(id, bond): (BondId, &Bond)| {
            let density = model.material_of(bond.piece).density as f32;
            (clusters.unnotched_material(id).young).min(density * MAX_WAVE_SPEED.powi(2))
        };
        parameters.max_youngs = BondId::enumerate(&model.bonds).map(max_young).collect();
        parameters.impedances = pieces()
            .map(|piece| parameters.impedance(piece, model, clusters))
            .collect();
        parameters.stable_steps = pieces()
            .map(|piece| parameters.stable_step(piece, model, clusters))
            .collect();

        let bonded = || PieceId::all(model.pieces.len()).filter(|&id| clusters.was_bonded(id));
        let toughness = |piece| {
            let bonds = clusters.graph.around(piece).iter().map(|entry| entry.0);
            parameters.toughness(bonds, model, clusters)
        };
        parameters.typical_toughness = median(bonded().map(toughness)).unwrap_or(f64::INFINITY);
        let objects = model.pieces.iter().map(|piece| piece.object + 1).max();
        // Fragments count only in an object that has nothing else, or a few would slow all of it down.
        let mut steps = vec![[Vec::new(), Vec::new()]; objects.unwrap_or(0) as usize];
        for id in bonded() {
            let piece = model.piece(id);
            steps[piece.object as usize][usize::from(piece.label.descent.is_some())]
                .push(f64::from(parameters.stable_steps[id]));
        }
        let middle = |[whole, cut]: [Vec<f64>; 2]| {
            median(whole).or(median(cut)).unwrap_or(f64::INFINITY) as f32
        };
        parameters.object_steps = steps.into_iter().map(middle).collect();
        parameters.supports = parameters.supports(model, clusters);
        parameters
    }

    fn supports(&self, model: &Model, clusters: &Clusters) -> Vec<Support> {
        let mut bonds = vec![Vec::new(); self.object_steps.len()];
        for (id, bond) in BondId::enumerate(&model.bonds).filter(|entry| !entry.1.broken) {
            let holder = |piece: Option<PieceId>| {
                piece
                    .filter(|&piece| !model.piece(piece).is_static)
                    .map(|piece| model.piece(piece).object)
            };
            let objects = [Some(bond.piece), bond.other].map(holder);
            if objects[0] != objects[1] {
                (objects.into_iter().flatten()).for_each(|object| bonds[object as usize].push(id));
            }
        }
        let support = |bonds: Vec<BondId>| {
            let strengths = bonds
                .iter()
                .map(|&id| clusters.unnotched_material(id).weakest());
            let works = bonds
                .chunks(1)
                .map(|bond| self.toughness(bond.iter().copied(), model, clusters));
            Support {
                strength: strengths.reduce(f32::max).unwrap_or(f32::INFINITY),
                toughness: works.reduce(|a, b| a + b).unwrap_or(f64::INFINITY),
            }
        };
        bonds.into_iter().map(support).collect()
    }

    pub fn support_of(&self, piece: PieceId, model: &Model) -> Support {
        self.supports[model.piece(piece).object as usize]
    }

    /// The least stress in a bond that could break something: the bond at the tip of a crack, or the
    /// support of its object.
    pub fn least_strength(
        &self,
        bond: BondId,
        preload: Preload,
        model: &Model,
        clusters: &Clusters,
    ) -> f32 {
        let material = clusters.unnotched_material(bond);
        let factor = notch_factor(ductility(&material, self.stiffness(bond, &material)));
        let own = preload.remainder(material.notched(factor)).weakest();
        own.min(self.support_of(model.bonds[bond].piece, model).strength)
    }

    /// The stress that the stress solver gives a bond for a relative displacement.
    pub fn stress_at(
        &self,
        bond: BondId,
        material: &BondMaterial,
        displacement: SpatialVector,
    ) -> Stress {
        let stiffness = material.young / self.lengths[bond];
        Stress {
            mean: displacement.linear * stiffness,
            gradient: displacement.angular * stiffness,
        }
    }

    pub fn time_step(&self, object: u32) -> f32 {
        self.object_steps[object as usize]
    }

    /// A bond's stiffness, in pascals per metre.
    pub fn stiffness(&self, bond: BondId, material: &BondMaterial) -> f32 {
        material.young.min(self.max_youngs[bond]) / self.lengths[bond]
    }

    /// The share of their stiffness that a piece's bonds may keep at this time step. Softening
    /// the bonds of slivers is far cheaper than stepping at their pace.
    pub fn stable_share(&self, piece: PieceId, step: f32) -> f32 {
        (self.stable_steps[piece] / step).min(1.0).powi(2)
    }

    fn impedance(&self, piece: PieceId, model: &Model, clusters: &Clusters) -> f32 {
        let (density, bonds) = (
            model.material_of(piece).density as f32,
            clusters.graph.around(piece),
        );
        let of_bond = |&(bond, _): &(BondId, _)| (density * self.max_youngs[bond]).sqrt();
        bonds.iter().map(of_bond).sum::<f32>() / bonds.len().max(1) as f32
    }

    /// The least work that breaks these bonds: that of bending them to their strength, or of opening
    /// their cracks.
    pub fn toughness(
        &self,
        bonds: impl Iterator<Item = BondId>,
        model: &Model,
        clusters: &Clusters,
    ) -> f64 {
        let work = |bond: BondId| {
            let material = clusters.bond_material(bond);
            let elastic = f64::from(material.weakest()).powi(2)
                / f64::from(6.0 * self.stiffness(bond, &material));
            elastic.max(material.fracture_energy.into()) * model.bonds[bond].area
        };
        bonds.take(MAX_BONDS_PER_PIECE).map(work).sum()
    }

    /// No mode is more than `sqrt(2)` times as fast as the fastest piece with its neighbours held.
    fn stable_step(&self, piece: PieceId, model: &Model, clusters: &Clusters) -> f32 {
        let mass = &model.piece(piece).mass;
        let (mut stiffness, mut moment, mut rotational) = (0.0, DVec3::ZERO, DMat3::ZERO);
        for &(id, _) in clusters.graph.around(piece) {
            let (bond, material) = (&model.bonds[id], clusters.unnotched_material(id));
            let law = BondLaw::with_stiffness(
                bond,
                material,
                DQuat::IDENTITY,
                self.stiffness(id, &material),
            );
            let (own, arm) = (
                f64::from(law.stiffness * law.area),
                bond.centre - mass.centre,
            );
            let [x, y, z] = Vec3A::AXES.map(|axis| law.moment(axis).as_dvec3());
            (stiffness, moment) = (stiffness + own, moment + arm * own);
            rotational += (point_inertia(arm) + DMat3::from_cols(x, y, z)) * own;
        }
        // The fourth root of the trace of its fourth power is just above a matrix's largest eigenvalue.
        let largest = |stiffness: DMat3| {
            let rates = mass.inertia.inverse() * stiffness;
            let squared = rates * rates;
            (squared * squared)
                .diagonal()
                .element_sum()
                .abs()
                .powf(0.25)
        };
        let (sliding, turning) = (stiffness / mass.mass, largest(rotational));
        let coupling = largest(point_inertia(moment)) / mass.mass;
        let fastest =
            sliding.midpoint(turning) + (0.25 * (sliding - turning).powi(2) + coupling).sqrt();
        (BOND_STABILITY / (2.0 * fastest as f32 * (1.0 + 2.0 * BOND_VISCOSITY))).sqrt()
    }
}
