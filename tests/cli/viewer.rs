//! `spalt view`.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
};

use crate::{
    playback::{ROOT, baked},
    support::{Folder, Printed, words},
    testing::skip_unless_required,
};

struct Viewer {
    process: Child,
    url: String,
}

impl Viewer {
    fn start(folder: &Folder) -> Self {
        let mut process = folder
            .command(&words("view shot --port 0"))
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
    let folder = baked();
    let [finished, frame] =
        ["finished.json", "frames/000014.bin"].map(|name| folder.path("shot/take-1").join(name));
    fs::remove_file(finished).unwrap();
    fs::rename(&frame, folder.path("later")).unwrap();
    let viewer = Viewer::start(&folder);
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
    assert!(
        viewer
            .ask("GET /status", "localhost")
            .ends_with(r#"{"take":0,"last":14}"#)
    );
    assert_eq!(&viewer.ask("GET /frame/14", "localhost")[9..12], "200");
    folder.bake("shot", "cpu", &["--set", "frames=2"]);
    assert!(
        viewer
            .ask("GET /status", "localhost")
            .ends_with(r#"{"take":1,"last":2}"#)
    );
}

#[test]
fn chromium_loads_scrubs_and_picks() {
    let modules = Path::new(ROOT).join("target/tools/node_modules");
    if !modules.join("playwright-core").exists() {
        return skip_unless_required("playwright-core is not installed");
    }
    let folder = baked();
    let viewer = Viewer::start(&folder);
    let mut command = Command::new("node");
    command
        .arg(Path::new(ROOT).join("tests/readers/browser.cjs"))
        .arg(&viewer.url)
        .env("NODE_PATH", modules);
    Printed::expecting(0, command.current_dir(folder.path("")).output().unwrap());
}
