package provider_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/metrics/pkg/apis/external_metrics"
	adapter "sigs.k8s.io/custom-metrics-apiserver/pkg/provider"

	"github.com/foresail-dev/foresail/pkg/provider"
)

var decided = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

type shop struct{}

func (shop) DesiredReplicas(namespace, policy string) (provider.Value, error) {
	switch namespace + "/" + policy {
	case "shop/web":
		return provider.Value{Replicas: 7, Time: decided}, nil
	case "shop/late":
		return provider.Value{Replicas: 7}, errors.New("its value is stale")
	case "shop/asleep":
		return provider.Value{Zero: true, Time: decided}, nil
	case "shop/negative":
		return provider.Value{Replicas: -1, Zero: true}, nil
	case "shop/zero":
		return provider.Value{}, nil
	}
	return provider.Value{}, provider.ErrUnknownPolicy
}

func read(t *testing.T, namespace, metric, selector string) (*external_metrics.ExternalMetricValueList, error) {
	t.Helper()
	parsed, err := labels.Parse(selector)
	if err != nil {
		t.Fatal(err)
	}
	return provider.New(shop{}).GetExternalMetric(t.Context(), namespace, parsed, adapter.ExternalMetricInfo{Metric: metric})
}

func TestServesExactlyOneItem(t *testing.T) {
	for _, selector := range []string{"policy=web", "policy==web", "policy in (web)"} {
		list, err := read(t, "shop", "desired-replicas", selector)
		if err != nil || len(list.Items) != 1 {
			t.Fatalf("%s: got %v, %v", selector, list, err)
		}
		if item := list.Items[0]; item.Value.Value() != 7 || item.MetricLabels["policy"] != "web" || !item.Timestamp.Time.Equal(decided) {
			t.Errorf("%s: got %+v", selector, item)
		}
	}
}

func TestServesAZeroThatIsMeant(t *testing.T) {
	if list, err := read(t, "shop", "desired-replicas", "policy=asleep"); err != nil || len(list.Items) != 1 || !list.Items[0].Value.IsZero() {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestErrorsHaveTheRightKindAndNameTheCause(t *testing.T) {
	const metric = "desired-replicas"
	for _, c := range []struct {
		namespace, metric, selector string
		reason                      metav1.StatusReason
		says                        string
	}{
		{"shop", "cpu", "policy=web", metav1.StatusReasonNotFound, `not "cpu"`},
		{"bank", metric, "policy=web", metav1.StatusReasonNotFound, `no ScalingPolicy "web" in namespace "bank"`},
		{"shop", metric, "", metav1.StatusReasonBadRequest, "no selector"},
		{"shop", metric, "app=web", metav1.StatusReasonBadRequest, `"app=web"`},
		{"shop", metric, "policy=", metav1.StatusReasonBadRequest, "matchLabels"},
		{"shop", metric, "policy!=web", metav1.StatusReasonBadRequest, "matchLabels"},
		{"shop", metric, "policy in (web,late)", metav1.StatusReasonBadRequest, "matchLabels"},
		{"shop", metric, "policy=web,namespace=bank", metav1.StatusReasonBadRequest, "matchLabels"},
		{"shop", metric, "policy=late", metav1.StatusReasonServiceUnavailable, "stale"},
		{"shop", metric, "policy=negative", metav1.StatusReasonServiceUnavailable, "under 1"},
		{"shop", metric, "policy=zero", metav1.StatusReasonServiceUnavailable, "under 1"},
	} {
		list, err := read(t, c.namespace, c.metric, c.selector)
		if list != nil || apierrors.ReasonForError(err) != c.reason || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, %v", c, list, err)
		}
	}
}
