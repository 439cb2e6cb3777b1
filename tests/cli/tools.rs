//! What tests need beside the binary. Where it is missing, a test says that it is skipped.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::{inputs::ROOT, support::Folder, testing::skip_unless_required};

pub const NODE_MODULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/node_modules");

/// Whether the GPU back end can run here.
pub fn has_adapter() -> bool {
    let report = Folder::new().json(&["doctor", "--backend", "cpu", "--case", "free_fall"]);
    let adapters = report["adapters"].as_array().unwrap();
    let found = adapters.iter().any(|adapter| adapter["unusable"].is_null());
    if !found {
        skip_unless_required("there is no graphics adapter");
    }
    found
}

/// The CPU back end, and the GPU one where it can run.
pub fn backends() -> Vec<&'static str> {
    std::iter::once("cpu")
        .chain(has_adapter().then_some("gpu"))
        .collect()
}

/// A program of a Python environment that `scripts/test.sh` makes.
pub fn tool(environment: &str, program: &str) -> Option<Command> {
    let path = PathBuf::from_iter([ROOT, "target/tools", environment, "bin", program]);
    if !path.exists() {
        skip_unless_required(&format!("the tools of {environment} are not installed"));
    }
    path.exists().then(|| Command::new(path))
}

/// What the Khronos validator finds in a file, or `None` where it is not installed.
pub fn gltf_issues(file: &Path) -> Option<Value> {
    let node = |script: &str| {
        let mut command = Command::new("node");
        command.env("NODE_PATH", NODE_MODULES).args(["-e", script]);
        let output = command.arg(file).output().ok();
        output.filter(|output| output.status.success())
    };
    if node("require('gltf-validator')").is_none() {
        skip_unless_required("gltf-validator is not installed");
        return None;
    }
    // Tangents are left to the player, which glTF asks to use MikkTSpace.
    let script = "require('gltf-validator')
        .validateBytes(new Uint8Array(require('fs').readFileSync(process.argv[1])),
            { ignoredIssues: ['MESH_PRIMITIVE_GENERATED_TANGENT_SPACE'] })
        .then(report => console.log(JSON.stringify(report.issues)))";
    Some(serde_json::from_slice(&node(script).unwrap().stdout).unwrap())
}

/// The Khronos validator finds no error and gives no warning.
#[track_caller]
pub fn assert_clean_gltf(file: &Path) {
    if let Some(issues) = gltf_issues(file) {
        assert!(
            issues["numErrors"] == 0 && issues["numWarnings"] == 0,
            "{issues:#}"
        );
    }
}
