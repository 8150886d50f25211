# A change to a node's Deployment would stop its pods outside the budget, and "kubectl rollout restart deployment" would
# stop them all at once. So only the manager may make one. This guards against accidents, and is no security boundary.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ingress-daemonset-deployments
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: ingressdaemonsets.mumoshu.github.io/name, operator: Exists}
    resourceRules:
    - apiGroups: [apps]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [deployments]
  matchConditions:
  # The manager's namespace is the installer's choice.
  - name: not-the-manager
    expression: "!request.userInfo.username.matches('^system:serviceaccount:[^:]+:ingress-daemonset-manager$')"
  # A mutating webhook may change the template in the write that frees an orphan, or finishes a deletion.
  - name: not-the-garbage-collector
    expression: >-
      !(request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager'])
  - name: owned-by-a-set
    expression: oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'IngressDaemonSet')
  variables:
  - name: set
    expression: oldObject.metadata.ownerReferences.filter(owner, owner.kind == 'IngressDaemonSet')[0].name
  - name: owner
    expression: "'this Deployment belongs to the IngressDaemonSet ' + variables.set"
  - name: args
    expression: "' ' + variables.set + ' -n ' + request.namespace"
  validations:
  - expression: object.spec.template == oldObject.spec.template
    messageExpression: >-
      variables.owner + ', which replaces pods without losing requests: run "kubectl ids restart' + variables.args +
      '", or change its template with "kubectl edit ids' + variables.args + '"'
    reason: Forbidden
  - expression: >-
      object.spec.replicas == oldObject.spec.replicas && object.spec.strategy == oldObject.spec.strategy &&
      object.spec.?paused.orValue(false) == oldObject.spec.?paused.orValue(false)
    messageExpression: >-
      variables.owner + ': change podsPerNode or updateStrategy with "kubectl edit ids' + variables.args +
      '", or run "kubectl ids pause' + variables.args + '"'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ingress-daemonset-deployments
spec:
  policyName: ingress-daemonset-deployments
  validationActions: [Deny]
---
# "kubectl scale" sends a Scale, which has no labels and no owner. Its selector names the set, and the Deployment is no
# orphan if that set exists.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ingress-daemonset-scale
spec:
  # The kind below is unknown to the policy for a while after an install, and for good once its CRD is deleted.
  failurePolicy: Ignore
  paramKind: {apiVersion: ingressdaemonsets.mumoshu.github.io/v1alpha1, kind: IngressDaemonSet}
  matchConstraints:
    resourceRules:
    - apiGroups: [apps]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [deployments/scale]
  matchConditions:
  - name: of-this-set
    expression: >-
      'ingressdaemonsets.mumoshu.github.io/name=' + params.metadata.name in oldObject.?status.?selector.orValue('').split(',')
  validations:
  - expression: object.?spec.?replicas.orValue(0) == oldObject.?spec.?replicas.orValue(0)
    messageExpression: >-
      'this Deployment belongs to the IngressDaemonSet ' + params.metadata.name + ': change podsPerNode with "kubectl edit ids ' +
      params.metadata.name + ' -n ' + request.namespace + '", or take a node out with "kubectl ids detach NODE"'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ingress-daemonset-scale
spec:
  policyName: ingress-daemonset-scale
  validationActions: [Deny]
  # Each set in the Deployment's namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
