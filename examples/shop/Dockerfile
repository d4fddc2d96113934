# The demo's agents. The build context is the directory where `make build` leaves static binaries:
#
#   docker build --file examples/shop/Dockerfile target/debug/static
FROM scratch
COPY shop-agents /shop-agents
USER 65532:65532
ENTRYPOINT ["/shop-agents"]
