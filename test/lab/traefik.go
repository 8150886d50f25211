package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
)

// Traefik is a running Traefik. It balances HTTP requests, never retries one, and drops a node at its first failed check.
type Traefik struct {
	address, apiAddress string
	trafficPort         int32
	nodes               []Node
}

// StartTraefik starts a Traefik in front of every node, which asks each for /ok on the check port twice a second.
func (s *Space) StartTraefik(ctx context.Context, trafficPort, checkPort int32) (*Traefik, error) {
	port := s.Port()
	name := fmt.Sprintf("traefik-%d", port)
	t := &Traefik{address: hostPort(HostIP, port), apiAddress: hostPort("127.0.0.1", s.Port()), trafficPort: trafficPort, nodes: s.Nodes}

	var routes strings.Builder
	fmt.Fprintf(&routes, `http:
  routers:
    all: {entryPoints: [web], rule: 'PathPrefix("/")', service: nodes}
  services:
    nodes:
      loadBalancer:
        healthCheck: {path: /ok, port: %d, interval: 500ms, timeout: 2s}
        servers:
`, checkPort)
	for _, node := range s.Nodes {
		fmt.Fprintf(&routes, "        - url: %s\n", t.server(node))
	}
	if err := os.WriteFile(s.path(name+".yaml"), []byte(routes.String()), 0o600); err != nil {
		return nil, err
	}
	_, err := s.startDaemon(name, "traefik",
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.web.address="+t.address, "--entryPoints.traefik.address="+t.apiAddress, "--api.insecure",
		"--providers.file.filename="+s.path(name+".yaml"), "--providers.file.watch=false")
	if err != nil {
		return nil, err
	}
	return t, Await(ctx, 30*time.Second, func(ctx context.Context) error {
		_, err := t.Serving(ctx)
		return err
	})
}

// URL is the entry point's.
func (t *Traefik) URL() string { return "http://" + t.address }

// Serving lists the servers that Traefik's API has up.
func (t *Traefik) Serving(ctx context.Context) ([]string, error) {
	body, err := Get(ctx, "http://"+t.apiAddress+"/api/http/services/nodes@file")
	if err != nil {
		return nil, err
	}
	var service struct{ ServerStatus map[string]string }
	if err := json.Unmarshal([]byte(body), &service); err != nil {
		return nil, err
	}
	var up []string
	for _, node := range t.nodes {
		if service.ServerStatus[t.server(node)] == "UP" {
			up = append(up, node.Name)
		}
	}
	return up, nil
}

func (t *Traefik) server(node Node) string { return node.URL(t.trafficPort) }
