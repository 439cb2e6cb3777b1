# shellcheck shell=bash
# Functions for installing system packages, which the other scripts source.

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
