//! What a bake was given, so that `--resume` can say what has changed since.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{ApprovedFrames, BakeContext};
use crate::{
    base::{
        digest::Digest,
        error::{Error, Result},
    },
    cache::StoreKey,
};

const MAX_CHANGES_LISTED: usize = 12;
const MAX_VALUE_CHARS: usize = 60;

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    frames: u32,
    /// Each input's value, under the name that messages give it.
    values: BTreeMap<String, String>,
    /// The key of the first layer, once the scene is built.
    pub model: Option<StoreKey>,
}

impl Inputs {
    pub fn of(
        BakeContext {
            scene,
            processor,
            options,
            ..
        }: BakeContext,
    ) -> Self {
        let mut values = scene.settings.clone();
        values.remove("frames");
        for (name, path) in &scene.files {
            let checksum = Digest::of_file(path).map(|digest| digest.to_string());
            values.insert(
                format!("the checksum of {name}"),
                checksum.unwrap_or_default(),
            );
        }
        let others = [
            ("the back end", Some(processor.backend_name().into())),
            (
                "the adapter",
                Some(format!(
                    "{} {}",
                    processor.adapter_name(),
                    processor.driver()
                )),
            ),
            ("the build of spalt", Some(StoreKey::of(&()).to_string())),
            (
                "the take of --from",
                options
                    .approved
                    .as_ref()
                    .map(|approved| approved.cache.identity().to_string()),
            ),
            (
                "--at",
                options
                    .approved
                    .as_ref()
                    .map(|approved| approved.frame.to_string()),
            ),
        ];
        values.extend(
            others
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?))),
        );
        Self {
            frames: scene.frames,
            values,
            model: None,
        }
    }

    /// The first key of the scene that had another value.
    pub fn changed_setting<'s>(&self, settings: &'s BTreeMap<String, String>) -> Option<&'s str> {
        let frames = self.frames.to_string();
        let recorded = |key: &str| {
            if key == "frames" {
                Some(&frames)
            } else {
                self.values.get(key)
            }
        };
        settings
            .iter()
            .find(|(key, value)| recorded(key) != Some(value))
            .map(|(key, _)| key.as_str())
    }

    pub fn continues(&self, approved: &ApprovedFrames) -> bool {
        self.values.get("the take of --from") == Some(&approved.cache.identity().to_string())
            && self.values.get("--at") == Some(&approved.frame.to_string())
    }

    pub fn check_against(&self, earlier: &Self, cache: &Path) -> Result<()> {
        let shown = |value: Option<&String>| match value {
            Some(value) if value.chars().count() > MAX_VALUE_CHARS => {
                String::from_iter(value.chars().take(MAX_VALUE_CHARS)) + "..."
            }
            value => value.cloned().unwrap_or("not set".into()),
        };
        let names = BTreeSet::from_iter(self.values.keys().chain(earlier.values.keys()));
        let pairs = names
            .into_iter()
            .map(|name| (name, earlier.values.get(name), self.values.get(name)));
        let mut changes = Vec::from_iter(
            pairs
                .filter(|(_, was, is)| was != is)
                .map(|(name, was, is)| format!("{name} was {}, and is {}", shown(was), shown(is))),
        );
        if self.frames < earlier.frames {
            changes.push(format!(
                "frames was {}, and is {}; a shot can only grow",
                earlier.frames, self.frames
            ));
        }
        if self.frames == earlier.frames && self.model.is_some() && self.model != earlier.model {
            changes.push(
                "an element, or a file that one of the scene's files names, is not the same".into(),
            );
        }
        if changes.is_empty() {
            return Ok(());
        }
        changes.truncate(MAX_CHANGES_LISTED);
        Err(Error::in_file(
            cache,
            format!(
                "this bake cannot be resumed, since\n  {}\nundo that, or bake without --resume",
                changes.join("\n  ")
            ),
        ))
    }
}
