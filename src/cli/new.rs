//! `spalt new`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use serde_json::{Value, json};

use super::Report;
use crate::base::{
    error::{Error, Result},
    output::write_bytes,
};

macro_rules! files {
    ($($path:literal),*) => {&[$(($path, include_str!(concat!("../../scenes/", $path)))),*]};
}

/// An example's name, and its files with their paths under `scenes`. The first is the main file.
type Example = (&'static str, &'static [(&'static str, &'static str)]);

const EXAMPLES: [Example; 15] = [
    ("tower", files!("tower.toml")),
    ("wall", files!("wall.toml")),
    ("statue", files!("statue.toml", "queen.obj")),
    ("shopfront", files!("shopfront.toml")),
    ("column", files!("column.toml")),
    ("drop", files!("drop.toml")),
    ("wrecking_ball", files!("wrecking_ball.toml")),
    ("chimney", files!("chimney.toml", "chimney.obj")),
    ("facade", files!("facade.toml")),
    ("street", files!("street.toml", "tile.toml")),
    ("tile", files!("tile.toml")),
    ("skyscraper", files!("skyscraper.toml")),
    ("city_300k", files!("city_300k.toml")),
    (
        "town",
        files!(
            "town/town.geojson",
            "town/templates.toml",
            "town/house.toml",
            "town/strike.toml"
        ),
    ),
    (
        "client",
        files!("client/tower.toml", "client/skin.toml", "client/models.py"),
    ),
];

#[derive(Args)]
pub struct Arguments {
    /// The example to write [default: list them]
    #[arg(value_parser = EXAMPLES.map(|example| example.0))]
    example: Option<String>,
    /// The folder to write it into [default: the working folder]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { example, output }: Arguments) -> Result<Report> {
    let Some((_, files)) = EXAMPLES
        .into_iter()
        .find(|entry| Some(entry.0) == example.as_deref())
    else {
        return Ok(listing());
    };
    let folder = output.unwrap_or_default();
    let paths = Vec::from_iter(
        files
            .iter()
            .map(|file| folder.join(Path::new(file.0).file_name().unwrap_or_default())),
    );
    let is_in_the_way = |(path, file): &(&PathBuf, &(&str, &str))| {
        path.symlink_metadata().is_ok()
            && !fs::read(path).is_ok_and(|bytes| bytes == file.1.as_bytes())
    };
    if let Some((path, _)) = paths.iter().zip(files).find(is_in_the_way) {
        return Err(Error::in_file(
            path,
            "this is there already, and is left as it is; choose another folder with -o",
        ));
    }
    paths
        .iter()
        .zip(files)
        .try_for_each(|(path, file)| write_bytes(path, file.1.as_bytes()))?;
    let names = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy()));
    let script = names
        .iter()
        .find(|name| name.ends_with(".py"))
        .map_or(String::new(), |script| format!("python {script} && "));
    let next = if names[0].ends_with(".toml") {
        format!("{script}spalt bake {}", names[0])
    } else {
        format!("spalt damage {} -o out", names[0])
    };
    Ok(Report::new(
        json!({ "files": names }),
        format!("wrote {}\nnext: {next}", names.join(", ")),
    ))
}

fn listing() -> Report {
    // A scene's first comment says what it is, and a map's name does.
    let summary = |text: &'static str| {
        text.lines().next().map(|line| {
            line.strip_prefix("# ")
                .or(line.split('"').nth(7))
                .unwrap_or(line)
        })
    };
    let all = EXAMPLES.map(|(name, files)| (name, summary(files[0].1).unwrap_or_default()));
    let text = String::from_iter(
        all.iter()
            .map(|(name, summary)| format!("{name:<15}{summary}\n")),
    );
    Report::new(json!({ "examples": Value::from_iter(all) }), text)
}
