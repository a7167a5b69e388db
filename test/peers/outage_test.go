//go:build peers

package peers

import (
	"errors"
	"testing"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// survivesOutage kills every replica of the adapter, once awaitOthers says that no other scenario needs them.
func survivesOutage(t *testing.T, s *stage, awaitOthers func()) {
	asleep, edited := s.newAdopted(t, workerOptions{defaultCooldown: true}), s.newAdopted(t, workerOptions{})
	released, relayed := s.newAdopted(t, workerOptions{}), s.newAdopted(t, workerOptions{}, "--relay-server="+s.prometheus.URL)
	awaitOthers()
	for _, replica := range s.adapter.Replicas() {
		replica.Kill()
	}

	// The guard wakes a workload. With Foresail's trigger in error, KEDA then never takes its last pod.
	asleep.wakesFor(1)
	rig.Consistently(t, s.Scaled(quiet/2), asleep.pods(1, 1))

	// Beside the relay, the guard also adds pods.
	relayed.passGuard()
	rig.Eventually(t, relayed.pods(2, maxPods))

	// An edit makes KEDA reconcile. It cannot ask for the name of Foresail's metric, so it drops that, and fails the guard's too.
	edited.kubectl("patch", "scaledobject/worker", "--type=merge", `--patch={"spec":{"maxReplicaCount":12}}`)
	rig.Eventually(t, edited.hpaReads(v1alpha1.MetricName, false))
	edited.passGuard()
	rig.Eventually(t, edited.pods(1, 1))
	rig.Consistently(t, s.Scaled(quiet/2), edited.pods(1, 1))
	rig.Eventually(t, edited.drained)

	// A release needs no adapter, and gives the queue's own trigger back.
	released.foresail("release", "scaledobject/worker")
	rig.Must(t, released.publish(20*oldTarget))
	rig.Eventually(t, released.pods(5, maxPods))

	// No one touches a ScaledObject again.
	_, err := s.adapter.StartReplica(t.Context())
	rig.Must(t, err)
	s.scrapeAdapter(t)
	rig.Eventually(t, func() error { return errors.Join(edited.hpaReads(v1alpha1.MetricName, true)(), edited.live()) })
	asleep.awaitZero()
}

// passGuard publishes enough messages for the queue guard to ask for four pods.
func (w *worker) passGuard() {
	w.t.Helper()
	guard, err := w.metric("rabbitmq")
	rig.Must(w.t, err)
	rig.Must(w.t, w.publish(4*int(guard.Target.AverageValue.Value())))
}
