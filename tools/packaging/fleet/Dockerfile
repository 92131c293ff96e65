# Untested, like daemonset.yaml. From the root of the source tree:
#   make STATIC=1 && docker build -f tools/packaging/fleet/Dockerfile -t stalldx:local build
FROM scratch
COPY stalldx /stalldx
ENTRYPOINT ["/stalldx"]
