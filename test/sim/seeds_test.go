package sim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

var (
	seeds = flag.Uint64("seeds", 300, "how many seeds to run")
	from  = flag.Uint64("from", 0, "the first seed")
)

// maxFailures ends a run that has already failed, before its transcripts bury each other.
const maxFailures = 10

func TestMain(m *testing.M) {
	// A world is small and makes garbage fast, so by default a quarter of the time goes to collecting it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(200 << 20)
	os.Exit(m.Run())
}

// TestSeedsThatOnceFailed keeps rare histories in every run.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{
		3448, 202826, 300643, 302340, 304475, 2001854, 2008029, 3002762, 3011365, 3013549,
		5000234, 5001469, 5001494, 5002209, 5005224, 5006661, 5010177, 5011734, 6004865, 6005968,
		6007735, 6008852, 7000939, 7006984, 7008504, 8001895, 9014295, 9018517,
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { live(newWorld(t, seed)) })
	}
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	var taken, failures atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *seeds && failures.Load() < maxFailures; n = taken.Add(1) {
				seed := *from + n - 1
				if !t.Run(fmt.Sprint(seed), func(t *testing.T) { live(newWorld(t, seed)) }) {
					failures.Add(1)
				}
			}
		})
	}
	workers.Wait()
}

// live is the whole life of one seed.
func live(w *world) {
	drawCluster(w)
	drawFaults(w)
	drawHistory(w)
	w.faults = faults{}
	w.requireConvergence()
	w.requireQuiet()
	w.requireNoMarks()
	drawFaults(w)
	w.requireCleanExit()
	if *seeds == 1 {
		w.t.Log("\n" + strings.Join(w.transcript, "\n"))
	}
}

func drawCluster(w *world) {
	for range pick(w, 2, 3, 4, 5, 6) {
		w.addMachine().kubeProxyLag = pick(w, 0, 0, 5*time.Second)
	}
	w.startManager()
	for i := range pick(w, 1, 1, 1, 2) {
		// Two sets behind one detacher would take each other's nodes out.
		drawEdge(w, i == 0)
	}
	for _, e := range w.edges {
		w.await(e.name+" serves", func() bool { return e.ready() && len(e.serving(e.image())) == len(w.machines) })
	}
	w.run(aftermath)
}

func drawEdge(w *world, mayAnnotate bool) {
	probing := func(styles ...style) *balancer {
		return &balancer{
			style: pick(w, styles...), interval: pick(w, time.Second, 2*time.Second), timeout: pick(w, 0, 0, 300*time.Millisecond),
			fall: pick(w, 1, 2, 3, 3, 6), rise: pick(w, 1, 2, 2, 5),
		}
	}
	balancers := []*balancer{probing(httpCheck, httpCheck, tcpCheck, stateCheck, stateCheck, agentCheck, driver, nodePort)}
	if mayAnnotate && w.chance(0.15) {
		balancers[0].style = detacher
	}
	if slices.Contains([]style{httpCheck, tcpCheck, stateCheck}, balancers[0].style) && w.chance(0.3) {
		balancers = append(balancers, probing(httpCheck, tcpCheck, stateCheck))
	}
	if !slices.Contains([]style{detacher, driver, nodePort}, balancers[0].style) {
		balancers[0].connectionLife = pick(w, 0, 0, 3*time.Second)
	}
	e := w.addEdge(balancers...)
	rolling, keeps := e.rolling(), w.seed%5 == 4 && balancers[0].style != nodePort
	if w.seed%4 == 1 && balancers[0].style != nodePort {
		rolling.Handover = v1alpha1.HandoverHostNetwork
		pick(w, w.machines...).ignoresNAT = w.chance(0.15)
	}
	e.setBudget(pick(w, 1, 1, 2))
	rolling.PrePull = new(w.chance(0.7))
	rolling.OnFailure = pick(w, v1alpha1.FailureRollback, v1alpha1.FailureRollback, v1alpha1.FailurePause)
	rolling.TopologyKey = pick(w, "", "", zoneLabel)
	e.spec.MinAvailableNodes = pick(w, nil, nil, new(intstr.FromInt32(0)), new(intstr.FromString("60%")))
	e.spec.RevisionHistoryLimit = pick(w, nil, ptr.To[int32](0))
	if rolling.AnnotateNodeToDetach != nil && w.chance(0.5) {
		rolling.WaitForDetachmentByAnnotatedTimestamp = &v1alpha1.TimestampWait{Key: timestampKey, GracePeriodSeconds: 1}
	}
	if balancers[0].style == nodePort {
		e.spec.PodsPerNode = new(pick[int32](w, 1, 2))
	} else if w.chance(0.2) && !keeps {
		rolling.AnnotateDeploymentToDetach = &v1alpha1.DetachAnnotation{}
	}
	if e.spec.HasChecker() && w.chance(0.5) {
		e.spec.Verify = []v1alpha1.VerifyRequest{{Port: e.clientPort}}
	}
	if keeps {
		keeping(e)
	} else if w.chance(0.15) {
		e.inherit()
	}
	e.apply("created")
	if w.chance(0.25) {
		w.await(e.name+" is ready", e.ready)
		rolling.Canary = &v1alpha1.Canary{
			Nodes: new(pick[int32](w, 1, 2)), BakeSeconds: ptr.To[v1alpha1.Seconds](10), Checks: []v1alpha1.Check{{Name: "errors", Query: e.name + " $nodes$", Max: "0.5"}},
		}
		e.apply("a canary")
	}
}

func drawFaults(w *world) {
	w.faults = faults{
		crash: pick(w, 0, 0.01, 0.05), refuse: pick(w, 0, 0.1), lostReply: pick(w, 0, 0.1), stall: pick(w, 0, 0.1), freeze: pick(w, 0, 0.05), driver: pick(w, 0, 0.3),
		lag: pick(w, 0, 300*time.Millisecond, 3*time.Second), skew: pick(w, 0, time.Second),
	}
	w.say("faults: %+v", w.faults)
}

func drawHistory(w *world) {
	names := slices.Sorted(maps.Keys(mishaps))
	undo := map[*machine]func(){}
	mend := func(m *machine) {
		if undo[m] != nil {
			w.say("%s is mended", m.name)
			m.disturb()
			undo[m]()
			delete(undo, m)
		}
	}
	mishapOdds := pick(w, 0, 0.3, 0.6)
	pick(w, w.edges...).release(works)
	for range pick(w, 2, 5, 10) {
		w.run(w.between(0, pick(w, time.Second, 10*time.Second, 40*time.Second)))
		switch m := pick(w, w.machines...); {
		case w.chance(0.1):
			w.depose()
		case w.chance(0.05):
			w.say("%s joins", w.addMachine().name)
		case !w.chance(mishapOdds):
			e := pick(w, w.edges...)
			pick(w, map[bool][]func(*edge){false: specEdits, true: daemonSetEdits}[e.keeps]...)(e)
		case undo[m] != nil:
			mend(m)
		default:
			name := pick(w, names...)
			w.say("%s %s", m.name, name)
			m.disturb()
			undo[m] = mishaps[name](m)
		}
	}
	w.run(w.between(0, time.Minute))
	for _, m := range w.machines {
		mend(m)
	}
}

// requireConvergence lets the faults end. A set whose template works must then serve it everywhere, and one whose
// template does not must stall and say so, until the template is mended.
func (w *world) requireConvergence() {
	w.t.Helper()
	w.run(aftermath)
	for _, e := range w.edges {
		e.spec.Paused = false
		e.apply("the faults end")
		if does := behaviourOf(&e.spec.Template.Spec); e.foundOut(does) || does == crashesLate {
			awaitRetrying(e, "stalls on its template", func() bool {
				// A first revision has no earlier ports to be compared with.
				if does == closed && e.ready() && e.set().Status.Probation == nil {
					return true
				}
				return slices.Contains([]string{
					v1alpha1.ReasonRevisionFailed, v1alpha1.ReasonAborted, v1alpha1.ReasonImagePullFailed, v1alpha1.ReasonPreflightFailed, v1alpha1.ReasonPodsNotReady,
					v1alpha1.ReasonPortDropped,
				}, e.condition(v1alpha1.ConditionStalled))
			})
		}
		if behaviourOf(&e.spec.Template.Spec) != works {
			e.release(works)
		}
	}
	for _, e := range w.edges {
		awaitRetrying(e, "is ready", e.ready)
		w.run(15 * time.Second)
		serving := e.serving(e.image())
		w.require(len(serving) == len(w.machines), "%s says that it is Ready, and only %v serve %s", e.name, serving, e.image())
		requireNoDrift(e)
	}
}

// awaitRetrying plays a user who retries a rollout that has rightly stopped: a pod crashed in a mishap, someone
// aborted, or a detacher missed the end of one request and so never answered the next.
func awaitRetrying(e *edge, what string, holds func() bool) {
	e.w.t.Helper()
	retries := 0
	e.w.await(e.name+" "+what, func() bool {
		if holds() {
			return true
		}
		set := e.set()
		reason, message := set.Status.Stall()
		stopped := set.Status.Failure != nil || reason == v1alpha1.ReasonDetachTimedOut && strings.Contains(message, "waiting for Timestamp")
		if reason == v1alpha1.ReasonPortDropped && set.Status.Requests.Promote == v1alpha1.Request(set.Annotations[v1alpha1.PromoteAnnotation]) {
			e.request(v1alpha1.PromoteAnnotation)
		}
		if stopped && retries < 3 && set.Status.Requests.Retry == v1alpha1.Request(set.Annotations[v1alpha1.RetryAnnotation]) {
			retries++
			e.w.run(aftermath)
			e.request(v1alpha1.RetryAnnotation)
		}
		return false
	})
}
