#!/usr/bin/env bash
# Installs what `make run`, `make test` or `make bench` lacks. Without apt, it names what to install.
set -euo pipefail
purpose=${1:?usage: setup.sh run|test|bench}

has() { command -v "$1" >/dev/null; }
has_postgres() { has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; }

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

missing=()
# need PACKAGE TEST...: the Debian package that makes the test pass.
need() { "${@:2}" 2>/dev/null || missing+=("$1"); }

has cargo || { echo "Install Rust 1.95 or later first: https://rustup.rs" >&2; exit 1; }
need build-essential has cc
need pkg-config has pkg-config
need libssl-dev pkg-config --exists openssl
need postgresql has_postgres
[ "$(uname)" != Linux ] || need bubblewrap has bwrap
if [ "$purpose" != run ]; then
  need git has git
  need curl has curl
  need python3-venv python3 -c 'import ensurepip'
fi
[ "$purpose" != bench ] || { need apache2-utils has ab; need hyperfine has hyperfine; need postgresql-client has psql; }
if [ "$purpose" = test ]; then
  need postgresql-client has psql
  need nodejs has node
  need npm has npm
  need default-jdk-headless has javac
  need maven has mvn
  for plugin in compiler resources; do
    need "libmaven-$plugin-plugin-java" test -d "/usr/share/maven-repo/org/apache/maven/plugins/maven-$plugin-plugin"
  done
  need libexec-maven-plugin-java test -d /usr/share/maven-repo/org/codehaus/mojo/exec-maven-plugin
  need golang-go has go
  need buildah has buildah
  need runc eval 'has runc || test -x /usr/sbin/runc'
  need uidmap has newuidmap
  # The tests' images start from nothing but this one file.
  need busybox-static eval 'has busybox && ! ldd "$(command -v busybox)" >/dev/null'
  need openssl has openssl
  need procps has ps
  need openssh-client has ssh-agent
  need openssh-server test -x /usr/sbin/sshd
  # Ubuntu calls the package chromium-chromedriver, and it brings the browser with it.
  if grep -qs '^ID=ubuntu' /etc/os-release; then driver=chromium-chromedriver; else driver=chromium-driver; fi
  need "$driver" has chromedriver
fi

if [ ${#missing[@]} -gt 0 ]; then
  if ! has apt-get; then
    echo "Install your system's equivalents of these Debian packages, then try again: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  # The tests start an SSH server of their own, so the system's is installed switched off.
  if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
    "${as_root[@]}" install -D /dev/null /etc/ssh/sshd_not_to_be_run
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# The tests themselves download nothing.
if [ "$purpose" = test ]; then
  tools=${CARGO_TARGET_DIR:-target}/test-tools
  wanted=$(cat tests/tools/* | cksum)
  if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
    rm -rf "$tools"
    mkdir -p "$tools"
    cp tests/tools/* "$tools"
    (
      cd "$tools"
      npm ci --ignore-scripts --no-audit --no-fund
      mkdir packed
      xargs npm pack --silent --pack-destination packed <packed.txt
      # The tests check each call against the roles of these older bootstrap templates too.
      mkdir bootstrap
      while read -r version package; do
        archive=$(npm pack --silent "$package")
        tar -xzOf "$archive" package/lib/api/bootstrap/bootstrap-template.yaml >"bootstrap/$version.yaml"
        rm "$archive"
      done <bootstrap.txt
      python3 -m venv venv
      venv/bin/pip install --quiet -r requirements.txt
      venv/bin/pip download --quiet --dest wheels "$(grep aws-cdk-lib requirements.txt)" setuptools wheel
    )
    echo "$wanted" >"$tools/installed"
  fi

  # Installing this package would start a registry that listens on every interface, so it is only unpacked.
  if [ ! -x "$tools/registry/usr/bin/docker-registry" ] && ! has registry; then
    has apt-get || { echo "The tests need the CNCF Distribution's \`registry\` on PATH." >&2; exit 1; }
    (
      cd "$tools"
      apt-get download -qq docker-registry || { "${as_root[@]}" apt-get update -qq && apt-get download -qq docker-registry; }
      dpkg --extract docker-registry_*.deb registry
      rm docker-registry_*.deb
    )
  fi

  # Debian has no .NET, and its Gradle is too old.
  has_dotnet() { dotnet --list-sdks 2>/dev/null | grep -q '^8[.]'; }
  has_gradle() { gradle --version 2>/dev/null | grep -Eq '^Gradle ([7-9]|[1-9][0-9])'; }
  # from_conda NAME PACKAGE: puts a package of conda-forge among the tools, unless the machine has it.
  from_conda() {
    if [ -d "$tools/$1/conda-meta" ] || "has_$1"; then return; fi
    conda=$(command -v micromamba mamba conda | head -1) || true
    if [ -z "$conda" ]; then
      echo "The tests need the .NET 8 SDK and Gradle 7 or later. Put them on PATH, or install micromamba." >&2
      exit 1
    fi
    "$conda" create --quiet --yes --prefix "$(realpath "$tools")/$1" --override-channels --channel conda-forge "$2"
  }
  from_conda dotnet dotnet-sdk=8
  from_conda gradle gradle
fi
