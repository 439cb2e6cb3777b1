//! The springs between the storeys of a structure that flexes.
//!
//! All seams between two clusters are one joint, which lets them shift sideways and nothing else.
//! What it bears is shared out over the seams, so the bonds around them feel the real load.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    constraint::{JointId, JointState, Law, Linkage, Measure},
    joints::linkage,
};
use crate::{
    base::{
        error::Result,
        math::{Motion, outer},
    },
    model::{BondId, Model, Seam},
    sim::{
        backend::{Backend, BodyId, Push},
        split::clusters::Clusters,
    },
};

/// A spring with a smaller share of what joined its storeys breaks.
const MIN_SHARE: f64 = 0.04;

#[derive(Serialize, Deserialize)]
pub struct Seams {
    first_id: JointId,
    /// They are as many as there can ever be springs.
    slots: Vec<Option<Spring>>,
    /// Those of the model's seams that hold, and are yet to be put into springs.
    unsorted: Vec<u32>,
    overstrained: Vec<usize>,
    parted: Vec<BondId>,
}

#[derive(Serialize, Deserialize)]
struct Spring {
    seams: Vec<u32>,
    /// Of the seams, as they are modelled.
    centre: DVec3,
    /// After the last step, with the motion of that centre.
    state: Option<(JointState, Motion)>,
}

impl Seams {
    pub fn new(model: &Model) -> Self {
        let is_live = |seam: &Seam| !model.cue(seam.upper).replayed;
        let live = (0..)
            .zip(&model.direction.seams)
            .filter(|(_, seam)| is_live(seam));
        let most = live.clone().map(|(_, seam)| seam.share).sum::<f64>() / MIN_SHARE;
        Self {
            first_id: model.joints.len() as JointId,
            slots: (0..most.ceil() as usize).map(|_| None).collect(),
            unsorted: live.map(|entry| entry.0).collect(),
            overstrained: Vec::new(),
            parted: Vec::new(),
        }
    }

    pub fn end_id(&self) -> JointId {
        self.first_id + self.slots.len() as JointId
    }

    pub fn is_empty(&self) -> bool {
        self.slots.iter().all(Option::is_none)
    }

    /// The bonds of the seams that have broken since the last call.
    pub fn take_parted(&mut self) -> Vec<BondId> {
        std::mem::take(&mut self.parted)
    }

    /// For a start from a cached frame, after which all clusters count as remade.
    pub fn forget(&mut self, broken: &BTreeSet<BondId>, model: &Model) {
        for spring in self.slots.iter_mut().flatten() {
            self.unsorted.append(&mut spring.seams);
        }
        self.unsorted
            .retain(|&seam| !broken.contains(&seam_of(model, seam).bond));
    }

    pub fn edits(
        &mut self,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
    ) -> Vec<(JointId, Option<Linkage>)> {
        let ends = |seam: u32| {
            [seam_of(model, seam).upper, seam_of(model, seam).lower]
                .map(|piece| clusters.id_of(piece))
        };
        let (mut edited, mut former) = (BTreeSet::new(), BTreeMap::new());
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let is_torn = self.overstrained.contains(&index);
            let was_remade = |&seam: &u32| ends(seam).iter().any(|id| remade.contains(id));
            let is_stale = |spring: &mut Spring| {
                is_torn
                    || spring.seams.is_empty()
                    || (!remade.is_empty() && spring.seams.iter().any(was_remade))
            };
            let Some(spring) = slot.take_if(is_stale) else {
                continue;
            };
            edited.insert(index);
            if is_torn {
                self.parted
                    .extend(spring.seams.iter().map(|&seam| seam_of(model, seam).bond));
            } else {
                former.extend(spring.seams.iter().map(|&seam| (ends(seam), index)));
                self.unsorted.extend(spring.seams);
            }
        }
        self.overstrained.clear();
        let mut groups: BTreeMap<[BodyId; 2], Vec<u32>> = BTreeMap::new();
        for seam in self.unsorted.drain(..) {
            groups.entry(ends(seam)).or_default().push(seam);
        }
        for (pair, seams) in groups {
            let spring = Spring::new(seams, model);
            let holds = spring.total(model, |seam| seam.share) >= MIN_SHARE
                && pair.iter().all(|&id| clusters.passes_through(id).is_none());
            // In its former slot a joint keeps its impulses.
            let mut vacant = former
                .get(&pair)
                .copied()
                .into_iter()
                .chain((0..self.slots.len()).rev());
            match vacant.find(|&slot| holds && self.slots[slot].is_none()) {
                Some(slot) => {
                    self.slots[slot] = Some(spring);
                    edited.insert(slot);
                }
                None => self
                    .parted
                    .extend(spring.seams.iter().map(|&seam| seam_of(model, seam).bond)),
            }
        }
        let linkage = |slot: usize| self.slots[slot].as_ref()?.linkage(model, clusters);
        edited
            .into_iter()
            .map(|slot| (self.first_id + slot as JointId, linkage(slot)))
            .collect()
    }

    pub fn note(
        &mut self,
        states: &[JointState],
        model: &Model,
        clusters: &Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let upper = |spring: &Spring| clusters.id_of(seam_of(model, spring.seams[0]).upper);
        let motions = clusters.motions(self.slots.iter().flatten().map(upper), backend)?;
        let states = states.iter().skip(self.first_id as usize);
        for (index, (slot, state)) in self.slots.iter_mut().zip(states).enumerate() {
            let Some(spring) = slot else { continue };
            let id = upper(spring);
            spring.state = Some((
                *state,
                motions[&id].of_part(spring.centre - clusters.get(id).mass.centre),
            ));
            self.overstrained
                .extend((state.distance > seam_of(model, spring.seams[0]).drift).then_some(index));
        }
        Ok(())
    }

    pub fn pushes(&self, model: &Model) -> Vec<Push> {
        self.slots
            .iter()
            .flatten()
            .filter_map(|spring| spring.pushes(model))
            .flatten()
            .collect()
    }
}

fn seam_of(model: &Model, index: u32) -> &Seam {
    &model.direction.seams[index as usize]
}

impl Spring {
    fn new(seams: Vec<u32>, model: &Model) -> Self {
        let mut spring = Self {
            seams,
            centre: DVec3::ZERO,
            state: None,
        };
        let moment = spring.total(model, |seam| {
            model.bonds[seam.bond as usize].centre * seam.share
        });
        spring.centre = moment / spring.total(model, |seam| seam.share);
        spring
    }

    fn total<T: std::iter::Sum>(&self, model: &Model, of: impl Fn(&Seam) -> T) -> T {
        self.seams
            .iter()
            .map(|&seam| of(seam_of(model, seam)))
            .sum()
    }

    fn linkage(&self, model: &Model, clusters: &Clusters) -> Option<Linkage> {
        let sideways = Law::Spring {
            stiffness: self.total(model, |seam| seam.stiffness),
            damping: self.total(model, |seam| seam.damping),
            rest: 0.0,
        };
        let locks = [Measure::X, Measure::Twist, Measure::TiltY, Measure::TiltZ]
            .map(|measure| (measure, Law::Lock));
        let rows = [
            &locks[..],
            &[(Measure::Y, sideways), (Measure::Z, sideways)],
        ]
        .concat();
        let seam = seam_of(model, self.seams[0]);
        let linkage = linkage(
            clusters,
            (seam.upper, Some(seam.lower)),
            [self.centre; 2],
            DVec3::Y,
            rows,
        )?;
        Some(Linkage {
            collide: false,
            ..linkage
        })
    }

    /// The load takes the paths that it would in the rigid structure. What those do not explain is
    /// shared as in a beam's section: the force evenly, and the torque by lever.
    fn pushes(&self, model: &Model) -> Option<Vec<Push>> {
        let (state, motion) = self.state?;
        let bond = |seam: &Seam| &model.bonds[seam.bond as usize];
        let inertia = |spread: DMat3| DMat3::IDENTITY * spread.diagonal().element_sum() - spread;
        let own = |seam: &Seam| inertia(bond(seam).section / bond(seam).area) * seam.share;
        let arm = |seam: &Seam| bond(seam).centre - self.centre;
        let whole = self.total(model, |seam| {
            own(seam) + inertia(outer(arm(seam), arm(seam))) * seam.share
        });
        let [force, torque] =
            [state.force, state.torque].map(|part| motion.rotation.inverse() * part);
        let cases = |part: &dyn Fn(&Seam, [DVec3; 2]) -> DVec3| {
            self.total(model, |seam| {
                DMat3::from_cols_array_2d(&seam.borne.map(|wrench| part(seam, wrench).to_array()))
            })
        };
        let forces = cases(&|_, [force, _]| force);
        let moments = cases(&|seam, [force, torque]| torque + arm(seam).cross(force));
        // Damped least squares, as a remnant of the seams may have borne nothing in some direction.
        let square = forces.transpose() * forces;
        let damping = DMat3::IDENTITY * (1e-3 * square.diagonal().element_sum() + 1e-12);
        let pull = (square + damping).inverse() * (forces.transpose() * force);
        let turning = whole.inverse() * (torque - moments * pull);
        let mean = (force - forces * pull) / self.total(model, |seam| seam.share);
        let along_paths = |seam: &Seam, part: usize| {
            (0..3)
                .map(|case| seam.borne[case][part] * pull[case])
                .sum::<DVec3>()
        };
        let push = |seam: &Seam| Push {
            piece: seam.upper,
            other: Some(seam.lower),
            point: motion.of_part(arm(seam)).position,
            force: motion.rotation
                * (along_paths(seam, 0) + (mean + turning.cross(arm(seam))) * seam.share),
            torque: motion.rotation * (along_paths(seam, 1) + own(seam) * turning),
            is_joint: true,
        };
        turning.is_finite().then(|| {
            self.seams
                .iter()
                .map(|&seam| push(seam_of(model, seam)))
                .collect()
        })
    }
}
