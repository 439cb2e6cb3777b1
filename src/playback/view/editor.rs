//! Serves one blueprint for editing, and saves it only while it is valid.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::http::{HttpError, Request, Response};
use crate::{
    base::{
        error::{Error, Result},
        output::{save_edited, write_bytes},
    },
    procedural::structure::{Drawing, ResolvedDrawing, span::interior_point},
};

pub struct Editor {
    path: PathBuf,
    saving: Mutex<()>,
}

#[derive(Deserialize)]
struct Posted {
    drawing: Drawing,
    /// The checksum of the file that the page started from.
    revision: Option<u32>,
}

impl Editor {
    /// An invalid blueprint opens too, so that it can be repaired.
    pub fn new(path: &Path) -> Result<Self> {
        Drawing::read(path)?;
        // Saving would replace a link, and leave its file as it was.
        Ok(Self {
            path: path
                .canonicalize()
                .map_err(|cause| Error::reading(path, cause))?,
            saving: Mutex::default(),
        })
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        fs::read(&self.path).map_err(|cause| Error::reading(&self.path, cause))
    }

    pub(super) fn route(
        &self,
        Request { path, body }: &Request,
    ) -> std::result::Result<Response, HttpError> {
        let posted = body
            .as_deref()
            .map(serde_json::from_slice::<Posted>)
            .transpose()
            .map_err(|cause| HttpError::malformed(&cause.to_string()))?;
        Ok(Response::json(&match (path.as_str(), posted) {
            ("/blueprint", None) => {
                let name = self.path.file_name().unwrap_or_default().to_string_lossy();
                json!({ "name": name, "revision": crc32fast::hash(&self.bytes()?), "drawing": Drawing::read(&self.path)? })
            }
            ("/check", Some(posted)) => check(&posted.drawing),
            ("/blueprint", Some(posted)) => self.save(&posted)?,
            _ => return Err(HttpError::not_found()),
        }))
    }

    fn save(&self, Posted { drawing, revision }: &Posted) -> Result<Value> {
        let _guard = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut report, before) = (check(drawing), self.bytes()?);
        if revision.is_some_and(|revision| revision != crc32fast::hash(&before)) {
            report["faults"] = json!([{ "message": "the file has changed since this page opened it; reload the page" }]);
        }
        if report["faults"] == json!([]) {
            let text = drawing.to_toml();
            self.back_up(&before)?;
            save_edited(&self.path, text.as_bytes())?;
            report["revision"] = crc32fast::hash(text.as_bytes()).into();
        }
        Ok(report)
    }

    /// Backs up a file that has comments or a layout of its own, which saving does not keep.
    fn back_up(&self, bytes: &[u8]) -> Result<()> {
        if Drawing::read(&self.path).is_ok_and(|drawing| drawing.to_toml().as_bytes() == bytes) {
            return Ok(());
        }
        let mut paths = (1..).map(|number| {
            self.path.with_added_extension(if number == 1 {
                "bak".into()
            } else {
                format!("{number}.bak")
            })
        });
        paths
            .find(|path| !path.exists())
            .map_or(Ok(()), |path| write_bytes(&path, bytes))
    }
}

/// A drawing's faults, and each storey's rooms.
fn check(drawing: &Drawing) -> Value {
    if let Err(message) = drawing.check_numbers() {
        return json!({ "faults": [{ "message": message }], "rooms": [] });
    }
    let ResolvedDrawing {
        mut floors,
        violations: faults,
        ..
    } = ResolvedDrawing::new(drawing);
    floors.dedup_by_key(|floor| floor.0);
    let rooms = floors.iter().map(|(_, floor)| Vec::from_iter(floor.rooms.iter().map(|room| json!({ "use": room.purpose, "rings": room.region, "at": interior_point(&room.region) }))));
    json!({ "faults": faults, "rooms": Vec::from_iter(rooms) })
}
