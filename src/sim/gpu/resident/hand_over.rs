//! What the device takes over from the host in the first step: the pieces, bonds and clusters as they are then, and
//! the loads that the check of static equilibrium has found.

use bytemuck::Zeroable;

use super::{
    Constants,
    edits::{Records, bond_material, cluster_edit, jointed_pieces, piece_flags},
    layout::{Census, buffers},
};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, PieceId},
    sim::{
        gpu::{
            self, GpuBackend, convert,
            impact::layout::{
                self as impact, ALTERED, HAS_DISPLACEMENT, ImpactInputs, PENDING, PINNED_PIECE,
                PieceState, REMADE,
            },
            stress::layout::{self as stress, ClusterRecord, Crack, PieceLoads},
        },
        impact::ImpactContext,
        resident::Edits,
        rules::{FAR, NONE},
        solve::ties::without_bars,
        spatial::DSpatialVector,
    },
};

/// `SPENT` in `bars.wgsl`.
const SPENT_BAR: u32 = 1;

impl GpuBackend {
    /// Sends what never changes, once in each process.
    pub(super) fn write_constants(&mut self, context: &ImpactContext) -> Result<()> {
        let model = context.model;
        self.write_shapes(context)?;
        self.write_selections(model)?;
        self.write_controls(model)?;
        let resident = self.resident();
        resident.constants = Some(Constants {
            inputs: ImpactInputs {
                bonds: model.bonds.len() as u32,
                first_tie: resident.first_tie,
                substeps: context.settings.substeps as f32,
                typical_toughness: (context.parameters.typical_toughness as f32).min(FAR),
                ram_mass: context.clusters.ram_mass as f32,
                ..Zeroable::zeroed()
            },
            steps_per_period: context.sustained.steps_per_period() as u32,
            has_kinematic: model
                .direction
                .controls
                .iter()
                .any(|control| control.is_kinematic()),
            has_bars: model.may_have_reinforcement(),
        });
        Ok(())
    }

    /// Returns what is left of the first edits.
    pub(super) fn take_over(&mut self, edits: &Edits, context: &ImpactContext) -> Result<Records> {
        self.take_over_pieces(context)?;
        self.take_over_bonds(context)?;
        self.take_over_clusters(edits, context)?;
        let vacant = (self.counts.ground_body - self.state.bodies) as usize;
        let first = self.state.bodies as usize;
        (self.compute).write_at(
            gpu::buffers::bodies,
            first,
            &vec![convert::vacant_record(); vacant],
        );
        let has_filters =
            self.resident().is_followed || context.clusters.filters().next().is_some();
        let state = &mut self.resident().state;
        (state.has_begun, state.may_have_filters) = (true, has_filters);
        (state.may_be_altered, state.may_be_remade) = (true, true);
        self.begin_census()?;
        Ok(Records {
            step: edits.step as u32,
            ..Records::default()
        })
    }

    /// Starts the list of breaks afresh.
    pub(in crate::sim::gpu) fn begin_census(&mut self) -> Result<()> {
        self.resident().read_breaks = 0;
        let census = Census {
            bodies: self.state.bodies,
            breaks: 0,
            is_remade: 1,
            is_cut: 0,
        };
        self.compute.write(buffers::census, &[census])
    }

    fn take_over_pieces(&mut self, context: &ImpactContext) -> Result<()> {
        let (pieces, sustained) = (PieceId::all(context.model.pieces.len()), context.sustained);
        let (is_jointed, compute) = (jointed_pieces(true, context), &mut self.compute);
        let state = |piece: PieceId| PieceState {
            translation: sustained.displacements[piece].linear.into(),
            flags: piece_flags(piece, is_jointed[piece], context)
                | (sustained.solved_displacement(piece)).map_or(0, |_| HAS_DISPLACEMENT),
            turn: sustained.displacements[piece].angular.into(),
            padding: [0],
        };
        let ground = PieceState {
            flags: PINNED_PIECE,
            ..Zeroable::zeroed()
        };
        let states = Vec::from_iter(pieces.clone().map(state).chain([ground]));
        compute.write(impact::buffers::piece_states, &states)?;
        compute.write(
            stress::buffers::piece_utilisations,
            &sustained.piece_utilisations,
        )?;
        let words = |load: DSpatialVector| bytemuck::cast(load.as_f32());
        let loads = pieces.map(|piece| PieceLoads {
            resting: words(sustained.load_on(piece)),
            solved: words(
                sustained
                    .solved_loads
                    .get(&piece)
                    .copied()
                    .unwrap_or_default(),
            ),
            ..Zeroable::zeroed()
        });
        compute.write(stress::buffers::piece_loads, &Vec::from_iter(loads))
    }

    fn take_over_bonds(&mut self, context: &ImpactContext) -> Result<()> {
        let (model, compute) = (context.model, &mut self.compute);
        let bonds = BondId::all(model.bonds.len());
        let materials = bonds.clone().map(|id| bond_material(id, context));
        compute.write(impact::buffers::bond_materials, &Vec::from_iter(materials))?;
        let times = bonds.map(|id| NONE * u32::from(context.clusters.is_intact(id)));
        compute.write(impact::buffers::break_times, &Vec::from_iter(times))?;
        let cracks = context.sustained.crack_states.iter().map(|state| Crack {
            grip: state.0.into(),
            is_unreported: 0,
        });
        compute.write(stress::buffers::crack_records, &Vec::from_iter(cracks))?;
        let bars = without_bars(model).into_iter();
        compute.write(
            buffers::bar_states,
            &Vec::from_iter(bars.map(|has_none| SPENT_BAR * u32::from(has_none))),
        )
    }

    fn take_over_clusters(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()> {
        let sustained = context.sustained;
        let record = |id: BodyId| {
            let (edit, own) = (cluster_edit(id, edits, context), sustained.records.get(&id));
            let own = own.copied().unwrap_or_default();
            ClusterRecord {
                angular_velocity: own.angular_velocity.as_vec3(),
                flags: edit.flags | REMADE | (PENDING * u32::from(sustained.pending.contains(&id))),
                solved_angular_velocity: own.solved_angular_velocity.as_vec3(),
                peak: own.peak,
                crack_iterations: own.crack_iterations.into(),
                pieces: edit.pieces,
                filter_until: edit.filter_until,
                ..Zeroable::zeroed()
            }
        };
        let mut records = Vec::from_iter(context.clusters.ids().into_iter().map(record));
        (edits.clusters.iter()).for_each(|&id| records[id].flags |= ALTERED);
        records.resize(context.model.pieces.len(), Zeroable::zeroed());
        self.compute
            .write(stress::buffers::cluster_records, &records)
    }
}
