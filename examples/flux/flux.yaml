# Apply this where Flux runs. The Secrets "first" and "second" each hold a cluster's kubeconfig under the key "value".
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: flux-system}
spec:
  url: https://git.example.com/fleet.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: edge-first, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./first
  kubeConfig: {secretRef: {name: first}}
  interval: 10m
  # A revert fails its first health check if the set is still Stalled at that moment.
  retryInterval: 1m
  prune: true
  # The DaemonSet counts as healthy once every pod is new, and the set once every node is back in its load balancer.
  wait: true
  # This must be longer than a whole rollout.
  timeout: 2h
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: edge-second, namespace: flux-system}
spec:
  dependsOn: [{name: edge-first}]
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./second
  kubeConfig: {secretRef: {name: second}}
  interval: 10m
  # A revert fails its first health check if the set is still Stalled at that moment.
  retryInterval: 1m
  prune: true
  # The DaemonSet counts as healthy once every pod is new, and the set once every node is back in its load balancer.
  wait: true
  # This must be longer than a whole rollout.
  timeout: 2h
