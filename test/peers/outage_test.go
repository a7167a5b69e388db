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
	awaitOthers()
	for _, replica := range s.adapter.Replicas() {
		replica.Kill()
	}

	// The guard wakes a workload. With Foresail's trigger in error, KEDA then never takes its last pod.
	asleep.wakesFor(1)
	rig.Consistently(t, s.Scaled(quiet/2), asleep.pods(1, 1))

	// An edit makes KEDA reconcile. It cannot ask for Foresail's metric, so it leaves the guard in charge.
	edited.kubectl("patch", "scaledobject/worker", "--type=merge", `--patch={"spec":{"maxReplicaCount":12}}`)
	rig.Eventually(t, edited.hpaReads(v1alpha1.MetricName, false))
	guard, err := edited.metric("rabbitmq")
	rig.Must(t, err)
	rig.Must(t, edited.publish(4*int(guard.Target.AverageValue.Value())))
	rig.Eventually(t, edited.pods(2, 12))
	rig.Eventually(t, edited.drained)

	// No one touches either ScaledObject again.
	_, err = s.adapter.StartReplica(t.Context())
	rig.Must(t, err)
	s.scrapeAdapter(t)
	rig.Eventually(t, func() error { return errors.Join(edited.hpaReads(v1alpha1.MetricName, true)(), edited.live()) })
	asleep.awaitZero()
}
