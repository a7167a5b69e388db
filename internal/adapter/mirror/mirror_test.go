package mirror_test

import (
	"context"
	"maps"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/adapter/mirror"
)

// server lists its pods one to a page, as one that cannot stream a list may.
type server struct {
	client.WithWatch
	pods   []corev1.Pod
	events *watch.FakeWatcher
}

func (*server) IsWatchListSemanticsUnSupported() bool { return true }

func (s *server) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	at, _ := strconv.Atoi(new(client.ListOptions).ApplyOptions(options).Continue)
	page := into.(*corev1.PodList)
	page.Items, page.ResourceVersion = s.pods[at:at+1], "1"
	if at+1 < len(s.pods) {
		page.Continue = strconv.Itoa(at + 1)
	}
	return nil
}

func (s *server) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return s.events, nil
}

func podOn(name, node string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: "2"}, Spec: corev1.PodSpec{NodeName: node}}
}

func TestAMirrorHoldsEveryPageAndFollowsChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{pods: []corev1.Pod{*podOn("a", "one"), *podOn("b", "one"), *podOn("c", "two")}, events: watch.NewFake()}
		type change struct{ Before, After *string }
		changes := map[string]change{}
		nodes := mirror.Start(t.Context(), api, mirror.Kind[*corev1.Pod, string]{
			Object: &corev1.Pod{}, List: &corev1.PodList{},
			Trim:    func(pod *corev1.Pod) *string { return new(pod.Spec.NodeName) },
			Changed: func(key types.NamespacedName, before, after *string) { changes[key.Name] = change{before, after} },
		})
		api.events.Modify(podOn("a", "three"))
		api.events.Delete(podOn("b", "one"))
		synctest.Wait()

		key := func(name string) types.NamespacedName { return types.NamespacedName{Namespace: "shop", Name: name} }
		if !nodes.Synced() || nodes.Get(key("b")) != nil {
			t.Errorf("synced is %v and the deleted pod is %v; want true and nil", nodes.Synced(), nodes.Get(key("b")))
		}
		held := map[types.NamespacedName]*string{key("a"): new("three"), key("c"): new("two")}
		if diff := cmp.Diff(held, maps.Collect(nodes.All())); diff != "" {
			t.Errorf("held (-want +got):\n%s", diff)
		}
		last := map[string]change{"a": {new("one"), new("three")}, "b": {new("one"), nil}, "c": {nil, new("two")}}
		if diff := cmp.Diff(last, changes); diff != "" {
			t.Errorf("last changes (-want +got):\n%s", diff)
		}
	})
}
