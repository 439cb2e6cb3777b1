//! Runs the binary in a temporary folder, and reads what it prints and writes.

use std::{
    collections::BTreeMap,
    fs,
    io::Cursor,
    path::PathBuf,
    process::{Command, Output},
};

use glam::DVec3;
use serde_json::Value;
use tempfile::TempDir;

/// Bakes `s.toml` into `s.spalt`.
pub const BAKE: &str = "bake s.toml --backend cpu --no-sheet";

/// The working folder of one test. File names are relative to it.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    /// With `scene` as `s.toml`, baked into `s.spalt`.
    #[track_caller]
    pub fn baked(scene: &str, backend: &str) -> Self {
        let folder = Self::with("s.toml", scene);
        folder.run(&["bake", "s.toml", "--backend", backend, "--no-sheet"]);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn parsed(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn gltf(&self, name: &str) -> gltf::Gltf {
        gltf::Gltf::from_slice(&self.read(name)).unwrap()
    }

    /// It decodes the whole picture.
    pub fn png_size(&self, name: &str) -> (u32, u32) {
        let decoder = png::Decoder::new(Cursor::new(self.read(name)));
        let mut reader = decoder.read_info().unwrap();
        while reader.next_row().unwrap().is_some() {}
        reader.info().size()
    }

    /// The names at its top level, sorted.
    pub fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// All files under a folder, by their paths in it.
    pub fn files(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let own = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                files.extend(
                    self.files(&format!("{name}/{own}"))
                        .into_iter()
                        .map(|(path, bytes)| (format!("{own}/{path}"), bytes)),
                );
            } else {
                files.insert(own, fs::read(entry.path()).unwrap());
            }
        }
        files
    }

    /// The frames and particles of a cache's only bake.
    pub fn frames(&self, cache: &str) -> BTreeMap<String, Vec<u8>> {
        let of_take = |(path, bytes): (String, _)| {
            Some((
                path.strip_prefix("take-")?.split_once('/')?.1.to_owned(),
                bytes,
            ))
        };
        self.files(cache)
            .into_iter()
            .filter_map(of_take)
            .filter(|file| file.0.contains('/'))
            .collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spalt"));
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Printed {
        Printed::expecting(0, self.command(arguments).output().unwrap())
    }

    /// Runs another program here. It must succeed.
    #[track_caller]
    pub fn run_other(&self, command: &mut Command) -> Printed {
        Printed::expecting(0, command.current_dir(self.0.path()).output().unwrap())
    }

    /// Runs a command with `--json`. It must succeed and print one JSON object.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let printed = self.run(&[arguments, &["--json"]].concat());
        let value: Value = serde_json::from_str(&printed.stdout).unwrap();
        assert!(value.is_object(), "{value}");
        value
    }

    /// Runs a command that must be refused as bad input, with all of `words` in its message.
    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], words: &[&str]) {
        let printed = Printed::expecting(2, self.command(arguments).output().unwrap());
        assert_eq!(printed.stdout, "");
        for word in words {
            let message = &printed.stderr;
            assert!(message.contains(word), "no {word:?} in: {message}");
        }
    }

    /// The rows of a CSV file with a header.
    pub fn table(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(|row| Row(row.unwrap())).collect()
    }

    /// Bakes `scene.toml` into `cache`, with these further arguments.
    #[track_caller]
    pub fn bake(&self, cache: &str, backend: &str, more: &[&str]) -> Value {
        self.json(
            &[
                &[
                    "bake",
                    "scene.toml",
                    "--no-sheet",
                    "-o",
                    cache,
                    "--backend",
                    backend,
                ],
                more,
            ]
            .concat(),
        )
    }

    /// The vertices of one frame, as an OBJ export has them, with the name of each one's piece.
    pub fn vertices(&self, cache: &str, frame: u32) -> Vec<(String, DVec3)> {
        self.run(&[
            "export",
            cache,
            "-o",
            "frame.obj",
            "--frame",
            &frame.to_string(),
        ]);
        let (text, mut name) = (self.text("frame.obj"), "");
        let vertex = |line| match str::split_once(line, ' ')? {
            ("o", own) => {
                name = own;
                None
            }
            ("v", numbers) => Some((
                name.to_owned(),
                DVec3::from_slice(&Vec::from_iter(
                    numbers.split(' ').map(|number| number.parse().unwrap()),
                )),
            )),
            _ => None,
        };
        text.lines().filter_map(vertex).collect()
    }

    /// The rows of one piece, frame after frame.
    pub fn track(&self, cache: &str, name: &str) -> Vec<Row> {
        self.points(cache)
            .into_iter()
            .flatten()
            .filter(|row| row.text("name") == name)
            .collect()
    }

    /// One of a cache's tables, by its name for `--table`.
    pub fn export(&self, cache: &str, table: &str) -> Vec<Row> {
        self.run(&["export", cache, "-o", "table.csv", "--table", table]);
        self.table("table.csv")
    }

    /// The rows of one object's pieces, frame after frame.
    pub fn rows_of(&self, cache: &str, object: &str) -> Vec<Row> {
        let is_own = |row: &Row| row.text("name").rsplit_once('/').unwrap().0 == object;
        self.points(cache)
            .into_iter()
            .flatten()
            .filter(is_own)
            .collect()
    }

    /// The point table of a cache, as rows by frame and then by piece.
    pub fn points(&self, cache: &str) -> Vec<Vec<Row>> {
        self.run(&["export", cache, "-o", "points.csv"]);
        self.table("points.csv")
            .chunk_by(|a, b| a.text("frame") == b.text("frame"))
            .map(<[Row]>::to_vec)
            .collect()
    }
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    #[track_caller]
    pub fn expecting(status: i32, output: Output) -> Self {
        let stdout = String::from_utf8(output.stdout).unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
        Self { stdout, stderr }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn without(&self, column: &str) -> Self {
        let mut rest = self.clone();
        rest.0.remove(column);
        rest
    }

    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap()
    }

    pub fn rotation(&self) -> glam::DQuat {
        glam::DQuat::from_vec4(self.vector("q").extend(self.number("qw")))
    }

    /// The columns `x`, `y` and `z` behind a prefix: none, `v` or `w`.
    pub fn vector(&self, prefix: &str) -> DVec3 {
        DVec3::from_array(["x", "y", "z"].map(|axis| self.number(&format!("{prefix}{axis}"))))
    }
}

/// Arguments that hold no spaces.
pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}
