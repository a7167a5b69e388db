package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	externalmetrics "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// The aggregated APIs that an adopted HPA reads.
const (
	ExternalMetricsAPI = "external.metrics.k8s.io/v1beta1"
	ResourceMetricsAPI = "metrics.k8s.io/v1beta1"
)

// Why a cluster's HPAs cannot read Foresail's metric directly.
var (
	ErrNoProvider    = errors.New("no APIService serves " + ExternalMetricsAPI)
	ErrOtherProvider = errors.New("another provider, such as KEDA or prometheus-adapter, serves " + ExternalMetricsAPI)
)

// Resources lists what an API group's version serves. For an aggregated one, its own server answers.
func (c *Client) Resources(ctx context.Context, groupVersion string) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := fetch(ctx, c.raw.Get().AbsPath("/apis", groupVersion), &list)
	return list.APIResources, err
}

// CheckProvider returns nil if Foresail answers for the external metrics API.
func (c *Client) CheckProvider(ctx context.Context) error {
	resources, err := c.Resources(ctx, ExternalMetricsAPI)
	switch {
	case apierrors.IsNotFound(err):
		return ErrNoProvider
	case err != nil:
		return fmt.Errorf("the server behind %s does not answer: %w", ExternalMetricsAPI, err)
	case !slices.ContainsFunc(resources, func(resource metav1.APIResource) bool { return resource.Name == v1alpha1.MetricName }):
		return ErrOtherProvider
	}
	return nil
}

// Value reads an external metric for a policy, by the same route as the HPA controller.
func (c *Client) Value(ctx context.Context, namespace, metric, policy string) (int, error) {
	return c.value(ctx, namespace, metric, v1alpha1.PolicyLabel+"="+policy)
}

// ValueFromKEDA is Value for the metric of a ScaledObject's trigger.
func (c *Client) ValueFromKEDA(ctx context.Context, namespace, metric, scaledObject string) (int, error) {
	return c.value(ctx, namespace, metric, keda.NameLabel+"="+scaledObject)
}

func (c *Client) value(ctx context.Context, namespace, metric, selector string) (int, error) {
	var values externalmetrics.ExternalMetricValueList
	request := c.raw.Get().AbsPath("/apis", ExternalMetricsAPI, "namespaces", namespace, metric).Param("labelSelector", selector)
	if err := fetch(ctx, request, &values); err != nil {
		return 0, err
	}
	if len(values.Items) != 1 {
		return 0, fmt.Errorf("%s has %d values for %s; want exactly one", metric, len(values.Items), selector)
	}
	return int(values.Items[0].Value.Value()), nil
}

func fetch(ctx context.Context, request *rest.Request, into any) error {
	// Callers poll or report, so a Retry-After would only delay them.
	reply := request.MaxRetries(0).SetHeader("Accept", "application/json").Do(ctx)
	if err := reply.Error(); err != nil {
		return err
	}
	body, _ := reply.Raw()
	return json.Unmarshal(body, into)
}
