//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/foresail-dev/foresail/hack/programs"
	"github.com/foresail-dev/foresail/internal/adapter/certs"
	"github.com/foresail-dev/foresail/test/rig"
)

// timeScale speeds up the adapter's clock. The HPA and metrics-server keep their real 15 s,
// and at any higher scale their readings, up to 40 s old, would count as stale.
const timeScale = 3

const apiService = "apiservice/" + certs.APIServiceName

// installForesail installs the shipped manifests, once. If the test fails, it shows the adapter's log.
func installForesail(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Run(detached{t}, "kubectl", "-n", rig.AdapterNamespace, "logs", "-l", "app.kubernetes.io/name=foresail", "--prefix", "--tail=40").Stdout)
		}
	})
	rig.Must(t, installOnce())
}

// detached is a test whose context still works in a cleanup.
type detached struct{ *testing.T }

func (detached) Context() context.Context { return context.Background() }

var installOnce = sync.OnceValue(func() error {
	for _, object := range []string{apiService, "namespace/" + rig.AdapterNamespace, "crd/scalingpolicies.foresail.dev"} {
		if kubectl("get", object) == nil {
			return fmt.Errorf("%s already exists, and these tests would remove it; use another cluster", object)
		}
	}
	if err := run("make", "image"); err != nil {
		return err
	}
	if err := loadArchive("bin/foresail-image.tar"); err != nil {
		return err
	}
	teardown.push(uninstall)
	var flags []string
	for _, flag := range []string{fmt.Sprint("--time-scale=", timeScale), "--prometheus=" + prometheusForPods, "--warm-start=0", "--vpa-recommender"} {
		flags = append(flags, fmt.Sprintf(`{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":%q}`, flag))
	}
	roles, err := rolesWithVPA()
	if err != nil {
		return err
	}
	for _, step := range [][]string{
		{"apply", "-f", "manifests/install.yaml"},
		{"apply", "-f", roles},
		{"-n", rig.AdapterNamespace, "patch", "deployment/foresail", "--type=json", "-p", "[" + strings.Join(flags, ",") + "]"},
		{"-n", rig.AdapterNamespace, "rollout", "status", "deployment/foresail", "--timeout=3m"},
		{"create", "-f", "manifests/apiservice.yaml"},
		{"wait", "--for=condition=Available", apiService, "--timeout=3m"},
	} {
		if err := kubectl(step...); err != nil {
			return err
		}
	}
	return nil
})

// rolesWithVPA writes the chart's roles as vpa.enabled makes them, and returns the file.
func rolesWithVPA() (string, error) {
	helm, err := programs.Find(context.Background(), "helm")
	if err != nil {
		return "", err
	}
	return filepath.Join(cluster.Dir, "foresail", "templates", "rbac.yaml"),
		run(helm, "template", "foresail", "manifests/chart", "-n", rig.AdapterNamespace, "--set=vpa.enabled=true", "--output-dir", cluster.Dir)
}

// uninstall is a test too: the APIService must go with the rest, or the namespace would never finish deleting.
func uninstall() error {
	return errors.Join(
		kubectl("delete", "-f", "manifests/install.yaml", "--ignore-not-found", "--timeout=3m"),
		kubectl("wait", "--for=delete", apiService, "--timeout=1m"),
	)
}

func adapterDeployment() *rig.Workload { return cluster.Workload(rig.AdapterNamespace, "foresail") }
