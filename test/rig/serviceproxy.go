package rig

import (
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
)

// ServiceProxy stands in for cluster DNS and kube-proxy, as the HTTPS_PROXY of a program.
// The program then uses a Service's real name, and checks its certificate against that name.
type ServiceProxy struct {
	mu      sync.Mutex
	routes  map[string]func() string
	refused []string
}

// Route sends each new connection to a host:port on to the address that pick returns; "" is a Service with no endpoints.
func (p *ServiceProxy) Route(service string, pick func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[service] = pick
}

// Refused are the hosts that were asked for and have no route.
func (p *ServiceProxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.refused)))
}

func (p *ServiceProxy) routeOf(r *http.Request) (pick func() string, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pick = p.routes[r.Host]
	if pick == nil || r.Method != http.MethodConnect {
		p.refused = append(p.refused, r.Host)
		return nil, false
	}
	return pick, true
}

func (p *ServiceProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pick, found := p.routeOf(r)
	if !found {
		http.Error(w, "no such Service", http.StatusForbidden)
		return
	}
	server, err := net.Dial("tcp", pick())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, buffered)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
