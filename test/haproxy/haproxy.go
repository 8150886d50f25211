// Package haproxy models how HAProxy counts a server's health checks, for tests that run on a clock of their own.
package haproxy

import "fmt"

// Server is one server of a backend. With Health 0 it is down.
type Server struct {
	Fall, Rise int
	// Health is HAProxy's counter: the server is up from Rise on, and fully so at Rise + Fall - 1.
	Health int
}

// Up reports whether the checks have the server in.
func (s *Server) Up() bool { return s.Health >= s.Rise }

// Full is the Health of a server that has failed no check since it came up.
func (s *Server) Full() int { return s.Rise + s.Fall - 1 }

// Take counts the outcome of one check. HAProxy makes the next an interval after that, however long this one took.
func (s *Server) Take(passed bool) {
	switch {
	case passed && s.Health+1 >= s.Rise:
		s.Health = s.Full()
	case passed:
		s.Health++
	case s.Health > s.Rise:
		s.Health--
	default:
		s.Health = 0
	}
}

// StateHeader returns what "http-check send-state" puts into the next check, for the backend "edge" on the host "lb".
func (s *Server) StateHeader() string {
	const rest = "; address=10.1.0.1; port=80; name=edge/server; node=lb; weight=1/6"
	switch {
	case s.Health == 0:
		return "DOWN" + rest
	case !s.Up():
		return fmt.Sprintf("DOWN %d/%d%s", s.Health, s.Rise, rest)
	case s.Health < s.Full():
		return fmt.Sprintf("UP %d/%d%s", s.Health-s.Rise+1, s.Fall, rest)
	}
	return "UP" + rest
}
