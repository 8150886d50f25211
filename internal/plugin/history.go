package plugin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/plugin/screen"
	"github.com/mumoshu/ingress-daemonset-controller/internal/revision"
)

// release is one line of a set's history.
type release struct {
	Number  int64       `json:"revision"`
	Name    string      `json:"name"`
	Created metav1.Time `json:"created"`
	States  []string    `json:"states"`
	Nodes   int         `json:"nodes"`
	Images  []string    `json:"images"`
	Cause   string      `json:"changeCause,omitempty"`
}

func (a *app) history() *cobra.Command {
	var only string
	command := &cobra.Command{
		Use:   "history [SET]",
		Short: "List a set's revisions",
		Long: `List a set's stored revisions, oldest first, with how many nodes run each. The
change cause is the set's annotation kubernetes.io/change-cause when the
revision was made.

  update   the spec's revision
  current  the last good one, which a rollback returns to
  good     was once rolled out in full, so going back to it skips the canary
  failed   failed or was aborted`,
		Example:           "  kubectl ids history edge --revision 3",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{a}.set,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			c, set, err := a.open(ctx, args)
			if err != nil {
				return err
			}
			history, err := c.readHistory(ctx, set)
			if err != nil {
				return err
			}
			if only != "" {
				found, err := findRevision(history, only)
				if err != nil {
					return err
				}
				return a.encode(found.Content, true)
			}
			workload, err := c.readWorkload(ctx, set)
			if err != nil {
				return err
			}
			all := releases(&set.Status, history, workload.Revisions)
			return a.show(map[string]any{"revisions": all}, func(page *screen.Page) { drawReleases(page, all, time.Now()) })
		},
	}
	command.Flags().StringVar(&only, "revision", "", "Print this revision's template and overrides; a number, a hash or a name")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("revision", completer{a}.revision))
	return command
}

func (c *cluster) readHistory(ctx context.Context, set *v1alpha1.IngressDaemonSet) (*revision.History, error) {
	var list appsv1.ControllerRevisionList
	err := c.List(ctx, &list, childrenOf(set)...)
	return revision.NewHistory(set.Name, list.Items), err
}

func findRevision(history *revision.History, wanted string) (*revision.Revision, error) {
	var numbers []string
	for _, r := range history.Revisions {
		number := strconv.FormatInt(r.Stored.Revision, 10)
		if wanted == number || wanted == r.Name || wanted == screen.Revision(r.Name) {
			return r, nil
		}
		numbers = append(numbers, number)
	}
	return nil, fmt.Errorf("there is no revision %s; the history holds [%s]", wanted, strings.Join(numbers, ", "))
}

func releases(status *v1alpha1.IngressDaemonSetStatus, history *revision.History, running map[string]string) []release {
	nodes := map[string]int{}
	for _, name := range running {
		nodes[name]++
	}
	all := []release{}
	for _, r := range history.Revisions {
		states := []string{}
		for state, holds := range map[string]bool{
			"current": r.Name == status.CurrentRevision, "update": r.Name == status.UpdateRevision,
			"failed": r.Name == status.FailedRevision, "good": r.Good() && r.Name != status.CurrentRevision,
		} {
			if holds {
				states = append(states, state)
			}
		}
		slices.Sort(states)
		all = append(all, release{r.Stored.Revision, r.Name, r.Stored.CreationTimestamp, states, nodes[r.Name], r.With("").ImagesBeyond(nil), r.Stored.Annotations[v1alpha1.ChangeCauseAnnotation]})
	}
	return all
}

func drawReleases(page *screen.Page, all []release, now time.Time) {
	var rows []screen.Row
	for _, r := range all {
		rows = append(rows, screen.Row{Cells: []string{
			fmt.Sprint(r.Number), screen.Revision(r.Name), strings.Join(r.States, ","), fmt.Sprint(r.Nodes), screen.Span(now.Sub(r.Created.Time)), strings.Join(r.Images, ","), r.Cause,
		}})
	}
	page.Table([]string{"REVISION", "HASH", "STATE", "NODES", "AGE", "IMAGES", "CHANGE-CAUSE"}, rows)
}
