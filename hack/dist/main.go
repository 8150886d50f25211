// Command dist packs built programs and config/ as the files that users get.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The image holds both programs.
const product, nodeProgram = "ingress-daemonset-controller", "ingress-daemonset-node"

// release says what to pack.
type release struct {
	version, image string
	// checkout holds config/ and the licence. Programs holds a directory OS/ARCH for each platform.
	checkout, programs string
	platforms          []platform
	// arch is that of image.tar.
	arch    string
	url     string
	kubectl string
	push    bool
}

type platform struct{ os, arch string }

// files holds contents by name.
type files map[string][]byte

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func main() {
	r := release{checkout: "."}
	flag.StringVar(&r.version, "version", "dev", "the version that the programs report")
	flag.StringVar(&r.image, "image", baseImage, "the image's name and tag")
	flag.StringVar(&r.programs, "programs", "bin/platforms", "the directory with the built programs, under OS/ARCH")
	flag.StringVar(&r.arch, "arch", runtime.GOARCH, "the architecture of image.tar")
	flag.StringVar(&r.url, "url", "", "where the plugin archives will be published, for the krew manifest")
	flag.StringVar(&r.kubectl, "kubectl", "kubectl", "the kubectl that builds the kustomize base")
	flag.BoolVar(&r.push, "push", false, "push the image, and name it by its digest in the install file and the chart")
	out := flag.String("out", "dist", "the directory to write to")
	flag.Parse()
	log.SetFlags(0)

	for _, argument := range flag.Args() {
		goos, arch, found := strings.Cut(argument, "/")
		if !found {
			log.Fatalf("%q is not a platform such as linux/amd64", argument)
		}
		r.platforms = append(r.platforms, platform{goos, arch})
	}
	if err := r.write(context.Background(), *out); err != nil {
		log.Fatal(err)
	}
}

func (r release) write(ctx context.Context, dir string) error {
	out := files{}
	images, err := r.packImages(out)
	if err != nil {
		return fmt.Errorf("packing the images: %w", err)
	}
	if r.push {
		if r.image, err = push(ctx, r.image, images); err != nil {
			return fmt.Errorf("pushing the image: %w", err)
		}
		log.Printf("pushed %s", r.image)
	}
	if err := r.packManifests(ctx, out); err != nil {
		return fmt.Errorf("packing the manifests: %w", err)
	}
	if err := r.packPlugins(out); err != nil {
		return fmt.Errorf("packing the plugin: %w", err)
	}
	return replace(dir, out)
}

func (r release) program(p platform, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(r.programs, p.os, p.arch, name))
}

// replace first removes what the last run wrote, so that two versions never lie side by side.
func replace(dir string, out files) error {
	const checksums = "checksums.txt"
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if earlier, err := os.ReadFile(filepath.Join(dir, checksums)); err == nil {
		for line := range strings.Lines(string(earlier)) {
			if _, name, found := strings.Cut(strings.TrimSpace(line), "  "); found {
				if err := os.Remove(filepath.Join(dir, filepath.Base(name))); err != nil && !os.IsNotExist(err) {
					return err
				}
			}
		}
	}
	var sums []byte
	for _, name := range out.names() {
		if err := os.WriteFile(filepath.Join(dir, name), out[name], mode(name)); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(out[name]), name)
	}
	return os.WriteFile(filepath.Join(dir, checksums), sums, 0o644)
}
