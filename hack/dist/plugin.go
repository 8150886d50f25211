package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	plugin = "kubectl-ids"
	// completer is what kubectl runs to complete the plugin's arguments. It is a script, since krew refuses an archive with a link.
	completer, completerScript = "kubectl_complete-ids", "#!/bin/sh\nexec \"$(dirname \"$0\")/" + plugin + "\" __complete \"$@\"\n"
)

// packPlugins adds an archive for each platform, the krew manifest that lists them, and the bare program for this host.
func (r release) packPlugins(out files) error {
	licence, err := os.ReadFile(filepath.Join(r.checkout, "LICENSE"))
	if err != nil {
		return err
	}
	var listed []any
	for _, p := range r.platforms {
		name, extension := plugin, "tar.gz"
		pack := func(contents files) ([]byte, error) {
			contents[completer] = []byte(completerScript)
			return tarball(contents)
		}
		if p.os == "windows" {
			name, extension, pack = plugin+".exe", "zip", zipped
		}
		program, err := r.program(p, name)
		if err != nil {
			return err
		}
		if p == (platform{runtime.GOOS, runtime.GOARCH}) {
			out[name] = program
		}
		archive := fmt.Sprintf("%s-%s-%s.%s", plugin, p.os, p.arch, extension)
		if out[archive], err = pack(files{name: program, "LICENSE": licence}); err != nil {
			return err
		}
		uri := archive
		if r.url != "" {
			uri = strings.TrimSuffix(r.url, "/") + "/" + archive
		}
		listed = append(listed, map[string]any{
			"selector": map[string]any{"matchLabels": map[string]string{"os": p.os, "arch": p.arch}},
			"uri":      uri,
			"sha256":   fmt.Sprintf("%x", sha256.Sum256(out[archive])),
			"bin":      name,
			"files":    []map[string]string{{"from": name, "to": "."}, {"from": "LICENSE", "to": "."}},
		})
	}
	out["ids.yaml"], err = yaml.Marshal(map[string]any{
		"apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
		"kind":       "Plugin",
		"metadata":   map[string]string{"name": "ids"},
		"spec": map[string]any{
			"version":          "v" + semantic(r.version),
			"shortDescription": "Watch, plan and steer IngressDaemonSet rollouts",
			"description":      "Shows what each node of an IngressDaemonSet waits for, previews a change, and steers a rollout.\n",
			"platforms":        listed,
		},
	})
	return err
}
