package judge

import "time"

// Refuses reports whether a health port is closed, so that a Knock on it fails.
func (j *Judge) Refuses(port int32) bool {
	held := j.ports[port]
	return held != nil && held.Closed && held.err == ""
}

// LoneKnocks counts the knocks on open ports that Ports or Status is about to take for TCP checks, if called with now.
func (j *Judge) LoneKnocks(now time.Time) (count int) {
	for key, h := range j.handshakes {
		if h.knocked && !now.Before(j.explainBy(key, h, now)) {
			count++
		}
	}
	return count
}
