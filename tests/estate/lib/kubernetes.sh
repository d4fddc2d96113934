# One Kubernetes node, from the upstream binaries run as plain processes, so no image is pulled.
# It has no cluster DNS, and it accepts NetworkPolicies without enforcing them.

kubernetes_daemons=(etcd apiserver controllers scheduler containerd kubelet proxy)
kubeconfig=$state/kubeconfig/super-admin.conf
pki=$state/pki
pod_subnet=10.244.0.0/24

need_kubernetes() {
  need_debian busybox-static conntrack containernetworking-plugins etcd-server iproute2 \
    iptables umoci
  # Docker's own packages bring a containerd too, and conflict with Debian's.
  have containerd || need_debian containerd runc
  need_conda "$cache/tools" kubelet \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34
  need_helm
}

admin() { inside kubectl --kubeconfig "$kubeconfig" --cache-dir "$state/discovery" "$@"; }

# Every pod needs a container that does nothing but hold its namespaces.
push_pause_image() {
  local image=$state/pause:latest
  quietly umoci init --layout "$state/pause"
  quietly umoci new --image "$image"
  quietly umoci insert --image "$image" /bin/busybox /busybox
  quietly umoci config --image "$image" \
    --config.entrypoint /busybox --config.cmd sleep --config.cmd inf
  push "oci:$image" pause >/dev/null
}

make_credentials() {
  cat >"$state/kubeadm.yaml" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $node_ip}
nodeRegistration: {name: node, criSocket: "unix://$state/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output short)
certificatesDir: $pki
encryptionAlgorithm: ECDSA-P256
END
  quietly inside kubeadm init phase certs all --config "$state/kubeadm.yaml"
  quietly inside kubeadm init phase kubeconfig all --config "$state/kubeadm.yaml" \
    --kubeconfig-dir "$state/kubeconfig"
}

spawn_apiserver() {
  spawn apiserver "${in_network[@]}" kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address "$node_ip" --service-cluster-ip-range 10.96.0.0/16 \
    --feature-gates MutatingAdmissionPolicy=true \
    --runtime-config admissionregistration.k8s.io/v1beta1=true \
    --authorization-mode Node,RBAC --client-ca-file "$pki/ca.crt" \
    --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
    --kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" \
    --kubelet-client-key "$pki/apiserver-kubelet-client.key" \
    --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$pki/sa.pub" --service-account-signing-key-file "$pki/sa.key"
}

await_apiserver() { await apiserver admin get --raw /readyz; }

start_control_plane() {
  spawn etcd "${in_network[@]}" etcd --data-dir "$state/etcd"
  spawn_apiserver
  await_apiserver
  quietly admin create clusterrolebinding kubelet-client \
    --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client
  spawn controllers "${in_network[@]}" kube-controller-manager --leader-elect=false \
    --kubeconfig "$state/kubeconfig/controller-manager.conf" --use-service-account-credentials \
    --service-account-private-key-file "$pki/sa.key" --root-ca-file "$pki/ca.crt" \
    --flex-volume-plugin-dir "$state/volume-plugins"
  spawn scheduler "${in_network[@]}" kube-scheduler --leader-elect=false \
    --kubeconfig "$state/kubeconfig/scheduler.conf"
}

start_containerd() {
  mkdir "$state/cni"
  cat >"$state/cni/10-bridge.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
  "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$pod_subnet"}}]}
END
  cat >"$state/containerd.toml" <<END
version = 2
root = "$state/containerd"
grpc.address = "$state/containerd.sock"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$registry/pause:latest"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
END
  spawn containerd "${on_node[@]}" containerd --config "$state/containerd.toml"
  await containerd test -S "$state/containerd.sock"
}

start_node() {
  cat >"$state/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$state/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
resolvConf: ""
podLogsDir: $state/pod-logs
volumePluginDir: $state/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
authentication: {x509: {clientCAFile: $pki/ca.crt}}
END
  # To enter the node's processes nsenter forks, so stopping it would not stop the kubelet by itself.
  spawn kubelet "${on_node[@]}" setpriv --pdeathsig KILL kubelet --config "$state/kubelet.yaml" \
    --kubeconfig "$state/kubeconfig/kubelet.conf" --root-dir "$state/kubelet" \
    --cert-dir "$state/kubelet/pki" --hostname-override node --node-ip "$node_ip"
  spawn proxy "${in_network[@]}" kube-proxy --kubeconfig "$kubeconfig" --hostname-override node \
    --cluster-cidr $pod_subnet --conntrack-max-per-core 0
  await kubelet admin wait --for condition=Ready node/node --timeout 1s
  await controllers admin get serviceaccount default
}

# Leaves no object and no running container, and stops nothing gracefully. Images and certificates stay.
destroy_kubernetes() {
  local name container tasks=("${on_node[@]}" ctr --address "$state/containerd.sock" --namespace k8s.io tasks)
  for name in "${kubernetes_daemons[@]}"; do
    [[ $name == containerd ]] || stop "$name" KILL
  done
  for container in $("${tasks[@]}" list --quiet); do
    "${tasks[@]}" kill --signal KILL "$container" 2>/dev/null || true # it may have ended since the listing
  done
  rm -rf "$state/etcd" "$state/discovery"
}

start_kubernetes() {
  push_pause_image
  start_containerd
  make_credentials
  start_control_plane
  start_node
}
