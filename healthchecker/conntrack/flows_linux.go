package conntrack

import (
	"cmp"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/netadmin"
)

const (
	deleteConntrack = unix.NFNL_SUBSYS_CTNETLINK<<8 | 2
	// handshakeTime is how long a connection that awaits the last packet of its handshake may still become one.
	handshakeTime = 3 * time.Second
)

// currentAim knows the node's addresses as they are now, since a floating one may have come or gone.
func currentAim() (a aim, err error) {
	a.local, err = localPrefixes()
	return a, err
}

// Flows visits the entries of some ports, or with none all of them.
func Flows(ports []Port, visit func(Flow)) error {
	aim, err := currentAim()
	if err != nil {
		return err
	}
	synTimeout := time.Duration(setting("tcp_timeout_syn_recv", 60)) * time.Second
	each := func(e entry) {
		flow := aim.flow(e)
		flow.Open = flow.Open || e.tcpState == tcpSynReceived && synTimeout-e.timeout <= handshakeTime
		visit(flow)
	}
	if len(ports) > 0 {
		return aim.dump(ports, each)
	}
	return dumpAll(func(e entry, _ []byte) { each(e) })
}

// Forget deletes the entries that match, so that their next packets pass the NAT rules anew.
func Forget(matches func(Flow) bool) error {
	aim, err := currentAim()
	if err != nil {
		return err
	}
	fd, err := openNetlink(unix.NETLINK_NETFILTER, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var failed error
	err = dumpAll(func(e entry, attributes []byte) {
		if !matches(aim.flow(e)) {
			return
		}
		body := []byte{unix.AF_INET6, unix.NFNETLINK_V0, 0, 0}
		if e.original.source.Addr().Is4() {
			body[0] = unix.AF_INET
		}
		body = append(body, encodeAttribute(attrTupleOrig|unix.NLA_F_NESTED, attribute(attributes, attrTupleOrig))...)
		if zone := attribute(attributes, attrZone); zone != nil {
			body = append(body, encodeAttribute(attrZone, zone)...)
		}
		// No answer is asked for: an entry that has gone meanwhile is as good as deleted.
		failed = cmp.Or(failed, netadmin.Run(func() error { return request(fd, deleteConntrack, 0, body) }))
	})
	return errors.Join(err, failed)
}
