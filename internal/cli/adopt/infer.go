package adopt

import (
	"slices"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// undoByBaseline restores an autoscaler that was wired up by hand, and so has no record. It returns the record that stood in for one.
func (c *Change) undoByBaseline(entry manifest.Entry) (*record, error) {
	policy := policyOrStandIn(entry)
	inferred, baseline := &record{}, v1alpha1.Baseline{}
	if policy.Spec.Relay != nil {
		inferred.Relay = policy.Spec.Relay.Metric
	}
	if policy.Spec.Baseline != nil {
		baseline = *policy.Spec.Baseline
	}
	window := hpa.ChosenWindow(&entry.HPA.Spec)
	inferred.ZeroedWindow = window != nil && *window == 0 && (baseline.ScaleDownSeconds == nil || *baseline.ScaleDownSeconds > 0)

	cpu, lowersCPU := hpa.StatedTarget(&baseline)
	if entry.Scaled == nil {
		inferMetrics(entry, &baseline, inferred)
	} else {
		inferred.KEDA = &scaledRecord{}
		lowersCPU = lowersCPU && lowerCPUTrigger(entry, cpu)
	}
	if lowersCPU {
		c.note("NoRecord", "it has no adoption record, so its CPU target comes from the policy's baseline: %s", describeCPU(cpu))
	}
	switch old := baseline.BacklogPerPod; {
	case old != nil && lowerQueueTarget(entry, old.AsApproximateFloat64(), inferred.Relay):
		c.note("NoRecord", "it has no adoption record, so its queue's target comes from the policy's baseline: %s", old)
	case old != nil:
		c.note("NoRecord", "it has no adoption record and no one metric is the queue's length, so none is put back to %s; check that none is still a guard", old)
	case !lowersCPU:
		c.note("NoRecord", "it has no adoption record and its policy gives no baseline, so its other targets stay as they are; check that none is still a guard")
	}
	return inferred, c.undo(entry, inferred)
}

// inferMetrics saves an HPA's metrics as they would be without Foresail's, and with the baseline's CPU target.
func inferMetrics(entry manifest.Entry, baseline *v1alpha1.Baseline, inferred *record) {
	metrics := slices.DeleteFunc(entry.HPA.Spec.DeepCopy().Metrics, inferred.isOurs)
	old, stated := hpa.StatedTarget(baseline)
	switch at := cpuIndex(metrics); {
	case stated && at >= 0:
		*manifest.TargetOf(&metrics[at]) = *old.MetricTarget()
	case stated && len(metrics) == 0:
		metrics = append(metrics, old.Metric())
	}
	if len(metrics) > 0 {
		inferred.Metrics = manifest.JSON(nodeOf(metrics))
	}
}

// lowerCPUTrigger sets the old target as if it were a guard, and keeps no record of that. It is false if no cpu trigger is in the unit of old.
func lowerCPUTrigger(entry manifest.Entry, old hpa.CPUTarget) bool {
	current, hasCPU := hpa.CPUTargetOf(&entry.HPA.Spec)
	return hasCPU && formOf(entry, Options{}).raiseCPU(&guard{old: current, raised: old}, &record{KEDA: &scaledRecord{}}) == nil
}

// lowerQueueTarget is lowerCPUTrigger for the metric on the queue's length. It is false unless exactly one could be that.
func lowerQueueTarget(entry manifest.Entry, old float64, relay string) bool {
	candidates := queueCandidates(entry)
	if len(candidates) == 1 {
		formOf(entry, Options{}).raiseQueue(&queueGuard{at: candidates[0].at, raised: old}, &record{Relay: relay})
	}
	return len(candidates) == 1
}
