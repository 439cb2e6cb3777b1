#!/usr/bin/env bash
# Installs spalt from its package, and bakes a few frames of every example on both back ends,
# outside the checkout. SPALT names a binary to use instead.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ -z "${SPALT:-}" ]; then
  cargo package --locked --no-verify --target-dir "$work/package"
  tar -xzf "$work"/package/package/spalt-*.crate -C "$work"
  cargo install --locked --path "$work"/spalt-*/ --root "$work"
  SPALT=$work/bin/spalt
fi

cd "$work"
for example in $("$SPALT" new | cut -d ' ' -f 1); do
  "$SPALT" new "$example" -o "examples/$example" >/dev/null
done
python3 examples/client/models.py
for scene in examples/*/*.toml; do
  case $scene in */house.toml | */templates.toml | */street/tile.toml) continue ;; esac
  for backend in cpu gpu; do
    echo "$scene on $backend"
    "$SPALT" bake "$scene" -o shot.spalt --backend $backend --set frames=2 --no-sheet >/dev/null
  done
done
"$SPALT" damage examples/town/town.geojson -o town
