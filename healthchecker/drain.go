package healthchecker

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"

	"github.com/go-logr/logr"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// sendDrain sends the request to the first of a pod's addresses that accepts it. Whatever comes of it, the pod's
// connections have only their drain timeout.
func sendDrain(ctx context.Context, addresses []netip.Addr, drain v1alpha1.DrainRequest) {
	log := logr.FromContextOrDiscard(ctx).WithValues("port", drain.Port)
	for _, address := range addresses {
		url := "http://" + netip.AddrPortFrom(address, uint16(drain.Port)).String() + cmp.Or(drain.Path, "/")
		switch status, failure := roundTrip(ctx, cmp.Or(drain.Method, http.MethodPost), url, ""); failure {
		case refused:
			continue
		case "":
			log.Info("Told the proxy to drain", "status", status)
		default:
			log.Info("Cannot tell the proxy to drain", "reason", "the request "+failure)
		}
		return
	}
	log.Info("Cannot tell the proxy to drain", "reason", "the request "+refused)
}
