package prestop

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

// dialTimeout is ample for an address on the caller's own node.
const dialTimeout = 2 * time.Second

// ErrUnknownPod means that whoever answered guards no such pod, as another set's checker would not.
var ErrUnknownPod = errors.New("the checker does not know this pod")

// Call is what a hook tells the checker.
type Call struct {
	// Token is the pod's ExitGuardAnnotation. The pods of one template on one node share it.
	Token string
	// Pod is the pod's name. A hook that the kubelet sends cannot give it.
	Pod string
	// SleepSeconds is the container's own sleep hook, which the checker adds to the wait.
	SleepSeconds int64
}

// Path returns the path and query of the hook's GET request.
func (c Call) Path() string {
	query := url.Values{"token": {c.Token}}
	if c.Pod != "" {
		query.Set("pod", c.Pod)
	}
	if c.SleepSeconds > 0 {
		query.Set("sleep", strconv.FormatInt(c.SleepSeconds, 10))
	}
	return "/prestop?" + query.Encode()
}

// ParseCall is the reverse of Path.
func ParseCall(target *url.URL) Call {
	query := target.Query()
	sleep, _ := strconv.ParseUint(query.Get("sleep"), 10, 31) // Most calls have none.
	return Call{Token: query.Get("token"), Pod: query.Get("pod"), SleepSeconds: int64(sleep)}
}

// Send returns once the checker at an address lets the pod stop.
func (c Call) Send(ctx context.Context, checker netip.AddrPort) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+checker.String()+c.Path(), nil)
	if err != nil {
		return err
	}
	response, err := directTransport().RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return ErrUnknownPod
	}
	return nil
}

// directTransport ignores the proxy settings of the container that the wrapper runs in.
func directTransport() *http.Transport {
	return &http.Transport{DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true}
}
