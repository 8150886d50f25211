# The same image as `make dist` writes. Build it with BuildKit, which keeps the file capability across COPY.
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
RUN apt-get update && apt-get install -y --no-install-recommends libcap2-bin
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /programs/ . ./cmd/ingress-daemonset-node
# Permitted but not effective: the checker raises it itself, and the manager, whose pod drops it, still starts.
RUN setcap cap_net_admin=+p /programs/ingress-daemonset-controller cap_net_admin=+p /programs/ingress-daemonset-node

FROM scratch
COPY --from=build /programs/ /
USER 65532:65532
ENTRYPOINT ["/ingress-daemonset-controller"]
