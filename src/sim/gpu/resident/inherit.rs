//! Fragments that the host has cut take their parents' places on the device (`split/inherit.wgsl`).

use super::{
    Constants,
    commands::Command,
    edits::{bond_material, put},
    layout::{
        buffers,
        kernels::{cuts, inherit},
    },
};
use crate::{
    base::error::Result,
    gpu::DeferredWrites,
    model::Lineage,
    sim::{
        gpu::{
            GpuSolver,
            edits::HullEdits,
            impact::layout::{self as impact, BondMaterial},
        },
        impact::ImpactContext,
        rules::NONE,
    },
};

pub struct Inheritance {
    /// All that follows from the model alone.
    tables: DeferredWrites,
    constants: Constants,
    hulls: HullEdits,
    /// Each is an id, and that of its parent.
    pieces: Vec<[u32; 2]>,
    bonds: Vec<[u32; 2]>,
    materials: Vec<BondMaterial>,
}

impl GpuSolver {
    /// `made` is the work of one frame, and `context` has the model with it.
    pub(super) fn inherit(&mut self, context: &ImpactContext, made: &Lineage) -> Result<()> {
        let hulls = self.pack_reshaped(context.model, &made.reshaped())?;
        self.compute.defer_writes();
        let constants = self.write_tables(context);
        let (tables, roots) = (self.compute.take_deferred(), made.bond_roots());
        let inheritance = Inheritance {
            tables,
            constants: constants?,
            hulls,
            pieces: (made.pieces.iter().map(|own| [own.id.0, own.parent.0])).collect(),
            bonds: (roots
                .iter()
                .map(|(id, root)| [id.0, root.map_or(NONE, |id| id.0)]))
            .collect(),
            materials: (roots
                .iter()
                .map(|own| bond_material(own.0, context.clusters)))
            .collect(),
        };
        self.issue(Command::Inherit(Box::new(inheritance)))
    }

    pub(super) fn record_inheritance(&mut self, own: &Inheritance) -> Result<()> {
        self.put_hulls(&own.hulls)?;
        (own.tables.iter())
            .try_for_each(|(buffer, bytes)| self.compute.write_bytes(*buffer, bytes))?;
        let resident = self.resident();
        (resident.constants, resident.state.has_inputs) = (Some(own.constants), false);
        self.write_step_inputs()?;
        self.expect_cuts();
        let (ids, compute) = (
            Vec::from_iter(own.bonds.iter().map(|own| own[0])),
            &mut self.compute,
        );
        compute.scatter(impact::buffers::bond_materials, &ids, &own.materials)?;
        for (kernel, origins) in [
            (inherit::inherit_bonds, &own.bonds),
            (inherit::inherit_pieces, &own.pieces),
            (inherit::refresh_fragments, &own.pieces),
        ] {
            put(compute, (buffers::origins, kernel), origins)?;
        }
        compute.run(cuts::open_cut_bodies, self.counts.ground_body);
        Ok(())
    }
}
