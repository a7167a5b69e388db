package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// profile records the leader's CPU through one more turn, which is not measured.
func (b *bench) profile(ctx context.Context, leader contender) error {
	config := rest.CopyConfig(b.cluster.Config)
	// The replica's certificate names its Service, not this loopback address.
	config.Host, config.CAData, config.Insecure = "https://"+leader.replica.Address, nil, true
	direct, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return b.takeTurn(ctx, contender{leader.adapter, leader.replica, &usage{}}) })
	both.Go(func() error {
		recorded, err := direct.RESTClient().Get().AbsPath("/debug/pprof/profile").Param("seconds", fmt.Sprint(policy.Interval.Seconds())).DoRaw(ctx)
		if err != nil {
			return fmt.Errorf("profiling the leader: %w", err)
		}
		return os.WriteFile(filepath.Join(b.profiles, b.name+".pprof"), recorded, 0o644)
	})
	return both.Wait()
}
