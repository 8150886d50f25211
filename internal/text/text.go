// Package text words what both a set's status and the plugin say.
package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// maxMessage keeps a full ledger well under etcd's limit.
const maxMessage = 600

// Message makes text from users, pods, probers and drivers fit for a set's status.
func Message(text string) string {
	if len(text) > maxMessage {
		text = Clip(text, maxMessage) + "…"
	}
	return Plain(text)
}

// Time writes a moment. Messages name moments and never time left, so that they cause no write while nothing changes.
func Time(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// Plain makes text one line that cannot steer a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// Some lists names, but not a thousand of them.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Clip cuts text to at most so many bytes, and leaves no part of a character.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Aside puts a detail in brackets after a sentence, or returns "" if there is none.
func Aside(detail string) string {
	if detail == "" {
		return ""
	}
	return " (" + detail + ")"
}
