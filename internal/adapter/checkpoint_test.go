package adapter

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/runner"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// learnAndStop runs the policy "web" for a while, and returns the checkpoint that it leaves.
func (c *fakeCluster) learnAndStop(span time.Duration, adjust ...func(*clients)) *v1alpha1.PolicyCheckpoint {
	first := c.start(adjust...)
	time.Sleep(span)
	first.stop()
	saved := &v1alpha1.PolicyCheckpoint{}
	c.must(c.Get(c.Context(), client.ObjectKey{Namespace: "shop", Name: "web-state"}, saved))
	return saved
}

func TestRestoredCheckpointIsReadAgain(t *testing.T) {
	for name, restore := range map[string]func(c *fakeCluster, sound *v1alpha1.PolicyCheckpoint){
		"in place": func(c *fakeCluster, sound *v1alpha1.PolicyCheckpoint) { c.must(c.Update(c.Context(), sound)) },
		"after a deletion": func(c *fakeCluster, sound *v1alpha1.PolicyCheckpoint) {
			c.must(c.Delete(c.Context(), sound))
			for c.policy("web").Status.Guard == v1alpha1.GuardCheckpoint {
				time.Sleep(5 * time.Second)
			}
			c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonNew)
			sound.ResourceVersion = ""
			c.must(c.Create(c.Context(), sound))
			time.Sleep(10 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeCluster(t, func(c *fakeCluster) {
				c.deploy("web")
				saved := c.learnAndStop(20 * time.Minute)
				saved.Spec.State[10]++
				c.must(c.Update(c.Context(), saved))
				c.start()
				time.Sleep(3 * time.Minute)
				c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonCheckpointCorrupt)

				saved.Spec.State[10]--
				restore(c, saved)
				time.Sleep(90 * time.Second)
				c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonRestored)
				if got := c.policy("web").Status.ExperienceSeconds; got < 19*60 {
					c.Errorf("it has %d s of experience; want the checkpoint's 20 minutes", got)
				}
			})
		})
	}
}

func TestFreshStartKeepsTheSaving(t *testing.T) {
	for reason, discard := range map[string]func(*fakeCluster){
		v1alpha1.ReasonReset: func(c *fakeCluster) {
			c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Annotations = map[string]string{v1alpha1.ResetAnnotation: "1"} })
		},
		v1alpha1.ReasonDiscarded: func(c *fakeCluster) {
			workload := &appsv1.Deployment{}
			c.must(c.Get(c.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, workload))
			c.must(c.Delete(c.Context(), workload))
			workload.ObjectMeta = named("web")
			c.must(c.Create(c.Context(), workload))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			inFakeCluster(t, func(c *fakeCluster) {
				c.deploy("web")
				c.start()
				time.Sleep(20 * time.Minute)
				before := c.policy("web").Status.Saving
				if before == nil || before.BaselinePodHours < 1 {
					c.Fatalf("after 20 minutes of four pods, the saving is %+v", before)
				}

				discard(c)
				time.Sleep(2 * time.Minute)
				c.wantReason("web", v1alpha1.ConditionState, reason)
				after := c.policy("web").Status.Saving
				if after == nil || !after.Since.Equal(&before.Since) || after.BaselinePodHours < before.BaselinePodHours {
					c.Errorf("the saving went from %+v to %+v", before, after)
				}
			})
		})
	}
}

func TestSlowCheckpointsHoldUpNoDecision(t *testing.T) {
	// It outlasts its time limit, as a request does that first waits behind others.
	hang := func(ctx, test context.Context) error {
		clock.Sleep(test, 70*time.Second)
		return ctx.Err()
	}
	hangOn := func(c *fakeCluster, name string) {
		c.onGet = func(ctx context.Context, key client.ObjectKey, _ client.Object) error {
			if key.Name == name {
				return hang(ctx, c.Context())
			}
			return nil
		}
	}
	for reason, slow := range map[string]func(*fakeCluster){
		v1alpha1.ReasonSaveFailed:            func(c *fakeCluster) { c.onSave = func(ctx context.Context) error { return hang(ctx, c.Context()) } },
		v1alpha1.ReasonCheckpointUnavailable: func(c *fakeCluster) { hangOn(c, "web-state") },
		v1alpha1.ReasonSeedFailed: func(c *fakeCluster) {
			c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Spec.SeedFrom = "trained" })
			hangOn(c, "trained")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			inFakeCluster(t, func(c *fakeCluster) {
				c.deploy("web")
				slow(c)
				only := c.start()
				time.Sleep(8 * time.Second)
				for range 13 * 60 {
					value, err := only.DesiredReplicas("shop", "web")
					if age := time.Since(value.Time); err != nil || age > policy.Interval+6*time.Second {
						c.Fatalf("the value is %s old: %v", age, err)
					}
					time.Sleep(time.Second)
				}
				c.wantReason("web", v1alpha1.ConditionState, reason)
			})
		})
	}
}

func TestRestartUnderAnotherAlgorithmReadsHistoryAndTheSeedAgain(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		var fetches atomic.Int32
		withHistory := func(connected *clients) {
			connected.fetchHistory = func(_ context.Context, request history.Request) (*history.History, error) {
				fetches.Add(1)
				return steadyHistory(request), nil
			}
		}
		c.deploy("web")
		saved := c.learnAndStop(time.Minute, withHistory)
		seed := state.Seal("trained", saved.Spec.Algorithm, saved.Spec.State, time.Now())
		seed.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "trained"}
		c.must(c.Create(c.Context(), seed))
		c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Spec.SeedFrom = "trained" })
		if origin := c.learnAndStop(2*time.Minute, withHistory).Spec.Origin; origin.SeededFrom != "trained" || origin.WantsHistory {
			c.Fatalf("the origin is %+v", origin)
		}

		c.edit("web", func(p *v1alpha1.ScalingPolicy) { p.Spec.Algorithm = v1alpha1.Drone })
		before := fetches.Load()
		c.learnAndStop(2*time.Minute, withHistory)
		// The seed was learned by the other algorithm.
		c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonSeedFailed)
		if got := c.policy("web").Status.ExperienceSeconds; fetches.Load() != before+1 || got < 7000 {
			c.Errorf("after %d more fetches it has %d s of experience", fetches.Load()-before, got)
		}
	})
}

func TestACheckpointInANamespaceThatIsGoingIsDroppedQuietly(t *testing.T) {
	inFakeCluster(t, func(c *fakeCluster) {
		refusal := apierrors.NewForbidden(schema.GroupResource{}, "web-state", errors.New("the namespace is being terminated"))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		c.onSave = func(context.Context) error { return refusal }
		c.deploy("web")
		only := c.start()
		time.Sleep(runner.SavePeriod + 30*time.Second)
		c.wantReason("web", v1alpha1.ConditionState, v1alpha1.ReasonNew)
		c.locked(func() {
			if tries, failures := len(c.saves["web-state"]), testutil.ToFloat64(only.counters.Writes.WithLabelValues("checkpoint", "error")); tries != 1 || failures != 0 {
				c.Errorf("%d tries and %v failures; want 1 and 0", tries, failures)
			}
		})
	})
}
