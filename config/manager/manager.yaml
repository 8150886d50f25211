apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
  labels:
    app.kubernetes.io/name: ingress-daemonset-manager
spec:
  # One runs the loop, and both serve the webhook, so that a manager's own node can be drained.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: ingress-daemonset-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ingress-daemonset-manager
    spec:
      serviceAccountName: ingress-daemonset-manager
      priorityClassName: system-cluster-critical
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: ingress-daemonset-manager
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: manager
        image: ingress-daemonset-controller:dev
        args:
        - manager
        - --namespace=$(POD_NAMESPACE)
        - --checker-image=ingress-daemonset-controller:dev
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: metrics, containerPort: 8443}
        - {name: health, containerPort: 8081}
        # The control plane of a private GKE cluster reaches only ports 443 and 10250.
        - {name: webhook, containerPort: 10250}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          initialDelaySeconds: 15
          periodSeconds: 20
          timeoutSeconds: 5
        lifecycle:
          # The webhook fails open, so it must answer until the API server has stopped sending to this pod.
          preStop: {sleep: {seconds: 3}}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: certs, mountPath: /certs, readOnly: true}
      volumes:
      - name: certs
        secret: {secretName: ingress-daemonset-webhook}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ingress-daemonset-manager
---
# GKE admits pods of this priority only into a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
spec:
  hard: {pods: "1000"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
