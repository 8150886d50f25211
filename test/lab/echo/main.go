// Command echo is a proxy for the lab that answers with its node, its revision and the client's address, over TCP and UDP. It
// keeps connections open until someone posts to /drain, and drops them at SIGTERM.
//
//	echo PORT...
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
)

func answer(client string) string {
	host, _, _ := net.SplitHostPort(client)
	return fmt.Sprint(os.Getenv("NODE"), " ", os.Getenv("REVISION"), " ", host)
}

func main() {
	var draining atomic.Bool
	http.HandleFunc("POST /drain", func(http.ResponseWriter, *http.Request) { draining.Store(true) })
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if draining.Load() {
			w.Header().Set("Connection", "close")
		}
		fmt.Fprint(w, answer(r.RemoteAddr))
	})
	ended := make(chan error)
	for _, port := range os.Args[1:] {
		socket, err := net.ListenPacket("udp", ":"+port)
		if err != nil {
			log.Fatal(err)
		}
		go func() { ended <- serveUDP(socket) }()
		go func() { ended <- http.ListenAndServe(":"+port, nil) }()
	}
	log.Fatal(<-ended)
}

func serveUDP(socket net.PacketConn) error {
	for buffer := make([]byte, 512); ; {
		_, client, err := socket.ReadFrom(buffer)
		if err != nil {
			return err
		}
		_, _ = socket.WriteTo([]byte(answer(client.String())), client)
	}
}
