package backtest

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
)

const (
	// lowestTarget and targetsTried set the CPU targets tried in hindsight: every percent from 10% to 100%, for a pod that is full at its request.
	lowestTarget, targetsTried = 10, 91
	// quickStride is the gap between the targets of a quick sweep, which then fills in those round the best.
	quickStride = 5
	// reportEvery is the steps between progress reports, and between checks for Ctrl-C.
	reportEvery = 1024
)

// run is how one scaler fared, over the steps that count.
type run struct {
	sim.Outcome
	// target is the HPA's, as a share of the request; 0 for Foresail.
	target float64
	// overloaded is the time that there was more load than full pods could take.
	overloaded time.Duration
	// cores and coresRequested are sums over the steps, of the ready pods.
	cores, coresRequested float64
	// steps counts them all, and atMin and atMax those at the HPA's bounds.
	steps, atMin, atMax int
	// These have a value for each step, if the run was kept. bad is in requests, and needed is the load in full pods.
	replicas, bad, needed []float64
}

func (r *run) utilization() float64 {
	return r.cores / max(r.coresRequested, math.SmallestNonzeroFloat64)
}

// runs are the scalers compared.
type runs struct {
	current, best, foresail *run
	// sweep is the HPA at each target tried.
	sweep []*run
	// goal is the share of bad requests to keep within; bestKeeps is false if no target does.
	goal      float64
	bestKeeps bool
}

// replay runs one scaler. Every scaler meets the same load, noise and first pods.
func replay(ctx context.Context, set *setup, scene *scenario, scaler sim.Scaler, keep bool, progress func(done, total int)) (*run, error) {
	service, rules := scene.service, &set.settings.Rules
	headroom := set.pod.fullness(set.pod.reach)
	if service.InitialPods == 0 {
		needed := scene.load.Rates[0] / service.PodRate * headroom / set.pod.fullness(min(set.target(), set.pod.full))
		service.InitialPods = rules.Clamp(int(math.Ceil(min(needed, mostReplicas))))
	}
	result, running := &run{}, service.Start(scene.load.Start, scaler)
	for step, rate := range scene.load.Rates {
		if step%reportEvery == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if progress != nil {
				progress(step, len(scene.load.Rates))
			}
		}
		before := running.Outcome
		moment := running.Serve(rate)
		if keep {
			result.replicas = append(result.replicas, float64(moment.Replicas))
			result.bad = append(result.bad, running.Bad-before.Bad)
			result.needed = append(result.needed, moment.Busy*headroom*float64(moment.Ready))
		}
		if !scene.unknown[step] {
			result.add(&before, &running.Outcome)
			result.watch(&moment, set, headroom)
		}
	}
	return result, nil
}

func (r *run) add(before, after *sim.Outcome) {
	r.PodHours += after.PodHours - before.PodHours
	r.Requests += after.Requests - before.Requests
	r.Bad += after.Bad - before.Bad
	r.Starts += after.Starts - before.Starts
}

func (r *run) watch(moment *sim.Moment, set *setup, headroom float64) {
	r.steps++
	r.cores += moment.CPU
	r.coresRequested += float64(moment.Ready) * set.pod.request
	if moment.Busy*headroom >= 1 {
		r.overloaded += sim.Step
	}
	if moment.Replicas <= set.settings.Rules.Min {
		r.atMin++
	}
	if moment.Replicas >= set.settings.Rules.Max {
		r.atMax++
	}
}

// limited tells the engine the pods' CPU limit, as the live loop does.
type limited struct {
	*engine.Engine
	limit float64
}

func (l limited) Decide(o policy.Observation) policy.Decision {
	o.CPULimit = l.limit
	return l.Engine.Decide(o)
}

func replayForesail(ctx context.Context, set *setup, scene *scenario, keep bool, progress func(done, total int)) (*run, error) {
	decider, err := engine.New(set.settings)
	if err != nil {
		return nil, err
	}
	return replay(ctx, set, scene, sim.NewAdopted(set.settings, limited{decider, set.pod.limit}), keep, progress)
}

func compare(ctx context.Context, set *setup, scene *scenario) (*runs, error) {
	stock := func(target hpa.CPUTarget, keep bool) (*run, error) {
		result, err := replay(ctx, set, scene, &sim.HPA{Rules: set.settings.BaselineRules, Target: target}, keep, nil)
		if err == nil {
			result.target = target.Share(set.pod.request)
		}
		return result, err
	}
	all, swept := &runs{}, make([]*run, targetsTried)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	group.Go(func() (err error) {
		all.foresail, err = replayForesail(ctx, set, scene, true, set.options.Progress)
		return err
	})
	group.Go(func() (err error) {
		all.current, err = stock(set.settings.Baseline, true)
		return err
	})
	// Where the record shows that pods can go past their request, so may the target.
	scale := set.pod.full * max(1, scene.curve.knee)
	sweep := func(wanted func(i int) bool) error {
		for i := range swept {
			if swept[i] == nil && wanted(i) {
				group.Go(func() (err error) {
					swept[i], err = stock(hpa.CPUTarget{Percent: max(1, int(math.Round(scale*float64(lowestTarget+i))))}, false)
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		all.sweep = slices.DeleteFunc(slices.Clone(swept), func(one *run) bool { return one == nil })
		all.chooseBest(set.settings.Budget)
		return nil
	}
	if err := sweep(func(i int) bool { return !set.options.quickSweep || i%quickStride == 0 }); err != nil {
		return nil, err
	}
	bestAt := 100*all.best.target/scale - lowestTarget
	if err := sweep(func(i int) bool { return math.Abs(float64(i)-bestAt) < quickStride }); err != nil {
		return nil, err
	}
	var err error
	if all.best != all.current {
		all.best, err = stock(hpa.CPUTarget{Percent: percentOf(all.best.target)}, true)
	}
	return all, err
}

const (
	// goalMargin is how far past its goal a fleet may end and still count as on it: a paced budget ends a little over as often as under.
	goalMargin = 1.1
	// negligibleOverload is always allowed, since a cautious HPA has next to none.
	negligibleOverload = 0.0005
)

// chooseBest finds the cheapest target that keeps the goal. It is allowed whatever margin Foresail took.
func (r *runs) chooseBest(budget float64) {
	r.goal = budget
	if budget == 0 {
		r.goal = r.current.BadShare() + negligibleOverload
	}
	allowed := min(max(r.goal, r.foresail.BadShare()), goalMargin*r.goal)
	tried := slices.Concat([]*run{r.current}, r.sweep)
	cheapest := func() (best *run) {
		for _, one := range tried {
			if one.BadShare() <= allowed && (best == nil || one.PodHours < best.PodHours) {
				best = one
			}
		}
		return best
	}
	r.best, r.bestKeeps = cheapest(), true
	if r.best != nil {
		return
	}
	// None does, so take the cheapest of those that come nearest.
	allowed = 1
	for _, one := range tried {
		allowed = min(allowed, goalMargin*one.BadShare())
	}
	r.best, r.bestKeeps = cheapest(), false
}

func (r *runs) keeps(one *run) bool { return one.BadShare() <= goalMargin*r.goal }
