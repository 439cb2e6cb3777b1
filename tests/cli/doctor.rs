//! `spalt doctor`, and the choice of back end.

use crate::{
    support::{Folder, Printed, words},
    tools::has_adapter,
};

const ONE_CASE: [&str; 3] = ["doctor", "--case", "free_fall"];

#[test]
fn auto_takes_a_hardware_gpu_or_else_the_cpu() {
    let result = Folder::new().json(&ONE_CASE);
    let adapters = result["adapters"].as_array().unwrap();
    let hardware = adapters.iter().any(|adapter| adapter["hardware"] == true);
    assert_eq!(result["backend"], if hardware { "gpu" } else { "cpu" });
    assert_eq!(result["passed"], true);
    assert!(result["cases"][0]["checks"][0]["measured"].is_number());
}

#[test]
fn runs_its_cases_on_a_named_adapter() {
    if !has_adapter() {
        return;
    }
    let folder = Folder::new();
    let listed = folder.json(&ONE_CASE);
    let name = listed["adapters"][0]["name"].as_str().unwrap();
    let result = folder.json(&[&ONE_CASE[..], &["--adapter", name]].concat());
    assert_eq!(
        (&result["backend"], &result["adapter"]),
        (&"gpu".into(), &name.into())
    );
}

#[test]
fn an_unknown_case_or_adapter_is_refused() {
    let folder = Folder::new();
    folder.refuses(&["doctor", "--case", "levitation"], &["levitation", "fall"]);
    folder.refuses(&["doctor", "--adapter", "no such card"], &["no such card"]);
}

/// Only there is Vulkan the sole way to a GPU.
#[cfg(target_os = "linux")]
#[test]
fn with_no_driver_auto_takes_the_cpu_and_gpu_fails() {
    let folder = Folder::new();
    let run = |backend: &str| {
        let mut command = folder.command(&[&ONE_CASE[..], &["--backend", backend]].concat());
        let nowhere =
            ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, folder.path("none.json")));
        command.envs(nowhere).output().unwrap()
    };
    assert!(Printed::expecting(0, run("auto")).stderr.contains("CPU"));
    assert_eq!(Printed::expecting(1, run("gpu")).stdout, "");
}

#[test]
fn an_adapter_is_taken_by_its_index_and_prints_no_error_on_a_farm_node() {
    if !has_adapter() {
        return;
    }
    let folder = Folder::with("s.toml", "frames = 1\n[object.a]\nbox = [1, 1, 1]");
    let adapters = folder.json(&words("doctor --backend cpu --case free_fall"))["adapters"].take();
    let usable = adapters
        .as_array()
        .unwrap()
        .iter()
        .rfind(|adapter| adapter["unusable"].is_null())
        .unwrap();
    for options in [
        format!("--adapter {}", usable["index"]),
        "--backend auto".into(),
    ] {
        let mut command = folder.command(&words(&format!("bake s.toml --no-sheet {options}")));
        let printed =
            Printed::expecting(0, command.env_remove("XDG_RUNTIME_DIR").output().unwrap());
        assert!(!printed.stderr.contains("error"), "{}", printed.stderr);
        assert!(
            options.contains("auto") || printed.stderr.contains(usable["name"].as_str().unwrap())
        );
    }
}

#[test]
fn a_device_that_does_not_answer_in_time_is_an_error() {
    if has_adapter() {
        let folder = Folder::new();
        let mut command = folder.command(&words("bench pile --backend gpu --bodies 5000"));
        let output = command.env("SPALT_GPU_TIMEOUT", "1e-6").output().unwrap();
        assert!(Printed::expecting(1, output).stderr.contains("it hangs"));
    }
}
