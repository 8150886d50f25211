# The first cluster tries each revision on one node for ten minutes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
- target: {kind: IngressDaemonSet}
  patch: |
    - op: add
      path: /spec/updateStrategy
      value: {rollingUpdate: {canary: {bakeSeconds: 600}}}
