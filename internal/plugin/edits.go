package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// restartedAt is the annotation that `kubectl rollout restart` uses.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// edit changes a set's spec and says what it did, or says why that would have no effect.
type edit func(ctx context.Context, c *cluster, set *v1alpha1.IngressDaemonSet) (string, error)

func (a *app) pause() *cobra.Command {
	return a.editCommand(&cobra.Command{
		Use:   "pause SET",
		Short: "Start no more nodes",
		Long:  "Set spec.paused. Nodes in flight finish, and no other is updated or removed.\nDrains, holds and rollbacks go on.",
	}, func(_ context.Context, _ *cluster, set *v1alpha1.IngressDaemonSet) (string, error) {
		if set.Spec.Paused {
			return "", fmt.Errorf("%s is paused already", set.Name)
		}
		set.Spec.Paused = true
		return "is paused; nodes in flight finish", nil
	})
}

func (a *app) resume() *cobra.Command {
	return a.editCommand(&cobra.Command{
		Use:   "resume SET",
		Short: "Go on with a paused rollout",
	}, func(_ context.Context, _ *cluster, set *v1alpha1.IngressDaemonSet) (string, error) {
		if !set.Spec.Paused {
			return "", fmt.Errorf("%s is not paused; \"kubectl ids status %s\" says what it waits for", set.Name, set.Name)
		}
		set.Spec.Paused = false
		return "is resumed", nil
	})
}

func (a *app) restart() *cobra.Command {
	return a.editCommand(&cobra.Command{
		Use:   "restart SET",
		Short: "Replace every pod, by an ordinary rollout",
		Long:  "Stamp the template with the time, as \"kubectl rollout restart\" does.",
	}, func(_ context.Context, _ *cluster, set *v1alpha1.IngressDaemonSet) (string, error) {
		if err := ownsTemplate(set, "rollout restart"); err != nil {
			return "", err
		}
		stamp := time.Now().Format(time.RFC3339)
		if set.Spec.Paused {
			return "", fmt.Errorf("%s is paused, so no pod would restart: run \"kubectl ids resume %s\" first", set.Name, set.Name)
		}
		if set.Spec.Template.Annotations[restartedAt] == stamp {
			return "", fmt.Errorf("%s was restarted within this second already", set.Name)
		}
		metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, restartedAt, stamp)
		return "is restarting", nil
	})
}

func (a *app) set() *cobra.Command {
	var images []string
	image := a.editCommand(&cobra.Command{
		Use:     "image SET CONTAINER=IMAGE...",
		Short:   "Change containers' images",
		Long:    "Change the images of the template's containers, as \"kubectl set image\" does.\nThe container * stands for all of them.",
		Example: "  kubectl ids set image edge proxy=nginx:1.28",
		PreRun:  func(_ *cobra.Command, args []string) { images = args[1:] },
	}, func(_ context.Context, _ *cluster, set *v1alpha1.IngressDaemonSet) (string, error) {
		if err := ownsTemplate(set, "set image"); err != nil {
			return "", err
		}
		return "has its new images", setImages(&set.Spec.Template.Spec, images)
	})
	image.Args = cobra.MinimumNArgs(2)
	command := &cobra.Command{Use: "set", Short: "Change a set's template"}
	command.AddCommand(image)
	return command
}

func setImages(pod *corev1.PodSpec, assignments []string) error {
	changed := false
	for _, assignment := range assignments {
		name, image, _ := strings.Cut(assignment, "=")
		if image == "" {
			return fmt.Errorf("%q names no image: give CONTAINER=IMAGE", assignment)
		}
		var names []string
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				if names = append(names, containers[i].Name); name == "*" || name == containers[i].Name {
					changed, containers[i].Image = changed || containers[i].Image != image, image
				}
			}
		}
		if name != "*" && !slices.Contains(names, name) {
			return fmt.Errorf("the template has no container %s; it has [%s]", name, strings.Join(names, ", "))
		}
	}
	if !changed {
		return errors.New("the template has those images already")
	}
	return nil
}

func (a *app) editCommand(command *cobra.Command, change edit) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), completer{a}.set
	dryRun := command.Flags().Bool("dry-run", false, "Have the API server check the change, and not store it")
	command.RunE = func(command *cobra.Command, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		ctx, writer, suffix := command.Context(), client.Client(c), ""
		if *dryRun {
			writer, suffix = client.NewDryRunClient(c), " (dry run)"
		}
		return retry.RetryOnConflict(contention, func() error {
			set, err := c.namedSet(ctx, args[0])
			if err != nil {
				return err
			}
			if set.Spec.Unreadable != "" {
				return fmt.Errorf("the spec of %s cannot be read; apply a corrected one: %s", set.Name, set.Spec.Unreadable)
			}
			before := set.DeepCopy()
			done, err := change(ctx, c, set)
			if err != nil {
				return err
			}
			if err := writer.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
				return err
			}
			return a.showChanged(set, done+suffix)
		})
	}
	return command
}
