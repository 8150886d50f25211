package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/mumoshu/ingress-daemonset-controller/hack/image"
)

const repository = "edge"

// Registry is an image registry that the nodes pull from over plain HTTP.
type Registry struct {
	space   *Space
	address string
	store   http.Handler
	// Down makes it answer every request with an error.
	Down atomic.Bool

	mutex sync.Mutex
	// releases are keyed by the digest of their fresh layer.
	releases map[string]*release
}

type release struct {
	image    string
	pullTime time.Duration
	pulls    []Pull
}

// Pull is one finished download of an image's fresh layer.
type Pull struct {
	Node              string
	Started, Finished time.Time
}

// StartRegistry starts an empty registry, which runs until the space closes.
func (s *Space) StartRegistry(ctx context.Context) (*Registry, error) {
	r := &Registry{
		space: s, address: hostPort(HostIP, s.Port()), releases: map[string]*release{},
		store: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
	}
	// containerd reads this at every pull. Without it, it would insist on TLS.
	hosts := filepath.Join(s.stateDir, "registries", r.address, "hosts.toml")
	if err := os.MkdirAll(filepath.Dir(hosts), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(hosts, fmt.Appendf(nil, "server = %[1]q\n[host.%[1]q]\n", "http://"+r.address), 0o600); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute}
	// Serve ends only with the error that says it was closed.
	go func() { _ = server.Serve(listener) }()
	s.servers = append(s.servers, server)
	return r, nil
}

// Image is the name under which nodes find a tag, whether or not it is published.
func (r *Registry) Image(tag string) string { return r.address + "/" + repository + ":" + tag }

// Publish offers the lab's nginx image under a tag, with a layer that no node has, and returns its name. Each download
// of that layer takes pullTime, however many run at once.
func (r *Registry) Publish(tag string, pullTime time.Duration) (string, error) {
	base, err := tarball.ImageFromPath(filepath.Join(r.space.checkout, "bin/images/nginx.tar"), nil)
	if err != nil {
		return "", err
	}
	return r.publish(tag, pullTime, base)
}

// PublishShellless is Publish for an image that holds one program, which sleeps, and no /bin/sh.
func (r *Registry) PublishShellless(tag string, pullTime time.Duration) (string, error) {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(busybox)
	if err != nil {
		return "", err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/sleep", "2147483647"}},
	})
	if err != nil {
		return "", err
	}
	return r.publish(tag, pullTime, base, image.File{Path: "/sleep", Mode: 0o755, Content: program})
}

// Pulls lists an image's pulls in the order in which they finished.
func (r *Registry) Pulls(image string) []Pull {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var pulls []Pull
	for _, release := range r.releases {
		if release.image == image {
			pulls = append(pulls, release.pulls...)
		}
	}
	slices.SortFunc(pulls, func(a, b Pull) int { return a.Finished.Compare(b.Finished) })
	return pulls
}

func (r *Registry) publish(tag string, pullTime time.Duration, base v1.Image, files ...image.File) (string, error) {
	fresh, err := image.Layer(append(files, image.File{Path: "/release", Mode: 0o644, Content: []byte(rand.Text())}))
	if err != nil {
		return "", err
	}
	digest, err := fresh.Digest()
	if err != nil {
		return "", err
	}
	whole, err := mutate.AppendLayers(base, fresh)
	if err != nil {
		return "", err
	}
	r.mutex.Lock()
	r.releases[digest.String()] = &release{image: r.Image(tag), pullTime: pullTime}
	r.mutex.Unlock()
	return r.Image(tag), r.push(tag, whole)
}

func (r *Registry) push(tag string, whole v1.Image) error {
	layers, err := whole.Layers()
	if err != nil {
		return err
	}
	config, err := partial.ConfigLayer(whole)
	if err != nil {
		return err
	}
	for _, blob := range append(layers, config) {
		digest, err := blob.Digest()
		if err != nil {
			return err
		}
		content, err := blob.Compressed()
		if err != nil {
			return err
		}
		err = r.upload(http.MethodPost, "blobs/uploads/?digest="+digest.String(), "", content)
		// A layer that is read to its end may have closed its file already.
		_ = content.Close()
		if err != nil {
			return err
		}
	}
	manifest, err := whole.RawManifest()
	if err != nil {
		return err
	}
	mediaType, err := whole.MediaType()
	if err != nil {
		return err
	}
	return r.upload(http.MethodPut, "manifests/"+tag, string(mediaType), bytes.NewReader(manifest))
}

func (r *Registry) upload(method, target, mediaType string, body io.Reader) error {
	request, response := httptest.NewRequest(method, "/v2/"+repository+"/"+target, body), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	r.store.ServeHTTP(response, request)
	if response.Code != http.StatusCreated {
		return fmt.Errorf("the registry answered %s %s with %d: %s", method, target, response.Code, response.Body)
	}
	return nil
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	if r.Down.Load() {
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
		return
	}
	r.mutex.Lock()
	release := r.releases[path.Base(request.URL.Path)]
	r.mutex.Unlock()
	if release == nil || request.Method != http.MethodGet {
		r.store.ServeHTTP(w, request)
		return
	}
	pull := Pull{Node: r.nodeAt(request.RemoteAddr), Started: time.Now()}
	if sleep(request.Context(), release.pullTime) != nil {
		return
	}
	r.store.ServeHTTP(w, request)
	pull.Finished = time.Now()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	release.pulls = append(release.pulls, pull)
}

func (r *Registry) nodeAt(address string) string {
	host, _, _ := net.SplitHostPort(address)
	for _, node := range r.space.Nodes {
		if node.IPv4 == host {
			return node.Name
		}
	}
	return address
}
