# shellcheck shell=bash
# Sourced by the suite's commands: installs what is missing into target/interop and puts it on PATH.

suite=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$suite/../.." && pwd)
installed=$root/target/interop
mkdir -p "$installed"
export PATH="$installed/harness/bin:$installed/node/bin:$suite/node_modules/.bin:$PATH:/usr/sbin"
export PYTHONPYCACHEPREFIX=$installed/cache/python

fail() {
  echo "tests/interop: $*" >&2
  exit 2
}

# Each of these Debian packages has a command of its own name.
need_programs() {
  local program missing=()
  for program in "$@"; do
    command -v "$program" >/dev/null || missing+=("$program")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    fail "install these programs first: ${missing[*]}"
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

need_node() {
  local major
  major=$(node -p 'parseInt(process.versions.node)' 2>/dev/null) || major=0
  ((major < 22)) || return 0
  command -v micromamba >/dev/null || fail "install Node 22 or later, or micromamba to have it fetched"
  micromamba create --quiet --yes --prefix "$installed/node" --override-channels --channel conda-forge nodejs=22
  hash -r
}

# The copy named `installed` is written last, so an interrupted install is made again.
need_npm_packages() {
  if ! cmp --silent "$suite/package-lock.json" "$installed/npm/installed"; then
    mkdir -p "$installed/npm"
    cp "$suite/package.json" "$suite/package-lock.json" "$installed/npm"
    (cd "$installed/npm" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    cp "$suite/package-lock.json" "$installed/npm/installed"
  fi
  # Node looks for a module's imports only in the folders above it.
  ln -sfn ../../target/interop/npm/node_modules "$suite/node_modules"
}

need_venv() {
  local venv=$installed/$1 requirements=$suite/$2
  cmp --silent "$requirements" "$venv/installed" && return
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --requirement "$requirements"
  cp "$requirements" "$venv/installed"
  hash -r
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
