package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// untimed matches the copy that HAProxy prints of each line of its log.
var untimed = regexp.MustCompile(`(?m)^\[(NOTICE|WARNING)\].*\n`)

// Dump describes the space, for someone who has to find out why a run failed.
func (s *Space) Dump(ctx context.Context) string {
	var dump strings.Builder
	section := func(title, text string, err error) {
		if err != nil {
			text = err.Error()
		}
		if text = strings.TrimSpace(text); text != "" {
			fmt.Fprintf(&dump, "\n--- %s\n%s\n", title, text)
		}
	}
	kubectl := func(title string, lines int, args ...string) {
		text, err := s.Kubectl(ctx, append(args, "--namespace", s.Namespace, "--request-timeout=10s")...)
		section(title, tail(text, lines, ""), err)
	}

	var sets v1alpha1.IngressDaemonSetList
	section("sets", "", s.List(ctx, &sets, client.InNamespace(s.Namespace)))
	for _, set := range sets.Items {
		section("set "+set.Name, Summary(&set), nil)
	}
	var ingressNodes v1alpha1.IngressNodeList
	section("ingressnodes", "", s.List(ctx, &ingressNodes, client.InNamespace(s.Namespace)))
	for _, ingressNode := range ingressNodes.Items {
		text, err := yaml.Marshal(map[string]any{"spec": ingressNode.Spec, "status": ingressNode.Status})
		section(fmt.Sprintf("ingressnode %s, generation %d", ingressNode.Name, ingressNode.Generation), string(text), err)
	}
	kubectl("nodes", 20, "get", "nodes")
	kubectl("pods", 50, "get", "pods", "--output=wide")
	kubectl("warnings", 15, "get", "events", "--field-selector=type=Warning", "--sort-by=.metadata.creationTimestamp")

	var pods corev1.PodList
	section("pods", "", s.List(ctx, &pods, client.InNamespace(s.Namespace)))
	for _, pod := range pods.Items {
		kubectl("log of "+pod.Name+" on "+pod.Spec.NodeName, 10, "logs", pod.Name, "--all-containers")
	}
	for _, daemon := range s.daemons {
		text, err := os.ReadFile(daemon.log)
		section(filepath.Base(daemon.log), tail(untimed.ReplaceAllString(string(text), ""), 30, ""), err)
	}
	log, err := s.ManagerLog(ctx)
	section("the managers' log, on "+s.Namespace, tail(log, 80, s.Namespace), err)
	return dump.String()
}

// ManagerLog is what the running managers have logged.
func (l *Lab) ManagerLog(ctx context.Context) (string, error) {
	return l.Kubectl(ctx, "logs", "--namespace", ManagerNamespace, "deployment/"+ManagerName, "--all-pods", "--request-timeout=10s")
}

// tail returns the last lines that contain a word.
func tail(text string, count int, word string) string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return !strings.Contains(line, word) })
	return strings.Join(lines[max(0, len(lines)-count):], "")
}
