package adopt

import (
	"slices"

	"go.yaml.in/yaml/v3"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// undo takes back each thing that adoption did, and nothing else, so later edits survive.
func (c *Change) undo(entry manifest.Entry, saved *record) error {
	original, err := saved.original()
	if err != nil {
		return err
	}
	autoscaler, current := entry.HPAObject.Edit(), &entry.HPA.Spec
	tidy(autoscaler)
	upgrade(autoscaler, current)
	spec := manifest.Get(autoscaler, "spec")
	restoreMetrics(spec, current, original, saved)
	if saved.ZeroedWindow {
		c.restoreWindow(spec, current, saved)
	}
	saved.eraseFrom(autoscaler)
	if saved.From == nil {
		return nil
	}
	restored, err := entry.HPAObject.HPA()
	if err != nil {
		return err
	}
	if saved.From.APIVersion == manifest.V2Beta2 || (equal(restored.Spec.Metrics, original.Metrics) && equal(restored.Spec.Behavior, original.Behavior)) {
		saved.From.downgrade(autoscaler)
	} else {
		c.note("StaysV2", "it stays %s, not %s, because its metrics or behavior were edited after adoption", manifest.V2, saved.From.APIVersion)
	}
	return nil
}

func equal[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// isOurs is true of the metric through which an HPA reads Foresail.
func (r *record) isOurs(metric autoscalingv2.MetricSpec) bool {
	_, direct := hpa.PolicyRead(&metric)
	return direct || (r.Relay != "" && metric.External != nil && metric.External.Metric.Name == r.Relay)
}

func restoreMetrics(spec *yaml.Node, current, original *autoscalingv2.HorizontalPodAutoscalerSpec, saved *record) {
	list := manifest.Get(spec, "metrics")
	if isEmpty(list) {
		return
	}
	live := slices.ContainsFunc(current.Metrics, saved.isOurs)
	kept := slices.Clone(current.Metrics)
	for i, metric := range slices.Backward(current.Metrics) {
		if saved.isOurs(metric) {
			list.Content = slices.Delete(list.Content, i, i+1)
			kept = slices.Delete(kept, i, i+1)
		}
	}
	old, hadCPU := hpa.CPUTargetOf(original)
	if !hadCPU {
		return
	}
	oldAt, oldMetric := max(0, cpuIndex(original.Metrics)), nodeOf(old.Metric())
	if len(original.Metrics) > 0 {
		oldMetric = nodeOf(saved.Metrics).Content[oldAt]
	}
	at := guardIndex(kept, old)
	switch {
	case at < 0 && live:
		list.Content = slices.Insert(list.Content, min(oldAt, len(kept)), oldMetric)
	// Where something else has already rewritten the metrics, its CPU target stands, unless that is still the guard.
	case at >= 0 && (live || equal(manifest.TargetOf(&kept[at]), saved.Guard)):
		setTarget(list.Content[at], targetNode(oldMetric))
	default:
		return
	}
	if len(original.Metrics) == 0 && len(list.Content) == 1 {
		restore(spec, "metrics", saved.Metrics)
	}
}

// guardIndex finds the CPU metric that adoption raised: the one for the same container, else the first.
func guardIndex(metrics []autoscalingv2.MetricSpec, old hpa.CPUTarget) int {
	for i := range metrics {
		if cpu, isCPU := hpa.AsCPU(&metrics[i]); isCPU && cpu.Container == old.Container {
			return i
		}
	}
	return cpuIndex(metrics)
}

// restoreWindow removes the window, and with it the rest of behavior if that is only what the API server filled in.
func (c *Change) restoreWindow(spec *yaml.Node, current *autoscalingv2.HorizontalPodAutoscalerSpec, saved *record) {
	switch window := hpa.ChosenWindow(current); {
	case window == nil:
		return
	case *window != 0:
		c.note("WindowKept", "the scale-down window was changed to %ds after adoption, and is kept", *window)
		return
	}
	behavior := manifest.Get(spec, "behavior")
	manifest.Delete(manifest.Get(behavior, "scaleDown"), windowKey)
	var before *yaml.Node
	if saved.Behavior != nil {
		before = nodeOf(saved.Behavior)
	}
	rules, stock := hpa.RulesOf(current), hpa.RulesOf(&autoscalingv2.HorizontalPodAutoscalerSpec{})
	rules.Down.Window = stock.Down.Window
	for key, isStock := range map[string]bool{"scaleDown": equal(rules.Down, stock.Down), "scaleUp": equal(rules.Up, stock.Up)} {
		if was := manifest.Get(before, key); isStock && isEmpty(was) {
			restore(behavior, key, manifest.JSON(was))
		}
	}
	if isEmpty(behavior) && isEmpty(before) {
		restore(spec, "behavior", saved.Behavior)
	}
}

// inferRecord stands in for the record of an HPA that was wired up by hand. policy may be nil.
func (c *Change) inferRecord(current *autoscalingv2.HorizontalPodAutoscalerSpec, policy *v1alpha1.ScalingPolicy) *record {
	inferred, baseline := &record{Version: recordVersion}, v1alpha1.Baseline{}
	if policy != nil && policy.Spec.Relay != nil {
		inferred.Relay = policy.Spec.Relay.Metric
	}
	if policy != nil && policy.Spec.Baseline != nil {
		baseline = *policy.Spec.Baseline
	}
	window := hpa.ChosenWindow(current)
	inferred.ZeroedWindow = window != nil && *window == 0 && (baseline.ScaleDownSeconds == nil || *baseline.ScaleDownSeconds > 0)
	metrics := slices.DeleteFunc(current.DeepCopy().Metrics, inferred.isOurs)
	old, stated := hpa.StatedTarget(&baseline)
	switch at := cpuIndex(metrics); {
	case stated && at >= 0:
		*manifest.TargetOf(&metrics[at]) = *old.MetricTarget()
	case stated && len(metrics) == 0:
		metrics = append(metrics, old.Metric())
	}
	if len(metrics) > 0 {
		inferred.Metrics = manifest.JSON(nodeOf(metrics))
	}
	if stated {
		c.note("NoRecord", "it has no adoption record, so its CPU target comes from the policy's baseline: %s", describeCPU(old))
	} else {
		c.note("NoRecord", "it has no adoption record and its policy gives no baseline, so its other targets stay as they are; check that none is still a guard")
	}
	return inferred
}
