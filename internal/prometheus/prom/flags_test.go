package prom_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/client-go/util/cert"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRotatedSecretsAreReread(t *testing.T) {
	dir := t.TempDir()
	secret, tenant := write(t, filepath.Join(dir, "secret"), "x"), write(t, filepath.Join(dir, "tenant"), "x")
	seen := make(chan *http.Request, 1)
	record := func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		fmt.Fprint(w, vector("1"))
	}
	ask := func(client *prom.Client) *http.Request {
		if _, err := client.Value(t.Context(), "up", noon); err != nil {
			t.Fatal(err)
		}
		return <-seen
	}
	bearer := serve(t, prom.Options{BearerTokenFile: secret, TenantFile: tenant}, record)
	basic := serve(t, prom.Options{Username: "ops", PasswordFile: secret}, record)
	for _, value := range []string{"first", "second"} {
		write(t, secret, value+"\n")
		write(t, tenant, "team-"+value+"\n")
		if header := ask(bearer).Header; header.Get("Authorization") != "Bearer "+value || header.Get("X-Scope-OrgID") != "team-"+value {
			t.Errorf("sent %v", header)
		}
		if user, password, _ := ask(basic).BasicAuth(); user != "ops" || password != value {
			t.Errorf("sent %s:%s", user, password)
		}
	}
}

func TestRotatedClientCertificateIsReread(t *testing.T) {
	seen := make(chan *x509.Certificate, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.TLS.PeerCertificates[0]
		fmt.Fprint(w, vector("1"))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	options := prom.Options{URL: server.URL, CertFile: filepath.Join(dir, "crt"), KeyFile: filepath.Join(dir, "key")}
	options.CAFile = write(t, filepath.Join(dir, "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	var client *prom.Client
	for _, name := range []string{"first", "second"} {
		certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		write(t, options.CertFile, string(certificate))
		write(t, options.KeyFile, string(key))
		if client == nil {
			client, err = prom.New(options)
			if err != nil {
				t.Fatal(err)
			}
		}
		if _, err := client.Value(t.Context(), "up", noon); err != nil {
			t.Fatal(err)
		}
		if got := (<-seen).DNSNames[0]; got != name {
			t.Errorf("presented %q, want %q", got, name)
		}
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	token := write(t, filepath.Join(t.TempDir(), "token"), "hunter2")
	client := serve(t, prom.Options{BearerTokenFile: token}, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"status":"error","errorType":"bad_data","error":"bad header %s"}`, r.Header.Get("Authorization"))
	})
	if _, err := client.Value(t.Context(), "up", noon); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	client := serve(t, prom.Options{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			t.Error("followed the redirect")
		}
		http.Redirect(w, r, "/login", http.StatusFound)
	})
	if _, err := client.Value(t.Context(), "up", noon); !errors.Is(err, prom.ErrUnavailable) || !strings.Contains(err.Error(), "redirects") {
		t.Errorf("got %v", err)
	}
}

func TestBadFlagsAreNamedWithoutTheirValues(t *testing.T) {
	for arguments, want := range map[string]string{
		"--prometheus=localhost:9090":                                          "wants a URL",
		"--prometheus=http://me:hunter2@localhost":                             "--prometheus-password-file",
		"--prometheus=http://localhost --prometheus-bearer-token-file=hunter2": "--prometheus-bearer-token-file cannot be read",
		"--prometheus=http://localhost --prometheus-password-file=hunter2":     "needs --prometheus-username",
		"--prometheus=https://localhost --prometheus-key-file=k":               "go together",
		"--prometheus=http://localhost --prometheus-ca-file=ca":                "https://",
	} {
		var options prom.Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		if err := flags.Parse(strings.Fields(arguments)); err != nil {
			t.Fatal(err)
		}
		if _, err := prom.New(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
