# The cluster's image registry. It is on loopback, where containerd accepts plain HTTP.

registry=localhost:5000

need_registry() { need_debian curl docker-registry skopeo; }

start_registry() {
  cat >"$state/registry.yaml" <<END
version: 0.1
storage: {filesystem: {rootdirectory: $state/registry}}
http: {addr: "127.0.0.1:${registry#*:}"}
END
  spawn registry "${in_network[@]}" docker-registry serve "$state/registry.yaml"
  await registry inside curl --fail --noproxy '*' "http://$registry/v2/"
}

# push SOURCE NAME: copies an image, named as skopeo names it, and prints its pinned reference.
push() {
  local digest
  digest=$(inside skopeo copy --quiet --dest-tls-verify=false --dest-compress-level 1 \
    --digestfile /dev/stdout "$1" "docker://$registry/$2:latest")
  echo "$registry/$2@$digest"
}
