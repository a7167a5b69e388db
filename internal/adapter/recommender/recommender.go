// Package recommender fills in the status of the VerticalPodAutoscalers that name Foresail, from the sizing of their workloads' policies.
// The VPA's own updater and admission controller then resize the pods.
package recommender

import (
	"context"
	"slices"

	"golang.org/x/time/rate"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/mirror"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// A recommendation changes about daily, so only a first start has many to write.
const writesPerSecond, writeBurst = 5, 20

// Sized is a policy that has spec.sizing.
type Sized struct {
	Policy *v1alpha1.ScalingPolicy
	HPA    *autoscalingv2.HorizontalPodAutoscaler
	// Sizing is nil while it is not known, as after a fail-over. Containers are the pods' present ones, and may be empty.
	Sizing     *policy.Sizing
	Containers []policy.Container
}

// Source lists the policies that size each workload. known is false until it can tell.
type Source func() (byTarget map[signals.Target][]Sized, known bool)

// Run keeps the statuses up to date until ctx ends.
func Run(ctx context.Context, api client.WithWatch, source Source, policyClock clock.Clock, counters *metrics.Counters) {
	autoscalers := mirror.Start(ctx, api, mirror.Kind[*vpav1.VerticalPodAutoscaler, vpav1.VerticalPodAutoscaler]{
		Object: &vpav1.VerticalPodAutoscaler{}, List: &vpav1.VerticalPodAutoscalerList{}, Trim: trim,
	})
	limiter := rate.NewLimiter(rate.Limit(writesPerSecond*policyClock.Scale), writeBurst)
	for clock.Sleep(ctx, max(policyClock.Interval(), policyClock.Tick())) {
		byTarget, known := source()
		if !known {
			continue
		}
		for key, stored := range autoscalers.All() {
			if stored == nil {
				continue
			}
			status := statusFor(stored, byTarget[targetOf(stored)], metav1.Now())
			if equality.Semantic.DeepEqual(status, stored.Status) || limiter.Wait(ctx) != nil {
				continue
			}
			// Someone has changed or deleted it, and the next pass will see that.
			if err := patch(ctx, api, stored, status); ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				counters.Wrote("vpa", err)
				if err != nil {
					klog.ErrorS(err, "Cannot write a recommendation", "verticalPodAutoscaler", key)
				}
			}
		}
	}
}

// trim is nil for another recommender's.
func trim(full *vpav1.VerticalPodAutoscaler) *vpav1.VerticalPodAutoscaler {
	namesUs := func(one *vpav1.VerticalPodAutoscalerRecommenderSelector) bool {
		return one != nil && one.Name == v1alpha1.RecommenderName
	}
	if !slices.ContainsFunc(full.Spec.Recommenders, namesUs) || full.Spec.TargetRef == nil {
		return nil
	}
	return &vpav1.VerticalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion}, Spec: full.Spec, Status: full.Status,
	}
}

func targetOf(autoscaler *vpav1.VerticalPodAutoscaler) signals.Target {
	ref := autoscaler.Spec.TargetRef
	return signals.Target{
		GroupKind:      schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(),
		NamespacedName: types.NamespacedName{Namespace: autoscaler.Namespace, Name: ref.Name},
	}
}

// patch writes a status only over the spec that it was worked out for.
func patch(ctx context.Context, api client.Client, stored *vpav1.VerticalPodAutoscaler, status vpav1.VerticalPodAutoscalerStatus) error {
	ctx, cancel := context.WithTimeout(ctx, clock.RequestTimeout)
	defer cancel()
	updated := stored.DeepCopy()
	updated.Status = status
	return api.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
}
