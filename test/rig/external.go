package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	externalv1beta1 "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

var externalAPI = externalv1beta1.SchemeGroupVersion

// Value reads a policy's desired-replicas through the aggregator, as the HPA does.
func (c *Cluster) Value(ctx context.Context, namespace, policy string) (int, error) {
	return ReadValue(ctx, c.Clientset, namespace, policy)
}

// ReadValue is [Cluster.Value] as another user, or from another server.
func ReadValue(ctx context.Context, server kubernetes.Interface, namespace, policy string) (int, error) {
	result := server.Discovery().RESTClient().Get().
		AbsPath("/apis", externalAPI.String(), "namespaces", namespace, v1alpha1.MetricName).
		Param("labelSelector", v1alpha1.PolicyLabel+"="+policy).MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		return 0, err
	}
	body, _ := result.Raw()
	var list externalv1beta1.ExternalMetricValueList
	if err := json.Unmarshal(body, &list); err != nil {
		return 0, err
	}
	if len(list.Items) != 1 {
		return 0, fmt.Errorf("the metric has %d items, want 1", len(list.Items))
	}
	return int(list.Items[0].Value.Value()), nil
}

// ExternalMetrics answers a read with one value for each item.
type ExternalMetrics func(namespace, metric string, selector labels.Set) ([]int, error)

// ServeExternalMetrics gives the cluster's one external-metrics APIService to another provider: a function of the test's.
func (c *Cluster) ServeExternalMetrics(t testing.TB, answer ExternalMetrics) {
	t.Helper()
	mux := discoveryMux(externalAPI, v1alpha1.MetricName, "ExternalMetricValueList")
	mux.HandleFunc("GET /apis/"+externalAPI.String()+"/namespaces/{namespace}/{metric}", func(w http.ResponseWriter, r *http.Request) {
		selector, err := labels.ConvertSelectorToLabelsMap(r.FormValue("labelSelector"))
		if err != nil {
			writeFailure(w, http.StatusBadRequest, err)
			return
		}
		values, err := answer(r.PathValue("namespace"), r.PathValue("metric"), selector)
		if err != nil {
			writeFailure(w, http.StatusServiceUnavailable, err)
			return
		}
		var list externalv1beta1.ExternalMetricValueList
		list.SetGroupVersionKind(externalAPI.WithKind("ExternalMetricValueList"))
		for _, value := range values {
			list.Items = append(list.Items, externalv1beta1.ExternalMetricValue{
				MetricName: r.PathValue("metric"), Timestamp: metav1.Now(), Value: *resource.NewQuantity(int64(value), resource.DecimalSI),
			})
		}
		writeJSON(w, http.StatusOK, &list)
	})
	Must(t, c.serveAPI(t.Context(), externalAPI, "other-provider", mux))
}
