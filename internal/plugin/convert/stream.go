// Package convert turns DaemonSets and Deployments into sets. It is pure.
package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// firstHealthPort is below the NodePort range and the kubelet's ports, and no well-known proxy uses it.
const firstHealthPort = 10180

// Options are what a workload cannot say about its set.
type Options struct {
	// Names, unless empty, are the only workloads to convert.
	Names []string
	// HealthPort is the first set's health port. Zero picks a free one.
	HealthPort   int32
	NodeSelector map[string]string
	// Adopt is whether a set takes over its workload's running pods.
	Adopt bool
	// Keep is whether a DaemonSet stays, and its set refers to it. Live means that it came from a cluster, and is not printed.
	Keep, Live bool
	// Secret goes into the token of a kept DaemonSet's exit guard.
	Secret string
	// Spec is YAML with further fields of each set's spec.
	Spec string
	// Sets exist already, and keep their ports.
	Sets []v1alpha1.IngressDaemonSet
}

// Stream returns the documents with sets in place of the chosen workloads, and notes on what needs a person's eye.
func Stream(documents []*unstructured.Unstructured, options Options) (converted []*unstructured.Unstructured, notes []string, err error) {
	workloads, notes, err := choose(documents, options.Names, options.Keep)
	if err != nil {
		return nil, nil, err
	}
	taken := takenPorts(documents, workloads, options.Sets)
	converted, sets := slices.Clone(documents), map[string]*workload{}
	var kept []*unstructured.Unstructured
	for i, w := range workloads {
		port, err := w.healthPort(options.HealthPort, i == 0, taken)
		if err != nil {
			return nil, nil, err
		}
		taken[port] = true
		set, err := w.toSet(port, options)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", w, err)
		}
		key := set.GetNamespace() + "/" + set.GetName()
		if other := sets[key]; other != nil {
			return nil, nil, fmt.Errorf("%s and %s would both become the set %s: convert one at a time, and rename it", other, w, set.GetName())
		}
		if sets[key] = w; options.Keep {
			kept, converted[w.index] = append(kept, set), w.onDelete(documents[w.index], options.Live)
		} else {
			converted[w.index] = set
			w.noteScalers(documents)
			for _, budget := range w.disruptionBudgets(documents) {
				converted[budget] = nil
			}
		}
		for _, note := range w.notes {
			notes = append(notes, w.String()+": "+note)
		}
	}
	return slices.DeleteFunc(append(converted, kept...), func(document *unstructured.Unstructured) bool { return document == nil }), notes, nil
}

// choose leaves alone what a chart ships beside its proxy, such as a controller or a default backend.
func choose(documents []*unstructured.Unstructured, names []string, onlyDaemonSets bool) (chosen []*workload, notes []string, err error) {
	var all []*workload
	var found []string
	for i, document := range documents {
		if !isWorkload(document) {
			continue
		}
		found = append(found, document.GetName())
		if len(names) > 0 && !slices.Contains(names, document.GetName()) {
			continue
		}
		w, err := readWorkload(document, i)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, w)
	}
	for _, name := range names {
		if !slices.Contains(found, name) {
			return nil, nil, fmt.Errorf("the input has no DaemonSet or Deployment named %s; it has [%s]", name, strings.Join(found, ", "))
		}
	}
	if len(all) == 0 {
		var kinds []string
		for _, document := range documents {
			kinds = append(kinds, document.GetKind())
		}
		slices.Sort(kinds)
		return nil, []string{fmt.Sprintf("the input has no DaemonSet or Deployment, only %q, and passes through unchanged", slices.Compact(kinds))}, nil
	}
	for _, w := range all {
		switch {
		case onlyDaemonSets && w.Kind != "DaemonSet":
			notes = append(notes, fmt.Sprintf("%s passes through unchanged, since --keep is for DaemonSets", w))
		case len(all) == 1 || len(names) > 0 || w.Kind == "DaemonSet" || w.variant().BindsNode():
			chosen = append(chosen, w)
		default:
			notes = append(notes, fmt.Sprintf("%s holds no port of its node, and passes through unchanged; to convert it, give --name %s", w, w.Name))
		}
	}
	if len(chosen) == 0 && onlyDaemonSets {
		return nil, nil, errors.New("--keep needs a DaemonSet: leave it out to turn a Deployment into a set")
	}
	if len(chosen) == 0 {
		return nil, nil, errors.New("no Deployment holds a port of its node, so any could be the proxy: give --name with one of " + strings.Join(found, ", "))
	}
	return chosen, notes, nil
}

func takenPorts(documents []*unstructured.Unstructured, workloads []*workload, existing []v1alpha1.IngressDaemonSet) map[int32]bool {
	sets := slices.Clone(existing)
	for _, document := range documents {
		var set v1alpha1.IngressDaemonSet
		if document.GroupVersionKind() == v1alpha1.SetKind && runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, &set) == nil {
			sets = append(sets, set)
		}
	}
	taken := map[int32]bool{}
	for i := range sets {
		set := &sets[i]
		// Converting a workload again gives the set that it gave before.
		if !slices.ContainsFunc(workloads, func(w *workload) bool { return w.Name == set.Name && w.Namespace == set.Namespace }) {
			for _, port := range set.Spec.CheckerPorts() {
				taken[port] = true
			}
		}
	}
	for _, w := range workloads {
		for _, port := range w.nodePorts() {
			taken[port] = true
		}
	}
	return taken
}

func (w *workload) healthPort(asked int32, first bool, taken map[int32]bool) (int32, error) {
	reserved := func(port int32) bool { return port >= 10248 && port <= 10259 }
	port := int32(firstHealthPort)
	if asked != 0 {
		port = asked
	}
	if asked != 0 && first {
		if reserved(port) {
			return 0, fmt.Errorf("--health-port %d belongs to the kubelet or kube-proxy, as do all of 10248 to 10259: choose another", port)
		}
		if slices.Contains(w.nodePorts(), port) {
			return 0, fmt.Errorf("--health-port %d is a port of %s, and the health checker needs its own: choose another", port, w)
		}
	} else {
		for taken[port] || reserved(port) {
			port++
		}
	}
	if port < 1 || port > 65535 {
		return 0, fmt.Errorf("%s would get the health port %d: give a --health-port from 1 to 65535", w, port)
	}
	return port, nil
}
