package healthchecker

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/conntrack"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/diversion"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/nat"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
)

// ipvsInterface holds every Service's address where kube-proxy uses IPVS, which makes them all the node's own.
const ipvsInterface = "kube-ipvs0"

// diverter connects a diversion to the kernel. It is safe for concurrent use.
type diverter struct {
	table   string
	changed signal
	errands sync.WaitGroup

	mutex sync.Mutex
	state *diversion.Switch
}

func newDiverter(o options, changed signal) *diverter {
	return &diverter{table: "ingress-daemonset-" + v1alpha1.Hash(o.namespace, o.set), changed: changed, state: diversion.New(o.nodeIPs)}
}

// with runs a function on the state.
func (d *diverter) with(do func(*diversion.Switch)) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	do(d.state)
}

// tell gives the state an input, and has its consequences drawn.
func (d *diverter) tell(input func(*diversion.Switch)) {
	d.with(input)
	d.changed.raise()
}

// apply writes the rules if they are due, and reports whether they were.
func (d *diverter) apply() bool {
	var rules diversion.Rules
	var due bool
	now := time.Now()
	if d.with(func(s *diversion.Switch) { rules, due = s.Due(&alarm.Clock{Now: now}) }); due {
		err := nat.Apply(d.table, rules, now.Add(diversion.Lease))
		d.tell(func(s *diversion.Switch) { s.Applied(rules, err, time.Now()) })
	}
	return due
}

// report fills in a status, and starts the errands that are due.
func (d *diverter) report(ctx context.Context, status *v1alpha1.IngressNodeStatus, wake *alarm.Clock) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	clock := &alarm.Clock{Now: time.Now()}
	d.state.Report(status)
	if _, due := d.state.Due(clock); due {
		d.changed.raise()
	}
	if survey := d.state.SurveyDue(clock); survey != nil {
		d.errands.Go(func() { d.survey(ctx, survey) })
	}
	if count := d.state.CountDue(clock); count != nil {
		d.errands.Go(func() {
			err := conntrack.Flows(sensorPorts(count.Ports), count.Add)
			d.tell(func(s *diversion.Switch) { s.Counted(count, err, time.Now()) })
		})
	}
	if stale := d.state.SweepDue(clock); stale != nil {
		d.errands.Go(func() {
			if err := conntrack.Forget(stale); err != nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot move UDP flows to the pod that serves")
			}
		})
	}
	wake.Set(clock.Wake)
}

func (d *diverter) survey(ctx context.Context, survey *diversion.Survey) {
	if survey.Dial(func(address netip.AddrPort) bool { return hangUp(dialTCP(ctx, address)) }) {
		if _, err := net.InterfaceByName(ipvsInterface); err == nil {
			survey.Block("kube-proxy uses IPVS, so a diversion would take the clients of every Service with that port")
		}
		if err := conntrack.Flows(nil, survey.Inspect); err != nil {
			survey.Block(err.Error())
		}
	}
	d.tell(func(s *diversion.Switch) { s.Surveyed(survey, time.Now()) })
}

// retire is for a checker that ends with no successor. It leaves the table only to a stand-in that has clients.
func (d *diverter) retire(ctx context.Context) {
	var needless bool
	d.with(func(s *diversion.Switch) {
		rules, _ := s.Due(&alarm.Clock{Now: time.Now()})
		needless = rules.Table && !rules.Clients
	})
	if !needless {
		return
	}
	if err := nat.Apply(d.table, diversion.Rules{}, time.Time{}); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove the nftables table", "table", d.table)
	}
}
