package rig

import (
	"errors"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/foresail-dev/foresail/hack/programs"
)

// VictoriaMetrics is a real single-node server, which scrapes nothing.
type VictoriaMetrics struct {
	// URL is where to query it.
	URL string
	// writer speaks remote write, which both stores take at the same path.
	writer *Prometheus
}

// NewVictoriaMetrics starts a server that only this test uses. It skips the test on a system where none can be installed.
func NewVictoriaMetrics(t testing.TB) *VictoriaMetrics {
	t.Helper()
	program, err := programs.Find(t.Context(), "victoria-metrics")
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	Must(t, err)
	port, err := FreePort()
	Must(t, err)
	address := &url.URL{Scheme: "http", Host: loopback(port)}
	process, err := startProcess(filepath.Join(t.TempDir(), "victoria-metrics.log"), nil, program,
		"-httpListenAddr="+address.Host, "-storageDataPath=data", "-memory.allowedBytes=256MiB",
		// A cached reply would hide history that is written after it.
		"-search.disableCache")
	Must(t, err)
	t.Cleanup(process.Kill)
	Must(t, process.await(t.Context(), func() error { return probe(plainClient, address.String()+"/health") }))
	return &VictoriaMetrics{URL: address.String(), writer: &Prometheus{direct: address}}
}

// Backfill writes a series' history. It can take some seconds to show in queries.
func (v *VictoriaMetrics) Backfill(t testing.TB, series string, samples []Sample) {
	t.Helper()
	v.writer.Backfill(t, series, samples)
	Must(t, probe(plainClient, v.URL+"/internal/force_flush"))
}
