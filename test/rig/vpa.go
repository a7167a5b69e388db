package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/hack/programs"
)

// NewVPA installs the VPA's CRDs, and runs its real updater as an administrator. Its own recommender is left out.
// withAdmission also runs the admission controller, which the API server must be able to reach on loopback.
func (c *Cluster) NewVPA(t testing.TB, withAdmission bool) {
	t.Helper()
	files, err := programs.VPA(t.Context())
	Must(t, err)
	crds, err := os.ReadFile(files.CRDs)
	Must(t, errors.Join(err, c.Apply(t.Context(), string(crds))))
	Eventually(t, func() error { return c.servesKinds(t.Context(), vpav1.SchemeGroupVersion, "VerticalPodAutoscaler") })
	start := func(program string, args ...string) *Process {
		metricsPort, err := FreePort()
		Must(t, err)
		log := filepath.Join(c.Dir, "vpa-"+filepath.Base(program)+".log")
		process, err := startProcess(log, nil, program, append(args, "--kubeconfig="+c.Kubeconfig, "--address="+loopback(metricsPort))...)
		Must(t, err)
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(process.logTail())
			}
			process.Kill()
		})
		return process
	}
	if withAdmission {
		c.startVPAAdmission(t, func(args ...string) *Process { return start(files.AdmissionController, args...) })
	}
	start(files.Updater, "--updater-interval="+(2*time.Second).String(), "--use-admission-controller-status="+strconv.FormatBool(withAdmission))
}

func (c *Cluster) startVPAAdmission(t testing.TB, start func(args ...string) *Process) {
	pair, err := c.CA.Issue("localhost")
	Must(t, err)
	port, err := FreePort()
	Must(t, err)
	cert, key := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	Must(t, errors.Join(os.WriteFile(cert, pair.CertPEM, 0o600), os.WriteFile(key, pair.KeyPEM, 0o600)))
	// It has no flag for an address to bind. It registers itself only after a long wait, so the webhook is made here.
	process := start("--port="+strconv.Itoa(port), "--tls-cert-file="+cert, "--tls-private-key="+key, "--register-webhook=false")
	Must(t, process.await(t.Context(), func() error { return listens(port) }))
	c.Create(t, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "vpa-webhook-config"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "vpa.k8s.io", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Ignore),
			ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + loopback(port)), CABundle: c.CA.CertPEM},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})
}

// VPA is the manifest of one that takes Foresail's recommendation for the Deployment of the same name, and resizes in place.
func VPA(namespace, name string) string {
	return fmt.Sprintf(`apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {namespace: %s, name: %s}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[2]s}
  recommenders: [{name: %s}]
  updatePolicy: {updateMode: InPlaceOrRecreate}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledValues: RequestsOnly}]}
`, namespace, name, v1alpha1.RecommenderName)
}
