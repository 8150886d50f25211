package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// baseImage is how config/ names the image, both as the manager's and in the argument that names the checker's.
// Kustomize's own image transformer would miss the second.
const baseImage = product + ":dev"

// packManifests adds the install file and the chart, both from one build of the kustomize base.
func (r release) packManifests(ctx context.Context, out files) error {
	kustomize := exec.CommandContext(ctx, r.kubectl, "kustomize", filepath.Join(r.checkout, "config/default"))
	kustomize.Stderr = os.Stderr
	base, err := kustomize.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", kustomize, err)
	}
	if !bytes.Contains(base, []byte(baseImage)) {
		return fmt.Errorf("config/default must name the image %s, so that it can be replaced", baseImage)
	}
	stamp := strings.NewReplacer(baseImage, r.image,
		"version: 0.0.0-dev", "version: "+semantic(r.version), `appVersion: "dev"`, fmt.Sprintf("appVersion: %q", r.version))
	install := stamp.Replace(string(base))
	out["install.yaml"] = []byte(install)

	chart := files{}
	for i, object := range strings.Split(install, "\n---\n") {
		chart[fmt.Sprintf("%s/base/%02d.yaml", product, i)] = []byte(object + "\n")
	}
	source := os.DirFS(filepath.Join(r.checkout, "config/chart"))
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		chart[path.Join(product, name)] = []byte(stamp.Replace(string(content)))
		return err
	})
	if err != nil {
		return err
	}
	out[fmt.Sprintf("%s-%s.tgz", product, semantic(r.version))], err = tarball(chart)
	return err
}

// semantic gives the form of a version that Helm and krew insist on. An untagged build sorts before every release.
func semantic(described string) string {
	if parsed, err := version.ParseSemantic(described); err == nil {
		return parsed.String()
	}
	// The prefix keeps a commit hash of digits alone from reading as a number with a leading zero.
	return "0.0.0-build-" + regexp.MustCompile(`[^0-9A-Za-z-]`).ReplaceAllString(described, "-")
}
