//! The viewer's server. It answers a few fixed paths about one cache, and only on loopback.

mod http;
mod payload;

use std::{
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use crate::error::Result;
use http::{Refusal, Response};
use payload::Showing;

macro_rules! page {
    ($($name:literal: $kind:literal),*) => {[$((concat!("/", $name), $kind, include_str!(concat!("../../viewer/", $name)))),*]};
}

const PAGE: [(&str, &str, &str); 7] = page!(
    "index.html": "text/html",
    "style.css": "text/css",
    "main.js": "text/javascript",
    "camera.js": "text/javascript",
    "painter.js": "text/javascript",
    "shaders.js": "text/javascript",
    "shot.js": "text/javascript"
);

pub struct Server {
    path: PathBuf,
    showing: Mutex<Arc<Showing>>,
}

impl Server {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            showing: Mutex::new(Showing::open(path, 0)?.into()),
        })
    }

    /// It does not return.
    pub fn serve(&self, listener: &TcpListener) {
        thread::scope(|scope| {
            for stream in listener.incoming().flatten() {
                // Where no thread can start, the browser sees a closed connection and asks again.
                let _ = thread::Builder::new().spawn_scoped(scope, move || self.answer(&stream));
            }
        });
    }

    fn answer(&self, stream: &TcpStream) {
        let response = http::read_path(stream).and_then(|path| self.route(&path));
        // A browser hangs up on what it no longer needs.
        let _ = http::send(stream, response);
    }

    /// With its last frame by now. It follows a new bake into the same folder.
    fn latest(&self) -> Result<(Arc<Showing>, u32)> {
        let mut showing = self.showing.lock().unwrap_or_else(PoisonError::into_inner);
        let last = showing.cache.last_frame_at(&self.path);
        if last.is_none() {
            *showing = Showing::open(&self.path, showing.take + 1)?.into();
        }
        Ok((showing.clone(), last.unwrap_or(showing.cache.last_frame)))
    }

    fn route(&self, path: &str) -> std::result::Result<Response, Refusal> {
        let path = if path == "/" { PAGE[0].0 } else { path };
        if let Some(&(_, kind, text)) = PAGE.iter().find(|file| file.0 == path) {
            return Ok(Response {
                kind,
                body: text.into(),
            });
        }
        let (showing, last) = self.latest()?;
        let below = |text: &str, count: usize| {
            text.parse::<u32>()
                .ok()
                .filter(|&number| (number as usize) < count)
                .ok_or(Refusal::not_found())
        };
        let (frames, pieces) = (last as usize + 1, showing.cache.shot.pieces.len());
        Ok(match Vec::from_iter(path.split('/').skip(1))[..] {
            ["status"] => {
                Response::json(&serde_json::json!({ "take": showing.take, "last": last }))
            }
            ["shot"] => Response::json(&showing.description()),
            ["geometry"] => Response::bytes(showing.geometry()),
            ["bonds"] => Response::bytes(showing.bonds(last)?),
            ["frame", number] => Response::bytes(showing.frame(below(number, frames)?)?),
            ["frame", number, "piece", id] => {
                Response::json(&showing.piece(below(number, frames)?, below(id, pieces)?)?)
            }
            _ => return Err(Refusal::not_found()),
        })
    }
}
