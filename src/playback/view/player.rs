//! Answers a few fixed paths about one cache.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    http::{HttpError, Response},
    payload::OpenShot,
};
use crate::{base::error::Result, model::PieceId};

pub struct Player {
    path: PathBuf,
    open_shot: Mutex<Arc<OpenShot>>,
}

impl Player {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            open_shot: Mutex::new(OpenShot::open(path)?.into()),
        })
    }

    /// The open shot and its last baked frame. A new bake into the same folder is opened in its
    /// place.
    fn latest(&self) -> Result<(Arc<OpenShot>, u32)> {
        let mut open_shot = self
            .open_shot
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let last = open_shot.cache.last_frame_at(&self.path, open_shot.take);
        if last.is_none() {
            *open_shot = OpenShot::open(&self.path)?.into();
        }
        Ok((
            open_shot.clone(),
            last.unwrap_or(open_shot.cache.last_frame),
        ))
    }

    pub(super) fn route(&self, path: &str) -> std::result::Result<Response, HttpError> {
        let (open_shot, last) = self.latest()?;
        let below = |text: &str, count: usize| {
            text.parse::<u32>()
                .ok()
                .filter(|&number| (number as usize) < count)
                .ok_or(HttpError::not_found())
        };
        let (frames, pieces) = (last as usize + 1, open_shot.cache.shot.pieces.len());
        let response = match Vec::from_iter(path.split('/').skip(1))[..] {
            ["status"] => Response::json(
                &serde_json::json!({ "take": open_shot.take.to_string(),  "last": last }),
            ),
            ["shot"] => Response::json(&open_shot.description()),
            ["geometry"] => Response::bytes(open_shot.geometry()),
            ["bonds"] => Response::bytes(open_shot.bonds(last)?),
            ["frame", number] => Response::bytes(open_shot.frame(below(number, frames)?)?),
            ["frame", number, "piece", id] => Response::json(
                &open_shot.piece(below(number, frames)?, PieceId(below(id, pieces)?))?,
            ),
            _ => return Err(HttpError::not_found()),
        };
        Ok(Response {
            take: Some(open_shot.take),
            ..response
        })
    }
}
