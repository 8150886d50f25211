# The manager writes a set's detach annotation on Nodes, where other programs keep settings such as a node's address. So
# naming a key takes the right to patch Nodes, unless it is node-detacher's or the administrator has allowed it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ingress-daemonset-node-annotation
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [ingressdaemonsets.mumoshu.github.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [ingressdaemonsets]
  variables:
  # The chart fills this in from manager.nodeAnnotationPrefixes.
  - name: allowedPrefixes
    expression: "[]"
  - name: key
    expression: object.?spec.?updateStrategy.?rollingUpdate.?annotateNodeToDetach.?key.orValue('')
  - name: storedKey
    expression: "oldObject == null ? '' : oldObject.?spec.?updateStrategy.?rollingUpdate.?annotateNodeToDetach.?key.orValue('')"
  validations:
  - expression: >-
      variables.key == variables.storedKey || variables.key in ['', 'node-detacher.variant.run/detached'] ||
      variables.allowedPrefixes.exists(prefix, variables.key.startsWith(prefix)) ||
      authorizer.group('').resource('nodes').check('patch').allowed() ||
      authorizer.group('ingressdaemonsets.mumoshu.github.io').resource('nodeannotations').namespace(request.namespace).name(variables.key).check('use').allowed()
    messageExpression: >-
      'spec.updateStrategy.rollingUpdate.annotateNodeToDetach.key: you may not patch Nodes, so ask an administrator to grant you the verb ' +
      '"use" on nodeannotations.ingressdaemonsets.mumoshu.github.io with the resource name ' + variables.key
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ingress-daemonset-node-annotation
spec:
  policyName: ingress-daemonset-node-annotation
  validationActions: [Deny]
