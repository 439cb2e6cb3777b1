//! `spalt view`.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
};

use crate::{
    inputs::{HOUSE, in_readers, readers_shot},
    support::Folder,
    testing::skip_unless_required,
    tools::NODE_MODULES,
};

struct Viewer {
    process: Child,
    url: String,
}

impl Viewer {
    fn status(&self) -> serde_json::Value {
        let answer = self.ask("GET /status", "localhost");
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn start(folder: &Folder, shown: &str) -> Self {
        let mut process = folder
            .command(&["view", shown, "--port", "0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self { process, url }
    }

    fn ask(&self, request: &str, host: &str) -> String {
        let mut stream =
            TcpStream::connect(self.url.trim_start_matches("http://").trim_end_matches('/'))
                .unwrap();
        stream
            .write_all(format!("{request} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())
            .unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        String::from_utf8_lossy(&answer).into_owned()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn it_serves_only_that_cache_under_loopback_names_and_follows_its_bake() {
    let folder = readers_shot();
    let [finished, frame] =
        ["finished.json", "frames/000014.bin"].map(|name| folder.path("shot/take-1").join(name));
    fs::remove_file(finished).unwrap();
    fs::rename(&frame, folder.path("later")).unwrap();
    let viewer = Viewer::start(&folder, "shot");
    assert!(viewer.url.starts_with("http://127.0.0.1:"));
    for (request, host, status) in [
        ("GET /", "localhost:1234", "200"),
        ("GET /frame/13", "127.0.0.1", "200"),
        ("GET /frame/14", "127.0.0.1", "404"),
        ("GET /frame/0/piece/9999", "127.0.0.1", "404"),
        ("GET /../scene.toml", "127.0.0.1", "404"),
        ("GET /take-1/shot.bin", "127.0.0.1", "404"),
        ("GET /shot", "example.org", "403"),
        ("GET /shot", "localhost.example.org", "403"),
        ("POST /shot", "localhost", "405"),
    ] {
        assert_eq!(
            &viewer.ask(request, host)[9..12],
            status,
            "{request} {host}"
        );
    }
    fs::rename(folder.path("later"), frame).unwrap();
    let first = viewer.status();
    assert_eq!(first["last"], 14);
    assert_eq!(&viewer.ask("GET /frame/14", "localhost")[9..12], "200");
    folder.bake("shot", "cpu", &["--set", "frames=2"]);
    let second = viewer.status();
    assert!(second["last"] == 2 && second["take"] != first["take"]);
}

#[test]
fn a_take_is_known_by_what_it_was_made_from_in_every_run_of_the_viewer() {
    let scene = "frames = 1\n[object.a]\nbox = [1, 1, 1]\nfracture = { pieces = 4 }";
    let folder = Folder::with("scene.toml", scene);
    let take = |setting: &str| {
        let _ = fs::remove_dir_all(folder.path("shot"));
        folder.bake("shot", "cpu", &["--set", setting]);
        let viewer = Viewer::start(&folder, "shot");
        let take = viewer.status()["take"].as_str().unwrap().to_owned();
        assert!(
            viewer
                .ask("GET /frame/0", "localhost")
                .contains(&format!("Spalt-Take: {take}\r\n"))
        );
        take
    };
    let first = take("seed=1");
    assert_ne!(take("seed=2"), first);
    assert_ne!(take("material.concrete.colour=[1,0,0]"), first);
    assert_eq!(take("seed=1"), first);
}

/// Returns whether Playwright is there to run the script.
fn drive(script: &str, folder: &Folder, shown: &str) -> bool {
    if !Path::new(NODE_MODULES).join("playwright-core").exists() {
        skip_unless_required("playwright-core is not installed");
        return false;
    }
    let viewer = Viewer::start(folder, shown);
    let mut command = Command::new("node");
    command
        .arg(in_readers(script))
        .arg(&viewer.url)
        .env("NODE_PATH", NODE_MODULES);
    folder.run_other(&mut command);
    true
}

#[test]
fn chromium_loads_scrubs_and_picks() {
    drive("browser.cjs", &readers_shot(), "shot");
}

#[test]
fn chromium_edits_a_blueprint_and_saves_it_only_within_the_rules() {
    let folder = Folder::with("house.toml", HOUSE);
    if !drive("editor.cjs", &folder, "house.toml") {
        return;
    }
    let saved = folder.text("house.toml");
    for part in [
        "from = [1.5, -4.0]",
        "to = [1.5, -0.5]",
        "to = [-1.5, -0.5]",
        "at = 7.0",
        "width = 0.8",
    ] {
        assert!(saved.contains(part), "no {part} in {saved}");
    }
    assert_eq!(folder.read("house.toml.bak"), HOUSE.as_bytes());
    folder.run(&["damage", "house.toml", "-o", "out"]);
}

#[test]
fn the_editor_saves_only_for_its_own_page_and_never_over_a_newer_file() {
    let folder = Folder::with("house.toml", HOUSE);
    let viewer = Viewer::start(&folder, "house.toml");
    let opened = viewer
        .ask("GET /blueprint", "localhost")
        .split_once("\r\n\r\n")
        .unwrap()
        .1
        .to_owned();
    let post = |origin: &str, kind: &str| {
        let rest = format!(
            "localhost\r\nOrigin: {origin}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n{opened}",
            opened.len() + 4
        );
        viewer.ask("POST /blueprint", &rest)
    };
    assert_eq!(
        &post("http://example.org", "application/json")[9..12],
        "403"
    );
    assert_eq!(&post("http://localhost", "text/plain")[9..12], "403");
    let newer = HOUSE.replace("brick", "stone");
    folder.write("house.toml", &newer);
    assert!(post("http://localhost", "application/json").contains("has changed"));
    assert_eq!(folder.read("house.toml"), newer.as_bytes());
}
