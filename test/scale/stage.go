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
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/test/rig"
)

// result is what a stage measured.
type result struct {
	stage
	leader, bare usage
	followerMiB  float64
	// recovery is how long a fail-over took.
	recovery time.Duration
	// warm and prometheus are for a stage with objectives.
	warm       warmStarts
	prometheus storeUsage
}

// bench is a stage under way.
type bench struct {
	stage
	options
	cluster *rig.Cluster
	// store is nil in a stage without objectives.
	store *store
	// asHPA reads with the HPA controller's own rights, so that the adapter must authorize it.
	asHPA kubernetes.Interface
}

func (s stage) run(ctx context.Context, o options) (*result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log.Printf("%s: creating %d policies and %d pods", s.name, s.policies, s.policies*podsEach+s.unrelated)
	cluster, err := rig.StartCluster(ctx, rig.Options{TimeScale: 1, NoControllers: true})
	if err != nil {
		return nil, err
	}
	defer cluster.Stop()
	b := &bench{stage: s, options: o, cluster: cluster}
	go s.sway(ctx, cluster.Node)
	if err := s.populate(ctx, cluster); err != nil {
		return nil, err
	}
	if err := b.logInAsHPA(ctx); err != nil {
		return nil, err
	}
	r, args := &result{stage: s}, []string{fmt.Sprint("--profiling=", o.profiles != "")}
	if s.objectives {
		log.Printf("%s: recording two days of each service in Prometheus", s.name)
		if b.store, err = startStore(ctx); err != nil {
			return nil, err
		}
		defer b.store.stop()
		if err := forEach(ctx, s.policies, func(i int) error { return recordService(b.store.Prometheus, i) }); err != nil {
			return nil, err
		}
		if r.warm, err = b.warmStart(ctx); err != nil {
			return nil, err
		}
		// Reading the older history would go on for an hour, and hide the steady cost.
		args = append(args, "--prometheus="+b.store.url(), "--warm-start=0")
	}
	log.Printf("%s: starting two replicas", s.name)
	adapter, err := cluster.StartAdapter(ctx, rig.AdapterOptions{Replicas: 2, NoAPIService: true, Args: args})
	if err != nil {
		return nil, err
	}
	// The first replica was ready before the second started, so it leads. At worst it serves every read too.
	adapter.RouteTo(adapter.Replicas()[0])
	return r, b.measure(ctx, adapter, r)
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

func (b *bench) measure(ctx context.Context, adapter *rig.Adapter, r *result) error {
	leader, follower := adapter.Replicas()[0], adapter.Replicas()[1]
	if err := b.awaitValues(ctx, leader); err != nil {
		return err
	}
	if err := b.awaitHistory(ctx); err != nil {
		return err
	}
	bare, err := b.startBare(ctx)
	if err != nil {
		return err
	}
	// These turns pass unmeasured: checkpoints begin to be written a minute after a start.
	log.Printf("%s: settling", b.name)
	if err := b.takeTurns(ctx, b.turns, []contender{{adapter, leader, &usage{}}}); err != nil {
		return err
	}
	// The bare adapter needs a turn too: its first read of each policy waits to be authorized.
	if err := b.takeTurn(ctx, contender{bare, bare.Replicas()[0], &usage{}}); err != nil {
		return err
	}
	log.Printf("%s: measuring", b.name)
	contenders := []contender{{adapter, leader, &r.leader}, {bare, bare.Replicas()[0], &r.bare}}
	if err := b.compare(ctx, contenders, r); err != nil {
		return err
	}
	if r.followerMiB, _, err = residentMiB(follower.Process); err != nil {
		return err
	}
	if b.profiles != "" {
		if err := b.profile(ctx, contenders[0]); err != nil {
			return err
		}
	}
	if err := b.awaitHistory(ctx); err != nil || !b.failOver {
		return err
	}
	leader.Kill()
	killed := time.Now()
	err = b.awaitValues(ctx, follower)
	r.recovery = time.Since(killed)
	return err
}

// compare takes the measured turns, and measures Prometheus through them if there is one.
func (b *bench) compare(ctx context.Context, contenders []contender, r *result) error {
	if b.store == nil {
		return b.takeTurns(ctx, b.turns, contenders)
	}
	mark, err := b.store.mark()
	if err != nil {
		return err
	}
	if err := b.takeTurns(ctx, b.turns, contenders); err != nil {
		return err
	}
	r.prometheus, err = b.store.since(mark)
	return err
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

// awaitHistory waits until every status shows its policy's history, so that the figures are those of policies
// that hold theirs. The first statuses are a burst of writes, which a steady cluster does not have.
func (b *bench) awaitHistory(ctx context.Context) error {
	const longest = 10 * time.Minute
	least := history / 2
	if b.objectives {
		least = learnedEnough
	}
	for began := time.Now(); ; time.Sleep(policy.Interval / 3) {
		count, err := b.countWithLess(ctx, least)
		if err != nil || count == 0 {
			return err
		}
		if time.Since(began) > longest {
			return fmt.Errorf("%d policies hold under %s of history", count, least)
		}
	}
}

// countWithLess counts the sound policies whose status shows less experience.
func (b *bench) countWithLess(ctx context.Context, experience time.Duration) (count int, err error) {
	var policies v1alpha1.ScalingPolicyList
	err = b.cluster.Client.List(ctx, &policies)
	for _, one := range policies.Items {
		if !b.isFaulty(one.Name) && float64(one.Status.ExperienceSeconds) < experience.Seconds() {
			count++
		}
	}
	return count, err
}
