package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

const (
	leaseName = "foresail"
	// leaseGrace allows for a fail-over, and for this machine's clock to differ from the cluster's.
	leaseGrace = time.Minute
	// probeTimeout keeps a hung adapter from holding up a command that does not need it.
	probeTimeout = 3 * time.Second
)

// readLease says whether a replica of the adapter leads, with a sentence on which one or why none does.
func readLease(ctx context.Context, kube *cluster.Client, now time.Time) (leads bool, finding string, err error) {
	var leases coordinationv1.LeaseList
	if err := kube.List(ctx, &leases, client.MatchingFields{"metadata.name": leaseName}); err != nil {
		return false, "", err
	}
	finding = "no Lease named " + leaseName + " exists, so no replica has started"
	for _, lease := range leases.Items {
		spec := lease.Spec
		if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil {
			finding = "no replica leads, in namespace " + lease.Namespace
			continue
		}
		age := now.Sub(spec.RenewTime.Time)
		if age < leaseGrace {
			return true, fmt.Sprintf("%s leads, in namespace %s", *spec.HolderIdentity, lease.Namespace), nil
		}
		finding = fmt.Sprintf("no replica has led for %s, in namespace %s", duration.HumanDuration(age), lease.Namespace)
	}
	return false, finding, nil
}

// Outage says why nothing is deciding for the policies. It is empty if the adapter has a leader, or if the user cannot tell.
func Outage(ctx context.Context, kube *cluster.Client, policies []v1alpha1.ScalingPolicy, now time.Time) string {
	leads, finding, err := readLease(ctx, kube, now)
	if leads {
		return ""
	}
	if err == nil {
		return "the adapter has no leader: " + oneLine(finding)
	}
	// A namespace's own users may not read the Lease. To them, an outage is a Ready policy whose value is not served.
	at := slices.IndexFunc(policies, func(policy v1alpha1.ScalingPolicy) bool { return isReady(&policy) })
	if at < 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := kube.Value(ctx, policies[at].Namespace, v1alpha1.MetricName, policies[at].Name); apierrors.IsServiceUnavailable(err) {
		return "the adapter may have no leader, as it serves no value for " + policies[at].Name + ": " + oneLine(err.Error())
	}
	return ""
}
