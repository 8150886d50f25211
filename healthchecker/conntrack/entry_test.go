package conntrack

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ti-mo/netfilter"
)

func TestWhatCountsAsTraffic(t *testing.T) {
	a := aim{
		TrafficPorts: []Port{{443, syscall.IPPROTO_TCP}}, PodIPs: []netip.Addr{netip.MustParseAddr("10.1.0.5")},
		local: []netip.Prefix{netip.MustParsePrefix("192.0.2.1/32"), netip.MustParsePrefix("203.0.113.9/32")},
	}
	for name, c := range map[string]struct {
		from, asked, served string
		want                bool
	}{
		"hostNetwork":             {"192.0.2.7:1", "192.0.2.1:443", "192.0.2.1:443", true},
		"hostPort":                {"192.0.2.7:1", "192.0.2.1:443", "10.1.0.5:8443", true},
		"the balancer's own IP":   {"192.0.2.7:1", "203.0.113.9:443", "203.0.113.9:443", true},
		"a local Service":         {"192.0.2.7:1", "203.0.113.50:443", "10.1.0.5:8443", true},
		"a metrics port":          {"192.0.2.7:1", "192.0.2.1:9113", "192.0.2.1:9113", false},
		"the kubelet's probe":     {"192.0.2.1:1", "192.0.2.1:443", "192.0.2.1:443", false},
		"the proxy's backend":     {"10.1.0.5:1", "10.2.0.8:443", "10.2.0.8:443", false},
		"a vanished pod":          {"192.0.2.7:1", "192.0.2.1:443", "10.1.0.4:8443", false},
		"the API server, on here": {"10.1.0.9:1", "10.96.0.1:443", "192.0.2.1:6443", false},
	} {
		e := entry{
			original: tuple{netip.MustParseAddrPort(c.from), netip.MustParseAddrPort(c.asked), syscall.IPPROTO_TCP},
			reply:    tuple{source: netip.MustParseAddrPort(c.served)},
		}
		assert.Equal(t, c.want, a.isTraffic(e), name)
	}
}

// sample is encoded by another implementation than ours.
func sample(t testing.TB) []byte {
	nest := func(kind uint16, children ...netfilter.Attribute) netfilter.Attribute {
		return netfilter.Attribute{Type: kind, Nested: true, Children: children}
	}
	leaf := func(kind uint16, data ...byte) netfilter.Attribute {
		return netfilter.Attribute{Type: kind, Data: data}
	}
	ends := []netfilter.Attribute{
		nest(tupleIP, leaf(ipV4Source, 192, 0, 2, 7), leaf(ipV4Destination, 192, 0, 2, 1)),
		nest(tupleProto, leaf(protoNumber, 6), leaf(protoSourcePort, 4, 0), leaf(protoDestinationPort, 1, 187)),
	}
	data, err := netfilter.MarshalAttributes([]netfilter.Attribute{
		nest(attrTupleOrig, ends...), nest(attrTupleReply, ends...), leaf(attrStatus, 0, 0, 0, 6),
		nest(attrProtoInfo, nest(protoInfoTCP, leaf(tcpInfoState, tcpEstablished))),
	})
	require.NoError(t, err)
	return append(make([]byte, netfilterHeaderSize), data...)
}

func TestParseEntry(t *testing.T) {
	e, ok := parseEntry(sample(t))
	require.True(t, ok)
	assert.Equal(t, tuple{netip.MustParseAddrPort("192.0.2.7:1024"), netip.MustParseAddrPort("192.0.2.1:443"), 6}, e.original)
	assert.True(t, e.assured())
	assert.EqualValues(t, tcpEstablished, e.tcpState)
}

func FuzzParseEntry(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for m := range messages(data) {
			require.Less(t, len(m.body), len(data))
		}
		if e, ok := parseEntry(data); ok {
			require.Contains(t, string(data), string(e.original.source.Addr().AsSlice()))
		}
	})
}
