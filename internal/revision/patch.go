package revision

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"sigs.k8s.io/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Patch applies a strategic merge patch to a pod template. A field that a pod does not have is an error.
func Patch(template *corev1.PodTemplateSpec, patch []byte) (*corev1.PodTemplateSpec, error) {
	merged, err := merge(template, patch)
	patched := &corev1.PodTemplateSpec{}
	if err == nil {
		var unknown []error
		unknown, err = json.UnmarshalStrict(merged, patched)
		err = errors.Join(append(unknown, err)...)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; write it as a pod template, starting with metadata or spec", err)
	}
	return patched, nil
}

// merge turns the library's panics into errors, such as that on a container whose name is an object. Every set reads
// the patches of older sets, so one set's mistake would stop them all.
func merge(template *corev1.PodTemplateSpec, patch []byte) (merged []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a list holds an item of the wrong shape (%v)", cause)
		}
	}()
	var original, changes map[string]any
	if err := errors.Join(json.UnmarshalCaseSensitivePreserveInts(mustJSON(template), &original), json.UnmarshalCaseSensitivePreserveInts(patch, &changes)); err != nil {
		return nil, err
	}
	// The library tells ports apart by number alone, so that UDP 443 would replace TCP 443. For the merge, the protocol
	// goes into the number.
	for _, pod := range []map[string]any{changes, original} {
		for container, port := range portsOf(pod) {
			if number, ok := port["containerPort"].(int64); ok && number > 0 && number < portRange {
				port["containerPort"] = number + portRange*int64(max(0, slices.Index(protocols, protocolOf(port, template, container, number))))
			}
		}
	}
	result, err := strategicpatch.StrategicMergeMapPatch(original, changes, corev1.PodTemplateSpec{})
	for _, port := range portsOf(result) {
		if number, ok := port["containerPort"].(int64); ok && port["protocol"] != nil && port["protocol"] != string(corev1.ProtocolTCP) {
			port["containerPort"] = number % portRange
		}
	}
	return mustJSON(result), err
}

const portRange = 1 << 16

var protocols = []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}

// protocolOf takes a port that names no protocol for TCP, unless the template has that number under another one only.
func protocolOf(port map[string]any, template *corev1.PodTemplateSpec, container string, number int64) corev1.Protocol {
	if named, ok := port["protocol"].(string); ok {
		return corev1.Protocol(named)
	}
	found := corev1.ProtocolTCP
	for _, c := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for _, declared := range c.Ports {
			if c.Name == container && int64(declared.ContainerPort) == number {
				if found = cmp.Or(declared.Protocol, corev1.ProtocolTCP); found == corev1.ProtocolTCP {
					return found
				}
			}
		}
	}
	return found
}

// portsOf visits each port of a pod template in JSON form, with the name of its container.
func portsOf(template map[string]any) iter.Seq2[string, map[string]any] {
	return func(yield func(string, map[string]any) bool) {
		spec, _ := template["spec"].(map[string]any)
		for _, container := range objectsIn(spec, "initContainers", "containers") {
			name, _ := container["name"].(string)
			for _, port := range objectsIn(container, "ports", "$setElementOrder/ports") {
				if !yield(name, port) {
					return
				}
			}
		}
	}
}

// objectsIn passes over what has the wrong shape, which the merge then refuses.
func objectsIn(parent map[string]any, lists ...string) (objects []map[string]any) {
	for _, list := range lists {
		items, _ := parent[list].([]any)
		for _, item := range items {
			if object, ok := item.(map[string]any); ok {
				objects = append(objects, object)
			}
		}
	}
	return objects
}
