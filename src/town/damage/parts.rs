//! Shards a town over several machines, which take the structures round-robin. Each leaves its
//! entries, which a last run gathers into the manifest.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    MANIFEST, Output, Summary,
    manifest::{self, Outcome},
    site::Identity,
};
use crate::{
    base::{
        error::{Error, Result},
        output::write_bytes,
    },
    town::map::Skipped,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Sharding {
    All,
    /// The part's number from 1, and the number of parts.
    Part(usize, usize),
    Gather(usize),
}

fn path_of(folder: &Path, number: usize, count: usize) -> PathBuf {
    folder.join(format!(".part-{number}-of-{count}.json"))
}

fn missing_part(folder: &Path, number: usize, count: usize) -> Error {
    Error::in_file(
        folder,
        format!("part {number} is not there; run --part {number}/{count} first"),
    )
}

impl Sharding {
    /// Checks for missing parts before the folder is touched, so that gathering twice keeps the
    /// manifest.
    pub(super) fn check(self, folder: &Path) -> Result<()> {
        let Self::Gather(count) = self else {
            return Ok(());
        };
        match (1..=count).find(|&number| !path_of(folder, number, count).is_file()) {
            None => Ok(()),
            Some(_) if folder.join(MANIFEST).is_file() => Err(Error::in_file(
                folder,
                "this has its manifest already, and no parts to gather",
            )),
            Some(number) => Err(missing_part(folder, number, count)),
        }
    }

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
                    &path_of(&output.folder.path, number, count),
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
        let part = fs::read(path_of(&output.folder.path, number, count))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Vec<_>>(&bytes).ok());
        made.extend(part.ok_or_else(|| missing_part(&output.folder.path, number, count))?);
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
    (1..=count).for_each(|number| _ = fs::remove_file(path_of(&output.folder.path, number, count)));
    Ok(summary)
}
