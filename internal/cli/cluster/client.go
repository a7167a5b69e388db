// Package cluster is the CLI's view of a cluster: its objects, and the external metric as an HPA would read it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

const (
	fieldManager = "foresail"
	// client-go's default of 5 requests a second would take minutes over 1,000 policies.
	requestsPerSecond = 100
	// requestTimeout keeps an unreachable server, or a hung adapter behind it, from hanging a command.
	requestTimeout = 30 * time.Second
)

// ErrNotInstalled means that the cluster lacks Foresail's CRDs.
var ErrNotInstalled = errors.New("the cluster has no ScalingPolicy resource; install Foresail first")

// Client reads and writes a cluster's objects, with no cache.
type Client struct {
	client.Client
	raw rest.Interface
}

// New builds a client. It does not contact the cluster.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = requestsPerSecond, requestsPerSecond
	config.WarningHandlerWithContext = rest.WarningLogger{}
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	objects, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{Client: client.WithFieldOwner(objects, fieldManager), raw: discoverer.RESTClient()}, nil
}

// Policies lists the ScalingPolicies of a namespace, or of all if it is empty.
func (c *Client) Policies(ctx context.Context, namespace string) ([]v1alpha1.ScalingPolicy, error) {
	var list v1alpha1.ScalingPolicyList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	if IsNotInstalled(err) {
		return nil, ErrNotInstalled
	}
	if err != nil {
		return nil, fmt.Errorf("listing ScalingPolicies: %w", err)
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ScalingPolicy"))
	}
	return list.Items, nil
}

// IsNotInstalled is true of the error for a kind that the cluster does not have.
func IsNotInstalled(err error) bool {
	return meta.IsNoMatchError(err) || errors.Is(err, ErrNotInstalled)
}
