package leader

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/mirror"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// firstListWait is how long steps wait for the ScaledObjects. With no wait, each fail-over would wake every workload that is at zero.
const firstListWait = 10 * time.Second

// scaledObjects mirrors KEDA's ScaledObjects once a policy needs one, so a cluster without KEDA is never asked for them.
// If they cannot be listed, the mirror stays empty and keeps trying.
type scaledObjects struct {
	// start starts the mirror, and returns until when it is worth waiting for.
	start func() time.Time
	// objects is nil until start.
	objects atomic.Pointer[mirror.Mirror[keda.ScaledObject]]
}

// newScaledObjects tells changed of the HPA of each ScaledObject that changes.
func newScaledObjects(ctx context.Context, api client.WithWatch, changed func(hpa types.NamespacedName)) *scaledObjects {
	s := &scaledObjects{}
	s.start = sync.OnceValue(func() time.Time {
		object, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
		object.SetGroupVersionKind(keda.Kind)
		list.SetGroupVersionKind(keda.Kind.GroupVersion().WithKind(keda.Kind.Kind + "List"))
		s.objects.Store(mirror.Start(ctx, api, mirror.Kind[*unstructured.Unstructured, keda.ScaledObject]{
			Object: object, List: list, Trim: trimScaledObject,
			Changed: func(key types.NamespacedName, before, after *keda.ScaledObject) {
				if !equality.Semantic.DeepEqual(before, after) {
					changed(types.NamespacedName{Namespace: key.Namespace, Name: cmp.Or(after, before).HPAName()})
				}
			},
		}))
		return time.Now().Add(firstListWait)
	})
	return s
}

func (s *scaledObjects) get(ctx context.Context, key types.NamespacedName) *keda.ScaledObject {
	deadline := s.start()
	objects := s.objects.Load()
	for !objects.Synced() && time.Now().Before(deadline) {
		if !clock.Sleep(ctx, clock.ShortestTick) {
			break
		}
	}
	return objects.Get(key)
}

// withoutHPA finds the ScaledObject of an HPA that does not exist, as while KEDA is paused.
func (s *scaledObjects) withoutHPA(ctx context.Context, hpa types.NamespacedName) *keda.ScaledObject {
	if name, isDefault := strings.CutPrefix(hpa.Name, keda.HPAPrefix); isDefault {
		if found := s.get(ctx, types.NamespacedName{Namespace: hpa.Namespace, Name: name}); found != nil && found.HPAName() == hpa.Name {
			return found
		}
	}
	if objects := s.objects.Load(); objects != nil {
		for key, object := range objects.All() {
			if object != nil && key.Namespace == hpa.Namespace && object.HPAName() == hpa.Name {
				return object
			}
		}
	}
	return nil
}

// trimScaledObject drops the metadata of triggers that are not Foresail's, which may hold a broker's password.
func trimScaledObject(full *unstructured.Unstructured) *keda.ScaledObject {
	var trimmed keda.ScaledObject
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(full.Object, &trimmed); err != nil {
		klog.ErrorS(err, "Cannot read a ScaledObject", "scaledObject", klog.KObj(full))
		return nil
	}
	annotations := trimmed.Annotations
	trimmed.ObjectMeta = metav1.ObjectMeta{Namespace: trimmed.Namespace, Name: trimmed.Name}
	for _, name := range []string{keda.PausedAnnotation, keda.PausedReplicasAnnotation} {
		if value, set := annotations[name]; set {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, name, value)
		}
	}
	for i, trigger := range trimmed.Spec.Triggers {
		if _, own := trigger.Policy(); !own {
			trimmed.Spec.Triggers[i] = keda.Trigger{Type: trigger.Type}
		}
	}
	return &trimmed
}
