package main

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/hack/programs"
	"github.com/foresail-dev/foresail/test/rig"
)

const (
	// settleTurns pass unmeasured: checkpoints begin to be written a minute after a start.
	settleTurns   = 4
	measuredTurns = 4
)

// result is what a stage measured.
type result struct {
	stage
	leader, bare usage
	followerMiB  float64
	failOver     time.Duration
}

// bench is a stage under way.
type bench struct {
	stage
	cluster *rig.Cluster
	// asHPA reads with the HPA controller's own rights, so that the adapter must authorize it.
	asHPA kubernetes.Interface
}

func (s stage) run(ctx context.Context) (*result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log.Printf("%s: creating %d policies and %d pods", s.name, s.policies, s.policies*podsEach+s.unrelated)
	cluster, err := rig.StartCluster(ctx, rig.Options{TimeScale: 1, NoControllers: true})
	if err != nil {
		return nil, err
	}
	defer cluster.Stop()
	b := &bench{stage: s, cluster: cluster}
	go s.sway(ctx, cluster.Node)
	if err := s.populate(ctx, cluster); err != nil {
		return nil, err
	}
	if err := b.logInAsHPA(ctx); err != nil {
		return nil, err
	}
	log.Printf("%s: starting two replicas", s.name)
	adapter, err := cluster.StartAdapter(ctx, rig.AdapterOptions{Replicas: 2, NoAPIService: true})
	if err != nil {
		return nil, err
	}
	// The first replica was ready before the second started, so it leads. At worst it serves every read too.
	adapter.RouteTo(adapter.Replicas()[0])
	return b.measure(ctx, adapter)
}

func (b *bench) logInAsHPA(ctx context.Context) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "horizontal-pod-autoscaler"}}
	if err := b.cluster.Client.Create(ctx, account); err != nil {
		return err
	}
	config, err := b.cluster.ServiceAccountConfig(ctx, account.Namespace, account.Name)
	if err != nil {
		return err
	}
	b.asHPA, err = kubernetes.NewForConfig(config)
	return err
}

func (b *bench) measure(ctx context.Context, adapter *rig.Adapter) (*result, error) {
	leader, follower := adapter.Replicas()[0], adapter.Replicas()[1]
	if err := b.awaitValues(ctx, leader); err != nil {
		return nil, err
	}
	measured, r := []contender{{adapter, leader, &usage{}}}, &result{stage: b.stage}
	if b.compare {
		bare, err := b.startBare(ctx)
		if err != nil {
			return nil, err
		}
		measured = append(measured, contender{bare, bare.Replicas()[0], &r.bare})
	}
	log.Printf("%s: settling", b.name)
	if err := b.takeTurns(ctx, settleTurns, measured[:1]); err != nil {
		return nil, err
	}
	// The bare adapter needs a turn too: its first read of each policy waits to be authorized.
	for _, other := range measured[1:] {
		if err := b.takeTurn(ctx, contender{other.adapter, other.replica, &usage{}}); err != nil {
			return nil, err
		}
	}
	log.Printf("%s: measuring", b.name)
	measured[0].usage = &r.leader
	if err := b.takeTurns(ctx, measuredTurns, measured); err != nil {
		return nil, err
	}
	var err error
	if r.followerMiB, _, err = residentMiB(follower.Process); err != nil {
		return nil, err
	}
	if err := b.checkHistory(ctx); err != nil {
		return nil, err
	}
	if b.compare {
		leader.Kill()
		killed := time.Now()
		err = b.awaitValues(ctx, follower)
		r.failOver = time.Since(killed)
	}
	return r, err
}

// startBare gives the bare adapter the real one's authorization cache, so that it is as quick as it can be.
func (b *bench) startBare(ctx context.Context) (*rig.Adapter, error) {
	program, err := programs.Build(ctx, "test/scale/bare")
	if err != nil {
		return nil, err
	}
	return b.cluster.StartAdapter(ctx, rig.AdapterOptions{
		Program: program, NoAPIService: true, Args: []string{"--authorization-webhook-cache-authorized-ttl=5m"},
	})
}

// awaitValues waits until a replica has itself decided for every policy, and serves them all.
func (b *bench) awaitValues(ctx context.Context, replica *rig.Replica) error {
	return rig.Poll(ctx, func() error {
		time.Sleep(time.Second) // a scrape of thousands of policies is not free
		scrape, err := replica.Metrics()
		if err != nil {
			return err
		}
		ready, _ := scrape.Sum("foresail_policy_ready")
		if _, served := scrape.Sum("foresail_desired_replicas"); int(ready) < b.policies || served < b.policies {
			return fmt.Errorf("of %d policies, %.0f are ready and %d are served", b.policies, ready, served)
		}
		return nil
	})
}

// checkHistory makes sure that the figures are those of policies that hold their history.
func (b *bench) checkHistory(ctx context.Context) error {
	var policies v1alpha1.ScalingPolicyList
	if err := b.cluster.Client.List(ctx, &policies); err != nil {
		return err
	}
	for _, policy := range policies.Items {
		if held := time.Duration(policy.Status.ExperienceSeconds) * time.Second; policy.Status.Mode != "" && held < history/2 {
			return fmt.Errorf("policy %s holds only %s of history: %v", policy.Name, held, policy.Status.Conditions)
		}
	}
	return nil
}
