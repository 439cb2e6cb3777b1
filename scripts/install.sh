# shellcheck shell=bash
# Functions for installing packages, which the other scripts source.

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

c_compiler() { has cc && has c++ || install "C and C++ compilers" "g++ libc6-dev" gcc-c++ gcc ""; }

# Arguments: the name of an environment in target/tools, then its packages.
python_tools() {
  local folder=$PWD/target/tools/$1 python=${PYTHON:-python3}
  shift
  [ "$(cat "$folder/packages" 2>/dev/null)" = "$*" ] && "$folder/bin/python" -c "" && return
  if ! "$python" -m venv --clear "$folder"; then
    install "Python 3" "python3 python3-venv" python3 python python
    "$python" -m venv --clear "$folder"
  fi
  "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
  echo "$*" >"$folder/packages"
}

# Each argument is NAME@VERSION. They go into target/tools/node_modules.
node_tools() {
  has npm && has node || install "Node.js and npm" "nodejs npm" "nodejs npm" "nodejs npm" node
  for package; do
    if [ ! -d "target/tools/node_modules/${package%@*}" ]; then
      npm install --prefix target/tools --no-audit --no-fund --ignore-scripts "$package"
    fi
  done
}
