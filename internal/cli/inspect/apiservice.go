package inspect

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

const (
	apiService = "v1beta1.external.metrics.k8s.io"
	// An APIService counts as new for newAPIService, and is waited for for at most apiServiceWait:
	// the adapter must write its CA bundle, and the API server then probe it.
	newAPIService, apiServiceWait = 2 * time.Minute, 30 * time.Second
)

// AwaitNewAPIService gives an APIService that was just created a moment to answer, and calls waiting first if it must.
// An older one is not waited for, since that would slow the diagnosis of an outage.
func AwaitNewAPIService(ctx context.Context, kube *cluster.Client, waiting func(limit time.Duration)) {
	answers := func(ctx context.Context) (bool, error) {
		err := kube.CheckProvider(ctx)
		return err == nil || errors.Is(err, cluster.ErrOtherProvider), nil
	}
	service := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService"}}
	if kube.Get(ctx, client.ObjectKey{Name: apiService}, service) != nil || time.Since(service.CreationTimestamp.Time) > newAPIService {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, apiServiceWait)
	defer cancel()
	if ready, _ := answers(ctx); ready {
		return
	}
	waiting(apiServiceWait)
	// The checks that follow report an APIService that still does not answer.
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, answers)
}
