# The rights that the loop needs are generated, in role.yaml. These are the process's own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ingress-daemonset-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ingress-daemonset-manager}
subjects:
- {kind: ServiceAccount, name: ingress-daemonset-manager, namespace: ingress-daemonset-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ingress-daemonset-manager-cluster
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [ingress-daemonset-webhook]
  verbs: [update]
# To say in each set's status if a policy is not in force.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get]
# To check who asks for metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ingress-daemonset-manager-cluster
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ingress-daemonset-manager-cluster}
subjects:
- {kind: ServiceAccount, name: ingress-daemonset-manager, namespace: ingress-daemonset-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ingress-daemonset-manager]
  verbs: [get, update]
# A dry run, for a pod that does not exist, shows whether the API server reaches the webhook.
- apiGroups: [""]
  resources: [pods/eviction]
  resourceNames: [ingress-daemonset-webhook-probe]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [ingress-daemonset-webhook]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ingress-daemonset-manager
  namespace: ingress-daemonset-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ingress-daemonset-manager}
subjects:
- {kind: ServiceAccount, name: ingress-daemonset-manager, namespace: ingress-daemonset-system}
