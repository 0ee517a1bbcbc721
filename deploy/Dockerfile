# From the repository's root: docker build -f deploy/Dockerfile -t mcp-lookout .
FROM rust:1.95-bookworm AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install --yes --no-install-recommends python3
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    release/build && cp target/release-work/optimised/*/dist/mcp-lookout /

# A C library and root certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /mcp-lookout /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# Loopback cannot be reached from outside a container. These beat `listen` and `admin` at the top of a config file.
ENV MCP_LOOKOUT_LISTEN=0.0.0.0:8080 MCP_LOOKOUT_ADMIN=0.0.0.0:9464
EXPOSE 8080 9464
ENTRYPOINT ["/usr/local/bin/mcp-lookout"]
CMD ["proxy"]
