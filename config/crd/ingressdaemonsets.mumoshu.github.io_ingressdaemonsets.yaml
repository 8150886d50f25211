apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ingressdaemonsets.ingressdaemonsets.mumoshu.github.io
spec:
  group: ingressdaemonsets.mumoshu.github.io
  names:
    kind: IngressDaemonSet
    listKind: IngressDaemonSetList
    plural: ingressdaemonsets
    shortNames:
    - ids
    singular: ingressdaemonset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredNodes
      name: Desired
      type: integer
    - jsonPath: .status.updatedNodes
      name: Updated
      type: integer
    - jsonPath: .status.servingNodes
      name: Serving
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.updateRevision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          IngressDaemonSet runs an edge proxy on every selected node, as a DaemonSet would, and replaces a node's pods only
          after the external load balancer has stopped sending to that node.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The proxy to run, where to run it and how to update it.
            properties:
              adopt:
                description: Selects the pods of a DaemonSet or Deployment in this
                  namespace that the set replaces, node by node.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: The labels of those pods.
                    type: object
                    x-kubernetes-validations:
                    - message: 'would match every pod: give the labels of the workload
                        to replace'
                      rule: self.size() > 0
                required:
                - matchLabels
                type: object
              drain:
                description: |-
                  How the proxy is told to end its open connections once new ones have stopped. Unset: it is not told, and they get
                  drainTimeoutSeconds to end by themselves. A change restarts no pod.
                properties:
                  onStop:
                    description: The proxy finishes its requests when it is stopped,
                      so it is stopped at once. It has its terminationGracePeriodSeconds.
                    type: boolean
                  request:
                    description: A request that the health checker sends to the old
                      pod. The pod is stopped once its connections have ended.
                    properties:
                      method:
                        description: GET, PUT or POST, which is the default.
                        enum:
                        - GET
                        - PUT
                        - POST
                        type: string
                      path:
                        description: The path and query. Defaults to /.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: start with / and percent-encode spaces, % and all
                            that is not ASCII, such as /drain_listeners?graceful
                          rule: self.matches('^(/([!-$&-~]|%[0-9A-Fa-f]{2})*)?$')
                      port:
                        description: A port of the pod itself. On the host network
                          it must be among the container's ports.
                        format: int32
                        type: integer
                        x-kubernetes-validations:
                        - message: use a port from 1 to 65535
                          rule: self >= 1 && self <= 65535
                    required:
                    - port
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'give either request or onStop: true, or remove drain'
                  rule: has(self.request) != (has(self.onStop) && self.onStop)
              healthCheckNodePorts:
                description: |-
                  The ports on which each node answers the load balancer's health checks. Usually one; list a second while the load
                  balancer moves to it. Empty: no health checker runs, unless the set hands over.
                items:
                  format: int32
                  type: integer
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: use ports from 1 to 65535
                  rule: self.all(p, p >= 1 && p <= 65535)
                - message: 'ports 10248 to 10259 belong to the kubelet and kube-proxy:
                    choose another, such as 10180'
                  rule: self.all(p, p < 10248 || p > 10259)
                - message: 'a port is repeated: list each port once'
                  rule: self.all(p, self.exists_one(q, p == q))
              healthChecker:
                description: Adjusts the health checker's pods. The defaults need
                  no setup.
                properties:
                  image:
                    description: Defaults to the manager's own image.
                    type: string
                  imagePullPolicy:
                    description: Always, IfNotPresent or Never.
                    enum:
                    - ""
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  metricsPort:
                    description: |-
                      A port on which each checker serves its Prometheus metrics, on its node's address, in plain HTTP and to anyone who
                      can reach it. Each set on a node needs its own. Defaults to none.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: use a port from 1 to 65535, outside the kubelet's and
                        kube-proxy's 10248 to 10259, or 0 for none
                      rule: self >= 0 && self <= 65535 && (self < 10248 || self >
                        10259)
                  patch:
                    description: A strategic merge patch on the checker's pod template.
                      Its container is named healthchecker.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: Defaults to one that the controller makes. Either
                      way, the controller grants it what the checker needs.
                    type: string
                type: object
              loadBalancer:
                description: What the controller should know about the load balancer.
                  Most need nothing here.
                properties:
                  agentCheckPort:
                    description: |-
                      A port for HAProxy's agent check, which takes a node out and puts it back at once. Setting it declares that every
                      HAProxy polls it.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: use a port from 1 to 65535, outside the kubelet's and
                        kube-proxy's 10248 to 10259, or 0 for none
                      rule: self >= 0 && self <= 65535 && (self < 10248 || self >
                        10259)
                  detachTimeoutSeconds:
                    description: |-
                      How long the load balancer may take to drop a node, or to take it back, beyond the grace periods. After that the
                      set stalls, and a node that it has not dropped is put back untouched. Defaults to 300.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: use 1 or more seconds
                      rule: self >= 1
                  drainTimeoutSeconds:
                    description: How long open connections may last once new ones
                      have stopped. Defaults to 60.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must not be negative: use 0 or more seconds'
                      rule: self >= 0
                  driver:
                    description: An LBCF driver that registers and deregisters the
                      nodes.
                    properties:
                      backendPort:
                        description: The port in each backend's address. Defaults
                          to the first traffic port.
                        format: int32
                        type: integer
                        x-kubernetes-validations:
                        - message: use a port from 1 to 65535, or 0 for the first
                            traffic port
                          rule: self >= 0 && self <= 65535
                      lbInfo:
                        additionalProperties:
                          type: string
                        description: Identifies the load balancer to the driver.
                        maxProperties: 32
                        type: object
                      parameters:
                        additionalProperties:
                          type: string
                        description: Passed to the driver with each backend.
                        maxProperties: 32
                        type: object
                      service:
                        description: Where the driver listens.
                        properties:
                          name:
                            description: The Service's name.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: use the bare name of a Service in the set's
                                own namespace
                              rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                          path:
                            description: Goes before /generateBackendAddr, /ensureBackend
                              and /deregisterBackend.
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: use a plain path, such as /lbcf
                              rule: self.matches('^[-A-Za-z0-9_./]*$')
                          port:
                            description: The Service's port. Defaults to 80.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: use a port from 1 to 65535
                              rule: self >= 1 && self <= 65535
                        required:
                        - name
                        type: object
                    required:
                    - service
                    type: object
                  excludeNodeLabel:
                    description: |-
                      Puts the label node.kubernetes.io/exclude-from-external-load-balancers on a detached Node. That takes it out for
                      every Service, so the manager must run with --allow-exclude-node-label.
                    type: boolean
                  healthyThreshold:
                    description: How many good probes put a node back, for a load
                      balancer that does not state its view. Defaults to 2.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: use 1 to 100 probes
                      rule: self >= 1 && self <= 100
                  minAttachSeconds:
                    description: The least time between taking the signals off a node
                      and counting it as back.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must not be negative: use 0 or more seconds'
                      rule: self >= 0
                  minDetachSeconds:
                    description: The least time between signalling a detach and touching
                      the pods, whatever the evidence says.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must not be negative: use 0 or more seconds'
                      rule: self >= 0
                  proberCIDRs:
                    description: 'Who counts as a prober. Everyone gets an answer.
                      Empty: anyone who calls at a steady interval.'
                    items:
                      maxLength: 43
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: use CIDRs, such as 10.0.0.0/24 or 10.0.0.5/32
                      rule: self.all(c, isCIDR(c))
                  trafficPorts:
                    description: |-
                      The node ports whose connections count as traffic. Defaults to the template's host ports, less those whose name
                      contains metric, prom, stat, health, readi, admin or webhook, or is traefik or ping; failing that, 80 and 443.
                    items:
                      format: int32
                      type: integer
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: use ports from 1 to 65535
                      rule: self.all(p, p >= 1 && p <= 65535)
                    - message: 'a port is repeated: list each port once'
                      rule: self.all(p, self.exists_one(q, p == q))
                  unhealthyThreshold:
                    description: |-
                      How many failed probes take a node out, for a load balancer that does not state its view. Defaults to 3. Setting it
                      also lets the next node fail one probe fewer than this while it waits for its turn, so never set it too high.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: use 1 to 100 probes
                      rule: self >= 1 && self <= 100
                type: object
              minAvailableNodes:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  No rollout, drain or hold takes the serving nodes below this number, or this percentage of the selected nodes,
                  rounded down. With a topologyKey, each zone keeps its share too. Defaults to 50%.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: use a whole number from 0 to 100000, or a percentage from
                    0% to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 100000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              minReadySeconds:
                description: How long a new pod must have been ready before its node
                  goes back into the load balancer.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: 'must not be negative: use 0 or more seconds'
                  rule: self >= 0
              nodeSelector:
                additionalProperties:
                  type: string
                description: Narrows the nodes that the template would run on to those
                  with these labels. A change restarts no pod.
                type: object
              overrides:
                description: Changes for some of the nodes, applied in order. Changing
                  one rolls only its nodes.
                items:
                  description: Override changes the pods on some of the nodes.
                  properties:
                    name:
                      description: Names the override in status and on its pods.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: The labels of the nodes that it applies to.
                      type: object
                    patch:
                      description: A strategic merge patch on spec.template.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    podsPerNode:
                      description: Replaces spec.podsPerNode on those nodes.
                      format: int32
                      type: integer
                      x-kubernetes-validations:
                      - message: use 1 to 64 pods a node
                        rule: self >= 1 && self <= 64
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              paused:
                description: Nodes in flight finish, and no other is updated or removed.
                  Drains, holds and rollbacks go on.
                type: boolean
              podsPerNode:
                description: How many proxy pods run on each node. Defaults to 1,
                  which is also the most with a host port.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: use 1 to 64 pods a node
                  rule: self >= 1 && self <= 64
              progressDeadlineSeconds:
                description: |-
                  How long one node's new pods may take to become available, once the old ones are gone, before the revision counts
                  as failed. Defaults to 600.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: use 1 or more seconds
                  rule: self >= 1
              revisionHistoryLimit:
                description: How many revisions to keep besides those in use. Defaults
                  to 10.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: 'must not be negative: use 0 or more'
                  rule: self >= 0
              template:
                description: The proxy's pod, as in a DaemonSet; see `kubectl explain
                  pod.spec` for its fields. A change starts a rollout.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  spec:
                    properties:
                      activeDeadlineSeconds:
                        format: int64
                        type: integer
                      affinity:
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - nodeSelectorTerms
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                        type: object
                      automountServiceAccountToken:
                        type: boolean
                      containers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            hostCgroupNamespace:
                              type: boolean
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              maxItems: 512
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                cgroupOptions:
                                  properties:
                                    mountMode:
                                      enum:
                                      - ReadOnly
                                      - ReadWrite
                                      type: string
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    oci:
                                      properties:
                                        baseProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              enum:
                                              - Localhost
                                              - RuntimeDefault
                                              minLength: 1
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        ref:
                                          minLength: 1
                                          type: string
                                      required:
                                      - ref
                                      type: object
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      dnsConfig:
                        properties:
                          nameservers:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          options:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          searches:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      dnsPolicy:
                        type: string
                      enableServiceLinks:
                        type: boolean
                      ephemeralContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            hostCgroupNamespace:
                              type: boolean
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                cgroupOptions:
                                  properties:
                                    mountMode:
                                      enum:
                                      - ReadOnly
                                      - ReadWrite
                                      type: string
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    oci:
                                      properties:
                                        baseProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              enum:
                                              - Localhost
                                              - RuntimeDefault
                                              minLength: 1
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        ref:
                                          minLength: 1
                                          type: string
                                      required:
                                      - ref
                                      type: object
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            targetContainerName:
                              type: string
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      evictionResponders:
                        items:
                          properties:
                            name:
                              minLength: 1
                              type: string
                            priority:
                              format: int32
                              maximum: 100000
                              minimum: 0
                              type: integer
                          required:
                          - name
                          - priority
                          type: object
                          x-kubernetes-map-type: atomic
                        maxItems: 10
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      hostAliases:
                        items:
                          properties:
                            hostnames:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            ip:
                              type: string
                          required:
                          - ip
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - ip
                        x-kubernetes-list-type: map
                      hostIPC:
                        type: boolean
                      hostNetwork:
                        type: boolean
                      hostPID:
                        type: boolean
                      hostUsers:
                        type: boolean
                      hostname:
                        type: string
                      hostnameOverride:
                        type: string
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      initContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            hostCgroupNamespace:
                              type: boolean
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                cgroupOptions:
                                  properties:
                                    mountMode:
                                      enum:
                                      - ReadOnly
                                      - ReadWrite
                                      type: string
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    oci:
                                      properties:
                                        baseProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              enum:
                                              - Localhost
                                              - RuntimeDefault
                                              minLength: 1
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        ref:
                                          minLength: 1
                                          type: string
                                      required:
                                      - ref
                                      type: object
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      nodeName:
                        type: string
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      os:
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      overhead:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      podNetwork:
                        enum:
                        - Default
                        - Isolated
                        type: string
                      preemptionPolicy:
                        type: string
                      priority:
                        format: int32
                        type: integer
                      priorityClassName:
                        type: string
                      readinessGates:
                        items:
                          properties:
                            conditionType:
                              type: string
                          required:
                          - conditionType
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      resourceClaims:
                        items:
                          properties:
                            name:
                              type: string
                            resourceClaimName:
                              type: string
                            resourceClaimTemplateName:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      resources:
                        properties:
                          claims:
                            items:
                              properties:
                                name:
                                  type: string
                                request:
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      restartPolicy:
                        type: string
                      runtimeClassName:
                        type: string
                      schedulerName:
                        type: string
                      schedulingGates:
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      schedulingGroup:
                        properties:
                          podGroupName:
                            type: string
                        type: object
                      securityContext:
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              oci:
                                properties:
                                  baseProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        enum:
                                        - Localhost
                                        - RuntimeDefault
                                        minLength: 1
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  ref:
                                    minLength: 1
                                    type: string
                                required:
                                - ref
                                type: object
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                            x-kubernetes-list-type: atomic
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      serviceAccount:
                        type: string
                      serviceAccountName:
                        type: string
                      setHostnameAsFQDN:
                        type: boolean
                      shareProcessNamespace:
                        type: boolean
                      subdomain:
                        type: string
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      tolerations:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      topologySpreadConstraints:
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - topologyKey
                        - whenUnsatisfiable
                        x-kubernetes-list-type: map
                      volumes:
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  default: ext4
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  default: false
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                mode:
                                  format: int32
                                  type: integer
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        finalizers:
                                          items:
                                            type: string
                                          type: array
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                x-kubernetes-int-or-string: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                x-kubernetes-int-or-string: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              required:
                              - volumeClaimTemplate
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  default: default
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  default: xfs
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - system
                              - volumeName
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              required:
                              - volumeName
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    required:
                    - containers
                    type: object
                required:
                - spec
                type: object
              updateStrategy:
                description: How the nodes are updated.
                properties:
                  rollingUpdate:
                    description: The budgets, the signals and the steps of a rollout.
                      Changing them takes effect at once and restarts no pod.
                    properties:
                      annotateDeploymentToDetach:
                        description: |-
                          Annotates a node's Deployment while the node should be out of the load balancer. The key defaults to
                          ingressdaemonsets.mumoshu.github.com/to-be-updated.
                        properties:
                          gracePeriodSeconds:
                            description: The least time between annotating and touching
                              the pods.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: 'must not be negative: use 0 or more seconds'
                              rule: self >= 0
                          key:
                            description: The annotation's key.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: use an annotation key, such as example.com/detach
                              rule: self.size() == 0 || !format.qualifiedName().validate(self).hasValue()
                            - message: 'keys under kubernetes.io, k8s.io and ingressdaemonsets.mumoshu.github.io
                                are reserved: use a key under your own domain'
                              rule: '!self.matches(''^([^/]*[.])?(kubernetes[.]io|k8s[.]io|ingressdaemonsets[.]mumoshu[.]github[.]io)/'')'
                          value:
                            description: The annotation's value. Defaults to the empty
                              string.
                            maxLength: 256
                            type: string
                        type: object
                      annotateNodeToDetach:
                        description: Annotates a Node while it should be out of the
                          load balancer.
                        properties:
                          gracePeriodSeconds:
                            description: The least time between annotating and touching
                              the pods.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: 'must not be negative: use 0 or more seconds'
                              rule: self >= 0
                          key:
                            description: The annotation's key.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: use an annotation key, such as example.com/detach
                              rule: self.size() == 0 || !format.qualifiedName().validate(self).hasValue()
                            - message: 'keys under kubernetes.io, k8s.io and ingressdaemonsets.mumoshu.github.io
                                are reserved: use a key under your own domain'
                              rule: '!self.matches(''^([^/]*[.])?(kubernetes[.]io|k8s[.]io|ingressdaemonsets[.]mumoshu[.]github[.]io)/'')'
                          value:
                            description: The annotation's value. Defaults to the empty
                              string.
                            maxLength: 256
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set key to the annotation that your detacher watches
                          rule: has(self.key) && self.key.size() > 0
                      canary:
                        description: Tries each new revision on a few nodes before
                          the rest.
                        properties:
                          bakeSeconds:
                            description: How long they must serve it, with every check
                              passing, before the rest follow. Defaults to 300.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: 'must not be negative: use 0 or more seconds'
                              rule: self >= 0
                          checks:
                            description: Prometheus queries that fail the revision.
                              An empty or failed query is never a pass.
                            items:
                              description: Check is a Prometheus query with a limit.
                              properties:
                                max:
                                  description: The revision fails when any value of
                                    the query is above this number. A result with
                                    NaN in it never passes.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: use a decimal number in quotes, such
                                      as "0.01"
                                    rule: self.matches('^-?[0-9]+([.][0-9]+)?$')
                                name:
                                  description: Names the check in status.
                                  maxLength: 63
                                  minLength: 1
                                  type: string
                                query:
                                  description: |-
                                    An instant query. $nodes and $nodeIPs stand for regular expressions that match the canary's node names and
                                    addresses, for use inside double quotes.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - max
                              - name
                              - query
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          manual:
                            description: The rest follow only when someone promotes
                              the revision.
                            type: boolean
                          nodes:
                            description: How many nodes get the revision first. Defaults
                              to 1.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: use 1 to 500 nodes
                              rule: self >= 1 && self <= 500
                        type: object
                      handover:
                        description: |-
                          Which proxies are updated by a handover, in which a second pod takes the node's connections meanwhile: HostPort, the
                          default; HostNetwork, for those on the host network too; or Never. It applies with maxDegradedNodes, or with no signal.
                        enum:
                        - HostPort
                        - HostNetwork
                        - Never
                        type: string
                      maxDegradedNodes:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          How many nodes may be updated at once while they serve: in place, or on a host port by a handover. Where neither
                          works, nodes are detached on this budget instead. With neither budget, one node goes at a time.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use a whole number from 0 to 100000, or a percentage
                            from 0% to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 100000 :
                            self.matches(''^(100|[1-9]?[0-9])%$'')'
                      maxSurgedPodsPerNode:
                        anyOf:
                        - type: integer
                        - type: string
                        description: In place, how many extra pods a node may run.
                          Defaults to 1.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use a whole number from 0 to 100000, or a percentage
                            from 0% to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 100000 :
                            self.matches(''^(100|[1-9]?[0-9])%$'')'
                      maxUnavailableNodes:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          How many nodes may be out of the load balancer at once: a number, or a percentage that rounds down to at least 1.
                          Above 0, every node is detached before its pods are replaced.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use a whole number from 0 to 100000, or a percentage
                            from 0% to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 100000 :
                            self.matches(''^(100|[1-9]?[0-9])%$'')'
                      maxUnavailablePodsPerNodes:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          In place, how many of a node's pods may be unavailable. Defaults to 0. With no detach signal, a value that covers
                          all of a node's pods accepts that requests fail.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use a whole number from 0 to 100000, or a percentage
                            from 0% to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 100000 :
                            self.matches(''^(100|[1-9]?[0-9])%$'')'
                      onFailure:
                        description: |-
                          What becomes of a node whose new pods fail: Rollback, the default, returns it to the last good revision; Pause
                          leaves it for inspection. Either way the rollout stops.
                        enum:
                        - Rollback
                        - Pause
                        type: string
                      prePull:
                        description: |-
                          Whether a helper pod pulls new images onto a node while it still serves, and tries the volumes and security
                          settings on its kubelet. Defaults to true.
                        type: boolean
                      probationSeconds:
                        description: |-
                          For how long after a rollout a crash loop still sends every node back to the revision before. The set is Ready
                          meanwhile. Defaults to 600.
                        format: int32
                        type: integer
                        x-kubernetes-validations:
                        - message: 'must not be negative: use 0 or more seconds'
                          rule: self >= 0
                      topologyKey:
                        description: A Node label whose values are zones. One zone
                          is finished before the next starts, in alphabetical order.
                        maxLength: 317
                        type: string
                        x-kubernetes-validations:
                        - message: use a label key, such as topology.kubernetes.io/zone
                          rule: self.size() == 0 || !format.qualifiedName().validate(self).hasValue()
                      waitForDetachmentByAnnotatedTimestamp:
                        description: Waits until a detacher writes the time of the
                          detach into a Node annotation. Needs annotateNodeToDetach.
                        properties:
                          format:
                            description: RFC3339 is the only format.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: 'RFC3339 is the only format: set that, or leave
                                format out'
                              rule: self == 'RFC3339'
                          gracePeriodSeconds:
                            description: The least time between that timestamp and
                              touching the pods.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: 'must not be negative: use 0 or more seconds'
                              rule: self >= 0
                          key:
                            description: The key of the Node annotation that holds
                              the time.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: use the annotation key that your detacher writes,
                                such as example.com/detached-at
                              rule: '!format.qualifiedName().validate(self).hasValue()'
                        required:
                        - key
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'maxUnavailableNodes and maxDegradedNodes are both
                        above 0: keep maxUnavailableNodes to detach nodes, or maxDegradedNodes
                        to update them in place, and set the other to 0'
                      rule: '!has(self.maxUnavailableNodes) || !has(self.maxDegradedNodes)
                        || (type(self.maxUnavailableNodes) == int ? self.maxUnavailableNodes
                        == 0 : self.maxUnavailableNodes == ''0%'') || (type(self.maxDegradedNodes)
                        == int ? self.maxDegradedNodes == 0 : self.maxDegradedNodes
                        == ''0%'')'
                    - fieldPath: .waitForDetachmentByAnnotatedTimestamp
                      message: 'nothing would ask for the detach: set annotateNodeToDetach
                        too, or remove this wait'
                      rule: '!has(self.waitForDetachmentByAnnotatedTimestamp) || has(self.annotateNodeToDetach)'
                  type:
                    description: RollingUpdate is the only value.
                    enum:
                    - RollingUpdate
                    type: string
                type: object
              verify:
                description: Requests that each pod of a new revision must answer
                  before its node gets traffic. A change restarts no pod.
                items:
                  description: |-
                    VerifyRequest is a GET request that the health checker sends to a new pod on its own node. It follows no redirect and
                    checks no certificate.
                  properties:
                    host:
                      description: The Host header, and the server name under HTTPS.
                        Defaults to the pod's address.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: use a host name with no scheme and no path, such
                          as shop.example.com
                        rule: self.matches('^([-A-Za-z0-9_.]+(:[0-9]{1,5})?)?$')
                    path:
                      description: The path and query. Defaults to /.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: start with / and percent-encode spaces, % and all
                          that is not ASCII, such as /healthz
                        rule: self.matches('^(/([!-$&-~]|%[0-9A-Fa-f]{2})*)?$')
                    port:
                      description: A port of the pod, or the host port that leads
                        to one.
                      format: int32
                      type: integer
                      x-kubernetes-validations:
                      - message: use a port from 1 to 65535
                        rule: self >= 1 && self <= 65535
                    scheme:
                      description: HTTP, the default, or HTTPS.
                      enum:
                      - HTTP
                      - HTTPS
                      type: string
                    status:
                      description: The status code that the answer must have. Defaults
                        to 200.
                      format: int32
                      type: integer
                      x-kubernetes-validations:
                      - message: use a status code from 200 to 599
                        rule: self >= 200 && self <= 599
                  required:
                  - port
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              workloadRef:
                description: |-
                  In place of a template, a DaemonSet in this namespace whose updateStrategy is OnDelete. It stays yours, and the set
                  chooses when each of its outdated pods is deleted.
                properties:
                  apiVersion:
                    description: apps/v1 is the only value.
                    enum:
                    - apps/v1
                    type: string
                  kind:
                    description: DaemonSet is the only value.
                    enum:
                    - DaemonSet
                    type: string
                  name:
                    description: The DaemonSet's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: use the name of a DaemonSet in the set's namespace,
                        such as traefik
                      rule: '!format.dns1123Subdomain().validate(self).hasValue()'
                required:
                - apiVersion
                - kind
                - name
                type: object
            type: object
            x-kubernetes-validations:
            - fieldPath: .loadBalancer.agentCheckPort
              message: 'the health checker serves agentCheckPort: set healthCheckNodePorts
                too, to a different port'
              rule: '!has(self.loadBalancer) || !has(self.loadBalancer.agentCheckPort)
                || self.loadBalancer.agentCheckPort == 0 || (has(self.healthCheckNodePorts)
                && self.healthCheckNodePorts.size() > 0 && !(self.loadBalancer.agentCheckPort
                in self.healthCheckNodePorts))'
            - fieldPath: .healthChecker.metricsPort
              message: 'metrics need a port of their own: choose one that is not in
                healthCheckNodePorts or agentCheckPort'
              rule: '!has(self.healthChecker) || !has(self.healthChecker.metricsPort)
                || self.healthChecker.metricsPort == 0 || !((has(self.healthCheckNodePorts)
                && self.healthChecker.metricsPort in self.healthCheckNodePorts) ||
                (has(self.loadBalancer) && has(self.loadBalancer.agentCheckPort) &&
                self.loadBalancer.agentCheckPort == self.healthChecker.metricsPort))'
            - fieldPath: .podsPerNode
              messageExpression: '''only one pod on a node can hold host port %d:
                set podsPerNode to 1, or drop the host port and use a NodePort Service''.format([self.template.spec.containers.map(c,
                has(c.ports) && c.ports.size() > 0 ? c.ports.map(p, has(self.template.spec.hostNetwork)
                && self.template.spec.hostNetwork ? p.containerPort : has(p.hostPort)
                ? p.hostPort : 0).max() : 0).max()])'
              rule: '!has(self.template) || !has(self.podsPerNode) || self.podsPerNode
                == 1 || !self.template.spec.containers.exists(c, has(c.ports) && c.ports.exists(p,
                (has(p.hostPort) && p.hostPort > 0) || (has(self.template.spec.hostNetwork)
                && self.template.spec.hostNetwork)))'
            - fieldPath: .verify
              message: 'the health checker sends these requests: set healthCheckNodePorts
                too, or remove verify'
              rule: '!has(self.template) || !has(self.verify) || self.verify.size()
                == 0 || (has(self.healthCheckNodePorts) && self.healthCheckNodePorts.size()
                > 0) || (has(self.template.spec.hostNetwork) && self.template.spec.hostNetwork)
                || self.template.spec.containers.exists(c, has(c.ports) && c.ports.exists(p,
                has(p.hostPort) && p.hostPort > 0))'
            - fieldPath: .drain.request
              message: 'the health checker sends this request: set healthCheckNodePorts
                too, or use onStop'
              rule: '!has(self.drain) || !has(self.drain.request) || (has(self.healthCheckNodePorts)
                && self.healthCheckNodePorts.size() > 0)'
            - fieldPath: .template.spec.nodeName
              message: 'the controller places each pod: remove nodeName and choose
                nodes with nodeSelector'
              rule: '!has(self.template) || !has(self.template.spec.nodeName) || self.template.spec.nodeName.size()
                == 0'
            - fieldPath: .template.spec.restartPolicy
              message: 'a proxy runs for good: remove restartPolicy or set it to Always'
              rule: '!has(self.template) || !has(self.template.spec.restartPolicy)
                || self.template.spec.restartPolicy == ''Always'''
            - fieldPath: .template
              message: give the proxy's pod here, or name its DaemonSet in workloadRef
              rule: has(self.template) || has(self.workloadRef)
            - fieldPath: .template
              message: 'the DaemonSet in workloadRef has the template: remove one
                of the two'
              rule: '!has(self.workloadRef) || !has(self.template)'
            - fieldPath: .overrides
              message: 'the DaemonSet in workloadRef makes the same pod on every node:
                remove overrides'
              rule: '!has(self.workloadRef) || !has(self.overrides)'
            - fieldPath: .podsPerNode
              message: 'the DaemonSet in workloadRef makes one pod on each node: remove
                podsPerNode'
              rule: '!has(self.workloadRef) || !has(self.podsPerNode)'
            - fieldPath: .nodeSelector
              message: 'the DaemonSet in workloadRef chooses the nodes: move nodeSelector
                into its template'
              rule: '!has(self.workloadRef) || !has(self.nodeSelector)'
            - fieldPath: .adopt
              message: 'the pods stay with the DaemonSet in workloadRef: remove adopt'
              rule: '!has(self.workloadRef) || !has(self.adopt)'
            - fieldPath: .updateStrategy.rollingUpdate.annotateDeploymentToDetach
              message: 'a set with workloadRef has no Deployment: use annotateNodeToDetach'
              rule: '!has(self.workloadRef) || !self.?updateStrategy.?rollingUpdate.?annotateDeploymentToDetach.hasValue()'
            - fieldPath: .workloadRef
              message: 'workloadRef cannot be added, changed or removed: make another
                set'
              rule: 'has(self.workloadRef) ? has(oldSelf.workloadRef) && self.workloadRef.name
                == oldSelf.workloadRef.name : !has(oldSelf.workloadRef)'
          status:
            default:
              observedGeneration: -1
            description: How far the nodes have come, and what each waits for.
            properties:
              canary:
                description: The canary, once its nodes all serve the update revision.
                properties:
                  nodes:
                    description: The nodes that serve the update revision.
                    items:
                      type: string
                    type: array
                  since:
                    description: When they all did.
                    format: date-time
                    type: string
                required:
                - nodes
                - since
                type: object
              conditions:
                description: Ready, Reconciling and Stalled, as kstatus reads them.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentRevision:
                description: The last good revision.
                type: string
              desiredNodes:
                description: How many nodes are selected.
                format: int32
                type: integer
              driftedNodes:
                description: The first 50 nodes whose Deployment's template someone
                  else has changed. They are updated like any outdated node.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              failedRevision:
                description: The update revision, if it failed. It is not tried again
                  until the template changes or someone retries.
                type: string
              failure:
                description: How that revision failed.
                properties:
                  generation:
                    description: The generation of the spec under which it happened.
                    format: int64
                    type: integer
                  log:
                    description: The last lines that the crashed container logged.
                      They are kept here and nowhere else.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  message:
                    description: What happened, and what to do about it.
                    type: string
                  nodes:
                    description: The nodes whose detach timed out.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  reason:
                    description: The reason of the Stalled condition.
                    type: string
                required:
                - generation
                - message
                - reason
                type: object
              halt:
                description: The detach that timed out. No other starts for an update
                  until the spec changes or someone retries.
                properties:
                  generation:
                    description: The generation of the spec under which it happened.
                    format: int64
                    type: integer
                  log:
                    description: The last lines that the crashed container logged.
                      They are kept here and nowhere else.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  message:
                    description: What happened, and what to do about it.
                    type: string
                  nodes:
                    description: The nodes whose detach timed out.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  reason:
                    description: The reason of the Stalled condition.
                    type: string
                required:
                - generation
                - message
                - reason
                type: object
              handover:
                description: What this rollout has found out about handovers.
                properties:
                  failure:
                    description: Why connections cannot be diverted. No node tries
                      again until the template changes or someone retries.
                    type: string
                  tested:
                    description: Whether a stand-in has passed every check. Until
                      one has, no second one is started.
                    type: boolean
                type: object
              mayDropPorts:
                description: The update revision, if someone has let it drop ports
                  that have traffic.
                type: string
              nodes:
                description: 'The ledger: the nodes in flight. An entry is written
                  before the step that it permits.'
                items:
                  description: NodeStatus is one entry of the ledger.
                  properties:
                    before:
                      description: What the node looked like before it was signalled.
                      properties:
                        acceptingPorts:
                          description: The TCP traffic ports that accepted connections.
                          items:
                            format: int32
                            type: integer
                          type: array
                        cordoned:
                          description: Whether it was cordoned when it last had a
                            pod to evict.
                          type: boolean
                        timestamp:
                          description: A hash of the timestamp annotation, which must
                            change to count for this detach.
                          type: string
                        traffic:
                          description: Whether it took traffic.
                          type: boolean
                      type: object
                    cause:
                      description: Why the node is in flight.
                      enum:
                      - Update
                      - Hold
                      - Eviction
                      - Removal
                      - Autoscaler
                      - Deletion
                      type: string
                    countdown:
                      description: How many probes in a row it may fail while it waits
                        for a slot.
                      format: int32
                      type: integer
                    message:
                      description: What was found, and what would unblock it.
                      type: string
                    name:
                      description: The node's name.
                      type: string
                    noStandIn:
                      description: Why no stand-in can run on it, once that has been
                        found.
                      type: string
                    path:
                      description: How its pods are replaced.
                      enum:
                      - Detach
                      - InPlace
                      - Handover
                      type: string
                    permittedGeneration:
                      description: |-
                        The generation of its Deployment whose pods were last allowed to be taken. The node does not return before the
                        Deployment has changed since. With workloadRef, the number stands for the pod.
                      format: int64
                      type: integer
                    phase:
                      description: The step that it has reached.
                      enum:
                      - Preparing
                      - Detaching
                      - Detached
                      - Diverting
                      - Updating
                      - Attaching
                      type: string
                    reserved:
                      description: Whether it is tainted while its pods are replaced,
                        because another pod waits for their room.
                      type: boolean
                    revision:
                      description: The revision that the node is to run.
                      type: string
                    signals:
                      description: The signals of this detach. Later edits of the
                        spec do not change them.
                      properties:
                        checker:
                          description: The checker fails its probes.
                          type: boolean
                        deployment:
                          description: The Deployment is annotated.
                          properties:
                            gracePeriodSeconds:
                              description: The least time between annotating and touching
                                the pods.
                              format: int32
                              type: integer
                            key:
                              description: The annotation's key.
                              maxLength: 317
                              type: string
                            value:
                              description: The annotation's value. Defaults to the
                                empty string.
                              maxLength: 256
                              type: string
                          type: object
                        driver:
                          description: The driver deregisters the node.
                          type: boolean
                        excludeLabel:
                          description: The Node gets the exclude-from-external-load-balancers
                            label.
                          type: boolean
                        node:
                          description: The Node is annotated.
                          properties:
                            gracePeriodSeconds:
                              description: The least time between annotating and touching
                                the pods.
                              format: int32
                              type: integer
                            key:
                              description: The annotation's key.
                              maxLength: 317
                              type: string
                            value:
                              description: The annotation's value. Defaults to the
                                empty string.
                              maxLength: 256
                              type: string
                          type: object
                        timestamp:
                          description: The detacher answers with a timestamp.
                          properties:
                            format:
                              description: RFC3339 is the only format.
                              maxLength: 64
                              type: string
                            gracePeriodSeconds:
                              description: The least time between that timestamp and
                                touching the pods.
                              format: int32
                              type: integer
                            key:
                              description: The key of the Node annotation that holds
                                the time.
                              maxLength: 317
                              type: string
                          required:
                          - key
                          type: object
                      type: object
                    since:
                      description: Since when it has waited for that.
                      format: date-time
                      type: string
                    slot:
                      description: Whether it counts against the budget.
                      type: boolean
                    standIn:
                      description: The name of the pod that stands in for its proxy
                        in a handover.
                      type: string
                    times:
                      description: When each step was seen to happen.
                      properties:
                        convinced:
                          description: Every prober was convinced that the node is
                            out.
                          format: date-time
                          type: string
                        detached:
                          description: Every detach gate had passed.
                          format: date-time
                          type: string
                        dropped:
                          description: New connections had stopped.
                          format: date-time
                          type: string
                        released:
                          description: Every signal was off again.
                          format: date-time
                          type: string
                        replacing:
                          description: The progress deadline began to run.
                          format: date-time
                          type: string
                        rising:
                          description: Every prober had seen a success again.
                          format: date-time
                          type: string
                        signalled:
                          description: Every signal was in place.
                          format: date-time
                          type: string
                        silent:
                          description: New connections had paused. Where the load
                            balancer may lag, another node still got them.
                          format: date-time
                          type: string
                        started:
                          description: The node left Preparing.
                          format: date-time
                          type: string
                      type: object
                    uid:
                      description: The node's UID. A new node of the same name voids
                        the entry.
                      type: string
                    waitingFor:
                      description: What it waits for.
                      type: string
                  required:
                  - cause
                  - name
                  - phase
                  - since
                  - uid
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The generation of the spec that the rest describes.
                format: int64
                type: integer
              observedWorkloadGeneration:
                description: The generation of the DaemonSet in workloadRef that the
                  rest describes.
                format: int64
                type: integer
              pace:
                description: How long the nodes of the last rollout took.
                properties:
                  detachedMilliseconds:
                    description: The part of that until its signals were off.
                    format: int64
                    type: integer
                  nodes:
                    description: How many of them have been timed.
                    format: int64
                    type: integer
                  outMilliseconds:
                    description: The part of that after every prober was convinced
                      that the node is out.
                    format: int64
                    type: integer
                  revision:
                    description: The revision that the nodes were given.
                    type: string
                  riseMilliseconds:
                    description: The last node's time after every prober had seen
                      a success again.
                    format: int64
                    type: integer
                  slotMilliseconds:
                    description: From taking a slot to giving it up, as the mean of
                      those nodes.
                    format: int64
                    type: integer
                required:
                - slotMilliseconds
                type: object
              phase:
                description: The conditions in one word, for display.
                enum:
                - Healthy
                - Updating
                - Paused
                - ActionRequired
                - Error
                type: string
              probation:
                description: The last rollout that ended. Its revision is on probation
                  for probationSeconds from then.
                properties:
                  fallback:
                    description: The last good revision before it.
                    type: string
                  revision:
                    description: The revision that was rolled out.
                    type: string
                  since:
                    description: When the rollout ended.
                    format: date-time
                    type: string
                required:
                - fallback
                - revision
                - since
                type: object
              promotedRevision:
                description: The update revision, if someone has cut its canary short.
                  It must still serve on a node before it goes to all.
                type: string
              promptRevision:
                description: The revision in whose rollout a node's traffic was seen
                  to leave as soon as its probers were convinced.
                type: string
              provenRevision:
                description: The update revision, once it has served on a node and
                  passed its canary, if there is one.
                type: string
              requests:
                description: The steering annotations, as the controller last handled
                  them.
                properties:
                  abort:
                    description: The abort annotation.
                    type: string
                  promote:
                    description: The promote annotation.
                    type: string
                  retry:
                    description: The retry annotation.
                    type: string
                  skip:
                    description: The skip annotation.
                    type: string
                type: object
              servingNodes:
                description: How many nodes are in the load balancer with a ready
                  pod.
                format: int32
                type: integer
              skippedNodes:
                description: The first 50 selected nodes that a rollout passes over,
                  and why.
                items:
                  description: SkippedNode is a selected node that a rollout passes
                    over.
                  properties:
                    message:
                      description: Why it is passed over.
                      type: string
                    name:
                      description: The node's name.
                      type: string
                  required:
                  - message
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              updateRevision:
                description: The revision of the current spec.
                type: string
              updatedNodes:
                description: How many of them run the current spec.
                format: int32
                type: integer
              warnings:
                description: |-
                  The controller's safeguards that the API server does not enforce. They are checked when a manager starts, and when
                  the spec changes.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name goes into labels: use at most 63 characters and
            no dot'
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
