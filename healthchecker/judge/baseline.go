package judge

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	// A load balancer with this part of the traffic must come back. With no prober at a sender's address, it takes a
	// larger part to believe that the sender is a load balancer and not a client.
	substantialShare = 0.02
	dominantShare    = 0.2
	// A client that calls now and then must not hold a node up for as long as a load balancer may.
	longestClientWindow = 10 * time.Second
	// Behind a shared address, a slow load balancer hides in the connections of a fast one.
	crowdFactor         = 5
	shortestCrowdWindow = 2 * time.Second
)

// Baseline is the traffic from before a detach.
type Baseline struct {
	// Rate is in connections a second.
	Rate float64 `json:"rate"`
	// Expected is the rate to wait for afterwards. It is the lower estimate, because Rate is inflated where this node
	// had just been carrying another's share.
	Expected  float64       `json:"expected"`
	Corrected bool          `json:"corrected,omitempty"`
	Window    time.Duration `json:"window"`
	// Crowded means that several load balancers seem to send from one address.
	Crowded bool `json:"crowded,omitempty"`
	// Named means that the traffic came from load balancers that probe, one at each address, and all are awaited.
	Named   bool     `json:"named,omitempty"`
	Senders []Sender `json:"senders,omitempty"`
}

// Sender is one source address in a Baseline.
type Sender struct {
	Address netip.Addr    `json:"address"`
	Rate    float64       `json:"rate"`
	Window  time.Duration `json:"window"`
	// Awaited means that the traffic has not returned until this sender has.
	Awaited bool `json:"awaited,omitempty"`
}

// baselineFromRate is all that a status can tell. It knows no senders, so it assumes that a slow one is among them.
func baselineFromRate(perMinute int64) *Baseline {
	rate := float64(perMinute) / 60
	window := time.Duration(10 * crowdFactor / rate * float64(time.Second))
	return &Baseline{Rate: rate, Expected: rate, Window: min(max(window, shortestCrowdWindow), longestWindow)}
}

// corrected takes in, once, the rate just after the detach began. The load balancers have yet to react to it, and by
// now they have taken the previous node back. Behind a shared address a drop may mean that one of them has reacted.
func (b *Baseline) corrected(rate float64) *Baseline {
	if b.Corrected || b.Crowded || len(b.Senders) == 0 {
		return b
	}
	corrected := *b
	corrected.Expected, corrected.Corrected = min(b.Expected, max(rate, b.Rate/2)), true
	return &corrected
}

// freeze returns the baseline, or nil if there is too little traffic for one.
func (t *traffic) freeze(known balancers) *Baseline {
	if !t.flowing() {
		return nil
	}
	b := &Baseline{Rate: t.all.rate(), Window: t.all.window()}
	b.Expected = min(b.Rate, t.all.recentRate(recentCount-1, t.all.last()))
	if t.firstRate > 0 {
		b.Expected = min(b.Expected, t.firstRate)
	}
	anyKnown, named := false, 0
	for address := range t.senders {
		if _, ok := known[address]; ok {
			anyKnown = true
		}
	}
	for address, s := range t.senders {
		crowded, balancer := known[address]
		if !balancer && s.count < 3 {
			continue
		}
		sender := Sender{Address: address, Rate: s.rate(), Window: s.window()}
		switch {
		case !balancer:
			sender.Window = min(sender.Window, longestClientWindow)
		case s.count < 3:
			sender.Window = max(sender.Window, longestClientWindow)
		case crowded:
			sender.Window = min(max(crowdFactor*sender.Window, shortestCrowdWindow), longestWindow)
		}
		if t.heard.After(s.last().Add(sender.Window + time.Second)) {
			continue
		}
		share := sender.Rate / b.Rate
		sender.Awaited = balancer && t.returned[address] || s.telling() && (balancer && share >= substantialShare ||
			!anyKnown && share >= dominantShare && float64(s.count) >= dominantShare*float64(t.all.count))
		if sender.Awaited && balancer {
			named += s.count
		}
		b.Crowded = b.Crowded || crowded
		b.Senders = append(b.Senders, sender)
	}
	b.Named = !b.Crowded && named >= t.all.count
	slices.SortFunc(b.Senders, func(a, b Sender) int { return a.Address.Compare(b.Address) })
	return b
}

// list names a few addresses for a message.
func list(addresses []netip.Addr) string {
	const most = 4
	slices.SortFunc(addresses, netip.Addr.Compare)
	var names []string
	for _, address := range addresses[:min(len(addresses), most)] {
		names = append(names, address.String())
	}
	if len(addresses) > most {
		names = append(names, "others")
	}
	return strings.Join(names, ", ")
}
