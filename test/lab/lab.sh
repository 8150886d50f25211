#!/usr/bin/env bash
# A real multi-node Kubernetes cluster in Linux namespaces: no Docker, no route to the outside. Needs root or sudo.
#
#   lab.sh up [NODES]           start it (default 6); node-I has the addresses 10.77.0.(10+I) and fd77::(10+I)
#   lab.sh run CMD...           run a command on the cluster's network, with KUBECONFIG and PATH set
#   lab.sh with CMD...          the same, in the lab that is up, or else in one that lasts as long as the command
#   lab.sh load TAR...          import image archives on every node
#   lab.sh stop|start NAME      kill or start etcd, apiserver, kubelet-node-I or kube-proxy-node-I
#   lab.sh isolate|rejoin NODE  cut node-I off from the control plane, but not from load balancers; undo that
#   lab.sh down                 stop it and remove its files
#
# `make lab-up` fetches the programs and packs the images that this needs. State and logs are under $IDS_LAB.
# With IDS_LAB_CONTROLLER_ACCOUNTS=true, each of Kubernetes' controllers has credentials of its own.
set -euo pipefail

self=$(realpath "$0")
export IDS_LAB=${IDS_LAB:-/var/tmp/ids-lab}
export IDS_CHECKOUT=${self%/test/lab/lab.sh}
export KUBECONFIG=$IDS_LAB/kubeconfig
export PATH=$IDS_CHECKOUT/bin:$PATH:/usr/sbin:/sbin
lab=$IDS_LAB

die() { echo "lab: $*" >&2; exit 1; }

# await SECONDS CMD...; a slow machine multiplies the seconds by $IDS_LAB_PATIENCE.
await() {
  local end=$((SECONDS + $1 * ${IDS_LAB_PATIENCE:-1}))
  shift
  # In a subshell, so that a command which dies counts as one failed try.
  until ("$@") >/dev/null 2>&1; do
    if ((SECONDS >= end)); then
      # A lab that was started for one command is about to be removed, logs and all.
      tail -n 5 "$lab"/log/{cluster,apiserver,node-1,kubelet-node-1} >&2 || true
      die "timed out on: $*"
    fi
    sleep 0.2
  done
}

is_up() { [[ -f $lab/pid ]] && grep -qs _cluster "/proc/$(<"$lab/pid")/cmdline"; }
first_process() { pgrep -P "$(<"$lab/pid")"; }

run() {
  if [[ -e /run/inside-ids-lab ]]; then "$@"; return; fi
  is_up || die "no lab is up; start one with: make lab-up"
  nsenter --target "$(first_process)" --net --mount --pid --wd="$PWD" "$@"
}

with() {
  if is_up; then
    load "$IDS_CHECKOUT"/bin/images/*.tar
  else
    trap 'trap "" INT TERM; down' EXIT
    trap 'exit 130' INT TERM
    up
  fi
  run "$@"
}

load() {
  local socket tar imports=() import
  for socket in "$lab"/node-*/containerd.sock; do
    for tar in "$@"; do ctr --address "$socket" --namespace k8s.io images import "$tar" >/dev/null; done &
    imports+=($!)
  done
  for import in "${imports[@]}"; do wait "$import"; done
}

up() {
  local nodes=${1:-6} i
  down
  echo "lab: starting $nodes nodes in $lab" >&2
  mkdir -m 700 "$lab" || die "$lab is in the way; remove it, or name another directory in IDS_LAB"
  mkdir "$lab/log" "$lab/control"
  plan_cgroups >"$lab/cgroups"
  setsid unshare --net --mount --pid --fork --kill-child --mount-proc \
    "$self" _cluster "$nodes" >"$lab/log/cluster" 2>&1 </dev/null &
  echo $! >"$lab/pid"
  disown
  await 120 run kubectl get serviceaccount default
  for ((i = 1; i <= nodes; i++)); do
    await 120 run kubectl wait --for=condition=Ready "node/node-$i" --timeout=1s
  done
  if ((nodes)); then load "$IDS_CHECKOUT"/bin/images/*.tar; fi
}

down() {
  local init cgroup
  # Without this file the directory is not a lab's, and not ours to remove.
  [[ -f $lab/cgroups ]] || return 0
  # Killing the first process of the PID namespace ends everything in it, mounts and interfaces included.
  if is_up && init=$(first_process); then
    kill -9 "$init"
    await 60 test ! -e "/proc/$init"
  fi
  while read -r cgroup; do
    if [[ -d $cgroup ]]; then await 10 find "$cgroup" -depth -type d -delete; fi
  done <"$lab/cgroups"
  rm -rf "$lab"
}

stop() { order stop "$1"; await 30 test ! -e "$lab/control/$1.running"; }
start() { order start "$1"; await 30 test -e "$lab/control/$1.running"; }
order() {
  [[ -p $lab/control/$2 ]] || die "cannot $1 $2: name etcd, apiserver, kubelet-node-I or kube-proxy-node-I, in a lab that is up"
  echo "$1" 1<>"$lab/control/$2"
}

# supervise NAME CMD... runs a program, and kills and starts it on order from whichever namespace.
supervise() {
  local name=$1 order=start pid=
  shift
  mkfifo "$lab/control/$name"
  exec 3<>"$lab/control/$name"
  while true; do
    if [[ $order == start && -z $pid ]]; then
      "$@" >>"$lab/log/$name" 2>&1 3>&- &
      pid=$!
      touch "$lab/control/$name.running"
    elif [[ $order == stop && -n $pid ]]; then
      kill -9 "$pid" || true
      wait "$pid" || true
      pid=
      rm "$lab/control/$name.running"
    fi
    read -r order <&3
  done
}

isolate() { partition --append "$1"; }
rejoin() { partition --delete "$1"; }
partition() {
  [[ $2 =~ ^node-([1-9][0-9]*)$ ]] || die "$2 is not a node; nodes are named node-1, node-2 and so on"
  local node=10.77.0.$((10 + BASH_REMATCH[1])) pods=10.88.${BASH_REMATCH[1]}.0/24
  run iptables "$1" INPUT --source "$node,$pods" --protocol tcp --dport 6443 --jump DROP
  run iptables "$1" OUTPUT --destination "$node" --protocol tcp --dport 10250 --jump DROP
  run iptables "$1" OUTPUT --destination "$pods" --jump DROP
}

is_cgroup_v2() { [[ -f /sys/fs/cgroup/cgroup.controllers ]]; }

# plan_cgroups prints the lab's cgroup in each hierarchy. On v1 that lies within the caller's own. On v2 it cannot,
# since a cgroup that holds processes hands no controller to its children.
plan_cgroups() {
  local name=${lab##*/} controllers path mount
  if is_cgroup_v2; then echo "/sys/fs/cgroup/$name"; return; fi
  while IFS=: read -r _ controllers path; do
    if [[ -n $controllers ]]; then
      mount=$(findmnt --first-only --noheadings --output TARGET --types cgroup --options "$controllers") || continue
    else
      mount=$(findmnt --first-only --noheadings --output TARGET --types cgroup2) || continue
    fi
    # A container may see only its own part of the hierarchy, mounted as the root.
    [[ -d $mount$path ]] || path=
    echo "$mount${path%/}/$name"
  done </proc/self/cgroup
}

# make_cgroup DIR makes a cgroup that has every controller and processor of its parent.
make_cgroup() {
  local parent=${1%/*} knob
  mkdir -p "$1"
  if is_cgroup_v2; then
    for knob in $(<"$parent/cgroup.controllers"); do
      echo "+$knob" >"$parent/cgroup.subtree_control" ||
        die "cannot hand the $knob controller down from $parent; run the lab on the host, not in a container"
    done
  elif [[ -f $parent/cpuset.cpus ]]; then
    for knob in cpuset.cpus cpuset.mems; do cat "$parent/$knob" >"$1/$knob"; done
  fi
}

# favour DIR FACTOR multiplies a cgroup's share of busy processors, if it is in the hierarchy that deals them out.
favour() {
  if [[ -f $1/cpu.shares ]]; then echo $((1024 * $2)) >"$1/cpu.shares"; fi
  if [[ -f $1/cpu.weight ]]; then echo $((100 * $2)) >"$1/cpu.weight"; fi
}

has_ipv6() { [[ -d /proc/sys/net/ipv6 ]]; }

# Looking for duplicate addresses would hold up each new interface for a second.
forward() {
  sysctl -qw net.ipv4.ip_forward=1
  if has_ipv6; then sysctl -qw net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0; fi
}

_cluster() {
  local nodes=$1 i cgroup
  mount -t tmpfs tmpfs /run
  touch /run/inside-ids-lab
  while read -r cgroup; do make_cgroup "$cgroup"; favour "$cgroup" 2; done <"$lab/cgroups"
  ip link set lo up
  ip link add br0 address 02:77:00:00:00:01 type bridge
  # The control plane has the first address. The others are for load balancers that need one of their own.
  for i in 1 2 3 4; do ip addr add "10.77.0.$i/24" dev br0; done
  if has_ipv6; then ip addr add fd77::1/64 dev br0 nodad; fi
  ip link set br0 up
  forward
  # All clients share one address. At a high rate, closed connections would hold all its ports, and the search for a
  # free one would take both cores.
  sysctl -qw net.ipv4.tcp_max_tw_buckets=4096

  cd "$lab"
  # A short grace period spares tests most of the 50 s that it takes to notice a dead node. A lab with no nodes is for
  # kwok's, whose heartbeats come late when the cores are full, and whose pods never turn Ready a second time.
  start_control_plane "$((nodes ? 20 : 3600))s"
  for ((i = 1; i <= nodes; i++)); do
    wire_node "$i"
    nsenter --net="/run/netns/node-$i" unshare --mount --uts --ipc --pid --fork --mount-proc \
      "$self" _confine_node "$i" >"log/node-$i" 2>&1 &
  done
  wait
}

start_control_plane() {
  local node_grace=$1 token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  # The product's deletion policy knows the garbage collector by its name.
  echo "$token-controllers,system:kube-controller-manager,controllers,system:masters" >>tokens.csv
  openssl genrsa -out sa.key 2048
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab -keyout tls.key -out tls.crt \
    -addext subjectAltName=IP:10.77.0.1,IP:10.96.0.1,DNS:kubernetes.default.svc
  kubectl config set-cluster lab --server=https://10.77.0.1:6443 --certificate-authority=tls.crt --embed-certs
  kubectl config set-credentials admin --token="$token"
  kubectl config set-context lab --cluster=lab --user=admin
  kubectl config use-context lab
  install -m 600 "$KUBECONFIG" controllers.kubeconfig
  kubectl --kubeconfig=controllers.kubeconfig config set-credentials admin --token="$token-controllers"

  # The lab refuses what the strictest managed clusters do: critical pods with no quota, as GKE does, and owner references
  # beyond their author's rights, as OpenShift does.
  cat >admission.yaml <<YAML
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - resource: pods
      matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}]
YAML
  supervise etcd etcd --data-dir /run/etcd &
  # No kube-proxy runs beside the API server, so it must call a webhook's endpoints rather than its cluster IP.
  supervise apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=10.77.0.1 \
    --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=sa.key \
    --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/16 --allow-privileged \
    --kubelet-preferred-address-types=InternalIP --enable-aggregator-routing \
    --admission-control-config-file=admission.yaml --enable-admission-plugins=OwnerReferencesPermissionEnforcement &
  await 120 kubectl get --raw /readyz
  kube-controller-manager --kubeconfig=controllers.kubeconfig --leader-elect=false --root-ca-file=tls.crt \
    --service-account-private-key-file=sa.key --kube-api-qps=500 --kube-api-burst=1000 \
    --node-monitor-grace-period="$node_grace" --use-service-account-credentials="${IDS_LAB_CONTROLLER_ACCOUNTS:-false}" >log/controllers 2>&1 &
  cat >scheduler.yaml <<YAML
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: $KUBECONFIG, qps: 500, burst: 1000}
YAML
  kube-scheduler --config=scheduler.yaml >log/scheduler 2>&1 &
}

wire_node() {
  local i=$1 name=node-$1
  ip netns add "$name"
  ip link add "v$i" type veth peer eth0 netns "$name"
  ip link set "v$i" master br0 up
  ip -n "$name" link set lo up
  ip -n "$name" addr add "10.77.0.$((10 + i))/24" dev eth0
  if has_ipv6; then ip -n "$name" addr add "fd77::$((10 + i))/64" dev eth0 nodad; fi
  ip -n "$name" link set eth0 up
  ip -n "$name" route add default via 10.77.0.1
  ip route add "10.88.$i.0/24" via "10.77.0.$((10 + i))"
  if has_ipv6; then
    ip -n "$name" route add default via fd77::1
    ip route add "fd88:$i::/64" via "fd77::$((10 + i))"
  fi
}

# Each node takes a cgroup of its own for the root, so that its kubelet sees only its own containers.
_confine_node() {
  local cgroup
  while read -r cgroup; do
    make_cgroup "$cgroup/node-$1"
    echo $$ >"$cgroup/node-$1/cgroup.procs"
    # Pods answer probes and requests, so they go before the node's daemons when the machine is busy.
    if [[ -f $cgroup/cpu.shares ]]; then
      make_cgroup "$cgroup/node-$1/k8s.io"
      favour "$cgroup/node-$1/k8s.io" 10
    fi
  done <"$lab/cgroups"
  exec unshare --cgroup "$self" _node "$1"
}

mount_node_filesystems() {
  local cgroups path type options knob
  for path in /run /var/log /var/lib; do mount -t tmpfs tmpfs "$path"; done

  # A fresh /sys shows this node's interfaces. Every cgroup mount must come back, or exec and preStop fail.
  cgroups=$(awk '$2 ~ "^/sys/fs/cgroup" {sub(/^ro/, "rw", $4); sub(/,release_agent=[^,]*/, "", $4); print $2, $3, $4}' /proc/mounts)
  while read -r path _; do umount --lazy "$path"; done < <(tac <<<"$cgroups")
  mount -t sysfs sysfs /sys
  while read -r path type options; do
    mkdir -p "$path"
    mount -t "$type" -o "$options" "$type" "$path"
  done <<<"$cgroups"
  if is_cgroup_v2; then
    # The node's root must be empty before it can hand controllers to containers.
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
    make_cgroup /sys/fs/cgroup/k8s.io
    favour /sys/fs/cgroup/k8s.io 10
  fi

  # The kubelet writes these machine-wide settings. Give it private copies.
  for knob in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
    cat "/proc/sys/$knob" >"/run/${knob//\//.}"
    mount --bind "/run/${knob//\//.}" "/proc/sys/$knob"
  done
  mount --make-rshared /
}

_node() {
  local i=$1 name=node-$1 dir=$lab/node-$1 addresses=10.77.0.$((10 + $1))
  local ranges="[{\"subnet\": \"10.88.$i.0/24\"}]" routes='{"dst": "0.0.0.0/0"}' first=
  if has_ipv6; then
    addresses+=,fd77::$((10 + i))
    ranges+=", [{\"subnet\": \"fd88:$i::/64\"}]" routes+=', {"dst": "::/0"}'
    first='{"type": "loopback"}, {"type": "tuning", "sysctl": {"net.ipv6.conf.default.accept_dad": "0"}},'
  fi
  hostname "$name"
  mkdir -p "$dir"
  mount_node_filesystems
  forward

  mkdir /run/cni
  cat >/run/cni/10-lab.conflist <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [$first
  {"type": "ptp", "ipam": {"type": "host-local", "ranges": [$ranges], "routes": [$routes]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
[grpc]
address = "$dir/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/pause:1"
restrict_oom_score_adj = true # lowering it needs CAP_SYS_RESOURCE
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "/run/cni"}
registry = {config_path = "$lab/registries"}
TOML
  containerd --config "$dir/containerd.toml" &
  await 60 test -S "$dir/containerd.sock"

  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 1Mi}
failCgroupV1: false
failSwapOn: false
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
nodeLeaseDurationSeconds: 16
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: /run/volume-plugins
YAML
  supervise "kube-proxy-$name" kube-proxy --kubeconfig="$KUBECONFIG" --cluster-cidr=10.88.0.0/16 --oom-score-adj=0 \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 &
  supervise "kubelet-$name" kubelet --kubeconfig="$KUBECONFIG" --config="$dir/kubelet.yaml" --node-ip="$addresses" \
    --node-labels="topology.kubernetes.io/zone=zone-$((i % 3))" &
  wait
}

case ${1:-} in
up | run | with | load | stop | start | isolate | rejoin | down | _cluster | _confine_node | _node)
  ((EUID == 0)) || exec sudo env IDS_LAB="$lab" IDS_LAB_PATIENCE="${IDS_LAB_PATIENCE:-}" \
    IDS_LAB_CONTROLLER_ACCOUNTS="${IDS_LAB_CONTROLLER_ACCOUNTS:-}" "$self" "$@"
  "$@"
  ;;
*) sed -n '2,13s/^# \?//p' "$self" >&2; exit 2 ;;
esac
