//! Answers a few fixed paths about one cache.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    http::{Refusal, Response},
    payload::Showing,
};
use crate::base::error::Result;

pub struct Player {
    path: PathBuf,
    showing: Mutex<Arc<Showing>>,
}

impl Player {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            showing: Mutex::new(Showing::open(path)?.into()),
        })
    }

    /// With its last frame by now. It follows a new bake into the same folder.
    fn latest(&self) -> Result<(Arc<Showing>, u32)> {
        let mut showing = self.showing.lock().unwrap_or_else(PoisonError::into_inner);
        let last = showing.cache.last_frame_at(&self.path, showing.take);
        if last.is_none() {
            *showing = Showing::open(&self.path)?.into();
        }
        Ok((showing.clone(), last.unwrap_or(showing.cache.last_frame)))
    }

    pub(super) fn route(&self, path: &str) -> std::result::Result<Response, Refusal> {
        let (showing, last) = self.latest()?;
        let below = |text: &str, count: usize| {
            text.parse::<u32>()
                .ok()
                .filter(|&number| (number as usize) < count)
                .ok_or(Refusal::not_found())
        };
        let (frames, pieces) = (last as usize + 1, showing.cache.shot.pieces.len());
        let response = match Vec::from_iter(path.split('/').skip(1))[..] {
            ["status"] => Response::json(
                &serde_json::json!({ "take": showing.take.to_string(),  "last": last }),
            ),
            ["shot"] => Response::json(&showing.description()),
            ["geometry"] => Response::bytes(showing.geometry()),
            ["bonds"] => Response::bytes(showing.bonds(last)?),
            ["frame", number] => Response::bytes(showing.frame(below(number, frames)?)?),
            ["frame", number, "piece", id] => {
                Response::json(&showing.piece(below(number, frames)?, below(id, pieces)?)?)
            }
            _ => return Err(Refusal::not_found()),
        };
        Ok(Response {
            take: Some(showing.take),
            ..response
        })
    }
}
