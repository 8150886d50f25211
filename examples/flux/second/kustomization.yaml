# The second gets only revisions that the first has finished, and takes a quarter of its nodes at a time.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
- target: {kind: IngressDaemonSet}
  patch: |
    - op: add
      path: /spec/updateStrategy
      value: {rollingUpdate: {maxUnavailableNodes: 25%}}
