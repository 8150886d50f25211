{{/* Applies the values to the spec of the manager's Deployment, in place. */}}
{{- define "ingress-daemonset.editManager" }}
  {{- $values := .values }}
  {{- $flags := $values.manager }}
  {{- $template := .spec.template }}
  {{- $pod := $template.spec }}
  {{- $container := first $pod.containers }}

  {{- $_ := set .spec "replicas" $values.replicas }}
  {{- if not $flags.leaderElect }}
    {{- if gt (int $values.replicas) 1 }}
      {{- fail "with manager.leaderElect off, every manager would run the loop: set replicas to 1" }}
    {{- end }}
    {{- $_ := set .spec "strategy" (dict "type" "Recreate") }}
  {{- end }}

  {{- $_ := merge $template.metadata.labels ($values.podLabels | default dict) }}
  {{- with $values.podAnnotations }}{{ $_ := set $template.metadata "annotations" . }}{{ end }}
  {{- $_ := unset $pod "priorityClassName" }}
  {{- range $field := list "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "topologySpreadConstraints" "affinity" }}
    {{- with get $values $field }}{{ $_ := set $pod $field . }}{{ end }}
  {{- end }}
  {{- $_ := unset $container "resources" }}
  {{- range $field := list "image" "imagePullPolicy" "resources" }}
    {{- with get $values $field }}{{ $_ := set $container $field . }}{{ end }}
  {{- end }}

  {{- $args := list }}
  {{- range $container.args }}
    {{- $args = append $args (hasPrefix "--checker-image=" . | ternary (print "--checker-image=" ($flags.checkerImage | default $values.image)) .) }}
  {{- end }}
  {{- with $flags.watchNamespaces }}{{ $args = append $args (print "--watch-namespaces=" (join "," .)) }}{{ end }}
  {{- with $flags.nodeAnnotationPrefixes }}{{ $args = append $args (print "--node-annotation-prefixes=" (join "," .)) }}{{ end }}
  {{- with $flags.prometheusAddress }}{{ $args = append $args (print "--prometheus-address=" .) }}{{ end }}
  {{- if $flags.prometheusSecret }}{{ $args = append $args "--prometheus-config=/prometheus/config.yaml" }}{{ end }}
  {{- with $flags.deadlineTaints }}{{ $args = append $args (print "--deadline-taints=" (join "," .)) }}{{ end }}
  {{- if $flags.allowExcludeNodeLabel }}{{ $args = append $args "--allow-exclude-node-label" }}{{ end }}
  {{- if not $flags.leaderElect }}{{ $args = append $args "--leader-elect=false" }}{{ end }}

  {{- $ports := list }}
  {{- range $container.ports }}
    {{- $port := get $flags (print .name "Port") | int }}
    {{- if ne $port (int .containerPort) }}
      {{- if eq .name "webhook" }}
        {{- $args = append $args (printf "--webhook-port=%d" $port) }}
      {{- else }}
        {{- $args = append $args (printf "--%s-address=%s" .name (eq $port 0 | ternary "0" (printf ":%d" $port))) }}
      {{- end }}
    {{- end }}
    {{- if $port }}{{ $ports = append $ports (set . "containerPort" $port) }}{{ end }}
  {{- end }}
  {{- $_ := set $container "args" $args }}
  {{- $_ := set $container "ports" $ports }}
  {{- if not $flags.healthPort }}
    {{- $_ := unset (unset $container "livenessProbe") "readinessProbe" }}
  {{- end }}
  {{- if not $flags.webhookPort }}
    {{- $_ := unset $container "volumeMounts" }}
    {{- $_ := unset $pod "volumes" }}
  {{- end }}
  {{- with $flags.prometheusSecret }}
    {{- $_ := set $container "volumeMounts" (append ($container.volumeMounts | default list) (dict "name" "prometheus" "mountPath" "/prometheus" "readOnly" true)) }}
    {{- $_ := set $pod "volumes" (append ($pod.volumes | default list) (dict "name" "prometheus" "secret" (dict "secretName" .))) }}
  {{- end }}
{{- end }}
