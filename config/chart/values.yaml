# The manager's image, with a tag or a digest. It is the health checker's too, unless manager.checkerImage names another.
image: ingress-daemonset-controller:dev
imagePullPolicy: ""
# For the manager's pods. A set gives its checkers theirs in spec.healthChecker.patch.
imagePullSecrets: []

# One runs the loop, and all serve the eviction webhook.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}

priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
topologySpreadConstraints: []
# If given, this replaces the preference for one manager a node.
affinity: {}
podLabels: {}
podAnnotations: {}

# The manager's flags. Its --namespace is the release's.
manager:
  # Serve only the sets in these namespaces, which must exist, and hold rights to workloads only there.
  watchNamespaces: []
  # The health checker's image where a set names none.
  checkerImage: ""
  # Let sets use excludeNodeLabel, which takes a node out for every Service.
  allowExcludeNodeLabel: false
  # If given, a set's Node annotation key must start with one of these.
  nodeAnnotationPrefixes: []
  # The URL of the Prometheus that answers canary checks.
  prometheusAddress: ""
  # A Secret in the release's namespace whose key config.yaml holds that Prometheus's CA and credentials, in Prometheus's
  # http_config format. It may name the Secret's other keys as files.
  prometheusSecret: ""
  # Further taints that mean a node is about to go, and is to be detached at once.
  deadlineTaints: []
  # Turning this off needs replicas: 1.
  leaderElect: true
  # 0 turns off metrics, the probes and the eviction webhook respectively.
  metricsPort: 8443
  healthPort: 8081
  webhookPort: 10250
