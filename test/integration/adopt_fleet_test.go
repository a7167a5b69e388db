package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/test/rig"
)

// noWorkload, as a count of replicas, gives an HPA whose Deployment does not exist.
const noWorkload = -1

// deployFleet gives each name a workload and an HPA. The HPAs are labelled with fleet, which other tests' are not.
func (o operator) deployFleet(fleet string, replicas int32, names ...string) {
	for _, name := range names {
		if replicas != noWorkload {
			o.cluster.Workload(o.namespace, name).SetLoad(0.6)
			o.cluster.Deploy(o.T, rig.Deployment(o.namespace, name, replicas))
		}
		autoscaler := rig.HPA(o.namespace, name, rig.CPUMetric(60))
		autoscaler.Labels = map[string]string{"fleet": fleet}
		o.cluster.Create(o.T, autoscaler)
	}
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%02d", prefix, i))
	}
	return names
}

func (o operator) wantOutcomes(want map[adopt.Outcome]int, args ...string) {
	o.Helper()
	got := map[adopt.Outcome]int{}
	result := cliJSON[adopt.Result](o, args...)
	for _, change := range result.HPAs {
		got[change.Outcome]++
	}
	if diff := cmp.Diff(want, got); diff != "" {
		o.Fatalf("%v gave %+v\n%s", args, result, diff)
	}
}

func TestAdoptTakesAFleetWithoutWaitingForItsIdleWorkloads(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o, other := newOperator(t, sharedCluster(t)), newOperator(t, sharedCluster(t))
	o.deployFleet(o.namespace, 1, "web", "api")
	o.deployFleet(o.namespace, 0, numbered("idle", 9)...)
	o.deployFleet(o.namespace, noWorkload, "orphan")
	o.deployFleet("unselected", 1, "bystander")
	other.deployFleet(o.namespace, 1, "web")
	selector := "-l=fleet=" + o.namespace

	printed, err := manifest.Read("output", strings.NewReader(o.foresail("adopt", "-A", selector).OK(t)))
	rig.Must(t, err)
	if autoscalers, policies := len(printed.OfKind(manifest.KindHPA)), len(printed.OfKind(manifest.KindPolicy)); autoscalers != 13 || policies != 13 {
		t.Errorf("printed %d HPAs and %d policies", autoscalers, policies)
	}
	// A single wait for this timeout would outlast the test.
	o.wantOutput(o.foresail("adopt", "-A", selector, "--apply", "--timeout=24h"), 0,
		"3 adopted", "10 skipped", "ScaledToZero (9 skipped)", "TargetNotFound (1 skipped)")
	o.wantOutput(o.foresail("adopt", "hpa/idle-00", "--apply", "--timeout=24h"), 1, "the HPA is unchanged", "scaled to zero")
	o.wantOutput(o.foresail("adopt", "hpa", "web", "idle-00", "absent", "--apply"), 1, "web in "+o.namespace+" unchanged", "2 of 3 HPAs failed")
	o.wantOutput(o.foresail("adopt", "-l", "fleet=none", "--apply"), 1, "no HPAs with the labels")

	o.wantOutcomes(map[adopt.Outcome]int{adopt.Released: 2}, "release", "--all", "--dry-run")
	o.wantOutcomes(map[adopt.Outcome]int{adopt.Released: 1, adopt.Unchanged: 1}, "release", "hpa/api", "hpa/bystander")
	o.wantOutcomes(map[adopt.Outcome]int{adopt.Released: 2}, "release", "-A", selector)
	other.wantRestored(rig.HPA("", "web", rig.CPUMetric(60)))

	folder := o.saveFolder(map[string]string{"web/hpa.yaml": plainHPA, "idle/hpa.yaml": strings.ReplaceAll(plainHPA, "web", "idle-01")})
	o.wantOutcomes(map[adopt.Outcome]int{adopt.Adopted: 1, adopt.Skipped: 1}, "adopt", "-f", folder, "--apply")
}

func TestAdoptTakesAFleetThatNeverGetsAValueAndGroupsItsFailures(t *testing.T) {
	t.Parallel()
	o := newOperator(t, sharedCluster(t))
	sharedAdapter(t)
	names := numbered("app", 20)
	o.deployFleet(o.namespace, noWorkload, names...)
	result := o.foresail(append([]string{"adopt", "--apply", "--timeout=5s"}, names...)...)
	o.wantOutput(result, 1, "20 failed", "not serving a value")
	if lines := strings.Count(result.Stdout+result.Stderr, "\n"); lines > 15 {
		t.Errorf("the output has %d lines:\n%s%s", lines, result.Stdout, result.Stderr)
	}
}
