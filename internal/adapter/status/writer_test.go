package status

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kubefake "k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
)

// flapping has policies whose conditions always differ from those stored. The one named "new" has no status yet.
type flapping struct{}

func (flapping) Policy(key types.NamespacedName) *v1alpha1.ScalingPolicy {
	stored := &v1alpha1.ScalingPolicy{}
	stored.Name = key.Name
	if key.Name != "new" {
		stored.Status = *resultWith(0).Status
	}
	return stored
}

func (flapping) Latest(types.NamespacedName) *Result { return resultWith(0, "PodsNotReady") }

func TestAFirstStatusDoesNotWaitBehindFlappingConditions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const latency = 2 * time.Second
		var written sync.Map
		api := fake.NewClientBuilder().WithScheme(runtime.NewScheme()).WithInterceptorFuncs(interceptor.Funcs{
			SubResourcePatch: func(ctx context.Context, _ client.Client, _ string, policy client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
				clock.Sleep(ctx, latency)
				written.Store(policy.GetName(), true)
				return nil
			},
		}).Build()
		writer := NewWriter(api, flapping{}, clock.Clock{Scale: 1}, metrics.New())
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		running.Go(func() { writer.Run(t.Context(), kubefake.NewSimpleClientset().CoreV1().Events("")) })
		for i := range 200 {
			writer.Offer(types.NamespacedName{Name: fmt.Sprint("old-", i)})
		}
		time.Sleep(latency / 2)
		writer.Offer(types.NamespacedName{Name: "new"})
		time.Sleep(latency + time.Millisecond)
		for _, name := range []string{"new", "old-0", "old-1"} {
			if _, done := written.Load(name); !done {
				t.Errorf("%s has not been written after one round trip", name)
			}
		}
	})
}
