# Background processes, each with a pid file under the caller's $state directory.
#
# Process ids are reused, so a pid file holds the boot and the start time too. A process that
# differs in either is somebody else's, and is never signalled.

# Logs are kept apart from the state, so that they can still be read after `down`.
log_of() { echo "$cache/logs/${state##*/}-$1.log"; }

# Makes any other `up` or `down` of this part wait until the script ends.
lock_state() {
  mkdir -p "$cache"
  exec 9>"$state.lock"
  flock 9
}

# Prints what tells a live process from any other that had or will have its id.
identity_of() {
  local stat fields
  { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# pid_of NAME: prints the id of the process, and fails if that process is gone.
pid_of() {
  local recorded
  [[ -f $state/pid/$1 ]] || return 1
  recorded=$(<"$state/pid/$1")
  [[ -n $recorded && $(identity_of "${recorded%% *}") == "$recorded" ]] || return 1
  echo "${recorded%% *}"
}

is_running() { pid_of "$1" >/dev/null; }

# spawn NAME COMMAND...: starts a process that outlives the script and its terminal.
spawn() {
  local name=$1
  shift
  mkdir -p "$state/pid" "$cache/logs"
  rm -f "$(log_of "$name")" # now, or a check might read the last run's
  setsid env --chdir=/ "$@" &>"$(log_of "$name")" </dev/null 9>&- &
  # If it has died already, `await` reports that, with the log.
  identity_of $! >"$state/pid/$name" || true
}

# await NAME COMMAND...: waits until the command succeeds, for as long as the process lives.
await() {
  local name=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" &>/dev/null; do
    is_running "$name" || fail_with_log "$name" "exited"
    ((SECONDS < deadline)) || fail_with_log "$name" "never passed the check '$*'"
    sleep 0.25
  done
}

fail_with_log() {
  tail -n 20 "$(log_of "$1")" >&2
  die "$1 $2; the end of its log is above"
}

# stop NAME [SIGNAL]: asks the process to end, and insists after twenty seconds.
stop() {
  local name=$1 signal=${2:-TERM} deadline=$((SECONDS + 20))
  send_signal "$name" "$signal"
  while is_running "$name"; do
    ((SECONDS < deadline)) || send_signal "$name" KILL
    sleep 0.1
  done
  rm -f "$state/pid/$name"
}

send_signal() {
  local pid
  pid=$(pid_of "$1") || return 0
  kill -s "$2" "$pid" 2>/dev/null || true # it may have ended by itself since the check
}
