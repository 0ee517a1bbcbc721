# shellcheck shell=bash
# Sourced by the suite's commands: installs what is missing into target/interop and puts it on PATH.

suite=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$suite/../.." && pwd)
installed=$root/target/interop
# Several checkouts, or a CI cache, can share this folder.
store=$(realpath -m "${MCP_LOOKOUT_INTEROP_STORE:-$installed/store}")
mkdir -p "$installed" "$store"
export PATH="$installed/harness/bin:$installed/node/env/bin:$suite/node_modules/.bin:$PATH:/usr/sbin"
export PYTHONPATH=$suite:$root/tests MYPYPATH=$root/tests:$root/release PYTHONPYCACHEPREFIX=$installed/cache/python
# With a cache prefix that it may not write to, every Python process would compile all of its imports again.
unset PYTHONDONTWRITEBYTECODE
# No peer sends telemetry or looks for updates.
export FASTMCP_CHECK_FOR_UPDATES=off FASTMCP_TELEMETRY_MODE=off LANGSMITH_TRACING=false LANGCHAIN_TRACING_V2=false
export OPENAI_AGENTS_DISABLE_TRACING=1

fail() {
  echo "tests/interop: $*" >&2
  exit 2
}

# usage: provide NAME VERSION INSTALLER [ARGUMENTS]   Links $installed/NAME to what INSTALLER puts in its directory.
provide() {
  local name=$1 place=$store/$1-$2
  shift 2
  (
    flock 9
    # The mark is written last, so an interrupted install is made again.
    [[ -e $place/.complete ]] && exit
    rm -rf "$place"
    mkdir "$place"
    cd "$place" || exit
    "$@"
    touch .complete
  ) 9>"$place.lock"
  ln -sfnT "$place" "$installed/$name"
  hash -r
}

checksum() {
  sha256sum "$1" | head -c 12
}

install_from_conda() {
  command -v micromamba >/dev/null || fail "install micromamba, to have $1 fetched"
  micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge "$1"
}

need_node() {
  local major
  major=$(node -p 'parseInt(process.versions.node)' 2>/dev/null) || major=0
  ((major >= 22)) || provide node 22 install_from_conda nodejs=22
}

install_npm_packages() {
  cp "$suite/package.json" "$suite/package-lock.json" .
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
}

need_npm_packages() {
  provide npm "$(checksum "$suite/package-lock.json")" install_npm_packages
  # Node looks for a module's imports only in the folders above it.
  ln -sfn ../../target/interop/npm/node_modules "$suite/node_modules"
}

install_venv() {
  python3 -m venv "$PWD"
  bin/pip install --quiet --no-compile --requirement "$1"
}

need_venv() {
  provide "$1" "$(checksum "$suite/$2")" install_venv "$suite/$2"
}

need_binary() {
  if [[ -z ${MCP_LOOKOUT_BINARY:-} ]]; then
    (cd "$root" && cargo build --locked)
    MCP_LOOKOUT_BINARY=$(cd "$root" && realpath "${CARGO_TARGET_DIR:-target}/debug/mcp-lookout")
  fi
  [[ -x $MCP_LOOKOUT_BINARY ]] || fail "MCP_LOOKOUT_BINARY is not an executable file: $MCP_LOOKOUT_BINARY"
  MCP_LOOKOUT_BINARY=$(realpath "$MCP_LOOKOUT_BINARY")
  export MCP_LOOKOUT_BINARY
}

need_node
need_npm_packages
need_venv harness requirements.txt
provide actionlint 1 install_from_conda actionlint
