package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/runner"
	"github.com/foresail-dev/foresail/internal/adapter/serve"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/pkg/provider"
)

func TestHandOverLeavesNoGapAndNoScaleDown(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		c.setCores("web", 0.2)
		first := c.start()
		time.Sleep(7 * time.Minute)
		second := c.start()
		time.Sleep(5 * time.Second)
		if !second.Ready() || first.value("web") != 2 || second.value("web") != 2 {
			c.Fatalf("the replicas serve %d and %d; want 2", first.value("web"), second.value("web"))
		}
		first.stop()
		for elapsed := range 290 {
			// For a moment the old leader's value stands.
			if got := second.value("web"); got != testPods && (elapsed > 5 || got != 2) {
				c.Fatalf("%d s after the hand-over it serves %d", elapsed, got)
			}
			time.Sleep(time.Second)
		}
		c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonRestored)
		c.wantReason("web", v1alpha1.ConditionConfigured, "BaselineAssumed")
		c.wantReason("web", v1alpha1.ConditionHealthy, v1alpha1.ReasonNoProblems)
		time.Sleep(time.Minute)
		if second.value("web") != 2 {
			c.Errorf("after the hold it serves %d", second.value("web"))
		}
	})
}

func TestValueAndGaugeLapseWithNoLeader(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		only := c.start()
		time.Sleep(20 * time.Second)
		only.stop()
		gauges := func() int { return testutil.CollectAndCount(only, "foresail_desired_replicas") }
		time.Sleep(45 * time.Second)
		if only.value("web") != testPods || gauges() != 1 {
			c.Errorf("within its life, the value is %d in %d gauges", only.value("web"), gauges())
		}
		time.Sleep(15 * time.Second)
		if _, err := only.DesiredReplicas("shop", "web"); err == nil || !strings.Contains(err.Error(), "stale") || gauges() != 0 || !only.Ready() {
			c.Errorf("after it: %v, %d gauges, ready %v", err, gauges(), only.Ready())
		}
	})
}

func TestLostLeadersValueCannotUndoAScaleUp(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		first := c.start()
		time.Sleep(20 * time.Second)
		first.stop()
		time.Sleep(10 * time.Second)
		if first.value("web") != testPods {
			c.Errorf("while it would hold the count, the value is %d", first.value("web"))
		}
		hpa := &autoscalingv2.HorizontalPodAutoscaler{}
		c.must(c.Get(c.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, hpa))
		hpa.Status.DesiredReplicas = 2 * testPods // on its CPU guard
		c.must(c.Update(c.Context(), hpa))
		time.Sleep(time.Second)
		if value, err := first.DesiredReplicas("shop", "web"); !errors.Is(err, serve.ErrOverdue) {
			c.Errorf("once it would lower the count: %v, %v", value, err)
		}
	})
}

func TestRecreatedPolicyIsNotServedItsPredecessorsValue(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		only := c.start()
		time.Sleep(20 * time.Second)
		only.stop()
		c.must(c.Delete(c.Context(), c.policy("web")))
		time.Sleep(time.Second)
		if _, err := only.DesiredReplicas("shop", "web"); !errors.Is(err, provider.ErrUnknownPolicy) {
			c.Errorf("a deleted policy gave %v", err)
		}
		c.must(c.Create(c.Context(), &v1alpha1.ScalingPolicy{ObjectMeta: named("web")}))
		time.Sleep(time.Second)
		if only.value("web") != 0 {
			c.Errorf("a new policy is served %d", only.value("web"))
		}
	})
}

func TestTroubleInOnePolicyDelaysNoOther(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.onGet = func(ctx context.Context, key client.ObjectKey, _ client.Object) error {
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
			c.deploy(name)
		}
		only := c.start()
		time.Sleep(3 * time.Second)
		if only.value("web") != testPods {
			c.Errorf("the healthy policy has the value %d", only.value("web"))
		}
		time.Sleep(time.Minute)
		c.wantReason("buggy", v1alpha1.ConditionReady, v1alpha1.ReasonInternalError)
		c.wantReason("stuck", v1alpha1.ConditionState, v1alpha1.ReasonCheckpointUnavailable)
		if only.value("buggy") != 0 || only.value("stuck") != testPods || testutil.ToFloat64(only.counters.Panics) < 4 {
			c.Errorf("the others have %d and %d", only.value("buggy"), only.value("stuck"))
		}
		if problems, err := testutil.CollectAndLint(only); err != nil || len(problems) > 0 {
			c.Errorf("the Prometheus metrics: %v, %v", problems, err)
		}

		c.locked(func() { c.onGet = nil })
		time.Sleep(time.Minute)
		c.wantReason("buggy", v1alpha1.ConditionReady, v1alpha1.ReasonServing)
		c.wantReason("stuck", v1alpha1.ConditionState, v1alpha1.ReasonNew)
	})
}

func TestWritesAreSpreadAndLimited(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		const policies = 40 // enough for a refresh each minute to pass the limit
		for i := range policies {
			c.deploy(fmt.Sprintf("app-%02d", i))
		}
		only := c.start()
		statuses := func() float64 { return testutil.ToFloat64(only.counters.Writes.WithLabelValues("status", "ok")) }
		time.Sleep(10 * time.Minute)
		before := statuses()
		time.Sleep(5 * time.Minute)
		if perSecond := (statuses() - before) / 300; perSecond > 0.51 || perSecond < 0.4 {
			c.Errorf("%.2f statuses a second under steady load", perSecond)
		}
		moments := map[int64]bool{}
		c.locked(func() {
			for name, times := range c.saves {
				moments[times[0].Unix()] = true
				if len(times) > 2 || (len(times) == 2 && times[1].Sub(times[0]) < runner.SavePeriod) {
					c.Errorf("%s was saved at %v", name, times)
				}
			}
			if len(c.saves) != policies || len(moments) < policies/4 {
				c.Errorf("%d policies were first saved, at %d moments", len(c.saves), len(moments))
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
	inFakeCluster(t, func(c *fakeCluster) {
		names := []string{"a", "b", "c", "d", "e"}
		for _, name := range names {
			c.deploy(name)
		}
		var running, fetches atomic.Int32
		withHistory := func(connected *clients) {
			connected.fetchHistory = func(ctx context.Context, request history.Request) (*history.History, error) {
				defer running.Add(-1)
				if running.Add(1) > runner.ParallelHistories {
					c.Errorf("%d fetches at once", running.Load())
				}
				if first := fetches.Add(1) == 1; !clock.Sleep(ctx, 2*time.Minute) || first {
					return nil, errors.New("unavailable")
				}
				return steadyHistory(request), nil
			}
		}
		first := c.start(withHistory)
		time.Sleep(90 * time.Second)
		for _, name := range names {
			c.wantReason(name, v1alpha1.ConditionWarmStart, v1alpha1.ReasonPending)
			if first.value(name) != testPods {
				c.Errorf("%s has the value %d while it waits", name, first.value(name))
			}
		}
		time.Sleep(6 * time.Minute)
		first.stop()
		c.start(withHistory)
		time.Sleep(30 * time.Second)
		for _, name := range names {
			c.wantReason(name, v1alpha1.ConditionWarmStart, v1alpha1.ReasonLearned)
			// The history, and the two minutes that passed while it was fetched.
			if got := c.policy(name).Status.ExperienceSeconds; got < 7200+120 {
				c.Errorf("%s has %d s of experience", name, got)
			}
		}
		if got := int(fetches.Load()); got != len(names)+1 {
			c.Errorf("%d fetches; want one each and one retry", got)
		}
	})
}

func TestManyWarmStartsReadTheLastTwoDaysFirst(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		const policies = 30
		for i := range policies {
			c.deploy(fmt.Sprint("app-", i))
		}
		spans := map[string][]time.Duration{}
		var lastFirst, firstSecond time.Time
		c.start(func(connected *clients) {
			connected.fetchHistory = func(ctx context.Context, request history.Request) (*history.History, error) {
				c.locked(func() {
					name := request.Workload.Name
					spans[name] = append(spans[name], request.To.Sub(request.From).Round(time.Hour))
					if len(spans[name]) == 1 {
						lastFirst = time.Now()
					} else if firstSecond.IsZero() {
						firstSecond = time.Now()
					}
				})
				clock.Sleep(ctx, 5*time.Second)
				return steadyHistory(request), nil
			}
		})
		began := time.Now()
		time.Sleep(3 * time.Minute)
		c.locked(func() {
			const recent, whole = 48 * time.Hour, 336 * time.Hour
			twice := 0
			for name, read := range spans {
				if slices.Equal(read, []time.Duration{recent, whole}) {
					twice++
				} else if !slices.Equal(read, []time.Duration{whole}) {
					c.Errorf("%s read the spans %v", name, read)
				}
			}
			if len(spans) != policies || twice < policies/3 {
				c.Errorf("%d policies read history, %d of them the last two days first", len(spans), twice)
			}
			// Four at a time for 5 s each, with no wait for the next round.
			if lastFirst.Sub(began) > 40*time.Second || firstSecond.Before(lastFirst) {
				c.Errorf("the last first turn came after %s, and the first second turn after %s", lastFirst.Sub(began), firstSecond.Sub(began))
			}
		})
	})
}

func TestWarmStartKeepsTheSaving(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		began := time.Now()
		c.start(func(connected *clients) {
			connected.fetchHistory = func(ctx context.Context, request history.Request) (*history.History, error) {
				clock.Sleep(ctx, 15*time.Minute)
				return steadyHistory(request), nil
			}
		})
		time.Sleep(17 * time.Minute)
		c.wantReason("web", v1alpha1.ConditionWarmStart, v1alpha1.ReasonLearned)
		if saving := c.policy("web").Status.Saving; saving == nil || saving.Since.Sub(began) > time.Minute || saving.BaselinePodHours < 1 {
			c.Errorf("after 17 minutes of four pods, the saving is %+v", saving)
		}
	})
}

func TestEventsMarkTheEndOfLearningAndAPause(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		first := c.start()
		want := func(ended, paused, resumed int) {
			c.Helper()
			if got := []int{c.events("LearningEnded"), c.events("Paused"), c.events("Resumed")}; !slices.Equal(got, []int{ended, paused, resumed}) {
				c.Errorf("LearningEnded, Paused and Resumed came %v times", got)
			}
		}
		time.Sleep(10 * time.Minute)
		want(0, 0, 0)
		time.Sleep(time.Hour)
		want(1, 0, 0)
		c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"} })
		time.Sleep(10 * time.Minute)
		first.stop()
		c.start()
		time.Sleep(time.Minute)
		want(1, 1, 0)
		c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Annotations = nil })
		time.Sleep(5 * time.Second)
		want(1, 1, 1)
	})
}

func TestOnlyPoliciesPastTheLimitAreRefused(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.flags = []string{"--max-policies-per-namespace=2"}
		only := c.start()
		for _, name := range []string{"web", "cart", "api"} {
			c.deploy(name)
			time.Sleep(20 * time.Second)
		}
		c.wantReason("api", v1alpha1.ConditionReady, v1alpha1.ReasonTooManyPolicies)
		if entries := only.server.View().Entries; len(entries) != 2 || only.value("web") != testPods || only.value("cart") != testPods {
			c.Errorf("the snapshot holds %v", entries)
		}
		c.must(c.Delete(c.Context(), c.policy("web")))
		time.Sleep(5 * time.Second)
		c.wantReason("api", v1alpha1.ConditionReady, v1alpha1.ReasonServing)
	})
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, flag := range []string{
		"--namespace=", "--query-namespaces=shop,Bank", "--query-namespace-label=a-b", "--time-scale=0", "--time-scale=NaN",
		"--lease-duration=1s", "--lease-duration=2500ms", "--warm-start=-1h", "--warm-start=400h", "--warm-start-qps=0",
		"--prometheus-qps=0", "--prometheus-qps=Inf", "--max-policies-per-namespace=0", "--max-policies-per-namespace=9000",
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

func TestASmallCanaryHasAReasonOfItsOwn(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		c.deploy("web")
		c.scale("web", 40)
		only := c.start()
		time.Sleep(20 * time.Second)
		// The HPA writes the canary's pods back into the count, and takes them out again.
		for _, replicas := range []int32{40, 44, 40} {
			c.scale("web", replicas)
			deployment := &appsv1.Deployment{}
			c.must(c.Get(c.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, deployment))
			deployment.Status.Replicas, deployment.Status.UpdatedReplicas = replicas+4, 4
			c.must(c.Status().Update(c.Context(), deployment))
			time.Sleep(15 * time.Second)
		}
		if _, err := only.DesiredReplicas("shop", "web"); err == nil {
			c.Error("there is a value")
		}
		c.wantReason("web", v1alpha1.ConditionReady, v1alpha1.ReasonHeldForRollout)
	})
}
