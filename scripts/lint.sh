#!/usr/bin/env bash
# Lints and type-checks the Python and JavaScript, with tools that it installs under target/.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/install.sh

python_tools python ruff==0.17.8 mypy==2.5.0 numpy
node_tools eslint@9 @eslint/js@9 globals@16 typescript@5 prettier@3
PATH=$PWD/target/tools/python/bin:$PWD/target/tools/node_modules/.bin:$PATH

ruff check --no-cache benches blender scenes tests
ruff format --no-cache --check benches blender scenes tests
mypy --cache-dir target/tools/python/cache benches blender scenes

NODE_PATH=target/tools/node_modules eslint viewer tests/readers
prettier --print-width 100 --log-level warn --check viewer tests/readers/*.cjs
tsc --noEmit --allowJs --checkJs --strict --target es2022 --module es2022 --lib es2022,dom,dom.iterable viewer/*.js
