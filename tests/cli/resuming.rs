//! Bakes that are killed, run out of disk or are damaged, and `--resume`.

use std::{
    fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use crate::{
    inputs::{SHOT, obj_box},
    support::{Folder, Printed, words},
    tools::backends,
};

fn arguments<'a>(backend: &'a str, more: &'a str) -> Vec<&'a str> {
    [
        &words("bake scene.toml -o shot --no-sheet --checkpoint-every 3 --backend")[..],
        &[backend],
        &words(more),
    ]
    .concat()
}

/// The frames that the store has, of all layers.
fn simulated(folder: &Folder) -> usize {
    let layers = fs::read_dir(folder.path("shot/store"))
        .into_iter()
        .flatten()
        .flatten();
    layers
        .flat_map(|layer| fs::read_dir(layer.path().join("frames")))
        .map(Iterator::count)
        .sum()
}

#[test]
fn bakes_killed_at_random_moments_resume_to_the_same_frames() {
    for backend in backends() {
        let folder = Folder::with("scene.toml", SHOT);
        folder.bake("whole", backend, &["--checkpoint-every", "0"]);
        let (mut kills, start) = (0, Instant::now());
        while kills < 12 {
            // The clock's last digits make each run stop somewhere else.
            let chance = start.elapsed().subsec_nanos() as usize / 1000;
            let goal = simulated(&folder) + 1 + chance % 30;
            let mut bake = folder
                .command(&arguments(backend, "--resume"))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            while simulated(&folder) < goal && bake.try_wait().unwrap().is_none() {
                thread::sleep(Duration::from_micros(chance as u64 % 900));
            }
            bake.kill().unwrap();
            if bake.wait().unwrap().success() {
                break;
            }
            kills += 1;
            if folder
                .files("shot")
                .keys()
                .any(|path| path.starts_with("take") && path.ends_with("frames/000000.bin"))
            {
                folder.run(&words("export shot -o points.csv"));
            }
        }
        assert!(kills > 0 && folder.json(&arguments(backend, "--resume"))["resumed_from"].is_u64());
        assert!(
            folder.frames("shot") == folder.frames("whole") && folder.frames("shot").len() == 62,
            "{backend}"
        );
    }
}

#[test]
fn a_finished_shot_grows_into_the_longer_one() {
    for backend in backends() {
        let folder = Folder::with("scene.toml", SHOT);
        assert!(
            folder.json(&arguments(backend, "--resume --set frames=8"))["resumed_from"].is_null()
        );
        let longer = folder.json(&arguments(backend, "--resume --set frames=16"));
        assert!(
            longer["resumed_from"] == 8 && longer["frames"] == 16,
            "{longer}"
        );
        folder.bake("whole", backend, &["--set", "frames=16"]);
        assert!(folder.frames("shot") == folder.frames("whole"), "{backend}");
    }
}

#[test]
fn a_changed_scene_is_refused_with_what_changed() {
    let folder = Folder::with(
        "scene.toml",
        "frames = 4\n[object.rock]\nmesh = 'rock.obj'\nposition = [0, 2, 0]",
    );
    let rock = |size: f64| folder.write("rock.obj", obj_box("rock", [0.0; 3], [size; 3], 6));
    rock(1.0);
    folder.run(&arguments("cpu", "--fresh"));
    let before = folder.files("shot");
    folder.refuses(
        &arguments(
            "cpu",
            "--resume --set object.rock.position=[0,3,0] --set seed=2",
        ),
        &[
            "object.rock.position was [0, 2, 0], and is [0, 3, 0]",
            "seed was not set",
        ],
    );
    folder.refuses(
        &arguments("cpu", "--resume --set frames=3"),
        &["frames was 4, and is 3"],
    );
    rock(2.0);
    folder.refuses(&arguments("cpu", "--resume"), &["rock.obj"]);
    assert!(folder.files("shot") == before);
    rock(1.0);
    folder.write("scene.toml", "# The same.\nframes = 4\nobject.rock = { position = [0.0, 2.0, 0.0], mesh = \"rock.obj\" }");
    assert_eq!(
        folder.json(&arguments("cpu", "--resume"))["resumed_from"],
        4
    );
}

#[test]
fn a_damaged_checkpoint_or_frame_is_made_again() {
    let folder = Folder::with("scene.toml", SHOT);
    folder.bake("whole", "cpu", &["--set", "frames=9"]);
    for (part, cause) in [
        ("checkpoint-", "checkpoint is damaged"),
        ("000004.bin", "frame 4 is damaged"),
    ] {
        folder.run(&arguments("cpu", "--fresh --set frames=6"));
        for (path, mut bytes) in folder
            .files("shot/store")
            .into_iter()
            .filter(|file| file.0.contains(part))
        {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 4;
            folder.write(&format!("shot/store/{path}"), bytes);
        }
        assert!(
            folder
                .run(&arguments("cpu", "--resume --set frames=9"))
                .stderr
                .contains(cause)
        );
        assert!(folder.frames("shot") == folder.frames("whole"));
    }
}

/// A limit on the size of files fails writes as a full disk does.
#[cfg(unix)]
#[test]
fn failed_writes_keep_the_last_good_bake_and_can_be_resumed() {
    let folder = Folder::with("scene.toml", SHOT);
    folder.bake("whole", "cpu", &["--set", "frames=12"]);
    for blocks in [0, 1, 8, 60] {
        folder.run(&arguments("cpu", "--fresh --set frames=4"));
        let good = folder.points("shot");
        let mut limited = std::process::Command::new("sh");
        limited.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_spalt"),
        ]);
        let output = limited
            .args(arguments("cpu", "--resume --set frames=12"))
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        assert!(
            Printed::expecting(1, output)
                .stderr
                .contains("cannot write")
        );
        assert!(folder.points("shot") == good);
        folder.run(&arguments("cpu", "--resume --set frames=12"));
        assert!(folder.frames("shot") == folder.frames("whole"));
    }
}
