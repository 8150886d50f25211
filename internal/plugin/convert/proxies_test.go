package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestKnownProxiesGetTheirPortsAndTheirWayToDrain(t *testing.T) {
	for name, c := range map[string]struct {
		pod, note string
		ports     []int32
		onStop    bool
	}{
		"Traefik, whose ping port is named after it": {
			pod:   "{hostNetwork: true, containers: [{image: 'traefik:v3', ports: [{name: traefik, containerPort: 8080}, {name: web, containerPort: 80}, {name: mqtt, containerPort: 1883}]}]}",
			ports: []int32{80, 1883}, onStop: true, note: "taken for Traefik, with client traffic on 80 1883",
		},
		"ingress-nginx and its webhook": {
			pod:   "{hostNetwork: true, containers: [{image: mirrored, args: [/nginx-ingress-controller], ports: [{name: https, containerPort: 443}, {name: webhook, containerPort: 8443}]}]}",
			ports: []int32{443}, onStop: true, note: "ingress-nginx is stopped as soon as",
		},
		"one with no time to finish": {
			pod:  "{terminationGracePeriodSeconds: 0, containers: [{image: mirrored, args: [/nginx-ingress-controller]}]}",
			note: "terminationGracePeriodSeconds is 0",
		},
		"one known by its sidecar":   {pod: "{containers: [{image: envoy}, {image: x, command: [/bin/contour], args: [envoy, shutdown-manager]}]}", onStop: true, note: "Contour"},
		"one that cuts connections":  {pod: "{containers: [{image: jcmoraisjr/haproxy-ingress}]}", note: "cuts its connections"},
		"a hook alone shows nothing": {pod: "{containers: [{image: 'my-traefik-fork:1', lifecycle: {preStop: {sleep: {seconds: 5}}}}]}", note: "not one that this command knows"},
	} {
		w, spec := &workload{}, &v1alpha1.IngressDaemonSetSpec{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(c.pod), &w.Spec.Template.Spec), name)
		spec.Template = w.Spec.Template

		w.fitProxy(spec)

		assert.Equal(t, c.ports, spec.LoadBalancer.TrafficPorts, name)
		assert.Equal(t, c.onStop, spec.Drain != nil, name)
		assert.Contains(t, strings.Join(w.notes, "\n"), c.note, name)
	}
}
