package integration

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// The prom package's tests check each cloud's exchange. This shows that the chart's values get both programs signed in.
// It sets the environment, so it cannot run in parallel.
func TestBothProgramsSignInToAManagedStore(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "TESTKEY", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "eu-west-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	prometheus := sharedPrometheus(t)
	queries := http.StripPrefix("/workspaces/ws-1", forwardTo(t, prometheus.URL))
	workspace := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=TESTKEY/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		queries.ServeHTTP(w, r)
	}))
	t.Cleanup(workspace.Close)
	ca := filepath.Join(t.TempDir(), "ca.crt")
	rig.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: workspace.Certificate().Raw}), 0o600))

	flags := renderedPod(t, "prometheus.auth=aws,prometheus.url="+workspace.URL+"/workspaces/ws-1").Containers[0].Args
	flags = slices.DeleteFunc(flags, func(flag string) bool { return !strings.HasPrefix(flag, "--prometheus") })
	flags = append(flags, "--prometheus-ca-file="+ca)

	cluster := rig.NewCluster(t, rig.Options{})
	cluster.NewAdapter(t, rig.AdapterOptions{Args: flags})
	s := newSubject(t, cluster).shadow().withObjective()
	prometheus.SetRate(s.series(200), 200)
	s.start().awaitCondition(v1alpha1.ConditionObjectiveSignal, metav1.ConditionTrue, v1alpha1.ReasonReading, "")

	if result := cluster.Foresail(t, append([]string{"doctor"}, flags...)...); !strings.Contains(result.Stdout, "it answers from here") {
		t.Errorf("signed in, doctor gives %+v", result)
	}
	if result := cluster.Foresail(t, slices.Concat([]string{"doctor"}, flags, []string{"--prometheus-auth="})...); !strings.Contains(result.Stdout, "access is denied") {
		t.Errorf("not signed in, doctor gives %+v", result)
	}
}

func TestChartPassesTheRoleToAssume(t *testing.T) {
	t.Parallel()
	const role = "arn:aws:iam::111122223333:role/query"
	flags := renderedPod(t, "prometheus.url=https://workspace,prometheus.auth=aws,prometheus.awsRole="+role).Containers[0].Args
	if !slices.Contains(flags, "--prometheus-aws-role="+role) {
		t.Errorf("the flags are %v", flags)
	}
	if result := helmTemplate(t, "--set=prometheus.auth=amazon"); result.Code == 0 {
		t.Error("the chart takes a cloud that there is not")
	}
}
