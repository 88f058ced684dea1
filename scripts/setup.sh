#!/usr/bin/env bash
# Installs what `make run`, `make test` or `make bench` lacks. Without apt, it names what to install.
set -euo pipefail
purpose=${1:?usage: setup.sh run|test|bench}

has() { command -v "$1" >/dev/null; }
has_postgres() { has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; }

missing=()
# need PACKAGE TEST...: the Debian package that makes the test pass.
need() { "${@:2}" 2>/dev/null || missing+=("$1"); }

has cargo || { echo "Install Rust 1.95 or later first: https://rustup.rs" >&2; exit 1; }
need build-essential has cc
need pkg-config has pkg-config
need libssl-dev pkg-config --exists openssl
need postgresql has_postgres
if [ "$purpose" != run ]; then
  need git has git
  need python3 has python3
fi
if [ "$purpose" = test ]; then
  need postgresql-client has psql
  # Ubuntu calls the package chromium-chromedriver, and it brings the browser with it.
  if grep -qs '^ID=ubuntu' /etc/os-release; then driver=chromium-chromedriver; else driver=chromium-driver; fi
  need "$driver" has chromedriver
fi

if [ ${#missing[@]} -gt 0 ]; then
  if ! has apt-get; then
    echo "Install your system's equivalents of these Debian packages, then try again: ${missing[*]}" >&2
    exit 1
  fi
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
