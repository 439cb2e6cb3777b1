#!/usr/bin/env bash
# Lints and type-checks the Python in benches/ and scenes/, with tools that it installs under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

TOOLS=$PWD/target/tools/python

if [ ! -x "$TOOLS/bin/mypy" ]; then
  if ! python3 -m venv "$TOOLS"; then
    . scripts/install.sh
    install "Python 3" "python3 python3-venv" python3 python python
    python3 -m venv --clear "$TOOLS"
  fi
  "$TOOLS/bin/pip" install --quiet ruff==0.17.8 mypy==2.5.0 numpy
fi

cd benches
"$TOOLS/bin/ruff" check --no-cache --config pyproject.toml . ../scenes
"$TOOLS/bin/ruff" format --no-cache --config pyproject.toml --check . ../scenes
"$TOOLS/bin/mypy" --cache-dir "$TOOLS/cache" . ../scenes
