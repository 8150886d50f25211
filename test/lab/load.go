package lab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxLoadTime ends a load that nobody stopped.
	maxLoadTime = 10 * time.Minute
	clockFormat = "15:04:05.000"
)

// Without keep-alives every request is a new connection, and the transport never retries one.
var oneShotClient = &http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Get makes one request on a new connection. Anything but a whole 200 response is an error.
func Get(ctx context.Context, url string) (string, error) { return get(ctx, oneShotClient, url) }

func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.80s", response.Status, body)
	}
	if err == nil && response.TLS != nil && response.ProtoMajor != 2 {
		err = fmt.Errorf("the answer came by %s", response.Proto)
	}
	return strings.TrimSpace(string(body)), err
}

// URL addresses one of the node's ports.
func (n Node) URL(port int32) string { return "http://" + hostPort(n.IPv4, port) }

// Failure is a request that was lost.
type Failure struct {
	Sent, Failed time.Time
	Cause        error
}

// Report is what came of a load's finished requests.
type Report struct {
	Requests int
	Failures []Failure
	// Resent counts the requests that met the close of a connection that was kept open. HTTP has a client send those again.
	Resent int
	// Answers counts responses by their text. Nginx answers like "node-1 v2".
	Answers map[string]int
}

func (r Report) String() string {
	const shown = 15
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d requests failed", len(r.Failures), r.Requests)
	if r.Resent > 0 {
		fmt.Fprintf(&text, ", and %d were sent again", r.Resent)
	}
	for _, failure := range r.Failures[:min(shown, len(r.Failures))] {
		fmt.Fprintf(&text, "\n  %s, after %s: %v",
			failure.Failed.Format(clockFormat), failure.Failed.Sub(failure.Sent).Round(time.Millisecond), failure.Cause)
	}
	if len(r.Failures) > shown {
		text.WriteString("\n  and so on, until " + r.Failures[len(r.Failures)-1].Failed.Format(clockFormat))
	}
	return text.String()
}

// Load is requests that are being sent.
type Load struct {
	stopSending context.CancelFunc
	running     sync.WaitGroup

	mutex  sync.Mutex
	report Report
}

// StartLoad opens connections at a steady rate, however slowly they are answered, and sends one request on each. It does so
// until Stop is called, the context ends, or ten minutes have passed.
func StartLoad(ctx context.Context, url string, perSecond int) *Load {
	return StartLoadFor(ctx, url, perSecond, maxLoadTime)
}

// StartLoadFor is StartLoad with another limit than ten minutes.
func StartLoadFor(ctx context.Context, url string, perSecond int, limit time.Duration) *Load {
	l, sending := newLoad(ctx, limit)
	l.running.Go(func() {
		// Timing each request from the start, not from the one before, keeps the rate on a busy machine.
		for due := time.Now(); sending.Err() == nil; due = due.Add(time.Second / time.Duration(perSecond)) {
			time.Sleep(time.Until(due))
			l.running.Go(func() { l.send(ctx, oneShotClient, url) })
		}
	})
	return l
}

func newLoad(ctx context.Context, limit time.Duration) (_ *Load, sending context.Context) {
	sending, stopSending := context.WithTimeout(ctx, limit)
	return &Load{stopSending: stopSending, report: Report{Answers: map[string]int{}}}, sending
}

func (l *Load) send(ctx context.Context, client *http.Client, url string) {
	var written, resent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }, GetConn: func(string) { resent.Store(written.Load()) }}
	sent := time.Now()
	answer, err := get(httptrace.WithClientTrace(ctx, trace), client, url)
	l.record(ctx, sent, answer, resent.Load(), err)
}

func (l *Load) record(ctx context.Context, sent time.Time, answer string, resent bool, err error) {
	if ctx.Err() != nil {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.report.Requests++; resent {
		l.report.Resent++
	}
	if err != nil {
		l.report.Failures = append(l.report.Failures, Failure{Sent: sent, Failed: time.Now(), Cause: err})
		return
	}
	l.report.Answers[answer]++
}

// Report tells how it has gone so far.
func (l *Load) Report() Report {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return Report{Requests: l.report.Requests, Resent: l.report.Resent, Failures: slices.Clone(l.report.Failures), Answers: maps.Clone(l.report.Answers)}
}

// Stop sends no more, and waits for the requests under way.
func (l *Load) Stop() Report {
	l.stopSending()
	l.running.Wait()
	return l.Report()
}
