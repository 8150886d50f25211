package revision

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatchTellsPortsApartByProtocol(t *testing.T) {
	const tcp, udp = `{name: web, containerPort: 443}`, `{name: quic, containerPort: 443, protocol: UDP}`
	for _, c := range []struct{ declared, patch, want string }{
		{tcp, udp, "quic 443/UDP 0, web 443/ 0"},
		{udp, `{name: web, containerPort: 443, protocol: TCP}`, "quic 443/UDP 0, web 443/TCP 0"},
		{tcp + "," + udp, `{containerPort: 443, protocol: UDP, hostPort: 1}`, "quic 443/UDP 1, web 443/ 0"},
		{udp + "," + tcp, `{containerPort: 443, hostPort: 1}`, "quic 443/UDP 0, web 443/ 1"},
		{udp, `{containerPort: 443, hostPort: 1}`, "quic 443/UDP 1"},
		{tcp + "," + udp, `{containerPort: 443, protocol: UDP, $patch: delete}`, "web 443/ 0"},
	} {
		variant := revisionOf(t, fmt.Sprintf(`{template: {spec: {containers: [{name: p, ports: [%s]}]}}, overrides: [{name: o, patch: {spec: {containers: [{name: p, ports: [%s]}]}}}]}`,
			c.declared, c.patch)).With("o")
		require.NoError(t, variant.Err)
		var ports []string
		for _, port := range variant.Template.Spec.Containers[0].Ports {
			ports = append(ports, fmt.Sprintf("%s %d/%s %d", port.Name, port.ContainerPort, port.Protocol, port.HostPort))
		}
		slices.Sort(ports)
		assert.Equal(t, c.want, strings.Join(ports, ", "), "%s patched with %s", c.declared, c.patch)
	}
}
