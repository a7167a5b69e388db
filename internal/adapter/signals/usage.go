package signals

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

const (
	// batchValues keeps a request's URL under 8 KiB, the smallest limit that proxies commonly set.
	batchValues = 100
	// ownRequestFleets is how many fleets earn a namespace requests of its own.
	ownRequestFleets = 10
	// parallelBatches hides the round trips without crowding metrics-server.
	parallelBatches = 4
)

// reading is one pod's use over the window that ends at taken.
type reading struct {
	taken      time.Time
	window     time.Duration
	containers []containerUsage
}

type containerUsage struct {
	name         string
	cores, bytes float64
}

// batch is one request to the metrics API.
type batch struct {
	selector string
	fleets   []*Fleet
}

// batchesOf groups fleets into selectors such as "app in (cart,web)", so that unrelated pods are not listed.
//
// metrics-server tests every pod in a request's scope against every value. A request across namespaces
// has the whole cluster for its scope, so only the namespaces that have few fleets share one.
func batchesOf(fleets []*Fleet) []batch {
	fleets = slices.DeleteFunc(slices.Clone(fleets), func(fleet *Fleet) bool { return fleet == nil || len(fleet.pods) == 0 })
	inNamespace := map[string]int{}
	for _, fleet := range fleets {
		inNamespace[fleet.workload.Namespace]++
	}
	// namespace is empty for the fleets that share.
	type scope struct{ namespace, key string }
	var batches []batch
	byScope := map[scope]map[string][]*Fleet{}
	for _, fleet := range fleets {
		if fleet.narrowest == (label{}) {
			batches = append(batches, batch{fleet.workload.Selector.String(), []*Fleet{fleet}})
			continue
		}
		within := scope{key: fleet.narrowest.key}
		if inNamespace[fleet.workload.Namespace] >= ownRequestFleets {
			within.namespace = fleet.workload.Namespace
		}
		if byScope[within] == nil {
			byScope[within] = map[string][]*Fleet{}
		}
		byScope[within][fleet.narrowest.value] = append(byScope[within][fleet.narrowest.value], fleet)
	}
	for within, byValue := range byScope {
		// In order of namespace, more batches stay within one.
		sorted := slices.SortedFunc(maps.Keys(byValue), func(a, b string) int {
			return cmp.Or(cmp.Compare(byValue[a][0].workload.Namespace, byValue[b][0].workload.Namespace), cmp.Compare(a, b))
		})
		for values := range slices.Chunk(sorted, batchValues) {
			next := batch{selector: within.key + " in (" + strings.Join(values, ",") + ")"}
			for _, value := range values {
				next.fleets = append(next.fleets, byValue[value]...)
			}
			batches = append(batches, next)
		}
	}
	return batches
}

func (b batch) namespace() string {
	first := b.fleets[0].workload.Namespace
	if slices.ContainsFunc(b.fleets, func(f *Fleet) bool { return f.workload.Namespace != first }) {
		return metav1.NamespaceAll
	}
	return first
}

func (c *Cluster) readUsage(ctx context.Context, fleets []*Fleet) {
	var requests errgroup.Group
	requests.SetLimit(parallelBatches)
	for _, one := range batchesOf(fleets) {
		requests.Go(func() error {
			one.deliver(c.metrics.PodMetricses(one.namespace()).List(ctx, metav1.ListOptions{LabelSelector: one.selector}))
			return nil
		})
	}
	_ = requests.Wait() // each fleet holds its own error
}

func (b batch) deliver(list *metricsv1beta1.PodMetricsList, err error) {
	if err != nil {
		for _, fleet := range b.fleets {
			fleet.err = err
		}
		return
	}
	byPod := make(map[types.NamespacedName]*metricsv1beta1.PodMetrics, len(list.Items))
	for i := range list.Items {
		byPod[types.NamespacedName{Namespace: list.Items[i].Namespace, Name: list.Items[i].Name}] = &list.Items[i]
	}
	for _, fleet := range b.fleets {
		fleet.readings = make(map[string]*reading, len(fleet.pods))
		for _, one := range fleet.pods {
			if found := byPod[types.NamespacedName{Namespace: fleet.workload.Namespace, Name: one.Name}]; found != nil {
				fleet.readings[one.Name] = readingOf(found)
			}
		}
	}
}

func readingOf(metrics *metricsv1beta1.PodMetrics) *reading {
	result := &reading{taken: metrics.Timestamp.Time, window: metrics.Window.Duration}
	for _, one := range metrics.Containers {
		if cpu, measured := one.Usage[corev1.ResourceCPU]; measured && cpu.Sign() >= 0 {
			result.containers = append(result.containers, containerUsage{one.Name, cpu.AsApproximateFloat64(), one.Usage.Memory().AsApproximateFloat64()})
		}
	}
	return result
}

func (r *reading) container(name string) (containerUsage, bool) {
	for _, one := range r.containers {
		if one.name == name {
			return one, true
		}
	}
	return containerUsage{}, false
}

func (r *reading) cores(name string) float64 {
	used, _ := r.container(name)
	return used.cores
}

// usage sums the containers that count. It fails if any has no reading, since part of a pod would understate the load.
func (r *reading) usage(of *trimmedPod, only string) (total containerUsage, complete bool) {
	for name := range of.resources.Names(only) {
		used, found := r.container(name)
		if !found {
			return containerUsage{}, false
		}
		total.cores += used.cores
		total.bytes += used.bytes
		complete = true
	}
	return total, complete
}
