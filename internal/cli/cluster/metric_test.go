package cluster_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

func answering(t *testing.T, status int, body string) *cluster.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	kube, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return kube
}

func TestTheProviderIsToldByItsDiscovery(t *testing.T) {
	for name, test := range map[string]struct {
		status int
		body   string
		want   error
	}{
		"Foresail":           {http.StatusOK, `{"resources":[{"name":"desired-replicas"}]}`, nil},
		"KEDA":               {http.StatusOK, `{"resources":[{"name":"externalmetrics"}]}`, cluster.ErrOtherProvider},
		"one with no metric": {http.StatusOK, `{"resources":[]}`, cluster.ErrOtherProvider},
		"none":               {http.StatusNotFound, "", cluster.ErrNoProvider},
	} {
		if err := answering(t, test.status, test.body).CheckProvider(t.Context()); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

// A relay that passes on every replica's gauge would have the HPA add them up.
func TestSeveralValuesAreNotOne(t *testing.T) {
	_, err := answering(t, http.StatusOK, `{"items":[{"value":"5"},{"value":"5"}]}`).Value(t.Context(), "shop", "relayed", "web")
	if err == nil || !strings.Contains(err.Error(), "has 2 values") {
		t.Errorf("got %v", err)
	}
}
