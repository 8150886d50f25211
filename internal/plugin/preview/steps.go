package preview

import (
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

// Rollout is what a set will do from here, if no pod fails and nobody steps in.
type Rollout struct {
	// From is the last good revision, and To the spec's.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Desired counts the selected nodes. Budget and Floor are in nodes too.
	Desired int `json:"desiredNodes"`
	Budget  int `json:"budget"`
	Floor   int `json:"minAvailableNodes"`
	// Canary is the spec's canary, if this rollout has to pass it.
	Canary *v1alpha1.Canary `json:"canary,omitempty"`
	// Steps has one element for each node of the set: those in flight, those that start at once, the queue in its
	// order, and then those that are left alone.
	Steps []Step `json:"steps"`
	// Duration leaves out the waits for a person. Measured is whether it rests on status.pace, and not on a guess.
	Duration time.Duration `json:"-"`
	Measured bool          `json:"measured"`
	Concerns []Concern     `json:"concerns,omitempty"`
	// Questions are preflights. With their answers in the snapshot, refusals are among the Concerns.
	Questions []model.Question `json:"-"`
}

// Action is what happens to a node.
type Action string

// The actions. ActionDetach takes a node out for something other than a rollout.
const (
	ActionCreate Action = "Create"
	ActionUpdate Action = "Update"
	ActionRemove Action = "Remove"
	ActionDetach Action = "Detach"
	ActionScale  Action = "Scale"
	ActionSkip   Action = "Skip"
	ActionKeep   Action = "Keep"
)

// Step is what happens to one node.
type Step struct {
	Node   string `json:"node"`
	Zone   string `json:"zone,omitempty"`
	Action Action `json:"action"`
	// Revision is what the step gives the node. Then is set where that is a stopover, and names the revision after it.
	Revision string        `json:"revision,omitempty"`
	Then     string        `json:"then,omitempty"`
	Path     v1alpha1.Path `json:"path,omitempty"`
	Why      string        `json:"why,omitempty"`
	// Wave numbers, from 1, the groups of nodes that can be in flight together. It is 0 for a node that does not queue.
	Wave     int  `json:"wave,omitempty"`
	Canary   bool `json:"canary,omitempty"`
	InFlight bool `json:"inFlight,omitempty"`
}

// Concern is something that will keep the set from becoming Ready. Its reason is the one that status will give.
type Concern struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
