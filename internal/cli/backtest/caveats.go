package backtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// learningTime is a day in which to see the daily pattern, and some time to use it.
const learningTime = 36 * time.Hour

// sentences collects what a result says about itself.
type sentences []string

func (s *sentences) add(format string, arguments ...any) {
	*s = append(*s, fmt.Sprintf(format, arguments...))
}

func warnings(c *Comparison, set *setup, scene *scenario, all *runs) []string {
	said := append(sentences{}, scene.warnings...)
	if len(set.others) > 0 {
		said.add("The HPA also scales on %s, which is not replayed. Adoption keeps it, so it may hold pods that these figures save.", strings.Join(set.others, ", "))
	}
	if set.isQueue() && set.settings.Rules.Min > 0 && set.subject.HPA != nil && set.subject.Scaled == nil {
		if name, byKEDA := keda.OwnerOf(set.subject.HPA); byKEDA {
			said.add("This HPA is KEDA's, and only its ScaledObject %q says whether it goes to zero. That was not read, so the replay does not.", name)
		}
	}
	if set.scalesOnQueue() && c.Check == nil && swings(all.current, scene.service.PodRate) {
		said.add("The replayed HPA swings: it empties the queue, drops its pods and starts them again. The real one may be steadier and cheaper if its metric counts messages in hand, as its history in Prometheus would show.")
	}
	if c.duration() < learningTime {
		said.add("In %s Foresail cannot learn the daily pattern, and the load may not be typical.", formatDuration(c.duration()))
	}
	if skipped := c.To.Sub(c.From) - scene.counted(); skipped > 0 {
		said.add("Gaps of over %s are left out of every total: %s in all.", formatDuration(longGap), formatDuration(skipped))
	}
	if record := scene.record; record != nil && c.Objective != "" && c.Queue == nil && all.foresail.utilization() > record.busiest {
		said.add("Foresail runs pods at %s CPU on average, and the real ones were seldom over %s. How they fare there is an estimate.", percent(all.foresail.utilization()), percent(record.busiest))
	}
	if window := set.settings.Rules.Down.Window; window > 0 {
		said.add("The adopted HPA keeps a scale-down window of %s, which limits the saving.", formatDuration(window))
	}
	return said
}

func assumptions(c *Comparison, set *setup, scene *scenario, all *runs) []string {
	if set.isQueue() {
		return queueAssumptions(c, set, scene, all)
	}
	var said sentences
	settings, pod := &set.settings, &set.pod
	said.describeHPA(set, fmt.Sprintf("a CPU target of %d%%", percentOf(set.target())), "--cpu-target")
	limit := "no limit"
	if pod.limit > 0 {
		limit = "a limit of " + figure(pod.limit)
	}
	if !pod.requestKnown || !pod.limitKnown {
		limit += " (assumed unless given: --cpu-request, --cpu-limit)"
	}
	said.add("A pod has a CPU request of %s and %s. It idles at %s of its request, is full at %s, and is ready in %s (%s). Nodes always have room.",
		figure(pod.request), limit, percent(pod.idle), percent(pod.full), formatDuration(pod.startup), pod.startupSource)
	said = slices.Concat(said, scene.assumptions, []string{describeCurve(c, pod, scene)})
	aim := "CPU alone"
	if c.Objective != "" {
		aim = "an objective of " + c.Objective + " good requests (--objective, --cpu-only)"
	}
	said.add("Foresail runs %s with %s, and a CPU guard of %d%%. It starts knowing nothing, and its learning is counted.", c.Algorithm, aim, percentOf(settings.Guard.Share(pod.request)))
	said.add("The best target is the cheapest of %d, with the HPA's other settings, that keeps %s within %s, or within Foresail's if that is up to a tenth more.",
		len(all.sweep), c.badWords(), percent(c.Goal))
	said.describePrice(c, set)
	return said
}

// describeHPA takes its target in words, and the flag that sets it.
func (s *sentences) describeHPA(set *setup, target, flag string) {
	baseline := &set.settings.BaselineRules
	rules := fmt.Sprintf("%s, %d to %d replicas and a scale-down window of %s", target, baseline.Min, baseline.Max, formatDuration(baseline.Down.Window))
	switch {
	case set.subject.HPA == nil:
		s.add("No HPA was given (-f), so it has %s (%s, --min-replicas, --max-replicas).", rules, flag)
	case set.adopted:
		s.add("The HPA already reads Foresail's metric. Its baseline is replayed, with %s.", rules)
	default:
		s.add("The HPA has %s throughout.", rules)
	}
}

func (s *sentences) describePrice(c *Comparison, set *setup) {
	if set.options.Price > 0 {
		s.add("A pod-hour costs %s (--price). Money is saved only if nodes are removed too.", money(c.Price))
	} else {
		s.add("A pod-hour costs %s, at %s a core-hour (--price, --core-price). Money is saved only if nodes are removed too.", money(c.Price), money(set.options.CorePrice))
	}
}

func describeCurve(c *Comparison, pod *simulatedPod, scene *scenario) string {
	var points []string
	for _, short := range []float64{0.3, 0.2, 0.1} {
		fullness := scene.curve.knee * (1 - short)
		points = append(points, fmt.Sprintf("%s at %d%% CPU", percent(scene.curve.badShare(fullness)), percentOf(pod.idle+fullness*(pod.full-pod.idle))))
	}
	shape := strings.Join(points, ", ")
	switch {
	case c.Objective == "":
		return "Overload is the share of the load that a typical queue would serve late: " + shape + "."
	case scene.fitted():
		return fmt.Sprintf("Bad requests follow a curve fitted to the record, which seldom goes past %s CPU: %s.", percent(scene.record.busiest), shape)
	}
	return "Bad requests follow an assumed curve, not your service's, and the saving rests on it: " + shape + "."
}
