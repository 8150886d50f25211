// Command kustomizeschema writes the schema that lets kustomize merge a patch into a set's pod template. A schema of one's own
// replaces the one that kustomize has built in, so this keeps all that the built-in one says about merging.
package main

import (
	"encoding/json"
	"log"
	"maps"
	"os"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const refPrefix = "#/definitions/"

type object = map[string]any

func main() {
	p := pruner{all: openapi.Schema().Definitions, kept: object{}, visited: map[string]bool{}}
	for name, definition := range p.all {
		if _, isKind := definition.Extensions["x-kubernetes-group-version-kind"]; isKind && !strings.HasSuffix(name, "List") {
			p.keep(name)
		}
	}
	kind := v1alpha1.SetKind
	p.kept[kind.Kind] = object{
		"x-kubernetes-group-version-kind": []object{{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}},
		"properties": object{
			"metadata": object{"$ref": refPrefix + "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},
			"spec": object{"properties": object{
				"template":  object{"$ref": refPrefix + "io.k8s.api.core.v1.PodTemplateSpec"},
				"overrides": object{"type": "array", "items": object{}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"},
			}},
		},
	}
	data, err := json.Marshal(object{"definitions": p.kept})
	if err == nil {
		err = os.WriteFile(os.Args[1], append(data, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// pruner keeps the definitions that lead to a list which is merged.
type pruner struct {
	all     spec.Definitions
	kept    object
	visited map[string]bool
}

func (p pruner) keep(name string) bool {
	if !p.visited[name] {
		p.visited[name] = true
		if pruned := p.prune(p.all[name]); pruned != nil {
			p.kept[name] = pruned
		}
	}
	return p.kept[name] != nil
}

// prune returns nil for a schema that says nothing about merging.
func (p pruner) prune(schema spec.Schema) object {
	pruned, properties := object{}, object{}
	if name, isRef := strings.CutPrefix(schema.Ref.String(), refPrefix); isRef && p.keep(name) {
		pruned["$ref"] = refPrefix + name
	}
	for name, property := range schema.Properties {
		if kept := p.prune(property); kept != nil {
			properties[name] = kept
		}
	}
	if len(properties) > 0 {
		pruned["properties"] = properties
	}
	if _, merged := schema.Extensions["x-kubernetes-patch-strategy"]; schema.Items != nil {
		if items := p.prune(*schema.Items.Schema); items != nil || merged {
			pruned["type"], pruned["items"] = "array", object{}
			maps.Copy(pruned["items"].(object), items)
		}
	}
	if len(pruned) == 0 {
		return nil
	}
	maps.Copy(pruned, schema.Extensions)
	return pruned
}
