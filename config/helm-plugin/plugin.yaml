# Helm 4 takes a post-renderer only as a plugin. This one runs "kubectl ids convert".
apiVersion: v1
type: postrenderer/v1
name: ids
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
  - command: kubectl-ids
    args: [convert]
