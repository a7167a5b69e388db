package integration

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// failOverLimit is how soon values must flow again, with the default Lease.
const failOverLimit = 30 * time.Second

type adapterFault func(t *testing.T, s *faultSubject, adapter *rig.Adapter)

// withOwnAdapter runs faults in turn on one cluster. Each gets a new policy and a full set of replicas.
func withOwnAdapter(t *testing.T, replicas int, faults map[string]adapterFault) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	adapter := cluster.NewAdapter(t, rig.AdapterOptions{Replicas: replicas})
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			s := newFaultSubject(t, cluster)
			for len(adapter.Replicas()) < replicas {
				addReplica(t, s, adapter)
			}
			fault(t, s, adapter)
		})
	}
}

func addReplica(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	t.Helper()
	replica, err := adapter.StartReplica(t.Context())
	rig.Must(t, err)
	s.watch(replica)
}

func TestFaultLeaderReplaced(t *testing.T) {
	withOwnAdapter(t, 2, map[string]adapterFault{"killed": killLeader, "new version": rollAdapter})
}

func TestFaultLeaderStalled(t *testing.T) {
	withOwnAdapter(t, 2, map[string]adapterFault{
		"frozen":  stallLeader((*rig.Replica).Freeze, (*rig.Replica).Thaw),
		"cut off": stallLeader((*rig.Replica).CutOff, (*rig.Replica).Reconnect),
	})
}

func TestFaultOutage(t *testing.T) {
	withOwnAdapter(t, 1, map[string]adapterFault{
		"kill -9": killOnlyReplica, "API server restart": restartAPIServer, "metrics-server gone": loseMetricsServer,
	})
}

// startAfterPeak leaves the load low and the count held by a long window. A leader that forgot the peak would scale down.
func startAfterPeak(s *faultSubject) (saved int64) {
	s.policy.Spec.Baseline.ScaleDownSeconds = new(int32(3600))
	saved = s.start().awaitCheckpoint()
	s.raiseLoad()
	rig.Eventually(s.t, s.Between(s.t.Context(), raisedPods, raisedPods))
	s.SetLoad(calmLoad)
	return saved
}

func killLeader(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	saved := startAfterPeak(s)
	adapter.Leader(t).Kill()
	killed := time.Now()
	s.watch(adapter.Replicas()[0])
	s.expectRestored(saved)
	s.awaitValue(raisedPods)
	if gap := time.Since(killed); gap > failOverLimit {
		t.Errorf("values flowed again after %s, want at most %s", gap, failOverLimit)
	}
	s.expectReplicas(raisedPods)
}

// rollAdapter does as a Deployment does: each old replica gets SIGTERM once its successor is ready.
func rollAdapter(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	saved := startAfterPeak(s)
	// Unlike a crash, a shutdown must keep even what was learned since the checkpoint.
	learned := s.awaitExperience(saved)
	leader := adapter.Leader(t)
	follower := followerOf(adapter, leader)
	addReplica(t, s, adapter)
	follower.Terminate()
	addReplica(t, s, adapter)
	stopped := time.Now()
	leader.Terminate()
	s.expectRestored(learned)
	s.awaitValue(raisedPods)
	if gap := time.Since(stopped); gap > failOverLimit {
		t.Errorf("values flowed again after %s, want at most %s", gap, failOverLimit)
	}
	s.expectReplicas(raisedPods)
}

func followerOf(adapter *rig.Adapter, leader *rig.Replica) *rig.Replica {
	return slices.DeleteFunc(adapter.Replicas(), func(replica *rig.Replica) bool { return replica == leader })[0]
}

// stallLeader changes the load behind the leader's back. It must not serve or publish what it knew, then or when it is back.
func stallLeader(stall, release func(*rig.Replica)) adapterFault {
	return func(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
		saved := s.start().awaitCheckpoint()
		leader := adapter.Leader(t)
		follower := followerOf(adapter, leader)
		s.watch(leader)
		s.watch(follower)

		stall(leader)
		defer release(leader)
		s.raiseLoad()
		s.awaitValueFrom(follower, raisedPods)
		s.expectRestored(saved)

		release(leader)
		s.awaitValueFrom(leader, raisedPods)
		rig.Eventually(t, s.Between(t.Context(), raisedPods, raisedPods))
		s.expectReplicas(raisedPods)
		s.expectLearningKept(saved)
		if adapter.Leader(t) != follower {
			t.Error("the old leader took the Lease back")
		}
	}
}

func killOnlyReplica(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	saved := s.start().awaitCheckpoint()
	adapter.Leader(t).Kill()
	s.raiseLoad()
	s.expectReplicas(calmPods)
	// The snapshot still holds the old value, and the new process must not serve it.
	addReplica(t, s, adapter)
	s.expectRestored(saved)
	rig.Eventually(t, s.Between(t.Context(), raisedPods, raisedPods))
}

func restartAPIServer(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	saved := s.start().awaitCheckpoint()
	replica := adapter.Leader(t)
	s.watch(replica)
	s.cluster.KillAPIServer()
	s.raiseLoad()
	rig.Must(t, s.cluster.StartAPIServer(context.WithoutCancel(t.Context())))
	s.awaitValue(raisedPods)
	rig.Eventually(t, s.Between(t.Context(), raisedPods, raisedPods))
	s.expectLearningKept(saved)
	if replica.Exited() {
		t.Error("the adapter exited")
	}
}

func loseMetricsServer(t *testing.T, s *faultSubject, adapter *rig.Adapter) {
	learned := s.start().awaitExperience(someExperience)
	s.cluster.Node.SetMetricsDown(true)
	defer s.cluster.Node.SetMetricsDown(false)
	s.raiseLoad()
	s.awaitCondition(v1alpha1.ConditionCPUSignal, v1alpha1.ReasonMetricsUnavailable)
	s.expectNoValue(s.cluster)
	s.expectReplicas(calmPods)
	rig.Must(t, adapter.Leader(t).Ready())

	s.cluster.Node.SetMetricsDown(false)
	rig.Eventually(t, s.Between(t.Context(), raisedPods, raisedPods))
	s.expectLearningKept(learned)
}
