#!/usr/bin/env bash
# Fetch the programs that the build and the tests need and this machine lacks.
#
#   fetch.sh kubectl          kubectl, into bin/
#   fetch.sh control-plane    etcd, kube-apiserver and kubectl, into bin/; needs no root
#   fetch.sh lab              those, the rest of Kubernetes, and Debian's runtime, proxy, load balancer and Prometheus
#   fetch.sh traefik          Traefik, into bin/
#   fetch.sh helm             Helm, into bin/; likewise kwok, promtool, actionlint and golangci-lint. None needs root
#   fetch.sh neighbours       Karpenter, MetalLB and krew, into bin/, and Debian's keepalived
#   fetch.sh fleet            a control plane with its controllers, kwok and Flux's controllers, into bin/; needs no root
#   fetch.sh earlier          the Go modules of the commit that the upgrade test starts from
set -euo pipefail

KUBERNETES_VERSION=${KUBERNETES_VERSION:-1.34.3}
TRAEFIK_VERSION=3.7.1
HELM_VERSION=4.2.0
ACTIONLINT_VERSION=1.7.12
PROMETHEUS_VERSION=2.42.0

root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/bin
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$bin"

say() { echo "fetch: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

have go || die "install Go 1.27, and put it on the PATH"
platform=$(go env GOHOSTOS)/$(go env GOHOSTARCH)

# link_from_conda PROGRAM PACKAGE VERSION
link_from_conda() {
  local prefix=$bin/.conda/$2-$3
  have micromamba || return 1
  if [[ ! -x $prefix/bin/$1 ]]; then
    say "installing $2 $3 from conda-forge into bin/"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$2=$3" >&2 || return 1
  fi
  [[ -x $prefix/bin/$1 ]] && ln -sf "${prefix#"$bin"/}/bin/$1" "$bin/$1"
}

# download URL SHA256 FILE
download() {
  say "downloading $1"
  curl --fail --silent --show-error --location --output "$3.part" "$1"
  [[ $(openssl dgst -sha256 -r "$3.part") == "$2 "* ]] || die "$1 does not match its published checksum; try again"
  mv "$3.part" "$3"
}

is_wanted_kubernetes() {
  local version=(--version)
  [[ $1 != */kubectl ]] || version=(version --client)
  [[ $("$1" "${version[@]}" 2>/dev/null) == *" v${KUBERNETES_VERSION%.*}."* ]]
}

kubernetes() {
  local program package found url
  for program in "$@"; do
    if is_wanted_kubernetes "$bin/$program"; then continue; fi
    rm -f "$bin/$program"
    package=kubernetes-server
    [[ $program != kubectl ]] || package=kubernetes-client
    if found=$(command -v "$program") && is_wanted_kubernetes "$found"; then
      say "using $found"
      ln -s "$found" "$bin/$program"
    elif ! link_from_conda "$program" "$package" "$KUBERNETES_VERSION"; then
      url=https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/$platform/$program
      download "$url" "$(curl --fail --silent --show-error --location "$url.sha256")" "$bin/$program"
      chmod +x "$bin/$program"
    fi
  done
}

# The etcd that distributions package is too old for streaming lists.
etcd() { build_tool etcd etcd go.etcd.io/etcd/server/v3; }

# build_tool PROGRAM MODULE PACKAGE builds a program at the version that tools/MODULE pins.
build_tool() {
  if [[ $bin/$1 -nt $root/tools/$2/go.mod ]]; then return; fi
  say "building $1 from its Go module into bin/ (a few minutes)"
  CGO_ENABLED=0 go build -C "$root/tools/$2" -o "$bin/$1" "$3"
}

kwok() { build_tool kwok kwok sigs.k8s.io/kwok/cmd/kwok; }

# link_source NAME TOOL MODULE makes a tool's source, which holds its CRDs, appear as bin/NAME-source.
link_source() { ln -sfn "$(go list -C "$root/tools/$2" -m -f '{{.Dir}}' "$3")" "$bin/$1-source"; }

neighbours() {
  debian keepalived=keepalived
  traefik
  kwok
  build_tool krew krew sigs.k8s.io/krew/cmd/krew
  build_tool karpenter karpenter sigs.k8s.io/karpenter/kwok
  link_source karpenter karpenter sigs.k8s.io/karpenter
  build_tool metallb-controller metallb go.universe.tf/metallb/controller
  build_tool metallb-speaker metallb go.universe.tf/metallb/speaker
  link_source metallb metallb go.universe.tf/metallb
}

fleet() {
  local name
  kubernetes kubectl kube-apiserver kube-controller-manager kube-scheduler
  etcd
  kwok
  for name in source-controller kustomize-controller; do
    build_tool "$name" flux "github.com/fluxcd/$name"
    link_source "$name" flux "github.com/fluxcd/$name"
  done
}

# The upgrade test builds the released commit inside the lab, which has no network.
earlier() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  git -C "$root" archive "$(<"$root/test/e2e/testdata/earlier-commit")" | tar --extract --directory "$scratch"
  go list -C "$scratch" -deps . ./hack/dist >/dev/null
)

traefik() {
  local found release=https://github.com/traefik/traefik/releases/download/v$TRAEFIK_VERSION
  local archive=traefik_v${TRAEFIK_VERSION}_${platform/\//_}.tar.gz
  if [[ -x $bin/traefik ]]; then return; fi
  if found=$(type -P traefik); then
    say "using $found"
    ln -sf "$found" "$bin/traefik"
  elif ! link_from_conda traefik traefik "$TRAEFIK_VERSION"; then
    found=$(curl --fail --silent --show-error --location "$release/traefik_v${TRAEFIK_VERSION}_checksums.txt" | grep -F "$archive")
    download "$release/$archive" "${found%% *}" "$bin/$archive"
    tar -xzf "$bin/$archive" -C "$bin" traefik
    rm "$bin/$archive"
  fi
}

# Helm 3 does not wait for custom resources, so one that is on the PATH may not do.
helm() {
  if [[ -x $bin/helm ]] || link_from_conda helm kubernetes-helm "$HELM_VERSION"; then return; fi
  say "building Helm from its Go module into bin/"
  GOBIN=$bin CGO_ENABLED=0 go install "helm.sh/helm/v4/cmd/helm@v$HELM_VERSION"
}

actionlint() {
  if [[ -x $bin/actionlint ]] || link_from_conda actionlint actionlint "$ACTIONLINT_VERSION"; then return; fi
  say "building actionlint from its Go module into bin/"
  GOBIN=$bin CGO_ENABLED=0 go install "github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT_VERSION"
}

# One that comes ready made may have been built with too old a Go to read this code.
golangci-lint() { build_tool golangci-lint golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint; }

# unpack_from_debian PROGRAM PACKAGE takes one program out of a package, which needs no root. It keeps its own package
# lists, since the system's may be missing or stale.
unpack_from_debian() (
  have apt-get || return 1
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" && mkdir -p lists/partial || return 1
  apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
  { "${apt[@]}" update; "${apt[@]}" download "$2"; } >/dev/null 2>&1 && dpkg-deb --extract ./*.deb . &&
    [[ -x usr/bin/$1 ]] && mv "usr/bin/$1" "$bin/$1"
)

promtool() {
  local found release=https://github.com/prometheus/prometheus/releases/download/v$PROMETHEUS_VERSION
  local name=prometheus-$PROMETHEUS_VERSION.${platform/\//-}
  if [[ -x $bin/promtool ]]; then return; fi
  rm -f "$bin/promtool"
  if found=$(type -P promtool); then
    say "using $found"
    ln -s "$found" "$bin/promtool"
  # Newer distributions give it a package of its own.
  elif ! unpack_from_debian promtool prometheus && ! unpack_from_debian promtool promtool; then
    found=$(curl --fail --silent --show-error --location "$release/sha256sums.txt" | grep -F "$name.tar.gz")
    download "$release/$name.tar.gz" "${found%% *}" "$bin/$name.tar.gz"
    tar -xzf "$bin/$name.tar.gz" -C "$bin" --strip-components=1 "$name/promtool"
    rm "$bin/$name.tar.gz"
  fi
}

# debian PROGRAM=PACKAGE...
debian() {
  local need packages=() services=() policy=/usr/sbin/policy-rc.d
  for need in "$@"; do
    if have "${need%=*}"; then continue; fi
    packages+=("${need#*=}")
    case ${need%=*} in containerd | haproxy | keepalived | nginx | prometheus) services+=("${need%=*}") ;; esac
  done
  if ((${#packages[@]} == 0)); then return; fi
  have apt-get || die "the lab needs what these Debian packages hold; install their equivalents: ${packages[*]}"
  say "installing with apt-get, starting no service: ${packages[*]}"

  # Debian starts a daemon as it installs it, unless this policy forbids that.
  if [[ ! -e $policy ]]; then
    # shellcheck disable=SC2064 # the variable is out of scope by the time the trap runs
    trap "as_root rm -f $policy" EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy"
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
  if [[ -d /run/systemd/system ]] && ((${#services[@]})); then as_root systemctl disable --quiet "${services[@]}"; fi
}

require_lab_host() {
  local lack
  if [[ $platform != linux/* ]]; then
    lack="Linux, and this is $platform"
  elif ((EUID != 0)) && ! { have sudo && sudo true; }; then
    lack="root or sudo, and $(id -un) has neither"
  elif ! as_root unshare --net --mount --pid --fork --mount-proc true; then
    lack="the right to make namespaces, which a container usually lacks"
  else
    return 0
  fi
  say "the lab, a cluster on this machine for the demo and the end-to-end tests, needs $lack."
  die "to use a cluster that you already have, follow docs/install.md and then docs/first-rollout.md."
}

case ${1:-} in
kubectl) kubernetes kubectl ;;
control-plane)
  kubernetes kubectl kube-apiserver
  etcd
  ;;
lab)
  require_lab_host
  debian containerd=containerd runc=runc /usr/lib/cni/ptp=containernetworking-plugins iptables=iptables ip=iproute2 \
    pgrep=procps openssl=openssl curl=curl busybox=busybox-static nginx=nginx-light haproxy=haproxy prometheus=prometheus
  kubernetes kubectl kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy
  etcd
  ;;
traefik | helm | kwok | promtool | actionlint | golangci-lint | neighbours | fleet | earlier) "$1" ;;
*) sed -n '2,11s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
