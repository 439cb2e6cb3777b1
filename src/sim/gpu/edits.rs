//! The host's edits of bodies (`shaders/edit`). Each outdates the contacts.

use rayon::prelude::*;

use super::{
    GpuSolver, ITEMS_PER_TASK, buffers, convert, hulls::PackedHulls, kernels, layout::Hull,
};
use crate::{
    base::error::Result,
    model::{BodyId, Model, PieceId},
    sim::{collide::colliders::CoreHulls, rigid::Body, rules::NONE},
};

/// New records for some hulls, whose vertices and faces are on the device already.
pub struct HullEdits {
    indices: Vec<u32>,
    hulls: Vec<Hull>,
}

impl GpuSolver {
    /// Appends some pieces' new vertices and faces. Nothing reads those until `put_hulls`, so no gate need hold them back.
    pub(super) fn pack_reshaped(&mut self, model: &Model, pieces: &[PieceId]) -> Result<HullEdits> {
        let packed = PackedHulls::of_pieces(model, pieces, self.settings.origin, self.shapes_end);
        if (packed.lengths(0).iter()).any(|&(buffer, length)| length > self.compute.length(buffer))
        {
            self.settle()?;
            for (buffer, length) in packed.lengths(2 * model.unused_spares().len()) {
                self.compute.grow(buffer, length)?;
            }
        }
        packed.upload_shapes(&mut self.compute);
        (self.shapes_end, self.core_hulls) = (packed.end(), CoreHulls::new(model));
        self.piece_masses = model
            .pieces
            .iter()
            .map(|own| own.mass.mass as f32)
            .collect();
        let first = |id: u32| self.hull_pieces.partition_point(|own| own.0 < id) as u32;
        Ok(HullEdits {
            indices: pieces
                .iter()
                .flat_map(|id| first(id.0)..first(id.0 + 1))
                .collect(),
            hulls: packed.hulls,
        })
    }

    pub(super) fn put_hulls(&mut self, edits: &HullEdits) -> Result<()> {
        self.outdate_contacts();
        self.compute.stage("edits");
        (self.compute).run_with(
            kernels::edit::forget_shape,
            self.state.old_contacts,
            [NONE, 0, 0],
        );
        self.compute
            .scatter(buffers::hulls, &edits.indices, &edits.hulls)
    }

    /// Each body comes with its pieces, if those have changed.
    pub(super) fn put_bodies(&mut self, bodies: &[(&Body, Option<&[PieceId]>)]) -> Result<()> {
        if bodies.is_empty() {
            return Ok(());
        }
        self.settle()?;
        let (core_hulls, origin) = (&self.core_hulls, self.settings.origin);
        let record = |&(body, pieces): &(&Body, Option<&[PieceId]>)| {
            convert::body_record(body, pieces.map(|own| core_hulls.of(body, own)), origin)
        };
        let records =
            Vec::from_par_iter(bodies.par_iter().with_min_len(ITEMS_PER_TASK).map(record));
        let (mut ids, mut moves) = (Vec::new(), Vec::new());
        for (body, pieces) in bodies {
            ids.push(body.id);
            moves.extend((pieces.unwrap_or_default().iter()).map(|piece| [piece.0, body.id.0]));
            self.state.bodies = self.state.bodies.max(body.id.0 + 1);
        }
        if let Some(mirror) = &mut self.mirror {
            mirror.put_bodies(&ids, &records, self.state.bodies);
        }
        self.outdate_contacts();
        let compute = &mut self.compute;
        compute.stage("edits");
        compute.write(buffers::body_ids, &ids)?;
        compute.write(buffers::body_records, &records)?;
        compute.write(buffers::piece_moves, &moves)?;
        compute.run(kernels::edit::put_bodies, ids.len() as u32);
        compute.run(kernels::edit::move_pieces, moves.len() as u32);
        Ok(())
    }

    pub(super) fn wake_bodies(&mut self, ids: &[BodyId]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        if let Some(mirror) = &mut self.mirror {
            mirror.wake_bodies(ids);
        }
        self.outdate_contacts();
        self.compute.stage("edits");
        self.compute.write(buffers::body_ids, ids)?;
        (self.compute).run(kernels::edit::wake_bodies, ids.len() as u32);
        Ok(())
    }

    /// Gives a piece that has a proxy the hull that it now collides as.
    pub(super) fn write_hull_of(&mut self, piece: PieceId) {
        let hulls = &self.proxied[&piece];
        let hull = match self.dropped_proxies.contains(&piece) {
            true => hulls.own,
            false => hulls.proxy,
        };
        self.compute.write_at(buffers::hulls, hulls.index, &[hull]);
    }

    /// Keeps the next pass from using the manifolds of a piece's proxy again.
    pub(super) fn forget_shape(&mut self, piece: PieceId) {
        self.outdate_contacts();
        self.compute.stage("edits");
        let hull = [self.proxied[&piece].index as u32, 0, 0];
        (self.compute).run_with(kernels::edit::forget_shape, self.state.old_contacts, hull);
    }
}
