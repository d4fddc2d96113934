# Where the estate keeps things, and how its scripts talk. Every script sources this first.
#
# Standard output carries results only, so that callers can capture it. Progress goes to stderr.

set -euo pipefail
shopt -s inherit_errexit

estate=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
cache=$HOME/.cache/glassbox

# An ordinary user's PATH lacks the sbin directories, where Debian puts `ip` and `dockerd`.
export PATH=$cache/rust/bin:$cache/tools/bin:$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

# Prints the comment at the top of the running script.
usage() {
  sed -n '1d; /^#/!q; s/^# \?//p' "$0" >&2
  exit 2
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "failed: $*"$'\n'"$output"
}

# print_export NAME VALUE: prints one line for the caller to `eval`.
print_export() { printf 'export %s=%q\n' "$1" "$2"; }
