// Package seeded fixes the seed of a package's property tests, so that a run can be repeated.
package seeded

import (
	"errors"
	"flag"
	"log"
	"testing"
)

// Main is the whole of such a package's TestMain. -rapid.seed chooses another seed.
func Main(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
