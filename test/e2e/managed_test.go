//go:build e2e

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// The lab's API server always has the quota rule of GKE and the owner rule of OpenShift. This adds GKE's firewall.
func TestWebhookPassesAManagedFirewallAndIsMissedBehindAStricterOne(t *testing.T) {
	s := exclusive(t).onThreeNodes()
	s.deploy("")
	lb := s.haproxy(lab.HAProxyConfig{})
	traffic := s.send(lb)
	firewall := func(ports string) {
		change := func(verb string) {
			rule := verb + " OUTPUT --destination 10.88.0.0/16 --protocol tcp --match multiport " + ports + " --jump REJECT --reject-with tcp-reset"
			printed, err := exec.Command("iptables", strings.Fields("--wait "+rule)...).CombinedOutput()
			assert.NoError(t, err, "%s", printed)
		}
		change("--insert")
		t.Cleanup(func() { change("--delete") })
	}

	// Only new connections: the API server's replies to pods pass, as they do in a cloud.
	firewall("! --dports 443,10250 --syn")
	s.await(s.statusHolds("has every node serving", func(status *v1alpha1.IngressDaemonSetStatus) bool { return status.ServingNodes == 3 }))
	assert.Regexp(t, `(?s)Nothing unsafe was found in .*eviction\s+webhook`, s.ids("doctor"))

	firewall("--dports 10250")
	diagnosis, _ := s.runPlugin(2, "", "doctor")
	assert.Contains(t, diagnosis, "does not reach the eviction webhook")
	s.patch("revisionHistoryLimit: 5")
	s.await(s.statusHolds("warns", func(status *v1alpha1.IngressDaemonSetStatus) bool { return len(status.Warnings) > 0 }))
	assert.Contains(t, s.set.Status.Warnings[0], "does not reach the eviction webhook")
	traffic.requireNoLoss(3)
}
