# shellcheck shell=bash
# How the demos speak, check and clean up. They work in a scratch directory that goes with them.

set -euo pipefail
shopt -s inherit_errexit

shop=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
repository=$(realpath "$shop/../..")
estate=$repository/tests/estate

export GLASSBOX_BIN=${GLASSBOX_BIN:-$repository/target/debug}
export PATH=$GLASSBOX_BIN:$HOME/.cache/glassbox/tools/bin:$PATH
# The demos talk only to servers of their own, whatever the caller's settings point at.
export NO_PROXY='*' no_proxy='*'
unset "${!OTEL_@}" "${!DATAHUB_GMS_@}" GLASSBOX_{API_URL,DATA_DIR,VALUE_STORE,{SIGNER,APPROVER}_TRUST_POLICY_PATH}

bold='' green='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' green=$'\e[32m' plain=$'\e[0m'; fi

# step NUMBER TITLE LINE...
step() {
  printf '\n%s%s. %s%s\n' "$bold" "$1" "$2" "$plain"
  printf '   %s\n' "${@:3}"
}

note() { printf '\n   %s\n' "$1"; }

indent() { sed --unbuffered 's/^./   &/'; }

# show COMMAND: prints a command, runs it, and prints what it says.
show() {
  printf '\n%s$ %s%s\n' "$bold" "$1" "$plain" | indent
  eval "$1" 2>&1 | indent
}

# table HEADING...: aligns lines whose cells are separated by tabs.
table() {
  local IFS=$'\t'
  echo
  { echo "$*" && cat; } | expand --tabs 21,38,51 | indent
}

fail() {
  echo "The demo failed: $*" >&2
  exit 1
}

# expect WHAT WANTED FOUND
expect() {
  [[ $3 == "$2" ]] || fail "$1 should be $2, not $3"
  printf '   %s✓%s %s: %s\n' "$green" "$plain" "$1" "$3"
}

# eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 90))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.2
  done
}

http() { curl --silent --show-error --fail --max-time 20 --config "$scratch/curlrc" "$@"; }

# serve COMMAND...: starts the demo's one server, which is stopped when the demo ends.
serve() {
  RUST_LOG=info "$@" &>"$scratch/server.log" &
  server=$!
}

# address_of NAME: waits for the server to say which port it was given.
address_of() { eventually "$1 to start" announced "$1"; }

announced() {
  kill -0 "$server" 2>/dev/null || fail "the server stopped"
  sed -n "s/.*$1 listens on //p" "$scratch/server.log" | grep .
}

# What a demo has to undo, beyond its server and its files.
undo() { :; }

show_logs() { tail --lines 30 "$scratch/server.log"; }

finish() {
  local outcome=$?
  set +e
  if [[ -n $server ]]; then
    ((outcome == 0 || outcome > 128)) || show_logs >&2
    undo
    kill "$server" 2>/dev/null
    wait "$server"
  fi
  rm -rf "$scratch"
  exit "$outcome"
}

[[ -x $GLASSBOX_BIN/glassbox ]] || fail "GlassBox is not built. Run: make build"
"$estate/install" demo
server=''
scratch=$(mktemp --directory --tmpdir glassbox-demo.XXXXXX)
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
cd "$scratch"
touch curlrc server.log
