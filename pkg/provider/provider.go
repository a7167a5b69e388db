// Package provider serves the desired-replicas external metric through sigs.k8s.io/custom-metrics-apiserver.
package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/metrics/pkg/apis/external_metrics"
	adapter "sigs.k8s.io/custom-metrics-apiserver/pkg/provider"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// ErrUnknownPolicy is what a Source returns for a policy that does not exist.
var ErrUnknownPolicy = errors.New("no such policy")

// Value is a policy's replica count and when it was decided.
type Value struct {
	Replicas int
	Time     time.Time
	// Zero says that a Replicas of 0 is meant. Without it that is an error, so an unset Value stops no workload.
	Zero bool
}

// Source holds the policies' values.
type Source interface {
	// DesiredReplicas answers from memory. The text of an error reaches the HPA's conditions, so it should name the cause.
	DesiredReplicas(namespace, policy string) (Value, error)
}

// New returns a provider that answers the selector policy=NAME with exactly one item,
// since an HPA adds up all that it is given.
func New(source Source) adapter.ExternalMetricsProvider { return provider{source} }

type provider struct{ source Source }

func (provider) ListAllExternalMetrics() []adapter.ExternalMetricInfo {
	return []adapter.ExternalMetricInfo{{Metric: v1alpha1.MetricName}}
}

func (p provider) GetExternalMetric(_ context.Context, namespace string, selector labels.Selector, info adapter.ExternalMetricInfo) (*external_metrics.ExternalMetricValueList, error) {
	if info.Metric != v1alpha1.MetricName {
		return nil, notFound("Foresail serves only the metric %q, not %q", v1alpha1.MetricName, info.Metric)
	}
	name, err := policyIn(selector)
	if err != nil {
		return nil, err
	}
	value, err := p.source.DesiredReplicas(namespace, name)
	if meantZero := value.Zero && value.Replicas == 0; err == nil && value.Replicas < 1 && !meantZero {
		err = fmt.Errorf("its count of %d is under 1", value.Replicas)
	}
	switch {
	case errors.Is(err, ErrUnknownPolicy):
		return nil, notFound("there is no ScalingPolicy %q in namespace %q", name, namespace)
	case err != nil:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("ScalingPolicy %q has no value: %v", name, err))
	}
	return &external_metrics.ExternalMetricValueList{Items: []external_metrics.ExternalMetricValue{{
		MetricName:   v1alpha1.MetricName,
		MetricLabels: map[string]string{v1alpha1.PolicyLabel: name},
		Timestamp:    metav1.NewTime(value.Time),
		Value:        *resource.NewQuantity(int64(value.Replicas), resource.DecimalSI),
	}}}, nil
}

func policyIn(selector labels.Selector) (string, error) {
	const want = "want the selector {matchLabels: {" + v1alpha1.PolicyLabel + ": NAME}}, with the name of a ScalingPolicy"
	if selector == nil || selector.Empty() {
		return "", apierrors.NewBadRequest("the metric has no selector; " + want)
	}
	name, _ := selector.RequiresExactMatch(v1alpha1.PolicyLabel)
	if requirements, _ := selector.Requirements(); name == "" || len(requirements) != 1 {
		return "", apierrors.NewBadRequest(fmt.Sprintf("the metric's selector is %q; %s", selector, want))
	}
	return name, nil
}

func notFound(format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: fmt.Sprintf(format, args...),
	}}
}
