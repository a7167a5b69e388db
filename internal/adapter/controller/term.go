package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/mirror"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
)

const (
	// finalSaveTimeout is how long a leader that is shutting down may keep its successor waiting.
	finalSaveTimeout = 20 * time.Second
	// parallelCheckpoints loads 1,000 policies in seconds without flooding the API server.
	parallelCheckpoints = 16
)

// term is one spell as leader. Nothing in it outlives the Lease: the next term starts from the API server's state.
type term struct {
	*Controller
	// clock has the epoch that all of a cluster's terms share.
	clock    clock
	policies *mirror.Mirror[v1alpha1.ScalingPolicy]
	hpas     *mirror.Mirror[autoscalingv2.HorizontalPodAutoscaler]
	cluster  *signals.Cluster
	board    *board
	statuses *statusWriter
	// checkpointTurns is a semaphore.
	checkpointTurns chan struct{}

	// runners belongs to the goroutine in decide.
	runners map[types.NamespacedName]*runner
	steps   sync.WaitGroup
	// changedPolicies and changedHPAs hold keys that should not wait for the next round.
	changedPolicies, changedHPAs sync.Map
}

// lead runs a term until holding ends, because the Lease is lost, or running does, at shutdown.
func (c *Controller) lead(holding, running context.Context) {
	holding, depose := context.WithCancel(holding)
	defer depose()
	ctx, stop := context.WithCancel(holding)
	defer stop()
	defer context.AfterFunc(running, stop)()

	writer := snapshot.NewWriter(c.api, c.options.Namespace, c.options.Identity, c.leads)
	epoch, claimed := c.claim(ctx, writer)
	if !claimed {
		return
	}
	t := c.newTerm(ctx, epoch)
	c.term.Store(t)
	defer c.term.Store(nil)

	var loops sync.WaitGroup
	loops.Go(func() { t.publish(ctx, writer, depose) })
	loops.Go(func() { t.statuses.run(ctx) })
	t.decide(ctx)
	t.steps.Wait()
	loops.Wait()
	if holding.Err() == nil {
		t.saveAll(holding)
	}
}

// claim takes over the snapshot. Its creation is the epoch, so that a fast clock runs on across restarts.
func (c *Controller) claim(ctx context.Context, writer *snapshot.Writer) (epoch time.Time, claimed bool) {
	for {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		epoch, err := writer.Claim(limited)
		cancel()
		if err == nil {
			return epoch, true
		}
		klog.ErrorS(err, "Cannot take over the snapshot")
		if errors.Is(err, errDeposed) || !sleep(ctx, time.Second) {
			return time.Time{}, false
		}
	}
}

func (c *Controller) newTerm(ctx context.Context, epoch time.Time) *term {
	t := &term{
		Controller: c, clock: clock{c.clock.scale, epoch},
		cluster:         signals.Watch(ctx, c.api, c.podMetrics),
		board:           newBoard(c.snapshot.View()),
		checkpointTurns: make(chan struct{}, parallelCheckpoints),
		runners:         map[types.NamespacedName]*runner{},
	}
	t.policies = mirror.Start(ctx, c.api, mirror.Kind[*v1alpha1.ScalingPolicy, v1alpha1.ScalingPolicy]{
		Object: &v1alpha1.ScalingPolicy{}, List: &v1alpha1.ScalingPolicyList{}, Trim: trimPolicy,
		Changed: func(key types.NamespacedName, before, after *v1alpha1.ScalingPolicy) {
			if !samePolicy(before, after) {
				t.changedPolicies.Store(key, nil)
			}
		},
	})
	t.hpas = mirror.Start(ctx, c.api, mirror.Kind[*autoscalingv2.HorizontalPodAutoscaler, autoscalingv2.HorizontalPodAutoscaler]{
		Object: &autoscalingv2.HorizontalPodAutoscaler{}, List: &autoscalingv2.HorizontalPodAutoscalerList{}, Trim: trimHPA,
		Changed: func(key types.NamespacedName, before, after *autoscalingv2.HorizontalPodAutoscaler) {
			if !sameHPA(before, after) {
				t.changedHPAs.Store(key, nil)
			}
		},
	})
	t.statuses = newStatusWriter(t)
	return t
}

func trimPolicy(full *v1alpha1.ScalingPolicy) *v1alpha1.ScalingPolicy {
	trimmed := &v1alpha1.ScalingPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, UID: full.UID, Generation: full.Generation},
		Spec:       full.Spec, Status: full.Status,
	}
	for _, name := range []string{v1alpha1.PausedAnnotation, v1alpha1.ResetAnnotation} {
		if value, set := full.Annotations[name]; set {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, name, value)
		}
	}
	return trimmed
}

func trimHPA(full *autoscalingv2.HorizontalPodAutoscaler) *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, UID: full.UID}, Spec: full.Spec}
}

// samePolicy ignores the status.
func samePolicy(a, b *v1alpha1.ScalingPolicy) bool {
	return a == b || (a != nil && b != nil && equality.Semantic.DeepEqual(&a.ObjectMeta, &b.ObjectMeta))
}

func sameHPA(a, b *autoscalingv2.HorizontalPodAutoscaler) bool {
	return a == b || (a != nil && b != nil && a.UID == b.UID && equality.Semantic.DeepEqual(&a.Spec, &b.Spec))
}

func (t *term) hpaOf(policy *v1alpha1.ScalingPolicy) types.NamespacedName {
	return types.NamespacedName{Namespace: policy.Namespace, Name: policy.HPAName()}
}

// saveAll writes every checkpoint, once no step is running.
func (t *term) saveAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, finalSaveTimeout)
	defer cancel()
	var saves errgroup.Group
	saves.SetLimit(parallelCheckpoints)
	for _, one := range t.runners {
		saves.Go(func() (err error) {
			defer t.contain(one.key, func() { err = errPanic })
			if one.learner != nil {
				err = one.learner.save(ctx)
			}
			return err
		})
	}
	if err := saves.Wait(); err != nil {
		klog.ErrorS(cmp.Or(ctx.Err(), err), "Some checkpoints were not saved at shutdown; those policies will resume from their last")
	}
}
