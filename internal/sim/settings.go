package sim

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// LiveSettings are those of an ordinary CPU HPA once adopted. budget is 0 for no objective.
func LiveSettings(algorithm v1alpha1.Algorithm, cpuPercent, maxReplicas int, budget float64) settings.Settings {
	baseline := hpa.CPUTarget{Percent: cpuPercent}
	adoption := hpa.Adopt(&autoscalingv2.HorizontalPodAutoscalerSpec{
		MaxReplicas: int32(maxReplicas),
		Metrics:     []autoscalingv2.MetricSpec{baseline.Metric()},
		Behavior:    &autoscalingv2.HorizontalPodAutoscalerBehavior{},
	}, hpa.AssumedPod(baseline))
	return settings.Settings{
		Algorithm: algorithm, Mode: v1alpha1.Live, Warmup: time.Minute, Budget: budget,
		Rules: adoption.Rules, Guard: adoption.Guard,
		BaselineRules: adoption.BaselineRules, Baseline: adoption.Baseline,
	}
}

// NewBaseline is the HPA that settings had before adoption.
func NewBaseline(settings settings.Settings) *HPA {
	return &HPA{Rules: settings.BaselineRules, Target: settings.Baseline}
}
