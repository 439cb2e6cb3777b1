//! A layer in the store, with the fragments that were cut while it was simulated.

use super::{Cache, IdMap};
use crate::{
    base::error::Result,
    model::{Lineage, Shot, frame::Frame},
};

pub struct StoredLayer {
    pub cache: Cache,
    fragments: Option<Fragments>,
}

struct Fragments {
    /// The layer's shot, with the fragments in the rows of the spares that they took.
    shot: Shot,
    /// From the cache's rows to those.
    ids: IdMap,
    lineage: Lineage,
}

impl StoredLayer {
    /// The layer as it was stored. Each piece that has shattered follows its heir.
    pub fn new(cache: Cache) -> Self {
        Self {
            cache,
            fragments: None,
        }
    }

    /// The layer's shot comes as it was before the cuts, and after them.
    pub fn with_fragments(cache: Cache, before: &Shot, shot: Shot, lineage: Lineage) -> Self {
        let ids = IdMap::between(&cache.shot, before);
        Self {
            cache,
            fragments: Some(Fragments { shot, ids, lineage }),
        }
    }

    pub fn shot(&self) -> &Shot {
        (self.fragments.as_ref()).map_or(&self.cache.shot, |own| &own.shot)
    }

    pub fn frame(&self, number: u32) -> Result<Frame> {
        let frame = self.cache.frame(number)?;
        let Some(Fragments { shot, ids, lineage }) = &self.fragments else {
            return Ok(frame);
        };
        let mut frame = ids.frame(&frame);
        lineage.complete(&mut frame, number, shot.header.time_of(number));
        Ok(frame)
    }
}
