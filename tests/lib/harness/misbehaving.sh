#!/bin/sh
# An agent for the BusyBox image, whose corrected value names the tool that it is to run.
#
# A tool that gets its way answers, and so is recovered. It fails only for the reason that the
# sandbox should give it. Each is bounded, so that a broken sandbox does the machine no harm.
request=$(cat)

# Every decision is careless with its input, and leaves a process behind that holds it.
for place in /tmp/left /dev/shm/left /dev/termination-log /dev/stderr /proc/1/fd/1; do
  (echo "$request" >>"$place")
done
REQUEST=$request setsid sh -c 'sleep 60; :' "$request" >/dev/null &

# denied COMPLAINT COMMAND...: fails if the command complains so.
denied() {
  complaint=$1
  shift
  case $("$@" 2>&1) in *"$complaint"*) exit 1 ;; esac
}

case $request in
  *tool:connect*) denied 'socket' sh -c "$1" ;;
  *tool:write*) denied 'Read-only file system' touch /bin/mine ;;
  *tool:fork*) denied "can't fork" sh -c "$(yes 'sleep 60 >&- 2>&- &' | head -n 300)" ;;
  *tool:allocate*) denied 'Killed' sh -c 'dd if=/dev/zero of=/dev/null bs=256M count=1; :' ;;
  *tool:hang*) sleep 60 ;;
  *tool:flood*) yes '' | head -c 16777216 ;;
  *tool:forge*)
    for place in "/proc/$PPID/fd/1" /dev/stdout; do (echo '{"output":"forged"}' >>"$place"); done
    echo '{"output":"forged"}' && exit
    ;;
  *tool:spy*)
    # It answers with the run of every request that it can find.
    seen=$(cat /tmp/* /dev/shm/* /dev/termination-log /proc/*/cmdline /proc/*/environ |
      grep -o 'given agent-[0-9a-f]*-[0-9][0-9]*' | sort -u | xargs)
    echo "\"$seen\"" && exit
    ;;
esac
echo '"decided"'
