#!/usr/bin/env bash
# Installs what the tests need and runs them all. A test that lacks an adapter or a tool fails.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

GLTF_VALIDATOR=gltf-validator@2.0.0-dev.3.10
TOOLS=target/tools

has() { command -v "$1" >/dev/null; }

fail() {
  echo "error: $1" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    fail "there is no sudo; run this as root, and then this script again: $*"
  fi
}

# Arguments: what it is, then its packages for apt, dnf, pacman and Homebrew.
# shellcheck disable=SC2086 # Each list is split into its packages.
install() {
  echo "installing $1" >&2
  if has apt-get; then
    # One dead third-party source fails the update, but need not stop the install.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $2
  elif has dnf; then
    as_root dnf install -y $3
  elif has pacman; then
    as_root pacman -S --needed --noconfirm $4
  elif has brew && [ -n "$5" ]; then
    brew install $5
  else
    fail "install $1, and run this script again"
  fi
}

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
