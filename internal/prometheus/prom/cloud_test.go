package prom

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // it only reads a test's assertion
)

// TestMain sends any request for another host to a proxy that refuses it, so that no mistake in a test reaches a real cloud.
func TestMain(m *testing.M) {
	refuser := httptest.NewServer(http.NotFoundHandler())
	defer refuser.Close()
	for name, value := range map[string]string{"HTTP_PROXY": refuser.URL, "HTTPS_PROXY": refuser.URL, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func standIn(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// setEnvironment hides the machine's own credentials and instance metadata, and then sets a test's variables.
func setEnvironment(t *testing.T, variables map[string]string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); regexp.MustCompile(`^(AWS|AZURE|GOOGLE)_`).MatchString(name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	// Google's library has no switch, only another address.
	metadata := standIn(t, func(http.ResponseWriter, *http.Request) { t.Error("instance metadata was asked") })
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(metadata, "http://"))
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

// managedStore returns a function that queries a store, which answers the requests that admit allows.
func managedStore(t *testing.T, options Options, admit func(*http.Request) bool) func() error {
	t.Helper()
	store := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !admit(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"scalar","result":[0,"1"]}}`)
	}))
	t.Cleanup(store.Close)
	options.URL = store.URL + "/workspaces/ws-1"
	options.CAFile = fileWith(t, "ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: store.Certificate().Raw})))
	client, err := New(options)
	must(t, err)
	return func() error {
		_, err := client.Value(t.Context(), `sum(rate(requests{code=~"5.."}[1m]))`, time.Time{})
		return err
	}
}

var signatureHeader = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8}/eu-west-1/aps/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// signedBy checks a request as it arrived, by the steps of Signature Version 4 and without the SDK.
func signedBy(key, secret, session string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		parts := signatureHeader.FindStringSubmatch(r.Header.Get("Authorization"))
		if parts == nil || parts[1] != key || r.Header.Get("X-Amz-Security-Token") != session {
			return false
		}
		scope, names, signature := parts[2], parts[3], parts[4]
		r.Header.Set("Host", r.Host)
		var headers strings.Builder
		for name := range strings.SplitSeq(names, ";") {
			if len(r.Header.Values(name)) == 0 {
				return false
			}
			fmt.Fprintf(&headers, "%s:%s\n", name, r.Header.Get(name))
		}
		body, _ := io.ReadAll(r.Body)
		canonical := fmt.Sprintf("%s\n%s\n%s\n%s\n%s\n%x", r.Method, r.URL.Path, r.URL.RawQuery, headers.String(), names, sha256.Sum256(body))
		toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
		sum := []byte("AWS4" + secret)
		for _, step := range append(strings.Split(scope, "/"), toSign) {
			mac := hmac.New(sha256.New, sum)
			mac.Write([]byte(step))
			sum = mac.Sum(nil)
		}
		return fmt.Sprintf("%x", sum) == signature
	}
}

func TestAWSSignsWithAKey(t *testing.T) {
	setEnvironment(t, map[string]string{"AWS_ACCESS_KEY_ID": "TESTKEY", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "eu-west-1"})
	must(t, managedStore(t, Options{Cloud: AWS}, signedBy("TESTKEY", "test-secret", ""))())
	if err := managedStore(t, Options{Cloud: AWS}, signedBy("TESTKEY", "another", ""))(); !errors.Is(err, ErrDenied) {
		t.Errorf("with the wrong secret: %v", err)
	}
}

func TestAWSSignsAsAServiceAccountsRoleOrOneThatItAssumes(t *testing.T) {
	var calls atomic.Int64
	sts := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		action, role := r.FormValue("Action"), filepath.Base(r.FormValue("RoleArn"))
		if r.FormValue("WebIdentityToken") != "projected" && !strings.Contains(r.Header.Get("Authorization"), "Credential=pod/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[2]s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>%[3]s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
			action, role, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
	setEnvironment(t, map[string]string{
		"AWS_ENDPOINT_URL_STS": sts, "AWS_REGION": "eu-west-1",
		"AWS_ROLE_ARN": "arn:aws:iam::111122223333:role/pod", "AWS_WEB_IDENTITY_TOKEN_FILE": fileWith(t, "token", "projected"),
	})
	query := managedStore(t, Options{Cloud: AWS}, signedBy("pod", "secret", "session"))
	if calls.Load() != 0 {
		t.Error("it signed in before the first query")
	}
	must(t, errors.Join(query(), query()))
	if calls.Load() != 1 {
		t.Errorf("two queries took %d sign-ins", calls.Load())
	}
	must(t, managedStore(t, Options{Cloud: AWS, AWSRole: "arn:aws:iam::444455556666:role/query"}, signedBy("query", "secret", "session"))())
}

func TestTheAddressGivesTheRegionOrResource(t *testing.T) {
	for got, want := range map[string]string{
		regionOf("aps-workspaces.eu-west-1.amazonaws.com"):                   "eu-west-1",
		regionOf("vpce-0a1-b2.aps-workspaces.us-east-2.vpce.amazonaws.com"):  "us-east-2",
		regionOf("metrics.example.com"):                                      "",
		azureResource("shop-x1y2.usgovvirginia.prometheus.monitor.azure.us"): "https://prometheus.monitor.azure.us",
		azureResource("metrics.example.com"):                                 "https://prometheus.monitor.azure.com",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// issuer grants numbered tokens, and only the newest is valid.
type issuer struct{ issued, lifeSeconds atomic.Int64 }

func (i *issuer) start(t *testing.T, accept func(*http.Request) bool) string {
	i.lifeSeconds.Store(3600)
	return standIn(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !accept(r) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"no such identity"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":%d}`, i.issued.Add(1), i.lifeSeconds.Load())
	})
}

func (i *issuer) admits(r *http.Request) bool {
	return r.Header.Get("Authorization") == fmt.Sprintf("Bearer token-%d", i.issued.Load())
}

// checkRenewal sees that a token is shared and kept, and replaced once it is refused or about to expire.
func (i *issuer) checkRenewal(t *testing.T, query func() error) {
	t.Helper()
	must(t, query())
	var queries sync.WaitGroup
	for range 5 {
		queries.Go(func() {
			if err := query(); err != nil {
				t.Error(err)
			}
		})
	}
	queries.Wait()
	if issued := i.issued.Add(1) - 1; issued != 1 { // this also revokes the token
		t.Errorf("six queries took %d tokens", issued)
	}
	if err := query(); !errors.Is(err, ErrDenied) {
		t.Errorf("with a revoked token: %v", err)
	}
	i.lifeSeconds.Store(30)
	must(t, errors.Join(query(), query()))
	if i.issued.Load() != 4 {
		t.Errorf("a token about to expire was kept: %d were issued", i.issued.Load())
	}
}

func azureGrant(field, value string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return r.URL.Path == "/tenant/oauth2/v2.0/token" && r.FormValue("grant_type") == "client_credentials" && r.FormValue("client_id") == "app" &&
			r.FormValue("scope") == "https://prometheus.monitor.azure.com/.default" && r.FormValue(field) == value
	}
}

func TestAzureSignsInWithASecret(t *testing.T) {
	var entra issuer
	setEnvironment(t, map[string]string{
		"AZURE_AUTHORITY_HOST": entra.start(t, azureGrant("client_secret", "test-secret")),
		"AZURE_TENANT_ID":      "tenant", "AZURE_CLIENT_ID": "app", "AZURE_CLIENT_SECRET": "test-secret",
	})
	entra.checkRenewal(t, managedStore(t, Options{Cloud: Azure}, entra.admits))
}

func TestAzureReadsAWorkloadIdentityAfresh(t *testing.T) {
	var entra issuer
	assertion := fileWith(t, "token", "expired")
	setEnvironment(t, map[string]string{
		"AZURE_AUTHORITY_HOST": entra.start(t, azureGrant("client_assertion", "projected")) + "/",
		"AZURE_TENANT_ID":      "tenant", "AZURE_CLIENT_ID": "app", "AZURE_FEDERATED_TOKEN_FILE": assertion,
	})
	query := managedStore(t, Options{Cloud: Azure}, entra.admits)
	if err := query(); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "no such identity") {
		t.Errorf("with an assertion that is refused: %v", err)
	}
	must(t, os.WriteFile(assertion, []byte("projected\n"), 0o600))
	entra.checkRenewal(t, query)
}

func TestAzureAsksItsCLI(t *testing.T) {
	setEnvironment(t, nil)
	query := managedStore(t, Options{Cloud: Azure}, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer personal" })
	if err := query(); err == nil || !strings.Contains(err.Error(), "no az command") {
		t.Errorf("with no credentials: %v", err)
	}
	t.Setenv("PATH", filepath.Dir(fileWith(t, "az", `#!/bin/sh
[ "$2 $4" = "get-access-token https://prometheus.monitor.azure.com" ] && echo '{"accessToken":"personal","expires_on":4102444800}'`)))
	must(t, query())
}

func TestGoogleSignsInWithAKeyFile(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	var accounts issuer
	address := accounts.start(t, func(r *http.Request) bool {
		claims, err := jws.Decode(r.FormValue("assertion"))
		return err == nil && claims.Scope == "https://www.googleapis.com/auth/monitoring.read" && jws.Verify(r.FormValue("assertion"), &key.PublicKey) == nil
	})
	content, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "test@example.com", "token_uri": address,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	must(t, err)
	setEnvironment(t, map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": fileWith(t, "key.json", string(content))})
	accounts.checkRenewal(t, managedStore(t, Options{Cloud: Google}, accounts.admits))
}

func TestAHungSignInDoesNotOutlastAQuerysLimit(t *testing.T) {
	release := make(chan struct{})
	hung := standIn(t, func(w http.ResponseWriter, _ *http.Request) {
		<-release
		w.WriteHeader(http.StatusForbidden)
	})
	defer close(release)
	token := fileWith(t, "token", "projected")
	setEnvironment(t, map[string]string{
		"AZURE_AUTHORITY_HOST": hung, "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app", "AZURE_FEDERATED_TOKEN_FILE": token,
		"AWS_ENDPOINT_URL_STS": hung, "AWS_REGION": "eu-west-1", "AWS_ROLE_ARN": "arn:aws:iam::111122223333:role/pod", "AWS_WEB_IDENTITY_TOKEN_FILE": token,
	})
	for _, cloud := range []Cloud{AWS, Azure} {
		start := time.Now()
		err := managedStore(t, Options{Cloud: cloud, Timeout: 50 * time.Millisecond}, func(*http.Request) bool { return true })()
		if err == nil || !strings.Contains(err.Error(), "within 50ms") || time.Since(start) >= signInTimeout {
			t.Errorf("%s: got %v after %s", cloud, err, time.Since(start))
		}
	}
}

func TestCloudOptionsThatCannotWorkAreRefused(t *testing.T) {
	setEnvironment(t, nil)
	for want, options := range map[string]Options{
		"https://":                    {URL: "http://localhost", Cloud: Google},
		"cannot go with":              {URL: "https://localhost", Cloud: Azure, Username: "ops"},
		"needs --prometheus-auth aws": {URL: "https://localhost", AWSRole: "role"},
		"set AWS_REGION":              {URL: "https://localhost", Cloud: AWS},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := new(Cloud).Set("gcp"); err == nil {
		t.Error("gcp was taken for a cloud")
	}
}
