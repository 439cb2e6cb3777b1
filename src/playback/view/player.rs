//! Answers a few fixed paths about one cache.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    http::{HttpError, Response},
    payload::OpenShot,
};
use crate::base::error::Result;

pub struct Player {
    path: PathBuf,
    shot: Mutex<Arc<OpenShot>>,
}

impl Player {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            shot: Mutex::new(OpenShot::open(path)?.into()),
        })
    }

    /// The open shot and its last baked frame. A new bake into the same folder is opened in its
    /// place.
    fn latest(&self) -> Result<(Arc<OpenShot>, u32)> {
        let mut shot = self.shot.lock().unwrap_or_else(PoisonError::into_inner);
        let last = shot.cache.last_frame_at(&self.path, shot.take);
        if last.is_none() {
            *shot = OpenShot::open(&self.path)?.into();
        }
        Ok((shot.clone(), last.unwrap_or(shot.cache.last_frame)))
    }

    pub(super) fn route(&self, path: &str) -> std::result::Result<Response, HttpError> {
        let (shot, last) = self.latest()?;
        let below = |text: &str, count: usize| {
            text.parse::<u32>()
                .ok()
                .filter(|&number| (number as usize) < count)
                .ok_or(HttpError::not_found())
        };
        let (frames, pieces) = (last as usize + 1, shot.cache.shot.pieces.len());
        let response = match Vec::from_iter(path.split('/').skip(1))[..] {
            ["status"] => {
                Response::json(&serde_json::json!({ "take": shot.take.to_string(),  "last": last }))
            }
            ["shot"] => Response::json(&shot.description()),
            ["geometry"] => Response::bytes(shot.geometry()),
            ["bonds"] => Response::bytes(shot.bonds(last)?),
            ["frame", number] => Response::bytes(shot.frame(below(number, frames)?)?),
            ["frame", number, "piece", id] => {
                Response::json(&shot.piece(below(number, frames)?, below(id, pieces)?)?)
            }
            _ => return Err(HttpError::not_found()),
        };
        Ok(Response {
            take: Some(shot.take),
            ..response
        })
    }
}
