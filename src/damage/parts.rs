//! A town made on several machines. They take the structures in turn. Each leaves its listings,
//! which a last run gathers into the manifest.

use std::{collections::HashMap, fs, path::PathBuf};

use rayon::prelude::*;

use super::{
    Output, Summary,
    manifest::{self, Outcome},
    site::Identity,
};
use crate::{
    error::{Error, Result},
    map::Skipped,
    output::write_bytes,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    All,
    /// Its number from 1, and how many there are.
    Part(usize, usize),
    Gather(usize),
}

fn path_of(output: &Output, number: usize, count: usize) -> PathBuf {
    output
        .folder
        .path
        .join(format!(".part-{number}-of-{count}.json"))
}

impl Share {
    pub(super) fn run(
        self,
        output: &Output,
        identities: &[&Identity],
        skipped: Vec<Skipped>,
        make: impl Fn(usize) -> Result<Outcome> + Sync,
    ) -> Result<Summary> {
        match self {
            Self::All => manifest::write(output, identities, skipped, make),
            Self::Gather(count) => gather(output, identities, skipped, count),
            Self::Part(number, count) => {
                let own = Vec::from_iter((number - 1..identities.len()).step_by(count));
                let made: Vec<_> = own
                    .par_iter()
                    .with_max_len(1)
                    .map(|&index| Ok((&identities[index].id, make(index)?)))
                    .collect::<Result<_>>()?;
                write_bytes(
                    &path_of(output, number, count),
                    &serde_json::to_vec(&made).map_err(Error::failure)?,
                )?;
                let mut summary = Summary::default();
                for (&index, (_, outcome)) in own.iter().zip(made) {
                    match outcome {
                        Ok(entry) => summary.count(identities[index], &entry),
                        Err(reason) => summary
                            .skipped
                            .push(Skipped::new(&identities[index].source_id, reason)),
                    }
                }
                Ok(summary)
            }
        }
    }
}

fn gather(
    output: &Output,
    identities: &[&Identity],
    skipped: Vec<Skipped>,
    count: usize,
) -> Result<Summary> {
    let mut made = HashMap::<String, Outcome>::new();
    for number in 1..=count {
        let part = fs::read(path_of(output, number, count))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Vec<_>>(&bytes).ok());
        made.extend(part.ok_or_else(|| {
            Error::in_file(
                &output.folder.path,
                format!("part {number} is not there; run --part {number}/{count} first"),
            )
        })?);
    }
    let outcome = |index: usize| {
        made.get(&identities[index].id).cloned().ok_or_else(|| {
            Error::in_file(
                &output.folder.path,
                "the parts are of another map; run them again",
            )
        })
    };
    let summary = manifest::write(output, identities, skipped, outcome)?;
    (1..=count).for_each(|number| _ = fs::remove_file(path_of(output, number, count)));
    Ok(summary)
}
