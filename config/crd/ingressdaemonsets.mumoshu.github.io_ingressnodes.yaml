---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ingressnodes.ingressdaemonsets.mumoshu.github.io
spec:
  group: ingressdaemonsets.mumoshu.github.io
  names:
    kind: IngressNode
    listKind: IngressNodeList
    plural: ingressnodes
    singular: ingressnode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .spec.attached
      name: Attached
      type: boolean
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.proberCount
      name: Probers
      type: integer
    - jsonPath: .status.traffic.state
      name: Traffic
      type: string
    - jsonPath: .spec.backend.state
      name: Backend
      priority: 1
      type: string
    - jsonPath: .status.checker
      name: Checker
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          IngressNode carries messages between the controller and one node's health checker. The controller writes the spec and
          the checker writes the status. Read it to see what a node's load balancers are doing; do not edit it.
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
            description: What the controller asks of the checker.
            properties:
              adopt:
                description: Pods of another workload that count as this node's proxies,
                  besides the set's own.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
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
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              agentPort:
                description: The port on which to answer HAProxy's agent checks, if
                  any.
                format: int32
                type: integer
              attached:
                description: Whether the node should be in the load balancer. While
                  false, the checker fails its probes.
                type: boolean
              awaitAccept:
                description: Whether probes fail until a traffic port has accepted.
                  Set for a node that gets in with an unproved revision and no update.
                type: boolean
              backend:
                description: The node's record with the load balancer driver. The
                  checker does not read it.
                properties:
                  address:
                    description: The node's address and backend port.
                    type: string
                  driver:
                    description: The driver that holds the record.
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
                  driverAddress:
                    description: The driver's own form of that address, as of the
                      last registration.
                    type: string
                  injectedInfo:
                    additionalProperties:
                      type: string
                    description: What the driver returned from the last registration.
                    type: object
                  operation:
                    description: Counts the operations, so that the answer to an earlier
                      one is never taken for this one's.
                    format: int64
                    type: integer
                  state:
                    description: Where the node stands with the driver.
                    enum:
                    - Registering
                    - Registered
                    - Deregistering
                    - Deregistered
                    type: string
                required:
                - address
                - driver
                - operation
                - state
                type: object
              countdown:
                description: |-
                  While attached, the checker fails up to this many probes in a row from each prober, but never the one that would
                  take the node out.
                format: int32
                type: integer
              diversion:
                description: The stand-in of a handover, and what goes to it.
                properties:
                  clients:
                    description: |-
                      Whether clients are to go to it. While false, only test connections do. The checker gives clients back only to a
                      pod that serves.
                    type: boolean
                  ports:
                    description: The host ports that lead to it.
                    items:
                      description: DivertedPort is a host port and the stand-in's
                        port that it leads to.
                      properties:
                        hostIP:
                          description: 'The one address of the node on which the port
                            is held. Empty: all of them.'
                          type: string
                        podPort:
                          description: The stand-in's port.
                          format: int32
                          type: integer
                        port:
                          description: The port number on the node.
                          format: int32
                          type: integer
                        protocol:
                          description: TCP or UDP.
                          type: string
                      required:
                      - podPort
                      - port
                      - protocol
                      type: object
                    type: array
                  standIn:
                    description: The stand-in's UID.
                    type: string
                required:
                - ports
                - standIn
                type: object
              exitGuard:
                description: What a proxy's preStop hook waits for.
                properties:
                  drainRequest:
                    description: What to send to a pod that is being deleted, once
                      new connections have left it.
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
                  drainTimeoutSeconds:
                    description: How long open connections may last once new ones
                      have stopped.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must not be negative: use 0 or more seconds'
                      rule: self >= 0
                  ignoreTraffic:
                    description: Whether to wait for the probers only. Set while the
                      set is being deleted, when the load balancer may fail open.
                    type: boolean
                  minDetachSeconds:
                    description: The least time between the first failed probe and
                      the stop.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must not be negative: use 0 or more seconds'
                      rule: self >= 0
                type: object
              expectedDetachedMilliseconds:
                description: |-
                  How long the node is expected to stay detached once its probers are convinced. The checker times its answers so that
                  it has a probe in hand then. Unset: unknown.
                format: int64
                type: integer
              healthPorts:
                description: The ports on which to answer probes.
                items:
                  format: int32
                  type: integer
                type: array
              healthyThreshold:
                description: How far the checker counts each prober's successes.
                format: int32
                type: integer
              nodeName:
                description: The node that this object is about.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: nodeName cannot change
                  rule: self == oldSelf
              pathTests:
                description: Test connections to send for the handovers of other nodes.
                items:
                  description: PathTest asks a checker to send test connections to
                    another node.
                  properties:
                    standIn:
                      description: The stand-in that they should reach.
                      type: string
                    targets:
                      description: Where to send them.
                      items:
                        description: Endpoint is a port on one of a node's addresses.
                        properties:
                          address:
                            description: The address.
                            maxLength: 45
                            type: string
                          port:
                            description: The port number on the node.
                            format: int32
                            type: integer
                          protocol:
                            description: TCP or UDP.
                            type: string
                        required:
                        - address
                        - port
                        - protocol
                        type: object
                      type: array
                  required:
                  - standIn
                  - targets
                  type: object
                type: array
              proberCIDRs:
                description: 'Who counts as a prober. Empty: anyone who calls at a
                  steady interval.'
                items:
                  type: string
                type: array
              slotExpected:
                description: 'When the controller expects to detach the node. The
                  checker times the countdown to end then. Unset: at once.'
                format: date-time
                type: string
              trafficPorts:
                description: The ports on which the node takes traffic.
                items:
                  description: TrafficPort is a port on which a node takes traffic.
                  properties:
                    port:
                      description: The port number on the node.
                      format: int32
                      type: integer
                    protocol:
                      description: TCP or UDP.
                      type: string
                  required:
                  - port
                  - protocol
                  type: object
                type: array
              unhealthyThreshold:
                description: How far the checker counts each prober's failures.
                format: int32
                type: integer
              verify:
                description: What the pods of a revision that is not yet known to
                  be good must answer.
                properties:
                  requests:
                    description: The requests, each with a port of the pod itself.
                    items:
                      description: |-
                        VerifyRequest is a GET request that the health checker sends to a new pod on its own node. It follows no redirect and
                        checks no certificate.
                      properties:
                        host:
                          description: The Host header, and the server name under
                            HTTPS. Defaults to the pod's address.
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
                          - message: start with / and percent-encode spaces, % and
                              all that is not ASCII, such as /healthz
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
                          description: The status code that the answer must have.
                            Defaults to 200.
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
                  revision:
                    description: The revision whose pods are asked.
                    type: string
                  templateHash:
                    description: The controller-revision-hash label of that revision's
                      pods, if a DaemonSet makes them.
                    type: string
                required:
                - requests
                - revision
                type: object
              watchTraffic:
                description: Whether the checker should count connections. Set while
                  a detach is near, under way or being undone.
                type: boolean
            required:
            - attached
            - nodeName
            type: object
          status:
            description: What the checker saw.
            properties:
              acceptingPorts:
                description: |-
                  The TCP traffic ports that accepted a connection since readyPods last changed. Reported while traffic is watched or
                  there is a diversion.
                items:
                  format: int32
                  type: integer
                type: array
              checker:
                description: The checker pod that wrote this.
                type: string
              diversion:
                description: How far the diversion has come, while there is one.
                properties:
                  message:
                    description: What is missing, or what blocks it.
                    maxLength: 512
                    type: string
                  openConnections:
                    description: 'How many connections the node''s own pod still has
                      since the diversion, roughly; zero is exact. Unset: not known.'
                    format: int32
                    type: integer
                  standIn:
                    description: The stand-in's UID.
                    type: string
                  state:
                    description: How far the diversion has come.
                    enum:
                    - Starting
                    - Testing
                    - Tested
                    - Diverted
                    - Blocked
                    type: string
                  targets:
                    description: The traffic ports through which a test connection
                      has to reach the stand-in.
                    items:
                      description: Endpoint is a port on one of a node's addresses.
                      properties:
                        address:
                          description: The address.
                          maxLength: 45
                          type: string
                        port:
                          description: The port number on the node.
                          format: int32
                          type: integer
                        protocol:
                          description: TCP or UDP.
                          type: string
                      required:
                      - address
                      - port
                      - protocol
                      type: object
                    maxItems: 64
                    type: array
                required:
                - standIn
                - state
                type: object
              exitGuardError:
                description: Why the checker cannot listen for the proxies' preStop
                  hooks, if it cannot.
                maxLength: 256
                type: string
              observedGeneration:
                description: The generation of the spec that was in force when the
                  rest was seen.
                format: int64
                type: integer
              pathTestsSent:
                description: The stand-ins of pathTests whose every test connection
                  has been sent.
                items:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                type: array
              portErrors:
                description: The ports of the spec that the checker could not listen
                  on.
                items:
                  description: PortError says why the checker could not listen on
                    a port.
                  properties:
                    message:
                      description: What the kernel said.
                      maxLength: 256
                      type: string
                    port:
                      description: The port.
                      format: int32
                      type: integer
                  required:
                  - message
                  - port
                  type: object
                maxItems: 16
                type: array
              portsInUse:
                description: The traffic ports that have had a connection from another
                  machine in the last ten minutes.
                items:
                  description: PortUse is a traffic port that clients use.
                  properties:
                    connections:
                      description: How many connections were open or had lately closed
                        when traffic began to be watched. Reported while it is.
                      format: int32
                      type: integer
                    port:
                      description: The port number on the node.
                      format: int32
                      type: integer
                    protocol:
                      description: TCP or UDP.
                      type: string
                  required:
                  - port
                  - protocol
                  type: object
                type: array
              proberCount:
                description: How many probers are live. Above the length of probers,
                  the list holds the least convinced ones.
                format: int32
                type: integer
              probers:
                description: The live probers, sorted. A prober is live until it misses
                  three of its own intervals.
                items:
                  description: Prober is one load balancer's health check, as the
                    checker sees it.
                  properties:
                    failures:
                      description: How many probes in a row it has seen fail, at most
                        one for each interval, up to unhealthyThreshold.
                      format: int32
                      type: integer
                    intervalMilliseconds:
                      description: The time between its probes, roughly.
                      format: int32
                      type: integer
                    name:
                      description: Its address and, where it gives them, its own name
                        and its backend's. The same on every node that it probes.
                      maxLength: 256
                      type: string
                    port:
                      description: The port that it probes.
                      format: int32
                      type: integer
                    protocol:
                      description: How it asks.
                      enum:
                      - HTTP
                      - TCP
                      - Agent
                      type: string
                    shared:
                      description: |-
                        Whether several senders seem to probe from its address, so that its counts run ahead of theirs. Reported while
                        traffic is watched.
                      type: boolean
                    statedUnhealthyThreshold:
                      description: How many failures take the node out, if the load
                        balancer has said.
                      format: int32
                      type: integer
                    successes:
                      description: |-
                        How many probes in a row it has seen succeed, at most one for each interval, up to healthyThreshold. Failures of
                        a countdown do not reset it.
                      format: int32
                      type: integer
                    view:
                      description: Where its load balancer holds the node after the
                        last answer. Empty if it does not say.
                      enum:
                      - Up
                      - Down
                      type: string
                  required:
                  - name
                  - port
                  - protocol
                  type: object
                maxItems: 64
                type: array
              readyPods:
                description: The names of the node's proxy pods that are ready and
                  not terminating, sorted. A stand-in counts while clients go to it.
                items:
                  type: string
                type: array
              traffic:
                description: What the connections show. Reported while traffic is
                  watched, and whenever the checker is blind.
                properties:
                  message:
                    description: Why the checker is blind, or who is still sending
                      and to which ports, or who has not come back.
                    maxLength: 512
                    type: string
                  openConnections:
                    description: Open connections, roughly; zero is exact. Counted
                      while the node is detached.
                    format: int32
                    type: integer
                  perMinuteBefore:
                    description: New connections a minute before the detach, roughly.
                    format: int64
                    type: integer
                  resumed:
                    description: Whether connections have come since the node was
                      attached, although too few for the state to show it.
                    type: boolean
                  state:
                    description: How new connections compare with those before the
                      detach.
                    enum:
                    - Measuring
                    - Blind
                    - Unseen
                    - Flowing
                    - Trickle
                    - Quiet
                    type: string
                required:
                - state
                type: object
              verdict:
                description: What the checker answers to probes.
                enum:
                - Serving
                - Detached
                - NoReadyPod
                type: string
              verifiedPods:
                description: The names of the pods that have answered every request
                  of verify, sorted.
                items:
                  type: string
                type: array
              verifyFailure:
                description: Why a pod has not, if one has been tried.
                properties:
                  lasting:
                    description: Whether the pod has been failing for a minute.
                    type: boolean
                  message:
                    description: The request, and what came of it. It holds nothing
                      of the answer but its status code.
                    maxLength: 256
                    type: string
                required:
                - message
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
