//! What the host sends the sustained load's stage: its first state, and each step's edits and external loads.

use bytemuck::Zeroable;
use glam::Mat3;

use super::layout::{
    Burst, ClusterRecord, Crack, PieceLoads, RecordEdit, buffers,
    kernels::{external_loads, schedule},
};
use crate::{
    base::error::Result,
    model::{BodyId, Model, PieceId},
    sim::{
        direct::{ExternalForces, ExternalLoads},
        gpu::{
            GpuBackend,
            impact::layout::{
                self as impact, ALTERED, HAS_DISPLACEMENT, PENDING, PieceState, SPLIT_OFF,
            },
            layout::Exposure,
        },
        momentum::tensor_halves,
        rules::NONE,
        spatial::DSpatialVector,
        split::clusters::Clusters,
        stress::StressSolver,
    },
};

impl GpuBackend {
    /// Takes over what the host has found in its check of static equilibrium. The pieces' other flags must be
    /// sent afterwards.
    pub(in crate::sim::gpu) fn take_over_loads(&mut self, stress: &StressSolver) -> Result<()> {
        let (pieces, compute) = (stress.piece_utilisations.len(), &mut self.compute);
        let state = |piece: PieceId| PieceState {
            translation: stress.displacements[piece].linear.into(),
            flags: stress
                .solved_displacement(piece)
                .map_or(0, |_| HAS_DISPLACEMENT),
            turn: stress.displacements[piece].angular.into(),
            padding: [0],
        };
        let states = Vec::from_iter(PieceId::all(pieces).map(state));
        compute.write(impact::buffers::piece_states, &states)?;
        compute.write(buffers::piece_utilisations, &stress.piece_utilisations)?;

        let words = |load: DSpatialVector| bytemuck::cast(load.as_f32());
        let loads = PieceId::all(pieces).map(|piece| PieceLoads {
            resting: words(stress.load_on(piece)),
            solved: words(stress.solved_loads.get(&piece).copied().unwrap_or_default()),
            ..Zeroable::zeroed()
        });
        compute.write(buffers::piece_loads, &Vec::from_iter(loads))?;

        let cracks = stress.crack_states.iter().map(|state| Crack {
            grip: state.0.into(),
            is_unreported: 0,
        });
        compute.write(buffers::crack_records, &Vec::from_iter(cracks))?;

        let mut records = vec![ClusterRecord::zeroed(); pieces];
        for (&id, own) in &stress.records {
            records[id] = ClusterRecord {
                angular_velocity: own.angular_velocity.as_vec3(),
                solved_angular_velocity: own.solved_angular_velocity.as_vec3(),
                peak: own.peak,
                crack_iterations: own.crack_iterations.into(),
                ..Zeroable::zeroed()
            };
        }
        (stress.pending.iter()).for_each(|&id| records[id].flags = PENDING);
        compute.write(buffers::cluster_records, &records)
    }

    pub(in crate::sim::gpu) fn note_altered(
        &mut self,
        ids: &[BodyId],
        clusters: &Clusters,
    ) -> Result<()> {
        self.impacts().state.loads.may_be_pending |= !ids.is_empty();
        self.put_records(ids.iter().map(|&id| RecordEdit {
            body: id.0,
            flags: ALTERED | (SPLIT_OFF * u32::from(clusters.is_new(id))),
            ..Zeroable::zeroed()
        }))
    }

    pub(super) fn write_external_loads(
        &mut self,
        loads: &ExternalLoads,
        model: &Model,
    ) -> Result<()> {
        self.put_records(
            loads
                .inertial
                .iter()
                .map(|&(id, [gravity, spin])| RecordEdit {
                    angular_velocity: spin.as_vec3(),
                    body: id.0,
                    extra_gravity: (gravity - model.gravity).as_vec3(),
                    flags: 0,
                }),
        )?;
        let Some(forces) = &loads.forces else {
            return Ok(());
        };
        if !std::mem::replace(&mut self.impacts().has_selections, true) {
            self.write_selections(forces, model)?;
        }
        self.write_airs(&forces.airs)?;
        self.write_bursts(forces, model)?;
        let args = [
            forces.airs.len() as u32,
            (!forces.bursts.is_empty()).into(),
            0,
        ];
        (self.compute).run_with(
            external_loads::find_external_loads,
            self.counts.ground_body,
            args,
        );
        Ok(())
    }

    fn put_records(&mut self, edits: impl Iterator<Item = RecordEdit>) -> Result<()> {
        let edits = Vec::from_iter(edits);
        self.compute.write(buffers::record_edits, &edits)?;
        self.compute.run(schedule::put_records, edits.len() as u32);
        Ok(())
    }

    /// Says which winds and bursts each piece feels.
    fn write_selections(&mut self, forces: &ExternalForces, model: &Model) -> Result<()> {
        let exposure = |(piece, tensor): (PieceId, &Mat3)| {
            let [areas, area_products] = tensor_halves(tensor.as_dmat3());
            Exposure {
                areas,
                air: forces.exposures.air_of(piece).unwrap_or(NONE),
                area_products,
                waking_force: 0.0,
            }
        };
        let exposures = PieceId::enumerate(&model.direction.area_tensors).map(exposure);
        (self.compute).write(buffers::piece_exposures, &Vec::from_iter(exposures))?;

        let selections = (0..).zip(&model.direction.burst_selections);
        let mut members = Vec::from_iter(
            selections
                .flat_map(|(number, pieces)| pieces.iter().map(move |piece| [piece.0, number])),
        );
        members.sort_unstable();
        let rows = model.pieces.len() as u32 + 1;
        let start = |piece: u32| rows + members.partition_point(|own| own[0] < piece) as u32;
        let words = (0..rows).map(start).chain(members.iter().map(|own| own[1]));
        (self.compute).write(buffers::piece_selections, &Vec::from_iter(words))
    }

    fn write_bursts(&mut self, forces: &ExternalForces, model: &Model) -> Result<()> {
        let mut active = forces.bursts.all().to_vec();
        active.sort_by_key(|own| own.0.selection);
        let selections = 0..=model.direction.burst_selections.len() as u32;
        let start = |selection| active.partition_point(|own| own.0.selection < selection) as u32;
        (self.compute).write(
            buffers::burst_starts,
            &Vec::from_iter(selections.map(start)),
        )?;
        let records = active.iter().map(|&(burst, share)| Burst {
            position: (burst.position - self.settings.origin).as_vec3(),
            radius: burst.radius as f32,
            speed: burst.speed as f32,
            falloff: burst.falloff as f32,
            share: share as f32,
            is_starting: 0,
        });
        self.compute
            .write(buffers::bursts, &Vec::from_iter(records))
    }
}
