//go:build peers

package peers

import (
	"os"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/test/rig"
)

func relayWakesQueue(t *testing.T, s *stage) {
	w := s.newAdopted(t, workerOptions{deafTrigger: true}, "--relay-server="+s.prometheus.URL)
	rig.Must(t, w.hpaReads("prometheus", true)())
	rig.Consistently(t, s.Scaled(quiet), w.pods(0, 0))
	w.wakesFor(1)
}

// KEDA restores minReplicaCount only if no trigger is in error, so the relay needs a value for a workload with no pods.
func relayWakesService(t *testing.T, s *stage) {
	example, err := os.ReadFile("../../manifests/examples/coexistence/keda.yaml")
	rig.Must(t, err)
	ns := s.Namespace(t)
	web := s.Deploy(t, rig.Deployment(ns, "web", 0))
	local := strings.NewReplacer("shop", ns, "http://prometheus-operated.monitoring.svc:9090", s.prometheus.URL)
	rig.Must(t, s.Apply(t.Context(), local.Replace(string(example))))
	rig.Eventually(t, web.Between(t.Context(), 2, 2))

	// At 80% of their requests, two pods are under the CPU guard, so only the relayed value can add a third.
	web.SetLoad(1.6)
	rig.Eventually(t, web.Between(t.Context(), 3, 4))
}
