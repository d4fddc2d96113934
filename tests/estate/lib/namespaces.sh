# The cluster's private world: a network with no way out, and mounts and processes of its own.
#
# The namespaces have no names; one process, the holder, keeps them alive. When it dies, however
# it dies, the kernel ends every pod and drops every mount, so there is nothing to clean up.

node_ip=10.200.0.1 # pods reach whatever runs beside the cluster at this address

# Sets two command prefixes: `in_network` for clients and servers, and `on_node` for the two
# daemons that run pods.
find_namespaces() {
  local holder
  holder=$(pid_of holder) || die "the cluster is not running. Run: $estate/cluster up"
  in_network=(nsenter "--net=/proc/$holder/ns/net")
  on_node=("${in_network[@]}" "--mount=/proc/$holder/ns/mnt"
    "--pid=/proc/$holder/ns/pid_for_children")
}

inside() { "${in_network[@]}" "$@"; }

start_namespaces() {
  local path
  # As the first process of its namespace, the shell also reaps orphans.
  spawn holder unshare --net --pid --mount-proc --fork --kill-child \
    bash -c 'echo holding; sleep infinity & wait'
  await holder grep --quiet holding "$(log_of holder)"
  find_namespaces

  # No flag moves these paths, and they may belong to a container runtime of the machine's.
  for path in /run/containerd /run/netns /var/lib/cni /var/lib/kubelet /var/log/containers; do
    "${on_node[@]}" mount --mkdir --types tmpfs tmpfs "$path"
  done
  "${on_node[@]}" mount --make-rshared / # the kubelet requires it; the machine is already cut off

  inside ip link set lo up
  inside ip link add node0 type bridge
  inside ip address add $node_ip/24 dev node0
  inside ip link set node0 up
  inside ip route add default dev node0 # a dead end, but Service addresses need a route
  inside tee /proc/sys/net/ipv4/ip_forward <<<1 >/dev/null
}

stop_namespaces() { stop holder KILL; }
