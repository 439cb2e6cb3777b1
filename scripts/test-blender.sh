#!/usr/bin/env bash
# Bakes the tower, imports it into Blender with the add-on, checks its positions, and renders
# target/blender.png with Cycles. It installs Blender under target/, which takes 900 MB and needs
# Python 3.11. PYTHON names that, and SPALT a binary to use in place of a release build.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/install.sh

python_tools blender bpy==5.0.1
if ! target/tools/blender/bin/python -c "import bpy"; then
  install "Blender's libraries" "libxi6 libxkbcommon0 libsm6 libxrender1 libxfixes3 libgl1 libegl1" \
    "libXi libxkbcommon libSM libXrender libXfixes mesa-libGL mesa-libEGL" \
    "libxi libxkbcommon libsm libxrender libxfixes libglvnd" ""
fi

if [ -z "${SPALT:-}" ]; then
  cargo build --locked --release
  SPALT=${CARGO_TARGET_DIR:-target}/release/spalt
fi
"$SPALT" bake scenes/tower.toml -o target/tower.spalt --no-sheet
target/tools/blender/bin/python tests/readers/in_blender.py "$SPALT" target/tower.spalt target/blender.png
