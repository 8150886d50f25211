package healthchecker

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/pires/go-proxyproto"

	"github.com/mumoshu/ingress-daemonset-controller/healthchecker/probes"
)

const (
	maxRequestSize = 8 << 10
	stateHeader    = "X-Haproxy-Server-State"
)

var (
	errNoRequest = errors.New("the caller sent no HTTP request")
	errTooLarge  = errors.New("the request is too large")
)

// request is all that matters of a probe.
type request struct {
	head bool
	// bare means that it names no HTTP version, as F5's default monitor does. That takes any reply for a success.
	bare  bool
	state string
}

func readFrom(conn net.Conn) (request, error) {
	reader := readers.Get().(*bufio.Reader)
	defer readers.Put(reader)
	defer reader.Reset(nil)
	reader.Reset(io.LimitReader(conn, 2*maxRequestSize))
	return readRequest(reader)
}

// readRequest is laxer than net/http, which refuses F5's bare request line and HTTP/1.1 without a Host. The reader's
// buffer must hold maxRequestSize.
func readRequest(reader *bufio.Reader) (request, error) {
	// The address in a PROXY header is the caller's own claim, so it names no prober.
	if _, err := proxyproto.Read(reader); err != nil && !errors.Is(err, proxyproto.ErrNoProxyProtocol) {
		return request{}, errNoRequest
	}
	left := maxRequestSize
	readLine := func() ([]byte, error) {
		line, err := reader.ReadSlice('\n')
		if left -= len(line); left < 0 || errors.Is(err, bufio.ErrBufferFull) {
			return nil, errTooLarge
		}
		return bytes.TrimRight(line, "\r\n"), err
	}
	line, err := readLine()
	if errors.Is(err, errTooLarge) {
		return request{}, err
	}
	words := bytes.SplitN(line, []byte(" "), 3)
	if len(words) < 2 || len(words[1]) == 0 || !isMethod(words[0]) || err != nil && !errors.Is(err, io.EOF) {
		return request{}, errNoRequest
	}
	r := request{head: string(words[0]) == "HEAD", bare: len(words) < 3}
	for more := !r.bare; more; more = err == nil && len(line) > 0 {
		if line, err = readLine(); errors.Is(err, errTooLarge) {
			return request{}, err
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		if err == nil && bytes.EqualFold(name, []byte(stateHeader)) {
			r.state = strings.TrimSpace(string(value))
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		// It has waited so long that it has surely given up, and would not hear the answer.
		return request{}, fmt.Errorf("reading the headers: %w", err)
	}
	return r, nil
}

func isMethod(word []byte) bool {
	return len(word) > 0 && !bytes.ContainsFunc(word, func(c rune) bool {
		return (c < 'A' || c > 'Z') && (c < 'a' || c > 'z') && c != '-' && c != '_'
	})
}

func response(status, body string, head bool) []byte {
	text := fmt.Appendf(nil, "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
		status, len(body)+1)
	if head {
		return text
	}
	return fmt.Appendln(text, body)
}

func (r request) response(answer probes.Answer) []byte {
	if answer.OK {
		return response("200 OK", answer.Reason, r.head)
	}
	return response("503 Service Unavailable", answer.Reason, r.head)
}
