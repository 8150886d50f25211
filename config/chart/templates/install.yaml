{{- /*
The chart holds no manifest of its own: it edits the objects of the kustomize base, so the two cannot drift apart.
Their names stay fixed, because the manager finds its lease, its Secret and its webhook by name.
*/}}
{{- range $path, $_ := .Files.Glob "base/*.yaml" }}
  {{- $object := $.Files.Get $path | replace "namespace: ingress-daemonset-system" (printf "namespace: %q" $.Release.Namespace) | fromYaml }}
  {{- $id := printf "%s/%s" $object.kind $object.metadata.name }}
  {{- $objects := list $object }}

  {{- if eq $object.kind "Namespace" }}
    {{- $objects = list }}
  {{- else if eq $object.kind "CustomResourceDefinition" }}
    {{- /* Deleting a CRD would delete every set, and every proxy with it. Under crds/, Helm would never upgrade it. */}}
    {{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
  {{- else if eq $id "Deployment/ingress-daemonset-manager" }}
    {{- $_ := include "ingress-daemonset.editManager" (dict "spec" $object.spec "values" $.Values) }}
  {{- else if and (eq $id "ValidatingAdmissionPolicy/ingress-daemonset-node-annotation") $.Values.manager.nodeAnnotationPrefixes }}
    {{- $_ := set (first $object.spec.variables) "expression" (toJson $.Values.manager.nodeAnnotationPrefixes) }}
  {{- else if and (eq $object.metadata.name "ingress-daemonset-webhook") (not $.Values.manager.webhookPort) }}
    {{- $objects = list }}
  {{- else if and (eq $id "ClusterRoleBinding/ingress-daemonset-manager") $.Values.manager.watchNamespaces }}
    {{- $objects = list }}
    {{- range $.Values.manager.watchNamespaces }}
      {{- /* The name differs from that of the binding in the manager's own namespace, which may be watched too. */}}
      {{- $metadata := dict "name" "ingress-daemonset-manager-sets" "namespace" . }}
      {{- $objects = append $objects (merge (dict "kind" "RoleBinding" "metadata" $metadata) (deepCopy $object)) }}
    {{- end }}
  {{- end }}

  {{- range $objects }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
