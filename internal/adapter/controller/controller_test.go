package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/spf13/pflag"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/pkg/provider"
)

func TestHandOverLeavesNoGapAndNoScaleDown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deploy("web")
		w.setCores("web", 0.2)
		first := w.start()
		time.Sleep(7 * time.Minute)
		second := w.start()
		time.Sleep(5 * time.Second)
		if !second.Ready() || first.value("web") != 2 || second.value("web") != 2 {
			w.Fatalf("the replicas serve %d and %d; want 2", first.value("web"), second.value("web"))
		}
		first.stop()
		for elapsed := range 290 {
			// For a moment the old leader's value stands.
			if got := second.value("web"); got != testPods && (elapsed > 5 || got != 2) {
				w.Fatalf("%d s after the hand-over it serves %d", elapsed, got)
			}
			time.Sleep(time.Second)
		}
		w.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonRestored)
		w.wantReason("web", v1alpha1.ConditionConfigured, "BaselineAssumed")
		w.wantReason("web", v1alpha1.ConditionHealthy, v1alpha1.ReasonNoProblems)
		if time.Sleep(time.Minute); second.value("web") != 2 {
			w.Errorf("after the hold it serves %d", second.value("web"))
		}
	})
}

func TestValueAndGaugeLapseWithNoLeader(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deploy("web")
		only := w.start()
		time.Sleep(20 * time.Second)
		only.stop()
		gauges := func() int { return testutil.CollectAndCount(only, "foresail_desired_replicas") }
		if time.Sleep(45 * time.Second); only.value("web") != testPods || gauges() != 1 {
			w.Errorf("within its life, the value is %d in %d gauges", only.value("web"), gauges())
		}
		time.Sleep(15 * time.Second)
		if _, err := only.DesiredReplicas("shop", "web"); err == nil || !strings.Contains(err.Error(), "stale") || gauges() != 0 || !only.Ready() {
			w.Errorf("after it: %v, %d gauges, ready %v", err, gauges(), only.Ready())
		}
	})
}

func TestLostLeadersValueCannotUndoAScaleUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deploy("web")
		first := w.start()
		time.Sleep(20 * time.Second)
		first.stop()
		if time.Sleep(10 * time.Second); first.value("web") != testPods {
			w.Errorf("while it would hold the count, the value is %d", first.value("web"))
		}
		hpa := &autoscalingv2.HorizontalPodAutoscaler{}
		w.must(w.Get(w.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, hpa))
		hpa.Status.DesiredReplicas = 2 * testPods // on its CPU guard
		w.must(w.Update(w.Context(), hpa))
		time.Sleep(time.Second)
		if value, err := first.DesiredReplicas("shop", "web"); !errors.Is(err, errOverdue) {
			w.Errorf("once it would lower the count: %v, %v", value, err)
		}
	})
}

func TestRecreatedPolicyIsNotServedItsPredecessorsValue(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deploy("web")
		only := w.start()
		time.Sleep(20 * time.Second)
		only.stop()
		w.must(w.Delete(w.Context(), w.policy("web")))
		time.Sleep(time.Second)
		if _, err := only.DesiredReplicas("shop", "web"); !errors.Is(err, provider.ErrUnknownPolicy) {
			w.Errorf("a deleted policy gave %v", err)
		}
		w.must(w.Create(w.Context(), &v1alpha1.ScalingPolicy{ObjectMeta: named("web")}))
		if time.Sleep(time.Second); only.value("web") != 0 {
			w.Errorf("a new policy is served %d", only.value("web"))
		}
	})
}

func TestTroubleInOnePolicyDelaysNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.onGet = func(ctx context.Context, key client.ObjectKey, _ client.Object) error {
			switch key.Name {
			case "buggy-state":
				panic("a bug")
			case "stuck-state":
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		}
		for _, name := range []string{"buggy", "stuck", "web"} {
			w.deploy(name)
		}
		only := w.start()
		if time.Sleep(3 * time.Second); only.value("web") != testPods {
			w.Errorf("the healthy policy has the value %d", only.value("web"))
		}
		time.Sleep(time.Minute)
		w.wantReason("buggy", v1alpha1.ConditionReady, v1alpha1.ReasonInternalError)
		w.wantReason("stuck", v1alpha1.ConditionState, v1alpha1.ReasonCheckpointUnavailable)
		if only.value("buggy") != 0 || only.value("stuck") != testPods || testutil.ToFloat64(only.metrics.panics) < 4 {
			w.Errorf("the others have %d and %d", only.value("buggy"), only.value("stuck"))
		}
		if problems, err := testutil.CollectAndLint(only); err != nil || len(problems) > 0 {
			w.Errorf("the Prometheus metrics: %v, %v", problems, err)
		}

		w.locked(func() { w.onGet = nil })
		time.Sleep(time.Minute)
		w.wantReason("buggy", v1alpha1.ConditionReady, v1alpha1.ReasonServing)
		w.wantReason("stuck", v1alpha1.ConditionState, v1alpha1.ReasonNew)
	})
}

func TestWritesAreSpreadAndLimited(t *testing.T) {
	inWorld(t, func(w *world) {
		const policies = 40 // enough for a refresh each minute to pass the limit
		for i := range policies {
			w.deploy(fmt.Sprintf("app-%02d", i))
		}
		only := w.start()
		statuses := func() float64 { return testutil.ToFloat64(only.metrics.writes.WithLabelValues("status", "ok")) }
		time.Sleep(10 * time.Minute)
		before := statuses()
		time.Sleep(5 * time.Minute)
		if perSecond := (statuses() - before) / 300; perSecond > 0.51 || perSecond < 0.4 {
			w.Errorf("%.2f statuses a second under steady load", perSecond)
		}
		moments := map[int64]bool{}
		w.locked(func() {
			for name, times := range w.saves {
				if moments[times[0].Unix()] = true; len(times) > 2 || (len(times) == 2 && times[1].Sub(times[0]) < savePeriod) {
					w.Errorf("%s was saved at %v", name, times)
				}
			}
			if len(w.saves) != policies || len(moments) < policies/4 {
				w.Errorf("%d policies were first saved, at %d moments", len(w.saves), len(moments))
			}
		})
	})
}

func steadyHistory(request history.Request) *history.History {
	past := &history.History{Step: time.Minute}
	for at := request.To.Add(-2 * time.Hour); at.Before(request.To); at = at.Add(past.Step) {
		past.Observations = append(past.Observations, policy.Observation{Time: at, Replicas: 4, Ready: 4, CPU: new(2.8), CPUPods: 4, CPURequest: request.CPURequest})
	}
	return past
}

func TestWarmStartsTakeTurnsRetryAndBlockNoDecision(t *testing.T) {
	inWorld(t, func(w *world) {
		names := []string{"a", "b", "c", "d", "e"}
		for _, name := range names {
			w.deploy(name)
		}
		var running, fetches atomic.Int32
		withHistory := func(c *Controller) {
			c.historian = &historian{make(chan struct{}, parallelHistories), func(ctx context.Context, request history.Request) (*history.History, error) {
				defer running.Add(-1)
				if running.Add(1) > parallelHistories {
					w.Errorf("%d fetches at once", running.Load())
				}
				if first := fetches.Add(1) == 1; !sleep(ctx, 2*time.Minute) || first {
					return nil, errors.New("unavailable")
				}
				return steadyHistory(request), nil
			}}
		}
		first := w.start(withHistory)
		time.Sleep(90 * time.Second)
		for _, name := range names {
			if w.wantReason(name, v1alpha1.ConditionWarmStart, v1alpha1.ReasonPending); first.value(name) != testPods {
				w.Errorf("%s has the value %d while it waits", name, first.value(name))
			}
		}
		time.Sleep(6 * time.Minute)
		first.stop()
		w.start(withHistory)
		time.Sleep(30 * time.Second)
		for _, name := range names {
			w.wantReason(name, v1alpha1.ConditionWarmStart, v1alpha1.ReasonLearned)
			// The history, and the two minutes that passed while it was fetched.
			if got := w.policy(name).Status.ExperienceSeconds; got < 7200+120 {
				w.Errorf("%s has %d s of experience", name, got)
			}
		}
		if got := int(fetches.Load()); got != len(names)+1 {
			w.Errorf("%d fetches; want one each and one retry", got)
		}
	})
}

func TestHoldFollowsTheCountButNotASurge(t *testing.T) {
	var settings settings.Settings
	settings.Rules.Max, settings.BaselineRules.Down.Window = 30, 5*time.Minute
	var held hold
	for _, step := range []struct {
		second, replicas int
		rollout          bool
		want             int
	}{
		{0, 10, false, 10}, {15, 20, false, 20}, {30, 22, true, 20}, {45, 24, true, 20}, {60, 5, true, 5},
		{75, 40, false, 30}, {300, 10, false, 0}, {315, 12, false, 0},
	} {
		observed := policy.Observation{Time: time.Unix(int64(1e9+step.second), 0), Replicas: step.replicas, Rollout: step.rollout}
		if got := held.floor(&observed, &settings); got != step.want {
			t.Errorf("%+v: the floor is %d", step, got)
		}
	}
}

func TestFastClockScalesTimesAndStartup(t *testing.T) {
	epoch := time.Unix(1e9, 0)
	fast := clock{15, epoch}
	observed := policy.Observation{Time: epoch.Add(4 * time.Second), CPUTime: epoch.Add(3 * time.Second), StartupSeconds: 2}
	fast.rescale(&observed)
	want := policy.Observation{Time: epoch.Add(time.Minute), CPUTime: epoch.Add(45 * time.Second), StartupSeconds: 30}
	if observed != want || fast.interval() != time.Second || !fast.wallTime(want.Time).Equal(epoch.Add(4*time.Second)) {
		t.Errorf("got %+v, every %s", observed, fast.interval())
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, flag := range []string{
		"--namespace=", "--query-namespaces=shop,Bank", "--query-namespace-label=a-b", "--time-scale=0", "--time-scale=NaN",
		"--lease-duration=1s", "--lease-duration=2500ms", "--warm-start=-1h", "--warm-start=400h", "--warm-start-qps=0",
	} {
		var options Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		name, _, _ := strings.Cut(flag, "=")
		if err := errors.Join(options.check(), flags.Parse([]string{flag})); err != nil {
			t.Fatal(err)
		}
		if err := options.check(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", flag, err)
		}
	}
}
