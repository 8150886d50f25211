package healthchecker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/evaluator"
	"github.com/mumoshu/ingress-daemonset-controller/internal/alarm"
	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

const verifyTimeout = 5 * time.Second

// verifyPods starts the attempts that are due. The caller holds the mutex.
func (c *checker) verifyPods(ctx context.Context, clock *alarm.Clock) {
	for _, attempt := range c.verifier.Due(clock) {
		c.errands.Go(func() {
			failure := ""
			for _, request := range attempt.Requests {
				if failure = sendRequest(ctx, attempt.Address, request); failure != "" {
					break
				}
			}
			c.tell(func(_ *evaluator.Evaluator, now time.Time) { c.verifier.Done(attempt, failure, now) })
		})
	}
}

// sendRequest says how a pod failed a request, or returns "".
func sendRequest(ctx context.Context, address string, wanted v1alpha1.VerifyRequest) string {
	port, path, want := strconv.Itoa(int(wanted.Port)), cmp.Or(wanted.Path, "/"), int(cmp.Or(wanted.Status, http.StatusOK))
	status, failure := roundTrip(ctx, http.MethodGet, cmp.Or(string(wanted.Scheme), "http")+"://"+net.JoinHostPort(address, port)+path, wanted.Host)
	if failure == "" && status == want {
		return ""
	}
	return "GET " + text.Clip(wanted.Host+path, maxErrorLength/2) + " on port " + port + " " + cmp.Or(failure, fmt.Sprintf("answered %d, not %d", status, want))
}

const refused = "was refused"

// roundTrip returns the status code of a pod's answer, or else how the request failed. Errors are not quoted, since some
// quote the answer.
func roundTrip(ctx context.Context, method, url, host string) (status int, failure string) {
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return 0, "is no valid request"
	}
	request.Host = host
	name, _, _ := strings.Cut(host, ":")
	// A bare transport follows no redirect and uses no proxy. The pod is known by its address, so no certificate is checked.
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 8 * maxRequestSize, TLSClientConfig: &tls.Config{ServerName: name, InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return 0, refused
	case ctx.Err() != nil && err != nil:
		return 0, fmt.Sprintf("got no answer within %s", verifyTimeout)
	case err != nil:
		return 0, fmt.Sprintf("got no valid %s answer", strings.ToUpper(request.URL.Scheme))
	}
	defer response.Body.Close()
	return response.StatusCode, ""
}
