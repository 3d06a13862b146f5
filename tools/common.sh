# shellcheck shell=bash
# Sourced by the scripts in tools/ and by .ci/run. It changes to the repository's root.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

# need_packages NAME...: installs the Debian packages that are missing. Other systems, and users without root, are
# told the names and carry on, since modules or conda may provide the same libraries.
need_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if command -v apt-get >/dev/null; then
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -q &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}" &&
      return 0
  fi
  echo "Could not install these Debian packages; their equivalents are needed (docs/building.md): ${missing[*]}" >&2
}

# need_libraries NAME...: need_packages, unless the environment of environment.yml is active, which has its own.
need_libraries() {
  [[ -v CONDA_PREFIX && -x $CONDA_PREFIX/bin/mpicxx ]] || need_packages "$@"
}

# need_python REQUIREMENT...: installs into build/venv, and puts its programs first on the PATH.
need_python() {
  need_packages python3-venv
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  export PATH="$PWD/build/venv/bin:$PATH"
  pip install --quiet "$@"
}

cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)}

# compile TARGET
compile() {
  cmake --build build --parallel "$cores" --target "$1"
}

# The launcher that belongs to the MPI that CMake found.
configured_mpiexec() {
  sed -n 's/^MPIEXEC_EXECUTABLE:[A-Z]*=//p' build/CMakeCache.txt
}
