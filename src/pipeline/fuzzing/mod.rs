//! Mutation fuzzing: every reader must accept or refuse mutated files, and never panic.
//!
//! `SPALT_FUZZ_ROUNDS` asks for more rounds. What is found becomes a test beside its reader.

mod mutation;

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use tempfile::{TempDir, tempdir};

use crate::{
    base::{
        error::{Error, Result},
        math::Random,
        table::Table,
    },
    cache::Cache,
    mesh::{Animation, Wanted, is_mesh_file, read_mesh, read_points, read_polyline, read_scene},
    playback::{
        export::{ExportOptions, Playback, Space, write_animation, write_points},
        render::{Renderer, Settings, Size},
        render_geometry::RenderGeometry,
    },
    procedural::structure::{Drawing, Templates},
    scene::Scene,
    town::map::{Elevation, Map},
};
use mutation::{mutated, mutated_channel};

const OSM: &str = r#"<osm><node id="1" lat="47.1" lon="8.1"><tag k="power" v="pole"/></node><node id="2" lat="47.1001" lon="8.1"/>
<node id="3" lat="47.1" lon="8.1001"/><way id="4"><nd ref="1"/><nd ref="2"/><nd ref="3"/><nd ref="1"/><tag k="highway" v="path"/></way>
<relation id="5"><member type="way" ref="4" role="outer"/><tag k="type" v="multipolygon"/><tag k="building" v="yes"/></relation></osm>"#;
const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red\n\
element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0 1\n1 0 0 2\n0 1 0 3\n3 0 1 2\n";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn copy(from: &Path, to: &Path) -> Vec<PathBuf> {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return vec![to.to_owned()];
    }
    fs::create_dir_all(to).unwrap();
    let mut names = Vec::from_iter(
        fs::read_dir(from)
            .unwrap()
            .map(|entry| entry.unwrap().file_name()),
    );
    names.sort();
    names
        .iter()
        .flat_map(|name| copy(&from.join(name), &to.join(name)))
        .collect()
}

/// Mutates and reads the file many times, and then restores it.
fn fuzz<T>(path: &Path, change: fn(&[u8], &mut Random) -> Vec<u8>, read: impl Fn() -> Result<T>) {
    let (sample, rounds) = (fs::read(path).unwrap(), crate::base::fuzz_rounds(150));
    read().map(drop).unwrap();
    let fails = |&round: &u64| {
        fs::write(path, change(&sample, &mut Random::new(round))).unwrap();
        matches!(
            catch_unwind(AssertUnwindSafe(&read)),
            Err(_) | Ok(Err(Error::Failure(_)))
        )
    };
    let failed = Vec::from_iter((0..rounds).filter(fails));
    assert!(failed.is_empty(), "{} in rounds {failed:?}", path.display());
    fs::write(path, sample).unwrap();
}

fn fuzz_text<T>(folder: &TempDir, name: &str, text: &str, read: impl Fn(&Path) -> Result<T>) {
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    fuzz(&path, mutated, || read(&path));
}

#[test]
fn meshes_and_tables() {
    let folder = tempdir().unwrap();
    copy(&in_repository("tests/readers/shot"), folder.path());
    let [mesh, library, table] =
        ["block.obj", "block.mtl", "pieces.csv"].map(|name| folder.path().join(name));
    [&mesh, &library]
        .into_iter()
        .for_each(|path| fuzz(path, mutated, || read_mesh(&mesh)));
    fuzz(&table, mutated, || {
        Table::read(&table, &["name", "id"]).map(|table| {
            table
                .rows
                .iter()
                .map(|row| table.number(row, 0))
                .filter(Result::is_ok)
                .count()
        })
    });
    fuzz_text(&folder, "a.ply", PLY, read_mesh);
    fuzz_text(&folder, "a.csv", "x,y,z\n1,2,3\n4.5,6,7\n", read_points);
    fuzz_text(
        &folder,
        "line.obj",
        "v 0 0 0\nv 1 0 0\nv 2 0 1\nl 1 2\nl 2 3\n",
        read_polyline,
    );
}

#[test]
fn production_formats() {
    let folder = tempdir().unwrap();
    let mut files = copy(&in_repository("tests/data/studio"), folder.path());
    for name in [
        "draco.glb",
        "meshopt.glb",
        "skinned-size.gltf",
        "stage.usda",
    ] {
        files.extend(copy(
            &in_repository("tests/data/models").join(name),
            &folder.path().join(name),
        ));
    }
    for path in files.iter().filter(|own| is_mesh_file(own)) {
        fuzz(path, mutated, || {
            let animation = Animation::new(read_scene(path, Wanted::ALL, &[])?, None, 0.0);
            Ok(animation.pose(0.3).mesh())
        });
    }
}

#[test]
fn scenes() {
    let folder = tempdir().unwrap();
    copy(&in_repository("scenes"), folder.path());
    for name in [
        "street",
        "facade",
        "tower",
        "wrecking_ball",
        "tile",
        "chimney",
        "column",
    ] {
        let path = folder.path().join(name).with_extension("toml");
        fuzz(&path, mutated, || Scene::read(&path, &[]));
    }
}

#[test]
fn maps_and_blueprints() {
    let folder = tempdir().unwrap();
    let read_map = |path: &Path| Map::read(path, None, None);
    fuzz_text(
        &folder,
        "a.geojson",
        include_str!("../../../scenes/town/town.geojson"),
        read_map,
    );
    fuzz_text(&folder, "a.osm", OSM, read_map);
    fuzz_text(
        &folder,
        "a.asc",
        "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 5\n1 2\n3 -9999",
        |path| Ok(Elevation::read(path)?.height(glam::DVec2::splat(6.0))),
    );
    fuzz_text(
        &folder,
        "rooms.toml",
        include_str!("../../../scenes/town/templates.toml"),
        Templates::read,
    );
    fuzz_text(
        &folder,
        "house.toml",
        include_str!("../../../scenes/town/house.toml"),
        Drawing::read_built,
    );
}

#[test]
fn caches_whose_checksums_are_right() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("cache");
    let read = || {
        let cache = Cache::open(&path)?;
        cache.verify().and(cache.summary())?;
        Renderer::new(&cache, &Settings::new(Size::new(4, 4), 1))?.picture(cache.last_frame)?;
        let options = ExportOptions {
            frames: vec![0, cache.last_frame],
            layers: Vec::new(),
            without: Vec::new(),
            space: Space {
                metres_per_unit: 1.0,
                is_z_up: false,
            },
        };
        let playback = Playback::new(&cache, options, &|| ())?;
        write_points(&playback, &folder.path().join("a.csv"))?;
        write_animation(
            &playback,
            &playback.geometry(RenderGeometry::of(&cache)?),
            false,
            &folder.path().join("a.glb"),
        )
    };
    let is_chosen = |file: &&PathBuf| {
        ["shot.bin", "surfaces.bin", "000000.bin", "000008.bin"]
            .iter()
            .any(|name| file.ends_with(name))
    };
    copy(&in_repository("tests/data/cache-1-layers"), &path)
        .iter()
        .filter(is_chosen)
        .for_each(|file| fuzz(file, mutated_channel, read));
}
