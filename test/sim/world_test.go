package sim

import (
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// world is one run: a cluster, its load balancers and its users.
type world struct {
	timeline

	api      *store
	machines []*machine
	edges    []*edge
	managers []*manager
	faults   faults
	// beforeWrite, if set, runs while a manager's patch is on its way.
	beforeWrite func(client.Object)
	// pending holds the controller passes that are on the agenda.
	pending map[string]bool

	// managerWrites and checkerWrites count the writes that landed.
	managerWrites, checkerWrites int
	lastDisturbed                time.Time
	// dependencyDown means that every proxy that starts crashes, whatever its revision.
	dependencyDown bool
	// doomed holds the UIDs of the Deployments that a person deleted, or whose set one did, and foreign those of the pods.
	doomed  map[string]bool
	foreign map[types.UID]bool
	// guardedStops counts the hooks that an exit guard has released, and longestHold is the longest that one waited.
	guardedStops    int
	longestHold     time.Duration
	templateWritten map[string]time.Time
	started         map[types.UID]time.Time
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: epoch, pending: map[string]bool{}, doomed: map[string]bool{}, foreign: map[types.UID]bool{}, templateWritten: map[string]time.Time{}, started: map[types.UID]time.Time{}}
	w.api = newStore(w)
	return w
}
