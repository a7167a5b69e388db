package locate

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const servicePrefix = "service/"

// Service is where in a cluster a store takes queries.
type Service struct {
	Namespace, Name string
	Port            int32
	// Path comes before /api/v1.
	Path string
}

// String is the Service as --prometheus takes it.
func (s Service) String() string {
	return fmt.Sprintf("%s%s/%s:%d%s", servicePrefix, s.Namespace, s.Name, s.Port, s.Path)
}

// IsService is true of a --prometheus that names a Service in place of a URL.
func IsService(address string) bool { return strings.HasPrefix(address, servicePrefix) }

var servicePattern = regexp.MustCompile(`^` + servicePrefix + `([a-z0-9-]+)/([a-z0-9-]+):([0-9]+)(/.*)?$`)

// ParseService is the inverse of String.
func ParseService(address string) (Service, error) {
	if parts := servicePattern.FindStringSubmatch(address); parts != nil {
		if port, err := strconv.ParseUint(parts[3], 10, 16); err == nil {
			return Service{Namespace: parts[1], Name: parts[2], Port: int32(port), Path: parts[4]}, nil
		}
	}
	return Service{}, errors.New("--prometheus wants a Service as service/NAMESPACE/NAME:PORT, such as service/monitoring/prometheus:9090")
}

// Client queries the Service through the API server's proxy, as the kubeconfig's user.
func (s Service) Client(cluster *rest.Config, options prom.Options) (*prom.Client, error) {
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(cluster)
	if err != nil {
		return nil, err
	}
	options.URL = server.JoinPath("api/v1/namespaces", s.Namespace, "services", fmt.Sprintf("%s:%d", s.Name, s.Port), "proxy", s.Path).String()
	return prom.NewProxied(options, transport)
}
