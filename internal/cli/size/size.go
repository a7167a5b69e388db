// Package size recommends a workload's requests from its history, and writes the change that applies them.
// The rules are podsize's, and the history and its replay come from backtest.
package size

import (
	"context"
	"fmt"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/pod"
	"github.com/foresail-dev/foresail/internal/scaling/podsize"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// Workload is an HPA's pods and their past.
type Workload struct {
	// HPA is NAMESPACE/NAME.
	HPA string
	Pod *podsize.Pod
	// Target is the HPA's own CPU target, which is the guard once it is adopted. It is zero if it has none.
	Target      hpa.CPUTarget
	MinReplicas int
	// RecordedPods is the mean count on record.
	RecordedPods float64
	// Replay gives the means to replay the load. It is called only if the history is fit to recommend from, and is nil if load cannot be replayed.
	Replay   func(context.Context) (*Replay, error)
	Warnings []string
}

// Refusal is the result for an HPA that gets no recommendation.
func Refusal(name string, why *policy.Problem) *Result {
	return &Result{HPA: name, Reason: why.Reason, Summary: "Nothing is recommended: " + why.Message + ".", Containers: []Container{}, Notes: []string{}, Warnings: []string{}}
}

// Recommend picks the cheapest requests that keep the goal.
func Recommend(ctx context.Context, workload *Workload, prices podsize.Prices) (*Result, error) {
	if why := podsize.Check(workload.Pod); why != nil {
		return Refusal(workload.HPA, why), nil
	}
	plan := podsize.NewPlan(workload.Pod)
	result := &Result{HPA: workload.HPA, CorePrice: prices.Core, MemoryPrice: prices.GiB, Warnings: append([]string{}, workload.Warnings...)}
	now, chosen := trial{requests: workload.Pod.Requests()}, trial{requests: plan.At(plan.AmpleCPU)}
	now.Pods, chosen.Pods = workload.RecordedPods, workload.RecordedPods
	cost := func(one *trial) float64 {
		return podsize.HoursInMonth * one.Pods * prices.Of(workload.Pod.Reserved(one.requests))
	}
	if workload.Replay != nil {
		replay, err := workload.Replay(ctx)
		if err != nil {
			return nil, err
		}
		found := search{Replay: replay, plan: plan, cost: cost}
		if err := found.run(ctx, now.requests, workload.MinReplicas); err != nil {
			return nil, err
		}
		now, chosen = found.now, found.best
		result.addSearch(&found, workload.MinReplicas)
	}
	if why := plan.Refused(chosen.requests); why != nil {
		return Refusal(workload.HPA, why), nil
	}
	result.MonthlyCost, result.MonthlySaving = cost(&now), cost(&now)-cost(&chosen)
	result.addContainers(workload.Pod, plan, chosen.requests)
	result.addTarget(workload.Target)
	result.summarize()
	return result, nil
}

func (r *Result) addContainers(of *podsize.Pod, plan *podsize.Plan, requests []podsize.Size) {
	limits := plan.Limits(requests)
	for i := range of.Containers {
		one, peak := &of.Containers[i], of.Containers[i].Usage.Peak().Rounded()
		r.Containers = append(r.Containers, Container{
			Name: one.Name, Resources: resourcesOf(requests[i], limits[i]), Current: resourcesOf(one.Request, one.Limit),
			PeakCPU: peak.CPU, PeakMemory: int64(peak.Memory),
		})
	}
	r.Notes = append([]string{}, plan.Notes(requests)...)
}

// addTarget restates the HPA's target for the new request, and warns if a pod could then fail to reach it.
func (r *Result) addTarget(target hpa.CPUTarget) {
	before, after := r.requested(target.Container)
	if target == (hpa.CPUTarget{}) || after.CPU == before.CPU || before.CPU == 0 {
		return
	}
	cores := target.Share(before.CPU) * before.CPU
	if target.Percent > 0 {
		r.CPUTarget = &Target{Current: target.Percent, Rescaled: hpa.Rescale(target.Percent, before.CPU/after.CPU), Cores: cores}
	}
	if cores > pod.HighestTarget*after.CPU && after.CPU < before.CPU {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The HPA's CPU target still means %s a pod, which is %.0f%% of the new request. "+
			"On a node with no CPU to spare a pod cannot reach that, so that metric would add no pods if the load outgrew the record. "+
			"To scale on the request alone, lower the target to %.0f%% of it, or %s.",
			podsize.Cores(cores), 100*cores/after.CPU, 100*podsize.BusyShare, podsize.Cores(podsize.BusyShare*after.CPU)))
	}
}
