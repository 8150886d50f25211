apiVersion: v1
kind: Namespace
metadata:
  name: edge
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: edge, namespace: edge}
spec:
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: edge}
  template:
    metadata:
      labels: {app: edge}
    spec:
      hostNetwork: true
      containers:
      - name: proxy
        image: nginx:1.27
        ports:
        - {name: http, containerPort: 80}
        readinessProbe:
          httpGet: {port: http}
---
apiVersion: ingressdaemonsets.mumoshu.github.io/v1alpha1
kind: IngressDaemonSet
metadata: {name: edge, namespace: edge}
spec:
  workloadRef: {apiVersion: apps/v1, kind: DaemonSet, name: edge}
  healthCheckNodePorts: [10180]
