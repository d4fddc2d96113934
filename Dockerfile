# The GlassBox image: the command line, the receiver, the operator and the replay launcher.
#
# Another base must supply glibc 2.36 or later, libgcc, OpenSSL 3, zlib and certificate
# authorities.
ARG BASE_IMAGE=runtime

FROM rust:1.95-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ libssl-dev make pkg-config zlib1g-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p glassbox -p glassbox-receiver -p glassbox-operator
# The launcher runs inside other people's images, which may have no C library.
RUN cargo rustc --release --locked -p glassbox-launcher --bin glassbox-launcher \
    -- -C target-feature=+crt-static
WORKDIR /src/target/release
RUN install -D --target-directory /out \
    glassbox glassbox-otlp-receiver glassbox-operator glassbox-launcher

FROM debian:bookworm-slim AS runtime
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/*

# This stage runs nothing, so the base needs no shell.
FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="GlassBox" \
      org.opencontainers.image.description="Product recall for AI decisions" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /out/ /usr/local/bin/
# By number, so that the kubelet can tell that it is not root.
USER 65532:65532
CMD ["glassbox", "--help"]
