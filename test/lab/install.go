package lab

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/hack/image"
)

// Where the install file puts the manager.
const (
	ManagerNamespace = "ingress-daemonset-system"
	ManagerName      = "ingress-daemonset-manager"
)

var subcommand = regexp.MustCompile(`args:\n( +- )manager\n`)

// Install puts the product on the cluster from dist/, as a user would, and waits until its managers are ready.
func (l *Lab) Install(ctx context.Context) error { return l.InstallFrom(ctx, l.dist("")) }

// InstallFrom is Install for the files of another build.
func (l *Lab) InstallFrom(ctx context.Context, dist string) error {
	if err := l.script(ctx, "load", filepath.Join(dist, "image.tar")); err != nil {
		return err
	}
	// A lab that is reused runs an earlier build under the same tag, which no apply would replace.
	earlier := &appsv1.Deployment{}
	earlier.Namespace, earlier.Name = ManagerNamespace, ManagerName
	if err := l.Delete(ctx, earlier); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := l.apply(ctx, dist); err != nil {
		return err
	}
	if err := l.AwaitCRDs(ctx); err != nil {
		return err
	}
	return l.AwaitManager(ctx)
}

// StartUpgrade applies the install file in dist/ over whatever runs. Its image must be on the nodes, from an Install.
func (l *Lab) StartUpgrade(ctx context.Context) error { return l.apply(ctx, l.dist("")) }

// apply applies an install file with the one flag that the lab adds. A patch afterwards would cost a second rollout of
// the managers.
func (l *Lab) apply(ctx context.Context, dist string) error {
	manifests, err := os.ReadFile(filepath.Join(dist, "install.yaml"))
	if err != nil {
		return err
	}
	if !subcommand.Match(manifests) {
		return errors.New("install.yaml has no container whose first argument is manager")
	}
	file := filepath.Join(l.stateDir, "install.yaml")
	if err := os.WriteFile(file, subcommand.ReplaceAll(manifests, []byte("${0}${1}--prometheus-address="+PrometheusURL+"\n")), 0o600); err != nil {
		return err
	}
	_, err = l.Kubectl(ctx, "apply", "-f", file)
	return err
}

// AwaitCRDs waits until the API server serves every CRD. It tries again because kubectl fails on one with no conditions yet.
func (l *Lab) AwaitCRDs(ctx context.Context) error {
	return Await(ctx, time.Minute, func(ctx context.Context) error {
		_, err := l.Kubectl(ctx, "wait", "--for=condition=Established", "customresourcedefinitions", "--all")
		return err
	})
}

// AwaitManager waits until every replica of the manager is available.
func (l *Lab) AwaitManager(ctx context.Context) error {
	manager := &appsv1.Deployment{}
	manager.Namespace, manager.Name = ManagerNamespace, ManagerName
	return Await(ctx, 2*time.Minute, l.RolledOut(manager))
}

// LoadProductAs puts the product's image on every node under another tag, for an upgrade to move to.
func (l *Lab) LoadProductAs(ctx context.Context, tag string) error {
	archive := filepath.Join(l.stateDir, "retagged.tar")
	if err := image.Retag(l.dist("image.tar"), archive, tag); err != nil {
		return err
	}
	return l.script(ctx, "load", archive)
}

func (l *Lab) dist(file string) string { return filepath.Join(l.checkout, "dist", file) }
