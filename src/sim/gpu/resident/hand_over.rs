//! What the device takes over from the host in the first step: the pieces, bonds, joints and clusters as they are
//! then, and the loads that the check of static equilibrium has found.

use bytemuck::Zeroable;

use super::{
    Constants,
    commands::Command,
    edits::bond_material,
    layout::{Census, buffers},
};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, PieceId, frame::Presence},
    sim::{
        gpu::{
            self, GpuSolver,
            convert::{self, flag_bits},
            impact::layout::{
                self as impact, ABSENT_PIECE, ALTERED, BASE_PIECE, CRUSHED_PIECE, DRIVEN_CLUSTER,
                DRIVEN_PIECE, HANDED_ON, HAS_DISPLACEMENT, HELD_PIECE, ImpactInputs, JOINTED_PIECE,
                OWN_LAYER_PIECE, PENDING, PINNED_PIECE, PieceState, REMADE, REPLAYED_PIECE,
                SPLIT_OFF, WAITING_PIECE,
            },
            stress::layout::{self as stress, ClusterRecord, Crack, PieceLoads},
        },
        impact::ImpactContext,
        rules::{FAR, NONE, breaking::MAX_BONDS_PER_PIECE},
        solve::{joints::Joints, ties::without_bars},
        spatial::DSpatialVector,
        split::clusters::Pin,
    },
};

/// `SPENT` in `bars.wgsl`.
const SPENT_BAR: u32 = 1;

impl GpuSolver {
    /// Begins the step after so many, at `time`. Only the first looks at the host's state.
    pub(in crate::sim) fn begin_step(
        &mut self,
        steps: u64,
        time: f64,
        context: &ImpactContext,
        joints: &Joints,
    ) -> Result<()> {
        let is_set_up = self.resident().has_constants();
        if !is_set_up {
            release_freed_memory();
            self.write_springs(context.model, context.clusters)?;
            self.write_wheels(context.model, context.clusters)?;
            self.resident().constants = Some(self.write_tables(context)?);
        }
        if self.begun().is_none() {
            self.take_over(steps as u32, time, context, joints)?;
        }
        if !is_set_up {
            // The driver keeps a copy of each upload until the device has taken it.
            self.compute.finish()?;
            release_freed_memory();
        }
        self.issue(Command::BeginStep(steps as u32))
    }

    /// Sends what changes only when pieces are cut.
    pub(super) fn write_tables(&mut self, context: &ImpactContext) -> Result<Constants> {
        let model = context.model;
        self.write_shapes(context)?;
        self.write_selections(model)?;
        self.write_controls(model)?;
        let stops = self.write_joint_shapes(context)?;
        let (compute, all_stops) = (&mut self.compute, stops[0] + stops[1]);
        compute.reserve(impact::buffers::stops, all_stops as usize)?;
        compute.reserve(impact::buffers::stop_reports, all_stops as usize)?;
        compute.reserve(impact::buffers::group_marks, model.pieces.len() + 1)?;
        let (resident, controls) = (self.resident(), &model.direction.controls);
        Ok(Constants {
            inputs: ImpactInputs {
                bonds: model.bonds.len() as u32,
                stops: all_stops,
                first_storey: resident.joint_sizes.joints,
                first_tie: resident.joint_sizes.slots(),
                substeps: context.settings.substeps as f32,
                typical_toughness: (context.parameters.typical_toughness as f32).min(FAR),
                ram_mass: context.clusters.ram_mass as f32,
                ..Zeroable::zeroed()
            },
            steps_per_period: context.sustained.steps_per_period() as u32,
            stops,
            has_kinematic: controls.iter().any(|control| control.is_kinematic()),
            has_later_layers: controls.iter().any(|control| control.in_later_layer),
            has_bars: model.may_have_reinforcement(),
        })
    }

    fn take_over(
        &mut self,
        step: u32,
        time: f64,
        context: &ImpactContext,
        joints: &Joints,
    ) -> Result<()> {
        self.take_over_pieces(context)?;
        self.take_over_bonds(context)?;
        self.take_over_clusters(step, time, context)?;
        self.take_over_joints(joints, context)?;
        let vacant = (self.counts.ground_body - self.state.bodies) as usize;
        let first = self.state.bodies as usize;
        (self.compute).write_at(
            gpu::buffers::bodies,
            first,
            &vec![convert::vacant_record(); vacant],
        );
        let has_filters =
            self.resident().joint_sizes.has_wheels || context.clusters.filters().next().is_some();
        let state = &mut self.resident().state;
        (state.has_begun, state.may_have_filters) = (true, has_filters);
        (state.may_be_altered, state.may_be_remade) = (true, true);
        self.make_room_for_scene_joints()?;
        self.begin_census()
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
        let (mut is_jointed, compute) = (vec![false; pieces.len()], &mut self.compute);
        (context.model.jointed_pieces()).for_each(|piece| is_jointed[piece] = true);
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
        let materials = bonds.clone().map(|id| bond_material(id, context.clusters));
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

    fn take_over_clusters(&mut self, step: u32, time: f64, context: &ImpactContext) -> Result<()> {
        let (clusters, sustained) = (context.clusters, context.sustained);
        let record = |id: BodyId| {
            let cluster = clusters.get(id);
            let own = sustained.records.get(&id).copied().unwrap_or_default();
            let filter_seconds = clusters
                .filter(id)
                .map_or(0.0, |filter| filter.until - time);
            let flags = [
                (true, REMADE),
                (sustained.pending.contains(&id), PENDING),
                (clusters.is_altered(id), ALTERED),
                (clusters.is_new(id), SPLIT_OFF),
                (cluster.is_kinematic(), DRIVEN_CLUSTER),
                (cluster.presence == Presence::HandedOn, HANDED_ON),
            ];
            ClusterRecord {
                angular_velocity: own.angular_velocity.as_vec3(),
                flags: flag_bits(flags),
                solved_angular_velocity: own.solved_angular_velocity.as_vec3(),
                peak: own.peak,
                crack_iterations: own.crack_iterations.into(),
                pieces: cluster.pieces.len() as u32,
                filter_until: step + (filter_seconds / context.settings.step).ceil() as u32,
                ..Zeroable::zeroed()
            }
        };
        let mut records = Vec::from_iter(context.clusters.ids().into_iter().map(record));
        records.resize(context.model.pieces.len(), Zeroable::zeroed());
        self.compute
            .write(stress::buffers::cluster_records, &records)
    }
}

/// Setting up frees over a kilobyte for each piece. The allocator would keep that for the host, which now needs little.
fn release_freed_memory() {
    mimalloc::collect(true);
}

fn piece_flags(id: PieceId, is_jointed: bool, context: &ImpactContext) -> u32 {
    let (model, clusters) = (context.model, context.clusters);
    let (pin, control, is_pinned) = (
        clusters.pin(id),
        model.control_of(id),
        clusters.is_pinned(id),
    );
    let is_base = is_pinned && clusters.graph.around(id).len() > MAX_BONDS_PER_PIECE;
    let flags = [
        (is_pinned, PINNED_PIECE),
        (clusters.is_crushed(id), CRUSHED_PIECE),
        (pin.drives(control), DRIVEN_PIECE),
        (pin.drives(control) && control.replayed, REPLAYED_PIECE),
        (pin.waits_for_impact(control), WAITING_PIECE),
        (is_base, BASE_PIECE),
        (matches!(pin, Pin::Absent(_)), ABSENT_PIECE),
        (!control.in_later_layer, OWN_LAYER_PIECE),
        (is_jointed, JOINTED_PIECE),
        (pin == Pin::Held, HELD_PIECE),
    ];
    flag_bits(flags)
}
