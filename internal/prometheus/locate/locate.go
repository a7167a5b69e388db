// Package locate finds a cluster's Prometheus, or a store with its query API, and reaches it through the API server.
package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const (
	listTimeout      = 30 * time.Second
	concurrentProbes = 8
	// cpuProbe asks for the series that every backtest needs.
	cpuProbe = "count(container_cpu_usage_seconds_total)"
	// wantedHistory is what a backtest reads by default.
	wantedHistory = 7 * 24 * time.Hour
)

// ErrNotFound means that no store could be found, or that none of those found answers.
var ErrNotFound = errors.New("found no Prometheus")

// Found is the store that was chosen.
type Found struct {
	Client  *prom.Client
	Service Service
	// Store says what it is, such as "Thanos".
	Store string
	// Others are the Services that answered too.
	Others []Service
}

// holding ranks a store by how much of use it has.
type holding int

const (
	holdsUnknown holding = iota // it gave no answer
	holdsNoCPU
	holdsRecentCPU
	holdsWeekOfCPU
)

type candidate struct {
	Found
	row   int
	holds holding
	err   error
}

// Find chooses the store with the most CPU history among those that answer. namespace is the user's own.
func Find(ctx context.Context, cluster *rest.Config, namespace string, options prom.Options) (*Found, error) {
	services, searched, err := listServices(ctx, cluster, namespace)
	if err != nil {
		return nil, fmt.Errorf("%w: listing Services: %w", ErrNotFound, err)
	}
	candidates := recognise(services)
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%w: looked in %s for the Services of %s", ErrNotFound, searched, strings.Join(storeNames(), ", "))
	}
	for _, one := range candidates {
		if one.Client, err = one.Service.Client(cluster, options); err != nil {
			return nil, err
		}
	}
	var probes errgroup.Group
	probes.SetLimit(concurrentProbes)
	for _, one := range candidates {
		probes.Go(func() error {
			one.holds, one.err = probe(ctx, one.Client)
			return ctx.Err()
		})
	}
	if err := probes.Wait(); err != nil {
		return nil, err
	}
	return choose(candidates)
}

// listServices also says where it looked.
func listServices(ctx context.Context, cluster *rest.Config, own string) ([]corev1.Service, string, error) {
	core, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	all, refusal := core.Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if refusal == nil {
		return all.Items, "every namespace", nil
	}
	if !apierrors.IsForbidden(refusal) {
		return nil, "", refusal
	}
	var services []corev1.Service
	var searched []string
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append([]string{own}, usualNamespaces...)))) {
		list, err := core.Services(namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		services, searched = append(services, list.Items...), append(searched, namespace)
	}
	if len(searched) == 0 {
		return nil, "", refusal
	}
	return services, strings.Join(searched, ", ") + " (you may not list every namespace)", nil
}

func recognise(services []corev1.Service) []*candidate {
	var candidates []*candidate
	for i := range services {
		service := &services[i]
		if row, port := storeOf(service), queryPort(service); row >= 0 && port != 0 {
			address := Service{Namespace: service.Namespace, Name: service.Name, Port: port, Path: stores[row].path}
			candidates = append(candidates, &candidate{Found: Found{Service: address, Store: stores[row].name}, row: row})
		}
	}
	return candidates
}

func probe(ctx context.Context, client *prom.Client) (holding, error) {
	now := time.Now()
	_, err := client.Value(ctx, cpuProbe, now)
	switch {
	case errors.Is(err, prom.ErrUnavailable):
		return holdsUnknown, err
	case errors.Is(err, prom.ErrEmpty):
		return holdsNoCPU, nil
	}
	// A store that refuses the probe for its size, or answers it in part, does have the series.
	_, err = client.Value(ctx, cpuProbe, now.Add(-wantedHistory))
	if errors.Is(err, prom.ErrUnavailable) || errors.Is(err, prom.ErrEmpty) {
		return holdsRecentCPU, nil
	}
	return holdsWeekOfCPU, nil
}

func choose(candidates []*candidate) (*Found, error) {
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.holds, a.holds), cmp.Compare(a.row, b.row), cmp.Compare(a.Service.String(), b.Service.String()))
	})
	best := candidates[0]
	if best.err != nil {
		var failures strings.Builder
		for _, one := range candidates {
			fmt.Fprintf(&failures, "\n  %s (%s): %v", one.Service, one.Store, one.err)
		}
		return nil, fmt.Errorf("%w that answers through the API server:%s", ErrNotFound, failures.String())
	}
	for _, other := range candidates[1:] {
		if other.err == nil {
			best.Others = append(best.Others, other.Service)
		}
	}
	return &best.Found, nil
}
