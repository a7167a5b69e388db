package integration

import (
	"context"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/prometheus/discover"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/test/rig"
)

// BenchmarkDiscoverAWeek finds the objective of one workload with a week of Istio's series, and fails to for one with none.
func BenchmarkDiscoverAWeek(b *testing.B) {
	web, istio := webTraffic("discover-week"), emitters()["istio"]
	web.length = 7 * 24 * time.Hour
	web.rate = func(at time.Time) float64 { return wave(time.Unix(at.Unix()/24, 0)) }
	web.writeCPU(b)
	istio.write(b, web, istio.labels)
	client, err := prom.New(prom.Options{URL: sharedPrometheus(b).URL})
	rig.Must(b, err)
	for name, namespace := range map[string]string{"found": web.namespace, "none": "discover-empty"} {
		b.Run(name, func(b *testing.B) {
			requests := 0
			counted := client.Paced(func(context.Context) error {
				requests++
				return nil
			})
			for b.Loop() {
				if _, err := discover.Find(b.Context(), counted, requestFor(namespace)); (err == nil) != (name == "found") {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
		})
	}
}
