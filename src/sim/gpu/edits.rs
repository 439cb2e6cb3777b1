//! The host's edits of bodies (`shaders/edit`). Each outdates the contacts.

use rayon::prelude::*;

use super::{GpuSolver, ITEMS_PER_TASK, buffers, convert, kernels};
use crate::{
    base::error::Result,
    model::{BodyId, PieceId},
    sim::rigid::Body,
};

impl GpuSolver {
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
