#!/usr/bin/env bash
# Installs what the tests need and runs them all. A test that lacks an adapter or a tool fails.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

GLTF_VALIDATOR=gltf-validator@2.0.0-dev.3.10
TOOLS=target/tools

. scripts/install.sh

has_adapter() {
  "${CARGO_TARGET_DIR:-target}/debug/spalt" bench pile --backend gpu --bodies 1 --steps 1 >/dev/null
}

has cargo || fail "install Rust from https://rustup.rs"
has cc || install "a C compiler" "gcc libc6-dev" gcc gcc ""
cargo test --locked --no-run

has_adapter || install "a software Vulkan driver (Mesa's lavapipe)" \
  "mesa-vulkan-drivers libvulkan1" "mesa-vulkan-drivers vulkan-loader" \
  "vulkan-swrast vulkan-icd-loader" ""

if [ ! -d "$TOOLS/node_modules/gltf-validator" ] || ! has node; then
  has npm || install "Node.js and npm" "nodejs npm" "nodejs npm" "nodejs npm" node
  npm install --prefix "$TOOLS" --no-audit --no-fund --ignore-scripts "$GLTF_VALIDATOR"
fi

SPALT_REQUIRE_TOOLS=1 cargo test --locked --no-fail-fast "$@"
