//go:build bench

package healthchecker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	tracking "github.com/ti-mo/conntrack"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const (
	trackedConnections = 100_000
	probeCount         = 10_000
)

// BenchmarkChecker sends the real binary 1,000 probes a second, on a node with 100,000 connections to its traffic port.
func BenchmarkChecker(b *testing.B) {
	r := newRig(b)
	proxy, err := net.Listen("tcp", ":80")
	require.NoError(b, err)
	defer func() { _ = proxy.Close() }()
	r.setPod(corev1.ConditionTrue, nodeIPv4)
	r.edit(func(spec *v1alpha1.IngressNodeSpec) {
		spec.HealthPorts, spec.TrafficPorts = []int32{healthPort}, []v1alpha1.TrafficPort{{Port: 80, Protocol: corev1.ProtocolTCP}}
	})
	process := r.startChecker("a", "-all,+net_admin")
	r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic = true })
	r.await("the proxy's port", func(s v1alpha1.IngressNodeStatus) bool { return len(s.AcceptingPorts) > 0 })
	r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.WatchTraffic = false })
	r.await("rest", func(s v1alpha1.IngressNodeStatus) bool { return s.Traffic == nil })
	worked := processorTime(b, process)
	trackConnections(b)
	worked = processorTime(b, process) - worked
	b.Run("resting", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(worked.Seconds()*1000, "processor-ms/100k-connections")
	})
	b.Run("serving", func(b *testing.B) { measure(b, process) })

	// Draining is the worst case: the checker reads the whole table again and again.
	r.edit(func(spec *v1alpha1.IngressNodeSpec) { spec.Attached, spec.WatchTraffic = false, true })
	r.await("a count", func(s v1alpha1.IngressNodeStatus) bool { return s.Traffic.OpenConnections == trackedConnections })
	b.Run("draining", func(b *testing.B) { measure(b, process) })
}

func trackConnections(b *testing.B) {
	conn, err := tracking.Dial(nil)
	require.NoError(b, err)
	defer func() { _ = conn.Close() }()
	const established, hour = 3, 3600
	for i := range trackedConnections {
		client := netip.AddrFrom4([4]byte{203, 0, 113, byte(i % 200)})
		flow := tracking.NewFlow(unix.IPPROTO_TCP, tracking.StatusConfirmed|tracking.StatusSeenReply|tracking.StatusAssured,
			client, netip.MustParseAddr(nodeIPv4), uint16(1024+i/200), 80, hour, 0)
		flow.ProtoInfo.TCP = &tracking.ProtoInfoTCP{State: established}
		require.NoError(b, conn.Create(flow))
	}
}

func measure(b *testing.B, process *os.Process) {
	latencies, errs := make([]time.Duration, probeCount), make([]error, probeCount)
	var probing sync.WaitGroup
	began, worked := time.Now(), processorTime(b, process)
	for i := range probeCount {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
		probing.Go(func() { latencies[i], errs[i] = timeProbe() })
	}
	probing.Wait()
	require.NoError(b, errors.Join(errs...))
	require.NotEmpty(b, scrape(fmt.Sprint(nodeIPv4, ":", metricsPort)))
	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(latencies[probeCount/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(latencies[probeCount*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(100*(processorTime(b, process)-worked).Seconds()/time.Since(began).Seconds(), "%core")
	for field, unit := range map[string]string{"VmRSS": "resident-MB", "RssAnon": "private-MB", "VmHWM": "peak-MB"} {
		_, rest, _ := strings.Cut(procFile(b, process, "status"), field+":")
		kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		require.NoError(b, err)
		b.ReportMetric(kibibytes*1024/1e6, unit)
	}
}

// timeProbe runs from the connect to the last byte of the answer.
func timeProbe() (time.Duration, error) {
	began := time.Now()
	conn, err := net.Dial("tcp", net.JoinHostPort(nodeIPv4, strconv.Itoa(healthPort)))
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, "GET /ok HTTP/1.0\r\n\r\n"); err != nil {
		return 0, err
	}
	reply, err := io.ReadAll(conn)
	if err == nil && !strings.HasPrefix(string(reply), "HTTP/1.1 ") {
		err = fmt.Errorf("the answer was %q", reply)
	}
	return time.Since(began), err
}

func procFile(b *testing.B, process *os.Process, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", process.Pid, name))
	require.NoError(b, err)
	return string(text)
}

func processorTime(b *testing.B, process *os.Process) (total time.Duration) {
	const userAndSystem, tick = 13, 10 * time.Millisecond
	for _, field := range strings.Fields(procFile(b, process, "stat"))[userAndSystem : userAndSystem+2] {
		ticks, err := strconv.Atoi(field)
		require.NoError(b, err)
		total += time.Duration(ticks) * tick
	}
	return total
}
