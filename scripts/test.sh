#!/usr/bin/env bash
# Installs what the tests need and runs them all. A test that lacks an adapter or a tool fails.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

. scripts/install.sh

has_adapter() {
  "${CARGO_TARGET_DIR:-target}/debug/spalt" bench pile --backend gpu --bodies 1 --steps 1 >/dev/null
}

has cargo || fail "install Rust from https://rustup.rs"
c_compiler
cargo test --locked --no-run

has_adapter || install "a software Vulkan driver (Mesa's lavapipe)" \
  "mesa-vulkan-drivers libvulkan1" "mesa-vulkan-drivers vulkan-loader" \
  "vulkan-swrast vulkan-icd-loader" ""

node_tools gltf-validator@2.0.0-dev.3.10 playwright-core@1.64.1
python_tools usd-newest usd-core numpy
python_tools maps pyogrio shapely numpy
python_tools farm openjd-cli==0.8.0 jsonschema
# That release of USD has packages up to Python 3.11, which PYTHON can name.
python_tools usd-oldest usd-core==24.3 numpy
has ffmpeg || install ffmpeg ffmpeg ffmpeg-free ffmpeg ffmpeg
if [ -z "${SPALT_CHROMIUM:-}" ] && ! has chromium && ! has chromium-browser && ! has google-chrome; then
  install Chromium chromium chromium chromium chromium
fi

SPALT_REQUIRE_TOOLS=1 cargo test --locked --no-fail-fast "$@"
