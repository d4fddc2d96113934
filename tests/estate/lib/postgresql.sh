# A throw-away PostgreSQL server. It keeps fsync on, so that tests pay what production pays.

postgres_bin() { printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -n 1; }

need_postgres() { [[ -x $(postgres_bin)/initdb ]] || need_debian postgresql; }

# PostgreSQL refuses to run as root, and no other user can enter root's home. So root lends the
# server to the `postgres` account, whose own cache then holds the data, under a name made from
# the whole of $state so that no two servers share it.
postgres_data() {
  if is_root; then
    echo ~postgres/.cache/glassbox/"${state//\//_}"
  else
    echo "$state/data"
  fi
}

# start_postgres ADDRESS PORT PASSWORD [WRAPPER...]: starts an empty server, through the wrapper
# command if there is one. With an empty password it trusts every client.
start_postgres() {
  local address=$1 port=$2 password=$3 bin data owner=(env --chdir=/)
  shift 3
  bin=$(postgres_bin)
  data=$(postgres_data)
  if is_root; then owner+=(setpriv --reuid postgres --regid postgres --init-groups); fi

  quietly "${owner[@]}" "$bin/initdb" --pgdata "$data" --username postgres --auth trust \
    --encoding UTF8 --locale C.UTF-8 --no-sync
  if [[ -n $password ]]; then
    quietly "${owner[@]}" "$bin/postgres" --single -D "$data" -c exit_on_error=on postgres \
      <<<"ALTER ROLE postgres PASSWORD '$password'"
    echo 'host all all all scram-sha-256' >"$data/pg_hba.conf"
  fi
  spawn postgres "$@" "${owner[@]}" "$bin/postgres" -D "$data" -h "$address" -p "$port" \
    -c unix_socket_directories= -c max_connections=300 -c fsync=on
  # Not pg_isready, which another server on the same port would satisfy.
  await postgres grep --quiet '^ready' "$data/postmaster.pid"
}

stop_postgres() {
  stop postgres QUIT # skips the final checkpoint, of data that is about to go
  rm -rf "$(postgres_data)"
}
