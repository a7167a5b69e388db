package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/test/rig"
)

type (
	hpaBehavior = autoscalingv2.HorizontalPodAutoscalerBehavior
	hpaRules    = autoscalingv2.HPAScalingRules
	hpaLimit    = autoscalingv2.HPAScalingPolicy
)

// hpaForever is the longest period that the API allows a limit; it outlasts any test.
const hpaForever = 1800

func podsLimit(pods, seconds int32) hpaLimit {
	return hpaLimit{Type: autoscalingv2.PodsScalingPolicy, Value: pods, PeriodSeconds: seconds}
}

func percentLimit(percent, seconds int32) hpaLimit {
	return hpaLimit{Type: autoscalingv2.PercentScalingPolicy, Value: percent, PeriodSeconds: seconds}
}

// hpaDirection is a window and limits; with none, nothing limits the rate.
func hpaDirection(window int32, limits ...hpaLimit) *hpaRules {
	if len(limits) == 0 {
		limits = []hpaLimit{podsLimit(10000, 1)}
	}
	return &hpaRules{StabilizationWindowSeconds: &window, Policies: limits}
}

func hpaUnlimited() *hpaBehavior {
	return &hpaBehavior{ScaleUp: hpaDirection(0), ScaleDown: hpaDirection(0)}
}

func hpaTolerating(up, down string) *hpaBehavior {
	behavior := hpaUnlimited()
	behavior.ScaleUp.Tolerance, behavior.ScaleDown.Tolerance = new(resource.MustParse(up)), new(resource.MustParse(down))
	return behavior
}

func hpaSelecting(choice autoscalingv2.ScalingPolicySelect) *hpaBehavior {
	direction := hpaDirection(0, podsLimit(3, hpaForever), percentLimit(50, hpaForever))
	direction.SelectPolicy = &choice
	return &hpaBehavior{ScaleUp: direction, ScaleDown: direction}
}

// hpaValueCases are about the external metric and what the controller does with a proposal.
var hpaValueCases = map[string]hpaCase{
	"ignores changes within 10%": {replicas: 20, syncs: []hpaSync{{publish: 21, want: 20}, {publish: 22, want: 20}, {publish: 23, want: 23}}},
	"has the same band below":    {replicas: 20, behavior: hpaUnlimited(), syncs: []hpaSync{{publish: 18, want: 20}, {publish: 17, want: 17}}},
	"honours a tolerance of 0":   {replicas: 20, behavior: hpaTolerating("0", "0"), syncs: []hpaSync{{publish: 21, want: 21}, {publish: 22, want: 22}, {publish: 21, want: 21}}},
	"has a tolerance each way": {replicas: 20, behavior: hpaTolerating("0.05", "0.3"), syncs: []hpaSync{
		{publish: 21, want: 20}, {publish: 15, want: 20}, {publish: 14}, {scale: 20, publish: 13, want: 13}, {publish: 14, want: 14},
	}},
	"writes surge pods back": {replicas: 20, behavior: hpaUnlimited(), syncs: []hpaSync{{surge: 5, publish: 23, want: 25}, {surge: 6, publish: 23, want: 23}}},
	"doubles without a behavior": {replicas: 1, syncs: []hpaSync{
		{publish: 50, want: 4}, {publish: 50, want: 8}, {publish: 50, want: 16}, {publish: 50, want: 32}, {publish: 50, want: 50},
	}},
	"goes on to an old proposal without a behavior": {replicas: 1, syncs: []hpaSync{{publish: 50, want: 4}, {publish: 2, want: 8}}},
	"adds four pods or doubles every 15 s with one": {replicas: 1, behavior: &hpaBehavior{ScaleDown: hpaDirection(0)}, syncs: []hpaSync{
		{publish: 50, want: 5}, {publish: 50}, {after: 16 * time.Second, publish: 50},
	}},
	"holds for the default window":           {replicas: 10, syncs: []hpaSync{{publish: 3, want: 10}}},
	"keeps that window with a part behavior": {replicas: 10, behavior: &hpaBehavior{ScaleUp: hpaDirection(0)}, syncs: []hpaSync{{publish: 3, want: 10}}},
	"falls as proposals leave the window": {replicas: 10, behavior: &hpaBehavior{ScaleDown: hpaDirection(12)}, syncs: []hpaSync{
		{after: 7 * time.Second, publish: 6}, {after: 6 * time.Second, publish: 3}, {after: 13 * time.Second, publish: 2, want: 2},
	}},
	"rises as they leave a scale-up window": {replicas: 4, behavior: &hpaBehavior{ScaleUp: hpaDirection(12)}, syncs: []hpaSync{
		{after: 7 * time.Second, publish: 6}, {after: 6 * time.Second, publish: 9}, {after: 13 * time.Second, publish: 12, want: 12},
	}},
	"takes the boldest limit":  {replicas: 20, behavior: hpaSelecting(autoscalingv2.MaxChangePolicySelect), syncs: []hpaSync{{publish: 90, want: 30}, {publish: 90, want: 30}, {publish: 1, want: 10}}},
	"takes the meekest limit":  {replicas: 20, behavior: hpaSelecting(autoscalingv2.MinChangePolicySelect), syncs: []hpaSync{{publish: 90, want: 23}, {publish: 1, want: 17}}},
	"can be disabled each way": {replicas: 20, behavior: hpaSelecting(autoscalingv2.DisabledPolicySelect), syncs: []hpaSync{{publish: 90, want: 20}, {publish: 1, want: 20}}},
	"forgets a rise by the scale-up period": {
		replicas: 10, behavior: &hpaBehavior{ScaleUp: hpaDirection(0, podsLimit(10, 1)), ScaleDown: hpaDirection(0, podsLimit(2, hpaForever))},
		syncs: []hpaSync{{publish: 20, want: 20}, {after: 2 * time.Second, publish: 30, want: 30}, {publish: 1, want: 18}},
	},
	"keeps to its bounds": {replicas: 5, min: 3, max: 8, behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 50, want: 8}, {publish: 1, want: 3}, {scale: 20, publish: 8, want: 8}, {scale: 1, publish: 3, want: 3},
	}},
	"holds on an error": {replicas: 10, behavior: hpaUnlimited(), syncs: []hpaSync{{fail: true, want: 10}}},
	"adds up two items": {replicas: 5, syncs: []hpaSync{{publish: 10, split: true, want: 10}}},
}

// hpaCPUCases are about the CPU metric, beside the external one.
var hpaCPUCases = map[string]hpaCase{
	"takes the largest proposal": {replicas: 10, cpuTarget: 50, measured: 10, behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 4, cpuPercent: 40, want: 8}, {scale: 10, publish: 14, cpuPercent: 40, want: 14},
	}},
	"lets a failing metric block only scale-down": {replicas: 10, cpuTarget: 50, measured: 10, behavior: hpaUnlimited(), syncs: []hpaSync{
		{fail: true, cpuPercent: 20, want: 10}, {fail: true, cpuPercent: 70, want: 14},
	}},
	"fires a guard at 88%":       {replicas: 4, cpuTarget: 88, measured: 4, syncs: []hpaSync{{fail: true, cpuPercent: 100, want: 5}}},
	"never fires a guard at 94%": {replicas: 4, cpuTarget: 94, measured: 4, syncs: []hpaSync{{fail: true, cpuPercent: 100, want: 4}}},
	"rounds as floating point does": {replicas: 25, cpuTarget: 50, measured: 25, behavior: hpaUnlimited(), syncs: []hpaSync{
		{cpuPercent: 56, want: 29}, {scale: 25, cpuPercent: 14, want: 8}, {scale: 25, cpuPercent: 55, want: 25}, {cpuPercent: 45, want: 25},
	}},
	"has an exact band at any target": {replicas: 10, cpuTarget: 110, measured: 10, behavior: hpaUnlimited(), syncs: []hpaSync{
		{cpuPercent: 99, want: 10}, {cpuPercent: 121, want: 10}, {cpuPercent: 55, want: 5},
	}},
}

// randomHPACases walk through what no one thought to list. Their windows and periods never expire, so time plays no part.
func randomHPACases() map[string]hpaCase {
	const cases, syncs = 6, 20
	random := rand.New(rand.NewPCG(1, 2))
	direction := func() *hpaRules {
		rules := hpaDirection(0, podsLimit(1+random.Int32N(12), hpaForever), percentLimit(10+random.Int32N(90), hpaForever))
		rules.SelectPolicy = new([]autoscalingv2.ScalingPolicySelect{autoscalingv2.MinChangePolicySelect, autoscalingv2.MaxChangePolicySelect}[random.IntN(2)])
		return rules
	}
	all := map[string]hpaCase{}
	for i := range cases {
		limits := hpaCase{replicas: 20, min: 4, max: 40, behavior: &hpaBehavior{ScaleUp: direction(), ScaleDown: direction()}}
		cpu := hpaCase{cpuTarget: 30 + random.Int32N(90), measured: 2 + random.IntN(6), missing: i % 3, starting: i % 2 * 2, behavior: hpaUnlimited()}
		cpu.replicas = int32(cpu.measured + cpu.missing + cpu.starting)
		for range syncs {
			limits.syncs = append(limits.syncs, hpaSync{publish: 1 + random.IntN(45), surge: random.Int32N(3), fail: random.IntN(10) == 0})
			cpu.syncs = append(cpu.syncs, hpaSync{scale: cpu.replicas, cpuPercent: random.IntN(3 * int(cpu.cpuTarget))})
		}
		all[fmt.Sprint("random limits ", i)], all[fmt.Sprint("random CPU ", i)] = limits, cpu
	}
	return all
}

func TestHPAModelMatchesController(t *testing.T) {
	t.Parallel()
	controller := newLockstep(t)
	cases := randomHPACases()
	maps.Copy(cases, hpaValueCases)
	maps.Copy(cases, hpaCPUCases)
	maps.Copy(cases, hpaZeroCases)
	maps.Copy(cases, hpaBacklogCases)
	maps.Copy(cases, randomQueueCases())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			controller.run(t, c)
		})
	}
}

// At zero, with a minReplicas of 1, the controller reads no metric, so this case cannot be stepped.
func TestHPAModelAndControllerLeaveZeroAlone(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	ns := cluster.Namespace(t)
	web := cluster.Deploy(t, rig.Deployment(ns, "web", 0))
	autoscaler := rig.HPA(ns, "web", rig.PolicyMetric("web"))
	cluster.Create(t, autoscaler)
	rig.Eventually(t, func() error {
		if err := cluster.Refresh(t.Context(), autoscaler); err != nil {
			return err
		}
		for _, condition := range autoscaler.Status.Conditions {
			if condition.Reason == "ScalingDisabled" {
				return nil
			}
		}
		return fmt.Errorf("scaling is not disabled: %v", autoscaler.Status.Conditions)
	})
	rules := hpa.RulesOf(&autoscaler.Spec)
	if got, modelled := web.Replicas(t), new(hpa.Controller).Sync(&rules, time.Now(), 0, 5); got != 0 || modelled != 0 {
		t.Errorf("the controller set %d and the model %d, want 0", got, modelled)
	}
}
