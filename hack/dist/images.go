package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	imagetar "github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/mumoshu/ingress-daemonset-controller/hack/image"
)

// packImages adds an archive for each Linux platform, and returns the images as the members of one list.
func (r release) packImages(out files) ([]mutate.IndexAddendum, error) {
	tag, err := name.NewTag(r.image)
	if err != nil {
		return nil, fmt.Errorf("IMAGE must be a name and a tag: %w", err)
	}
	var images []mutate.IndexAddendum
	for _, p := range r.platforms {
		if p.os != "linux" {
			continue
		}
		contents := image.Image{Architecture: p.arch, Config: v1.Config{Entrypoint: []string{"/" + product}, User: "65532:65532"}}
		for _, name := range []string{product, nodeProgram} {
			program, err := r.program(p, name)
			if err != nil {
				return nil, err
			}
			contents.Files = append(contents.Files, image.File{
				Path: "/" + name, Mode: 0o755, Content: program, Xattrs: map[string]string{"security.capability": netAdminPermitted()},
			})
		}
		built, err := contents.Build()
		if err != nil {
			return nil, err
		}
		var archive bytes.Buffer
		if err := imagetar.Write(tag, built, &archive); err != nil {
			return nil, err
		}
		out["image-linux-"+p.arch+".tar"] = archive.Bytes()
		if p.arch == r.arch {
			out["image.tar"] = archive.Bytes()
		}
		images = append(images, mutate.IndexAddendum{Add: built, Platform: &v1.Platform{OS: p.os, Architecture: p.arch}})
	}
	return images, nil
}

// netAdminPermitted encodes cap_net_admin=+p as the kernel's vfs_cap_data. The checker raises the capability itself;
// were it marked effective, the programs would not start in the manager's pod or a proxy's, which drop it.
func netAdminPermitted() string {
	const (
		revision2   = 0x02000000
		capNetAdmin = 12
	)
	var data [20]byte
	binary.LittleEndian.PutUint32(data[0:], revision2)
	binary.LittleEndian.PutUint32(data[4:], 1<<capNetAdmin)
	return string(data[:])
}

// push writes the images under one tag, with the credentials of `docker login`. It returns the tag with its digest, so
// that pushing a tag again does replace the managers.
func push(ctx context.Context, reference string, images []mutate.IndexAddendum) (string, error) {
	tag, err := destination(reference)
	if err != nil {
		return "", err
	}
	if len(images) == 0 {
		return "", errors.New("PLATFORMS names no Linux platform")
	}
	list := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.DockerManifestList), images...)
	if err := remote.WriteIndex(tag, list, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", err
	}
	digest, err := list.Digest()
	return reference + "@" + digest.String(), err
}

// destination refuses a name without a registry, which would go to a public one that nobody chose.
func destination(reference string) (name.Tag, error) {
	tag, err := name.NewTag(reference, name.WithDefaultRegistry(""))
	if err == nil && tag.RegistryStr() == "" {
		err = fmt.Errorf("%s names no registry: give IMAGE=REGISTRY/REPOSITORY:TAG", reference)
	}
	return tag, err
}
