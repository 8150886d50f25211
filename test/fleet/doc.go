// Package fleet runs examples/flux with Flux's own controllers against two control planes, whose nodes kwok plays. Run it
// with `make fleet`, which needs no root.
package fleet
