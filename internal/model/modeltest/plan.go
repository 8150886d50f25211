package modeltest

import (
	"fmt"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/rollout"
)

// NewImage is a fragment of spec that changes the proxy's image, and nothing else.
const NewImage = "template: {spec: {containers: [{name: proxy, image: 'proxy:2', ports: [{containerPort: 80, hostPort: 80}]}]}}\n"

// Unready takes a pod's readiness away.
func Unready(objects *model.Objects, node string) { ProxyOn(objects, node).Status.Conditions = nil }

// Watched has the checkers report steady traffic, as they do once they are asked to watch it.
func Watched(objects *model.Objects) {
	for i := range objects.IngressNodes {
		node := &objects.IngressNodes[i]
		node.Spec.WatchTraffic, node.Status.Traffic = true, &v1alpha1.Traffic{State: v1alpha1.TrafficFlowing, PerMinuteBefore: 6000}
		node.Status.ReadyPods = []string{ProxyOn(objects, node.Spec.NodeName).Name}
	}
}

// Plan reconciles until every question has had this answer.
func Plan(objects *model.Objects, answer model.Answer) rollout.Decision {
	snapshot := model.New(objects, model.Policy{CheckerImage: "checker:1"})
	snapshot.Answers = map[string]model.Answer{}
	for {
		decision, answered := rollout.Plan(snapshot, Now), len(snapshot.Answers)
		for _, question := range decision.Questions {
			snapshot.Answers[question.ID] = answer
		}
		if len(snapshot.Answers) == answered {
			return decision
		}
	}
}

// Ledger words each entry as node, phase and gate.
func Ledger(status *v1alpha1.IngressDaemonSetStatus) string {
	var entries []string
	for _, entry := range status.Nodes {
		entries = append(entries, fmt.Sprintf("%s:%s/%s", strings.TrimPrefix(entry.Name, "node-"), entry.Phase, entry.WaitingFor))
	}
	return strings.Join(entries, " ")
}
