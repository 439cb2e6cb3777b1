//! SIGTERM, Ctrl-C, and file systems without `flock`.
#![cfg(unix)]

use std::{
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use crate::{
    inputs::SHOT,
    support::{Folder, Printed, words},
    testing::{corpus_file, skip_unless_required},
    tools::backends,
};

const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;
const ENDLESS: &str =
    "frames = 1000000\nsolver.sleep = false\n[object.a]\nbox = [1, 1, 1]\nposition = [0, 1, 0]";

fn start_until(command: &mut Command, is_ready: impl Fn() -> bool) -> Child {
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !is_ready() {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
        thread::sleep(Duration::from_millis(1));
    }
    child
}

fn send(child: &Child, signal: &str) {
    let script = format!("kill -s {signal} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .status()
            .unwrap()
            .success()
    );
}

fn stop(mut child: Child, signal: i32) {
    send(&child, if signal == SIGINT { "INT" } else { "TERM" });
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
}

/// Stops a bake of `scene.toml` after frame 2 of its last layer, and resumes it.
fn assert_resumes_after(signal: i32, folder: &Folder, backend: &str, frames: u32) {
    let _ = std::fs::remove_dir_all(folder.path("shot"));
    let line = format!(
        "bake scene.toml -o shot --no-sheet --backend {backend} --checkpoint-every 1000 --set frames={frames}"
    );
    let is_ready = || folder.path("shot/take-1/frames/000002.bin").exists();
    stop(
        start_until(&mut folder.command(&words(&line)), is_ready),
        signal,
    );
    assert!(
        folder
            .files(".")
            .keys()
            .all(|path| !path.contains(".spalt-"))
    );
    let reached = folder.json(&words("info shot"))["frames"].clone();
    assert!(reached.as_u64().unwrap() < frames.into());
    assert_eq!(
        folder.json(&words(&format!("{line} --resume")))["resumed_from"],
        reached
    );
    folder.bake("whole", backend, &["--set", &format!("frames={frames}")]);
    assert!(folder.frames("shot") == folder.frames("whole"), "{backend}");
}

#[test]
fn a_signal_leaves_a_checkpoint_that_resumes_to_the_same_frames() {
    let scene = "[object.a]\nbox = [2, 2, 2]\nposition = [0, 9, 0]\nfracture = { pieces = 400 }\nbonds = false";
    assert_resumes_after(SIGINT, &Folder::with("scene.toml", scene), "cpu", 96);
    let Some(spot) = corpus_file("meshes/spot_triangulated.obj") else {
        return;
    };
    let scene = format!(
        "object.spot = {{ mesh = {spot:?}, position = [0, 0.737, 0], anchor = 'ground', fracture.pieces = 150 }}
         object.ball = {{ sphere = 0.25, material = 'steel', position = [-2, 0.9, 0], velocity = [25, 0, 0] }}"
    );
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        assert_resumes_after(SIGTERM, &folder, backend, 48);
        assert!(folder.json(&words("info shot"))["broken_bonds"].as_u64() > Some(20));
    }
}

#[test]
fn a_signal_in_a_render_or_an_export_leaves_no_file() {
    let folder = Folder::with("scene.toml", SHOT);
    folder.bake("shot", "cpu", &[]);
    let before = folder.listing();
    let many = vec!["0-30"; 200].join(",");
    for (command, name) in [
        ("render", "a.gif"),
        ("export", "a.####.obj"),
        ("render", "a.mp4"),
    ] {
        if name == "a.mp4" && Command::new("ffmpeg").arg("-version").output().is_err() {
            return skip_unless_required("ffmpeg is not installed");
        }
        let mut command = folder.command(&[command, "shot", "-o", name, "--frames", &many]);
        stop(
            start_until(&mut command, || folder.listing() != before),
            SIGINT,
        );
        assert_eq!(folder.listing(), before, "{name}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn without_flock_a_bake_works_and_keeps_out_a_second() {
    let folder = Folder::with("scene.toml", ENDLESS);
    folder.write(
        "nfs.c",
        "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }",
    );
    folder.run_other(Command::new("cc").args(words("-shared -fPIC nfs.c -o nfs.so")));
    let bake = |more: &str| {
        let mut command = folder.command(&words(&format!(
            "bake scene.toml -o shot --no-sheet --backend cpu {more}"
        )));
        command.env("LD_PRELOAD", folder.path("nfs.so"));
        command
    };
    let is_ready = || folder.path("shot/take-1/frames/000002.bin").exists();
    let mut first = start_until(&mut bake("--fresh"), is_ready);
    send(&first, "STOP");
    let second = bake("--set frames=2").output().unwrap();
    first.kill().unwrap();
    assert!(
        Printed::expecting(2, second)
            .stderr
            .contains("another bake")
    );
    first.wait().unwrap();
    Printed::expecting(0, bake("--set frames=2").output().unwrap());
    assert!(
        folder
            .files("shot")
            .keys()
            .all(|path| !path.contains("lease"))
    );
}
