package backtest

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// swings is true of a fleet whose pods are idle for most of their lives, and live for under a quarter of an hour.
func swings(fleet *run, podRate float64) bool {
	const startsInPodHour = 4
	busyHours := fleet.Requests / podRate / time.Hour.Seconds()
	return fleet.PodHours > 2*busyHours && float64(fleet.Starts) > startsInPodHour*fleet.PodHours
}

func queueAssumptions(c *Comparison, set *setup, scene *scenario, all *runs) (said sentences) {
	settings, pod := &set.settings, &set.pod
	target := "a target of " + c.Current.targetName()
	if set.scalesOnQueue() {
		target = fmt.Sprintf("a target of %s messages a pod", figure(settings.Queue.Baseline))
		if settings.HasCPUMetric() {
			target += fmt.Sprintf(", a CPU target of %d%%", percentOf(set.target()))
		}
	}
	said.describeHPA(set, target, "--backlog-per-pod")
	if current, adopted := set.operators(); current != nil {
		said.add("KEDA polls every %s, wakes on a backlog over %s, and goes to zero after %s with no messages. With Foresail, that cool-down is %s.",
			formatDuration(current.Polling), figure(current.Activation), formatDuration(current.Cooldown), formatDuration(adopted.Cooldown))
	}
	said.add("Messages are taken in order, none is dropped, and one is late after %s. A pod is ready in %s (%s). Nodes always have room.",
		formatDuration(settings.Queue.MaxWait), formatDuration(pod.startup), pod.startupSource)
	if settings.HasCPUMetric() {
		source := "assumed"
		if scene.cpuMeasured {
			source = "from the recorded CPU"
		}
		said.add("A fully busy pod uses %s of its CPU request of %s (%s).", percent(scene.service.FullCPU), figure(pod.request), source)
	} else if !pod.requestKnown && set.options.Price == 0 {
		said.add("A pod is priced as if it requested %s core (--cpu-request).", figure(pod.request))
	}
	said = slices.Concat(said, scene.assumptions)
	var guards []string
	if settings.Queue.Guard > 0 {
		guards = append(guards, fmt.Sprintf("a queue guard of %s messages a pod", figure(settings.Queue.Guard)))
	}
	if settings.HasCPUMetric() {
		guards = append(guards, fmt.Sprintf("a CPU guard of %d%%", percentOf(settings.Guard.Share(pod.request))))
	}
	aim := slices.Insert(guards, 0, fmt.Sprintf("an objective of %s of messages in time (--objective, --max-wait)", c.Objective))
	said.add("Foresail runs %s with %s. It starts knowing nothing, not even a pod's rate, and its learning is counted.", c.Algorithm, strings.Join(aim, ", and "))
	said.add("The best target is the cheapest of %d on the queue's length, with the HPA's other settings, that keeps late messages within %s, or within Foresail's if that is up to a tenth more.",
		len(all.sweep), percent(c.Goal))
	said.describePrice(c, set)
	return said
}
