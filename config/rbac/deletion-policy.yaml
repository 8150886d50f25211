# A foreground deletion, which is how Argo CD prunes, has the garbage collector delete a set's children without waiting
# for the set's finalizer. This holds them until the manager has detached the nodes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ingress-daemonset-deletion
spec:
  # The kind below is unknown to the policy for a while after an install, and for good once its CRD is deleted.
  failurePolicy: Ignore
  paramKind: {apiVersion: ingressdaemonsets.mumoshu.github.io/v1alpha1, kind: IngressDaemonSet}
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: ingressdaemonsets.mumoshu.github.io/name, operator: Exists}
    resourceRules:
    - apiGroups: ["", apps, policy, rbac.authorization.k8s.io, ingressdaemonsets.mumoshu.github.io]
      apiVersions: ["*"]
      operations: [DELETE]
      resources: [deployments, daemonsets, controllerrevisions, poddisruptionbudgets, serviceaccounts, roles, rolebindings, ingressnodes, pods]
  matchConditions:
  # It has the second name where controllers get no ServiceAccounts of their own.
  - name: garbage-collector
    expression: >-
      request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
  validations:
  # Asking whether the set is being deleted would be a race: the API server may learn that after the garbage collector.
  - expression: >-
      !('ingressdaemonsets.mumoshu.github.io/detach' in params.metadata.?finalizers.orValue([]) &&
      oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.uid == params.metadata.uid))
    message: its IngressDaemonSet has yet to take its nodes out of the load balancer
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ingress-daemonset-deletion
spec:
  policyName: ingress-daemonset-deletion
  validationActions: [Deny]
  # Each set in the child's namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
