package signals

import (
	"context"
	"unique"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/foresail-dev/foresail/internal/scaling/pod"
)

// Fleet is one workload's active pods and their readings, at one moment.
type Fleet struct {
	workload *Workload
	pods     []*trimmedPod
	// narrowest is the label, of those that the selector demands, that the fewest pods carry. It is zero if none is demanded.
	narrowest label
	// readings are by pod name; err is why there are none.
	readings map[string]*reading
	err      error
}

// Covers is true if the fleet was read for this workload's pods.
func (f *Fleet) Covers(workload *Workload) bool {
	return f != nil && f.workload.UID == workload.UID && (f.workload == workload || f.workload.Selector.String() == workload.Selector.String())
}

// Empty is true if the workload has no active pod.
func (f *Fleet) Empty() bool { return len(f.pods) == 0 }

// Starts yields when each pod started.
func (f *Fleet) Starts(yield func(pod.Start) bool) {
	for _, one := range f.pods {
		if !yield(one.Start) {
			return
		}
	}
}

// Fleets reads many workloads at once, with one pass over the pods and a few requests to the metrics API.
// The result is in the order of workloads, and nil where one is nil or has no selector.
func (c *Cluster) Fleets(ctx context.Context, workloads []*Workload) []*Fleet {
	index := podIndex{}
	for _, workload := range workloads {
		if workload != nil && workload.Selector != nil {
			index.want(workload)
		}
	}
	for key, one := range c.pods.All() {
		index.add(key.Namespace, one)
	}
	fleets := make([]*Fleet, len(workloads))
	for i, workload := range workloads {
		if workload != nil && workload.Selector != nil {
			fleets[i] = index.fleetOf(workload)
		}
	}
	c.readUsage(ctx, fleets)
	return fleets
}

// podIndex holds, for each namespace, the pods that carry each wanted label. The zero label stands for every pod.
type podIndex map[string]map[unique.Handle[label]][]*trimmedPod

var everyPod = unique.Make(label{})

// demanded lists the labels that a selector's pods must all carry, or the zero label if there are none.
func demanded(selector labels.Selector) []unique.Handle[label] {
	var found []unique.Handle[label]
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		operator, values := requirement.Operator(), requirement.ValuesUnsorted()
		if len(values) == 1 && values[0] != "" && (operator == selection.Equals || operator == selection.DoubleEquals || operator == selection.In) {
			found = append(found, unique.Make(label{requirement.Key(), values[0]}))
		}
	}
	if len(found) == 0 {
		return append(found, everyPod)
	}
	return found
}

func (x podIndex) want(workload *Workload) {
	if x[workload.Namespace] == nil {
		x[workload.Namespace] = map[unique.Handle[label]][]*trimmedPod{}
	}
	for _, wanted := range demanded(workload.Selector) {
		x[workload.Namespace][wanted] = nil
	}
}

func (x podIndex) add(namespace string, one *trimmedPod) {
	byLabel := x[namespace]
	if byLabel == nil || !one.active {
		return
	}
	for _, carried := range one.labels {
		if pods, wanted := byLabel[carried]; wanted {
			byLabel[carried] = append(pods, one)
		}
	}
	if pods, wanted := byLabel[everyPod]; wanted {
		byLabel[everyPod] = append(pods, one)
	}
}

func (x podIndex) fleetOf(workload *Workload) *Fleet {
	byLabel, wanted := x[workload.Namespace], demanded(workload.Selector)
	narrowest := wanted[0]
	for _, other := range wanted[1:] {
		if len(byLabel[other]) < len(byLabel[narrowest]) {
			narrowest = other
		}
	}
	fleet := &Fleet{workload: workload, narrowest: narrowest.Value()}
	for _, candidate := range byLabel[narrowest] {
		if workload.Selector.Matches(&candidate.labels) {
			fleet.pods = append(fleet.pods, candidate)
		}
	}
	return fleet
}

// revisionLabels tell one template's pods from another's, under Deployments, Argo Rollouts, and StatefulSets and their kin.
var revisionLabels = [...]string{"pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash"}

func (f *Fleet) mixesRevisions() bool {
	for _, key := range revisionLabels {
		for _, one := range f.pods {
			if one.labels.Get(key) != f.pods[0].labels.Get(key) {
				return true
			}
		}
	}
	return false
}
