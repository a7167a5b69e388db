package serve

import (
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/mirror"
)

// stalenessCheck is the little that every replica watches for itself, to tell when the cluster has moved on from the snapshot.
// It can only withhold a value. A nil one has seen nothing.
type stalenessCheck struct {
	policies *mirror.Mirror[types.UID]
	counts   *mirror.Mirror[int]
}

func newStalenessCheck(ctx context.Context, api client.WithWatch) *stalenessCheck {
	var policies metav1.PartialObjectMetadataList
	policies.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ScalingPolicyList"))
	return &stalenessCheck{
		policies: mirror.Start(ctx, api, mirror.Kind[*metav1.PartialObjectMetadata, types.UID]{
			Object: &metav1.PartialObjectMetadata{}, List: &policies,
			Trim: func(policy *metav1.PartialObjectMetadata) *types.UID { return new(policy.UID) },
		}),
		counts: mirror.Start(ctx, api, mirror.Kind[*autoscalingv2.HorizontalPodAutoscaler, int]{
			Object: &autoscalingv2.HorizontalPodAutoscaler{}, List: &autoscalingv2.HorizontalPodAutoscalerList{},
			Trim: func(hpa *autoscalingv2.HorizontalPodAutoscaler) *int {
				return new(int(max(hpa.Status.CurrentReplicas, hpa.Status.DesiredReplicas)))
			},
		}),
	}
}

// policyUID is empty if there is no such policy. known is false until the policies have been listed.
func (c *stalenessCheck) policyUID(key types.NamespacedName) (uid types.UID, known bool) {
	if c == nil || !c.policies.Synced() {
		return "", false
	}
	if found := c.policies.Get(key); found != nil {
		uid = *found
	}
	return uid, true
}

// hpaCount is the count that an HPA last saw or set; 0 if unknown.
func (c *stalenessCheck) hpaCount(namespace, name string) int {
	if c != nil {
		if count := c.counts.Get(types.NamespacedName{Namespace: namespace, Name: name}); count != nil {
			return *count
		}
	}
	return 0
}
