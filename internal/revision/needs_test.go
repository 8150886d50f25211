package revision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestChangeNamesWhatANodeMustNewlyGive(t *testing.T) {
	const running = `image: "p:1", ports: [{containerPort: 443, hostPort: 443}], resources: {limits: {cpu: 2}}`
	variant := func(container, pod string) *Variant {
		return revisionOf(t, fmt.Sprintf(`template: {spec: {containers: [{name: p, %s}], %s}}`, container, pod)).For(nil)
	}
	for _, c := range []struct {
		container, pod string
		want           Change
	}{
		{running + `, args: [--quiet]`, ``, Change{}},
		{running + `, imagePullPolicy: Always`, ``, Change{Pulls: []string{"p:1"}, Repulls: true}},
		{strings.Replace(running, "p:1", "example.com:5000/p", 1), ``, Change{Pulls: []string{"example.com:5000/p"}, Repulls: true}},
		{strings.Replace(running, "p:1", "p@sha256:00", 1), ``, Change{Pulls: []string{"p@sha256:00"}}},
		{strings.Replace(running, "cpu: 2", "cpu: 3", 1), ``, Change{Room: true, Setup: true}},
		{strings.Replace(running, "cpu: 2", "cpu: 1", 1), ``, Change{Setup: true}},
		{strings.Replace(running, "hostPort: 443", "hostPort: 443, protocol: UDP", 1), ``, Change{Room: true, Setup: true, DroppedPorts: []v1alpha1.TrafficPort{{Port: 443, Protocol: "TCP"}}}},
		{running, `volumes: [{name: v, hostPath: {path: /v}}]`, Change{Kubelet: true, Setup: true}},
		{running, `securityContext: {sysctls: [{name: a, value: b}]}`, Change{Kubelet: true, Setup: true}},
	} {
		assert.Equal(t, &c.want, variant(c.container, c.pod).ChangeFrom(variant(running, "")), "%s %s", c.container, c.pod)
	}
}
