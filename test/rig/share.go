package rig

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// share is the load on each of an app's Ready pods, from a time on.
type share struct {
	since time.Time
	cores float64
}

// noteShare records an Averaged app's share, whenever its pods or its load may have changed. n.mu must be held.
func (n *Node) noteShare(app client.ObjectKey) {
	behavior := n.behaviors[app]
	if !behavior.Averaged {
		return
	}
	var serving int
	_ = cache.ListAllByNamespace(n.pods, app.Namespace, labels.Set{AppLabel: app.Name}.AsSelector(), func(pod any) {
		if isServing(pod.(*corev1.Pod)) {
			serving++
		}
	})
	n.shares[app] = append(n.shares[app], share{time.Now(), behavior.Load / float64(max(1, serving))})
}

// meanShare is over the window that ends at a time.
func meanShare(shares []share, end time.Time, window time.Duration) (cores float64) {
	start := end.Add(-window)
	for _, one := range slices.Backward(shares) {
		from := slices.MaxFunc([]time.Time{one.since, start}, time.Time.Compare)
		if from.Before(end) {
			cores += one.cores * end.Sub(from).Seconds() / window.Seconds()
			end = from
		}
	}
	return cores
}
