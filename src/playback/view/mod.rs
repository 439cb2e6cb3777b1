//! The server of the viewer and of the blueprint editor. It listens only on loopback.

mod editor;
mod http;
mod payload;
mod player;

use std::{
    net::{TcpListener, TcpStream},
    path::Path,
    thread,
};

use crate::base::{error::Result, paths::extension};
use editor::Editor;
use http::{HttpError, Request, Response};
use player::Player;

macro_rules! page {
    ($($name:literal: $kind:literal),*) => {[$((concat!("/", $name), $kind, include_str!(concat!("../../../viewer/", $name)))),*]};
}

const PLAYER: [(&str, &str, &str); 7] = page!(
    "index.html": "text/html",
    "style.css": "text/css",
    "main.js": "text/javascript",
    "camera.js": "text/javascript",
    "painter.js": "text/javascript",
    "shaders.js": "text/javascript",
    "shot.js": "text/javascript"
);

const EDITOR: [(&str, &str, &str); 5] = page!(
    "editor.html": "text/html",
    "editor.css": "text/css",
    "editor.js": "text/javascript",
    "drafting.js": "text/javascript",
    "sheet.js": "text/javascript"
);

pub enum Server {
    Player(Player),
    Editor(Editor),
}

impl Server {
    /// A server for the cache or blueprint at `path`.
    pub fn new(path: &Path) -> Result<Self> {
        if extension(path) == "toml" && !path.is_dir() {
            Editor::new(path).map(Self::Editor)
        } else {
            Player::new(path).map(Self::Player)
        }
    }

    /// Answers requests for ever.
    pub fn serve(&self, listener: &TcpListener) {
        thread::scope(|scope| {
            for stream in listener.incoming().flatten() {
                // Where no thread can start, the browser sees a closed connection and asks again.
                let _ = thread::Builder::new().spawn_scoped(scope, move || self.answer(&stream));
            }
        });
    }

    fn answer(&self, stream: &TcpStream) {
        let response = http::read(stream, matches!(self, Self::Editor(_)))
            .and_then(|request| self.route(&request));
        // A browser hangs up on what it no longer needs.
        let _ = http::send(stream, response);
    }

    fn route(&self, request: &Request) -> std::result::Result<Response, HttpError> {
        let page: &[_] = if matches!(self, Self::Editor(_)) {
            &EDITOR
        } else {
            &PLAYER
        };
        let path = if request.path == "/" {
            page[0].0
        } else {
            &request.path
        };
        match (page.iter().find(|file| file.0 == path), self) {
            (Some(&(_, content_type, text)), _) => Ok(Response {
                content_type,
                body: text.into(),
                take: None,
            }),
            (None, Self::Player(player)) => player.route(path),
            (None, Self::Editor(editor)) => editor.route(request),
        }
    }
}
