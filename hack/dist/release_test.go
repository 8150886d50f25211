package main

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// sample is a release of the real config/. Its programs only name their platform, since real ones take minutes to build.
func sample(t *testing.T) release {
	r := release{
		version: "v1.2.3", image: "edge/controller:v1.2.3", arch: "arm64",
		checkout: "../..", programs: t.TempDir(), kubectl: "../../bin/kubectl",
		platforms: []platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "arm64"}, {"windows", "amd64"}},
	}
	for _, p := range r.platforms {
		dir := filepath.Join(r.programs, p.os, p.arch)
		require.NoError(t, os.MkdirAll(dir, 0o755))
		for _, name := range []string{product, nodeProgram, plugin, plugin + ".exe"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+p.os+"/"+p.arch), 0o600))
		}
	}
	return r
}

func written(t *testing.T, r release) (dir string) {
	// The cache of test results knows only what this process looks at, and it is kubectl that reads the base.
	require.NoError(t, filepath.Walk("../../config", func(_ string, _ os.FileInfo, err error) error { return err }))
	dir = t.TempDir()
	require.NoError(t, r.write(t.Context(), dir), "`make test` fetches kubectl and Helm into bin/")
	return dir
}

func read(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func TestChecksumsCoverOneReleaseAndRepeat(t *testing.T) {
	older := sample(t)
	older.version = "v1.2.2"
	dir := written(t, older)
	require.NoError(t, sample(t).write(t.Context(), dir))

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var sums string
	for _, entry := range entries {
		if entry.Name() != "checksums.txt" {
			sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dir, entry.Name()))), entry.Name())
		}
	}
	assert.Equal(t, sums, read(t, dir, "checksums.txt"))
	assert.Equal(t, sums, read(t, written(t, sample(t)), "checksums.txt"), "a second run gives the same bytes")
	assert.Equal(t, read(t, dir, "image-linux-arm64.tar"), read(t, dir, "image.tar"))
}

func TestKrewManifestDescribesEachArchive(t *testing.T) {
	r := sample(t)
	r.url = "https://releases.example/v1.2.3/"
	dir := written(t, r)
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, dir, "ids.yaml")), &manifest))
	assert.Equal(t, "v1.2.3", manifest.Spec.Version)
	require.Len(t, manifest.Spec.Platforms, len(r.platforms))

	for _, listed := range manifest.Spec.Platforms {
		archive := filepath.Join(dir, strings.TrimPrefix(listed.URI, r.url))
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, archive)))), listed.SHA256)
		want := listed.Selector.MatchLabels.OS + "/" + listed.Selector.MatchLabels.Arch
		unpacked := t.TempDir()
		if listed.Selector.MatchLabels.OS == "windows" {
			reader, err := zip.OpenReader(archive)
			require.NoError(t, err)
			require.NoError(t, os.CopyFS(unpacked, reader))
			require.NoError(t, reader.Close())
			assert.Contains(t, read(t, unpacked, listed.Bin), want)
			continue
		}
		require.NoError(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", unpacked).Run())
		for _, program := range []string{listed.Bin, "kubectl_complete-ids"} {
			printed, err := exec.CommandContext(t.Context(), filepath.Join(unpacked, program)).Output()
			require.NoError(t, err)
			assert.Equal(t, want+"\n", string(printed))
		}
	}
}

func TestInstallFileNamesThePushedImages(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r := sample(t)
	r.image, r.push = server.Listener.Addr().String()+"/edge/controller:v1.2.3", true
	install := read(t, written(t, r), "install.yaml")

	tag, err := name.NewTag(r.image)
	require.NoError(t, err)
	list, err := remote.Head(tag)
	require.NoError(t, err)
	pinned := r.image + "@" + list.Digest.String() + "\n"
	assert.Contains(t, install, "image: "+pinned)
	assert.Contains(t, install, "--checker-image="+pinned)

	for _, arch := range []string{"amd64", "arm64"} {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		contents, err := io.ReadAll(mutate.Extract(pulled))
		require.NoError(t, err)
		assert.Contains(t, string(contents), "echo linux/"+arch)
		assert.Contains(t, string(contents), "security.capability="+netAdminPermitted())
	}
}

func TestPushNeedsANamedRegistry(t *testing.T) {
	for _, reference := range []string{baseImage, "edge/controller:v1"} {
		_, err := destination(reference)
		assert.ErrorContains(t, err, "names no registry")
	}
}

func TestEveryBuildGetsASemanticVersion(t *testing.T) {
	for described, want := range map[string]string{
		"v1.2.3": "1.2.3", "v1.2.3-4-gabc1234-dirty": "1.2.3-4-gabc1234-dirty", "0123456": "0.0.0-build-0123456", "my_try": "0.0.0-build-my-try",
	} {
		assert.Equal(t, want, semantic(described))
	}
}
