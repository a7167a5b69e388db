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
	before := hpa.RulesOf(&autoscalingv2.HorizontalPodAutoscalerSpec{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{}})
	before.Max = maxReplicas
	after := before
	after.Down.Window = 0
	return settings.Settings{
		Algorithm: algorithm, Mode: v1alpha1.Live, Warmup: time.Minute, Budget: budget,
		Rules: after, Guard: hpa.CPUTarget{Percent: hpa.GuardPercent(cpuPercent, 100)},
		BaselineRules: before, Baseline: hpa.CPUTarget{Percent: cpuPercent},
	}
}

// NewBaseline is the HPA that settings had before adoption.
func NewBaseline(settings settings.Settings) *HPA {
	return &HPA{Rules: settings.BaselineRules, Target: settings.Baseline}
}
