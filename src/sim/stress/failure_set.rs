//! Chooses the bonds and pieces that fail under a solved structure's stresses, and updates its
//! cracks.

use std::collections::{HashMap, HashSet};

use glam::{DVec3, I64Vec3, IVec3};

use super::{
    bond_law::{FailureMode, Stress, crushed_piece},
    structure::{CrackState, Member, Structure},
};
use crate::{
    model::{BondId, Model},
    sim::{
        rules::breaking::{
            IMMEDIATE_FAILURE_UTILISATION, MISFIT_FRACTION, NEAR_PEAK_EXPONENT, NEIGHBOURHOOD,
            OPPOSITE_COSINE, PEAK_EXPONENT,
        },
        split::breakage::Failures,
    },
};

/// The part of a solve's result that a failure set is chosen from.
pub struct Stresses {
    /// Whether the solve has stopped at [hinges](super::hinges).
    pub is_mechanism: bool,
    /// The highest utilisation on any intact bond of each node.
    pub node_utilisations: Vec<f32>,
    /// The members that are cracks or reach `min_critical_utilisation`, in order, each with the
    /// stress that it would have if intact.
    pub critical: Vec<(u32, Stress)>,
}

#[derive(Default)]
pub struct FailureSet {
    pub peak: f32,
    pub failures: Failures,
    /// Whether the failures are hinges, so that nothing is known yet of the other bonds.
    pub are_hinges: bool,
    pub crack_states: Vec<(BondId, CrackState)>,
    /// Whether some crack bore too much or too little.
    pub cracks_moved: bool,
    /// Whether some open crack has closed, and will take load off the bonds.
    pub cracks_closed: bool,
}

/// No bond with a lower utilisation fails, where the highest is `peak`.
pub fn min_failing_utilisation(peak: f32) -> f32 {
    peak.powf(PEAK_EXPONENT)
        .clamp(1.0, IMMEDIATE_FAILURE_UTILISATION)
}

/// A hinge need not be among the most loaded bonds.
pub fn min_critical_utilisation(peak: f32, is_mechanism: bool) -> f32 {
    match is_mechanism {
        true => 1.0,
        false => min_failing_utilisation(peak),
    }
}

impl FailureSet {
    pub fn new(model: &Model, structure: &Structure, stresses: &Stresses) -> Self {
        let mut failure_set = Self {
            peak: stresses
                .node_utilisations
                .iter()
                .copied()
                .fold(0.0, f32::max),
            ..Self::default()
        };
        if stresses.is_mechanism {
            let hinges = structure.worst_hinges(&stresses.critical);
            failure_set.crack_states = hinges.iter().map(|&id| (id, CrackState::OPEN)).collect();
            (failure_set.failures.bonds, failure_set.are_hinges) = (hinges, true);
            return failure_set;
        }
        let mut overloaded = Vec::new();
        for &(index, intact) in &stresses.critical {
            let member = &structure.members[index as usize];
            let law = &member.law;
            let (load, mode) = match member.crack {
                None => law.worst(&intact),
                Some(crack_state) => (
                    failure_set.update_crack(member, crack_state, &intact),
                    FailureMode::Compression,
                ),
            };
            let crushed = (load > 1.0 && mode == FailureMode::Compression)
                .then(|| crushed_piece(model, member.bond));
            if load > 1.0 && (member.crack.is_none() || crushed.flatten().is_some()) {
                overloaded.push((member, load, crushed.flatten(), intact));
            }
        }
        let cell_size = NEIGHBOURHOOD * structure.width;
        let place = |member: &Member| model.bonds[member.bond].centre;
        let peaks = Peaks::new(
            overloaded.iter().map(|entry| (place(entry.0), entry.1)),
            cell_size,
        );
        let shielded = shielded(model, overloaded.iter().map(|entry| (entry.0, entry.1)));
        for (member, load, crushed, intact) in overloaded {
            let is_among_worst = load
                >= peaks
                    .near(place(member))
                    .powf(NEAR_PEAK_EXPONENT)
                    .max(peaks.highest.powf(PEAK_EXPONENT));
            if load >= IMMEDIATE_FAILURE_UTILISATION
                || (is_among_worst && !shielded.contains(&member.bond))
            {
                if member.crack.is_none() {
                    failure_set.failures.bonds.push(member.bond);
                    failure_set
                        .crack_states
                        .push((member.bond, CrackState::under(&member.law, &intact)));
                }
                failure_set.failures.crushed.extend(crushed);
            }
        }
        failure_set
    }

    /// Updates a crack's state. Returns its utilisation, which counts its pressure alone.
    fn update_crack(&mut self, member: &Member, crack_state: CrackState, intact: &Stress) -> f32 {
        let (law, better) = (&member.law, CrackState::under(&member.law, intact));
        let (borne, bearable) = (
            crack_state.transmitted(law, intact),
            better.transmitted(law, intact),
        );
        let misfit = Stress {
            mean: borne.mean - bearable.mean,
            gradient: borne.gradient - bearable.gradient,
        };
        if law
            .components(&misfit)
            .iter()
            .any(|part| part.abs() > MISFIT_FRACTION * law.material.tensile)
        {
            self.cracks_moved = true;
            self.cracks_closed |= crack_state.is_open();
        }
        self.crack_states
            .extend((better != crack_state).then_some((member.bond, better)));
        -borne.mean.dot(law.normal) / law.material.compressive
    }
}

/// The bonds that lie in series with a worse one, on the far side of a piece. One crack relieves
/// both, and two would make gravel.
fn shielded<'a>(
    model: &Model,
    overloaded: impl Iterator<Item = (&'a Member, f32)>,
) -> HashSet<BondId> {
    let sides = |(member, load): (&'a Member, f32)| {
        let sides = model.bonds[member.bond].pieces().zip([1.0, -1.0]);
        sides.map(move |(piece, sign)| {
            (
                piece,
                member.law.normal * sign,
                (load.to_bits(), member.bond),
            )
        })
    };
    let mut sides = Vec::from_iter(overloaded.flat_map(sides));
    sides.sort_unstable_by_key(|side| side.0);
    let of_piece = sides.chunk_by(|a, b| a.0 == b.0).flat_map(|sides| {
        sides.iter().filter(|own| {
            sides
                .iter()
                .any(|other| other.2 > own.2 && other.1.dot(own.1) < OPPOSITE_COSINE)
        })
    });
    of_piece.map(|side| side.2.1).collect()
}

/// The highest utilisation in each cell of a grid.
struct Peaks {
    cells: HashMap<I64Vec3, f32>,
    cell_size: f64,
    highest: f32,
}

impl Peaks {
    fn new(loads: impl Iterator<Item = (DVec3, f32)>, cell_size: f64) -> Self {
        let mut peaks = Self {
            cells: HashMap::new(),
            cell_size,
            highest: 0.0,
        };
        for (place, load) in loads {
            let peak = peaks.cells.entry(peaks.cell(place)).or_default();
            *peak = peak.max(load);
            peaks.highest = peaks.highest.max(load);
        }
        peaks
    }

    fn cell(&self, place: DVec3) -> I64Vec3 {
        (place / self.cell_size).floor().as_i64vec3()
    }

    fn near(&self, place: DVec3) -> f32 {
        let around = (0..27).map(|index| IVec3::new(index % 3, index / 3 % 3, index / 9) - 1);
        let peaks =
            around.filter_map(|step| self.cells.get(&(self.cell(place) + step.as_i64vec3())));
        peaks.fold(0.0, |most, &peak| peak.max(most))
    }
}
