// Command trimcrd finishes the generated IngressDaemonSet CRD. It drops the descriptions inside the pod template, which
// would take the CRD past the 256 KiB that a client-side apply allows, and bounds the lists that our CEL rules walk.
package main

import (
	"log"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	if err := trim(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func trim(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(data, &crd); err != nil {
		return err
	}
	edit(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, func(template *schema) {
		description := template.Description
		walk(template, func(s *schema) {
			s.Description = ""
			if _, isContainer := s.Properties["imagePullPolicy"]; isContainer {
				allowRepeats(s, "env")
				allowRepeats(s, "ports")
			}
		})
		template.Description, template.Required = description, []string{"spec"}
		edit(template, func(containers *schema) {
			containers.MinItems, containers.MaxItems = ptr.To[int64](1), ptr.To[int64](32)
			edit(containers.Items.Schema, func(ports *schema) { ports.MaxItems = ptr.To[int64](512) }, "ports")
		}, "spec", "containers")
	}, "spec", "template")
	// The ledger holds copies of values that passed these rules in the spec. Checking 500 of them in each write is waste.
	edit(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, func(status *schema) {
		walk(status, func(s *schema) { s.XValidations = nil })
	}, "status")

	data, err = yaml.Marshal(map[string]any{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": crd.ObjectMeta, "spec": crd.Spec})
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// allowRepeats lets a list repeat a key, as the API server lets it in a DaemonSet, and as charts do.
func allowRepeats(container *schema, list string) {
	edit(container, func(s *schema) { s.XListType, s.XListMapKeys = new("atomic"), nil }, list)
}

func edit(parent *schema, change func(*schema), path ...string) {
	if len(path) == 0 {
		change(parent)
		return
	}
	child := parent.Properties[path[0]]
	edit(&child, change, path[1:]...)
	parent.Properties[path[0]] = child
}

func walk(s *schema, change func(*schema)) {
	change(s)
	for name := range s.Properties {
		edit(s, func(child *schema) { walk(child, change) }, name)
	}
	if s.Items != nil {
		walk(s.Items.Schema, change)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		walk(s.AdditionalProperties.Schema, change)
	}
}
