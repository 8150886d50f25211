# Tells kustomize where a set names other objects, and where its pods' labels and annotations are.
nameReference:
- kind: ConfigMap
  version: v1
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/template/spec/volumes/configMap/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/volumes/projected/sources/configMap/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/containers/envFrom/configMapRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
- kind: Secret
  version: v1
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/template/spec/volumes/secret/secretName}
  - {kind: IngressDaemonSet, path: spec/template/spec/volumes/projected/sources/secret/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/imagePullSecrets/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/containers/envFrom/secretRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
  - {kind: IngressDaemonSet, path: spec/template/spec/initContainers/envFrom/secretRef/name}
- kind: ServiceAccount
  version: v1
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/template/spec/serviceAccountName}
  - {kind: IngressDaemonSet, path: spec/healthChecker/serviceAccountName}
- kind: PersistentVolumeClaim
  version: v1
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
- kind: Service
  version: v1
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/loadBalancer/driver/service/name}
- kind: PriorityClass
  version: v1
  group: scheduling.k8s.io
  fieldSpecs:
  - {kind: IngressDaemonSet, path: spec/template/spec/priorityClassName}
commonLabels:
- {kind: IngressDaemonSet, path: spec/template/metadata/labels, create: true}
templateLabels:
- {kind: IngressDaemonSet, path: spec/template/metadata/labels, create: true}
commonAnnotations:
- {kind: IngressDaemonSet, path: spec/template/metadata/annotations, create: true}
