//go:build e2e

package e2e

import (
	_ "embed"
	"go/build"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// earlierCommit is the oldest commit from which an upgrade must work.
//
//go:embed testdata/earlier-commit
var earlierCommit string

const earlierImage = "ingress-daemonset-controller:earlier"

// buildEarlier returns a directory with the image and the install file of an earlier build. The paths are fixed and the
// flags are the Makefile's, so that the dependencies come from the build cache.
func buildEarlier(t *testing.T) (dist string) {
	started, checkout := time.Now(), os.Getenv("IDS_CHECKOUT")
	b := builder{t, checkout, filepath.Join(checkout, "bin", "earlier")}
	source := b.source()
	programs, dist := filepath.Join(b.dir, "platforms"), filepath.Join(b.dir, "dist")
	host := filepath.Join(programs, "linux", runtime.GOARCH)

	b.must(source, "go", "build", "-buildvcs=false", "-ldflags", "-s -w -X main.version=earlier", "-o", host+"/", ".")
	// The packer wants a plugin, which nothing here runs.
	b.must(source, "touch", filepath.Join(host, "kubectl-ids"))
	b.must(source, "go", "run", "./hack/dist", "-version", "earlier", "-image", earlierImage, "-programs", programs, "-out", dist, "linux/"+runtime.GOARCH)
	t.Logf("the earlier build took %s", time.Since(started).Round(time.Second))
	return dist
}

// builder works in dir, and under sudo as the owner of the checkout: the history and Go's caches are that user's.
type builder struct {
	t             *testing.T
	checkout, dir string
}

// source unpacks the released commit. That takes a checkout with its whole history.
func (b builder) source() string {
	source, archive := filepath.Join(b.dir, "source"), filepath.Join(b.dir, "source.tar")
	b.t.Cleanup(func() { b.must(b.checkout, "rm", "-rf", b.dir) })
	b.must(b.checkout, "rm", "-rf", b.dir)
	b.must(b.checkout, "mkdir", "-p", source)
	b.must(b.checkout, "git", "archive", "--output", archive, strings.TrimSpace(earlierCommit))
	b.must(source, "tar", "-xf", archive)
	return source
}

func (b builder) must(dir, program string, args ...string) {
	b.t.Helper()
	printed, err := b.run(dir, program, args...)
	require.NoError(b.t, err, "%s %v: %s", program, args, printed)
}

func (b builder) run(dir, program string, args ...string) ([]byte, error) {
	if program == "go" {
		// sudo has its own PATH, and this is the toolchain that filled the cache.
		program = filepath.Join(build.Default.GOROOT, "bin", "go")
	}
	command := exec.Command(program, args...)
	command.Dir = dir
	command.Env = append(command.Environ(), "CGO_ENABLED=0", "GOPROXY=off")
	if info, err := os.Stat(b.checkout); err == nil && os.Getenv("SUDO_UID") != "" {
		owner := info.Sys().(*syscall.Stat_t)
		account, err := user.LookupId(strconv.Itoa(int(owner.Uid)))
		require.NoError(b.t, err)
		command.Env = append(command.Env, "HOME="+account.HomeDir)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
	}
	return command.CombinedOutput()
}
