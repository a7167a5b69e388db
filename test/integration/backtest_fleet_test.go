package integration

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/backtest"
	"github.com/foresail-dev/foresail/test/rig"
)

var fleetSize = flag.Int("fleet", 200, "HPAs in BenchmarkBacktestFleet")

// BenchmarkBacktestFleet ranks HPAs that each have a week of history, scraped every 30 s. Every other one has an objective.
// 200 must take under 10 minutes on 2 cores, which they share with Prometheus.
func BenchmarkBacktestFleet(b *testing.B) {
	const mostCPUSecondsEach = 2 * 600.0 / 200
	cluster, prometheus := sharedCluster(b), sharedPrometheus(b)
	namespace := cluster.Namespace(b)
	for i := range *fleetSize {
		// The largest reaches about 45 pods.
		service := pastService{namespace, fmt.Sprint("app", i), 40 + 10*(i%3), []float64{2, 4, 20, 8}[i%4], 7 * 24 * time.Hour, 30 * time.Second}
		service.backfill(b, prometheus)
		service.deploy(b, cluster, int32(service.cpuPercent))
		if i%2 == 0 {
			policy, flags := rig.Policy(namespace, service.name), service.objectiveFlags("98%")
			policy.Spec.Objective = &v1alpha1.Objective{Target: flags[1], Requests: flags[3], Bad: flags[5]}
			cluster.Create(b, policy)
		}
	}
	arguments := []string{"backtest", "--all", "-n", namespace, "--prometheus", prometheus.URL, "--prometheus-timeout=1m", "--startup=30s", "-o=json"}
	// The command is built before the clock starts.
	rig.Foresail(b, "version").OK(b)
	commandBefore, serverBefore := cpuSeconds(b, prometheus)
	for b.Loop() {
		var ranking backtest.Ranking
		printed := cluster.Foresail(b, append(arguments, "--report", filepath.Join(b.ArtifactDir(), "fleet.html"))...).OK(b)
		if err := json.Unmarshal([]byte(printed), &ranking); err != nil || len(ranking.HPAs) != *fleetSize {
			b.Fatalf("ranked %d HPAs, and skipped %v: %v", len(ranking.HPAs), ranking.Skipped, err)
		}
	}
	command, server := cpuSeconds(b, prometheus)
	replayed := float64(b.N * *fleetSize)
	command, server = (command-commandBefore)/replayed, (server-serverBefore)/replayed
	b.ReportMetric(command, "cli-cpu-s/hpa")
	b.ReportMetric(server, "prometheus-cpu-s/hpa")
	if command+server > mostCPUSecondsEach {
		b.Errorf("an HPA takes %.1f CPU-seconds; want at most %.0f", command+server, mostCPUSecondsEach)
	}
}
