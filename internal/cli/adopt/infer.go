package adopt

import (
	"slices"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// inferRecord stands in for the record of an autoscaler that was wired up by hand, going by its policy's baseline.
func (c *Change) inferRecord(entry manifest.Entry) *record {
	policy := policyOrStandIn(entry)
	inferred, baseline := &record{}, v1alpha1.Baseline{}
	if policy.Spec.Relay != nil {
		inferred.Relay = policy.Spec.Relay.Metric
	}
	if policy.Spec.Baseline != nil {
		baseline = *policy.Spec.Baseline
	}
	if entry.Scaled != nil {
		inferred.KEDA = &scaledRecord{}
	}
	window := hpa.ChosenWindow(&entry.HPA.Spec)
	inferred.ZeroedWindow = window != nil && *window == 0 && (baseline.ScaleDownSeconds == nil || *baseline.ScaleDownSeconds > 0)

	cpu, hasCPU := hpa.StatedTarget(&baseline)
	if entry.Scaled == nil {
		inferMetrics(entry, &baseline, inferred)
	} else if hasCPU {
		hasCPU = inferCPUTrigger(entry, cpu, inferred)
	}
	if hasCPU {
		c.note("NoRecord", "it has no adoption record, so its CPU target comes from the policy's baseline: %s", describeCPU(cpu))
	}
	if candidates := queueCandidates(entry); baseline.BacklogPerPod != nil && len(candidates) == 1 {
		old := baseline.BacklogPerPod.AsApproximateFloat64()
		// Setting the old target as if it were a guard finds its place.
		formOf(entry, Options{}).raiseQueue(&queueGuard{at: candidates[0].at, raised: old}, inferred)
		inferred.Queue = nil
		c.note("NoRecord", "it has no adoption record, so its queue's target comes from the policy's baseline: %s", formatCount(old))
	} else if !hasCPU {
		c.note("NoRecord", "it has no adoption record and its policy gives no baseline, so its other targets stay as they are; check that none is still a guard")
	} else if baseline.BacklogPerPod != nil {
		c.note("NoRecord", "no one metric is the queue's length, so none is put back to the baseline of %s; check that none is still a guard", baseline.BacklogPerPod)
	}
	return inferred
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

// inferCPUTrigger is false if there is no cpu trigger in the unit of old.
func inferCPUTrigger(entry manifest.Entry, old hpa.CPUTarget, inferred *record) bool {
	current, hasCPU := hpa.CPUTargetOf(&entry.HPA.Spec)
	lowered := hasCPU && formOf(entry, Options{}).raiseCPU(&guard{old: current, raised: old}, inferred) == nil
	inferred.KEDA.CPU = nil
	return lowered
}
