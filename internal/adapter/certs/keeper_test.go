package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

const day = 24 * time.Hour

var epoch = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

type cluster struct {
	*testing.T
	typed   *fake.Clientset
	untyped *dynamicfake.FakeDynamicClient
}

// newCluster has an APIService that points to the Service "foresail" in the given namespace.
func newCluster(t *testing.T, namespace string, objects ...runtime.Object) cluster {
	registered := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
		"metadata": map[string]any{"name": APIServiceName},
		"spec":     map[string]any{"service": map[string]any{"namespace": namespace, "name": "foresail"}},
	}}
	objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "foresail", UID: "role"}})
	return cluster{t, fake.NewClientset(objects...), dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), registered)}
}

func defaults() Options {
	return Options{Secret: "tls", Service: "foresail", APIService: true, Owner: "foresail", Lifetime: defaultLifetime}
}

func (c cluster) replica() *Keeper { return newKeeper(c.typed, c.untyped, "system", defaults(), "") }

func (c cluster) sync(k *Keeper, now time.Time) {
	c.Helper()
	if err := k.sync(c.Context(), now); err != nil {
		c.Fatal(err)
	}
}

func (c cluster) apiService() *apiService {
	c.Helper()
	found, _, err := c.replica().registration.read(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	return found
}

func (c cluster) assertTrusted(k *Keeper, bundle []byte, now time.Time) {
	c.Helper()
	pair, err := tls.X509KeyPair(k.serving.CurrentCertKeyContent())
	if err != nil {
		c.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "foresail.system.svc", CurrentTime: now}); err != nil {
		c.Fatalf("on day %d: %v", now.Sub(epoch)/day, err)
	}
}

func secretWith(bundle, keys []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "tls"},
		Data:       map[string][]byte{bundleKey: bundle, keysKey: keys},
	}
}

type changeCounter int

func (c *changeCounter) Enqueue() { *c++ }

func TestRotationNeverBreaksTrustEvenWithALateBundleAndASlowReplica(t *testing.T) {
	c := newCluster(t, "system")
	quick, slow := c.replica(), c.replica()
	var changes changeCounter
	quick.serving.AddListener(&changes)
	c.sync(quick, epoch)
	for step := range 110 {
		now := epoch.Add(time.Duration(step) * 10 * day)
		late := c.apiService().Spec.CABundle
		c.sync(quick, now)
		if step%6 == 0 {
			c.sync(slow, now)
		}
		current := c.apiService().Spec.CABundle
		c.assertTrusted(quick, late, now)
		c.assertTrusted(quick, current, now)
		c.assertTrusted(slow, current, now)
		if n := bytes.Count(current, []byte("BEGIN")); n > 2 {
			t.Fatalf("the bundle has grown to %d authorities", n)
		}
	}
	if changes != 6 {
		t.Errorf("three years took %d certificates, want 6", changes)
	}
}

func TestRecoversAfterEveryAuthorityExpired(t *testing.T) {
	c := newCluster(t, "system")
	k := c.replica()
	c.sync(k, epoch)
	later := epoch.Add(3 * defaultLifetime)
	c.sync(k, later)
	c.assertTrusted(k, c.apiService().Spec.CABundle, later)
}

func TestTheLoserOfARaceUsesTheWinnersAuthority(t *testing.T) {
	c := newCluster(t, "system", secretWith(nil, nil))
	winner, _ := authorities(nil).rotated(epoch, defaultLifetime)
	keys, _ := winner.keys()
	secrets := corev1.SchemeGroupVersion.WithResource("secrets")
	c.typed.PrependReactor("update", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewConflict(secrets.GroupResource(), "tls", c.typed.Tracker().Update(secrets, secretWith(winner.bundle(), keys), "system"))
	})
	loser := c.replica()
	c.sync(loser, epoch)
	c.assertTrusted(loser, winner.bundle(), epoch)
}

func TestSteadyStateWritesNothing(t *testing.T) {
	c := newCluster(t, "system")
	k := c.replica()
	c.sync(k, epoch)
	c.sync(k, epoch)
	c.typed.ClearActions()
	c.untyped.ClearActions()
	c.sync(k, epoch.Add(day))
	assertOnlyReads(t, append(c.typed.Actions(), c.untyped.Actions()...))
}

func assertOnlyReads(t *testing.T, actions []clienttesting.Action) {
	t.Helper()
	for _, action := range actions {
		if action.GetVerb() != "get" {
			t.Errorf("unexpected %s of %s", action.GetVerb(), action.GetResource().Resource)
		}
	}
}

func TestLeavesAnotherProvidersAPIServiceAlone(t *testing.T) {
	c := newCluster(t, "keda")
	k := c.replica()
	c.sync(k, epoch)
	assertOnlyReads(t, c.untyped.Actions())
	want := "# HELP foresail_apiservice_state 1 for the state of the external-metrics APIService: own, foreign or absent.\n" +
		"# TYPE foresail_apiservice_state gauge\nforesail_apiservice_state{state=\"foreign\"} 1\n"
	if err := testutil.CollectAndCompare(k, strings.NewReader(want), "foresail_apiservice_state"); err != nil {
		t.Error(err)
	}
}

func TestOwnsItsAPIServiceUntilAnotherProviderTakesIt(t *testing.T) {
	c := newCluster(t, "system")
	k := c.replica()
	c.sync(k, epoch)
	c.sync(k, epoch)
	if owners := c.apiService().OwnerReferences; len(owners) != 1 || owners[0].UID != "role" {
		t.Fatalf("owners are %v, want the ClusterRole", owners)
	}
	k.registration.service.Namespace = "elsewhere"
	c.sync(k, epoch)
	if owners := c.apiService().OwnerReferences; len(owners) != 0 {
		t.Errorf("owners are %v, want none", owners)
	}
}

func TestASecretOfSomeoneElsesIsReportedAndKept(t *testing.T) {
	one, _ := newAuthority(epoch, day)
	other, _ := newAuthority(epoch, day)
	otherKey, _ := other.keyPEM()
	for name, secret := range map[string]*corev1.Secret{
		"rubbish":   secretWith([]byte("rubbish"), nil),
		"no key":    secretWith(one.certPEM(), nil),
		"wrong key": secretWith(one.certPEM(), otherKey),
	} {
		c := newCluster(t, "system", secret)
		if err := c.replica().sync(t.Context(), epoch); err == nil || !strings.Contains(err.Error(), "not the adapter's") {
			t.Errorf("%s: got %v", name, err)
		}
		assertOnlyReads(t, c.typed.Actions())
	}
}

func TestASuppliedBundleFollowsItsFileAndCarriesNoKey(t *testing.T) {
	c := newCluster(t, "system")
	options := defaults()
	options.CAFile = filepath.Join(t.TempDir(), "ca.crt")
	k := newKeeper(c.typed, c.untyped, "system", options, "tls.crt")
	for range 2 {
		authority, _ := newAuthority(epoch, day)
		key, _ := authority.keyPEM()
		if err := os.WriteFile(options.CAFile, append(key, authority.certPEM()...), 0o600); err != nil {
			t.Fatal(err)
		}
		c.sync(k, epoch)
		if got := c.apiService().Spec.CABundle; !bytes.Equal(got, authority.certPEM()) {
			t.Fatalf("caBundle is %s", got)
		}
	}
	if actions := c.typed.Actions(); len(actions) != 0 {
		t.Errorf("a supplied certificate needs no Secret, but got %v", actions)
	}
}

func TestBadOptionsNameTheFlag(t *testing.T) {
	for flag, spoil := range map[string]func(*Options){
		"--service-name":       func(o *Options) { o.Service = "" },
		"--cert-secret":        func(o *Options) { o.Secret = "" },
		"--ca-lifetime":        func(o *Options) { o.Lifetime = time.Second },
		"--apiservice-ca-file": func(o *Options) { o.CAFile = "ca.crt" },
	} {
		options := defaults()
		spoil(&options)
		if err := options.validate(false); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
