package probes

import (
	"strconv"
	"strings"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

const maxNamePart = 96

// haproxyState is what X-Haproxy-Server-State says: where HAProxy held the node before this probe.
type haproxyState struct {
	// balancer is "<host>/<backend>". The server's name is left out, since it differs between nodes.
	balancer string
	view     v1alpha1.View
	// health and of are the two numbers of "UP 2/3" or "DOWN 1/2", or zero where there are none.
	health, of int32
	// rising means plain DOWN, which successes end. They do not end an operator's DRAIN or MAINT.
	rising bool
}

func parseState(header string) haproxyState {
	var state haproxyState
	first, rest, _ := strings.Cut(header, ";")
	word, numbers, _ := strings.Cut(strings.TrimSpace(first), " ")
	switch word {
	case "UP":
		state.view = v1alpha1.ViewUp
	case "DOWN", "NOLB", "DRAIN", "MAINT":
		state.view, state.rising = v1alpha1.ViewDown, word == "DOWN"
	default:
		return state
	}
	if a, b, ok := strings.Cut(numbers, "/"); ok {
		health, errHealth := strconv.ParseUint(a, 10, 15)
		of, errOf := strconv.ParseUint(b, 10, 15)
		if errHealth != nil || errOf != nil || of == 0 {
			return haproxyState{}
		}
		state.health, state.of = int32(health), int32(of)
	}
	var host, backend string
	for field := range strings.SplitSeq(rest, ";") {
		switch key, value, _ := strings.Cut(strings.TrimSpace(field), "="); key {
		case "node":
			host = value
		case "name":
			backend, _, _ = strings.Cut(value, "/")
		}
	}
	if host != "" || backend != "" {
		state.balancer = plain(host) + "/" + plain(backend)
	}
	return state
}

// plain keeps a stranger's text harmless in status, logs and terminals. It allows what HAProxy allows in a name.
func plain(text string) string {
	kept := []byte(text[:min(len(text), maxNamePart)])
	for i, c := range kept {
		if allowed := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-_.:", c) >= 0; !allowed {
			kept[i] = '_'
		}
	}
	return string(kept)
}

// after returns where HAProxy holds the node once it has taken in the answer. fall is zero if unknown.
func (s haproxyState) after(passed bool, fall int32) v1alpha1.View {
	switch {
	case passed && s.rising && s.of > 0 && s.health+1 >= s.of:
		return v1alpha1.ViewUp
	case !passed && s.view == v1alpha1.ViewUp && (s.of > 0 && s.health <= 1 || s.of == 0 && fall == 1):
		return v1alpha1.ViewDown
	}
	return s.view
}
