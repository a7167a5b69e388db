package rig

import (
	"net/url"
	"time"
)

// Direct is the server's own address, past [Prometheus.Intercept].
func (p *Prometheus) Direct() *url.URL { return p.direct }

// CPU is the processor time that the server has used.
func (p *Prometheus) CPU() (time.Duration, error) { return p.process.CPU() }

// WriteHistory is [Prometheus.Backfill] outside a test.
func (p *Prometheus) WriteHistory(series string, samples []Sample) error {
	return p.write(series, samples)
}
