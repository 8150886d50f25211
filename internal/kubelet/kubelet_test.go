package kubelet

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLastLinesAreFewShortAndPlain(t *testing.T) {
	lines := lastLines(strings.Repeat("old\n", 100) + strings.Repeat("é", 1000) + "\n\x1b[2Jbad \xff route\r\n")

	require.Len(t, lines, logLines)
	assert.LessOrEqual(t, len([]rune(lines[logLines-2])), lineLength)
	last := lines[logLines-1]
	assert.True(t, utf8.ValidString(last) && !strings.ContainsFunc(last, unicode.IsControl), "%q", last)
	assert.Contains(t, last, "route")
}
