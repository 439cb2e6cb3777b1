//! Makes structures in parallel, and lists them in order.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::{
    Output,
    chain::Entry,
    folder::{MANIFEST, OVERVIEW},
    overview::Overview,
    site::Identity,
};
use crate::{
    base::{
        error::{Error, Result},
        output::{write_bytes, write_whole},
    },
    town::map::Skipped,
};

const VERSION: u32 = 1;

/// Structures are listed in batches of this many, so that memory does not grow with the town.
const BATCH: usize = 1024;

#[derive(Default, Serialize)]
pub struct Summary {
    pub structures: usize,
    pub states: usize,
    pub kinds: BTreeMap<&'static str, usize>,
    pub skipped: Vec<Skipped>,
}

impl Summary {
    pub(super) fn count(&mut self, identity: &Identity, entry: &Entry) {
        self.structures += 1;
        self.states += entry.states;
        *self.kinds.entry(identity.kind.name()).or_default() += 1;
    }
}

/// An entry, or why its structure is skipped.
pub type Outcome = std::result::Result<Entry, String>;

/// A structure for which `make` gives an input error is skipped.
pub fn attempt(
    output: &Output,
    identity: &Identity,
    make: impl FnOnce() -> Result<Entry>,
) -> Result<Outcome> {
    output.folder.lease.check()?;
    output.folder.clear(&identity.id);
    match catch_unwind(AssertUnwindSafe(make))
        .unwrap_or_else(|_| Err(Error::input("it met a bug in spalt; please report it")))
    {
        Err(Error::Input(reason)) => Ok(Err(reason)),
        other => other.map(Ok),
    }
}

pub fn write(
    output: &Output,
    identities: &[&Identity],
    skipped: Vec<Skipped>,
    make: impl Fn(usize) -> Result<Outcome> + Sync,
) -> Result<Summary> {
    let (mut summary, mut overview) = (
        Summary {
            skipped,
            ..Summary::default()
        },
        Overview::default(),
    );
    let path = output.folder.path.join(MANIFEST);
    let failed = |cause: io::Error| Error::writing(&path, cause);
    write_whole(&path, |out| {
        let head = json!({ "version": VERSION, "crs": output.projection.name(), "origin": output.projection.origin, "copyright": output.credit, "overview": OVERVIEW }).to_string();
        write!(out, "{},\n\"structures\":[", &head[..head.len() - 1]).map_err(failed)?;
        for (batch, first) in identities.chunks(BATCH).zip((0..).step_by(BATCH)) {
            let entries: Vec<_> = (first..first + batch.len())
                .into_par_iter()
                .with_max_len(1)
                .map(&make)
                .collect::<Result<_>>()?;
            for (identity, entry) in batch.iter().zip(entries) {
                match entry {
                    Ok(entry) => {
                        write!(
                            out,
                            "{}\n{}",
                            if summary.structures > 0 { "," } else { "" },
                            entry.listing
                        )
                        .map_err(failed)?;
                        overview.add(identity, &entry.footprint);
                        summary.count(identity, &entry);
                    }
                    Err(reason) => {
                        output.folder.clear(&identity.id);
                        summary
                            .skipped
                            .push(Skipped::new(&identity.source_id, reason));
                    }
                }
            }
        }
        write_bytes(
            &output.folder.path.join(OVERVIEW),
            std::mem::take(&mut overview)
                .into_svg(output.credit)
                .as_bytes(),
        )?;
        writeln!(out, "\n],\n\"skipped\":{:#}}}", json!(summary.skipped)).map_err(failed)
    })?;
    Ok(summary)
}
