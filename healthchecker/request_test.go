package healthchecker

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	proxyV1 = "PROXY TCP4 192.0.2.1 192.0.2.2 1000 10180\r\n"
	proxyV2 = "\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00"
)

var waysToAsk = map[string]request{
	"GET /ok HTTP/1.1\r\nHost: a\r\n\r\n": {},
	"GET /ok HTTP/1.1\r\n\r\n":            {},
	"OPTIONS / HTTP/1.0\r\n\r\n":          {},
	"OPTIONS * HTTP/1.1\r\n\r\n":          {},
	"POST /x HTTP/1.0\n\n":                {},
	"GET /\r\n":                           {bare: true},
	"HEAD / HTTP/1.0\r\n\r\n":             {head: true},
	proxyV1 + "GET / HTTP/1.0\r\n\r\n":    {},
	proxyV2 + "GET / HTTP/1.0\r\n\r\n":    {},
	"GET / HTTP/1.0\r\nx-haproxy-server-state: UP 2/3; node=lb\r\n\r\n": {state: "UP 2/3; node=lb"},
}

func TestEveryWayToAskIsAnsweredWithoutWaitingForMore(t *testing.T) {
	for text, want := range waysToAsk {
		stalled := io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("read past the request")))
		got, err := readRequest(bufio.NewReaderSize(stalled, maxRequestSize))
		require.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestWhatIsNoRequest(t *testing.T) {
	for text, want := range map[string]error{
		"": errNoRequest, proxyV1: errNoRequest, proxyV2: errNoRequest, "PING\r\n": errNoRequest, "\x16\x03\x01 \x01\n": errNoRequest,
		"GET /" + strings.Repeat("x", maxRequestSize):                     errTooLarge,
		"GET / HTTP/1.1\r\n" + strings.Repeat("A: b\r\n", maxRequestSize): errTooLarge,
	} {
		_, err := readRequest(bufio.NewReaderSize(strings.NewReader(text), maxRequestSize))
		assert.ErrorIs(t, err, want, "%.40q", text)
	}
}

func FuzzReadRequest(f *testing.F) {
	for text := range waysToAsk {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := readRequest(bufio.NewReaderSize(strings.NewReader(text), maxRequestSize))
		require.LessOrEqual(t, len(r.state), maxRequestSize)
		require.NotContains(t, r.state, "\n")
		require.Contains(t, text, r.state)
	})
}
