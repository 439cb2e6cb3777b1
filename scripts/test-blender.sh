#!/usr/bin/env bash
# Bakes the tower, imports it with the add-on into the oldest Blender that the add-on declares,
# 4.5 LTS and the newest, checks its positions, and renders target/blender-VERSION.png with Cycles.
# It also checks there that a cut pane looks uncut until it is hit.
# Each Blender goes under target/ and takes 900 MB. They need Python 3.11 and 3.13, which PYTHON_3_11
# and PYTHON_3_13 can name. SPALT names a binary to use in place of a release build, and CACHE a
# bake to use in place of the tower.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/install.sh

oldest=$(sed -n 's/^ *"blender": (\([0-9]*\), \([0-9]*\),.*/\1.\2/p' blender/spalt_import.py)

if [ -z "${SPALT:-}" ]; then
  cargo build --locked --release
  SPALT=${CARGO_TARGET_DIR:-target}/release/spalt
fi
if [ -z "${CACHE:-}" ]; then
  CACHE=target/tower.spalt
  "$SPALT" bake scenes/tower.toml -o "$CACHE" --no-sheet
fi

# Arguments: a name for that Blender, its Python, and its requirements for pip.
check() {
  PYTHON=$2 python_tools "blender-$1" "${@:3}"
  local python=target/tools/blender-$1/bin/python
  if ! "$python" -c "import bpy"; then
    install "Blender's libraries" "libxi6 libxkbcommon0 libsm6 libxrender1 libxfixes3 libgl1 libegl1" \
      "libXi libxkbcommon libSM libXrender libXfixes mesa-libGL mesa-libEGL" \
      "libxi libxkbcommon libsm libxrender libxfixes libglvnd" ""
  fi
  "$python" tests/readers/in_blender.py "$SPALT" "$CACHE" "target/blender-$1.png"
  "$python" tests/readers/glass_in_blender.py "$SPALT" "target/blender-$1-glass.png"
}

check "$oldest" "${PYTHON_3_11:-python3.11}" "bpy==$oldest.*" "numpy<2"
check 4.5 "${PYTHON_3_11:-python3.11}" "bpy==4.5.*"
check newest "${PYTHON_3_13:-python3.13}" bpy
