// Package screen puts text before a person. Everything passes through text.Plain on its way, because much of it was
// written by probers, pods and other users.
package screen

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Count gives a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Span gives a length of time as kubectl does. Clocks differ, so one below zero is none.
func Span(d time.Duration) string { return duration.HumanDuration(max(0, d)) }

// Revision shortens a revision's name to its hash.
func Revision(name string) string { return name[strings.LastIndex(name, "-")+1:] }

// shorten cuts the middle out, because the names of nodes differ at either end.
func shorten(text string, width int) string {
	over := ansi.StringWidth(text) - width
	if over <= 0 {
		return text
	}
	head := (width - 1) / 2
	return ansi.Truncate(ansi.Truncate(text, head, "")+"…"+ansi.TruncateLeft(text, head+over+1, ""), width, "")
}
