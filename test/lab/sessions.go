package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/websocket"
)

// StartSessions starts clients that each keep one connection to a URL for as long as the server lets them, and pause between
// requests. Over TLS they speak HTTP/2.
func StartSessions(ctx context.Context, clients int, pause time.Duration, urls ...string) *Load {
	l, sending := newLoad(ctx, maxLoadTime)
	for i := range clients * len(urls) {
		client := &http.Client{Timeout: oneShotClient.Timeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}}
		l.running.Go(func() {
			defer client.CloseIdleConnections()
			for wait := pause * time.Duration(i) / time.Duration(clients*len(urls)); sleep(sending, wait) == nil; wait = pause {
				l.send(ctx, client, urls[i%len(urls)])
			}
		})
	}
	return l
}

// StartWebSockets starts clients that each hold a WebSocket to an Ingress, and open another when it is closed. A request is
// one WebSocket. Its answer gives the client's number and the proxy, if the proxy has closed it. Any other end is a failure.
func StartWebSockets(ctx context.Context, clients int, url string) *Load {
	l, sending := newLoad(ctx, maxLoadTime)
	for i := range clients {
		l.running.Go(func() {
			for sleep(sending, pollInterval) == nil {
				sent := time.Now()
				proxy, err := holdWebSocket(sending, url)
				l.record(sending, sent, fmt.Sprint(i, " ", proxy), false, err)
			}
		})
	}
	return l
}

func holdWebSocket(ctx context.Context, url string) (proxy string, err error) {
	config, err := websocket.NewConfig("ws"+strings.TrimPrefix(url, "http")+webSocketPath, url)
	if err != nil {
		return "", err
	}
	conn, err := config.DialContext(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	for err == nil {
		err = websocket.Message.Receive(conn, &proxy)
	}
	if errors.Is(err, io.EOF) && proxy != "" {
		err = nil
	}
	return proxy, err
}

// StartDatagrams sends to an Echo's UDP port from one socket, and so as one flow. It does not send again.
func StartDatagrams(ctx context.Context, address string, pause time.Duration) (*Load, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	l, sending := newLoad(ctx, maxLoadTime)
	l.running.Go(func() {
		defer conn.Close()
		for answer := make([]byte, 512); sleep(sending, pause) == nil; {
			sent, size := time.Now(), 0
			_, err := conn.Write([]byte("?"))
			if err = cmp.Or(err, conn.SetReadDeadline(sent.Add(3*time.Second))); err == nil {
				size, err = conn.Read(answer)
			}
			l.record(ctx, sent, string(answer[:size]), false, err)
		}
	})
	return l, nil
}
