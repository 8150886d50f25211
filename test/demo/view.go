package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/test/lab"
)

// view shows a rollout's progress: on a terminal as a table drawn over itself, elsewhere as a line for each change.
type view struct {
	space    *lab.Space
	proxy    lab.Nginx
	workload client.Object
	lb       lab.Balancer
	load     *lab.Load

	started time.Time
	shown   []string
}

func newView(space *lab.Space, proxy lab.Nginx, workload client.Object, lb lab.Balancer, load *lab.Load) *view {
	return &view{space: space, proxy: proxy, workload: workload, lb: lb, load: load, started: time.Now()}
}

func (v *view) draw(ctx context.Context) error {
	pods, err := v.space.Pods(ctx, v.proxy)
	if err != nil {
		return err
	}
	serving, err := v.lb.Serving(ctx)
	if err != nil {
		return err
	}
	var rows []string
	for _, node := range lab.Names(v.space.Nodes) {
		membership := "out of LB"
		if slices.Contains(serving, node) {
			membership = "in LB"
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintf("%-7s %-11s  %-9s  %s", node, podState(pods, node), membership, v.phase(node))))
	}
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		v.redraw(rows, width)
	} else {
		v.logChanges(rows)
	}
	return nil
}

func (v *view) redraw(rows []string, width int) {
	const cursorUp, clearLine = "\x1b[A", "\x1b[K"
	report := v.load.Report()
	rows = append(rows, fmt.Sprintf("%.0f s: %d of %d requests failed", time.Since(v.started).Seconds(), len(report.Failures), report.Requests))
	var frame strings.Builder
	frame.WriteString(strings.Repeat(cursorUp, len(v.shown)))
	for _, row := range rows {
		// A row that wrapped would throw the next frame off.
		fmt.Fprintf(&frame, "%.*s%s\n", width-1, "  "+row, clearLine)
	}
	fmt.Print(frame.String())
	v.shown = rows
}

func (v *view) logChanges(rows []string) {
	failed := len(v.load.Report().Failures)
	for _, row := range rows {
		if !slices.Contains(v.shown, row) {
			fmt.Printf("%6.1f s %4d failed  %s\n", time.Since(v.started).Seconds(), failed, row)
		}
	}
	v.shown = rows
}

func (v *view) phase(node string) string {
	if set, ok := v.workload.(*v1alpha1.IngressDaemonSet); ok {
		if entry := set.Status.Node(node); entry != nil {
			return string(entry.Phase)
		}
	}
	return ""
}

func podState(pods []corev1.Pod, node string) string {
	state := "no pod"
	for _, pod := range pods {
		switch {
		case pod.Spec.NodeName != node:
		case lab.IsReady(pod):
			return lab.RevisionOf(pod) + " ready"
		case pod.DeletionTimestamp != nil:
			state = lab.RevisionOf(pod) + " stopping"
		default:
			state = lab.RevisionOf(pod) + " starting"
		}
	}
	return state
}
